"""Interrupts that come while a step is under way. benchmarks/one_call/interrupts.py times them."""

import asyncio
import json
import signal
import threading
from contextlib import suppress

import pytest

from flowcall_engine import BusyError
from flowcall_engine.stepping import interrupts
from flowcall_engine.stepping.calls import Calls
from flowcall_engine.stores.store import Taker
from tests.integration.engine.conftest import engine_on, start
from tests.support.flows import Talk, emitter, flow_of, function
from tests.support.servers.model import tool_call
from tests.support.waiting import until

GAS = {"to": "gas", "when": {"matches": "gas"}, "interrupts": True}
FAILED = {"event": "FunctionFailed", "to": "failed"}
COUNT = function("count", "return { contextAdditions: { n: (context.n ?? 0) + 1 } }", ["n"])
ASK = function("ask", "return { response: await reply('Sure?') }")


def line(bank, gas=None, state=None, transitions=(GAS, FAILED), **keys):
    source = f"""await fetch('{bank.url}/../accounts/' + context.account, {{ method: 'PUT' }});
        await fetch('{bank.url}', {{ method: 'POST' }});
        await fetch('{bank.url}', {{ method: 'POST' }});"""
    note = "return { contextAdditions: { noted: [context.n, context.endReason, context.message] } }"
    functions = [
        function("pay", source, ["account"]),
        function("note", note, ["n", "endReason", "message"]),
        emitter("move", "Moved"),
        COUNT,
        ASK,
    ]
    states = {
        "a": {"functions": ["pay", "count", "ask", "move"], **(state or {})},
        "gas": {"response": "Leave now.", **(gas or {})},
        "failed": {"response": "Sorry."},
        "billing": {"transitions": [GAS]},
    }
    return flow_of(states, functions, **{"global": {"transitions": list(transitions)}}, **keys)


def charges(bank):
    return [seen for seen in bank.charges if seen.method == "POST"]


@pytest.mark.parametrize("identity", [{}, {"id": "s1"}])
async def test_it_cancels_the_running_call_and_says_what_that_had_sent(anywhere, bank, identity):
    talk = await start(*anywhere, line(bank), {"account": "s3cr3t"})
    paying = asyncio.create_task(talk.call("pay", **identity))
    await until(lambda: charges(bank))
    answer = await talk.say("I smell gas")
    assert (answer.state[1], answer.response) == ("gas", "Leave now.")
    origin = bank.url.removesuffix("/charge")
    assert answer.cancelled.sent == [f"PUT {origin}/accounts/…", f"POST {bank.url}"]
    assert bank.url in answer.warnings[0]
    cut = await paying
    assert (cut.interrupted, cut.response, cut.result["error"]["code"]) == (True, None, "cancelled")
    assert (await talk.call("pay")).result["error"]["code"] == "already_running"
    bank.open.set()
    ended = await talk.next_event()
    assert (ended.state[1], ended.response, ended.result["id"]) == (
        "gas",
        None,
        answer.cancelled.id,
    )
    assert (ended.result["error"]["code"], len(charges(bank))) == ("cancelled", 1)


async def test_a_url_from_outside_the_source_is_not_shown_since_it_may_be_secret():
    source = "await fetch(`${staticParameters.hook}/payments`, { method: 'POST' })"
    shown = interrupts.without_values("POST https://k3y.hooks.test/t0ken/payments", source)
    assert shown == "POST https://…/…/payments"


