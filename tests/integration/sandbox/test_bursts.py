"""Calls that have ended, and that the host has yet to close, give their isolates to new ones."""

import asyncio
import json

import pytest

from flowcall.runtime.isolate.protocol import StepOutput, read_output
from flowcall.sandbox.child.stock import _MOST_ENDED
from flowcall.sandbox.child.v8.interface import IS_EXPORTED
from flowcall.sandbox.host.needs import Needs
from flowcall_helpers import read_bundles
from tests.support.sandbox import COARSE, ISOLATE_FACTS

pytestmark = pytest.mark.skipif(not IS_EXPORTED, reason="this build of V8 keeps no isolate")

# Each step's last note is its isolate's number.
NOTING = """
from flowcall.sandbox.child.guest import Guest
usual_output = Guest.on_output
def on_output(self, text):
    self._on_note(b"%d" % facts()["number"])
    usual_output(self, text)
Guest.on_output = on_output
"""
# A call of `late` is closed as it ends. Any other notes how many the stock lists as ended.
CLOSED_AS_IT_ENDS = """
import threading, time
from flowcall.sandbox.child.guest import Guest
usual_output, done = Guest.on_output, threading.Event()
def on_output(self, text):
    if self._opening.project == "late":
        self.abandon()
        while self._isolate in self._stock._sizes:
            time.sleep(0.01)
    else:
        done.wait()
        self._on_note(b"%d" % len(self._stock._ended))
    usual_output(self, text)
    done.set()
Guest.on_output = on_output
"""
COUNTS = "return globalThis.runs = (globalThis.runs ?? 0) + 1"
WAITS = f"await new Promise((resolve) => setTimeout(resolve, 1)); {COUNTS}"
TIMER_FIRES = {"outcome": {"id": 1, "value": None}}


@pytest.fixture
def eval_kernel():
    return read_bundles()["kernel"]


@pytest.fixture
async def pool(start_pool):
    return await start_pool(ISOLATE_FACTS + NOTING, isolate_calls=1000)


async def feed(call, given):
    return read_output((await call.step([json.dumps(given).encode()], cpu_ms=60_000)).output)


async def begin(pool, code, project="default"):
    """A call that is left open, its first output, and the number of its isolate."""
    call = await pool.open(memory_mb=128, needs=Needs(project))
    program, limits = {"form": "body", "code": code}, {"bytes": 1000, "depth": 5}
    output = await feed(call, {"start": {"program": program, "inputs": {}, "limits": limits}})
    return call, output, int(call.take_notes()[-1])


async def test_a_burst_takes_a_few_isolates_of_each_project(pool):
    numbers = {"a": set(), "b": set()}
    for project in "aab" * 2 * _MOST_ENDED:
        _, output, number = await begin(pool, COUNTS, project)
        assert output.end.returned == 1
        numbers[project].add(number)
    assert len(numbers["a"]) == len(numbers["b"]) == _MOST_ENDED
    assert not numbers["a"] & numbers["b"]


async def test_a_call_that_waits_keeps_its_isolate(pool):
    waiting = [await begin(pool, WAITS) for _ in range(_MOST_ENDED + 2)]
    assert len({number for *_, number in waiting}) == len(waiting)
    for call, *_ in waiting:
        assert (await feed(call, TIMER_FIRES)).end.returned == 1


async def test_an_ended_call_cannot_reach_the_call_that_has_its_isolate(pool):
    ended = [await begin(pool, COUNTS) for _ in range(_MOST_ENDED)]
    heir, _, inherited = await begin(pool, WAITS)
    [earlier] = [call for call, _, number in ended if number == inherited]
    assert await feed(earlier, TIMER_FIRES) == StepOutput([], [], None)
    earlier.close()
    await begin(pool, COUNTS)  # which takes the close to the process
    assert (await feed(heir, TIMER_FIRES)).end.returned == 1


async def test_a_call_that_is_closed_as_it_ends_is_forgotten(start_pool):
    pool = await start_pool(COARSE + CLOSED_AS_IT_ENDS)
    late = asyncio.create_task(begin(pool, COUNTS, "late"))  # which is never answered
    await asyncio.sleep(0)
    *_, listed = await begin(pool, COUNTS)
    late.cancel()
    assert listed == 0
