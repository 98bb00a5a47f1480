"""A result is posted to its call's `replyTo` URL, signed, until it has arrived."""

import json
import signal
import threading
import time
import uuid
from datetime import datetime

import pytest
from standardwebhooks import WebhookVerificationError

from flowcall.store.calls.deliveries import MOST_FOR_A_HOST
from tests.support.http import KEYS, metrics, ok, problem, serve_api
from tests.support.queue import KEY, deploy, inline
from tests.support.servers.webhooks import (
    NEXT_SECRET,
    SECRET,
    delivery_of,
    in_turn,
    posted,
    verified,
)
from tests.support.upstream import Answer, Upstream
from tests.support.waiting import wait_for

ONE = "return { response: 1 };"
LATER = Answer(status=503, headers=[("retry-after", "600")])


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """It has a Redis of its own, whose deliveries are this module's."""
    settings = {"webhook_secret": f"{NEXT_SECRET},{SECRET}", "metrics_port": 0, "lease": 30}
    with deploy(tmp_path_factory.mktemp("webhooks")) as deployment, serve_api(deployment) as api:
        deployment.start_worker(**settings)
        yield api


@pytest.fixture(scope="module")
def client(api):
    with api.deployment.client() as client:
        yield client


def to(receiver, path="/results", source=ONE, declare=None, **call):
    call = {"id": uuid.uuid4().hex, "replyTo": {"url": receiver.url + path}, **call}
    return inline(source, declare, **call)


def outcomes(delivery):
    return [one["status"] or one["error"] for one in delivery["tries"]]


def erase(api, **subject):
    return ok(api.oncall.post("/v1/erasures", json=subject))


def test_the_official_verifier_accepts_the_result_under_either_secret(api, client, upstream):
    static = {"staticParameters": {"properties": {"key": {"secret": True}}}}
    call = to(upstream, source="return { response: `é ${staticParameters.key}` };", declare=static)
    call["replyTo"] = {"url": f"{upstream.url}/results?a=%2F", "stream": call["id"]}
    result = client.call({**call, "staticParameters": {"key": "sk-live-123456789"}})

    (request,) = posted(upstream, "/results")
    assert verified(request) == verified(request, NEXT_SECRET) == result.to_wire()
    assert api.deployment.stream(call["id"]) == [result.to_wire()]
    assert result.response == "é [secret]"
    assert (request.method, request.target) == ("POST", "/results?a=%2F")
    assert request.headers["content-type"] == "application/json"
    with pytest.raises(WebhookVerificationError):
        verified(request, "whsec_" + "A" * 32)

    delivery = delivery_of(api, call["id"], "delivered")
    assert (delivery["id"], outcomes(delivery)) == (request.headers["webhook-id"], [200])
    assert not api.deployment.redis.keys(f"*{delivery['id']}*")


def test_a_retry_has_the_same_id_and_body_and_a_new_timestamp(api, client, upstream):
    upstream.routes["/results"] = in_turn(Answer(status=307, headers=[("location", "/moved")]))
    call_id = client.submit(to(upstream))
    assert outcomes(delivery_of(api, call_id, "delivered")) == [307, 200]
    first, second = upstream.seen
    assert (first.path, second.path) == ("/results", "/results")
    assert verified(first) == verified(second)
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert int(first.headers["webhook-timestamp"]) < int(second.headers["webhook-timestamp"])


def test_every_kind_of_result_is_posted(api, client, upstream):
    past = {"deadline": "2020-01-01T00:00:00Z"}
    calls = {
        "exception": to(upstream, source="throw new Error('no');"),
        "expired": to(upstream, **past),
        "invalid_call": to(upstream, misspelt=1),
        "function_not_found": {**to(upstream), "function": "absent"},
        "paused": to(upstream, source="await reply('Sure?');"),
        "ok": to(upstream, source="await sleep(1100);", declare={"background": True}),
        "cancelled": to(upstream, source="await sleep(50000);"),
    }
    for call in calls.values():
        api.deployment.stock_queue().enqueue("flowcall.execute", call)
    assert wait_for(lambda: client.cancel(calls["cancelled"]["id"]))
    results = [verified(request) for request in posted(upstream, "/results", len(calls))]
    ended = {(one["error"] or {}).get("code", one["status"]): one["id"] for one in results}
    assert ended == {kind: call["id"] for kind, call in calls.items()}


