"""Calls that the conversation does not wait for."""

import asyncio
import json
import random
from contextlib import suppress

import pytest

import flowcall
from flowcall_engine import BusyError, FlowError
from flowcall_engine.conversation import Record
from flowcall_engine.testing import run_tests
from tests.integration.engine.conftest import engine_on, start
from tests.support.flows import Talk, flow_of, function
from tests.support.servers.model import tool_call
from tests.support.waiting import until

ASK = function("ask", "return { response: await reply('Which day?') }")
STREAM = "flowcall:results:flowcall-engine:background"


def clinic(bank, then="", state=None, **keys):
    source = f"""await fetch('{bank.url}', {{ method: 'POST' }}); {then};
        return {{ response: 'gold', contextAdditions: {{ n: (context.n ?? 0) + 1 }}, event: 'Covered' }}"""
    check = function("check", source, ["n"], background=True, emittedEvents=["Covered"])
    states = {
        "a": {"functions": ["check", "ask"], **(state or {})},
        "covered": {"response": "You are covered."},
        "failed": {"response": "Sorry."},
    }
    moves = [{"event": "Covered", "to": "covered"}, {"event": "FunctionFailed", "to": "failed"}]
    return flow_of(states, [check, ASK], **{"global": {"transitions": moves}, **keys})


async def until_collected(talk):
    async with asyncio.timeout(60):
        while not (await talk.engine._record(talk.id)).background[0].result:  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def test_it_answers_at_once_and_its_end_is_a_step_of_its_own(anywhere, bank):
    talk = await start(*anywhere, clinic(bank))
    called = await talk.call("check")
    assert (called.result["status"], called.running) == ("running", ["check"])
    assert (await talk.say("meanwhile")).state[1] == "a"
    assert (await talk.call("check")).result["error"]["code"] == "already_running"
    bank.open.set()
    ended = await talk.next_event()
    assert (ended.response, ended.context, ended.running) == ("You are covered.", {"n": 1}, [])
    assert (ended.result["id"], ended.result["response"]) == (called.result["id"], "gold")
    assert len(bank.charges) == 1


async def test_its_end_waits_for_an_open_question(either, bank):
    talk = await start(*either, clinic(bank))
    await talk.call("check")
    await talk.call("ask")
    bank.open.set()
    await until_collected(talk)
    answered = await talk.say("Monday")
    assert (answered.result["response"], answered.context) == ("Monday", {})
    assert (await talk.next_event()).state[1] == "covered"


async def test_after_the_end_it_goes_on_and_is_reported_but_moves_nothing(either, bank):
    talk = await start(*either, clinic(bank))
    await talk.call("check")
    assert (await talk.step(end=True)).running == ["check"]
    bank.open.set()
    (ended,) = [one async for one in talk.engine.events(talk.id)]
    assert (ended.state[1], ended.response, ended.context) == ("a", None, {"n": 1})
    assert "outlasted the conversation: ok" in ended.warnings[-1]


async def test_a_conversation_that_waits_is_neither_idle_nor_forgotten(queue, bank):
    async with engine_on(queue, retention=5, result_stream_age=1) as (engine, store):
        talk = await start(engine, store, clinic(bank, idleTimeoutMs=50, onStart=["check"]))
        key = f"flowcall:engine:conversation:{talk.id}"
        assert queue.redis.ttl(key) > 60
        async with engine:
            first = queue.redis.hget(key, "due_at")
            await until(lambda: queue.redis.hget(key, "due_at") != first)  # it has been looked at
            bank.open.set()
            answers = [one async for one in engine.events(talk.id)]
    assert [(one.state[1], one.ended) for one in answers] == [("covered", False), ("covered", True)]


async def test_a_record_in_which_a_background_call_kept_a_secret_answer_opens(either, bank):
    talk = await start(*either, clinic(bank, onStart=["check"]))
    record = await talk.engine._record(talk.id)
    stored = record.to_stored()
    stored["background"][0]["secret"] = None
    assert Record.from_stored(stored) == record
    bank.open.set()


async def until_asked(talk):
    """Waits for a question without listening to the stream, so that it counts as unheard."""
    async with asyncio.timeout(60):
        while not (await talk.engine._record(talk.id)).pause:  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def test_a_reply_is_asked_in_the_stream_and_only_one_that_was_heard_is_answered(either, bank):
    bank.open.set()
    then = "await reply('Sure?'); const pin = await reply('PIN?', { secret: true }); await reply(`${pin}?`)"
    talk = await start(*either, clinic(bank, then, onStart=["check"]))
    await until_asked(talk)
    assert (await talk.say("yes")).response == "Sure?"  # nobody was listening
    assert (await talk.say("yes")).result["status"] == "running"
    assert [(await talk.next_event()).response for _ in range(2)] == ["Sure?", "PIN?"]
    assert (await talk.say("x7q2")).result["status"] == "running"
    await until_asked(talk)
    assert (await talk.say("yes")).response == "x7q2?"
    assert "x7q2" not in json.dumps((await talk.engine._record(talk.id)).transcript)
    await talk.next_event()
    await talk.say("yes")
    assert (await talk.next_event()).response == "You are covered."
    assert len(bank.charges) == 1


