"""Reading the public web: pages, and searches."""