def test_a_memory_that_is_stored_in_pieces_is_posted_whole(api, client, upstream):
    talk = "for (;;) await reply(crypto.getRandomValues(new Uint8Array(9)).join());"
    source = f"await fetch('{upstream.url}/long'); {talk}"
    upstream.routes["/long"] = Answer("".join(uuid.uuid4().hex for _ in range(6000)))
    paused = client.call(inline(source))
    resumed = client.call(
        to(upstream, source=source, resume={"memory": paused.memory, "text": "a"})
    )
    assert api.deployment.redis.keys("flowcall:pieces:1:memory:*")
    assert verified(posted(upstream, "/results")[0]) == resumed.to_wire()


def test_repeats_share_a_webhook_id_and_each_url_has_its_own(api, client, upstream):
    release = threading.Event()
    upstream.routes["/work"] = lambda _: Answer(release.wait(60))
    call = to(upstream, "/a", f"await fetch('{upstream.url}/work', {{ method: 'POST' }});")
    del call["replyTo"]

    def send(path, **changes):
        client.submit({**call, "replyTo": {"url": upstream.url + path}, **changes})

    client.submit(call)
    posted(upstream, "/work")
    for path in ("/a", "/a", "/b"):
        send(path)
    repeats = api.deployment.workers[0].events
    wait_for(lambda: [one["id"] for one in repeats("call repeated")].count(call["id"]) == 3)
    release.set()

    def states():
        job = api.oncall.get(f"/v1/jobs/{call['id']}").json()
        return [(one["state"], len(one["tries"])) for one in job.get("deliveries", [])]

    wait_for(lambda: states() == [("delivered", 1)] * 2)
    send("/a")
    send("/c")
    wait_for(lambda: states() == [("delivered", 2), ("delivered", 1), ("delivered", 1)])
    send("/a", parameters={"another": "call"})

    first, again, conflict = posted(upstream, "/a", 3)
    (b,), (c,) = posted(upstream, "/b"), posted(upstream, "/c")
    assert first.body == again.body == b.body == c.body
    assert verified(conflict)["error"]["code"] == "id_conflict"
    assert first.headers["webhook-id"] == again.headers["webhook-id"]
    assert len({one.headers["webhook-id"] for one in (first, conflict, b, c)}) == 4
    assert len(posted(upstream, "/work")) == 1


