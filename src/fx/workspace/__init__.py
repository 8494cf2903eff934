"""The files that an agent works on: finding, reading and changing them."""
