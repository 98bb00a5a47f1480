"""Redis's CPU for a trivial call from 32 callers over TCP, beside the released flowcall's."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from redis import Redis

from benchmarks.support.contenders import greet_call
from benchmarks.support.cpu import redis_cpu_seconds
from benchmarks.support.editions import RELEASE, TODAY, Edition, start_editions
from benchmarks.support.figures import Figure, interleaved
from benchmarks.support.rig import Rig


def measure(rig: Rig) -> Iterator[Figure]:
    count = rig.size(1000, quick=100)
    turns = {name: partial(_cost, one, count) for name, one in start_editions(rig).items()}
    interleaved(turns, 1)
    samples = interleaved(turns, rig.size(5, quick=1))
    medians = {name: median(costs) for name, costs in samples.items()}
    for name, value in medians.items():
        yield Figure(name, value * 1e6, "µs")
    ratio = medians[TODAY] / medians[RELEASE]
    yield Figure("today / the release", ratio, "times", at_most=0.5, aim=0.3)


def _cost(edition: Edition, count: int) -> float:
    with Redis.from_url(edition.url) as redis:
        before = redis_cpu_seconds(redis)
        edition.call_at_once(greet_call(), count)
        return (redis_cpu_seconds(redis) - before) / count
