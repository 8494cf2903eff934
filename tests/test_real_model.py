"""A tool call against a real model. It proves the protocol, and says nothing about quality.

Serve any model that can call tools over Chat Completions, with llama.cpp or Ollama for example:

    llama-server -m MODEL.gguf --jinja --host 127.0.0.1 --port 8080
    FX_TEST_MODEL_URL=http://127.0.0.1:8080/v1 scripts/test tests/test_real_model.py -s

The model's chat template must describe tools; if it does not, give one with `--chat-template-file`. Set
FX_TEST_MODEL to the model's id if the server needs it, as Ollama does, and FX_TEST_MODEL_PROTOCOL to try
another wire. On a CPU this can take minutes.
"""

import asyncio
import os
import secrets

import pytest

import libfx

URL = os.environ.get("FX_TEST_MODEL_URL", "")
PROTOCOL = os.environ.get("FX_TEST_MODEL_PROTOCOL", "openai-chat-completions")
PATIENCE = 1200


@pytest.mark.skipif(not URL, reason="set FX_TEST_MODEL_URL to the base URL of a real model")
def test_a_real_model_calls_a_tool_and_reports_its_result():
    degrees = str(11 + secrets.randbelow(29))
    cities = []

    @libfx.tool(effect="read")
    async def get_temperature(city: str) -> str:
        """Get the current temperature in a city."""
        cities.append(city)
        return f"It is {degrees} degrees Celsius in {city}."

    async def ask():
        async with libfx.create_agent(
            model=os.environ.get("FX_TEST_MODEL", "local"),
            provider=libfx.Provider("real", URL, protocol=PROTOCOL, idle_timeout=PATIENCE),
            instructions="Answer briefly.",
            tools=[get_temperature],
            durability=libfx.memory(),
            max_steps=4,
        ) as agent:
            turn = agent.session().prompt("What is the temperature in Lisbon?")
            async for event in turn:
                print(event)  # noqa: T201
            return await turn.result

    result = asyncio.run(asyncio.wait_for(ask(), PATIENCE))

    assert result.stop_reason == "end_turn", result
    assert any("lisbon" in city.lower() for city in cities), result
    assert degrees in result.text
    assert result.usage.input_tokens > 0
    assert not result.usage.estimated
