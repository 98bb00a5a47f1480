"""One trivial call at a time through the queue, median."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from statistics import median

from benchmarks.support.contenders import expect_greeting, greet_call
from benchmarks.support.figures import Figure, interleaved, milliseconds
from benchmarks.support.rig import FORKING, OURS, SIMPLE, Rig

_CALLS_PER_TURN = 10
# Between calls, so that each finds its worker idle rather than tidying up after the last.
_PAUSE_SECONDS = 0.01


def measure(rig: Rig) -> Iterator[Figure]:
    contenders = rig.contenders()
    trips = {
        OURS: lambda: expect_greeting(rig.client.call(greet_call()).to_wire()),
        "flowcall, from RQ's own client": contenders[OURS].round_trip,
        SIMPLE: contenders[SIMPLE].round_trip,
        FORKING: contenders[FORKING].round_trip,
    }
    turns = {name: partial(_turn, trip) for name, trip in trips.items()}
    samples = interleaved(turns, rig.size(30, quick=1))
    medians = {name: median(chain(*times)) for name, times in samples.items()}
    for name, value in medians.items():
        yield Figure(name, value, "ms")
    yield Figure("flowcall / SimpleWorker", medians[OURS] / medians[SIMPLE], "times", at_most=0.7)
    yield Figure("forking Worker / flowcall", medians[FORKING] / medians[OURS], "times", at_least=5)


def _turn(trip: Callable[[], None]) -> list[float]:
    times = []
    for _ in range(_CALLS_PER_TURN):
        time.sleep(_PAUSE_SECONDS)
        times.append(milliseconds(trip))
    return times
