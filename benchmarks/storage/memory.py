"""Redis's memory while a worker runs round after round of calls past the cap on job records.

A call also leaves its result and its id, which expire by themselves within a day. Each round is
measured as it ends, and again as it would be a day later.
"""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing

from redis import Redis
from rq import Queue

from benchmarks.support.contenders import Contender
from benchmarks.support.figures import Figure
from benchmarks.support.redis_memory import expire_now, stored_bytes
from benchmarks.support.rig import Rig
from flowcall.settings import Settings
from flowcall.store.records.retention import trim_records
from flowcall.store.redis.connection import connect_async
from flowcall_cli.local.worker import LocalWorker


def measure(rig: Rig) -> Iterator[Figure]:
    cap, rounds = rig.size(1000, quick=20), rig.size(6, quick=3)
    settings = Settings(redis_url=rig.redis_url, max_records=cap)
    redis = rig.stack.enter_context(Redis.from_url(rig.redis_url))
    rig.stack.enter_context(LocalWorker(rig.redis_url, log=rig.folder / "log", max_records=cap))
    worker = Contender(Queue(settings.queue, connection=redis, serializer="json"), [], stock=False)
    levels = []
    for _ in range(rounds):
        worker.drain(cap)
        asyncio.run(_trim(settings, grace=None))
        at_once = stored_bytes(redis)
        expire_now(redis, "rq:job:*", "rq:results:*", "rq:finished:*")
        for_a_day = stored_bytes(redis)
        expire_now(redis, "flowcall:call:*")
        asyncio.run(_trim(settings, grace=0))
        levels.append(stored_bytes(redis))
    yield Figure(
        "held per call for 500 s (RQ's job and result)", (at_once - for_a_day) / cap, "bytes"
    )
    yield Figure("held per call for a day", (for_a_day - levels[-1]) / cap, "bytes")
    yield Figure("all else, after the second round", levels[1] / 1024, "KB")
    yield Figure("all else, after the last round", levels[-1] / 1024, "KB")
    yield Figure("last / second", levels[-1] / levels[1], "times", at_most=1.05)


async def _trim(settings: Settings, grace: float | None) -> None:
    async with aclosing(connect_async(settings.redis_url)) as redis:
        await trim_records(redis, settings, grace=grace)
