"""What applications hold: agents, sessions and turns."""
