"""One worker's try at one call: whether it may start, and what is recorded of its end."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from flowcall.contract.call import TEST_CONVERSATION, Call, parse_reference
from flowcall.contract.result import CANCELLED_BEFORE_START, FunctionRef
from flowcall.exceptions import CallError
from flowcall.runtime.callbacks.callbacks import Callbacks
from flowcall.runtime.invocation import Invocation
from flowcall.runtime.report import Report, failure_report
from flowcall.store.calls.claims import Lease, LookedUp, References
from flowcall.store.calls.envelope import QueuedCall
from flowcall.store.records.writer import Ended

_QUEUE_EXPIRY_MS = 60_000
_MAX_ATTEMPTS = 3


def list_references(queued: QueuedCall) -> References:
    """What the claim should look up for a call, read before the call has been checked."""
    function_id, version = None, None
    if reference := queued.name("function"):
        with contextlib.suppress(CallError):  # reported when the whole call is checked
            function_id, version = parse_reference(reference)
    return References(function_id, version, queued.name("flowId"))


@dataclass(slots=True)
class Attempt:
    """One worker's try at one call, for as long as it holds the lease."""

    lease: Lease
    queued: QueuedCall
    queued_ms: float
    waited_ms: float
    """How long it has been since the call was sent, or since its last worker went silent."""
    found: LookedUp | None = None
    recovered: Sequence[bytes] = ()
    call: Call | None = None
    invocation: Invocation | None = None
    running: asyncio.Task[None] | None = None
    callbacks: Callbacks | None = None
    parked_ms: int = 0
    is_parking: bool = False
    claimed: asyncio.Event | None = None
    """Only an attempt with a head start has it. Until it is set, nothing may leave the worker."""

    @property
    def is_claimed(self) -> bool:
        """Whether Redis has given it the lease."""
        return not self.claimed or self.claimed.is_set()

    async def until_claimed(self) -> None:
        """Returns once it has the lease. A head start that is dropped is cancelled here."""
        if self.claimed:
            await self.claimed.wait()

    def require_startable(self, deadline: datetime | None) -> None:
        """Raises CallError for a call that is cancelled or stale, or that kills its workers."""
        if self.lease.epoch > _MAX_ATTEMPTS:
            raise CallError("internal", f"{_MAX_ATTEMPTS} workers in a row died running this call.")
        if self.recovered:
            return
        if self.lease.cancelled.is_set():
            raise CallError("cancelled", CANCELLED_BEFORE_START)
        if deadline is None and self.waited_ms > _QUEUE_EXPIRY_MS:
            message = (
                f"The call waited {self.waited_ms / 1000:,.0f} s for a worker; without a deadline "
                f"the limit is {_QUEUE_EXPIRY_MS // 1000} s."
            )
            raise CallError("expired", message, retryable=True)

    def end(self, report: Report) -> Ended:
        """What is recorded of the call."""
        return Ended(
            id=self.lease.call_id,
            report=report,
            invocation=self.invocation,
            flow_id=self.queued.name("flowId"),
            attempts=self.lease.epoch,
            trace_id=self.queued.trace_id,
            test=(self.queued.name("conversationId") or "").startswith(TEST_CONVERSATION),
        )

    def end_in_failure(self, error: CallError) -> Ended:
        """Even a call that is not valid is recorded under the names that it gives."""
        call, queued = self.call, self.queued
        function_id, version, *_ = list_references(queued)
        if call and not isinstance(call.function, str):
            function_id = call.function.id
        report = failure_report(
            error,
            call_id=self.lease.call_id,
            function=FunctionRef(id=function_id, version=version) if function_id else None,
            recovered=self.recovered,
            queued_ms=self.queued_ms,
        )
        report.result.conversation_id = queued.name("conversationId")
        report.tags = queued.tags
        return self.end(report)
