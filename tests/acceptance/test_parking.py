"""Background calls that only wait are held by no worker, and any worker goes on with them."""

import json
import signal
import threading
import time
from datetime import datetime

import pytest

from flowcall import ResultTimeoutError
from tests.support.http import PUBLIC_URL, metrics, ok, problem, serve_api
from tests.support.queue import KEY, inline
from tests.support.scenarios.callbacks import ANSWER, hook_path, hooked, sent_by, wait_until_parked
from tests.support.upstream import Answer
from tests.support.waiting import wait_for

DAY_MS = 86_400_000


def background(source, timeout_ms=600_000, **call):
    return inline(source, {"background": True, "limits": {"timeoutMs": timeout_ms}}, **call)


@pytest.fixture(scope="module")
def client(api):
    with api.deployment.client() as client:
        yield client


def test_parked_calls_take_no_place_and_go_on_as_they_began(deployment, upstream):
    def publish(version):
        then = f"await hook.wait(); return {{ response: [{version}, staticParameters.edition] }};"
        function = hooked(upstream, then)["function"]
        static = {"properties": {"edition": {}}}
        deployment.publish({**function, "name": "check", "staticParameters": static})
        deployment.set_static("line", {"edition": version})

    publish(1)
    first = deployment.start_worker(concurrency=1, public_url=PUBLIC_URL)
    with serve_api(deployment) as api, deployment.client() as client:
        call = {"function": "check", "flowId": "line", "replyTo": {"stream": "engine"}}
        ids = [client.submit({**call, "id": f"parked-{number}"}) for number in range(3)]
        for call_id in ids:
            wait_until_parked(deployment.redis, call_id)
        assert client.call(inline("return { response: 1 };")).response == 1
        assert not deployment.redis.exists("flowcall:leases:flowcall", "rq:wip:flowcall")
        joined = deployment.stock_queue().enqueue("flowcall.execute", {**call, "id": ids[0]})
        first.wait_for_events("call repeated")

        first.kill()
        publish(2)
        for call_id in ids:
            assert api.anonymous.post(hook_path(upstream, call_id)).status_code == 200
        deployment.start_worker(concurrency=1, public_url=PUBLIC_URL)
        results = [client.result(call_id) for call_id in ids]
    assert [result.response for result in results] == [[1, 1]] * 3
    assert all(result.timing.parked_ms > 0 for result in results)
    assert joined.return_value(refresh=True)["response"] == [1, 1]
    assert [len(sent_by(upstream, call_id)) for call_id in ids] == [1] * 3
    assert sorted(result["id"] for result in deployment.stream("engine")) == ids
    assert deployment.redis.keys("flowcall:parked*") + deployment.redis.keys("*:running*") == []


def test_a_request_that_came_in_time_beats_a_time_out_that_no_worker_saw(deployment, upstream):
    then = "return { response: await hook.wait({ timeoutMs: 4000 }).then(() => 'came', String) };"
    worker = deployment.start_worker(public_url=PUBLIC_URL)
    with serve_api(deployment) as api, deployment.client() as client:
        early, late = (client.submit(hooked(upstream, then)) for _ in range(2))
        due = max(wait_until_parked(deployment.redis, call_id) for call_id in (early, late))
        worker.kill()
        api.anonymous.post(hook_path(upstream, early))
        wait_for(lambda: time.time() * 1000 > due + 100)
        api.anonymous.post(hook_path(upstream, late))
        with pytest.raises(ResultTimeoutError, match="Check that a `flowcall worker` serves"):
            client.result(late, timeout=0)
        deployment.start_worker(public_url=PUBLIC_URL)
        assert client.result(early).response == "came"
        assert client.result(late).response.startswith("TimeoutError: No request came")


@pytest.mark.parametrize("is_background", [True, False])
def test_a_callback_survives_its_workers_death(deployment, upstream, is_background):
    """Only safe requests are made, so nothing but the callback has the journal stored."""
    release = threading.Event()
    upstream.routes["/notify"] = lambda _: Answer(release.wait(60))
    source = f"""const hook = await callback();
        await fetch("{upstream.url}/notify?to=" + hook.url);
        return {{ response: await (await hook.wait()).text() }};"""
    victim = deployment.start_worker(public_url=PUBLIC_URL, lease=1)
    with serve_api(deployment) as api, deployment.client() as client:
        call_id = client.submit(background(source) if is_background else inline(source))
        url = wait_for(lambda: upstream.seen)[0].query["to"]
        api.anonymous.post(url.removeprefix(PUBLIC_URL), content="kept")
        victim.kill()
        release.set()
        deployment.start_worker(public_url=PUBLIC_URL, lease=1)
        assert client.result(call_id).response == "kept"
    assert {request.query["to"] for request in upstream.seen} == {url}


