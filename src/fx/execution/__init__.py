"""Runs commands, and sees that none outlives fx."""
