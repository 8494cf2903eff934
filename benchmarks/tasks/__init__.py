"""Small repository tasks, to judge an agent by. See docs/tasks.md."""
