"""One trivial call at a time with no queue: a Runner, workerd and a bare warm eval, median.

Each call counts its runs on a global, so every timed call shows whether its isolate was fresh.
A Runner prepares its next isolate between calls, so the figure with no pause is given too.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import flowcall
from benchmarks.support.contenders import GREETING, PARAMETERS, greet_call
from benchmarks.support.figures import Figure, medians_of
from benchmarks.support.rig import Rig
from benchmarks.support.rivals import WarmEval, Workerd

_RUNNER, _WORKERD, _EVAL = "Runner", "workerd, a fresh isolate", "bare warm eval"
_SOURCE = (
    "globalThis.runs = (globalThis.runs ?? 0) + 1; "
    "return { response: { greeting: `Hello, ${parameters.name}`, runs: globalThis.runs } };"
)
_CALLS_PER_TURN = 20
_PAUSE_SECONDS = 0.01


def measure(rig: Rig) -> Iterator[Figure]:
    workerd, warm = Workerd(rig), WarmEval(rig)
    runner = rig.stack.enter_context(flowcall.Runner())
    call = greet_call()
    call["function"]["source"] = _SOURCE
    ways = {
        _RUNNER: lambda: runner.call(call).response,
        _WORKERD: lambda: workerd.call(_SOURCE, PARAMETERS)["response"],
        _EVAL: lambda: warm.call(_SOURCE, PARAMETERS)["response"],
    }
    print(f"  ({workerd.version})")
    kept = [workerd.call(_SOURCE, PARAMETERS, "kept")["response"]["runs"] for _ in range(2)]
    if kept != [1, 2]:
        raise RuntimeError(f"The count of runs cannot tell a used isolate in workerd: {kept}")
    ways[_EVAL]()

    paced = _medians(ways, _PAUSE_SECONDS, rig.size(20, quick=2))
    for name, value in paced.items():
        yield Figure(name, value, "ms")
    yield Figure("Runner / workerd", paced[_RUNNER] / paced[_WORKERD], "times", at_most=0.5)
    yield Figure("Runner / bare warm eval", paced[_RUNNER] / paced[_EVAL], "times", aim=1.5)
    for name, value in _medians(ways, 0, rig.size(20, quick=1)).items():
        yield Figure(f"with no pause: {name}", value, "ms")


def _medians(ways: dict[str, Callable[[], Any]], pause: float, rounds: int) -> dict[str, float]:
    turns = {name: partial(_turn, way, pause, fresh=name != _EVAL) for name, way in ways.items()}
    return medians_of(turns, rounds)


def _turn(way: Callable[[], Any], pause: float, *, fresh: bool) -> list[float]:
    time.sleep(3 * _PAUSE_SECONDS)  # for the one before to tidy up
    times = []
    for _ in range(_CALLS_PER_TURN):
        time.sleep(pause)
        start = time.perf_counter()
        response = way()
        times.append((time.perf_counter() - start) * 1000)
        if not response or (response.pop("runs") == 1) != fresh or response != GREETING:
            raise RuntimeError(f"A call went wrong or its isolate was not fresh: {response}")
    return times
