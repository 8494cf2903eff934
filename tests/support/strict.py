"""A model server that refuses the histories that real providers refuse, on each of the four wires."""

import json
import re
from base64 import b64decode
from hashlib import sha256
from typing import NamedTuple

PROTOCOLS = ["openai-chat-completions", "openai-responses", "anthropic-messages", "ai-gateway"]
_LONGEST_ID = {"completions": 40, "responses": 64, "messages": 64, "language-model": 40}
_MAGIC = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8\xff", "image/gif": b"GIF8", "image/webp": b"RIFF"}


class Item(NamedTuple):
    """A piece of a history, on any wire."""

    kind: str  # user, text, reasoning, call, result or image
    text: object = ""
    id: str = ""  # Or a signature, or an image's type.
    name: str = "tool"


class Strict:
    """A script that judges each request, and leaves a good one to `respond`. It signs the reasoning of replies."""

    def __init__(self, respond=lambda _: "Fine."):
        self.refusals = []
        self._respond = respond

    def __call__(self, request):
        if problem := judge(request):
            self.refusals.append(problem)
            return {"status": 400, "text": problem}
        step = self._respond(request)
        if isinstance(step, dict) and "reasoning" in step:
            return step | {"signature": signature(request, step["reasoning"])}
        return step


def wire_of(request):
    return request.path.rpartition("/")[2]


def model_of(request):
    return request.headers.get("ai-language-model-id") or request.json["model"]


def signature(request, reasoning):
    key = request.headers.get("x-api-key") or request.headers.get("authorization")
    return sha256(ascii((request.path, key, model_of(request), reasoning)).encode()).hexdigest()[:16]


def history(request):
    read = {"completions": _chat, "responses": _responses, "messages": _messages, "language-model": _gateway}
    return list(read[wire_of(request)](request.json))


def kinds(request):
    return [item.kind for item in history(request)]


def judge(request):
    """Why a provider would refuse the request, or None."""
    try:
        json.dumps(request.json, ensure_ascii=False).encode()
        items = history(request)
    except UnicodeError:
        return "no low surrogate"
    except _Refused as refusal:
        return str(refusal)
    problems = [_bad_item(request, item) for item in items] + [_bad_order(request, items), _bad_turn(request, items)]
    return next(filter(None, problems), None)


def _bad_item(request, item):
    if item.kind in ("user", "text", "result") and not item.text.strip():
        return "blank text"
    if item.kind == "reasoning" and item.id != signature(request, item.text):
        return "invalid signature"
    if item.kind == "image":
        if "blind" in model_of(request):
            return "this model takes no image"
        if len(item.text) > 5 * 1024 * 1024 or not b64decode(item.text).startswith(_MAGIC[item.id]):
            return "bad image"
    if item.kind == "call":
        pattern = "[A-Za-z0-9]{9}" if _is_mistral(request) else f"[A-Za-z0-9_-]{{1,{_LONGEST_ID[wire_of(request)]}}}"
        if not re.fullmatch(pattern, item.id):
            return "bad call id"
        if not re.fullmatch("[A-Za-z0-9_-]{1,64}", item.name):
            return "bad tool name"
        if not isinstance(item.text, dict):
            return "bad arguments"
    return None


def _bad_order(request, items):
    owed, seen, last = [], set(), "text"
    for item in (item for item in items if item.kind != "image"):
        if item.kind == "result":
            if item.id not in owed:
                return "result without call"
            owed.remove(item.id)
        elif owed and (item.kind == "user" or last == "result"):
            return "call without result"
        elif item.kind == "call":
            if item.id in seen:
                return "repeated call id"
            seen.add(item.id)
            owed.append(item.id)
        elif item.kind == "user" and last == "reasoning":
            return "reasoning without its required following item"
        elif item.kind == "user" and last == "result" and _is_mistral(request):
            return "user after tool"
        last = item.kind
    return "call without result" if owed else None


def _bad_turn(request, items):
    if not items or items[0].kind not in ("user", "image") or items[-1].kind not in ("user", "image", "result"):
        return "the conversation must begin and end with the user"
    if request.json.get("thinking", {}).get("type") == "enabled":
        turn = items[max(at for at, item in enumerate(items) if item.kind in ("user", "image")) + 1 :]
        calls = [at for at, item in enumerate(turn) if item.kind == "call"]
        if calls and not any(item.kind == "reasoning" for item in turn[: calls[0]]) and _from_prompt(items, turn):
            return "expected thinking, but found tool_use"
    return None


