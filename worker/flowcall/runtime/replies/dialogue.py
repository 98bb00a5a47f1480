"""Pausing for the user's answer, and going on from a memory."""

from dataclasses import dataclass, replace
from typing import Any

from flowcall.contract.checks.secrets import MASK
from flowcall.contract.json_text import write_json
from flowcall.contract.limits import MAX_OUTPUT_BYTES, describe_excess
from flowcall.contract.result import Result
from flowcall.exceptions import CallError, EffectError
from flowcall.runtime.execution.dispatcher import Dispatcher
from flowcall.runtime.execution.services import RuntimeServices
from flowcall.runtime.invocation import Invocation, RunOptions
from flowcall.runtime.isolate.notes import Notes
from flowcall.runtime.journal.feeder import Feeder
from flowcall.runtime.journal.journal import Entry, Journal, error_outcome
from flowcall.runtime.journal.operations import (
    UNADDRESSED,
    CallbackWait,
    Operation,
    Question,
    Timer,
)
from flowcall.runtime.journal.replay import catch_up
from flowcall.runtime.masking.disclosure import Disclosure
from flowcall.runtime.masking.masker import Masker
from flowcall.runtime.replies.memory import Memory, check_memory, open_memory, seal_memory
from flowcall.runtime.replies.reading.expectation import read_expectation
from flowcall.runtime.replies.stand_ins import StandIns
from flowcall.tracing.active import CURRENT_CALL

_HISTORY_KEPT = 64_000
_LIMITS = frozenset({"cpu_limit", "memory_limit", "limit_exceeded"})


@dataclass(frozen=True, slots=True)
class Pause:
    """A function that has stopped to say something and waits for the answer."""

    text: str
    data: Any
    secret: bool
    expect: Any
    memory: str | None = None
    """A replay's pause has none, so nobody can go on from it."""


