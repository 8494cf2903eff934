"""Going back in a session: rewind and its undoing, fork and diff."""
