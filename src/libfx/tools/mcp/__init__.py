"""One MCP client, and tools made from it. Only `link` and what it imports load the official package."""
