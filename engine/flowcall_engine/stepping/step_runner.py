"""Takes steps while a conversation is held, so that each has its effects once.

A step is saved as `pending`, with its journal, before its first call leaves. Whoever holds the
conversation next and finds it there takes it again, before anything else. An interrupt instead
takes it only as far as its journal goes: it adds itself to the pending step as `interrupt`, cancels
the call that is under way, and becomes the pending step as the other is committed.
"""

import json
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from flowcall import ConflictError, FlowcallError, NotFoundError
from flowcall.logs import embedded_log
from flowcall.tracing.spans import OWN_STEPS, step_span
from flowcall_engine.conversation import FORMAT, Record
from flowcall_engine.endings import describe_step
from flowcall_engine.exceptions import ErasedError
from flowcall_engine.functions import Binding, leave_withdrawn
from flowcall_engine.stepping import interrupts, timing
from flowcall_engine.stepping.answers import LATEST, keep_answer, recall_answer
from flowcall_engine.stepping.equipment import Equipment, Pending, manner_of
from flowcall_engine.stepping.journal import StepJournal
from flowcall_engine.stepping.resends import (
    WireStep,
    answer_field,
    content,
    drop_stale,
    find_undelivered,
    identity,
)
from flowcall_engine.stepping.turn import describe
from flowcall_engine.steps import Answer, CancelledCall
from flowcall_engine.stores.store import (
    EVENTS,
    START,
    Changes,
    Hold,
    StepReport,
    Taker,
    Urgency,
)
from flowcall_engine.stream import add_event
from flowcall_engine.values import clone, digest, quote, write

ABANDONED_SECONDS = 10.0
FIRST_RETRY_SECONDS = 1.0
_STREAMED_STEPS = {"finished", "idle", "event"}
_REUSED_ID = "this id belongs to an earlier, different step, so that step's answer is repeated"
_GIVEN_UP = "the step was cut off and could not be taken again; its calls may have taken effect"


@dataclass(frozen=True)
class Sending:
    """One sending of a step, which may have to hold the conversation more than once."""

    ticket: str = field(default_factory=lambda: secrets.token_hex(8))
    at: float = field(default_factory=time.monotonic)


def taker_for(step: WireStep, queue: str | None, urgency: Urgency | None = None) -> Taker:
    """What to ask of a store, for an engine that sends its calls to `queue` to take this step."""
    fields = ["record", "pending", LATEST, EVENTS, *([answer_field(step)] if "id" in step else [])]
    return Taker(queue, fields, digest(step, sort_keys=True) if "start" in step else None, urgency)


def not_started(conversation_id: str) -> NotFoundError:
    """The error for a conversation that does not exist."""
    return NotFoundError(
        f"There is no conversation {quote(conversation_id)}. Begin it with a `start` step."
    )


