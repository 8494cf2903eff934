"""Recordings of the shell, as asciicast v2: making one, and playing it back."""
