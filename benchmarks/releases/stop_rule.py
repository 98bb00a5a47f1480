"""How often a roll-out stops wrongly, or fails to: the workers' own Lua on seeded calls."""

import json
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

from redis import Redis

from benchmarks.support.figures import Figure
from benchmarks.support.rig import Rig
from flowcall.store.redis.keys import DEFAULT_KEYS
from flowcall.store.redis.script import Script

Phase = tuple[int, float, float]
"""So many callers, with the failure rates of the new version and the old."""

_SIMULATE = Script("stop_rule", "benchmarks.releases")
_SIMULATE_FEW = Script("stop_rule_few", "benchmarks.releases")
_RUNS_AT_ONCE = 50

ALIKE: list[Phase] = [
    (50_000, 0.01, 0.01),
    (500, 1, 1),
    (25_000, 0.01, 0.01),
    (2_000, 0.3, 0.3),
    (22_500, 0.01, 0.01),
]
HEALTHY: Phase = (100_000, 0.01, 0.01)
WORSE: list[tuple[int, list[Phase]]] = [
    *((percent, [(10_000, 1, 0.01)]) for percent in (50, 20, 5, 90)),
    (50, [HEALTHY, (10_000, 1, 0.01)]),
    *((20, [(10_000, rate, 0.01)]) for rate in (0.2, 0.05, 0.02)),
    (20, [(100_000, 0.02, 0.01)]),
]


def simulate(redis: Redis, percent: int, phases: Sequence[Phase], runs: int) -> list[int]:
    """What lua/stop_rule.lua gives for so many runs, which are the same each time."""
    return _run(redis, _SIMULATE, runs, percent, percent=percent, phases=json.dumps(phases))


def simulate_few(redis: Redis, conversations: int, *, is_broken: bool, runs: int) -> list[int]:
    """The same of lua/stop_rule_few.lua."""
    broken = int(is_broken)
    return _run(redis, _SIMULATE_FEW, runs, conversations, callers=conversations, broken=broken)


def _run(redis: Redis, script: Script, runs: int, seed: int, **args: Any) -> list[int]:
    stops = []
    for done in range(0, runs, _RUNS_AT_ONCE):
        args |= {"seed": 100 * done + seed, "runs": min(_RUNS_AT_ONCE, runs - done)}
        stops += redis.execute_command(*script.by_source(DEFAULT_KEYS, **args))
    return stops


def measure(rig: Rig) -> Iterator[Figure]:
    runs = rig.size(1000, quick=20)
    with Redis.from_url(rig.redis_url, socket_timeout=None) as redis:
        for percent in (1, 5, 20, 50, 90):
            stopped = len(simulate(redis, percent, ALIKE, runs))
            yield Figure(f"alike, at {percent}%: false stops", 100 * stopped / runs, "%", at_most=1)
        for percent, phases in WORSE:
            callers, rate, _ = phases[-1]
            name = f"{rate:.0%} of {callers:,} fail{' late' * (len(phases) > 1)}, at {percent}%"
            stops = simulate(redis, percent, phases, runs)
            yield Figure(f"{name}: missed", 100 * (1 - len(stops) / runs), "%")
            if due := sorted(calls for calls in stops if calls >= 0):
                yield Figure(f"{name}: stops after, median", median(due), "calls")
                most = 30 if (percent, phases) == WORSE[0] else None
                yield Figure(f"{name}: p99", due[len(due) * 99 // 100], "calls", at_most=most)
        for callers in (4, 10, 30):
            name = f"{callers} conversations"
            stopped = len(simulate_few(redis, callers, is_broken=False, runs=runs))
            yield Figure(f"{name}, alike: false stops", 100 * stopped / runs, "%", at_most=1)
            stops = simulate_few(redis, callers, is_broken=True, runs=runs)
            yield Figure(f"{name}, all fail: missed", 100 * (1 - len(stops) / runs), "%")
            soon = sum(calls <= 30 for calls in stops)
            yield Figure(f"{name}, all fail: stopped within 30 calls", 100 * soon / runs, "%")
