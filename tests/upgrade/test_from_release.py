"""The released flowcall stores one of everything and is killed. Today's goes on from there.

Both are driven over HTTP, so nothing here knows how either lays out its data.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest

from tests.support.http import ok, serve_api
from tests.support.queue import deploy
from tests.support.upstream import Answer, Upstream
from tests.support.waiting import wait_for

TOKEN = "the shop's secret token"
SHOP = {
    "staticParameters": {"properties": {"url": {"type": "string"}, "token": {"secret": True}}},
    "limits": {"timeoutMs": 120_000},
}
# Each request's path ends in `parameters.order`. The upstream holds those to /held/ back.
PAY = {
    **SHOP,
    "name": "Pay",
    "parameters": {
        "properties": {"order": {}, "next": {"default": "GET"}, "key": {"default": False}}
    },
    "source": """
        const { url, token } = staticParameters;
        const headers = { authorization: token };
        const drawn = `${Math.random()} ${Date.now()}`;
        const charge = await fetch(`${url}/charge/${parameters.order}`, { method: "POST", headers, body: drawn });
        const { body } = await charge.json();
        if (parameters.key) headers["Idempotency-Key"] = call.idempotencyKey;
        await fetch(`${url}/held/${parameters.order}`, { method: parameters.next, headers });
        return { response: { drawn, charged: body } };
    """,
}
BOOK = {
    **SHOP,
    "name": "Book",
    "parameters": {"properties": {"order": {}}},
    "emittedEvents": ["Booked"],
    "emittedContextAdditions": {"properties": {"day": {}}},
    "source": """
        await fetch(`${staticParameters.url}/reserve/${parameters.order}`, { method: "POST" });
        const day = await reply("Which day?", { address: "day" });
        return { response: `Booked for ${day}.`, event: "Booked", contextAdditions: { day } };
    """,
}
FLOW = {
    "name": "Shop",
    "start": "asking",
    "startContext": ["customer"],
    "states": {
        "asking": {
            "functions": ["book", "pay"],
            "transitions": [{"event": "Booked", "to": "booked"}],
        },
        "booked": {"response": "See you then.", "final": True},
    },
}
CUT_OFF = {"get": {}, "post": {"next": "POST"}, "keyed": {"next": "POST", "key": True}}
PAY_STEP = {"id": "paying", "call": "pay", "parameters": {"order": "step"}}
BOOK_STEP = {"id": "booking", "call": "book", "parameters": {"order": "talk"}}
FINISHED = {"id": "finished", "function": "greet", "conversationId": "c-0", "tags": {"shop": "7"}}
READINGS = (
    "/v1/functions",
    "/v1/functions/greet",
    "/v1/functions/greet/versions",
    "/v1/functions/greet/versions/1",
    "/v1/functions/greet/versions/2",
    "/v1/functions/retired",
    "/v1/tools",
    "/v1/flows",
    "/v1/flows/shop",
    "/v1/flows/shop/static-parameters",
    "/v1/conversations/talk",
    "/v1/conversations/talk/tools",
    "/v1/calls/finished",
    "/v1/jobs",
    "/v1/jobs?conversation=c-0&tag=shop=7&text=greeting",
    "/v1/jobs?status=error",
    "/v1/jobs/finished",
    "/v1/jobs/failed",
    "/v1/jobs/failed/definition",
    "/v1/changes",
)


def greet(edition):
    return {
        "name": "Greet",
        "source": f"console.log('greeting'); return {{ response: {edition} }};",
    }


def shop_call(function, order, **parameters):
    parameters = {"order": order, **parameters}
    return {"id": order, "function": function, "flowId": "shop", "parameters": parameters}


def run(api, call):
    return ok(api.engine.post("/v1/calls", json=call))


def submit(api, call):
    ok(api.engine.post("/v1/calls?wait=false", json=call), 202)


def step(api, conversation, body):
    return ok(api.engine.post(f"/v1/conversations/{conversation}/steps", json=body))


def publish(api, function_id, definition):
    assert api.author.put(f"/v1/functions/{function_id}", json=definition).is_success
    return ok(api.author.post(f"/v1/functions/{function_id}/publish"))


def read_all(api):
    return {route: ok(api.admin.get(route)) for route in READINGS}


def as_far_as(old, new):
    """`new` without the keys that `old` lacks, since a later version may add fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


@dataclass
class Story:
    """What each version answered, and `api`, which is today's."""

    upstream: Upstream
    api: object = None
    paused: dict = field(default_factory=dict)
    asked: dict = field(default_factory=dict)
    read_before: dict = field(default_factory=dict)
    read_after: dict = field(default_factory=dict)

    def requests(self, path):
        return [seen for seen in self.upstream.seen if seen.path == path]

    def result(self, call_id):
        return ok(self.api.engine.get(f"/v1/calls/{call_id}?timeout=80"))


