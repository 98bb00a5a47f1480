"""The round trip of 900 KB of rows, with masking on, beside the released flowcall's."""

from collections.abc import Iterator
from functools import partial

from benchmarks.one_call.large import LARGE, echo
from benchmarks.support.editions import RELEASE, TODAY, start_editions
from benchmarks.support.figures import Figure, medians_of
from benchmarks.support.rig import Rig


def measure(rig: Rig) -> Iterator[Figure]:
    call, response = echo("rows", LARGE)
    turns = {
        name: partial(edition.call_in_turn, call, 3, response)
        for name, edition in start_editions(rig).items()
    }
    medians = medians_of(turns, rig.size(7, quick=1))
    for name, value in medians.items():
        yield Figure(name, value, "ms")
    ratio = medians[TODAY] / medians[RELEASE]
    yield Figure("today / the release", ratio, "times", at_most=0.5, aim=0.25)
