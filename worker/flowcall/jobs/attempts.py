"""Sees one call through, from a dequeued job or a lapsed lease to its result."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import structlog

from flowcall.contract.call import Call, parse_call, parse_reference
from flowcall.contract.json_text import write_json
from flowcall.contract.result import Failure, FunctionRef, Result
from flowcall.exceptions import CallError, LeaseLostError, UnsealError
from flowcall.jobs.envelope import (
    FUNCTION_NAME,
    BadJobError,
    Envelope,
    check_job,
    is_spent,
    open_envelope,
    time_in_queue_ms,
)
from flowcall.jobs.resolver import Resolver, list_references
from flowcall.runtime.report import Report, failure_report
from flowcall.runtime.runtime import Runtime
from flowcall.store.calls import Address, CallStore, Claim, Found, Lease, Orphan, StoredJournal
from flowcall.store.queue import Job, JobQueue

log = structlog.get_logger()

_QUEUE_EXPIRY_MS = 60_000
_MAX_ATTEMPTS = 3


@dataclass(slots=True)
class Attempt:
    lease: Lease
    envelope: Envelope
    queued_ms: float
    waited_ms: float
    """How long it has been since the call was sent, or since its last worker went silent."""
    found: Found | None = None
    recovered: Sequence[bytes] = ()
    call: Call | None = None
    running: asyncio.Task[None] | None = None


class Attempts:
    def __init__(
        self, queue: JobQueue, calls: CallStore, resolver: Resolver, runtime: Runtime
    ) -> None:
        self.held: dict[str, Attempt] = {}
        """By token: the attempts whose leases must be renewed."""
        self.claiming = 0
        """Jobs that are taken, and that the sandbox has yet to hear of."""
        self._queue = queue
        self._calls = calls
        self._resolver = resolver
        self._runtime = runtime

    async def start(self, job: Job) -> None:
        self.claiming += 1
        try:
            attempt = await self._claim(job)
        except BadJobError as error:
            await self._queue.reject(job, str(error))
            log.warning("job refused", job=job.id[:128].decode(errors="replace"), reason=str(error))
            return
        finally:
            self.claiming -= 1
        if attempt:
            await self._see_through(attempt)

    async def recover(self, call_id: str) -> None:
        if any(attempt.lease.call_id == call_id for attempt in self.held.values()):
            return  # claimed while that heartbeat was under way; the next one renews it
        lease = Lease(call_id)
        if orphan := await self._calls.adopt(lease):
            await self._see_through(self._reopen(lease, orphan))

    def cancel(self, call_id: str) -> None:
        for attempt in self.held.values():
            if attempt.lease.call_id == call_id:
                attempt.lease.cancelled.set()

    def abandon(self, token: str) -> None:
        """Stops an attempt whose call is now another worker's."""
        if (attempt := self.held.get(token)) and attempt.running:
            attempt.running.cancel()
            attempt.running = None
            log.warning("lease lost", id=attempt.lease.call_id)

    async def _claim(self, job: Job) -> Attempt | None:
        if is_spent(job):
            await self._queue.drop(job)
            return None
        job_id, data = check_job(job)
        queued_ms = time_in_queue_ms(job)
        envelope = open_envelope(data)
        lease = Lease(envelope.call_id(job_id))
        references = list_references(envelope)
        description = f"{FUNCTION_NAME}({references.function_id or 'inline'}, {lease.call_id})"
        address = Address(job.id, envelope.stream, description)
        claim = await self._calls.claim(
            lease,
            address,
            references,
            call=data,
            identity=envelope.identity(),
            conversation_id=envelope.name("conversationId"),
            queued_ms=queued_ms,
        )
        if claim.outcome == "claimed":
            return Attempt(lease, envelope, queued_ms, queued_ms, claim.found)
        if claim.outcome in ("finished", "conflict"):
            await self._answer(lease, address, envelope, claim)
        if claim.outcome != "gone":
            log.info("call repeated", id=lease.call_id, outcome=claim.outcome)
        return None

    async def _answer(
        self, lease: Lease, address: Address, envelope: Envelope, claim: Claim
    ) -> None:
        if claim.sealed_result:
            with contextlib.suppress(UnsealError):
                stored = self._calls.unseal_result(lease.call_id, claim.sealed_result)
                return await self._calls.answer(lease, address, stored, repeated=True)
        if claim.outcome == "conflict":
            why = "by a different call in the last 24 hours. Give this one a new id"
        else:
            why = "by this call, whose result is no longer held"
        conflict = Result(
            id=lease.call_id,
            status="error",
            conversation_id=envelope.name("conversationId"),
            error=Failure(code="id_conflict", message=f'The id "{lease.call_id}" was used {why}.'),
        )
        return await self._calls.answer(
            lease, address, write_json(conflict.to_wire()), repeated=False
        )

    def _reopen(self, lease: Lease, orphan: Orphan) -> Attempt:
        attempt = Attempt(lease, Envelope(None), orphan.queued_ms, orphan.abandoned_ms)
        try:
            attempt.envelope = open_envelope(self._calls.unseal_call(lease.call_id, orphan))
            attempt.recovered = self._calls.unseal_journal(lease.call_id, orphan.sealed_journal)
        except UnsealError as error:
            code = "outcome_unknown" if orphan.sealed_journal else "internal"
            attempt.envelope.flaw = CallError(code, f"The call cannot be recovered. {error}")
        return attempt

    async def _see_through(self, attempt: Attempt) -> None:
        lease = attempt.lease
        self.held[lease.token] = attempt
        try:
            attempt.running = asyncio.current_task()
            try:
                report = await self._run(attempt)
            except CallError as error:
                report = _report_failure(attempt, error)
            except LeaseLostError:
                raise
            except Exception:
                log.exception("internal error", reference=lease.token, call=lease.call_id)
                message = (
                    f"flowcall itself failed. The worker's log has the detail under {lease.token}."
                )
                report = _report_failure(attempt, CallError("internal", message))
            attempt.running = None  # a finish is never abandoned: it checks its own token
            await self._finish(attempt, report)
        except LeaseLostError:
            log.warning("lease lost", id=lease.call_id)
        finally:
            del self.held[lease.token]

    async def _run(self, attempt: Attempt) -> Report:
        lease, envelope = attempt.lease, attempt.envelope
        if envelope.flaw:
            raise envelope.flaw
        call = attempt.call = parse_call(envelope.call)
        call.id = lease.call_id
        _refuse_to_start(attempt, call)
        return await self._runtime.run(
            await self._resolver.resolve(call, attempt.found, attempt.recovered, attempt.queued_ms),
            journal=StoredJournal(self._calls, lease),
            recovered=attempt.recovered,
            cancelled=lease.cancelled,
        )

    async def _finish(self, attempt: Attempt, report: Report) -> None:
        result = report.result
        await self._calls.finish(
            attempt.lease, write_json(result.to_wire()), run_ms=result.timing.run_ms
        )
        _log_call(attempt, report)


