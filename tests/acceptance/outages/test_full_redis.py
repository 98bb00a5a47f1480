"""A Redis that answers, and refuses writes: out of memory, unable to save, or short of replicas."""

import json
import random
import shutil

import pytest
import redis

import flowcall
from tests.support.command_line import only_line
from tests.support.http import metrics, ok, problem, serve_api
from tests.support.queue import KEY, inline
from tests.support.waiting import wait_for

FULL = "out of memory"
ECHO = {"parameters": {"type": "object", "properties": {"note": {"type": "string"}}}}
UNKNOWN = {"function": "unknown"}  # ends with a result and a job record, and costs no isolate


def used(deployment):
    memory = deployment.redis.info("memory")
    return memory["used_memory"] - memory["mem_not_counted_for_evict"]


def fill(deployment, send, room):
    """Sends calls until Redis refuses one. Gives what `send` returned, and the limit."""
    # Redis 7 takes some 25 KB for the timings of each command, when that is first used.
    if deployment.redis.config_get("latency-tracking"):
        deployment.redis.config_set("latency-tracking", "no")
    limit, sent = used(deployment) + room, []
    deployment.redis.config_set("maxmemory", limit)
    with pytest.raises((flowcall.RedisUnavailableError, redis.ResponseError), match="maxmemory"):  # noqa: PT012
        while True:
            sent.append(send(len(sent)))
    # The sender's own buffers count too. Redis must stay full when it gives those back.
    limit -= room // 10
    deployment.redis.config_set("maxmemory", limit)
    return sent, limit


def large_call(number):
    note = random.Random(number).randbytes(15_000).hex()
    source = "return {response: parameters.note.length}"
    return inline(source, ECHO, parameters={"note": note}, conversationId=f"c{number}")


def test_a_new_worker_drains_large_calls_and_memory_goes_down(deployment):
    with serve_api(deployment) as api, deployment.client() as client:
        ids, limit = fill(deployment, lambda n: client.submit(large_call(n)), 6_000_000)
        worker = deployment.start_worker(lease=30)
        assert {client.result(one, timeout=60).response for one in ids} == {30_000}
        assert used(deployment) < limit - 2_000_000
        assert client.call(inline("return {response: 1}")).response == 1

        job = ok(api.oncall.get(f"/v1/jobs/{ids[-1]}"))
        assert (job["status"], job["inputs"]["parameters"]) == ("ok", {})
        assert job["unreplayable"] == "Redis was short of memory when it ended"
    assert FULL in worker.wait_for_events("redis refuses writes")[0]["error"]
    worker.wait_for_events("redis takes writes again")


def test_small_calls_leave_less_behind_than_they_took_in_the_queue(deployment):
    queue, call = deployment.stock_queue(), inline("return {response: 1}")
    jobs, limit = fill(deployment, lambda _: queue.enqueue("flowcall.execute", call), 2_500_000)
    worker = deployment.start_worker(lease=30)
    waiting = {job.id for job in jobs}

    def all_answered():
        waiting.difference_update(line["id"] for line in worker.events("call"))
        return not waiting

    wait_for(all_answered, seconds=180)
    assert jobs[-1].return_value()["status"] in ("ok", "error")
    # Stands for the half minute after which these expire.
    for key in [
        *deployment.redis.scan_iter("rq:job:*"),
        *deployment.redis.scan_iter("rq:results:*"),
    ]:
        assert deployment.redis.ttl(key) <= 30
        deployment.redis.delete(key)
    deployment.redis.delete("rq:finished:flowcall")
    wait_for(lambda: used(deployment) < limit)
    assert queue.enqueue("flowcall.execute", call).latest_result(60).return_value["response"] == 1


def test_memory_that_flowcall_did_not_take_costs_no_job_record(deployment, held, upstream):
    worker = deployment.start_worker(lease=30, max_records=1000)
    with deployment.client() as client:
        for one in [client.submit(UNKNOWN) for _ in range(600)]:
            client.result(one)
        last = client.submit(held.call)
        wait_for(lambda: upstream.seen)
        deployment.redis.config_set("maxmemory", 1)
        worker.wait_for_events("redis refuses writes")
        held.release.set()
        client.result(last)

    def records():
        return sum(map(int, deployment.redis.hmget("flowcall:records:1:state", "others", "errors")))

    wait_for(lambda: records() < 601)
    worker.process.terminate()
    assert worker.process.wait(60) == 0
    assert 590 < records() <= 600  # the one new record displaced one block, of at most ten
    assert not deployment.redis.smembers("rq:workers")