async def test_a_reply_after_the_end_is_cancelled(either, bank):
    then = "try { await reply('Sure?') } catch (e) { return { contextAdditions: { why: e.name } } }"
    talk = await start(*either, clinic(bank, then, onStart=["check"]))
    await talk.step(end=True)
    bank.open.set()
    answers = [one async for one in talk.engine.events(talk.id)]
    assert [one.response for one in answers] == [None, None]
    assert answers[-1].context == {"why": "AbortError"}


async def test_a_processor_starts_it_once_and_its_failure_moves_the_flow(either, bank):
    state = {"preResponse": {"p": "check"}, "response": "One moment."}
    talk = await start(*either, clinic(bank, "throw new Error('no')", state))
    assert [(await talk.say("hi")).response for _ in range(2)] == ["One moment."] * 2
    bank.open.set()
    assert (await talk.next_event()).response == "Sorry."
    assert len(bank.charges) == 1


async def test_the_model_is_told_that_it_runs_and_then_speaks_of_the_result(queue, bank, model):
    model.script(tool_call("check"), "I am checking.", "It is the gold plan.")
    async with engine_on(queue, **model.settings) as (engine, store), engine:
        talk = await start(engine, store, clinic(bank, **{"global": {}}))
        assert (await talk.say("Am I covered?")).response == "I am checking."
        bank.open.set()
        assert (await talk.next_event()).response == "It is the gold plan."
    told = [one for one in model.requests[-1]["messages"] if one["role"] == "tool"]
    assert (json.loads(told[0]["content"])["status"], told[1]["content"]) == ("running", "gold")
    assert told[0]["tool_call_id"] != told[1]["tool_call_id"]


@pytest.mark.parametrize("lost", ["nothing", "the stream", "the result"])
async def test_an_end_that_no_engine_saw_is_applied_by_the_next(queue, bank, lost):
    bank.open.set()
    queue.redis.delete(STREAM)
    age = 3600 if lost == "nothing" else 0.05
    async with engine_on(queue, result_stream_age=age) as (engine, store):
        talk = await start(engine, store, clinic(bank, onStart=["check"]))
        call_id = talk.last.result["id"]
        await until(lambda: queue.redis.xlen(STREAM))
        await talk.say("a step does not put the look off")
    if lost != "nothing":
        queue.redis.delete(STREAM, *queue.redis.keys("rq:results:*"))
    if lost == "the result":
        queue.redis.delete(f"flowcall:call:{call_id}", *queue.redis.keys("rq:job:*"))
    async with engine_on(queue) as (engine, _), engine:
        ended = await Talk(engine, talk.id).next_event()
    assert ended.state[1] == ("failed" if lost == "the result" else "covered")
    assert (len(bank.charges), queue.redis.xlen(STREAM)) == (1, 0)


async def test_an_engine_killed_in_the_middle_of_the_end_applies_it_once(queue, spawn, bank):
    note = function("note", f"await fetch('{bank.url}', {{ method: 'POST' }})")
    quick = function("quick", "return { event: 'Done' }", background=True, emittedEvents=["Done"])
    states = {
        "a": {"transitions": [{"event": "Done", "to": "b"}]},
        "b": {"preResponse": {"p": "note"}, "response": "Done."},
    }
    doomed = await spawn(lease=0.5)
    async with engine_on(queue) as (engine, store):
        talk = await start(engine, store, flow_of(states, [note, quick], onStart=["quick"]))
        await until(lambda: bank.charges)
        doomed.kill()
        bank.open.set()
        await talk.step(end=True)
        assert [one.response async for one in engine.events(talk.id)] == ["Done."]
    assert len(bank.charges) == 1


async def test_erasing_ends_the_stream_and_the_end_brings_nothing_back(queue, bank):
    async with engine_on(queue) as (engine, store), engine:
        talk = await start(engine, store, clinic(bank, onStart=["check"]))
        call_id, listening = talk.last.result["id"], asyncio.create_task(talk.next_event())
        await until(lambda: bank.charges)
        await store.erase(talk.id)
        with pytest.raises(flowcall.NotFoundError):
            await listening
        bank.open.set()
        await until(lambda: queue.redis.exists(f"flowcall:call:{call_id}"))
        await until(lambda: not queue.redis.xlen(STREAM))
    assert all(b":flow" in key for key in queue.redis.keys("flowcall:engine:*"))


