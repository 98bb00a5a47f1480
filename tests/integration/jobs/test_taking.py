"""A worker takes envelopes from a Redis that refuses its usual command, or says why it cannot."""

from tests.support.queue import inline
from tests.support.waiting import wait_for


def test_a_backlog_drains_although_redis_is_full(deployment):
    worker = deployment.start_worker(lease=30)
    deployment.rq("suspend")
    with deployment.client() as client:
        ids = [client.submit(inline(f"return {{ response: {n} }};")) for n in range(5)]
        deployment.redis.config_set("maxmemory", 1)
        deployment.redis.delete("rq:suspended")
        wait_for(lambda: len(worker.events("call")) == 5, "the backlog", seconds=20)
        assert [client.result(call_id).response for call_id in ids] == [0, 1, 2, 3, 4]


def test_a_worker_that_cannot_take_calls_says_why_once(deployment):
    worker = deployment.start_worker(lease=30)
    deployment.redis.set("rq:queue:flowcall", "not a list")
    wait_for(
        lambda: (
            deployment.redis.info("errorstats").get("errorstat_WRONGTYPE", {}).get("count", 0) > 3
        )
    )
    deployment.redis.delete("rq:queue:flowcall")
    with deployment.client() as client:
        assert client.call(inline("")).status == "ok"
    (complaint,) = worker.wait_for_events("cannot take calls")
    assert "WRONGTYPE" in complaint["error"]
