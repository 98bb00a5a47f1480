"""How the transcript keeps calls, and how it becomes messages for the model.

An entry's `attached` is what a model sent beside its words and wants back, such as reasoning or
a signature: `message` for fields of the message, `call` for those of the call, and `model` for
who sent them. A call that `joins` came in one message with the call before it.
"""

import contextlib
import json
from typing import Any

from flowcall.model.history import GO_ON, Message
from flowcall_engine.conversation import Record, StepCall
from flowcall_engine.flow import Computed, State
from flowcall_engine.values import digest

TOOL_ID_LENGTH = 9  # Mistral takes only ids of nine letters and digits


def note_call(transcript: list[dict[str, Any]], call: StepCall, call_id: str, told: str) -> None:
    """Adds a call to the transcript, with what the model is `told` of its result."""
    entry: dict[str, Any] = {
        "role": "call",
        "id": call.tool_id or digest(call_id)[:TOOL_ID_LENGTH],
        "function": call.function,
        "arguments": call.arguments,
        "content": told,
    }
    if call.tool_id is None:
        entry["by_engine"] = True
    if call.attached:
        attached = entry["attached"] = dict(call.attached)
        first_call = attached.pop("first_call", None)
        if first_call is not None and transcript and transcript[-1]["role"] == "call":
            entry["joins"], attached["message"] = True, {}
        elif first_call:
            # A reply has parted it from the first call, and Gemini signs only that one.
            attached["call"] = {**first_call, **attached["call"]}
    transcript.append(entry)


def last_question(record: Record, state: State) -> Any:
    """What the user was last told, or None if they have spoken since."""
    last = next(reversed(record.messages()), None)
    if last is None or last["role"] == "user":
        return None
    if isinstance(state.response, Computed) and last["content"].startswith(("{", "[")):
        with contextlib.suppress(ValueError):  # the transcript has a function's response as text
            return json.loads(last["content"])
    return last["content"]


def as_messages(transcript: list[dict[str, Any]], model: str) -> list[Message]:
    """The transcript as this model is sent it. Another model's attachments are left out."""
    messages: list[Message] = []
    calls: list[dict[str, Any]] = []
    is_foreign = False  # whether the turn under way holds a call that this model did not make
    for entry in transcript:
        attached = entry.get("attached", {"model": model})
        is_own = attached["model"] == model and not entry.get("by_engine")
        fields = attached.get("message", {}) if is_own else {}
        if entry["role"] != "call":
            role = "user" if entry["role"] == "aside" else entry["role"]
            messages.append({**fields, "role": role, "content": entry["content"]})
            calls, is_foreign = [], is_foreign and role != "user"
            continue
        if not (calls and entry.get("joins")):
            calls = []
            messages.append({"role": "assistant", "content": None, **fields, "tool_calls": calls})
        calls.append(_tool_call(entry, attached.get("call", {}) if is_own else {}))
        messages.append({"role": "tool", "tool_call_id": entry["id"], "content": entry["content"]})
        is_foreign |= not is_own
    if any("reasoning_content" in message for message in messages):
        # DeepSeek then looks for the field in the messages that it did not write, too.
        for message in messages:
            if message["role"] == "assistant":
                message.setdefault("reasoning_content", "")
    # Gemini refuses an unsigned call, unless the user has spoken since.
    return [*messages, GO_ON] if is_foreign else messages


def _tool_call(entry: dict[str, Any], fields: dict[str, Any]) -> dict[str, Any]:
    function = {"name": entry["function"], "arguments": _as_object(entry["arguments"])}
    function |= fields.get("function", {})
    return {**fields, "id": entry["id"], "type": "function", "function": function}


def _as_object(arguments: str) -> str:
    """Servers parse earlier calls too, so one broken call would fail every later request."""
    try:
        if isinstance(json.loads(arguments), dict):
            return arguments
    except (ValueError, RecursionError):
        pass
    return json.dumps({"not_a_json_object": arguments}, ensure_ascii=False)
