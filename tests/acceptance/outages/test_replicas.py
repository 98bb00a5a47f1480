"""With FLOWCALL_REDIS_REPLICAS, a failover to a replica that is behind repeats no request."""

import json
import threading
from contextlib import suppress

import pytest

import flowcall
from tests.support.queue import KEY, inline
from tests.support.upstream import Answer
from tests.support.waiting import wait_for


def post(upstream, path="/pay"):
    return f"await fetch('{upstream.url}{path}', {{method: 'POST'}});"


def posts(upstream):
    return [request.path for request in upstream.seen if request.method == "POST"]


@pytest.fixture
def client(pair):
    with pair.deployment.client() as client:
        yield client


@pytest.mark.parametrize(("replicas", "charges"), [(0, 2), (1, 1)])
def test_a_note_that_the_replica_never_got(pair, client, upstream, gate, replicas, charges):
    pair.deployment.start_worker(redis_replicas=replicas, lease=1)
    call_id = client.submit(inline(f"await fetch('{upstream.url}/gate');" + post(upstream)))
    wait_for(lambda: upstream.seen)
    pair.catch_up()
    pair.link.flowing.clear()
    gate.set()
    wait_for(lambda: pair.master.exists(f"flowcall:journal:{call_id}", f"flowcall:call:{call_id}"))
    with suppress(flowcall.ResultTimeoutError):  # it pays now, unless it waits for the replica
        client.result(call_id, timeout=1.5 if replicas else None)
    pair.fail_over()
    wait_for(lambda: pair.master.exists(f"flowcall:call:{call_id}"))
    assert client.result(call_id).status == "ok"
    assert len(posts(upstream)) == charges


def test_a_lagging_replica_holds_up_only_unsafe_requests(pair, client, upstream):
    worker = pair.deployment.start_worker(redis_replicas=1, lease=2)
    pair.link.flowing.clear()
    paying = client.submit(inline(post(upstream)))
    wait_for(lambda: pair.master.exists(f"flowcall:journal:{paying}"))
    assert client.call(inline(f"await fetch('{upstream.url}/read')")).status == "ok"
    assert pair.master.exists(f"flowcall:running:{paying}")

    error = client.result(paying).error
    # The replica may have this call and not its end, so a new id could pay a second time.
    assert (error.code, error.retryable, error.sent) == ("not_replicated", False, None)
    assert "is more than 3 s behind" in error.message
    assert not worker.events("lease lost")

    error = client.call(inline(post(upstream), {"limits": {"timeoutMs": 1500}})).error
    assert (error.code, error.retryable, error.sent) == ("not_replicated", True, None)
    assert "held back and not sent" in error.message
    assert posts(upstream) == []

    pair.link.flowing.set()
    worker.wait_for_events("replicas are back")
    assert client.call(inline(post(upstream))).status == "ok"


def test_every_check_says_that_too_few_are_connected(pair, client, upstream, cli):
    def run(*command, replicas=1):
        return cli(*command, redis_url=pair.deployment.url, key=KEY, redis_replicas=replicas)

    def finding(replicas):
        findings = json.loads(run("doctor", "--json", replicas=replicas).stdout)["findings"]
        return next(each for each in findings if each["check"] == "replicas")

    worker = pair.deployment.start_worker(redis_replicas=1)
    assert (finding(1)["status"], finding(0)["status"]) == ("ok", "warning")
    assert run("health").stdout == "ok\n"

    pair.detach()
    too_few = "Too few replicas are connected to Redis: 0, and FLOWCALL_REDIS_REPLICAS is 1."
    health = run("health")  # a restart would not help, and would stop the calls that only read
    assert (health.returncode, health.stdout[: 10 + len(too_few)]) == (0, f"degraded: {too_few}")
    assert too_few in finding(1)["detail"]
    assert worker.wait_for_events("too few replicas")[0]["reason"] == too_few
    error = client.call(inline(post(upstream))).error
    assert (error.code, error.retryable) == ("not_replicated", True)
    assert too_few in error.message
    assert posts(upstream) == []


def test_a_lost_answer_is_written_again_for_the_next_worker(pair, client, upstream, gate):
    """Without the setting too: a journal with a hole in it could not be replayed."""
    worker = pair.deployment.start_worker(lease=1)
    second, third = threading.Event(), threading.Event()
    upstream.routes["/second"] = lambda _: Answer(second.wait(60))
    upstream.routes["/third"] = lambda _: Answer(third.wait(60))
    read = f"await fetch('{upstream.url}/%s');"
    source = post(upstream, "/gate") + read % "second" + post(upstream) + read % "third"
    journal = f"flowcall:journal:{(call_id := client.submit(inline(source)))}"
    wait_for(lambda: upstream.seen)
    pair.catch_up()
    pair.link.flowing.clear()
    gate.set()
    wait_for(lambda: pair.master.llen(journal) == 2)
    pair.fail_over()
    second.set()
    wait_for(lambda: upstream.seen[-1].path == "/third" and pair.master.llen(journal) == 2)
    worker.kill()
    third.set()
    pair.deployment.start_worker(lease=1)
    assert client.result(call_id).error is None
    assert posts(upstream) == ["/gate", "/pay"]


def test_a_memory_stays_spent_although_the_mark_was_lost(pair, client, upstream, gate):
    pair.deployment.start_worker(redis_replicas=1)
    call = inline(f"await reply('Pay?'); await fetch('{upstream.url}/gate');" + post(upstream))
    resume = {**call, "resume": {"memory": client.call(call).memory, "text": "yes"}}
    call_id = client.submit(resume)
    wait_for(lambda: upstream.seen)
    # As a failover leaves it, if the replica had the claim and not the write after it.
    assert pair.master.delete(*pair.master.keys("flowcall:resumed:*")) == 1
    gate.set()
    assert client.result(call_id).status == "ok"
    assert client.call(resume).error.code == "cannot_resume"
    assert posts(upstream) == ["/pay"]
