"""The one loop: it holds a session, takes the step that the core chooses, and records what happened."""
