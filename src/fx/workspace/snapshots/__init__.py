"""What each turn changed on the disk, kept in the profile so that it can be taken back. Paths are absolute bytes."""
