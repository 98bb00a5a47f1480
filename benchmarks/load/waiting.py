"""Calls per second that wait 200 ms on an API: one flowcall worker, two of each stock kind."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from statistics import median

from benchmarks.support.contenders import Contender
from benchmarks.support.figures import Figure, interleaved
from benchmarks.support.rig import FORKING, OURS, SIMPLE, Rig


def measure(rig: Rig) -> Iterator[Figure]:
    url = rig.slow_url(200)
    contenders = rig.contenders()
    many, few = rig.size(2000, quick=20), rig.size(20, quick=2)
    counts = {OURS: many, SIMPLE: few, FORKING: few}
    trials = {name: partial(each.drain, counts[name], url) for name, each in contenders.items()}
    seconds = interleaved(trials, rig.size(3, quick=1))
    rates = {name: counts[name] / median(seconds[name]) for name in trials}
    for name, rate in rates.items():
        yield Figure(name, rate, "calls/s")
    ratio = rates[OURS] / max(rates[SIMPLE], rates[FORKING])
    yield Figure("flowcall / the better stock kind", ratio, "times", at_least=35, aim=60)
    # In a run of its own, because reading PSS slows the process that is read.
    for name, contender in contenders.items():
        peak = _peak_megabytes(contender, counts[name], url)
        yield Figure(f"{name}, peak PSS", peak, "MB", at_most=400 if name == OURS else None)
    # The wait is long enough for the worker to take as many calls as it ever does.
    peak = _peak_megabytes(rig.worker, rig.size(512, quick=20), rig.slow_url(3000))
    yield Figure("flowcall with every place taken, peak PSS", peak, "MB", at_most=400)


def _peak_megabytes(contender: Contender, count: int, url: str) -> float:
    with ThreadPoolExecutor(1) as thread:
        draining = thread.submit(contender.drain, count, url)
        peak = contender.megabytes()
        while not wait([draining], timeout=0.1).done:
            peak = max(peak, contender.megabytes())
        draining.result()
    return peak
