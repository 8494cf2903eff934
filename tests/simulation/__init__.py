"""The real engine, run by two workers on a simulated clock, store and queue. See docs/testing.md."""