def test_a_stopping_worker_parks_even_short_waits(deployment, upstream):
    source = f"while (!(await (await fetch('{upstream.url}/done')).json())) await sleep(900);"
    upstream.routes["/done"] = Answer(False)
    worker = deployment.start_worker()
    with deployment.client() as client:
        call_id = client.submit(background(source))
        wait_for(lambda: upstream.seen)
        worker.signal(signal.SIGTERM)
        assert worker.process.wait(60) == 0
        wait_until_parked(deployment.redis, call_id)
        upstream.routes["/done"] = Answer(True)
        deployment.start_worker()
        assert client.result(call_id).status == "ok"


def test_a_hanging_request_does_not_hold_a_place_for_long(deployment, upstream):
    deployment.start_worker(max_timeout_ms=1000)
    source = f"await sleep(1100); await fetch('{upstream.url}/?delay=30', {{ method: 'POST' }});"
    with deployment.client() as client:
        error = client.call(background(source)).error
    assert error.code == "outcome_unknown"
    assert "took over 1,000 ms" in error.message


def test_wakes_are_not_counted_as_deaths_and_do_not_pile_up(api, client, upstream):
    then = "for (let i = 0; i < 6; i++) console.log(await (await hook.wait()).text());"
    call_id = client.submit(hooked(upstream, then))
    redis, path = api.deployment.redis, hook_path(upstream, call_id)
    for number in range(6):
        wait_for(
            lambda: (redis.zscore("flowcall:parked:flowcall", call_id) or 0) > time.time() * 1000
        )
        assert number == 0 or redis.llen(f"flowcall:journal:{call_id}") == 1
        api.anonymous.post(path, content=str(number))
    assert [line.message for line in client.result(call_id).logs] == list("012345")


def test_sleeps_and_the_time_limit_go_on_while_it_is_parked(client):
    source = "const began = Date.now(); await sleep(1200); return { response: Date.now() - began };"
    slept = client.submit(background(source))
    cut = client.submit(background("console.log('before'); await sleep(1e10);", timeout_ms=3000))
    assert client.result(slept).response >= 1200
    assert client.result(slept).timing.parked_ms > 0
    result = client.result(cut)
    assert result.error.code == "timeout"
    assert "(timeoutMs, 3,000 ms) while waiting for a timer" in result.error.message
    assert [line.message for line in result.logs] == ["before"]


@pytest.mark.parametrize("by", ["id", "conversation_id"])
def test_a_month_long_wait_is_kept_and_can_be_cancelled(api, client, upstream, by):
    call = hooked(upstream, "await sleep(29 * 86_400_000);", timeout_ms=30 * DAY_MS)
    call_id = client.submit({**call, "conversationId": call["id"]})
    redis = api.deployment.redis
    wait_until_parked(redis, call_id)
    assert client.call(inline("", conversationId=call_id)).status == "ok"
    name = redis.hget(f"flowcall:running:{call_id}", "callbacks").split()[0].decode()
    envelope = json.loads(redis.hget(f"flowcall:running:{call_id}", "jobs"))[0]["id"]
    for key in (f"{kind}:{call_id}" for kind in ("running", "journal", "running-in")):
        assert redis.pttl(f"flowcall:{key}") > 29 * DAY_MS
    assert min(map(redis.pttl, [f"flowcall:callback:{name}", f"rq:job:{envelope}"])) > 29 * DAY_MS

    assert client.cancel(**{by: call_id}) == 1
    error = client.result(call_id).error
    assert (error.code, error.sent) == ("cancelled", [f"POST {upstream.url}/{call_id}"])
    problem(api.anonymous.post(hook_path(upstream, call_id)), 410)


def test_a_wait_that_ends_first_says_that_the_call_is_parked(api, client, upstream):
    call = hooked(upstream)
    wait_until_parked(api.deployment.redis, client.submit(call))
    with pytest.raises(ResultTimeoutError, match="It is parked") as raised:
        client.result(call["id"], timeout=0)
    assert raised.value.parked
    detail = problem(api.engine.post("/v1/calls?timeout=0.2", json=call), 504)["detail"]
    assert (f"GET /v1/calls/{call['id']}" in detail, "worker" in detail) == (True, False)
    api.anonymous.post(hook_path(upstream, call["id"]), content="late")
    assert client.call(call).response == "late"
    assert len(sent_by(upstream, call["id"])) == 1


def test_a_request_is_acknowledged_only_when_the_replica_has_it(pair, upstream):
    settings = {"redis_replicas": 1, "public_url": PUBLIC_URL, "lease": 1}
    with (
        serve_api(pair.deployment, start_worker=True, **settings) as api,
        pair.deployment.client() as client,
    ):
        call_id = client.submit(hooked(upstream, "await sleep(500_000);"))
        wait_until_parked(pair.master, call_id)
        pair.link.flowing.clear()
        path = hook_path(upstream, call_id)
        assert "replicas" in problem(api.anonymous.post(path, content="paid"), 503)["detail"]
        pair.link.flowing.set()
        assert api.anonymous.post(path, content="paid").status_code == 200


