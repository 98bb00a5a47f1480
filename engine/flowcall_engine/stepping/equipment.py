"""What an engine takes steps with, and what it can tell of a pending step without taking it."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from flowcall.model.client import ModelClient
from flowcall_engine.background import Background
from flowcall_engine.conversation import Record
from flowcall_engine.functions import Binding
from flowcall_engine.outside.turn import OutsideTurn
from flowcall_engine.stepping import interrupts
from flowcall_engine.stepping.journal import IdRetention, StepJournal
from flowcall_engine.stepping.resends import (
    WireStep,
    answer_field,
    identity,
)
from flowcall_engine.stepping.turn import Turn
from flowcall_engine.stepping.withdrawal import VersionLeft
from flowcall_engine.steps import Answer
from flowcall_engine.stores.store import (
    Store,
)
from flowcall_engine.values import clone

Pending = dict[str, Any]
"""A step that has begun and is not committed, as the store keeps it."""


@dataclass(frozen=True)
class Equipment:
    """What an engine takes steps with."""

    binding_of: Callable[[Record], Awaitable[Binding]]
    leave_flow_version: Callable[[Record, WireStep, bytes], Awaitable[VersionLeft | None]]
    """Moves a record on to the restored version of its flow, if its own is withdrawn."""
    model: ModelClient | None
    ids: IdRetention
    background: Background
    project: str | None = None
    """What its spans name. An engine on mocks has none, and makes no spans."""

    def turn(
        self,
        record: Record,
        binding: Binding,
        journal: StepJournal,
        step: WireStep,
        *,
        is_awaited: bool,
    ) -> Turn:
        """What takes a step. From its first relayed step on, a conversation's agent is outside."""
        if record.agent_notes or "relayed" in step:
            return OutsideTurn(record, binding, journal, self.background, is_awaited=is_awaited)
        return Turn(record, binding, journal, self.model, self.background)

    async def go_over(self, record: Record, pending: Pending) -> tuple[Turn, Answer] | None:
        """Applies a pending step to a record as far as its journal goes, and does nothing else.

        None if the step cannot be taken again.
        """
        binding = await self.binding_of(record)
        if record.pause:
            record.pause.heard = pending.get("heard", record.pause.heard)
        journal = StepJournal(clone(pending.get("journal", [])), None, self.ids)
        turn = self.turn(record, binding, journal, pending["step"], is_awaited=True)
        try:
            return turn, await turn.take(pending["step"], **manner_of(pending, 0))
        except Exception:
            return None

    async def is_urgent(self, store: Store, conversation_id: str, step: WireStep) -> bool:
        """Whether a message that finds its conversation held is an interrupt, and a new one."""
        names = ["record", "pending", *([answer_field(step)] if "id" in step else [])]
        stored, pending, *kept = (
            json.loads(each or b"null") for each in await store.read_all(conversation_id, names)
        )
        if any(kept) or not (stored or pending):
            return False
        record = Record.from_stored(stored or clone(pending["begun"]))
        flow = (await self.binding_of(record)).flow
        if not flow.has_interrupts or (pending and "end" in pending["step"]):
            return False
        if pending and (_is_or_has(pending, step) or not await self.go_over(record, pending)):
            return False
        cuts_in = pending is not None
        return (
            await interrupts.find_interrupt(record, flow, step["text"], cuts_in=cuts_in) is not None
        )


def manner_of(pending: Pending, hurry_until: float) -> Mapping[str, Any]:
    """The options with which a turn takes a pending step."""
    return {
        "has_cut_in": pending.get("has_cut_in", False),
        "hurry_until": hurry_until if pending.get("hurried") else None,
    }


def _is_or_has(pending: Pending, step: WireStep) -> bool:
    """Whether a step is the pending one, or its interrupt."""
    steps = pending["step"], pending.get("interrupt", pending)["step"]
    return identity(step) in map(identity, steps)