async def test_a_cancelled_call_that_succeeds_adds_its_context_and_moves_nothing(queue, bank):
    source = f"await fetch('{bank.url}', {{ method: 'POST' }}); return {{ contextAdditions: {{ paid: true }}, event: 'Paid' }}"
    moves = [GAS, {"event": "Paid", "to": "a"}]
    states = {"a": {"functions": ["pay"]}, "gas": {"response": "Leave now."}}
    pay = function("pay", source, emittedEvents=["Paid"])
    async with engine_on(queue) as (engine, store):
        talk = await start(
            engine, store, flow_of(states, [pay], **{"global": {"transitions": moves}})
        )
        paying = asyncio.create_task(talk.call("pay"))
        await until(lambda: bank.charges)
        paying.cancel()
        bank.open.set()
        await until(lambda: not queue.redis.exists(f"flowcall:running-in:{talk.id}"))
        answer = await talk.say("gas")
        assert answer.cancelled.result["status"] == "ok"
        assert "pay had succeeded already" in answer.warnings[0]
        async with engine:
            ended = await talk.next_event()
    assert (ended.state[1], ended.context, ended.result["status"]) == ("gas", {"paid": True}, "ok")


async def test_a_call_that_had_yet_to_leave_never_runs(anywhere, bank, monkeypatch):
    held_up = []

    async def stall(_calls, _name, wire):
        held_up.append(wire)
        await asyncio.sleep(60)

    monkeypatch.setattr(Calls, "_call", stall)
    bank.open.set()
    talk = await start(*anywhere, line(bank))
    paying = asyncio.create_task(talk.call("pay"))
    await until(lambda: held_up)
    assert (await talk.say("gas")).cancelled.sent == []
    assert (await paying).interrupted
    late = await talk.engine._functions.call(held_up[0])
    ended = await talk.next_event()
    assert (late.status, ended.warnings, bank.charges) == ("error", [], [])


@pytest.mark.parametrize("dies", [False, True])
async def test_it_takes_the_conversation_from_another_process(queue, spawn, bank, dies):
    other = await spawn(lease=600)
    async with engine_on(queue) as (engine, store):
        talk = await start(engine, store, line(bank))
        other.send(talk.id, {"call": "pay"})
        await until(lambda: charges(bank))
        if dies:
            other.kill()
        assert (await talk.say("gas")).response == "Leave now."
        cut = (await talk.call("pay")).to_wire() if dies else await other.receive()
        assert cut["interrupted"]
    assert len(charges(bank)) == 1


async def test_a_stalled_step_is_answered_though_two_interrupts_have_passed(queue, spawn, bank):
    stalled = await spawn(lease=600)
    async with engine_on(queue) as (engine, store), engine_on(queue) as (other, _):
        talk = await start(engine, store, line(bank))
        stalled.send(talk.id, {"call": "pay"})
        await until(lambda: charges(bank))
        stalled.process.send_signal(signal.SIGSTOP)
        await talk.say("gas")
        with suppress(BusyError):
            async with store.hold(talk.id, Taker(None, ["record"])):
                second = asyncio.create_task(Talk(other, talk.id).say("gas"))
                await asyncio.sleep(60)
        assert (await second).response == "Leave now."
        stalled.process.send_signal(signal.SIGCONT)
        assert (await stalled.receive())["interrupted"]


async def test_it_stops_the_model_and_keeps_what_the_step_had_done(queue, bank, model):
    thinking = threading.Event()
    model.script([tool_call("count"), tool_call("move")], lambda _: thinking.wait(60) and "Late.")
    state = {"transitions": [{"event": "Moved", "to": "billing"}]}
    async with engine_on(queue, **model.settings) as (engine, store):
        talk = await start(engine, store, line(bank, state=state, transitions=()))
        asking = asyncio.create_task(talk.say("my bill"))
        await until(lambda: len(model.seen) == 2)
        answer = await talk.say("gas")  # only the state that the step has reached has it
        assert (answer.response, answer.context, answer.cancelled) == ("Leave now.", {"n": 1}, None)
        assert ((await asking).interrupted, (await asking).response) == (True, None)
        thinking.set()
        said = (await engine._record(talk.id)).messages()
    assert [one["content"] for one in said] == ["my bill", "gas", "Leave now."]


