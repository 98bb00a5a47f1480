"""Keeps a worker registered and its leases alive, and finds the calls that others dropped."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping
from itertools import chain
from typing import NamedTuple

import structlog
from redis.exceptions import RedisError

from flowcall.contract.json_text import write_json
from flowcall.store.calls.envelope import rq_date
from flowcall.store.redis.channel import RETRY_SECONDS, Channel
from flowcall.store.redis.refusals import OUT_OF_MEMORY, WriteRefusal, refusal_in
from flowcall.store.redis.script import Script
from flowcall.waiting import wait_up_to
from flowcall.worker.projects.roster import Roster
from flowcall.worker.projects.served import ServedProject, WorkerParts

log = structlog.get_logger()

_BEAT = Script("queue/beat")
_UNREGISTER = Script("queue/unregister")
_LONGEST_INTERVAL_SECONDS = 0.5
_SHORTEST_REGISTRATION_SECONDS = 30
_REGISTERED_AT_ONCE = 10


class ProjectNews(NamedTuple):
    """A project's calls that have no worker, and how soon a parked call and a delivery are due."""

    project: str
    lapsed: list[str]
    wake_in_ms: int | None
    deliver_in_ms: int | None


class Beat(NamedTuple):
    """What a heartbeat learns: whether RQ is suspended, and what needs a worker."""

    suspended: bool
    news: list[ProjectNews]


class Heartbeat:
    """Tells Redis a few times a second that a worker is alive.

    Give it a channel of its own, so that a renewal never waits behind a large result. It
    also reports on the worker's other channels, since a worker that only beats is not healthy.
    """

    def __init__(
        self,
        channel: Channel,
        parts: WorkerParts,
        roster: Roster,
        registration: Mapping[str, object],
    ) -> None:
        self._channel = channel
        self._working = (parts.shared, parts.taking, parts.blocking)
        self._settings = parts.settings
        self._unclaimed = parts.unclaimed
        self._worker = parts.name
        self._roster = roster
        self._in_turn = roster.in_turn(_REGISTERED_AT_ONCE)
        self._registered: set[ServedProject] = set()
        self._registration = {name: str(value) for name, value in registration.items()}
        self._refusal: WriteRefusal | None = None
        self._hurried = asyncio.Event()

    def hurry(self) -> None:
        """Makes the next beat come now, as it should for a new project."""
        self._hurried.set()

    async def register(self) -> None:
        """Beats once, which lists the worker in RQ. RQ's own way fails when Redis is full."""
        await self._beat(room=0)

    async def unregister(self) -> None:
        """Takes the worker off RQ's lists. If Redis is away, its entry expires instead."""
        with contextlib.suppress(RedisError):
            queues = write_json([one.queue.name for one in self._roster.served.values()])
            await self._channel.run(_UNREGISTER, queues=queues, worker=self._worker, date=rq_date())

    async def run(self, room: Callable[[], int], on_beat: Callable[[Beat], None]) -> None:
        """Beats until cancelled. `room` says how many lapsed calls the worker could take."""
        lease = self._settings.lease
        interval = min(lease / 4, _LONGEST_INTERVAL_SECONDS)
        last_contact = contact_since = time.monotonic()
        reachable = True
        while True:
            self._hurried.clear()
            try:
                beat = await self._beat(room())
            except RedisError as error:
                if refusal := refusal_in(error):
                    self._report(refusal)
                elif reachable:
                    log.error("redis unavailable", error=str(error))
                reachable = False
                await asyncio.sleep(RETRY_SECONDS)
                continue
            now = time.monotonic()
            if not reachable:
                log.info("redis is back", seconds=round(now - last_contact, 1))
            if not reachable or now - last_contact > lease:
                contact_since = now
            last_contact, reachable = now, True
            # An outage lapses every lease. Their holders get a whole lease to renew them.
            if now - contact_since < lease:
                beat = beat._replace(news=[one._replace(lapsed=[]) for one in beat.news])
            on_beat(beat)
            await wait_up_to(interval, self._hurried)

    async def _beat(self, room: int) -> Beat:
        projects = list(self._roster.served.values())
        queues = {one.id: one.queue.name for one in projects}
        held = {
            token: (served, attempt)
            for served in projects
            for token, attempt in served.attempts.held.items()
        }
        # One that is being adopted or claimed counts as lost if the heartbeat gets to Redis first.
        running = {token for token, (_, one) in held.items() if one.running and one.is_claimed}
        arriving = [envelope.id.decode(errors="replace") for envelope in self._unclaimed.arriving]
        registering = ({*projects} - self._registered) | {*next(self._in_turn)}
        failing_seconds = max(one.line.failing_seconds for one in self._working)
        fields = {
            **self._registration,
            "queues": ",".join(queues.values()),
            "last_heartbeat": rq_date(),
            "flowcall_failing_seconds": f"{failing_seconds:.0f}",
        }
        suspended, lost, cancelled, news, full, stamp = await self._channel.run(
            _BEAT,
            queues=write_json(queues),
            registering=write_json([one.id for one in registering]),
            worker=self._worker,
            worker_ttl=max(round(2 * self._settings.lease), _SHORTEST_REGISTRATION_SECONDS),
            fields=write_json(list(chain.from_iterable(fields.items()))),
            held=write_json({key: (one.id, at.lease.call_id) for key, (one, at) in held.items()}),
            arriving=write_json(arriving),
            lease_ms=round(self._settings.lease * 1000),
            room=room,
        )
        self._registered = set(projects)
        self._roster.note_stamp(stamp)
        self._report(OUT_OF_MEMORY if full else None)
        for token in running.intersection(map(bytes.decode, lost)):
            held[token][0].attempts.abandon(token)
        for token in cancelled:
            held[token.decode()][1].lease.cancelled.set()
        return Beat(
            bool(suspended),
            [
                ProjectNews(project.decode(), [one.decode() for one in lapsed], *due)
                for project, lapsed, *due in news
            ],
        )

    def _report(self, refusal: WriteRefusal | None) -> None:
        if refusal and refusal != self._refusal:
            log.error("redis refuses writes", cause=refusal.cause, error=refusal.message)
        elif self._refusal and not refusal:
            log.info("redis takes writes again")
        self._refusal = refusal
