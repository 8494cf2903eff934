"""Confines commands: `layout` says what they may touch, and one module for each mechanism enforces it."""
