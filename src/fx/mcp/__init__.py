"""The MCP servers of the profile, of a project and of an editor, and their tools."""
