"""The inline shell: its terminal, keys, composer and turns. See "The shell" in docs/architecture.md."""
