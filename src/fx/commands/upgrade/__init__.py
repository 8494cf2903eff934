"""`upgrade`, and the installs that it can renew."""
