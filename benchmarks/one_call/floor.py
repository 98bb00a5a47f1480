"""The least that a context and an isolate cost, and where each millisecond of a trivial call goes.

The same call is timed through more and more of the product. What a layer adds is the difference
between two medians.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from functools import partial
from queue import SimpleQueue
from statistics import mean, median

import psutil
import uvloop

import flowcall
from benchmarks.support.contenders import GREET, PARAMETERS, expect_greeting, greet_call
from benchmarks.support.cpu import cpu_ms
from benchmarks.support.figures import Figure, medians_of, milliseconds
from benchmarks.support.rig import Rig
from flowcall.contract.json_text import read_json, write_json
from flowcall.contract.limits import MAX_DEPTH, MAX_OUTPUT_BYTES
from flowcall.sandbox.child.v8.isolates import CompiledScript, V8Isolate
from flowcall.sandbox.child.v8.selftest import start_v8
from flowcall.sandbox.host.pool import SandboxPool

_CALLS_PER_TURN = 10
_PAUSE_SECONDS = 0.01
# The least that an isolate takes for a kernel.
_BARE = b"""{
  let output;
  const buffer = new ArrayBuffer(8);
  (function () {
    "use strict";
    if (typeof this !== "string") return buffer;
    if (this === "") return output;
    output = JSON.stringify((0, eval)(this));
  })
}"""
_CALLS = flowcall.Settings.model_fields["isolate_calls"].default
_MOST_GARBAGE = 4 * 1024 * 1024
_SCRIPT = b"((parameters) => { %b })(%b)" % (GREET.encode(), write_json(PARAMETERS))
_START = {
    "program": {"form": "body", "code": GREET},
    "inputs": {"parameters": PARAMETERS},
    "limits": {"bytes": MAX_OUTPUT_BYTES, "depth": MAX_DEPTH},
}


def measure(rig: Rig) -> Iterator[Figure]:
    bare = _BareIsolates()
    count = rig.size(300, quick=3)
    rounds = [bare.use_a_new_one() for _ in range(count)]
    for name, times in zip(("make", "evaluate", "close"), zip(*rounds, strict=True), strict=True):
        yield Figure(f"a bare isolate: {name}", median(times), "ms")
    evaluating, renewing = zip(*(bare.use_the_kept_one() for _ in range(count)), strict=True)
    yield Figure("a kept isolate: a fresh context, with collections", mean(renewing), "ms")
    yield Figure("a kept isolate: evaluate", median(evaluating), "ms")
    yield from _layers(rig, bare)
    yield from _cpu(rig)


class _BareIsolates:
    """Isolates in this process, with no kernel, limits or confinement."""

    def __init__(self) -> None:
        self._make = partial(start_v8().new_isolate, CompiledScript(_BARE))
        self._outputs: SimpleQueue[bytes] = SimpleQueue()
        self.on_output = self.on_error = self._outputs.put
        self.on_thread = self.on_signal = self.on_interrupt = lambda: None
        self._kept = self._make()

    def use_a_new_one(self) -> tuple[float, float, float]:
        made = []
        making = milliseconds(lambda: made.append(self._make()))
        return making, milliseconds(partial(self._evaluate, *made)), milliseconds(made[0].close)

    def use_the_kept_one(self, pause: float = 0) -> tuple[float, float]:
        time.sleep(pause)
        return milliseconds(partial(self._evaluate, self._kept)), milliseconds(self._renew)

    def _renew(self) -> None:
        if not self._kept.renew(_CALLS, _MOST_GARBAGE):
            self._kept.close()
            self._kept = self._make()

    def _evaluate(self, isolate: V8Isolate) -> None:
        isolate.run([_SCRIPT], self)
        expect_greeting(read_json(self._outputs.get()))


def _layers(rig: Rig, bare: _BareIsolates) -> Iterator[Figure]:
    loop = uvloop.new_event_loop()
    rig.stack.callback(loop.close)
    pool, runner = SandboxPool(isolate_calls=_CALLS), flowcall.AsyncRunner()
    for part in (pool, runner):
        rig.stack.callback(lambda part=part: loop.run_until_complete(part.close()))
    loop.run_until_complete(pool.start())
    rig.worker.round_trip()

    async def through_the_pool() -> None:
        isolate = await pool.open(memory_mb=128)
        step = await isolate.step([write_json({"start": _START})], cpu_ms=1000)
        isolate.close()
        expect_greeting(read_json(step.output)["end"]["returned"])

    async def through_the_runtime() -> None:
        expect_greeting((await runner.call(greet_call())).to_wire())

    def on_the_loop(work: Callable) -> float:
        async def timed() -> float:
            await asyncio.sleep(_PAUSE_SECONDS)
            start = time.perf_counter()
            await work()
            return (time.perf_counter() - start) * 1000

        return loop.run_until_complete(timed())

    def through_the_queue() -> float:
        time.sleep(_PAUSE_SECONDS)
        return milliseconds(lambda: expect_greeting(rig.client.call(greet_call()).to_wire()))

    layers = {
        "V8, in an isolate that has waited": lambda: bare.use_the_kept_one(_PAUSE_SECONDS)[0],
        "the kernel, limits and the sandbox's socket": partial(on_the_loop, through_the_pool),
        "checks, journal and masking": partial(on_the_loop, through_the_runtime),
        "client, Redis, claim and job record": through_the_queue,
    }
    turns = {name: partial(_turn, layer) for name, layer in layers.items()}
    so_far = 0.0
    for name, value in medians_of(turns, rig.size(30, quick=1)).items():
        before, so_far = so_far, value
        yield Figure(f"waited for: {name}", so_far - before, "ms")
    yield Figure("waited for: the whole round trip", so_far, "ms")


def _turn(layer: Callable[[], float]) -> list[float]:
    return [layer() for _ in range(_CALLS_PER_TURN)]


def _cpu(rig: Rig) -> Iterator[Figure]:
    [worker] = rig.worker.processes
    redis = psutil.Process(rig.worker.queue.connection.info("server")["process_id"])
    groups = {"sandboxes": worker.children(), "worker": [worker], "Redis": [redis]}
    count = rig.size(2000, quick=20)
    before = {name: cpu_ms(group) for name, group in groups.items()}
    rig.worker.drain(count)
    for name, group in groups.items():
        cost = (cpu_ms(group) - before[name]) / count
        yield Figure(f"CPU per call at full load: {name}", cost, "ms")
