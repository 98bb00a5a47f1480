"""Trivial calls per second from a full queue: one flowcall worker, two of each stock kind."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from benchmarks.support.figures import Figure, interleaved
from benchmarks.support.rig import FORKING, OURS, SIMPLE, Rig


def measure(rig: Rig) -> Iterator[Figure]:
    fast, slow = rig.size(1000, quick=20), rig.size(100, quick=4)
    counts = {OURS: fast, SIMPLE: fast, FORKING: slow}
    trials = {name: partial(each.drain, counts[name]) for name, each in rig.contenders().items()}
    seconds = interleaved(trials, rig.size(3, quick=1))
    rates = {name: counts[name] / median(seconds[name]) for name in trials}
    for name, rate in rates.items():
        yield Figure(name, rate, "calls/s")
    ratio = rates[OURS] / rates[SIMPLE]
    yield Figure("flowcall / SimpleWorker", ratio, "times", at_least=2.5, aim=4)
    yield Figure("flowcall / forking Worker", rates[OURS] / rates[FORKING], "times", at_least=10)
