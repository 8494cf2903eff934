"""The slash commands' table, and those of them that need no screen."""
