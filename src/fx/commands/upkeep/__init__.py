"""`session export`, `delete`, `recover` and `migrate`."""
