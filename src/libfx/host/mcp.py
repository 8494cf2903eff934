"""What a front end needs of MCP beyond the public interface."""

from libfx.tools.mcp.client import dialer_of
from libfx.tools.mcp.results import read_content
from libfx.tools.mcp.server import Listed
from libfx.tools.mcp.tools import McpTool, fit_name

__all__ = ["Listed", "McpTool", "dialer_of", "fit_name", "read_content"]
