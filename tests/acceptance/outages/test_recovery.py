"""Workers and Redis are stopped at the worst moments. Each call still has one result."""

import signal
import threading
from collections import Counter
from functools import partial

import pytest

from tests.support.queue import deploy, inline
from tests.support.records import Records
from tests.support.upstream import Answer
from tests.support.waiting import wait_for

PAY = {
    "name": "pay",
    "parameters": {"properties": {"method": {"default": "POST"}, "key": {"default": False}}},
    "staticParameters": {"properties": {"url": {}, "edition": {}}},
    "limits": {"timeoutMs": 60_000},
    "source": """
        const headers = parameters.key ? { "Idempotency-Key": call.idempotencyKey } : {};
        const body = parameters.method === "POST" ? `${Math.random()} ${Date.now()}` : undefined;
        const url = `${staticParameters.url}/${call.id}`;
        await fetch(url, { method: parameters.method, headers, body });
        return { response: { version: 1, edition: staticParameters.edition } };
    """,
}
AS_IT_BEGAN = {"version": 1, "edition": 1}
AFRESH = {"version": 2, "edition": 2}

# A call's id is where its worker stops: the response or error code, and the requests seen.
POINTS = {
    "before-claim": (AFRESH, 1),
    "after-claim": (AFRESH, 1),
    "before-intent": (AFRESH, 1),
    "after-intent": ("outcome_unknown", 0),
    "during-post": ("outcome_unknown", 1),
    "during-post-with-key": (AS_IT_BEGAN, 2),
    "during-get": (AFRESH, 2),
    "before-outcome": ("outcome_unknown", 1),
    "after-outcome": (AS_IT_BEGAN, 1),
    "before-finish": (AS_IT_BEGAN, 1),
}
DURING = {"during-post": {}, "during-post-with-key": {"key": True}, "during-get": {"method": "GET"}}


def hold_first_request(upstream, path, release):
    def answer(_):
        if [request.path for request in upstream.seen].count(path) == 1:
            release.wait(100)
        return Answer("done")

    upstream.routes[path] = answer


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stalled"])
def test_a_worker_stopped_at_any_point_leaves_one_result(deployment, upstream, tmp_path, stop):
    release = threading.Event()
    for point in DURING:
        hold_first_request(upstream, f"/{point}", release)
    deployment.publish(PAY)
    deployment.set_static("billing", {"url": upstream.url, "edition": 1})
    launcher = ("-m", "tests.support.programs.pausing_worker", str(tmp_path / "release"))
    victim = deployment.start_worker(launcher=launcher, lease=1)
    queue = deployment.stock_queue()
    for point in reversed(POINTS):  # a worker with claims outstanding stops taking jobs
        call = {"function": "pay", "flowId": "billing", "replyTo": {"stream": "engine"}}
        queue.enqueue("flowcall.execute", call | {"parameters": DURING.get(point)}, job_id=point)

    def arrived():
        paused = {event["id"] for event in victim.events("paused")}
        return paused | {request.path[1:] for request in upstream.seen} & set(DURING)

    wait_for(lambda: arrived() == set(POINTS), "every call to reach its point")
    victim.signal(stop)
    deployment.publish(PAY | {"source": PAY["source"].replace("version: 1", "version: 2")})
    deployment.set_static("billing", {"edition": 2})
    assert "9 executing, 0 finished, 0 failed" in deployment.rq("info")
    deployment.start_worker(lease=1)
    deployment.rq("info")
    wait_for(lambda: len(deployment.stream("engine")) >= len(POINTS), "every result")

    release.set()
    if stop == signal.SIGSTOP:
        (tmp_path / "release").touch()
        victim.signal(signal.SIGCONT)
        victim.signal(signal.SIGTERM)
        assert victim.process.wait(60) == 0
        assert victim.events("call") == []
        assert {event["id"] for event in victim.events("lease lost")} == set(POINTS) - {
            "before-claim"
        }

    results = deployment.stream("engine")
    requests = Counter(request.path[1:] for request in upstream.seen)
    assert len(results) == len(POINTS)
    assert {
        result["id"]: (result["response"] or result["error"]["code"], requests[result["id"]])
        for result in results
    } == POINTS
    assert not any(result["error"]["retryable"] for result in results if result["error"])
    first, again = (seen for seen in upstream.seen if seen.path == "/during-post-with-key")
    assert (first.body, first.headers.items()) == (again.body, again.headers.items())
    for point in POINTS:
        job = queue.fetch_job(point)
        assert (job.get_status(), len(job.results())) == ("finished", 1)
    assert "0 executing, 10 finished, 0 failed" in deployment.rq("info")