async def test_whatever_comes_between_each_call_ends_in_the_stream_exactly_once(queue, upstream):
    """Random steps through two engines, some at once and some dropped half-way."""
    post = f"await fetch(`{upstream.url}/pay?delay=0.02&id=${{call.id}}`, {{ method: 'POST' }})"
    functions = [function("slow", post, background=True), function("pay", post), ASK]
    gas = {"to": "a", "when": {"says": "gas"}, "interrupts": True}
    flow = flow_of({"a": {"functions": ["slow", "pay", "ask"], "transitions": [gas]}}, functions)
    steps = [{"call": name} for name in ("slow", "slow", "pay", "pay", "ask")]
    steps += [{"text": "gas"}, {"text": "gas"}, {"text": "yes"}, {"silence": True}, {"event": "E"}]

    async def converse(seed, engines, store):
        chance, talk = random.Random(seed), await start(engines[0], store, flow)

        async def send(number):
            step = {"id": str(number), **chance.choice(steps)}
            await asyncio.sleep(number * 0.03)
            first = asyncio.create_task(chance.choice(engines).step(talk.id, step))
            await asyncio.wait([first], timeout=chance.choice([0.01, 60, 60]))
            first.cancel()
            while True:
                with suppress(BusyError):  # a lease this short can lapse on a busy machine
                    return await chance.choice(engines).step(talk.id, step)

        answers = await asyncio.gather(*map(send, range(15)))
        await talk.step(end=True)
        streamed = [one async for one in engines[1].events(talk.id)]
        calls = [call for one in answers for call in one.calls]
        left = {call["id"] for call in calls if call["status"] == "running"}
        left |= {one.cancelled.id for one in answers if one.cancelled}
        ends = [call["id"] for one in streamed for call in one.calls if call["id"]]
        assert (len(set(ends)), left - set(ends)) == (len(ends), set())
        assert [one.cursor for one in streamed] == list(range(1, len(streamed) + 1))
        return len(left)

    async with (
        engine_on(queue, lease=1) as (one, store),
        engine_on(queue, lease=1) as (other, _),
        one,
        other,
        asyncio.timeout(90),
    ):
        counts = await asyncio.gather(*(converse(seed, [one, other], store) for seed in range(6)))
    paid = [seen.query["id"] for seen in upstream.seen]
    assert sum(counts) > 0
    assert len(paid) == len(set(paid))


@pytest.mark.parametrize(
    "state",
    [
        {"response": {"function": "check"}},
        {"transitions": [{"to": {"function": "check"}}]},
        {"transitions": [{"to": "a", "when": {"not": {"function": "check"}}}]},
    ],
)
def test_it_is_refused_where_an_answer_is_needed_at_once(bank, state):
    with pytest.raises(FlowError, match="check is a background function"):
        clinic(bank, state=state)


@pytest.mark.asyncio(loop_scope="session")
async def test_a_flows_test_gives_callbacks_and_says_when_the_call_ends(async_runner):
    source = """const request = await (await callback()).wait({ timeoutMs: 50_000 });
        return { contextAdditions: await request.json(), event: "Covered" };"""
    check = function("check", source, background=True, emittedEvents=["Covered"])
    moves = [{"event": "Covered", "to": "b"}, {"event": "FunctionFailed", "to": "a"}]
    states = {"a": {"functions": ["check", "ask"], "transitions": moves}, "b": {}}
    call, finish = {"call": "check", "expect": {"running": ["check"]}}, {"finish": "check"}
    meanwhile = [
        {"silence": True, "expect": {"silences": 1}},
        {"event": "Rang", "context": {"n": 1}, "expect": {"state": "a", "context": {"n": 1}}},
    ]
    covered = {**finish, "expect": {"state": "b", "context": {"plan": "gold"}}}
    given = [{"body": {"plan": "gold"}}]
    tests = [
        {"name": "covered", "callbacks": given, "steps": [call, *meanwhile, covered]},
        {"name": "no callback", "steps": [call, finish]},
        {"name": "not called", "steps": [finish]},
        {"name": "asking", "callbacks": given, "steps": [call, {"call": "ask"}, finish]},
    ]
    outcomes = await run_tests(flow_of(states, [check, ASK], tests=tests), async_runner)
    assert outcomes[0].problems == []
    for outcome, words in zip(
        outcomes[1:], ["TimeoutError", "not running", "question"], strict=True
    ):
        assert words in outcome.problems[0]
