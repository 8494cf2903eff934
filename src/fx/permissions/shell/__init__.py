"""What a command would do, worked out without running it."""
