"""Filtered pages among 100,000 job records, each followed until it is full or the search ends."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing
from functools import partial
from statistics import median

from redis.asyncio import Redis

from benchmarks.support.figures import Figure
from benchmarks.support.redis_memory import stored_bytes
from benchmarks.support.rig import Rig
from benchmarks.support.sample_jobs import sample_job
from flowcall.keyring import Keyring
from flowcall.settings import Settings
from flowcall.store.connection import connect, connect_async
from flowcall.store.record_models import JobFilter
from flowcall.store.records import RecordStore
from flowcall.store.retention import trim_records

_PAGE = 50
_BATCH = 20
_OLDEST = sample_job(1).report.result
# Each filter, and whether any job matches it.
_FILTERS = {
    "no filter": (JobFilter(), True),
    "errors of one function": (JobFilter(function="function_3", status="error"), True),
    "upstream and status": (JobFilter(host="api-2.example.com", upstream_status="5xx"), True),
    "the oldest conversation": (JobFilter(conversation=_OLDEST.conversation_id), True),
    "a rare log text": (JobFilter(text=_OLDEST.logs[0].message[11:25]), True),
    "a text in no log": (JobFilter(text="entries were lost"), False),
    "a tag that no job has": (JobFilter(tags={"tenant": "nobody"}), False),
    "common values, never together": (JobFilter(function="function_1", event="event_2"), False),
    "the same, with a common text": (
        JobFilter(function="function_1", event="event_2", text="order"),
        False,
    ),
    "one function and a text that is rare in it": (
        JobFilter(function="function_1", text="order 00"),
        True,
    ),
}


def measure(rig: Rig) -> Iterator[Figure]:
    yield from asyncio.run(_measure(rig))


async def _measure(rig: Rig) -> list[Figure]:
    count, rounds = rig.size(100_000, quick=600), rig.size(9, quick=1)
    settings = Settings(max_records=count)
    meter = rig.stack.enter_context(connect(rig.redis_url))
    async with aclosing(connect_async(rig.redis_url)) as redis:
        store = RecordStore(redis, Keyring.temporary(), settings)
        empty = stored_bytes(meter)
        await _fill(store, range(count))
        full = stored_bytes(meter)
        figures = [Figure("memory per record", (full - empty) / count, "bytes")]
        for name, (wanted, matches) in _FILTERS.items():
            if bool(await _page(store, wanted)) != matches and not rig.quick:
                raise AssertionError(f"the wrong jobs came back for {name}")
            wall, cpu = await _time(redis, partial(_page, store, wanted), rounds)
            figures += [Figure(name, wall, "ms", at_most=100), Figure("  CPU", cpu, "ms")]
        wall, cpu = await _time(redis, partial(store.summary, JobFilter()), min(rounds, 3))
        figures += [Figure("summary of all", wall, "ms"), Figure("  CPU", cpu, "ms")]

        more = count // 4
        await _fill(store, range(count, count + more))
        await trim_records(redis, settings, grace=0)
        growth = (stored_bytes(meter) - empty) / (full - empty)
        return [
            *figures,
            Figure("records' memory with a quarter more written", growth, "times", at_most=1.05),
        ]


async def _fill(store: RecordStore, numbers: range) -> None:
    for first in range(0, len(numbers), _BATCH):
        await asyncio.gather(*(store.add(sample_job(n)) for n in numbers[first : first + _BATCH]))


async def _page(store: RecordStore, wanted: JobFilter) -> int:
    jobs, cursor = await store.page(wanted, limit=_PAGE)
    while cursor and len(jobs) < _PAGE:
        more, cursor = await store.page(wanted, cursor, _PAGE - len(jobs))
        jobs += more
    return len(jobs)


async def _time(redis: Redis, work: Callable[[], Awaitable[object]], rounds: int) -> list[float]:
    """The median wall time, and that of this process's and Redis's CPU time together."""

    async def clocks() -> tuple[float, float]:
        used = await redis.info("cpu")
        return time.perf_counter(), time.process_time() + used["used_cpu_sys"] + used[
            "used_cpu_user"
        ]

    samples = []
    for _ in range(rounds):
        before = await clocks()
        await work()
        samples.append([end - start for start, end in zip(before, await clocks(), strict=True)])
    return [median(column) * 1000 for column in zip(*samples, strict=True)]