class StepRunner:
    """Takes, repeats or recovers the steps of one conversation, for as long as it is held."""

    def __init__(self, hold: Hold, equipment: Equipment, sending: Sending) -> None:
        self._hold = hold
        self._equipment = equipment
        self._binding_of = equipment.binding_of
        self._background = equipment.background
        self._sending = sending
        self._unsaved: Changes = {}

    async def answer(
        self, conversation_id: str, step: WireStep, begin: Callable[[], Awaitable[Record]]
    ) -> Answer:
        """Takes a caller's step, unless it is a repeat. `begin` makes a new record for a start."""
        if repeated := await self._repeat(step):
            return repeated
        own: Pending = {"step": step, "ticket": self._sending.ticket}
        while pending := self._read("pending"):
            if identity(pending["step"]) == identity(step):
                return await self._recover(pending | {"ticket": own["ticket"]}, delivered=True)
            if "text" in step and (interrupt := await self._as_interrupt(own, pending)):
                pending["interrupt"] = interrupt
                await self._save_pending(pending, self._before(pending))
            await self._recover(pending, delivered=False)
        record = self._record()
        if record is None:
            if "start" not in step:
                raise (ErasedError if self._hold.was_erased else not_started)(conversation_id)
            return await self._take({**own, "begun": (await begin()).to_stored()})
        if "start" in step:
            raise ConflictError(f"The conversation {quote(conversation_id)} has started already.")
        if record.conversation.end_reason is None:
            own |= await self._leave_flow_version(record, step)
            cuts_in = "has_cut_in" in own
            hurried = "text" in step and await self._judge(record, step["text"], cuts_in=cuts_in)
            return await self._take({**own, **(hurried or {})})
        if "end" in step:
            return describe(record, await self._binding_of(record))
        raise ConflictError(f"The conversation {quote(conversation_id)} has ended.")

    async def attend(self, *, is_woken: bool = False) -> None:
        """Does what is due: finishes an abandoned step, applies the end of a background call,
        retries end functions, or ends the conversation if it is idle."""
        hold = self._hold
        if not (hold.is_due or hold.is_woken or is_woken):
            return
        while pending := self._read("pending"):
            await self._recover(pending, delivered=False)
            if not (is_woken or "interrupt" in pending):
                return
            hold.is_due = False
        if (record := self._record()) is None:
            return
        was_waiting = timing.is_waiting(record)
        await timing.collect(record, self._background, self._equipment.ids.keeper)
        ended, is_idle = record.next_end(), not (was_waiting or record.conversation.end_reason)
        if was_waiting or hold.is_woken or record.is_over:
            binding = await self._binding_of(record)
            keeps_time = not (hold.is_due or ended) and (record.end_retries or not was_waiting)
            due_in = hold.due_in if keeps_time else _due_in(record, binding)
            await self._save({"record": write(record.to_stored())}, record, due_in, looked=True)
        if ended or (hold.is_due and (record.end_retries or is_idle)):
            step: WireStep = (
                {"finished": ended.id} if ended else {"idle" if is_idle else "retry": True}
            )
            own = {"step": step, **await self._leave_flow_version(record, step)}
            await self._take(own, delivered=not ended)

    async def mark_heard(self, number: int) -> None:
        """Notes that the answer to a step has been handed over, with any question that it asks."""
        if record := self._record():
            await self._save_heard(record, number)

    async def _repeat(self, step: WireStep) -> Answer | None:
        if (record := self._record()) is None:
            return None
        if "id" in step:
            kept = self._read(answer_field(step))
        elif kept := find_undelivered(record, step, self._sending.ticket):
            record.undelivered.remove(kept)
        if kept is None:
            return None
        await self._save_heard(record, kept["number"])
        # An undelivered answer is kept whole, and so is any that an earlier flowcall kept.
        whole = kept.get("answer") or await recall_answer(self._hold, kept["answer_number"])
        answer = Answer.model_validate(whole)
        if kept["step"] != content(step):
            answer.warnings.append(_REUSED_ID)
        if answer.interrupted:
            for call in record.background:
                if call.cancelled and call.is_out:  # only this process may be able to stop it
                    await self._background.cancel(call.id)
        return answer

    async def _save_heard(self, record: Record, number: int) -> None:
        if record.pause and record.pause.step == number:
            record.pause.heard = True
        stored = write(record.to_stored())
        if pending := self._read("pending"):
            if stored != self._hold.fields["record"]:
                self._hold.fields["record"] = stored
                await self._save_pending(pending, record, {"record": stored})
        elif stored != self._hold.fields["record"]:
            due_in = _due_in(record, await self._binding_of(record))
            await self._save({"record": stored}, record, due_in)

    async def _leave_flow_version(self, record: Record, step: WireStep) -> Pending:
        """Takes the record off a withdrawn version, and gives what the new step must note of that.

        No step is pending here, so one that is taken again always finds the version that it began
        on. The record is stored with the step's first write.
        """
        stamp = self._hold.withdrawals
        left = stamp and await self._equipment.leave_flow_version(record, step, stamp)
        if not left:
            return {}
        self._hold.fields["record"] = stored = write(record.to_stored())
        self._unsaved = {"record": stored}
        # A "yes" to the lost state's question must not answer the fallback's. Interrupts count.
        return {"warning": left.warning, **({"has_cut_in": True} if left.has_lost_state else {})}

    async def _judge(self, record: Record, text: str, *, cuts_in: bool) -> Pending | None:
        """If a message is an interrupt, what its pending step must note of that."""
        flow = (await self._binding_of(record)).flow
        if place := await interrupts.find_interrupt(record, flow, text, cuts_in=cuts_in):
            hurried = interrupts.is_scripted(flow, place, self._equipment.model)
            return {"has_cut_in": cuts_in, "hurried": hurried}
        return None

    async def _as_interrupt(self, own: Pending, pending: Pending) -> Pending | None:
        """The message as the interrupt of a pending step, if it is one and that would wait."""
        record = self._before(pending)
        may_be_cut = not (
            pending.get("hurried") or "interrupt" in pending or "end" in pending["step"]
        )
        if not (may_be_cut and (await self._binding_of(record)).flow.has_interrupts):
            return None
        gone_over = await self._equipment.go_over(record, pending)
        if not (gone_over and gone_over[1].interrupted):
            return None
        judged = await self._judge(record, own["step"]["text"], cuts_in=True)
        return judged and {**own, **judged}

    async def _recover(self, pending: Pending, *, delivered: bool) -> Answer:
        try:
            if "interrupt" not in pending:
                return await self._take(pending, delivered=delivered)
            if answer := await self._cut_off(pending, delivered=delivered):
                return answer
        except FlowcallError:
            raise
        except Exception:
            # Give it up: another try would fail too, and a fresh start could repeat its calls.
            embedded_log().exception("a step could not be taken again")
        record, step = self._before(pending), pending["step"]
        record.end_retries = []
        record.background = [one for one in record.background if one.id != step.get("finished")]
        if "end" in step or "idle" in step:
            record.conversation.end_reason = "end" if "end" in step else "idle"
        answer = describe(record, await self._binding_of(record))
        answer.warnings.append(_GIVEN_UP)
        await self._commit(record, pending, answer, delivered=delivered)
        return answer

    async def _cut_off(self, pending: Pending, *, delivered: bool) -> Answer | None:
        record = self._before(pending)
        if not (gone_over := await self._equipment.go_over(record, pending)):
            return None
        turn, answer = gone_over
        if turn.cut:
            binding = await self._binding_of(record)
            cancelled = await interrupts.cancel_cut(turn.cut, binding, self._background)
            pending["interrupt"]["cancelled"] = cancelled.model_dump()
        await self._commit(record, pending, answer, delivered=delivered)
        return answer

    async def _take(self, pending: Pending, *, delivered: bool = True) -> Answer:
        record, project = self._before(pending), self._equipment.project
        with step_span(pending, project, record.conversation.id, record.flow_id) as span:
            answer = await self._take_turn(record, pending, delivered=delivered)
            span.set({"flowcall.flow.state": answer.state, "flowcall.ended": answer.ended or None})
            return answer

    async def _take_turn(self, record: Record, pending: Pending, *, delivered: bool) -> Answer:
        equipment = self._equipment
        binding, moved = await self._binding_of(record), {}
        # Only at a first try, since a step that is taken again must send the very same calls.
        if "journal" not in pending and "begun" not in pending:
            before = record.binding_key, record.moved
            binding = await leave_withdrawn(record, binding)
            if before != (record.binding_key, record.moved):
                moved["record"] = self._hold.fields["record"] = write(record.to_stored())
        # A repeat may have set `heard` since the first try, and the journal needs the same path.
        if record.pause:
            record.pause.heard = pending.setdefault("heard", record.pause.heard)
        entries = pending.setdefault("journal", [])
        save = partial(self._save_pending, pending, record, moved)
        journal = StepJournal(entries, save, equipment.ids)
        turn = equipment.turn(record, binding, journal, pending["step"], is_awaited=delivered)
        hurry_until = self._sending.at + interrupts.HURRY_SECONDS
        answer = await turn.take(pending["step"], **manner_of(pending, hurry_until))
        if warning := pending.get("warning"):
            answer.warnings.append(warning)
        if cancelled := pending.get("cancelled"):
            answer.cancelled = CancelledCall.model_validate(cancelled)
            answer.warnings += interrupts.warn_of(answer.cancelled)
        await self._commit(record, pending, answer, delivered=delivered)
        return answer

    async def _commit(
        self, record: Record, pending: Pending, answer: Answer, *, delivered: bool
    ) -> None:
        step, interrupt = pending["step"], pending.get("interrupt")
        kept = {"step": content(step), "number": record.steps}
        is_own, asked_in = bool(step.keys() & OWN_STEPS), None
        if not delivered and record.pause and record.pause.step == record.steps:
            record.pause.heard, asked_in = False, record.steps
        record.steps += 1
        drop_stale(record, is_own_step=is_own)
        changes: dict[str, bytes | None] = {"pending": write(interrupt) if interrupt else None}
        if step.keys() & _STREAMED_STEPS:
            # A queue's calls have job records. A runner's have only these.
            results = answer.results if self._equipment.ids.keeper else ()
            changes |= add_event(self._hold, answer, asked_in, results)
        elif record.is_over:
            changes[EVENTS] = self._hold.fields.get(EVENTS, b"0")  # which wakes its listeners
        if "id" in step:
            number, fields = keep_answer(self._hold, answer.to_wire())
            changes |= {**fields, answer_field(step): write({**kept, "answer_number": number})}
        elif not (delivered or is_own):
            kept |= {"answer": answer.to_wire(), "at": time.time(), "ticket": pending.get("ticket")}
            record.undelivered.append({**kept, "is_text": "text" in step or "silence" in step})
        elif "start" in step:
            changes[START] = None  # with no id, the same step from now on is a new one
        record.trim()
        changes["record"] = write(record.to_stored())
        binding = await self._binding_of(record)
        due_in = ABANDONED_SECONDS if interrupt else _due_in(record, binding)
        ending = describe_step(record, binding, answer, time.monotonic() - self._sending.at)
        report = StepReport(record.flow_id, ending)
        await self._save(changes, record, due_in, last=delivered, step=report)

    async def _save_pending(
        self, pending: Pending, record: Record, more: Changes | None = None
    ) -> None:
        changes = {**(more or {}), "pending": write(pending)}
        is_new = pending["step"].keys() & {"silence", "event"} or "interrupt" in pending
        if (is_new or record.background) and (stored := self._read("record")):
            # An earlier flowcall would take this step for something else, so it must leave it be.
            changes["record"] = write({**stored, "format": FORMAT})
        await self._save(changes, record, ABANDONED_SECONDS, step=StepReport(record.flow_id))

    async def _save(
        self, changes: Changes, record: Record, due_in: float | None, **options: Any
    ) -> None:
        changes, self._unsaved = {**self._unsaved, **changes}, {}
        await self._hold.save(changes, due_in, needed_for=timing.needed_for(record), **options)

    def _before(self, pending: Pending) -> Record:
        return Record.from_stored(self._read("record") or clone(pending["begun"]))

    def _record(self) -> Record | None:
        stored = self._read("record")
        return Record.from_stored(stored) if stored else None

    def _read(self, name: str) -> Any:
        return json.loads(self._hold.fields.get(name, b"null"))


def _due_in(record: Record, binding: Binding) -> float | None:
    return timing.due_in(record, binding.flow, FIRST_RETRY_SECONDS)