def test_on_call_sees_what_is_parked_and_a_full_redis_still_wakes_it(deployment, upstream, cli):
    settings = {"start_worker": True, "public_url": PUBLIC_URL}
    with serve_api(deployment, **settings) as api, deployment.client() as client:
        waiting = client.submit(hooked(upstream, conversationId="c1", flowId="line"))
        sleeping = client.submit(background("await sleep(60_000);"))
        for call_id in (waiting, sleeping):
            wait_until_parked(deployment.redis, call_id)

        def listed(**query):
            page = ok(api.oncall.get("/v1/parked", params=query))
            return [(one["id"], one["waitsFor"]) for one in page["calls"]], page["more"]

        assert listed() == ([(sleeping, "timer"), (waiting, "callback")], False)
        assert listed(limit=1, function="under_test") == ([(sleeping, "timer")], True)
        assert listed(conversation="c1") == listed(flow="line") == ([(waiting, "callback")], False)
        assert listed(function="under_test@2") == ([], False)
        summary = cli("jobs", "summary", redis_url=deployment.url, key=KEY).stdout
        assert "0 running, 0 waiting, 2 parked." in summary
        rows = cli("jobs", "parked", redis_url=deployment.url, key=KEY).stdout.splitlines()
        assert sleeping in rows[1]
        assert "for a callback, up to" in rows[2]
        refusal = problem(api.oncall.get(f"/v1/jobs/{waiting}"), 404)
        assert (refusal["code"], refusal["parked"]["conversationId"]) == ("parked", "c1")
        problem(api.author.get(f"/v1/jobs/{waiting}"), 403)

        deployment.workers[0].kill()
        deployment.redis.config_set("maxmemory", 1)
        path = hook_path(upstream, waiting)
        problem(api.anonymous.post(path, content=bytes(100_000)), 503)
        assert api.anonymous.post(path, content="small").status_code == 200
        gauges = metrics(api)
        assert [gauges[f"flowcall_queue_{one}", "flowcall"] for one in ("parked", "overdue")] == [
            2,
            1,
        ]
        deployment.start_worker()
        assert client.result(waiting).response == "small"
        deployment.redis.config_set("maxmemory", 0)
        job = ok(api.oncall.get(f"/v1/jobs/{waiting}"))
        started, ended = (datetime.fromisoformat(job[key]) for key in ("startedAt", "endedAt"))
        assert (ended - started).total_seconds() * 1000 >= job["timing"]["parkedMs"] > 0
        assert ok(api.oncall.get("/v1/jobs"))["jobs"][0]["timing"] == job["timing"]


def test_a_failover_that_loses_a_new_callback_has_it_opened_again(pair, upstream, gate):
    failed_over = threading.Event()
    upstream.routes["/second-gate"] = lambda _: Answer(failed_over.wait(60))
    source = f"""await fetch("{upstream.url}/gate");
        const hook = await callback();
        await fetch("{upstream.url}/second-gate");
        await fetch(`{upstream.url}/${{call.id}}`, {{ method: "POST", body: hook.url }});
        return {{ response: await (await hook.wait()).text() }};"""
    with (
        serve_api(pair.deployment, start_worker=True, public_url=PUBLIC_URL) as api,
        pair.deployment.client() as client,
    ):
        call_id = client.submit(background(source))
        wait_for(lambda: upstream.seen)
        pair.catch_up()
        pair.link.flowing.clear()
        gate.set()
        wait_for(lambda: len(upstream.seen) == 2)
        pair.fail_over()
        assert not pair.master.keys("flowcall:callback:*")
        failed_over.set()
        path = hook_path(upstream, call_id)
        wait_for(lambda: api.anonymous.post(path, content="kept").status_code == 200)
        assert client.result(call_id).response == "kept"


def test_a_call_that_is_parked_across_a_failover_is_woken_by_its_callback(pair, upstream, gate):
    """The worker begins to wait on the old master, and parks the call on the new one."""
    then = f"await fetch('{upstream.url}/gate'); {ANSWER}"
    settings = {"redis_replicas": 1, "public_url": PUBLIC_URL}
    with (
        serve_api(pair.deployment, start_worker=True, **settings) as api,
        pair.deployment.client() as client,
    ):
        call_id = client.submit(hooked(upstream, then))
        wait_for(lambda: len(upstream.seen) == 2)
        [callback] = pair.master.keys("flowcall:callback:*")
        pair.catch_up()
        pair.link.flowing.clear()
        gate.set()
        wait_for(lambda: pair.master.hexists(callback, "awaited"))
        pair.fail_over()
        wait_until_parked(pair.master, call_id)
        path = hook_path(upstream, call_id)
        wait_for(lambda: api.anonymous.post(path, content="came").status_code == 200)
        assert client.result(call_id, timeout=20).response == "came"
