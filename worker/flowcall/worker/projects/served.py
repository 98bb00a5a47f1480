"""One project as a worker serves it: its own stores and keys, on the parts that all share."""

import asyncio
import contextvars
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import redis.asyncio
from structlog.contextvars import bind_contextvars

from flowcall.contract.projects import Project
from flowcall.keyring import Keyring
from flowcall.project_names import DEFAULT_PROJECT
from flowcall.runtime.http.webhooks import WebhookPoster
from flowcall.runtime.runtime import Runtime
from flowcall.settings import Settings
from flowcall.store.calls.callbacks import RedisCallbacks
from flowcall.store.calls.claims import CallStore
from flowcall.store.calls.deliveries import Outbox
from flowcall.store.calls.envelope import Envelope
from flowcall.store.calls.lanes import lane_of, lane_of_taken
from flowcall.store.calls.parking import Parking
from flowcall.store.calls.queue import CallQueue
from flowcall.store.calls.replicas import Replicas
from flowcall.store.calls.resumed_memories import RedisResumedMemories
from flowcall.store.connections.source import RedisConnections
from flowcall.store.grants import RedisGrants
from flowcall.store.records.retention import trim_records
from flowcall.store.records.store import RecordStore
from flowcall.store.records.writer import Ended
from flowcall.store.redis.channel import Channel
from flowcall.store.redis.connection import in_project
from flowcall.store.registry.functions import FunctionStore
from flowcall.store.registry.static_parameters import StaticParameterStore
from flowcall.store.registry.static_secrets import StaticSecrets
from flowcall.worker.attempts import Attempts
from flowcall.worker.call_log import log_call
from flowcall.worker.courier import Courier
from flowcall.worker.interceptors import after_call, tracing
from flowcall.worker.metrics import WorkerMetrics
from flowcall.worker.projects.transports import Transports
from flowcall.worker.resolver import DefinitionCache, Resolver, new_definition_cache
from flowcall.worker.taking.cores import Cores
from flowcall.worker.taking.places import Places
from flowcall.worker.taking.unclaimed import Unclaimed
from flowcall.worker.tasks.performer import Tasks
from flowcall.worker.waker import Waker

_TRIM_AT_PART = 100  # of the records that it keeps


@dataclass(frozen=True, slots=True, kw_only=True)
class WorkerParts:
    """What a worker's projects share. The settings, keyring and connections are `default`'s."""

    name: str
    settings: Settings
    keyring: Keyring
    redis: redis.asyncio.Redis
    shared: Channel
    taking: Channel
    blocking: Channel
    replicas: Replicas | None
    runtime: Runtime
    to_upstreams: Transports
    to_receivers: Transports
    metrics: WorkerMetrics | None
    places: Places
    cores: Cores
    unclaimed: Unclaimed
    definitions: DefinitionCache = field(default_factory=new_definition_cache)


