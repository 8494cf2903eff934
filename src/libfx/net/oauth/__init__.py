"""OAuth 2.0 for a public client. It knows no vendor."""
