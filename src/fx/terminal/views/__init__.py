"""What the shell draws. Events and plain values go in, and lines of styled text come out."""
