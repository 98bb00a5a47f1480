"""A quiet flow's round trips beside another flow's flood of hung calls, and of heavy ones."""

import time
from collections.abc import Iterator
from itertools import repeat
from statistics import median, quantiles
from typing import Any

from rq import Queue

from benchmarks.support.contenders import GREET, HEAVY_LOOP, expect_greeting, greet_call
from benchmarks.support.figures import Figure, milliseconds
from benchmarks.support.rig import Rig
from flowcall import Client

_SECONDS_APART = 0.02
_HUNG_MS = 3000


def measure(rig: Rig) -> Iterator[Figure]:
    rig.worker.round_trip()
    yield from beside_floods(rig, rig.worker.queue, rig.client, flows=repeat("noisy"))


def beside_floods(rig: Rig, queue: Queue, quiet: Client, flows: Iterator[str]) -> Iterator[Figure]:
    """The round trips of `quiet`, while `queue` is flooded with calls of those `flows`."""
    hung = greet_call(rig.slow_url(60_000))
    hung["function"]["limits"] = {"timeoutMs": _HUNG_MS}
    heavy = greet_call()
    heavy["function"]["source"] = f"for (let n = 0; n < 4; n++) {{ {HEAVY_LOOP} }} {GREET}"
    heavy["function"]["limits"] = {"timeoutMs": 60_000, "cpuMs": 10_000}

    yield Figure("alone: median", median(_quiet_call(quiet) for _ in range(100)), "ms")
    for name, call, count, ending in (
        ("hung", hung, rig.size(600, quick=300), "timeout"),
        ("heavy", heavy, rig.size(60, quick=20), "ok"),
    ):
        rounds = range(rig.size(3, quick=1))
        flood = [{**call, "flowId": next(flows)} for _ in range(count)]
        times = [each for _ in rounds for each in _beside(queue, quiet, flood, ending)]
        label = f"beside {count} {name} calls"
        yield Figure(f"{label}: quiet calls", len(times), "calls")
        yield Figure(f"{label}: median", median(times), "ms")
        p99 = quantiles(times, n=100, method="inclusive")[-1]
        yield Figure(f"{label}: p99", p99, "ms", at_most=250)


def _beside(queue: Queue, quiet: Client, flood: list[dict[str, Any]], ending: str) -> list[float]:
    """The quiet flow's times, from when a stock sender's flood is queued until it has ended."""
    jobs = queue.enqueue_many([Queue.prepare_data("flowcall.execute", [one]) for one in flood])
    times: list[float] = []
    unfinished = [job.id for job in jobs]
    while unfinished:
        times.append(_quiet_call(quiet))
        while unfinished and queue.connection.exists(f"rq:results:{unfinished[-1]}"):
            unfinished.pop()
        time.sleep(_SECONDS_APART)
    for job in jobs:
        result = job.return_value()
        if (result["error"]["code"] if result.get("error") else result["status"]) != ending:
            raise RuntimeError(f"A call of the flood did not end as {ending}: {result}")
    return times


def _quiet_call(quiet: Client) -> float:
    call = {**greet_call(), "flowId": "quiet"}
    return milliseconds(lambda: expect_greeting(quiet.call(call).to_wire()))