def store_everything(api, story):
    static = {"url": story.upstream.url, "token": TOKEN}
    ok(api.author.put("/v1/flows/shop/static-parameters", json=static))
    for function_id, definition in [
        ("greet", greet(1)),
        ("greet", greet(2)),
        ("pay", PAY),
        ("book", BOOK),
        ("retired", {"name": "Retired", "source": "return {};"}),
    ]:
        publish(api, function_id, definition)
    ok(api.author.put("/v1/functions/greet", json=greet(3)))
    ok(api.oncall.post("/v1/functions/retired/disable"))
    ok(api.author.put("/v1/flows/shop", json=FLOW), 201)
    for conversation in ("talk", "till"):
        step(api, conversation, {"start": {"flow": "shop", "context": {"customer": "Ada"}}})
    story.asked = step(api, "talk", BOOK_STEP)
    later = {**FLOW["states"], "booked": {"response": "Goodbye.", "final": True}}
    ok(api.author.put("/v1/flows/shop", json={**FLOW, "states": later}))
    assert run(api, FINISHED)["response"] == 2
    failing = {"name": "Failing", "source": "throw new Error('out of stock');"}
    assert run(api, {"id": "failed", "function": failing})["error"]["code"] == "exception"
    story.paused = run(api, shop_call("book", "paused"))


def die_in_mid_call(api, worker, story):
    with ThreadPoolExecutor(1) as thread:
        unanswered = thread.submit(step, api, "till", PAY_STEP)
        try:
            for order, parameters in CUT_OFF.items():
                submit(api, shop_call("pay", order, **parameters))
            orders = [*CUT_OFF, "step"]
            wait_for(lambda: all(story.requests(f"/held/{order}") for order in orders))
            # A charge's answer is journaled while the function goes on. The worker's writes
            # have left by the time that it has run another call.
            assert run(api, {**FINISHED, "id": "last", "tags": {}})["status"] == "ok"
            story.read_before = read_all(api)
            worker.kill()
            # With no deadline it would expire if a busy machine took a minute to go on.
            submit(api, shop_call("pay", "queued") | {"deadline": "2999-01-01T00:00:00Z"})
        finally:
            api.server.kill()
    assert unanswered.exception()


@pytest.fixture(scope="module")
def story(released_python, tmp_path_factory):
    died = threading.Event()
    with Upstream() as upstream, deploy(tmp_path_factory.mktemp("upgrade")) as deployment:
        story = Story(upstream)
        for order in [*CUT_OFF, "step"]:
            upstream.routes[f"/held/{order}"] = lambda _: Answer({"freed": died.wait(120)})
        worker = deployment.start_worker(python=released_python, wait=False)
        with serve_api(deployment, python=released_python) as released:
            worker.wait_until_started()
            store_everything(released, story)
            die_in_mid_call(released, worker, story)
        died.set()
        with serve_api(deployment) as story.api:
            story.read_after = read_all(story.api)  # with no worker yet, nothing has moved
            deployment.start_worker()
            yield story


@pytest.mark.parametrize("route", READINGS)
def test_what_was_stored_reads_the_same(story, route):
    before = story.read_before[route]
    assert any(before.values()), "the release stored nothing here"
    assert as_far_as(before, story.read_after[route]) == before


def test_a_call_goes_on_from_an_answered_post(story):
    response = story.result("get")["response"]
    [charge] = story.requests("/charge/get")
    assert response == {"drawn": charge.body.decode(), "charged": charge.body.decode()}


def test_a_post_in_flight_is_not_sent_again(story):
    assert story.result("post")["error"]["code"] == "outcome_unknown"
    assert len(story.requests("/charge/post")) == len(story.requests("/held/post")) == 1


def test_a_post_in_flight_with_a_key_is_sent_again_as_it_was(story):
    assert story.result("keyed")["status"] == "ok"
    assert len(story.requests("/charge/keyed")) == 1
    first, again = story.requests("/held/keyed")
    assert first.headers["idempotency-key"] == again.headers["idempotency-key"] is not None


def test_a_queued_call_runs_with_the_stored_secret(story):
    assert story.result("queued")["status"] == "ok"
    [charge] = story.requests("/charge/queued")
    assert charge.headers["authorization"] == TOKEN


def test_a_finished_call_answers_its_repeat(story):
    before = story.read_before["/v1/calls/finished"]
    assert as_far_as(before, run(story.api, FINISHED)) == before
    assert len(ok(story.api.oncall.get("/v1/jobs?tag=shop=7"))["jobs"]) == 1


def test_a_memory_resumes(story):
    resume = {"memory": story.paused["memory"], "text": "Monday"}
    result = run(story.api, {"function": "book", "flowId": "shop", "resume": resume})
    assert result["response"] == "Booked for Monday."
    assert len(story.requests("/reserve/paused")) == 1


def test_a_conversation_goes_on_in_the_flow_that_it_began_with(story):
    assert as_far_as(story.asked, step(story.api, "talk", BOOK_STEP)) == story.asked
    answer = step(story.api, "talk", {"text": "Friday"})
    assert (answer["response"], answer["ended"]) == ("See you then.", True)
    assert answer["context"] == {"customer": "Ada", "day": "Friday"}
    assert len(story.requests("/reserve/talk")) == 1


def test_a_step_that_was_cut_off_is_finished(story):
    response = step(story.api, "till", PAY_STEP)["result"]["response"]
    [charge] = story.requests("/charge/step")
    assert response["charged"] == charge.body.decode()


def test_a_job_replays_from_its_record(story):
    replayed = ok(story.api.oncall.post("/v1/jobs/paused/replay"))
    assert replayed["result"]["reply"]["text"] == "Which day?"
    assert len(story.requests("/reserve/paused")) == 1


def test_the_draft_becomes_the_next_version(story):
    ok(story.api.author.post("/v1/functions/greet/publish"))
    names = ["greet@1", "greet@2", "greet@3", "greet"]
    assert [run(story.api, {"function": name})["response"] for name in names] == [1, 2, 3, 3]
    assert run(story.api, {"function": "retired"})["error"]["code"] == "disabled"