def _refuse_to_start(attempt: Attempt, call: Call) -> None:
    if attempt.lease.epoch > _MAX_ATTEMPTS:
        raise CallError("internal", f"{_MAX_ATTEMPTS} workers in a row died running this call.")
    if attempt.recovered:
        return
    if attempt.lease.cancelled.is_set():
        raise CallError("cancelled", "The call was cancelled before it started.")
    if call.deadline is None and attempt.waited_ms > _QUEUE_EXPIRY_MS:
        message = (
            f"The call waited {attempt.waited_ms / 1000:,.0f} s for a worker; without a deadline "
            f"the limit is {_QUEUE_EXPIRY_MS // 1000} s."
        )
        raise CallError("expired", message, retryable=True)


def _report_failure(attempt: Attempt, error: CallError) -> Report:
    call, function = attempt.call, None
    if call and isinstance(call.function, str):
        function_id, version = parse_reference(call.function)
        function = FunctionRef(id=function_id, version=version)
    elif call and not isinstance(call.function, str):
        function = FunctionRef(id=call.function.id)
    report = failure_report(
        error,
        call_id=attempt.lease.call_id,
        call=call,
        function=function,
        recovered=attempt.recovered,
        queued_ms=attempt.queued_ms,
    )
    report.result.conversation_id = attempt.envelope.name("conversationId")
    return report


def _log_call(attempt: Attempt, report: Report) -> None:
    """Names and numbers only: an error's message may quote a conversation, which can be erased."""
    result = report.result
    fields = {
        "id": result.id,
        "function": result.function and result.function.id,
        "version": result.function and result.function.version,
        "status": result.status,
        "code": result.error and result.error.code,
        "flow": attempt.call and attempt.call.flow_id,
        "conversation": result.conversation_id,
        "requests": len(report.requests),
        "attempt": attempt.lease.epoch,
        "queued_ms": result.timing.queued_ms,
        "run_ms": result.timing.run_ms,
    }
    write = log.warning if result.error else log.info
    write("call", **{name: value for name, value in fields.items() if value is not None})
