"""Running calls. Only the worker with a call's token may write to it; a takeover changes it."""

import asyncio
import os
import time
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol

from redis.exceptions import ResponseError

from flowcall.contract.call import Call
from flowcall.contract.json_text import write_json
from flowcall.contract.result import Failure, Result
from flowcall.exceptions import (
    CallError,
    JournalBehindError,
    LeaseLostError,
    UnsealError,
)
from flowcall.keyring import Keyring
from flowcall.runtime.off_loop import off_the_loop_if_large
from flowcall.settings import Settings
from flowcall.store.calls.deliveries import write_webhook
from flowcall.store.calls.endings import describe_ending
from flowcall.store.calls.envelope import QueuedCall, rq_date
from flowcall.store.calls.replicas import Replicas
from flowcall.store.calls.resumed_memories import SpentMark
from flowcall.store.key_marker import CHECK_KEYS
from flowcall.store.packing import seal_result
from flowcall.store.pieces import cut_result, open_result
from flowcall.store.records.writer import Ended, RecordWriter
from flowcall.store.redis.channel import Channel
from flowcall.store.redis.connection import missing_project
from flowcall.store.redis.script import Argument, Script

_ADOPT = Script("calls/adopt", large_reply=True)
_ANSWER = Script("calls/answer")
_APPEND = Script("calls/append")
_CLAIM = Script("calls/claim")
_FINISH = Script("calls/finish")
_LOOK_UP = Script("registry/look_up")

_DAY = 86400

_Arguments = dict[str, Argument | None]


@dataclass(slots=True)
class Lease:
    """One worker's attempt at a call."""

    call_id: str
    token: str = field(default_factory=lambda: os.urandom(12).hex())
    epoch: int = 1
    cancelled: asyncio.Event = field(default_factory=asyncio.Event)
    spent_mark: SpentMark | None = None
    opened: list[str] = field(default_factory=list)
    """The names of the callbacks that it has opened, which are stored with its journal."""
    inherited: list[str] = field(default_factory=list)
    """Likewise, those from before its function paused."""
    is_watched: bool = False
    """Whether a roll-out may count the call's end."""


class Address(NamedTuple):
    """Where one sender of a call expects its result."""

    envelope: bytes
    stream: str | None
    description: str
    url: str | None = None


class References(NamedTuple):
    """What a call needs from the store. Without a version or revision, the current one."""

    function_id: str | None = None
    version: int | None = None
    flow: str | None = None
    revision: int | None = None


class LookedUp(NamedTuple):
    """What the store holds for some References."""

    version: bytes | None
    disabled: bytes | None
    digest: bytes | None
    revision: bytes | None
    sealed_parameters: bytes | None
    secrets_stamp: bytes | None


class Claim(NamedTuple):
    """How a claim went. claim.lua lists the outcomes: `claimed` comes with `found`, and `finished`
    with `sealed_result`. A conflict that a missing key may explain is `incomparable`."""

    outcome: str
    found: LookedUp | None = None
    sealed_result: bytes = b""


class Orphan(NamedTuple):
    """A call whose worker went silent `abandoned_ms` ago, or that has just been woken."""

    sealed_call: bytes
    sealed_journal: list[bytes]
    queued_ms: float
    abandoned_ms: float
    parked_ms: int
    trace_note: bytes | None


class Company(Protocol):
    """Knows whether other calls' steps are about to follow one, so that they can go as a batch."""

    def linger(self, most_seconds: float) -> float | None:
        """The seconds that a step should wait for them, as `Channel.run` takes it."""