def test_on_call_finds_what_has_not_arrived_and_sends_it_again(api, client, upstream, cli):
    upstream.routes["/gone/t0ken-in-path"] = in_turn(Answer(status=410))
    upstream.routes["/busy"] = in_turn(LATER)
    source = "return { response: 'only' + 'sealed' };"
    stock = to(upstream, "/gone/t0ken-in-path", source)
    job = api.deployment.stock_queue().enqueue("flowcall.execute", stock)
    gone = delivery_of(api, stock["id"], "failed")
    busy = delivery_of(api, client.submit(to(upstream, "/busy?key=t0ken-in-query")), "pending")
    assert (outcomes(gone), gone["nextTryAt"], outcomes(busy)) == ([410], None, [503])
    assert 590 < datetime.fromisoformat(busy["nextTryAt"]).timestamp() - time.time() < 670

    listed = ok(api.oncall.get("/v1/deliveries"))
    assert gone in listed["failed"]
    assert busy in listed["pending"]
    worker, host = api.deployment.workers[0], upstream.url.removeprefix("http://")
    origin = f"http://127.0.0.1:{worker.events('worker started')[0]['metrics_port']}"
    wait_for(lambda: metrics(api, origin)["flowcall_deliveries", "failed"] == listed["failedCount"])
    tries = "flowcall_delivery_tries_total", host, "failed", "410"
    assert wait_for(lambda: metrics(api, origin).get(tries)) == 1
    (line,) = worker.wait_for_events("delivery", delivery=gone["id"])
    assert (line["level"], line["id"], line["host"]) == ("error", stock["id"], host)

    def run(*arguments):
        return cli("jobs", *arguments, url=api.url, api_key=KEYS["oncall"])

    shown, table = run("show", stock["id"]).stdout, run("deliveries").stdout
    assert f"failed: {gone['id']} to {host}" in shown
    assert all(word in table for word in (gone["id"], busy["id"], stock["id"], "410", "503"))
    job.delete()
    stored = api.deployment.everything_stored()
    assert "onlysealed" not in stored
    assert "t0ken" not in stored + shown + table + worker.log_path.read_text() + json.dumps(listed)

    done = run("resend", gone["id"], "msg_unknown", busy["id"])
    assert (done.returncode, "msg_unknown" in done.stderr) == (1, True)
    assert outcomes(delivery_of(api, gone["jobId"], "delivered")) == [410, 200]
    assert outcomes(delivery_of(api, busy["jobId"], "delivered")) == [503, 200]
    problem(api.oncall.post(f"/v1/deliveries/{gone['id']}/resend"), 404)


def test_erasure_removes_deliveries_and_an_erased_call_posts_a_bare_result(api, client, upstream):
    upstream.routes.update({"/busy": LATER, "/gone": Answer(status=410)})
    name = uuid.uuid4().hex
    tagging = to(upstream, "/busy", f"tag('person', '{name}');")
    others = to(upstream, "/busy", conversationId=f"not-{name}")
    held = [delivery_of(api, client.submit(call), "pending") for call in (tagging, others)]
    client.submit({**tagging, "replyTo": {"url": f"{upstream.url}/gone"}})
    wait_for(lambda: posted(upstream, "/gone"))
    assert erase(api, tag={"name": "person", "value": name})["deliveries"] == 2
    stored = api.deployment.everything_stored()
    assert [one["id"] in stored for one in held] == [False, True]

    source = f"await fetch('{upstream.url}/began'); await sleep(50000);"
    running = client.submit(to(upstream, source=source, conversationId=name))
    posted(upstream, "/began")
    api.deployment.rq("suspend")
    try:
        worker = f"rq:worker:{api.deployment.workers[0].name}"
        wait_for(lambda: api.deployment.redis.hget(worker, "state") == b"suspended")
        queued = client.submit(to(upstream, conversationId=name))
        erase(api, conversationId=name)
    finally:
        api.deployment.rq("resume")
    results = [verified(request) for request in posted(upstream, "/results", 2)]
    assert {one["id"]: (one["error"]["code"], one["conversationId"]) for one in results} == {
        running: ("cancelled", None),
        queued: ("cancelled", None),
    }


def test_a_receiver_that_hangs_holds_up_no_call_and_no_other_receiver(api, client, upstream):
    release, count = threading.Event(), MOST_FOR_A_HOST + 8
    with Upstream() as hanging:
        hanging.routes["/results"] = lambda _: Answer(release.wait(60))
        for call_id in [client.submit({**to(hanging), "function": "none"}) for _ in range(count)]:
            client.result(call_id)
        posted(hanging, "/results", MOST_FOR_A_HOST)
        delivery_of(api, client.submit(to(upstream)), "delivered")
        assert len(hanging.seen) == MOST_FOR_A_HOST
        release.set()
        assert len({verified(one)["id"] for one in posted(hanging, "/results", count)}) == count


