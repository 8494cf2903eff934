"""Reads a repository from its files, so that no program of the repository's can be run."""
