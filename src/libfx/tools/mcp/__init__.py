"""One MCP client, and tools made from it. Only `connection` and what it imports load the official package."""
