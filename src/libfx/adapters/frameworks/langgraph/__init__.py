"""LangGraph. A step runs the graph from its start, or from a ToolNode's edges, until it comes to a ToolNode."""

from libfx.adapters.frameworks.langgraph.adapter import LangGraph as adapt

__all__ = ["adapt"]
