"""Tools: what one is, how a function becomes one, and where an agent finds them."""
