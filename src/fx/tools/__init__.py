"""fx's tools, a module each. Their docstrings and hints are what the model reads."""

from importlib import import_module

import libfx
from fx.tools.bench import Bench
from libfx.host import read_tool_result, skill_tool, write_todos


def tools_for(bench: Bench) -> list[libfx.Tool]:
    names = ["read_file", bench.traits.editor, "write_file", "glob_files", "grep_files", "shell", "ask_user_question"]
    names.append("web_fetch")
    if bench.searcher:
        names.append("web_search")
    if bench.traits.viewer:
        names.append("vision")
    names += ["install_skill", "capability_search"]
    return [
        *(import_module(f"fx.tools.{name}").make(bench) for name in names),
        read_tool_result,
        write_todos,
        skill_tool(bench.skills.find, bench.skills.limits, bench.warn),
    ]