async def test_it_cuts_off_the_start(either, bank):
    engine, store = either
    await store.save_flow(line(bank, onStart=["count", "pay", "count"]))
    talk = Talk(engine)
    starting = asyncio.create_task(talk.step(start={"flow": "under_test"}))
    await until(lambda: charges(bank))
    answer = await talk.say("gas")
    assert (answer.response, answer.context, (await starting).interrupted) == (
        "Leave now.",
        {"n": 1},
        True,
    )


async def test_other_messages_and_a_resent_interrupt_wait_their_turn(either, bank):
    talk = await start(*either, line(bank))
    await talk.say("gas", id="old")
    paying = asyncio.create_task(talk.call("pay"))
    await until(lambda: charges(bank))
    waiting = [asyncio.create_task(talk.say("gas", id="old")), asyncio.create_task(talk.say("hi"))]
    done, _ = await asyncio.wait([paying, *waiting], timeout=0.3)
    bank.open.set()
    await asyncio.gather(*waiting)
    assert (done, (await paying).result["status"]) == (set(), "ok")


async def test_with_no_worker_it_answers_and_its_functions_follow_in_order(deployment, bank):
    gas = {"preResponse": {"one": "count", "two": "count"}, "final": True}
    rival = {"to": ["failed", 9], "when": {"not": {"function": "count"}}, "interrupts": True}
    flow = line(bank, gas, transitions=(GAS, rival, FAILED), onEnd=["note"])
    async with engine_on(deployment) as (engine, store), engine:
        talk = await start(engine, store, flow)
        paying = asyncio.create_task(talk.call("pay"))
        await until(lambda: deployment.redis.llen("rq:queue:flowcall"))
        answer = await talk.say("gas")
        assert (answer.response, answer.ended, answer.cancelled.sent) == ("Leave now.", True, [])
        assert (answer.running, (await paying).interrupted) == (["pay", "count", "note"], True)
        await asyncio.to_thread(deployment.start_worker)
        answers = [one async for one in engine.events(talk.id)]
    assert answers[-1].context == {"n": 3, "noted": [3, "final", "gas"]}
    assert ({one.state[1] for one in answers}, bank.charges) == ({"gas"}, [])


async def test_an_open_question_does_not_hold_it_up_and_its_secret_stays_hidden(anywhere, bank):
    source = f"""try {{ await reply('PIN?', {{ secret: true }}) }}
        finally {{ await fetch('{bank.url}', {{ method: 'POST' }}) }}"""
    note = function("note", "return { contextAdditions: { heard: context.message } }", ["message"])
    states = {"a": {"transitions": [GAS]}, "gas": {"response": "Go.", "preResponse": {"p": "note"}}}
    talk = await start(*anywhere, flow_of(states, [function("pin", source), note], onStart=["pin"]))
    assert (await talk.say("8642 gas")).running == ["pin", "note"]
    assert "8642" not in json.dumps((await talk.engine._record(talk.id)).to_stored()["transcript"])
    bank.open.set()
    first, second = await talk.next_event(), await talk.next_event()
    assert (first.warnings, second.context) == ([], {"heard": "[secret]"})


async def test_an_engine_that_dies_as_it_cancels_leaves_the_interrupt_to_the_next(
    queue, bank, monkeypatch
):
    cancel_cut = interrupts.cancel_cut

    async def die(*arguments):
        await cancel_cut(*arguments)
        raise asyncio.CancelledError

    async with engine_on(queue) as (engine, store):
        talk = await start(engine, store, line(bank))
        paying = asyncio.create_task(talk.call("pay"))
        await until(lambda: charges(bank))
        monkeypatch.setattr(interrupts, "cancel_cut", die)
        await asyncio.wait([asyncio.create_task(talk.say("gas", id="g"))])
        monkeypatch.undo()
        assert (await paying).interrupted
        answer = await talk.say("gas", id="g")
    assert (answer.state[1], answer.cancelled.sent[-1]) == ("gas", f"POST {bank.url}")
