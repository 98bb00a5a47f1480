"""100 calls at once that each wait 500 ms on an API, on one worker."""

from collections.abc import Iterator

from benchmarks.support.figures import Figure
from benchmarks.support.rig import Rig


def measure(rig: Rig) -> Iterator[Figure]:
    url = rig.slow_url(500)
    seconds = [rig.worker.drain(100, url) for _ in range(rig.size(5, quick=1))]
    yield Figure("until the last result, slowest round", max(seconds), "s", at_most=3)
