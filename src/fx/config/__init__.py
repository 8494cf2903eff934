"""Settings, and the profile folder that holds them."""
