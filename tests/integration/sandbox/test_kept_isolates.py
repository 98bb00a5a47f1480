"""Which isolate a call gets, and what it is charged for there."""

import asyncio
import json
from contextlib import suppress

import pytest

from flowcall.exceptions import IsolateLimitError
from flowcall.sandbox.child.v8.interface import IS_EXPORTED
from flowcall.sandbox.host import needs as needs_module
from flowcall.sandbox.host.needs import Needs
from tests.support.sandbox import ISOLATE_FACTS, evaluate, settle
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(not IS_EXPORTED, reason="this build of V8 keeps no isolate")

FACTS = "out = native('isolate')"


@pytest.fixture
async def pool(start_pool):
    return await start_pool(ISOLATE_FACTS, isolate_calls=1000)


async def call(pool, *scripts, memory_mb=32, cpu_ms=20_000, **needs):
    isolate = await pool.open(memory_mb=memory_mb, needs=Needs(**needs))
    try:
        return await evaluate(isolate, *scripts, cpu_ms=cpu_ms)
    finally:
        await settle(pool, isolate)


async def number(pool, **needs):
    return (await call(pool, FACTS, **needs))["number"]


@pytest.mark.parametrize("calls", [1, 3])
async def test_an_isolate_serves_the_stated_number_of_calls(start_pool, calls):
    pool = await start_pool(ISOLATE_FACTS, isolate_calls=calls)
    numbers = [await number(pool) for _ in range(6)]
    assert [numbers.count(one) for one in numbers] == [calls] * 6


async def test_an_isolate_serves_one_project_and_one_call_at_a_time(pool):
    first = [await number(pool, project=name) for name in "abc"]
    assert len(set(first)) == 3
    assert [await number(pool, project=name) for name in "abc"] == first
    waiting = await pool.open(memory_mb=32, needs=Needs("a"))
    assert (await evaluate(waiting, FACTS))["number"] == first[0]
    assert await number(pool, project="a") not in first


async def test_an_isolate_is_thrown_away_after_a_limit_a_fault_or_lasting_harm(pool):
    for script, cpu_ms in [
        ("for (;;) {}", 20),
        ("for (const a = []; ; ) a.push(new Array(1e5).fill(0.5))", 20_000),
        ("null.x", 20_000),
        ("Array.prototype[0] = 1", 20_000),
        ("Array.prototype[Symbol.iterator] = null", 20_000),
        ("Promise.prototype.then = null", 20_000),
        ("for (let i = 0; i < 2000; i++) 'a'.replaceAll('a', ''); Array.prototype[0] = 1", 20_000),
    ]:
        before = await number(pool)
        assert await number(pool) == before
        with suppress(IsolateLimitError, RuntimeError):
            await call(pool, script, cpu_ms=cpu_ms)
        assert await number(pool) != before, script
    assert pool.restarts == 0


async def test_an_isolate_is_thrown_away_after_an_abandoned_step(start_pool):
    pool = await start_pool(f"{ISOLATE_FACTS}shifts._MOST_CPU_S = 0.02", isolate_calls=1000)
    isolate = await pool.open(memory_mb=32)
    before = (await evaluate(isolate, FACTS))["number"]
    step = asyncio.create_task(evaluate(isolate, "for (;;) {}", cpu_ms=1e9))
    await asyncio.sleep(0)
    await until(lambda: pool.busy == 0)  # it has begun, and lost its priority
    step.cancel()
    await settle(pool, isolate)
    assert await number(pool) != before


async def test_ended_calls_neither_pile_up_nor_count_against_the_next(pool):
    litter = """kept = [new Array(2 ** 16).fill(0.5), new Uint8Array(2 ** 19), Promise.reject(1)];
        for (let i = 0; i < 300; i++) eval("() => kept")(); compiledModule("luxon")"""
    hoard = f"kept = new Uint8Array(3.5 * 2 ** 20); {FACTS}"
    first = await number(pool)
    for round_number in range(6):
        for _ in range(round_number):
            await call(pool, litter)
        facts = await call(pool, hoard, memory_mb=4)
        assert facts["number"] == first
        assert facts["contexts"] < 8
    with pytest.raises(IsolateLimitError, match="memory_limit"):
        await call(pool, "kept = new Uint8Array(4.1 * 2 ** 20)", memory_mb=4)


async def test_the_longest_idle_isolates_make_room(start_pool):
    small = "\nfrom flowcall.sandbox.child import stock; stock._ROOM_BYTES = 0"
    pool = await start_pool(ISOLATE_FACTS + small, isolate_calls=1000)
    first = [await number(pool, project=name) for name in "abcdefgh"]
    assert await number(pool, project="h") == first[-1]
    assert await number(pool, project="a") not in first


async def test_after_a_burst_a_project_keeps_one_isolate(start_pool):
    soon = "\nfrom flowcall.sandbox.child import stock; stock._SURPLUS_SECONDS = 0"
    soon += "\nfrom flowcall.sandbox.child import main as child; child._TIDY_EVERY_S = 0.02"
    pool = await start_pool(ISOLATE_FACTS + soon, isolate_calls=1000)

    async def burst():
        isolates = [await pool.open(memory_mb=32) for _ in range(3)]
        numbers = {(await evaluate(one, FACTS))["number"] for one in isolates}
        for one in isolates:
            await settle(pool, one)
        await asyncio.sleep(0.1)
        return numbers

    before = await burst()
    while len(kept := before & (after := await burst())) > 1:
        before = after
    assert len(kept) == 1


async def test_packages_reach_only_their_own_call_and_outlast_being_dropped(pool, monkeypatch):
    monkeypatch.setattr(needs_module, "_MOST_BUNDLES", 2)
    load = "{ const m = {}; compiledModule('packages.js')(m); out = m.next() + m.next() }"

    def bundle(name):
        return f"let n = 0; module.next = () => {json.dumps(name)} + ++n"

    waiting = await pool.open(memory_mb=32, needs=Needs(packages=bundle("w")))
    await evaluate(waiting)
    for name in "abcaab":
        assert await call(pool, load, packages=bundle(name)) == f"{name}1{name}2"
    assert await evaluate(waiting, load) == "w1w2"
    with pytest.raises(RuntimeError, match="no helper called packages"):
        await call(pool, load)
