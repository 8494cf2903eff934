"""The slash commands, and the pickers and pages that they open."""
