"""Signing in to a vendor, and keeping the tokens fresh. A run with an API key loads none of it."""
