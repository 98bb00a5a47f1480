"""Sees one call through, from an envelope or a lapsed lease to its result."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from functools import partial

import structlog

from flowcall.contract.call import parse_call
from flowcall.contract.result import Result
from flowcall.exceptions import CallError, LeaseLostError, NotFoundError, UnsealError
from flowcall.runtime.callbacks.callbacks import Callbacks
from flowcall.runtime.execution.waits import Parked
from flowcall.runtime.http.webhooks import WebhookPoster
from flowcall.runtime.off_loop import LARGE_BYTES, off_the_loop_if_large
from flowcall.runtime.report import Report
from flowcall.runtime.runtime import Runtime
from flowcall.store.calls.claims import (
    Address,
    CallStore,
    Claim,
    Lease,
    Orphan,
)
from flowcall.store.calls.envelope import (
    FUNCTION_NAME,
    BadEnvelopeError,
    Envelope,
    QueuedCall,
    check_envelope,
    is_spent,
    open_envelope,
    time_in_queue_ms,
)
from flowcall.store.calls.journal_writer import RedisJournalWriter
from flowcall.store.calls.parking import Parking
from flowcall.store.calls.queue import CallQueue
from flowcall.store.calls.resumed_memories import RedisResumedMemories
from flowcall.store.records.writer import Ended
from flowcall.store.redis.connection import missing_project
from flowcall.tracing.active import active_tracer
from flowcall.tracing.carriers import note_for
from flowcall.worker.attempt import Attempt, list_references
from flowcall.worker.head_start import Guesses, HeadStart
from flowcall.worker.interceptors import Interceptor, intercepted
from flowcall.worker.resolver import Resolver
from flowcall.worker.taking.unclaimed import Unclaimed

log = structlog.get_logger()

# Waking a call costs a replay, so a pause between two tries of a request is sat out instead.
_LONGEST_UNPARKED_MS = 1000


TaskHandler = Callable[[Attempt], Awaitable[Ended | None]]
"""Does an author's sealed task, and returns what to record. It may raise CallError."""


