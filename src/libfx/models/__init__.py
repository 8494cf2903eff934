"""Models: what the engine asks of one, and the wires that speak to providers."""
