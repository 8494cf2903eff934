"""Where fx finds skills, and how it installs them. libfx reads and loads them."""
