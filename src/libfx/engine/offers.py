"""Which tools a turn has: the toolbox's, as plan mode and a wanted output change them."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from libfx.core.conversation import Conversation
from libfx.core.json_data import to_json
from libfx.core.messages import ToolMessage, ToolSpec
from libfx.core.records import Said
from libfx.core.state import OUTPUT_TOOL, OpenTurn
from libfx.tools.callbacks import contained, describe_error, is_async
from libfx.tools.tool import Tool, deferred_among, spec_of
from libfx.tools.toolbox import Offer, Toolbox

PlanModeTools = Collection[str | Tool] | Callable[[Tool], bool]
LOADED_TOOLS = "loaded_tools"
"""In a result's detail: the names of deferred tools that later requests are to include."""


def specs_of(tools: dict[str, Tool], conversation: Conversation) -> tuple[ToolSpec, ...]:
    """What a request lists. The history alone says what is loaded, so that holds after a restart or a rewind."""
    seen, loaded = conversation.cache.get(LOADED_TOOLS) or (0, dict[str, None]())
    for message in conversation.messages[seen:]:
        if isinstance(message, ToolMessage):
            loaded[message.name] = None
            if message.detail and isinstance(named := message.detail.get(LOADED_TOOLS), list):
                loaded |= dict.fromkeys(map(str, named))
    conversation.cache[LOADED_TOOLS] = len(conversation.messages), loaded
    deferred = deferred_among(tools.values())
    usual = [spec_of(tool) for name, tool in tools.items() if name not in deferred]
    return (*usual, *[spec_of(deferred[name]) for name in loaded if name in deferred])


class Offers:
    def __init__(self, toolbox: Toolbox, plan_tool: Tool, plan_mode_tools: PlanModeTools) -> None:
        self._toolbox = toolbox
        self._plan_tool = plan_tool
        if isinstance(plan_mode_tools, Tool) or (callable(plan_mode_tools) and is_async(plan_mode_tools)):
            raise TypeError("plan_mode_tools must be a list of names, or a function of the tool that is not async.")
        if callable(plan_mode_tools):
            self._in_plan_mode = plan_mode_tools
        else:
            names = {each.name if isinstance(each, Tool) else str(each) for each in plan_mode_tools}
            toolbox.require(names - {plan_tool.name}, "plan_mode_tools")
            self._in_plan_mode = lambda tool: tool.name in names
        self._outputs: dict[str, Tool] = {}

    def expect(self, output: Any) -> Tool:
        """The tool for an output type. Turns that run here are checked by the type, not only by its schema."""
        from libfx.tools.output import output_tool

        if OUTPUT_TOOL in self._toolbox.own:
            raise ValueError(f"A typed output needs the tool name {OUTPUT_TOOL}. Rename the tool that has it.")
        tool = output if isinstance(output, Tool) else output_tool(output)
        if not isinstance(output, dict):
            self._outputs[to_json(tool.input_schema)] = tool
        return tool

    async def for_turn(
        self, turn: OpenTurn, prompt: Said, warn: Callable[[str], None], more: Iterable[Tool] = ()
    ) -> Offer:
        tools = await self._toolbox.offer(prompt.context, warn, more)
        if turn.planning:
            allowed = {name: tool for name, tool in tools.items() if self._may_plan_with(tool, warn)}
            return Offer(allowed | {self._plan_tool.name: self._plan_tool}, is_complete=tools.is_complete)
        if prompt.executes is not None:
            tools.setdefault(self._plan_tool.name, self._plan_tool)
        if schema := prompt.output_schema:
            from libfx.tools.output import output_tool_for

            tools[OUTPUT_TOOL] = self._outputs.get(to_json(schema)) or output_tool_for(schema)
        return tools

    def _may_plan_with(self, tool: Tool, warn: Callable[[str], None]) -> bool:
        try:
            with contained():
                return bool(self._in_plan_mode(tool))
        except Exception as error:
            warn(f"{tool.name} is left out of plan mode, because plan_mode_tools raised {describe_error(error)}.")
            return False