def _from_prompt(items, turn):
    return items[-len(turn) - 1].kind == "user"


def _is_mistral(request):
    return "mistral" in model_of(request) and wire_of(request) in ("completions", "language-model")


class _Refused(Exception):
    pass


def _filled(content):
    if not content:
        raise _Refused("empty message")
    return content


def _parsed(arguments):
    try:
        return json.loads(arguments)
    except ValueError:
        return None


def _parts(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else _filled(content)


def _data_url(url):
    kind, data = re.fullmatch("data:(.*?);base64,(.*)", url).groups()
    return Item("image", data, kind)


def _chat(body):
    for message in body["messages"]:
        if message["role"] == "user":
            for part in _parts(message["content"]):
                yield Item("user", part["text"]) if "text" in part else _data_url(part["image_url"]["url"])
        elif message["role"] == "tool":
            if not isinstance(message["content"], str):
                raise _Refused("image in a tool message")
            yield Item("result", message["content"], message["tool_call_id"])
        elif message["role"] == "assistant":
            yield from _chat_reply(body["model"], message)


def _chat_reply(model, message):
    calls = message.get("tool_calls", [])
    _filled(message["content"] or calls)
    if model.startswith("deepseek-") and "reasoning_content" not in message:
        raise _Refused("reasoning_content is missing")
    if model.startswith("gemini-") and calls and "extra_content" not in calls[0]:
        raise _Refused("the call is unsigned")
    for detail in message.get("reasoning_details", ()):
        yield Item("reasoning", detail["text"], detail.get("signature"))
    if message["content"]:
        yield Item("text", message["content"])
    for call in calls:
        yield Item("call", _parsed(call["function"]["arguments"]), call["id"], call["function"]["name"])


def _responses(body):
    def content(parts, kind, id=""):
        for part in _parts(parts):
            if "text" not in part:
                yield _data_url(part["image_url"])
            elif kind:
                yield Item(kind, part["text"], id)
                kind = None if kind == "result" else kind

    for item in body["input"]:
        match item.get("type", "message"):
            case "reasoning":
                yield Item(
                    "reasoning", "".join(part["text"] for part in item["summary"]), item.get("encrypted_content")
                )
            case _ if "id" in item:
                raise _Refused("items are not persisted when store is false")
            case "message":
                yield from content(item["content"], "user" if item["role"] == "user" else "text")
            case "function_call":
                yield Item("call", _parsed(item["arguments"]), item["call_id"], item["name"])
            case "function_call_output":
                yield from content(item["output"], "result", item["call_id"])


def _messages(body):
    def image(block):
        return Item("image", block["source"]["data"], block["source"]["media_type"])

    for message in body["messages"]:
        for block in _parts(message["content"]):
            match block["type"]:
                case "text":
                    yield Item("user" if message["role"] == "user" else "text", block["text"])
                case "image":
                    yield image(block)
                case "thinking":
                    yield Item("reasoning", block["thinking"], block.get("signature"))
                case "tool_use":
                    yield Item("call", block["input"], block["id"], block["name"])
                case "tool_result":
                    first, *rest = _parts(block["content"])
                    yield Item("result", first["text"], block["tool_use_id"])
                    yield from (image(part) for part in rest if part["type"] == "image")


def _gateway(body):
    def image(part):
        return Item("image", part["data"]["data"], part["mediaType"])

    for message in (message for message in body["prompt"] if message["role"] != "system"):
        for part in _filled(message["content"]):
            match part["type"]:
                case "text":
                    yield Item("user" if message["role"] == "user" else "text", part["text"])
                case "file":
                    yield image(part)
                case "reasoning":
                    signed = part.get("providerOptions", {}).get("anthropic", {})
                    yield Item("reasoning", part["text"], signed.get("signature"))
                case "tool-call" if not part.get("providerExecuted"):
                    yield Item("call", part["input"], part["toolCallId"], part["toolName"])
                case "tool-result" if message["role"] == "tool":
                    first, *rest = _parts(part["output"]["value"])
                    yield Item("result", first["text"], part["toolCallId"])
                    yield from (image(each) for each in rest if each["type"] == "file")