class CallStore:
    """A worker's steps on running calls, from claim to finish. Each waits out a Redis outage."""

    def __init__(
        self,
        channel: Channel,
        keyring: Keyring,
        settings: Settings,
        worker: str,
        replicas: Replicas | None,
        company: Company | None = None,
    ) -> None:
        self.replicas = replicas
        self.project = settings.project
        self._channel = channel
        self._company = company
        self._keyring = keyring
        self._queue = settings.project_queue
        self._worker = worker
        self._records = RecordWriter(keyring, settings, worker)
        self._lease_ms = round(settings.lease * 1000)
        self._id_seconds = round(settings.id_retention)
        self._stream_age_ms = max(1, round(settings.result_stream_age * 1000))
        self._delivery_ms = round(max(settings.retention, settings.webhook_give_up + _DAY) * 1000)

    async def claim(
        self,
        lease: Lease,
        address: Address,
        references: References,
        queued: QueuedCall,
        data: bytes,
        queued_ms: float,
    ) -> Claim:
        """Takes a call's id, and keeps its envelope's `data` for recovery."""
        outcome, *details = await self._write(
            _CLAIM,
            lease,
            **self._addressing(lease, address),
            **references._asdict(),
            call=self._keyring.seal(data, f"call:{lease.call_id}"),
            digests=" ".join(self._keyring.digests(queued.identity(), "call")),
            conversation=queued.name("conversationId"),
            queued_ms=queued_ms,
            trace=queued.trace_note,
            lease_ms=self._lease_ms,
        )
        if outcome == b"claimed":
            if details[0]:
                lease.cancelled.set()
            lease.is_watched = bool(details[2])
            return Claim("claimed", LookedUp(*details[1]))
        if outcome == b"conflict":
            is_sure = await self._can_compare(lease.call_id, *details)
            return Claim("conflict" if is_sure else "incomparable")
        return Claim(outcome.decode(), None, *details)

    async def adopt(self, lease: Lease) -> Orphan | None:
        """Takes over a lapsed call. None if its lease was renewed, or another worker was first."""
        if not (reply := await self._write(_ADOPT, lease, lease_ms=self._lease_ms)):
            return None
        (epoch, call, cancelled, queued_ms, abandoned_ms, parked_ms, trace), journal = reply
        lease.epoch, lease.is_watched = int(epoch), True  # only Redis knows, and it will check
        if cancelled:
            lease.cancelled.set()
        return Orphan(
            call, journal, float(queued_ms), float(abandoned_ms), int(parked_ms or 0), trace
        )

    def unseal_call(self, call_id: str, orphan: Orphan) -> bytes:
        """The data of the envelope that an adopted call came in."""
        return self._keyring.unseal(orphan.sealed_call, f"call:{call_id}")

    def unseal_journal(self, call_id: str, chunks: Sequence[bytes]) -> list[bytes]:
        """The chunks of an adopted call's journal, in clear."""
        return [self._keyring.unseal(chunk, f"journal:{call_id}") for chunk in chunks]

    async def open_result(self, call_id: str, sealed: bytes) -> bytes:
        """The result that a `finished` claim found, as JSON."""
        return await open_result(self._keyring, call_id, sealed, self._channel.insist)

    async def look_up(self, references: References, call: Call | None = None) -> LookedUp:
        """Finds the function and static parameters that are referred to, on that call's side."""
        caller = {"id": call.id, "conversation": call.conversation_id} if call else {}
        return LookedUp(*await self._channel.insist(_LOOK_UP, **references._asdict(), **caller))

    async def append(
        self, lease: Lease, number: int, chunk: bytes, *, after: int, sending: bool
    ) -> None:
        """Adds the chunk `number` to a call's journal, behind the chunk `after`."""
        await self._append(
            lease,
            number=number,
            after=after,
            chunk=self._keyring.seal(chunk, f"journal:{lease.call_id}"),
            sending=1 if sending else None,
            opened=" ".join(lease.opened) or None,
            inherited=" ".join(lease.inherited) or None,
            **(lease.spent_mark._asdict() if lease.spent_mark and not after else {}),
        )

    async def renew_to_send(self, lease: Lease, number: int, asked_at: float) -> None:
        """Returns once the lease is fresh enough for the request that chunk `number` notes."""
        # If the reply took over half a lease, another worker may own the call by now. Ask again,
        # and without the chunk, which may be what took so long.
        while (time.monotonic() - asked_at) * 1000 >= self._lease_ms / 2:
            asked_at = time.monotonic()
            await self._append(lease, number=number, after=number, sending=1)

    async def _append(self, lease: Lease, /, **args: Argument | None) -> None:
        try:
            reply = await self._write(_APPEND, lease, lease_ms=self._lease_ms, **args)
        except ResponseError as error:
            if not missing_project(error):
                raise
            reply = b"lost"  # with its whole project
        match reply:
            case b"lost":
                raise LeaseLostError(f"Another worker has taken over the call {lease.call_id}.")
            case b"behind":
                raise JournalBehindError
            case b"resumed":
                raise CallError("cannot_resume", "Another call has resumed this memory meanwhile.")
            case b"cancelled":
                lease.cancelled.set()
                raise cancelled_error()

    async def finish(self, lease: Lease, result: Result, ended: Ended | None) -> Result:
        """Writes the job record and every sender's result at once. Returns what they were given."""
        arguments = await off_the_loop_if_large(
            partial(self._ending, lease, result, ended), ended.report.size if ended else 0
        )
        reply = await self._write(_FINISH, lease, result.timing.queued_ms / 1000, **arguments)
        if reply == b"in pieces":
            whole = await self._seal_whole(lease, write_json(result.to_wire()))
            reply = await self._write(_FINISH, lease, **arguments, whole_result=whole)
        if reply == b"erased":
            result = _erased_result(lease.call_id)
            reply = await self._write(_FINISH, lease, **self._ending(lease, result, None), bare=1)
        if reply == b"lost":
            raise LeaseLostError(f"Another worker has taken over the call {lease.call_id}.")
        return result

    async def repeat(self, lease: Lease, address: Address, result: bytes) -> None:
        """Ends an envelope with the result that its call has had already."""
        await self._answer(lease, address, result, {"repeated": 1})

    async def refuse(self, lease: Lease, address: Address, ended: Ended) -> None:
        """Ends an envelope whose call's id belongs to a different call."""
        wire = ended.report.result.to_wire()
        await self._answer(lease, address, write_json(wire), self._records.arguments(ended, wire))

    async def _can_compare(self, call_id: str, sealed: bytes | None, kind: bytes) -> bool:
        """Calls are compared by a keyed digest: without its key, a resend looks like another."""
        try:
            if sealed:  # else it was erased
                self._keyring.unseal(sealed, f"{kind.decode()}:{call_id}")
        except UnsealError:
            return False
        # After a takeover, a call's digest can be under one key and its result under another.
        verdict, forgotten = await self._channel.insist(CHECK_KEYS, ids=self._keyring.ids)
        return verdict != b"lacking" and not forgotten

    def _ending(self, lease: Lease, result: Result, ended: Ended | None) -> _Arguments:
        # The response is JSON already, and may be too large to copy for nothing.
        wire = result.model_copy(update={"response": None}).to_wire() | {
            "response": result.response
        }
        text = write_json(wire)
        record: _Arguments = {}
        kept = None
        if ended:
            resume = ended.invocation.call.resume if ended.invocation else None
            if resume and result.memory:
                seed = ended.report.dialogue_seed
                kept = cut_result(self._keyring, lease.call_id, wire, seed, resume.memory)
            record = self._records.arguments(ended, wire if ended.report.result is result else None)
            if lease.is_watched:
                record["ending"] = describe_ending(result, ended.invocation)
        return {
            **(kept or {"sealed_result": seal_result(self._keyring, lease.call_id, text)}),
            "id_seconds": self._id_seconds,
            "run_ms": result.timing.run_ms,
            "cpu_us": round(ended.report.cpu_ms * 1000) if ended else None,
            "paused": 1 if result.memory else None,
            **self._giving(text),
            **record,
        }

    async def _answer(
        self, lease: Lease, address: Address, result: bytes, more: _Arguments
    ) -> None:
        async def write(text: bytes, /, **rest: Argument | None) -> Any:
            whole = await self._seal_whole(lease, text) if address.url else None
            given = self._addressing(lease, address) | self._giving(text)
            return await self._write(_ANSWER, lease, **given, **rest, whole_result=whole)

        if await write(result, **more) == b"erased":
            await write(write_json(_erased_result(lease.call_id).to_wire()), bare=1)

    def _addressing(self, lease: Lease, address: Address) -> _Arguments:
        return {
            "envelope": address.envelope,
            "stream": address.stream,
            "description": address.description,
            "webhook": address.url and write_webhook(self._keyring, lease.call_id, address.url),
        }

    async def _seal_whole(self, lease: Lease, result: bytes) -> bytes:
        seal = partial(seal_result, self._keyring, lease.call_id, result)
        return await off_the_loop_if_large(seal, len(result))

    def _giving(self, result: bytes) -> dict[str, Any]:
        return {
            "result": result,
            "result_base64": b64encode(result),
            "stream_age_ms": self._stream_age_ms,
            "delivery_ms": self._delivery_ms,
        }

    async def _write(
        self, script: Script, lease: Lease, may_wait: float = 0, /, **args: Argument | None
    ) -> Any:
        return await self._channel.insist(
            script,
            self._company.linger(may_wait) if self._company else None,
            id=lease.call_id,
            token=lease.token,
            queue=self._queue,
            worker=self._worker,
            date=rq_date(),
            **args,
        )


def _erased_result(call_id: str) -> Result:
    message = (
        "The call was erased before it ended. A request that it had sent may have taken effect."
    )
    return Result(id=call_id, status="error", error=Failure(code="cancelled", message=message))


def cancelled_error() -> CallError:
    """What ends a call that is found to be cancelled just before a request would leave."""
    return CallError("cancelled", "The call was cancelled.")
