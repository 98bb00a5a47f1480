"""How a call's place in a trace gets from its sender to each worker that has the call.

It travels in the envelope's `meta`, which an earlier flowcall ignores, where it would refuse a key
in the call. The first worker makes a `TraceNote` of it, which is stored with the running call.
"""

import os
import time
from contextlib import suppress
from typing import Any, NamedTuple, Self

from flowcall.contract.call import TRACE_KEYS
from flowcall.contract.json_text import read_json, write_json
from flowcall.tracing.active import Carrier, active_tracer

_LONGEST_VALUE = 512  # what W3C asks everybody to pass on


class TraceNote(NamedTuple):
    """All that makes a call's spans the same, whichever worker ends it."""

    sender: Carrier
    seed: str
    """In hexadecimal: the id of its span, after that of the trace if it has to start one."""
    sent_ns: int
    claimed_ns: int

    @classmethod
    def new(cls, sender: Carrier, queued_ms: float = 0) -> Self:
        now = time.time_ns()
        # A stock sender may write any date, and one before 1970 would spoil a whole batch.
        sent = max(now - round(queued_ms * 1_000_000), 1)
        return cls(sender, os.urandom(24).hex(), sent, now)

    @classmethod
    def from_stored(cls, stored: bytes) -> Self:
        return cls(*read_json(stored)[:4])


def carrier_in(holder: Any) -> Carrier:
    """The trace keys of a call, an envelope's `meta` or some headers. `holder` may be any value."""
    if not isinstance(holder, dict) or not _could_be_header(holder.get("traceparent")):
        return {}
    return {key: holder[key] for key in TRACE_KEYS if _could_be_header(holder.get(key))}


def sender_of(call: Any) -> Carrier:
    """The span that a call is made under: the one that it names, or else the current one."""
    named = carrier_in(call)
    if tracer := active_tracer():
        return (named and tracer.carrier(tracer.parent_in(named))) or tracer.carrier()
    return named


def split_off_trace(call: Any) -> tuple[Any, bytes | None]:
    """A call without its trace keys, and the `meta` of its envelope."""
    carrier = sender_of(call)
    if isinstance(call, dict) and not call.keys().isdisjoint(TRACE_KEYS):
        call = {key: value for key, value in call.items() if key not in TRACE_KEYS}
    return call, write_json(carrier) if carrier else None


def note_for(call: Any, meta: bytes | None, queued_ms: float) -> bytes:
    """What a worker that traces stores with a call that it claims."""
    sender = carrier_in(call)
    if meta and not sender:
        with suppress(ValueError):
            sender = carrier_in(read_json(meta))
    return write_json(list(TraceNote.new(sender, queued_ms)))


def _could_be_header(value: object) -> bool:
    return isinstance(value, str) and len(value) <= _LONGEST_VALUE and value.isascii()
