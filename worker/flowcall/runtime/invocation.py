"""All that one run of a function is given."""

import asyncio
import hashlib
import uuid
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from flowcall.contract.call import Call
from flowcall.contract.definition import Definition
from flowcall.contract.json_text import write_json
from flowcall.exceptions import CallError
from flowcall.runtime.callbacks.callbacks import Callbacks
from flowcall.runtime.callbacks.given import GivenCallbacks
from flowcall.runtime.http.client import Transport
from flowcall.runtime.journal.journal import Journal, JournalWriter, Origin
from flowcall.runtime.world import World


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """A call, with the definition and static parameters that it resolved to."""

    call: Call
    """With its id set."""

    definition: Definition
    version: int | None = None

    static_parameters: Mapping[str, Any] = field(default_factory=dict)
    """The flow's stored ones. Those in the call go over them."""

    static_revision: int | None = None
    queued_ms: float = 0
    parked_ms: int = 0
    size: int = 0
    """The bytes of the call as it was sent, if that is known."""

    def origin(self, inputs: Mapping[str, Any], source: str, world: World) -> Origin:
        """Where a first run begins."""
        call = self.call
        identity = {"id": call.id, "conversationId": call.conversation_id, "flowId": call.flow_id}
        # Derived rather than drawn, so that it holds even if Redis has lost the call's record.
        digest = hashlib.sha256(write_json([self.definition.id, identity])).digest()
        return Origin(
            version=self.version,
            static_revision=self.static_revision,
            source=source,
            parameters=inputs["parameters"],
            context=inputs["context"],
            call={**identity, "idempotencyKey": str(uuid.UUID(bytes=digest[:16], version=4))},
            seed=world.new_seed(),
            time=world.now(),
        )


@dataclass(slots=True, kw_only=True)
class RunOptions:
    """How a run differs from a first, live one."""

    writer: JournalWriter | None = None
    recovered: Sequence[bytes] = ()
    cancelled: asyncio.Event | None = None
    go_ahead: Callable[[], Awaitable[None]] | None = None
    """Awaited before its connections are read, and before anything that it asks for is begun."""
    callbacks: Callbacks = field(default_factory=GivenCallbacks)
    parks_from_ms: Callable[[], int] | None = None
    """How long a wait must be for a background call to be parked. With None it never is."""
    is_test_run: bool = False
    """An author waits for it, so even a background call is held to the ceiling on time."""
    mocks: Transport | None = None
    skip_to: Callable[[int], None] | None = None
    """Puts a test's clock ahead to that time, in place of a long wait."""
    answers: list[str] = field(default_factory=list)
    recording: Journal | None = None
    stops_unanswered: bool = False
    """Whether a replay ends at an ask that `recording` has no outcome for."""
    keep_journal: bool = False
    """Whether the report gets `journal`, `exchanges` and `asked`."""

    @property
    def is_cancelled(self) -> bool:
        """Whether the caller has cancelled the call."""
        return bool(self.cancelled and self.cancelled.is_set())

    def check_cancelled(self) -> None:
        """Raises CallError if the caller has cancelled the call."""
        if self.is_cancelled:
            raise CallError("cancelled", "The call was cancelled.")