class Dialogue:
    """One call's replies: opens the memory that it resumes, and seals one when it pauses."""

    def __init__(
        self,
        services: RuntimeServices,
        invocation: Invocation,
        disclosure: Disclosure,
        notes: Notes,
    ) -> None:
        self._services = services
        self._invocation = invocation
        self._disclosure = disclosure
        self._masker = disclosure.masker
        self._notes = notes
        self._memory: Memory | None = None
        self.spent = False
        """The call has used up its memory, so sending it again cannot help."""
        self.waiting_for: str | None = None
        self.model_may_recover = False

    def open(self, *, recovered: bool) -> Journal | None:
        """The journal in the call's memory, with the pending reply settled as the call says."""
        invocation, world = self._invocation, self._services.world
        resume = invocation.call.resume
        if resume is None:
            return None
        memory = self._memory = open_memory(self._services.keyring, resume.memory)
        if recovered:  # it was checked and spent, and the call's own journal has gone further
            self.spent = not resume.again
            return None
        check_memory(memory, invocation.call, invocation.definition.id, world.now())
        journal = memory.journal
        journal.resumed_at = len(journal.entries) - 1
        pending = journal.entries[-1]
        pending.seed = world.new_seed()
        pending.time = max(world.now(), pending.time)
        if resume.cancel:
            pending.outcome = error_outcome("AbortError", "The reply was cancelled.")
        else:
            pending.outcome["value"]["answer"] = resume.text
        self._masker.add_personal(_secret_answers(journal))  # even if the resume is refused
        return journal

    async def resume(self, feeder: Feeder, source: str, options: RunOptions) -> None:
        """Replays up to the pending reply, and only then spends the memory."""
        invocation, journal = self._invocation, feeder.journal
        origin = journal.origin
        edited = origin.source != source
        if edited and any(entry.label == UNADDRESSED for entry in journal.entries):
            raise CallError(
                "cannot_resume",
                "The source has changed, and a past or pending reply has no address to find it by.",
            )
        journal.entries = self._stand_ins(journal).take_out(journal.entries)
        feeder.stepper.renew_budget(journal.runs)
        try:
            await catch_up(feeder, keep_last=True, same_source=not edited)
        except CallError as error:
            if not edited or error.code not in _LIMITS:
                raise
            message = f"The function no longer reaches {journal.entries[-1].label}."
            raise CallError("cannot_resume", f"{message} {error.message}") from None
        pending = journal.entries[-1]
        _check_waits_only_for(feeder, pending)
        question = feeder.operations.by_id[pending.ask].what
        if isinstance(question, Question) and "value" in pending.outcome:
            pending.outcome["value"]["secret"] |= question.secret

        call = invocation.call
        again = bool(call.resume and call.resume.again)
        assert self._memory
        options.check_cancelled()
        # Set first: if the call times out while it waits, the memory may be spent all the same.
        self.spent = not again
        if not await self._services.resumed_memories.spend(
            self._memory, call.id or "", again=again
        ):
            raise CallError(
                "cannot_resume",
                "This memory has been resumed already. Go on from the memory that call returned, "
                "or set resume.again.",
            )
        origin.source, origin.version = source, invocation.version
        origin.static_revision = invocation.static_revision
        feeder.stepper.renew_budget()

    async def ask(
        self, operation: Operation, dispatcher: Dispatcher, journal: Journal, options: RunOptions
    ) -> Pause | None:
        """Words a reply, and gives the pause; or None if it is settled and the function goes on."""
        question = operation.what
        assert isinstance(question, Question)
        if (size := len(write_json([question.text, question.data]))) > MAX_OUTPUT_BYTES:
            excess = describe_excess(size, MAX_OUTPUT_BYTES)
            raise CallError("limit_exceeded", f"The reply is {excess}.")
        try:
            if question.expect is not None:
                read_expectation(question.expect, question.time_zone, question.date_order)
            said = question.text if options.mocks else await self._word(question, journal)
        except EffectError as error:
            self.model_may_recover |= error.reason == "busy"
            dispatcher.record(operation, error_outcome(error.name, str(error)))
            return None
        options.check_cancelled()
        value = {"said": self._masker.text(said), "secret": question.secret, "answer": None}
        if options.answers:
            seed = self._services.world.new_seed()
            dispatcher.record(operation, {"value": value | {"answer": options.answers.pop(0)}})
            journal.entries[-1].seed = seed
            return None
        pending = operation.entry({"value": value}, journal.time)
        memory = self._seal(journal, pending)
        return Pause(said, question.data, question.secret, question.expect, memory)

    async def _word(self, question: Question, journal: Journal) -> str:
        if question.mode == "reply":
            return question.text
        messages = self._history()
        for reply in _replies(journal):
            answer = MASK if reply["secret"] else reply["answer"]
            messages.append({"role": "assistant", "content": reply["said"]})
            messages.append({"role": "user", "content": answer})
        self.waiting_for = "while waiting for the model"
        model = self._services.model
        write = model.end_with if question.mode == "replySuffix" else model.follow
        strict = self._masker.strictly()
        told = strict.text(question.text)
        try:
            said = await write(strict.value(messages), told)
        except EffectError:
            self.waiting_for = None
            raise
        self.waiting_for = None
        return said.removesuffix(told) + question.text if question.mode == "replySuffix" else said

    def _history(self) -> list[dict[str, str]]:
        if given := self._invocation.call.history:
            return [message.to_wire() for message in given]
        return list(self._memory.history) if self._memory else []

    def _seal(self, journal: Journal, pending: Entry) -> str:
        invocation = self._invocation
        history = self._history()
        while sum(len(message["content"]) for message in history) > _HISTORY_KEPT:
            del history[: len(history) // 4 + 1]
        earlier_tags = self._memory.tags if self._memory else {}
        entries = self._stand_ins(journal).put_in([*journal.entries, pending])
        if not journal.origin.trace and (traced := CURRENT_CALL.get()):
            journal.origin.trace = traced.carrier()
        memory = Memory(
            function_id=invocation.definition.id,
            conversation_id=invocation.call.conversation_id,
            tags={**earlier_tags, **invocation.call.tags, **self._notes.masked_tags()},
            paused_at=self._services.world.now(),
            history=self._masker.value(history),
            journal=replace(journal, entries=entries, intents={}, requests=[]),
        )
        return seal_memory(self._services.keyring, memory)

    def _stand_ins(self, journal: Journal) -> StandIns:
        return StandIns(self._disclosure.static_secrets, journal.origin.seed)


def shown_resume(journal: Journal, masker: Masker) -> dict[str, Any] | None:
    """What the call resumed with, as a job record may show it."""
    if journal.resumed_at is None:
        return None
    reply = journal.entries[journal.resumed_at].outcome.get("value")
    if reply is None:
        return {"cancel": True}
    return {"text": MASK if reply["secret"] else masker.text(reply["answer"])}


def holds_secret_answer(journal: Journal, masker: Masker) -> bool:
    """Whether the user said something secret, so that the journal must not be recorded."""
    return any(
        reply["secret"] or masker.value(reply["answer"]) != reply["answer"]
        for reply in _replies(journal)
    )


def find_read_back(journal: Journal, result: Result) -> list[str]:
    """The words in a result's response or reply that repeat a short secret answer."""
    answers = Masker()  # not the call's, whose secret parameters a model has seen or even given
    answers.add_personal(_secret_answers(journal))
    reply = result.reply
    said = [reply.text, reply.data, reply.expect] if reply else result.response
    return answers.short_secrets_in(said)


def _secret_answers(journal: Journal) -> list[Any]:
    """Each as the user gave it, and as `expect` read it."""
    readings = (one.outcome.get("value", {}) for one in journal.entries if one.kind == "reading")
    return [
        *(reply["answer"] for reply in _replies(journal) if reply["secret"]),
        *(reading["value"] for reading in readings if reading.get("secret")),
    ]


def _replies(journal: Journal) -> list[dict[str, Any]]:
    return [
        entry.outcome["value"]
        for entry in journal.entries
        if entry.kind == "reply" and "value" in entry.outcome
    ]


def _check_waits_only_for(feeder: Feeder, pending: Entry) -> None:
    operations = feeder.operations
    if operations.ending or pending.ask not in operations.pending:
        raise CallError("cannot_resume", f"The function no longer waits for {pending.label}.")
    for operation in operations.pending.values():
        if operation.ask.id != pending.ask and not isinstance(operation.what, Timer | CallbackWait):
            raise CallError("cannot_resume", f"Before the pause, {operation.label} is new.")
