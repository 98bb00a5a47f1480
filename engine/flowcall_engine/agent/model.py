"""The flow's own model as the agent."""

import secrets
from typing import Any

from flowcall.model.client import ModelClient, ModelError
from flowcall.model.completion import Completion, whole_sentences
from flowcall_engine.agent.transcript import TOOL_ID_LENGTH, as_messages

MAX_TOOL_CALLS = 8

_ROLE = (
    "You are the assistant in a conversation with a customer. Answer briefly, in plain text. "
    "Use the tools to look things up and to act, and never make up what they would return."
)
_LONGEST_TEXT = 32_000


async def ask_agent(
    model: ModelClient,
    thought: str | None,
    transcript: list[dict[str, Any]],
    tools: list[dict[str, Any]],
    *,
    may_call: bool,
) -> dict[str, Any]:
    """Asks the model what to do next, for the journal to keep.

    The choice may have `text`, `calls`, what was `attached` to the text, and a `problem`.
    """
    system = {"role": "system", "content": f"{_ROLE}\n\n{thought}" if thought else _ROLE}
    fields: dict[str, Any] = {}
    if tools:
        fields = {"tools": tools} if may_call else {"tools": tools, "tool_choice": "none"}
    try:
        completion = await model.complete([system, *as_messages(transcript, model.name)], **fields)
    except ModelError as error:
        return {"problem": str(error)}
    text, problem = completion.text or completion.refusal, completion.problem
    if len(text) > _LONGEST_TEXT:
        text, problem = whole_sentences(text[:_LONGEST_TEXT]), "wrote too much, and was cut off"
    choice: dict[str, Any] = {"text": text, "calls": _calls(completion, model.name)}
    if completion.attached and not completion.calls:
        choice["attached"] = {"model": model.name, "message": completion.attached}
    return {**choice, "problem": problem} if problem else choice


def _calls(completion: Completion, model: str) -> list[dict[str, Any]]:
    """The fields of a StepCall for each call. Any of them may be the one that waits for a reply."""
    calls: list[dict[str, Any]] = []
    for call in completion.calls[:MAX_TOOL_CALLS]:
        has_id = call.id and all(call.id != other["tool_id"] for other in calls)
        tool_id = call.id if has_id else secrets.token_hex(TOOL_ID_LENGTH)[:TOOL_ID_LENGTH]
        fields: dict[str, Any] = {"tool_id": tool_id, "function": call.name[:64]}
        attached = {"model": model, "message": completion.attached, "call": call.attached}
        if calls:
            fields["attached"] = {**attached, "first_call": completion.calls[0].attached}
        elif completion.attached or call.attached:
            fields["attached"] = attached
        calls.append({**fields, "arguments": call.arguments})
    return calls