def test_a_charge_that_outlives_its_worker_is_reported_as_paid(deployment, upstream):
    charged = threading.Event()

    def charge(_):
        if len(upstream.seen) == 1:
            charged.wait(100)
        return Answer(status=201 if charged.is_set() else 409)

    upstream.routes["/"] = charge
    source = f"""
        const headers = {{ "Idempotency-Key": call.idempotencyKey }};
        return {{ response: (await fetch("{upstream.url}/", {{ method: "POST", headers }})).ok }};
    """
    worker = deployment.start_worker(lease=0.4)
    with deployment.client() as client:
        call_id = client.submit(inline(source))
        wait_for(lambda: upstream.seen)
        worker.kill()
        deployment.start_worker(lease=2)
        wait_for(lambda: len(upstream.seen) >= 3, "a second resend")
        charged.set()
        assert client.result(call_id).response is True


def test_the_third_crash_ends_a_call(deployment, upstream):
    release = threading.Event()
    upstream.routes["/"] = lambda _: Answer(release.wait(100))
    with deployment.client() as client:
        call_id = client.submit(inline(f"await fetch('{upstream.url}/')"))
        for crashes in (1, 2, 3):
            worker = deployment.start_worker(lease=0.4)
            wait_for(lambda crashes=crashes: len(upstream.seen) == crashes)
            worker.kill()
        deployment.start_worker(lease=0.4)
        assert client.result(call_id).error.code == "internal"
    release.set()
    assert len(upstream.seen) == 3
    job = Records(deployment).get(call_id)
    assert (job.error.code, job.attempts) == ("internal", 4)


def test_a_redis_restart_is_waited_out(tmp_path, upstream):
    release = threading.Event()
    upstream.routes["/first"] = lambda _: Answer(release.wait(100))
    source = f"""
        await fetch('{upstream.url}/first', {{method: 'POST'}});
        await fetch('{upstream.url}/second', {{method: 'POST'}});
    """
    with deploy(tmp_path, durable=True) as deployment, deployment.client() as client:
        worker = deployment.start_worker(lease=0.5)
        results = []
        caller = threading.Thread(target=lambda: results.append(client.call(inline(source))))
        caller.start()
        wait_for(lambda: upstream.seen)
        deployment.server.kill()
        release.set()
        worker.wait_for_events("redis unavailable")
        assert [request.path for request in upstream.seen] == ["/first"]
        deployment.server.start()
        caller.join(60)
        assert [result.status for result in results] == ["ok"]
        assert [request.path for request in upstream.seen] == ["/first", "/second"]
        assert [line["attempt"] for line in worker.wait_for_events("call")] == [1]
        assert "may forget" not in worker.log_path.read_text()


def test_a_step_whose_reply_was_lost_can_be_sent_again(deployment, upstream):
    release = threading.Event()
    hold_first_request(upstream, "/get", release)
    post = f"await fetch('{upstream.url}/post', {{method: 'POST'}});"
    orphan = inline(f"await fetch('{upstream.url}/get');", replyTo={"stream": "engine"})
    call = inline(
        post + f"await fetch('{upstream.url}/hold');", id="a", replyTo={"stream": "engine"}
    )
    hold_first_request(upstream, "/hold", release)
    with deployment.client() as client:
        victim = deployment.start_worker(lease=0.4)
        client.submit(orphan)
        wait_for(lambda: upstream.seen)
        victim.kill()
        worker = deployment.start_worker(
            launcher=("-m", "tests.support.programs.repeating_worker"), lease=2
        )
        client.submit(call)
        wait_for(lambda: len(upstream.seen) == 4)
        journal_length = partial(deployment.redis.llen, "flowcall:journal:a")
        wait_for(lambda: journal_length() >= 2, "the outcome, which a GET does not wait for")
        assert journal_length() == 2  # the intent and the outcome
        release.set()
        assert client.result("a").status == client.call(call).status == "ok"
    lines = worker.wait_for_events("call", 2)
    assert sorted(line["attempt"] for line in lines) == [1, 2]
    assert worker.events("lease lost") == []
    assert len(deployment.stream("engine")) == 3  # the repeated call asked for its result again
    assert [request.path for request in upstream.seen].count("/post") == 1