class Attempts:
    """A project's calls that a worker has in hand: claims each, runs it and stores its result."""

    def __init__(
        self,
        queue: CallQueue,
        calls: CallStore,
        resolver: Resolver,
        runtime: Runtime,
        *,
        resumed_memories: RedisResumedMemories,
        interceptors: Sequence[Interceptor],
        do_task: TaskHandler,
        parking: Parking,
        callbacks_of: Callable[[Lease], Callbacks],
        on_parked: Callable[[int], None],
        poster: WebhookPoster,
        unclaimed: Unclaimed,
    ) -> None:
        self.is_stopping = False
        """Background calls are then parked at any wait, for other workers to go on with."""
        self.held: dict[str, Attempt] = {}
        """By token: the attempts whose leases must be renewed."""
        self._unclaimed = unclaimed
        self._guesses = Guesses()
        self._is_tracing = bool(active_tracer())
        self._queue = queue
        self._calls = calls
        self._resolver = resolver
        self._runtime = runtime
        self._resumed_memories = resumed_memories
        self._interceptors = interceptors
        self._do_task = do_task
        self._parking = parking
        self._callbacks_of = callbacks_of
        self._on_parked = on_parked
        self._poster = poster

    async def start(self, envelope: Envelope) -> None:
        """Sees an envelope's call through, unless it repeats one that has been sent before."""
        try:
            rest = await (self._claim_small if envelope.data else self._claim_large)(envelope)
        except BadEnvelopeError as error:
            await self._queue.reject(envelope, str(error))
            log.warning(
                "job refused", job=envelope.id[:128].decode(errors="replace"), reason=str(error)
            )
            return
        if rest:
            await rest

    async def adopt(self, call_id: str) -> Attempt | None:
        """Takes over a call whose lease has lapsed. Give the attempt to `see_through` at once."""
        if any(not attempt.is_parking for attempt in self._attempts_at(call_id)):
            return None  # claimed while that heartbeat was under way; the next one renews it
        lease = Lease(call_id)
        # Held from now on, since a large journal may take longer than a lease to arrive.
        self.held[lease.token] = Attempt(lease, QueuedCall(None), 0, 0)
        self._unclaimed.claiming += 1
        try:
            orphan = await self._calls.adopt(lease)
        finally:
            self._unclaimed.claiming -= 1
            del self.held[lease.token]
        return self._reopen(lease, orphan) if orphan else None

    async def see_through(self, attempt: Attempt) -> None:
        """Runs a call that this worker holds, from its journal if any, and stores its result."""
        self.held[attempt.lease.token] = attempt
        attempt.callbacks = self._callbacks_of(attempt.lease)
        try:
            await intercepted(self._interceptors, attempt.queued, partial(self._finish, attempt))()
        finally:
            del self.held[attempt.lease.token]

    def cancel(self, call_id: str) -> None:
        """Tells a call to stop, if this worker has it."""
        for attempt in self._attempts_at(call_id):
            attempt.lease.cancelled.set()

    def tell_of_arrival(self, call_id: str) -> None:
        """Tells a call that a request has come to one of its callbacks, if this worker has it."""
        for attempt in self._attempts_at(call_id):
            if attempt.callbacks and attempt.callbacks.on_arrival:
                attempt.callbacks.on_arrival()

    def abandon(self, token: str) -> None:
        """Stops an attempt whose call is now another worker's."""
        if (attempt := self.held.get(token)) and attempt.running:
            attempt.running.cancel()
            attempt.running = None
            log.warning("lease lost", id=attempt.lease.call_id)

    def _attempts_at(self, call_id: str) -> list[Attempt]:
        return [attempt for attempt in self.held.values() if attempt.lease.call_id == call_id]

    async def _claim_small(self, envelope: Envelope) -> Awaitable[None] | None:
        self._unclaimed.claiming += 1
        try:
            return await self._claim(envelope)
        finally:
            self._unclaimed.claiming -= 1

    async def _claim_large(self, envelope: Envelope) -> Awaitable[None] | None:
        async with self._unclaimed.turn_to_arrive(envelope):
            await self._queue.read_large(envelope)
            return await self._claim(envelope)

    async def _claim(self, envelope: Envelope) -> Awaitable[None] | None:
        """Gives the rest of the call's work, if the call is this worker's to run."""
        if is_spent(envelope):
            await self._queue.drop(envelope)
            return None
        envelope_id, data = check_envelope(envelope)
        queued_ms = time_in_queue_ms(envelope)
        queued = envelope.open()
        if self._is_tracing:
            queued.trace_note = note_for(queued.call, envelope.fields["meta"], queued_ms)
        lease = Lease(queued.call_id(envelope_id))
        references = list_references(queued)
        attempt_with = partial(Attempt, lease, queued, queued_ms, queued_ms)
        head_start, began = None, time.monotonic()
        try:
            if self._has_time_to_spare and (guess := self._guesses.guess(queued, references)):
                head_start = HeadStart(attempt_with(guess), self.see_through)
                await asyncio.sleep(0)  # its step leaves first, and the claim is made meanwhile
            function = references.function_id or "inline"
            description = f"{FUNCTION_NAME}({function}, {lease.call_id})"
            address = Address(envelope.id, queued.stream, description, queued.url)
            claim = await self._calls.claim(lease, address, references, queued, data, queued_ms)
            seconds = time.monotonic() - began
            if head_start and (rest := head_start.confirm(claim, seconds)):
                return rest
        finally:
            if head_start:
                await head_start.drop_unless_confirmed()
        self._guesses.learn(references, claim.found, seconds)
        if claim.found:
            return self.see_through(attempt_with(claim.found))
        if claim.outcome != "gone":
            await self._answer_used_id(attempt_with(), address, claim)
        return None

    @property
    def _has_time_to_spare(self) -> bool:
        """Under load a head start would save nothing, and would keep claims out of batches."""
        return not (self._queue.has_backlog or self._unclaimed.claiming > 1 or self._runtime.busy)

    async def _answer_used_id(self, attempt: Attempt, address: Address, claim: Claim) -> None:
        """Ends an envelope whose id is an earlier call's: as a repeat of that, or as a conflict."""
        lease, queued = attempt.lease, attempt.queued
        if claim.outcome == "joined" or await self._repeat(lease, address, claim):
            log.info("call repeated", id=lease.call_id, outcome=claim.outcome)
            return
        code = "id_conflict"
        if claim.outcome == "conflict":
            why = "by a different call. Give this one a new id"
        elif claim.outcome == "incomparable":
            code = "outcome_unknown"
            why = (
                "before, perhaps by this very call: a key that FLOWCALL_KEY lacks is needed to "
                "tell. Nothing ran now, and the earlier call may have taken effect"
            )
        else:
            why = "by this call, whose result is no longer held"
        conflict = CallError(code, f'The id "{lease.call_id}" was used {why}.')
        ended = attempt.end_in_failure(conflict)
        # The call's own id leads to the record of the call that has it.
        ended.id = address.envelope.decode()

        async def refuse() -> Ended:
            ended.trace_id = queued.trace_id
            await self._calls.refuse(lease, address, ended)
            return ended

        await intercepted(self._interceptors, queued, refuse)()

    async def _repeat(self, lease: Lease, address: Address, claim: Claim) -> bool:
        try:
            stored = await self._calls.open_result(lease.call_id, claim.sealed_result)
        except (UnsealError, NotFoundError):
            return False
        await self._calls.repeat(lease, address, stored)
        return True

    def _reopen(self, lease: Lease, orphan: Orphan) -> Attempt:
        attempt = Attempt(lease, QueuedCall(None), orphan.queued_ms, orphan.abandoned_ms)
        attempt.parked_ms = orphan.parked_ms
        try:
            attempt.queued = open_envelope(self._calls.unseal_call(lease.call_id, orphan))
            attempt.recovered = self._calls.unseal_journal(lease.call_id, orphan.sealed_journal)
        except (UnsealError, BadEnvelopeError) as error:  # an earlier release had fewer limits
            code = "outcome_unknown" if orphan.sealed_journal else "internal"
            attempt.queued.flaw = CallError(code, f"The call cannot be recovered. {error}")
        attempt.queued.trace_note = orphan.trace_note
        return attempt

    async def _finish(self, attempt: Attempt) -> Ended | None:
        lease = attempt.lease
        try:
            attempt.running = asyncio.current_task()
            try:
                result, ended = await self._conclude(attempt)
            except Parked as parked:
                await self._park(attempt, parked)
                return None
            await attempt.until_claimed()
            attempt.running = None  # no need to abandon the last write: Redis checks its token
            given = await self._calls.finish(lease, result, ended)
        except LeaseLostError:
            log.warning("lease lost", id=lease.call_id)
            return None
        if given is not result:  # its conversation was erased meanwhile
            return Ended(id=given.id, report=Report(given), attempts=lease.epoch)
        if result.error and not ended:
            log.warning("task failed", id=result.id, code=result.error.code)
        return ended

    async def _park(self, attempt: Attempt, parked: Parked) -> None:
        assert attempt.invocation
        attempt.running, attempt.is_parking = None, True
        await self._parking.park(attempt.lease, attempt.invocation, parked)
        self._on_parked(parked.wait_ms)
        if not attempt.parked_ms:  # once, however often it wakes
            log.info(
                "call parked", id=attempt.lease.call_id, function=attempt.invocation.definition.id
            )

    async def _conclude(self, attempt: Attempt) -> tuple[Result, Ended | None]:
        """What its senders get, and what is recorded."""
        lease = attempt.lease
        is_task = attempt.queued.is_task
        try:
            if attempt.queued.flaw:
                raise attempt.queued.flaw
            if is_task:
                attempt.require_startable(None)
                return Result(id=lease.call_id, status="ok"), await self._do_task(attempt)
            ended = attempt.end(await self._run(attempt))
        except CallError as error:
            ended = attempt.end_in_failure(error)
        except (LeaseLostError, Parked):
            raise
        except Exception as error:
            if missing_project(error):  # it has been deleted, and nobody waits for a result
                raise
            log.exception("internal error", reference=lease.token, call=lease.call_id)
            message = (
                f"flowcall itself failed. The worker's log has the detail under {lease.token}."
            )
            ended = attempt.end_in_failure(CallError("internal", message))
        return ended.report.result, None if is_task else ended

    async def _run(self, attempt: Attempt) -> Report:
        lease, queued = attempt.lease, attempt.queued
        is_large = queued.size > LARGE_BYTES
        with self._unclaimed.counted_as_unpacking() if is_large else nullcontext():
            call = await off_the_loop_if_large(lambda: parse_call(queued.call), queued.size)
        attempt.call = call
        call.id = lease.call_id
        attempt.require_startable(call.deadline)
        if call.reply_to and call.reply_to.url and not attempt.recovered:
            await attempt.until_claimed()
            await self._poster.require_way_to(call.reply_to.url)
        if call.resume and not attempt.recovered:
            lease.spent_mark = await self._resumed_memories.admit(call.resume)
        attempt.invocation = await self._resolver.resolve(call, attempt)
        return await self._runtime.run(
            attempt.invocation,
            journal=RedisJournalWriter(self._calls, lease),
            recovered=attempt.recovered,
            cancelled=lease.cancelled,
            go_ahead=attempt.until_claimed,
            callbacks=attempt.callbacks,
            parks_from_ms=lambda: 0 if self.is_stopping else _LONGEST_UNPARKED_MS,
        )
