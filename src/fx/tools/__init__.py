"""fx's tools, a module each. Their docstrings and hints are what the model reads."""

import libfx
from fx.tools import edit_file, glob_files, grep_files, read_file, shell, write_file
from fx.tools.bench import Bench


def tools_for(bench: Bench) -> list[libfx.Tool]:
    modules = read_file, edit_file, write_file, glob_files, grep_files, shell
    return [*(module.make(bench) for module in modules), libfx.read_tool_result]
