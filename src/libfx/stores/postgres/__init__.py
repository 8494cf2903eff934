"""Journals in Postgres, for the processes of many machines."""
