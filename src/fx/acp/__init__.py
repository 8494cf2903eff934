"""fx inside an editor: the Agent Client Protocol, as a view of the event stream.

The `acp` package is slow to import, so only `fx acp` may load this one.
"""
