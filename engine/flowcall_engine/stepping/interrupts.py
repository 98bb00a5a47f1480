"""Tells an interrupt from other messages with no function's help, and stops the call in its way."""

import re
from dataclasses import replace

from flowcall import Result
from flowcall.model.client import ModelClient
from flowcall_engine.agent.view import agent_view
from flowcall_engine.background import Background
from flowcall_engine.conversation import Record
from flowcall_engine.flow import Computed, Flow, Place
from flowcall_engine.functions import Binding
from flowcall_engine.stepping.calls import CutCall
from flowcall_engine.stepping.routing import Router
from flowcall_engine.steps import CancelledCall

HURRY_SECONDS = 0.12
"""How long after its arrival an interrupt stops waiting for its functions."""

_WORD = re.compile(r"[\w.~-]+")
_REQUEST = re.compile(r"(.*?://)([^/]*)(.*)", re.DOTALL)


async def find_interrupt(record: Record, flow: Flow, text: str, *, cuts_in: bool) -> Place | None:
    """Where a message leads, if the transition that it takes is an interrupt.

    Other transitions compete, unless a question is open or the message `cuts_in` on a step.
    """
    if not flow.has_interrupts or record.conversation.end_reason:
        return None
    router = Router(flow, replace(record.conversation, message=text, silences=0), None)
    move = await router.choose(router.for_message(only_interrupts=True))
    if move and not (cuts_in or record.pause):
        move = await router.choose(router.for_message(only_interrupts=False))
    return move.place if move and move.interrupts else None


def is_scripted(flow: Flow, place: Place, model: ModelClient | None) -> bool:
    """Whether a state's answer needs neither a function nor the model."""
    response = flow.merged(place).response
    if isinstance(response, Computed):
        return not isinstance(response.action, str)
    return response is not None or model is None


async def cancel_cut(cut: CutCall, binding: Binding, background: Background) -> CancelledCall:
    """Cancels the call that a step was waiting for, and says what it had sent."""
    name = cut.call.request.function
    call = CancelledCall(id=cut.call.id, function=name, sent=None)
    match cut.wire and await background.stop(cut.wire):
        case Result(error=error) as result:
            call.result = agent_view(result)
            call.sent = error.sent or [] if error else None
        case list(sent):
            source = binding.definitions[name].own_code
            call.sent = [without_values(request, source) for request in sent]
    return call


def without_values(request: str, source: str) -> str:
    """A request such as `POST https://host/path`, with `…` for a host or a part of the path that
    `source` does not spell out. Only the running call knows which of those are secret."""
    if not (found := _REQUEST.fullmatch(request)):
        return request.partition(" ")[0]
    words = {"", *_WORD.findall(source)}
    start, host, path = found.groups()
    shown = (part if part in words else "…" for part in path.split("/"))
    return start + (host if f"//{host}" in source else "…") + "/".join(shown)


def warn_of(call: CancelledCall) -> list[str]:
    """The warning for a cancelled call that may have taken effect."""
    if call.result and call.result["status"] == "ok":
        return [f"{call.function} had succeeded already, and is not undone (call {call.id})"]
    if call.sent is None:
        return [f"{call.function} may have taken effect before it was cancelled (call {call.id})"]
    sent = ", ".join(call.sent)
    return [f"{call.function} was cancelled, but had sent {sent} (call {call.id})"] if sent else []
