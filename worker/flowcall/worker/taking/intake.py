"""Takes envelopes while the worker has room: a turn for each project, and in it for each lane.

Redis can wait for an arrival on one list only, which is the default project's queue. Of a call in
any other, our clients tell a worker. Stock RQ senders do not, so the worker also keeps looking.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Mapping

import structlog
from redis.exceptions import RedisError

from flowcall.project_names import DEFAULT_PROJECT
from flowcall.store.calls.envelope import Envelope
from flowcall.store.calls.queue import QueueLookout
from flowcall.store.redis.channel import RETRY_SECONDS
from flowcall.store.redis.connection import missing_project
from flowcall.worker.projects.served import ServedProject, WorkerParts

log = structlog.get_logger()

_BUSY_PAUSE_SECONDS = 0.002
# Redis cannot wait for an arrival while a barred lane's calls are in the queue, so the worker asks.
_ASK_AGAIN_SECONDS = 0.005
_LOOK_SECONDS = 0.025


class Intake:
    """Chooses the project whose call a worker takes next. take.lua chooses the lane."""

    def __init__(self, parts: WorkerParts, served: Mapping[str, ServedProject]) -> None:
        self._parts = parts
        self._places = parts.places
        self._served = served
        self._turns: dict[str, float] = {}
        """The projects that may have calls, in the order of their turns, and when to ask next."""
        self._watching: asyncio.Task[None] | None = None
        self._lookout: QueueLookout | None = None
        self._is_failing = False

    def notice(self, project: str) -> None:
        """Says that a project's queue may have a call to take."""
        if project in self._served and not (self._watching and project == DEFAULT_PROJECT):
            self._turns[project] = 0
            self._places.changed.set()

    async def run(self) -> None:
        """Serves until the worker is told to stop."""
        places = self._places
        while not places.is_stopping:
            if places.is_suspended or not places.room:
                await places.wait_for_change()
            elif (computing := self._parts.cores.owners_with_enough()) is not None:
                await self._take_next(computing)
            elif not await self._sort():
                await places.wait_for_change(_BUSY_PAUSE_SECONDS)  # leave them to other workers
        if self._watching:
            await self._watching

    def note_projects(self) -> None:
        """Call it whenever the projects that are served, or their limits, have changed."""
        watched = self._watched()
        queues = {one.id: one.queue.name for one in self._served.values() if one is not watched}
        self._lookout = QueueLookout(self._parts.taking, queues) if queues else None
        self._places.is_shared = len(self._served) > 1
        self._turns = {one: at for one, at in self._turns.items() if one in self._served}
        self._places.changed.set()

    async def keep_looking(self) -> None:
        """Finds the calls that nobody has told of, or that a limit held back, until cancelled."""
        while True:
            with contextlib.suppress(RedisError):  # which the heartbeat reports
                for project in await self._lookout.projects_with_calls() if self._lookout else ():
                    if project not in self._turns:
                        self.notice(project)
            await asyncio.sleep(_LOOK_SECONDS if self._lookout else RETRY_SECONDS)

    def _watched(self) -> ServedProject | None:
        """The project on whose queue the worker may wait."""
        default = self._served.get(DEFAULT_PROJECT)
        return default if default and not default.project.limits.hold_calls_back else None

    async def _take_next(self, computing: set[str]) -> None:
        places, free = self._places, self._places.room
        barred = places.lanes.barred(free) | computing
        barred |= self._parts.unclaimed.owners_with_enough_to_unpack()
        if places.is_shared:
            barred |= places.projects.barred(free)
        self._keep_watching(barred)
        if not (chosen := self._whose_turn(barred, free)):
            if not await self._sort():
                await places.wait_for_change(_ASK_AGAIN_SECONDS if self._turns else None)
            return
        del self._turns[chosen.id]  # first, so that what is noticed meanwhile is not lost
        lanes = _in_project(chosen.id, dict.fromkeys(barred, 0))
        held = _in_project(chosen.id, places.lanes.handicaps(free))
        count = min(self._parts.cores.room_to_take(len(self._turns) + 1), places.room_for_anyone)
        has_taken = await self._start(chosen, chosen.queue.take(lanes, held, max(count, 1)))
        if chosen.id not in self._served:  # deleted meanwhile
            return
        if has_taken or chosen.queue.sorting or not lanes:
            if chosen.queue.has_backlog or chosen.queue.sorting:
                self._turns.setdefault(chosen.id, 0)
        elif chosen.queue.has_backlog or chosen is self._watched():
            self._turns.setdefault(chosen.id, time.monotonic() + _ASK_AGAIN_SECONDS)

    def _keep_watching(self, barred: set[str]) -> None:
        watched = self._watched()
        if not watched or self._watching or watched.id in self._turns:
            return
        if watched.queue.has_backlog or any(_project_of(one) == watched.id for one in barred):
            self._turns[watched.id] = 0
        else:
            self._watching = asyncio.create_task(self._watch(watched))

    async def _watch(self, watched: ServedProject) -> None:
        try:
            await self._start(watched, watched.queue.wait_for_first())
        finally:
            self._watching = None
            self._places.changed.set()

    def _whose_turn(self, barred: set[str], free: int) -> ServedProject | None:
        now, held = time.monotonic(), self._places.projects.handicaps(free)
        ready = (one for one, at in self._turns.items() if at <= now and one not in barred)
        chosen = (
            min(ready, key=lambda one: held.get(one, 0), default=None)
            if held
            else next(ready, None)
        )
        return self._served[chosen] if chosen else None

    async def _start(self, served: ServedProject, taking: Awaitable[list[Envelope]]) -> bool:
        """Starts the calls of the envelopes that `taking` gives, and says if there were any."""
        places = self._places
        try:
            if envelopes := await taking:
                places.is_suspended = envelopes[0].suspended
                if places.is_suspended or places.is_stopping:
                    for envelope in reversed(envelopes):
                        await served.queue.give_back(envelope)
                else:
                    for envelope in envelopes:
                        served.start(envelope)
                    self._parts.cores.count_taken(len(envelopes))
                    await asyncio.sleep(0)  # their claims go first, and count as work at hand
        except RedisError as error:
            await self._pause_after(served, error)
            return False
        self._is_failing = False
        return bool(envelopes)

    async def _sort(self) -> bool:
        """Works on a queue's lanes, if any need it, so that a flow at its back is known in time."""
        waiting = (self._served.get(project) for project in self._turns)
        if not (served := next((one for one in waiting if one and one.queue.sorting), None)):
            return False
        try:
            await served.queue.sort()
        except RedisError as error:
            await self._pause_after(served, error)
        return True

    async def _pause_after(self, served: ServedProject, error: RedisError) -> None:
        if missing_project(error):
            served.queue.has_backlog = False
            return
        if not self._is_failing:
            log.error("cannot take calls", error=str(error))
        self._is_failing = True
        await asyncio.sleep(RETRY_SECONDS)


def _project_of(owner: str) -> str:
    return owner.partition(" ")[0]


def _in_project(project: str, by_owner: Mapping[str, int]) -> dict[str, int]:
    """The entries that are about a project's lanes, by lane."""
    prefix = f"{project} "
    return {one.removeprefix(prefix): n for one, n in by_owner.items() if one.startswith(prefix)}
