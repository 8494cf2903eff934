"""The command line: arguments in, and text or JSON out."""
