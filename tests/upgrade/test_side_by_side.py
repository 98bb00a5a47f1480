"""During a rolling upgrade, the released version and today's share one Redis."""

import threading

from tests.support.http import ok, serve_api
from tests.support.queue import inline
from tests.support.upstream import Answer
from tests.support.waiting import wait_for

FLOW = {"id": "shop", "name": "Shop", "start": "a", "states": {"a": {"response": "Hello"}}}


def pay(upstream, number, **call):
    source = f"await fetch('{upstream.url}/pay?n=' + parameters.n, {{method: 'POST'}});"
    declared = {"parameters": {"properties": {"n": {"type": "number"}}}}
    return inline(source, declared, parameters={"n": number}, **call)


def test_both_workers_drain_one_backlog_and_each_call_runs_once(
    released_python, deployment, upstream
):
    opened = threading.Event()
    upstream.routes["/pay"] = lambda _: Answer(opened.wait(60))
    workers = [
        deployment.start_worker(python=released_python, lease=30, concurrency=8),
        deployment.start_worker(lease=30, concurrency=8),
    ]
    with deployment.client() as client:
        ids = [client.submit(pay(upstream, n, flowId=f"flow-{n % 3}")) for n in range(90)]
        wait_for(lambda: len(upstream.seen) >= 15, "both workers to be busy")
        opened.set()
        assert {client.result(call_id, timeout=60).status for call_id in ids} == {"ok"}
    assert sorted(int(seen.query["n"]) for seen in upstream.seen) == list(range(90))
    for worker in workers:
        worker.wait_for_events("call")
    deployment.wait_until_tidy()


def test_the_released_worker_runs_no_function_without_its_connections(
    released_python, deployment, upstream
):
    call = inline(f"await fetch('{upstream.url}')", {"id": "crm", "connections": ["crm"]})
    deployment.publish(call["function"])
    deployment.start_worker(python=released_python, lease=30)
    with deployment.client() as client:
        for each in (call, {"function": "crm"}):
            assert "connections: unknown key" in client.call(each, timeout=60).error.message
    assert upstream.seen == []


def test_a_conversation_goes_back_and_forth_between_the_apis(released_python, deployment):
    def send(api, number):
        step = {"text": f"message {number}"} if number else {"start": {"flow": "shop"}}
        return api.engine.post("/v1/conversations/c-1/steps", json={"id": f"s{number}", **step})

    with serve_api(deployment, python=released_python) as old, serve_api(deployment) as new:
        ok(old.author.put("/v1/flows/shop", json=FLOW), 201)
        answers = [ok(send((new, old)[number % 2], number)) for number in range(5)]
        before = ok(new.admin.get("/v1/conversations/c-1"))
        assert send(old, 4).status_code == 500
        for number, answer in enumerate(answers):
            assert answer.items() <= ok(send(new, number)).items()
        assert ok(new.admin.get("/v1/conversations/c-1")) == before
        ok(new.engine.post("/v1/conversations/c-1/steps", json={"silence": True}))
        assert send(old, 5).status_code == 500  # it would lose the count
        assert ok(send(new, 5))["response"] == ok(send(old, 6))["response"] == "Hello"
