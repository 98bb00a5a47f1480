"""The example flow on real API processes, a real queue and a real worker."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.support.command_line import run_flowcall
from tests.support.http import ok, problem, serve_api
from tests.support.queue import KEY, deploy
from tests.support.redis_search import keys_holding
from tests.support.scenarios.utility import (
    API_KEY,
    CARD,
    Caller,
    copy_for,
    deploy_example,
    hold_checks,
)
from tests.support.waiting import wait_for


def flowcall(api, *arguments):
    done = run_flowcall(arguments, api.deployment.environment())
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def apis(tmp_path_factory, company):
    """Two processes on one Redis, with the example deployed."""
    folder = copy_for(company, tmp_path_factory.mktemp("example"))
    with (
        deploy(tmp_path_factory.mktemp("utility")) as deployment,
        serve_api(deployment, lease=30) as one,
        serve_api(deployment, lease=30) as other,
    ):
        deployment.start_worker(lease=30, public_url=other.url)
        deploy_example(one, folder)
        yield one, other


@pytest.fixture
def caller(apis, company):
    return Caller(company, apis[0].engine)


def jobs_of(api, caller, role="oncall"):
    found = ok(getattr(api, role).get("/v1/jobs", params={"conversation": caller.id}))["jobs"]
    return [job["function"]["id"] for job in reversed(found)]


def test_a_whole_call_goes_through_the_queue_and_its_jobs_are_found(apis, caller):
    api, other = apis
    caller.get_as_far_as_yes()
    assert caller.step(other.engine, text="yes")["state"] == ["main", "anything_else"]
    caller.step(call="start_booking")
    offer = caller.step(other.engine, call="book_visit", parameters={"reason": "repair"})
    assert offer["response"].startswith("Say 1 for Monday morning")
    caller.step(text="1")
    context = caller.step(other.engine, text="yes")["context"]
    assert caller.step(text="Goodbye")["ended"]
    assert caller.made("payments") == [{"account": caller.account, "cents": 2000}]
    assert [note["summary"] for note in caller.made("notes")] == [
        f"Verified. Paid ({context['paymentId']}). Booked a visit ({context['visitId']}). "
        "Ended in goodbye."
    ]
    assert jobs_of(api, caller) == [
        *["lookup_caller", "verify_caller", "start_billing"],
        *["pay_bill"] * 3,
        "start_booking",
        *["book_visit"] * 3,
        "write_note",
    ]
    assert jobs_of(api, caller, "author") == []
    for card in (CARD, CARD.replace(" ", "")):
        assert keys_holding(api.deployment.redis, card) == []
        for job in ok(api.oncall.get("/v1/jobs", params={"conversation": caller.id}))["jobs"]:
            record = api.oncall.get(f"/v1/jobs/{job['id']}").text
            assert card not in record
            assert API_KEY not in record


def test_the_caller_talks_on_until_the_check_calls_back(apis, caller, company, monkeypatch):
    api, found = apis[0], hold_checks(company, monkeypatch)
    caller.start()
    caller.verify()
    caller.step(call="start_cover")
    assert caller.step(call="check_cover")["result"]["status"] == "running"
    wait_for(lambda: ok(api.oncall.get("/v1/parked", params={"conversation": caller.id}))["calls"])
    caller.step(call="start_billing")
    bill = caller.step(call="get_bill")
    assert (bill["result"]["response"]["due"], bill["running"]) == ("$84.20", ["check_cover"])

    with api.engine.stream("GET", f"/v1/conversations/{caller.id}/events") as stream:
        found.set()
        data = next(line for line in stream.iter_lines() if line.startswith("data:"))
    told = json.loads(data.removeprefix("data:"))
    assert told["response"] == "I have heard back, and your plan covers repairs."
    assert (told["context"]["plan"], told["running"]) == ("HomeCare", [])
    assert caller.step(text="Good. About that bill")["state"] == ["main", "billing"]
    assert caller.made("checks") == [{"account": caller.account}]


def test_a_silent_caller_is_asked_again_and_never_charged(caller):
    caller.get_as_far_as_yes()
    *again, last = (caller.step(silence=True) for _ in range(3))
    question = "Shall I charge $20.00 to the card ending in 1881?"
    assert [answer["response"] for answer in again] == [question] * 2
    assert (last["state"], last["ended"]) == (["main", "no_answer"], True)
    assert caller.made("payments") == []
    assert [note["summary"] for note in caller.made("notes")] == ["Verified. Ended in no_answer."]


@pytest.mark.parametrize("honours_key", [True, False])
def test_killing_the_api_in_a_payment_charges_once(apis, caller, company, monkeypatch, honours_key):
    charged, killed, keys = threading.Event(), threading.Event(), []
    post = company.post

    def slow_to_answer(path, body, key):
        answer = post(path, body, key if honours_key else None)
        if path == "/payments":
            keys.append(key)
            charged.set()
            killed.wait(60)
        return answer

    monkeypatch.setattr(company, "post", slow_to_answer)
    caller.get_as_far_as_yes()
    with serve_api(apis[0].deployment, lease=2) as doomed, ThreadPoolExecutor() as threads:
        lost = threads.submit(caller.send, doomed.engine, id="pay", text="yes")
        assert charged.wait(60)
        doomed.server.kill()
        killed.set()
        assert isinstance(lost.exception(), httpx2.TransportError)
    answer = caller.step(id="pay", text="yes")
    assert answer["result"]["response"]["paid"] is True
    assert answer["state"] == ["main", "anything_else"]
    assert caller.step(apis[1].engine, id="pay", text="yes") == answer
    assert len(caller.made("payments")) == 1
    assert [bool(key) for key in keys] == [True]


def test_fifty_steps_at_once_lose_none(apis, caller):
    count = {
        "name": "count",
        "limits": {"timeoutMs": 60_000},
        "parameters": {"properties": {"n": {"type": "integer"}}},
        "contextParameters": {"properties": {"seen": {"type": "array", "default": []}}},
        "emittedContextAdditions": {"properties": {"seen": {"type": "array"}}},
        "source": "return { contextAdditions: { seen: [...context.seen, parameters.n] } }",
    }
    states = {"a": {"functions": ["count"]}}
    flow = {"name": "Tally", "start": "a", "states": states, "functions": [count]}
    ok(apis[0].author.put("/v1/flows/tally", json=flow), 201)
    caller.start("tally")

    def step(number):
        return caller.step(apis[number % 2].engine, call="count", parameters={"n": number})

    with ThreadPoolExecutor(50) as threads:
        answers = list(threads.map(step, range(50)))
    assert sorted(len(each["context"]["seen"]) for each in answers) == [*range(1, 51)]
    seen = ok(apis[1].engine.get(f"/v1/conversations/{caller.id}"))["context"]["seen"]
    assert sorted(seen) == [*range(50)]


def test_the_end_function_runs_once_however_many_end_the_call(apis, caller):
    caller.start()
    with ThreadPoolExecutor(8) as threads:
        answers = threads.map(lambda at: caller.step(apis[at % 2].engine, end=True), range(8))
        assert all(answer["ended"] for answer in answers)
    assert jobs_of(apis[0], caller) == ["lookup_caller", "write_note"]
    assert len(caller.made("notes")) == 1


def test_an_idle_call_is_ended_once_by_two_processes(apis, company):
    api = apis[0]
    flow = ok(api.author.get("/v1/flows/utility"))["definition"]
    static = {"apiUrl": company.url, "apiKey": API_KEY}
    hasty = {**flow, "id": "hasty", "idleTimeoutMs": 200, "staticParameters": static}
    ok(api.author.put("/v1/flows/hasty", json=hasty), 201)
    callers = [Caller(company, apis[at % 2].engine) for at in range(12)]
    for caller in callers:
        caller.start("hasty")
    for caller in callers:
        wait_for(lambda at=caller.id: ok(api.engine.get(f"/v1/conversations/{at}"))["ended"])
        problem(caller.send(text="hello?"), 409)
    # Nothing is left that could run a second time.
    due = api.deployment.redis.zrange("flowcall:engine:due:flowcall", 0, -1)
    assert not {caller.id.encode() for caller in callers} & {*due}
    for caller in callers:
        assert jobs_of(api, caller) == ["lookup_caller", "write_note"]
        notes = [note["summary"] for note in caller.made("notes")]
        assert notes == ["Not verified. Fell silent in greeting."]


@pytest.mark.parametrize("by", ["conversation", "tag"])
def test_an_erased_conversation_is_nowhere_in_redis(apis, company, by):
    api, marker = apis[0], f"QZXJKVW{by[0].upper()}QZ"
    caller, bystander = Caller(company, api.engine, f"c-{marker}"), Caller(company, api.engine)
    caller.get_as_far_as_yes()
    bystander.start()
    tagged = {"function": "start_billing", "conversationId": caller.id, "tags": {"customer": by}}
    ok(api.engine.post("/v1/calls", json=tagged))
    traces = (marker, caller.account)
    assert all(keys_holding(api.deployment.redis, trace, KEY) for trace in traces)
    subject = caller.id if by == "conversation" else "customer=tag"
    counts = json.loads(flowcall(api, "erase", f"--{by}", subject, "--json"))
    assert (counts["flowConversations"], counts["records"]) == (1, 6)
    for trace in traces:
        assert keys_holding(api.deployment.redis, trace, KEY) == []
    problem(caller.send(text="yes"), 404)
    assert caller.made("payments") == caller.made("notes") == []
    assert bystander.verify()["state"] == ["main", "menu"]
