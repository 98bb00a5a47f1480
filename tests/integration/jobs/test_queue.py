"""Calls through a real Redis and a real worker, by every way in."""

import asyncio
import json
import pickle
import subprocess
import sys
import threading
import uuid
import zlib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import rq
from rq.job import Job
from rq.webhook import Webhook

import flowcall
from flowcall.exceptions import NotFoundError
from tests.support.queue import inline
from tests.support.records import Records
from tests.support.upstream import Answer
from tests.support.waiting import wait_for

ECHO = {"parameters": {"properties": {"value": {}}}}


def echo(value, **call):
    return inline("return {response: parameters.value}", ECHO, parameters={"value": value}, **call)


def job_data(call):
    return json.dumps(["flowcall.execute", None, [call], {}])


def enqueue_plainly(served, data, **fields):
    job_id = uuid.uuid4().hex
    served.redis.hset(f"rq:job:{job_id}", mapping={"data": data, "status": "queued", **fields})
    served.redis.rpush("rq:queue:flowcall", job_id)
    return job_id


def outcome(served, job_id):
    wait_for(lambda: served.redis.exists(f"rq:results:{job_id}"))
    job = Job.fetch(job_id, connection=served.stock_queue().connection, serializer="json")
    return job, job.latest_result()


def test_client_takes_a_dict_or_a_model(queue_client):
    call = echo("Zoë 😀", conversationId="conv-1")
    for form in (call, flowcall.Call.model_validate(call)):
        result = queue_client.call(form)
        assert (result.status, result.response) == ("ok", "Zoë 😀")
        assert result.conversation_id == "conv-1"


def test_any_client_can_fetch_a_submitted_calls_result(served, queue_client):
    call_id = queue_client.submit(echo(7, id=uuid.uuid4().hex))
    with served.client() as other:
        assert other.result(call_id).response == 7
    assert queue_client.result(call_id).id == call_id
    with pytest.raises(NotFoundError, match="never-sent"):
        queue_client.result("never-sent")


@pytest.mark.parametrize(
    ("call", "code"),
    [
        ({"function": "nowhere"}, "function_not_found"),
        ({"function": "a b"}, "invalid_call"),
        ({"function": "f", "id": "not an id"}, "invalid_call"),
        ({"function": "f", "paramters": {}}, "invalid_call"),
        ([1], "invalid_call"),
        (echo({1, 2}), "invalid_call"),
        (echo(float("nan")), "invalid_call"),
        (echo("x" * 2_000_000), "limit_exceeded"),
        (echo("x" * 17_000_000), "limit_exceeded"),
        (inline("throw new Error('no')"), "exception"),
        (echo(1, deadline="2020-01-01T00:00:00Z"), "expired"),
    ],
)
def test_a_failure_is_a_result(queue_client, call, code):
    assert queue_client.call(call).error.code == code


def test_threads_share_a_client(queue_client):
    with ThreadPoolExecutor(8) as threads:
        results = threads.map(lambda n: queue_client.call(echo(n)).response, range(24))
        assert list(results) == list(range(24))


async def test_hundreds_of_async_calls_share_two_connections(served):
    named = f"{served.url}{'&' if '?' in served.url else '?'}client_name=hundreds"
    async with flowcall.AsyncClient(named) as client:
        results = await asyncio.gather(*(client.call(echo(n)) for n in range(300)))
        assert [result.response for result in results] == list(range(300))
        assert [one["name"] for one in served.redis.client_list()].count("hundreds") in (1, 2)
        call_id = await client.submit(inline("await sleep(50); return {response: 1}"))
        first, second = await asyncio.gather(client.result(call_id), client.result(call_id))
        assert first.response == second.response == 1


def test_one_worker_waits_on_100_requests_at_once(queue_client, upstream):
    everyone = threading.Barrier(100)
    upstream.routes["/"] = lambda _: Answer(str(everyone.wait(50)))
    call = inline(f"return {{response: await (await fetch('{upstream.url}/')).json()}}")
    ids = [queue_client.submit(call) for _ in range(100)]
    assert sorted(queue_client.result(call_id).response for call_id in ids) == list(range(100))


