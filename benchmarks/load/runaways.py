"""The others' median round trip while one call in ten runs away, at 20 calls a second."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle

from benchmarks.support.contenders import expect_greeting, greet_call
from benchmarks.support.figures import Figure, medians_of, milliseconds
from benchmarks.support.rig import Rig

# Under the default limits a runaway may burn a second, so this pace can fill two cores.
_SECONDS_APART = 0.05
_RUNAWAYS = [
    "while (true) {}",
    "const kept = []; while (true) kept.push(new Array(100_000).fill(1));",
    "await null; while (true) {}",
    "/^(a+)+$/.test('a'.repeat(50) + '!');",
    "new Array(1e9).fill(0);",
]


def measure(rig: Rig) -> Iterator[Figure]:
    rig.worker.round_trip()
    count = rig.size(100, quick=20)
    turns = {
        "normal": partial(_turn, rig, count, None),
        "beside runaways": partial(_turn, rig, count, cycle(_RUNAWAYS)),
    }
    medians = medians_of(turns, rig.size(3, quick=1))
    for name, value in medians.items():
        yield Figure(name, value, "ms")
    slowdown = medians["beside runaways"] / medians["normal"]
    yield Figure("beside runaways / normal", slowdown, "times", at_most=3)


def _turn(rig: Rig, count: int, runaways: Iterator[str] | None) -> list[float]:
    times, started = [], []
    start = time.perf_counter()
    for number in range(count):
        time.sleep(max(0, start + number * _SECONDS_APART - time.perf_counter()))
        if runaways and number % 10 == 0:
            function = {"name": "Runaway", "source": next(runaways)}
            started.append(rig.client.submit({"function": function}))
        else:
            times.append(
                milliseconds(lambda: expect_greeting(rig.client.call(greet_call()).to_wire()))
            )
    for call_id in started:
        result = rig.client.result(call_id)
        if result.error is None or result.error.code not in ("cpu_limit", "memory_limit"):
            raise RuntimeError(f"A runaway was not stopped by its limit: {result}")
    return times
