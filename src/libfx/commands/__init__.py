"""The commands of `python -m libfx`, a module for each."""
