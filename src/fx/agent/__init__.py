"""Assembles settings, tools and the gate into a libfx agent."""
