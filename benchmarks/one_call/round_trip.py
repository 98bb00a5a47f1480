"""A trivial call through the queue: the median of one at a time, and the tail at half load."""

import asyncio
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median, quantiles

import uvloop

import flowcall
from benchmarks.support.contenders import expect_greeting, greet_call
from benchmarks.support.figures import Figure, medians_of, milliseconds
from benchmarks.support.rig import FORKING, OURS, SIMPLE, Rig

_FROM_RQ = "flowcall, from RQ's own client"
_CALLS_PER_TURN = 10
# Between calls, so that each finds its worker idle rather than tidying up after the last.
_PAUSE_SECONDS = 0.01


def measure(rig: Rig) -> Iterator[Figure]:
    contenders = rig.contenders()
    trips = {
        OURS: lambda: expect_greeting(rig.client.call(greet_call()).to_wire()),
        _FROM_RQ: contenders[OURS].round_trip,
        SIMPLE: contenders[SIMPLE].round_trip,
        FORKING: contenders[FORKING].round_trip,
    }
    turns = {name: partial(time_a_turn, trip) for name, trip in trips.items()}
    medians = medians_of(turns, rig.size(30, quick=1))
    for name, value in medians.items():
        yield Figure(name, value, "ms")
    ratio = medians[OURS] / medians[SIMPLE]
    yield Figure("flowcall / SimpleWorker", ratio, "times", at_most=0.3, aim=0.2)
    ratio = medians[_FROM_RQ] / medians[SIMPLE]
    yield Figure("from RQ's own client / SimpleWorker", ratio, "times", at_most=0.45, aim=0.35)
    yield Figure("forking Worker / flowcall", medians[FORKING] / medians[OURS], "times", at_least=5)

    count = rig.size(1000, quick=20)
    rate = count / rig.worker.drain(count) / 2
    times = uvloop.run(_at_a_steady_rate(rig, rate, rig.size(round(15 * rate), quick=50)))
    tail = quantiles(times, n=100, method="inclusive")[-1]
    yield Figure("half load", rate, "calls/s")
    yield Figure("at half load, median", median(times), "ms")
    yield Figure("at half load, 99th percentile", tail, "ms")
    yield Figure(
        "99th percentile / median of one at a time", tail / medians[OURS], "times", at_most=4
    )


async def _at_a_steady_rate(rig: Rig, rate: float, count: int) -> list[float]:
    """A call is timed from when it was due, so a stall counts against all that it delays."""
    times = []

    async def call(due: float) -> None:
        result = await client.call(greet_call())
        times.append((time.perf_counter() - due) * 1000)
        expect_greeting(result.to_wire())

    async with flowcall.AsyncClient(rig.redis_url) as client, asyncio.TaskGroup() as calls:
        await client.call(greet_call())
        start = time.perf_counter()
        for number in range(count):
            due = start + number / rate
            await asyncio.sleep(max(0, due - time.perf_counter()))
            calls.create_task(call(min(due, time.perf_counter())))  # a timer may fire early
    return times


def time_a_turn(trip: Callable[[], None]) -> list[float]:
    times = []
    for _ in range(_CALLS_PER_TURN):
        time.sleep(_PAUSE_SECONDS)
        times.append(milliseconds(trip))
    return times