class ServedProject:
    """All that a worker needs to run one project's calls. It costs nothing while there are none.

    `on_room` is called when a call ends whose place one that a limit held back may take.
    """

    def __init__(
        self, project: Project, parts: WorkerParts, on_room: Callable[[str], None]
    ) -> None:
        self.id, self.project = project.id, project
        self.redis = in_project(parts.redis, self.id)
        self._parts = parts
        self._on_room = on_room
        self._settings = settings = parts.settings.in_project(self.id)
        self._woken = self._untrimmed = 0
        keyring, metrics = parts.keyring.in_project(self.id), parts.metrics
        shared, taking, blocking = (
            one.in_project(self.id) for one in (parts.shared, parts.taking, parts.blocking)
        )
        self.queue = CallQueue(settings.project_queue, parts.name, shared, taking, blocking)
        calls = CallStore(shared, keyring, settings, parts.name, parts.replicas, parts.cores)
        parking = Parking(shared, keyring, self.queue.name, parts.name)
        memories = RedisResumedMemories(shared, keyring, settings)
        static = StaticParameterStore(self.redis, keyring, settings)
        records = RecordStore(self.redis, keyring, settings)
        functions, secrets = FunctionStore(self.redis), StaticSecrets(self.redis)
        self._runtime = runtime = parts.runtime.in_project(
            self.id,
            keyring,
            resumed_memories=memories,
            grants=RedisGrants(shared, keyring),
            connections=RedisConnections(shared, keyring),
        )
        self._poster = WebhookPoster(settings, parts.to_receivers.reaching(None))
        self.waker = Waker(parking, self._room_to_wake, self._wake)
        self.courier = Courier(
            Outbox(shared, keyring, settings),
            self._poster,
            settings,
            metrics.count_try if metrics else None,
        )
        interceptors = [
            *tracing(self.id, keyring),
            after_call(log_call),
            after_call(self._note_end),
        ]
        if metrics:
            interceptors.append(after_call(partial(metrics.count, project=self.id)))
        self.attempts = Attempts(
            self.queue,
            calls,
            Resolver(calls, functions, static, keyring, secrets, parts.definitions),
            runtime,
            resumed_memories=memories,
            interceptors=interceptors,
            do_task=Tasks(runtime, calls, memories, static, records, self.redis, keyring).run,
            parking=parking,
            callbacks_of=partial(RedisCallbacks, shared, keyring, settings.public_url),
            on_parked=self.waker.nudge,
            poster=self._poster,
            unclaimed=parts.unclaimed,
        )
        self.apply(project)
        context = contextvars.copy_context()
        context.run(self._name_in_log)
        self._waking = asyncio.create_task(self.waker.run(), context=context.copy())
        self._delivering = asyncio.create_task(self.courier.run(), context=context)

    @property
    def needs_trimming(self) -> bool:
        """Whether so many calls have ended that its records should not wait for their turn."""
        return self._untrimmed * _TRIM_AT_PART >= self._max_records

    @property
    def _max_records(self) -> int:
        return self.project.limits.records or self._settings.max_records

    def apply(self, project: Project) -> None:
        """Takes on the project's settings, for the calls that start from now on."""
        self.project, hosts = project, project.limits.private_hosts
        transport = self._parts.to_upstreams.reaching(hosts)
        self._runtime.confine(transport, own_sandbox=project.own_sandbox)
        self._poster.use(self._parts.to_receivers.reaching(hosts))

    def start(self, envelope: Envelope) -> None:
        """Sees the call in an envelope through, in a place of its own."""
        self._parts.places.spawn(self._start(envelope))

    def recover(self, call_id: str) -> None:
        """Likewise for a call whose lease has lapsed."""
        self._parts.places.spawn(self._recover(call_id))

    async def trim(self) -> None:
        """Drops the job records that are past the retention, or past the project's cap."""
        self._untrimmed = 0
        kept = self._settings.model_copy(update={"max_records": self._max_records})
        await trim_records(self.redis, kept)

    async def finish_delivering(self) -> None:
        """Gives the last results a moment to leave."""
        self.courier.stop()
        await self._delivering

    async def close(self, *, is_deleted: bool = False) -> None:
        """Gives up whatever it still has in hand."""
        for attempt in self.attempts.held.values():
            if attempt.running:
                attempt.running.cancel()
        for task in (self._waking, self._delivering):
            task.cancel()
        await asyncio.wait((self._waking, self._delivering))
        await self._runtime.leave_project(is_deleted=is_deleted)

    def _name_in_log(self) -> None:
        if self.id != DEFAULT_PROJECT:
            bind_contextvars(project=self.id)

    async def _start(self, envelope: Envelope) -> None:
        self._name_in_log()
        with self._parts.places.held_by(self.id, lane_of_taken(envelope)):
            await self.attempts.start(envelope)
        if self.project.limits.calls_at_once:
            self._on_room(self.id)

    async def _recover(self, call_id: str) -> None:
        self._name_in_log()
        if attempt := await self.attempts.adopt(call_id):
            with self._parts.places.held_by(self.id, lane_of(attempt.queued)):
                self._parts.places.changed.set()  # its place may turn out not to count
                await self.attempts.see_through(attempt)

    def _room_to_wake(self) -> int:
        """Woken calls take half of the places at most, but no project is left without one."""
        places = self._parts.places
        if places.is_suspended or places.is_stopping:
            return 0
        free = max(max(places.count // 2, 1) - places.woken, 0 if self._woken else 1)
        return min(free, self._parts.cores.room_to_wake())

    def _wake(self, call_id: str) -> None:
        async def go_on() -> None:
            try:
                await self._recover(call_id)
            finally:
                self._count_woken(-1)

        self._count_woken(1)
        self._parts.places.spawn(go_on())

    def _count_woken(self, more: int) -> None:
        self._woken += more
        self._parts.places.woken += more

    def _note_end(self, _ended: Ended) -> None:
        self._untrimmed += 1
