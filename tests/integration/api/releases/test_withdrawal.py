"""The engine's conversations during a roll-out, and after a version is withdrawn."""

import asyncio
import threading

import pytest

from flowcall import AsyncClient
from flowcall_engine import Engine, RedisStore
from tests.support.authoring import new_id
from tests.support.http import ok
from tests.support.scenarios.rollouts import THROWING, Rolling, answering
from tests.support.upstream import Answer
from tests.support.waiting import until


class Talk:
    """A conversation on one side, whose flow offers the function."""

    def __init__(self, function, side, reference=None):
        self.function, self.api = function, function.api
        flow = new_id("flow")
        state = {"functions": [reference or function.id]}
        definition = {"name": "Shop", "start": "a", "states": {"a": state}}
        ok(self.api.author.put(f"/v1/flows/{flow}", json=definition), 201)
        self.id = function.caller(side)
        self.url = f"/v1/conversations/{self.id}"
        self.step(start={"flow": flow})

    def step(self, **step):
        return ok(self.api.engine.post(f"{self.url}/steps", json=step))

    def call(self, **parameters):
        return self.step(call=self.function.id, parameters=parameters)["result"]

    def parameters(self):
        [tool] = ok(self.api.engine.get(f"{self.url}/tools"))["tools"]
        return list(tool["function"]["parameters"]["properties"])


def test_a_conversation_keeps_the_version_of_its_side_through_a_promotion(api):
    function = Rolling(api)
    talks = [
        Talk(function, "new"),
        Talk(function, "old"),
        Talk(function, "new", f"{function.id}@1"),
    ]
    assert [talk.call()["response"] for talk in talks] == [2, 1, 1]
    ok(function.post("promote"))
    assert [talk.call()["response"] for talk in talks] == [2, 1, 1]


@pytest.mark.parametrize("is_promoted", [False, True])
def test_a_rollback_moves_conversations_to_the_restored_declarations(api, is_promoted):
    function = Rolling(api)
    function.roll_out(answering(3), 50, parameters={"properties": {"cents": {"type": "integer"}}})
    if is_promoted:
        ok(function.post("promote"))
    talk, pinned = Talk(function, "new"), Talk(function, "new", f"{function.id}@3")
    assert (talk.parameters(), talk.call()["response"]) == (["cents"], 3)
    ok(api.oncall.post(f"{function.url}/rollback"))
    assert (talk.parameters(), talk.call()["response"]) == (["fail"], 1)
    assert pinned.call()["response"] == 3
    ok(function.post("rollback", version=3))
    assert (talk.call()["response"], Talk(function, "old").call()["response"]) == (1, 3)


def test_a_rollback_can_leave_conversations_as_they_are(api):
    function = Rolling(api)
    talk = Talk(function, "new")
    ok(function.post("rollback", withdraw=False))
    assert (talk.call()["response"], Talk(function, "new").call()["response"]) == (2, 1)


def test_a_roll_out_that_stops_by_itself_withdraws_its_version(api):
    function = Rolling(api, new=THROWING)
    talk = Talk(function, "new")
    assert talk.call()["status"] == "error"
    function.run_until_stopped()
    assert talk.call()["response"] == 1


def test_a_paused_function_finishes_in_the_withdrawn_version(api):
    asking = "await reply('A {0}?'); await reply('B {0}?'); return {{ response: {0} }};".format
    function = Rolling(api, old=asking(1), new=asking(2))
    talk = Talk(function, "new")
    assert talk.call()["reply"]["text"] == "A 2?"
    ok(function.post("rollback"))
    assert talk.step(text="yes")["response"] == "B 2?"
    assert talk.step(text="yes")["result"]["response"] == 2
    assert talk.call()["reply"]["text"] == "A 1?"
    assert talk.step(text="yes")["response"] == "B 1?"


@pytest.mark.parametrize("moves_first", [False, True])
async def test_a_step_that_is_taken_again_sends_the_call_that_it_sent_before(
    api, upstream, moves_first
):
    """The version changes while the step is cut off, and in one case just before it too."""
    release = threading.Event()
    upstream.routes["/"] = lambda _: Answer(release.wait(100))
    charging = f"await fetch('{upstream.url}/', {{ method: 'POST' }}); "
    function = Rolling(api, old=charging + answering(1), new=charging + answering(2))
    talk, step = Talk(function, "new"), {"id": "s1", "call": function.id}
    if moves_first:
        ok(function.post("rollback"))
    settings = api.deployment.settings()
    async with AsyncClient(settings=settings) as client, RedisStore(settings) as store:
        taking = asyncio.create_task(Engine(client, store).step(talk.id, step))
        await until(lambda: upstream.seen)
        taking.cancel()
        await asyncio.wait([taking])
    ok(function.post("rollback", version=2 if moves_first else 1, withdraw=True))
    release.set()
    assert talk.step(**step)["result"]["response"] == (1 if moves_first else 2)
    assert len(upstream.seen) == 1
    assert talk.call()["response"] == (2 if moves_first else 1)
