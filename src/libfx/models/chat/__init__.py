"""The Chat Completions wire, and the ways in which its servers differ."""
