from google.adk.agents import LlmAgent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.integrations.openai import OpenAILlm
from google.adk.runners import InMemoryRunner
from google.adk.tools import LongRunningFunctionTool
from google.genai import types

import libfx
import sdk_driver
from sdk_driver import INSTRUCTIONS, MAX_STEPS, MODEL, PROMPT


def _agent(url, tool):
    model = OpenAILlm(model=MODEL, base_url=url, api_key="fake")
    return LlmAgent(name="agent", model=model, instruction=INSTRUCTIONS, tools=[tool])


def _turn(agent):
    runner, config = InMemoryRunner(agent), RunConfig(streaming_mode=StreamingMode.SSE, max_llm_calls=MAX_STEPS)

    async def run():
        session = await runner.session_service.create_session(app_name=runner.app_name, user_id="user")
        parts = [types.Part(text=PROMPT)]
        while parts:
            said = types.Content(role="user", parts=parts)
            events = runner.run_async(user_id="user", session_id=session.id, new_message=said, run_config=config)
            *_, last = [event async for event in events if event.content]
            parts = [await _result(call) for call in last.get_function_calls()]
        return last.content.parts[0].text

    return run


async def _result(call):
    response = {"result": await sdk_driver.lookup(**call.args)}
    return types.Part(function_response=types.FunctionResponse(id=call.id, name=call.name, response=response))


def adapter(url):
    return libfx.adapters.google_adk(_agent(url, sdk_driver.lookup))


def resumed(url):
    """A long-running tool that returns nothing stops the run, with fewer events than a confirmation takes."""

    async def lookup(n: int) -> None:
        """Look up a record."""

    return _turn(_agent(url, LongRunningFunctionTool(lookup)))


def uninterrupted(url):
    return _turn(_agent(url, sdk_driver.lookup))
