"""A module for each framework. Importing one imports its framework."""
