"""The one gate that every tool call passes."""