def test_a_delivery_outlives_workers_and_the_rotation_of_both_secrets(deployment, upstream):
    release = threading.Event()
    upstream.routes["/results"] = lambda _: Answer(release.wait(60))
    victim = deployment.start_worker(webhook_secret=SECRET, lease=1)
    with deployment.client() as client:
        client.call(call := to(upstream))
        posted(upstream, "/results")
        time.sleep(1.5)
        assert len(upstream.seen) == 1, "its lease is renewed while the receiver thinks"
        victim.kill()
        release.set()
        for marker in deployment.redis.hkeys("flowcall:keys:1"):  # rather than wait for it to end
            if marker.startswith(b"running"):
                deployment.redis.hdel("flowcall:keys:1", marker)
        keys = f"the next key that is long enough,{KEY}"
        heir = deployment.start_worker(webhook_secret=NEXT_SECRET, key=keys, lease=1)
        heir.wait_for_events("delivery")
        client.call(call)
    heir.signal(signal.SIGTERM)
    assert heir.process.wait(60) == 0
    first, *later = upstream.seen
    assert [verified(one, NEXT_SECRET) for one in later] == [verified(first)] * 2
    assert len({one.headers["webhook-id"] for one in upstream.seen}) == 1
    assert deployment.redis.keys("flowcall:deliver*") + deployment.redis.keys("*receivers*") == []


def test_a_call_whose_result_cannot_be_posted_does_not_run(deployment, upstream):
    def refusal(url):
        call = inline(f"await fetch('{upstream.url}/charge');", replyTo={"url": url})
        result = client.call(call)
        assert result.error.code == "invalid_call"
        return result

    with serve_api(deployment) as api, deployment.client() as client, Upstream() as unlisted:
        allowed = upstream.url.removeprefix("http://")
        worker = deployment.start_worker(allow_private=allowed, webhook_give_up=1.2)
        unsigned = refusal(upstream.url)
        assert "no FLOWCALL_WEBHOOK_SECRET" in unsigned.error.message
        assert set(outcomes(delivery_of(api, unsigned.id, "failed", tries=2))) == {"no_secret"}
        worker.kill()

        deployment.start_worker(allow_private=allowed, webhook_secret=SECRET)
        for url in (unlisted.url, unlisted.url.replace("127.0.0.1", "localhost")):
            result = refusal(url)
            assert "FLOWCALL_ALLOW_PRIVATE does not list it" in result.error.message
            assert outcomes(delivery_of(api, result.id, "failed")) == ["egress"]
        assert "host or port" in refusal("http://127.0.0.1:99999/").error.message
        assert "must start with http" in refusal("example/results").error.message
    assert upstream.seen == unlisted.seen == []


def test_a_full_redis_still_delivers_resends_and_erases(deployment, upstream):
    upstream.routes.update({"/once": in_turn(Answer(status=410)), "/busy": LATER})
    with serve_api(deployment) as api, deployment.client() as client:
        once = client.submit(to(upstream, "/once"))
        busy = client.submit(to(upstream, "/busy", conversationId="c"))
        deployment.redis.config_set("maxmemory", 1)
        deployment.start_worker(webhook_secret=SECRET)
        ok(api.oncall.post(f"/v1/deliveries/{delivery_of(api, once, 'failed')['id']}/resend"))
        delivery_of(api, once, "delivered")
        delivery_of(api, busy, "pending")
        assert erase(api, conversationId="c")["deliveries"] == 1


def test_a_result_that_a_failover_loses_is_posted_again_under_the_same_id(pair, upstream, gate):
    pair.deployment.start_worker(webhook_secret=SECRET, lease=1)
    with pair.deployment.client() as client:
        client.submit(to(upstream, source=f"await fetch('{upstream.url}/gate');"))
    posted(upstream, "/gate")
    pair.catch_up()
    pair.link.flowing.clear()
    gate.set()
    posted(upstream, "/results")
    pair.fail_over()
    first, second, *_ = posted(upstream, "/results", 2)
    assert len(posted(upstream, "/gate")) == 2
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert verified(first)["id"] == verified(second)["id"]
