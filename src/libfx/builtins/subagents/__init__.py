"""Subagents: sessions that a session starts, waits for and answers for."""