def test_on_call_can_cancel_erase_disable_and_roll_back(deployment, cli):
    for source in ("return {response: 1}", "return {response: 2}"):
        deployment.publish({"id": "pay", "name": "pay", "source": source})
    direct = {"redis_url": deployment.url, "key": KEY}
    with serve_api(deployment) as api, deployment.client() as client:
        stock = deployment.stock_queue().enqueue("flowcall.execute", large_call(1000))
        ids, _ = fill(deployment, lambda n: client.submit(large_call(n)), 1_000_000)
        deployment.redis.config_set("maxmemory", 1)  # whatever the erasures free

        assert client.cancel(ids[0]) == client.cancel(conversation_id="c1000") == 1
        assert ok(api.engine.delete(f"/v1/calls/{ids[1]}")) == {"cancelled": 1}
        assert ok(api.oncall.post("/v1/erasures", json={"conversationId": "c2"}))["queued"] == 1
        assert cli("erase", "--conversation", "c3", **direct).stdout == "Erased 1 waiting call.\n"
        ok(api.oncall.post("/v1/functions/pay/disable"))
        for command in ("enable", "rollback", "disable"):
            done = cli(command, "pay", **direct)
            assert done.returncode == 0, done.stderr
        actions = [change["action"] for change in ok(api.oncall.get("/v1/changes"))["changes"]]
        assert actions == ["disable", "rollback", "enable", "disable", "erase", "erase"]
        ok(api.engine.get(f"/v1/calls/{ids[4]}?timeout=0.1"), 202)

        deployment.start_worker(lease=30)
        codes = [client.result(one, timeout=60).error for one in [stock.id, *ids[:5]]]
        assert [error and error.code for error in codes] == [*["cancelled"] * 5, None]


def test_a_waiting_answer_resumes_its_function(deployment):
    source = "return {response: await reply('Which day?')}"
    worker = deployment.start_worker(lease=30)
    with deployment.client() as client:
        memory = client.call(inline(source)).memory
        worker.kill()
        answer = client.submit(inline(source, resume={"memory": memory, "text": "Monday"}))
        deployment.redis.config_set("maxmemory", 1)
        deployment.start_worker(lease=30)
        assert client.result(answer, timeout=60).status == "ok"


def run_out_of_memory(deployment):
    deployment.redis.config_set("maxmemory", 1)


def fail_to_save(deployment):
    folder = deployment._folder / "redis"
    deployment.redis.config_set("save", "3600 1")
    shutil.rmtree(folder / "dump.rdb", ignore_errors=True)
    (folder / "dump.rdb").mkdir()  # which no file can be renamed to
    deployment.redis.bgsave()
    wait_for(lambda: deployment.redis.info()["rdb_last_bgsave_status"] == "err")


def lose_the_replicas(deployment):
    deployment.redis.config_set("min-replicas-to-write", 1)


@pytest.mark.parametrize(
    ("fault", "cause", "words", "workers_go_on"),
    [
        (run_out_of_memory, "out_of_memory", FULL, True),
        (fail_to_save, "cannot_save", "cannot save to its disk", False),
        (lose_the_replicas, "too_few_replicas", "too few replicas", False),
    ],
)
def test_every_check_names_the_cause(deployment, cli, fault, cause, words, workers_go_on):
    direct = {"redis_url": deployment.url, "key": KEY}
    worker = deployment.start_worker(metrics_port=0, lease=30)
    worker_metrics = f"http://127.0.0.1:{worker.events('worker started')[0]['metrics_port']}"
    refusing = ("flowcall_redis_refusing_writes", cause)
    with serve_api(deployment) as api, deployment.client() as client:
        assert metrics(api)[refusing] == 0
        assert ok(api.anonymous.get("/readyz")) == {"status": "ok"}
        fault(deployment)

        with pytest.raises(flowcall.RedisUnavailableError, match=words):
            client.call(inline(""))
        draft = {"name": "pay", "source": "return {}"}
        for answer in (
            api.engine.post("/v1/calls", json=inline("")),
            api.author.put("/v1/functions/pay", json=draft, headers={"if-none-match": "*"}),
        ):
            assert words in problem(answer, 503)["detail"]

        ready = ok(api.anonymous.get("/readyz"))
        assert (ready["status"], ready["cause"]) == ("degraded", cause)
        assert words in ready["detail"]
        assert (metrics(api)[refusing], metrics(api)["flowcall_redis_up",]) == (1, 1)
        wait_for(lambda: metrics(api, worker_metrics)[refusing] == 1)

    (line,) = worker.wait_for_events("redis refuses writes")
    assert line["cause"] == cause
    assert not worker.events("redis unavailable")
    health = cli("health", **direct)
    assert words in (health.stdout if workers_go_on else only_line(health, 1))
    assert health.returncode == (0 if workers_go_on else 1)
    findings = json.loads(cli("doctor", "--json", **direct).stdout)["findings"]
    (writes,) = [one for one in findings if one["check"] == "writes"]
    assert writes["status"] == ("warning" if workers_go_on else "failure")
    assert words in writes["detail"]
    deployment.server.kill()  # a Redis that cannot save will not stop when it is asked to
