"""What each release stored, in a folder named for its version. `python -m formats`, run in tests/, writes one."""
