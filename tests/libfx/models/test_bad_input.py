"""On every wire, what commonly goes wrong is one line with its cause and the next step, and holds no key."""

import socket

import pytest

from libfx.models.provider import PROTOCOLS
from support.wire import Client

KEY = "sk-test-0123456789abcdef"
PAGE = b"<!DOCTYPE html>\n<html><title>Blocked by policy</title></html>"
CASES = [
    # The status and body, the code, the end of the message, and whether it is tried again.
    (401, {"error": {"message": f"Incorrect API key provided: {KEY}"}}, "AUTH", "[masked]. Check the API key.", False),
    (400, [{"error": {"message": "API key not valid."}}], "AUTH", "Check the API key.", False),
    (429, {"error": {"code": "insufficient_quota"}}, "QUOTA", "add credit, or change provider.", False),
    (400, {"error": {"message": "Your credit balance is too low"}}, "QUOTA", "add credit, or change provider.", False),
    (429, {"error": {"type": "usage_limit_reached"}}, "QUOTA", "limit to reset, or change provider.", False),
    (404, {"error": {"type": "not_found_error", "message": "model: m"}}, "NOT_FOUND", "ends in /v1.", False),
    (400, {"error": {"message": "m is not a valid model ID"}}, "NOT_FOUND", "against the provider's list.", False),
    (200, PAGE, "NOT_FOUND", "any proxy or network sign-in page in between.", False),
    (403, PAGE, "UNREACHABLE", "any proxy or network sign-in page in between.", False),
    (407, PAGE, "UNREACHABLE", "in HTTPS_PROXY.", False),
    (502, PAGE, "UNAVAILABLE", "try again later, or change provider.", True),
    (429, {"error": "Slow\ndown"}, "RATE_LIMITED", "try again later, or change provider.", True),
]
every_wire = pytest.mark.parametrize("protocol", PROTOCOLS)


@every_wire
async def test_each_failure_is_one_line_and_only_what_can_succeed_is_retried(serve, protocol):
    server = serve(lambda _: {"status": status, "body": body})
    async with Client(server.url, provider={"protocol": protocol, "api_key": KEY}, attempts=2) as client:
        for status, body, code, ending, is_retried in CASES:
            before, error = len(server.requests), (await client.ask()).result.error
            assert (error.code, len(server.requests) - before) == (f"FX_MODEL_{code}", 1 + is_retried), (status, body)
            assert error.message.endswith(ending) and not any(bad in error.message for bad in ("\n", "<", KEY))


@every_wire
async def test_a_server_that_is_down_is_named(protocol):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        async with Client(url, provider={"protocol": protocol}, attempts=1) as client:
            message = (await client.ask()).result.error.message
    assert message.startswith(f"Could not reach {url}") and "its server is running" in message


@every_wire
async def test_the_key_is_in_its_protocols_header_and_follows_no_redirect(serve, protocol):
    elsewhere = serve([])
    server = serve([{"status": 307, "headers": {"location": f"{elsewhere.url}/v1/messages"}}])
    async with Client(server.url, provider={"protocol": protocol, "api_key": KEY}) as client:
        assert "Redirects are not followed" in (await client.ask()).result.error.message
    sent = {name: value for name, value in server.requests[0].headers.items() if KEY in value}
    assert sent == ({"x-api-key": KEY} if protocol == "anthropic-messages" else {"authorization": f"Bearer {KEY}"})
    assert elsewhere.requests + elsewhere.others == []
