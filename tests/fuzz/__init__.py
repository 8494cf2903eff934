"""Coverage-guided fuzzing of our own parsers. `python -m fuzz --help`, in tests/, says how to run it."""