def test_a_client_loads_neither_v8_nor_aiohttp(served):
    script = (
        "import sys, flowcall\n"
        f"assert flowcall.Client({served.url!r}).call({echo(1)!r}).response == 1\n"
        "print(*{'py_mini_racer', 'aiohttp', 'flowcall.runtime', 'rq'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_stock_rq_gets_the_result_as_the_return_value(served):
    queue = served.stock_queue()
    job = queue.enqueue("flowcall.execute", echo(5), result_ttl=77)
    assert job.latest_result(timeout=4) or wait_for(job.latest_result)
    assert (job.return_value()["id"], job.return_value()["response"]) == (job.id, 5)
    assert job.get_status() == "finished"
    assert 0 < served.redis.ttl(job.key) <= 77
    by_keyword = queue.enqueue("flowcall.execute", call=echo(float("nan")))
    assert wait_for(by_keyword.return_value)["error"]["code"] == "invalid_call"


def test_a_finished_job_takes_little_memory_and_expires(served):
    job_id = enqueue_plainly(served, job_data(echo(1)))
    outcome(served, job_id)
    keys = [f"rq:job:{job_id}", f"rq:results:{job_id}"]
    assert sum(served.redis.memory_usage(key, samples=0) for key in keys) < 2500
    assert all(0 < served.redis.ttl(key) <= 500 for key in keys)


def test_a_job_with_thousands_of_fields_finishes_and_keeps_them(served):
    job_id = enqueue_plainly(served, job_data(echo(1)), **{f"f{n}": n for n in range(5000)})
    assert outcome(served, job_id)[1].return_value["response"] == 1
    assert served.redis.hlen(f"rq:job:{job_id}") > 5000


def test_a_taken_job_keeps_no_arguments(served, upstream):
    release = threading.Event()
    upstream.routes["/"] = lambda _: Answer(release.wait(50))
    marker = uuid.uuid4().hex
    source = f"await fetch('{upstream.url}/', {{method: 'POST', body: parameters.value}})"
    job = served.stock_queue().enqueue(
        "flowcall.execute", inline(source, ECHO, parameters={"value": marker})
    )
    wait_for(lambda: upstream.seen)
    job = Job.fetch(job.id, connection=job.connection, serializer="json")
    assert (job.get_status(), job.args, len(job.get_executions())) == ("started", [], 1)
    assert marker not in served.everything_stored()
    release.set()
    assert wait_for(job.return_value)["status"] == "ok"
    assert job.get_executions() == []


def test_reply_to_adds_the_result_to_a_stream_and_trims_it_by_age(served):
    name = uuid.uuid4().hex
    served.redis.xadd(f"flowcall:results:{name}", {"result": '"from 1970"'}, id="1-1")
    enqueue_plainly(served, job_data(echo(1, id=name, replyTo={"stream": name})))
    enqueue_plainly(served, job_data({"function": 3, "replyTo": {"stream": name}}))
    wait_for(lambda: [type(result) for result in served.stream(name)] == [dict, dict])
    assert sorted(result["status"] for result in served.stream(name)) == ["error", "ok"]
    assert served.redis.ttl(f"flowcall:results:{name}") > 0


def test_a_call_expires_after_a_minute_in_the_queue_unless_it_has_a_deadline(served):
    long_ago = (datetime.now(UTC) - timedelta(seconds=61)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    stale = enqueue_plainly(served, job_data(echo(1)), enqueued_at=long_ago)
    patient = job_data(echo(1, deadline="2999-01-01T00:00:00Z"))
    patient = enqueue_plainly(served, patient, enqueued_at=long_ago)
    error = outcome(served, stale)[1].return_value["error"]
    assert (error["code"], error["retryable"]) == ("expired", True)
    result = outcome(served, patient)[1].return_value
    assert result["status"] == "ok"
    assert result["timing"]["queuedMs"] > 60_000


BAD_JOBS = {
    "another function": (json.dumps(["os.getpid", None, [], {}]), {}, "runs only"),
    "a method": (json.dumps(["flowcall.execute", {}, [{}], {}]), {}, "runs only"),
    "two arguments": (json.dumps(["flowcall.execute", None, [{}, {}], {}]), {}, "one argument"),
    "pickled": (zlib.compress(pickle.dumps(("flowcall.execute", None, (), {}))), {}, "pickled"),
    "not JSON": (b"\xff\x00 what", {}, "not JSON"),
    "cut short": (zlib.compress(job_data(echo(1)).encode())[:30], {}, "not JSON"),
    "empty": (b"", {}, "no data"),
    "endless nesting": ("[" * 200_000, {}, "not JSON"),
    "zip bomb": (zlib.compress(bytes(40_000_000), 1), {}, "unpacks to over"),
    "too large": (b" " * 17_000_000, {}, "over the limit"),
    "bad date": (job_data(echo(1)), {"enqueued_at": "yesterday"}, "enqueued_at"),
    "impossible date": (job_data(echo(1)), {"created_at": "2030-13-45T00:00:00Z"}, "created_at"),
    "callback": (job_data(echo(1)), {"failure_callback_name": "os.getpid"}, "callbacks"),
}


@pytest.mark.parametrize("kind", BAD_JOBS)
def test_a_job_that_is_not_a_call_fails_and_the_worker_goes_on(served, queue_client, kind):
    data, fields, reason = BAD_JOBS[kind]
    job, result = outcome(served, enqueue_plainly(served, data, **fields))
    assert job.get_status() == "failed"
    assert reason in result.exc_string
    assert job.id in served.stock_queue().failed_job_registry
    assert queue_client.call(echo(1)).status == "ok"


def test_a_webhook_is_never_called(served, upstream):
    hooks = [Webhook(upstream.url, status) for status in ("finished", "failed")]
    job = served.stock_queue().enqueue("flowcall.execute", echo(1), webhooks=hooks)
    job, result = outcome(served, job.id)
    assert "webhooks" in result.exc_string
    assert (job.webhooks, upstream.seen) == ([], [])


def test_ids_without_a_job_are_dropped(served, queue_client):
    served.redis.set("rq:job:not-a-hash", "text")
    served.redis.rpush("rq:queue:flowcall", "vanished", "not-a-hash", b"\xff")
    assert queue_client.call(echo(1)).status == "ok"
    wait_for(lambda: not served.redis.exists("rq:queue:flowcall:intermediate"))


def test_a_stock_worker_says_to_use_flowcall_worker(served):
    queue = served.stock_queue("for-a-stock-worker")
    job = queue.enqueue("flowcall.execute", echo(1))
    script = (
        "import redis, rq\n"
        f"connection = redis.Redis.from_url({served.url!r})\n"
        f"worker = rq.SimpleWorker({queue.name!r}, connection=connection, serializer='json')\n"
        "worker.subscribe = lambda: None  # stopping RQ's listener can take it a minute\n"
        "worker.work(burst=True)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    assert job.latest_result().type == rq.results.Result.Type.FAILED
    assert "`flowcall worker`" in job.latest_result().exc_string


def test_each_call_is_one_log_line_without_its_inputs(served, queue_client):
    call_id, marker = uuid.uuid4().hex, uuid.uuid4().hex
    queue_client.call(echo(marker, id=call_id, conversationId="two\nlines\x9b"))
    worker = served.workers[0]
    (line,) = worker.wait_for_events("call", id=call_id)
    assert (line["status"], line["conversation"]) == ("ok", "two\nlines\x9b")
    assert marker not in worker.log_path.read_text()
    assert "\x9b" not in worker.log_path.read_text()


def test_a_forked_child_has_an_inbox_of_its_own(served):
    script = (
        "import os, flowcall\n"
        f"client, call = flowcall.Client({served.url!r}), {echo(1)!r}\n"
        "client.call(call)\n"
        "child = os.fork()\n"
        "assert all(client.call(call).response == 1 for _ in range(5))\n"
        "raise SystemExit(child and os.waitstatus_to_exitcode(os.wait()[1]))"
    )
    before = served.redis.info("commandstats")["cmdstat_subscribe"]["calls"]
    subprocess.run([sys.executable, "-c", script], check=True)
    assert served.redis.info("commandstats")["cmdstat_subscribe"]["calls"] - before >= 2


def test_a_client_that_may_not_subscribe_still_gets_results(served):
    served.redis.execute_command("ACL SETUSER deaf on >secret ~* +@all -subscribe")
    with flowcall.Client(served.url.replace("://", "://deaf:secret@")) as client:
        assert client.call(inline("await sleep(50); return {response: 1}")).response == 1


def test_a_redis_user_that_loses_the_inbox_channels_can_still_work_and_call(deployment):
    deployment.redis.execute_command("ACL SETUSER plain on >secret ~* +@all allchannels")
    url = deployment.url.replace("://", "://plain:secret@")
    worker = deployment.start_worker(redis_url=url)  # which would refuse to start without them
    deployment.redis.execute_command("ACL SETUSER plain resetchannels &rq:*")
    with flowcall.Client(url) as client:
        result = client.call(echo(1))
    assert result.response == 1
    assert worker.wait_for_events("call")[0]["id"] == result.id
    assert Records(deployment).get(result.id).result == result
