"""What keeps an emergency from being missed, a card from being charged again and a PIN unseen."""

import asyncio
import json

import pytest

import flowcall
from flowcall.interfaces.models import Pattern
from flowcall_engine import Engine, MemoryStore
from flowcall_engine.stepping.routing import search
from flowcall_engine.stores import memory
from tests.support.flows import Talk, flow_of, function
from tests.support.servers.model import tool_call
from tests.support.waiting import until

pytestmark = pytest.mark.asyncio(loop_scope="session")

CHATTER = "well you see " * 2500
LONG_LIST = "|".join([r"\bsmell gas\b", *(f"emergency number {n}" for n in range(60))])


@pytest.mark.parametrize("source", [r"(?<!no )\bgas\b(?! bill)", r"(\w+) gas(?!\1)", LONG_LIST])
@pytest.mark.parametrize("length", [2_500, 31_900])
async def test_a_few_words_are_found_anywhere_in_a_long_message(source, length):
    pattern = Pattern(source)
    for at in range(0, length + 1, length // 10):
        assert await search(pattern, f"{CHATTER[:at]}\nI smell gas\n{CHATTER[at:length]}"), at


async def test_a_search_that_gives_up_backtracking_goes_on_in_pieces():
    assert await search(Pattern(r".*\bgas\b(?! bill)"), CHATTER[:400] + "\nI smell gas")


@pytest.mark.parametrize("source", [r"(?<!no )\bgas\b", r"^gas(?!!)", r"no(?! gas)", r"(?=n)no$"])
async def test_a_cut_makes_no_match(source):
    for shift in range(8):
        assert await search(Pattern(source), "x" * shift + " no gas" * 600) is None


async def test_a_long_message_interrupts_a_reply(begin):
    gas = {"to": "gas", "when": {"matches": r"(?<!no )\bgas\b"}, "interrupts": True}
    states = {"a": {"response": {"function": "ask"}, "transitions": [gas]}, "gas": {}}
    talk = await begin(flow_of(states, [function("ask", "for (;;) await reply('When?')")]))
    (warning,) = (await talk.say(CHATTER[:5000])).warnings
    assert "only in pieces" in warning
    assert (await talk.say(CHATTER[:5000] + " I smell gas")).state[1] == "gas"


async def test_the_model_cannot_repeat_a_call_that_failed_after_charging(begin, model, upstream):
    source = f"await fetch('{upstream.url}', {{ method: 'POST' }}); throw new Error('no receipt')"
    pay = function("pay", source, parameters={"properties": {"card": {}}})
    calls = [[tool_call("pay", {"card": card})] for card in ("visa", "visa", "amex")]
    model.script(*calls, "Sorry.")
    talk = await begin(flow_of({"a": {"functions": ["pay"]}}, [pay]), model=model)
    codes = [call["error"]["code"] for call in (await talk.say("pay")).calls]
    assert (codes, len(upstream.seen)) == (["exception", "not_available", "exception"], 2)


@pytest.mark.parametrize("questions", [[], ["Is ${pin} right?"], ["Sure?", "Is ${pin} right?"]])
@pytest.mark.parametrize(
    ("expect", "answer", "pin"),
    [
        (None, "x7q2", "x7q2"),
        ({"type": "string", "maxLength": 5}, "nine four oh seven two", "94072"),
    ],
)
async def test_a_pin_that_a_function_reads_back_is_kept_from_the_model(
    begin, model, questions, expect, answer, pin
):
    options = json.dumps({"secret": True, **({"expect": expect} if expect else {})})
    asking = "".join(f"await reply(`{question}`);" for question in questions)
    source = f"const pin = await reply('PIN?', {options}); {asking} return {{ response: [pin] }}"
    model.script([tool_call("ask")], "Thanks.")
    talk = await begin(
        flow_of({"a": {"functions": ["ask"]}}, [function("ask", source)]), model=model
    )
    said = [(await talk.say(one)).response for one in ("hi", answer, *["yes"] * len(questions))]
    assert said == ["PIN?", *(one.replace("${pin}", pin) for one in questions), "Thanks."]
    assert "[secret]" in model.requests[-1]["messages"][-1]["content"]
    assert pin not in json.dumps(model.requests)


async def test_a_call_that_another_runner_began_is_not_run_again(async_runner, bank):
    pay = function("pay", f"await fetch('{bank.url}', {{ method: 'POST' }})")
    flow, store = flow_of({"a": {"functions": ["pay"]}}, [pay]), MemoryStore()
    await store.save_flow(flow)
    talk = Talk(Engine(async_runner, store))
    await talk.step(start={"flow": flow.id})
    paying = asyncio.create_task(talk.call("pay"))
    await until(lambda: bank.charges)
    paying.cancel()
    await asyncio.wait([paying])
    bank.open.set()
    settings = flowcall.Settings(allow_private="127.0.0.1", sandbox_processes=1)
    async with flowcall.AsyncRunner(settings=settings) as restarted:
        answer = await Talk(Engine(restarted, store), talk.id).call("pay")
    assert len(bank.charges) == 1
    assert answer.result["error"]["code"] == "outcome_unknown"


async def test_a_memory_store_forgets_a_conversation_that_is_left_alone(async_runner, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(memory, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    flow, store = flow_of({"a": {}}, idleTimeoutMs=500_000), MemoryStore(retention=100)
    await store.save_flow(flow)
    left, busy = (Talk(Engine(async_runner, store)) for _ in range(2))
    for talk in (left, busy):
        await talk.step(start={"flow": flow.id})
    now[0] = 599
    assert await store.claim_due(9) == [left.id, busy.id]  # they outlast their timeouts
    await busy.say("hello")
    now[0] = 700
    await busy.say("still here")
    assert list(store._conversations) == [busy.id]
    with pytest.raises(flowcall.NotFoundError):
        await left.say("hello")
