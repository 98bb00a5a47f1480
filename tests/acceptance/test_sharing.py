"""One flow's flood of calls leaves room for the others, and waits in the queue meanwhile."""

import threading

import psutil
import pytest

from tests.acceptance.test_scaling import PATIENT_WORKER
from tests.support.authoring import Function
from tests.support.http import ok, serve_api
from tests.support.queue import inline
from tests.support.scenarios.hanging import asking, names
from tests.support.upstream import Answer
from tests.support.waiting import freeze, wait_for

QUEUE = "rq:queue:flowcall"
PLACES, ALONE = 16, 14


@pytest.fixture
def client(deployment):
    with deployment.client() as own:
        yield own


def flood(deployment, upstream, client, count=40, **settings):
    """Fills a worker with one flow's hung calls, and gives it and the ids of those that wait."""
    calls = [asking(upstream, "hang", flowId="noisy", conversationId=f"c{n}") for n in range(count)]
    ids = [client.submit(call) for call in calls]
    worker = deployment.start_worker(**{"lease": 30, "concurrency": PLACES, **settings})
    wait_for(lambda: len(upstream.seen) >= ALONE, "the flood")
    return worker, ids[ALONE:]


def test_another_flow_passes_a_flood_from_a_stock_sender(deployment, upstream, permits, client):
    stock = deployment.stock_queue()
    for _ in range(300):
        stock.enqueue("flowcall.execute", asking(upstream, "hang", flowId="noisy"))
    quiet = stock.enqueue("flowcall.execute", inline("return { response: 1 };", flowId="quiet"))
    deployment.start_worker(lease=30, concurrency=PLACES)
    assert quiet.latest_result(timeout=20).return_value["response"] == 1
    wait_for(lambda: len(upstream.seen) >= ALONE)
    assert client.call(inline("", flowId="quiet"), timeout=20).status == "ok"
    assert (len(upstream.seen), len(stock)) == (ALONE, 300 - ALONE)


def test_functions_share_where_there_is_no_flow(deployment, upstream, permits, client):
    for _ in range(40):
        client.submit(asking(upstream, "hang"))
    deployment.start_worker(lease=30, concurrency=PLACES)
    assert client.call(inline("", {"name": "another"}), timeout=20).status == "ok"


def test_flows_take_turns_and_each_keeps_its_order(deployment, upstream, client):
    for name in ["a1", "a2", "a3", "a4", "a5", "b1", "b2", "b3", "c1"]:
        client.submit(asking(upstream, "echo", name, flowId=name[0]))
    deployment.start_worker(lease=30, concurrency=1)
    wait_for(lambda: len(upstream.seen) == 9)
    # The first is taken before the worker has looked at the others.
    assert names(upstream) == ["a1", "a2", "b1", "c1", "a3", "b2", "a4", "b3", "a5"]


def test_freed_places_go_to_the_flow_that_has_fewer(deployment, upstream, permits, client):
    flood(deployment, upstream, client)
    other = threading.Event()
    upstream.routes["/other"] = lambda _: Answer(other.wait(100))
    for _ in range(20):
        client.submit(asking(upstream, "other", "second", flowId="second"))
    wait_for(lambda: "second" in names(upstream), seconds=20)
    for freed in range(1, 8):
        permits.release()
        started = max(freed, 2)  # once it holds two places, two stay free
        wait_for(lambda: len(upstream.seen) >= ALONE + started, seconds=20)  # noqa: B023
    assert names(upstream)[ALONE:] == ["second"] * 7
    assert client.call(inline("", flowId="third"), timeout=20).status == "ok"
    other.set()


def test_an_author_checks_and_tests_beside_a_flood(deployment, upstream, permits, client):
    _, waiting = flood(deployment, upstream, client)
    with serve_api(deployment) as api:
        function = Function(api, "return { response: 1 };")
        assert ok(function.post("test", parameters={}))["result"]["response"] == 1
    assert deployment.redis.llen(QUEUE) == len(waiting)


def test_a_call_that_waits_its_turn_is_cancelled_at_once(deployment, upstream, permits, client):
    _, waiting = flood(deployment, upstream, client)
    assert client.cancel(waiting[-1]) == 1
    assert client.result(waiting[-1], timeout=20).error.code == "cancelled"
    assert deployment.redis.llen(QUEUE) == len(waiting) - 1


def test_waiting_calls_outlive_the_worker_that_sorted_them(deployment, upstream, permits, client):
    worker, waiting = flood(deployment, upstream, client, lease=1)
    assert client.call(inline("", flowId="quiet"), timeout=20).status == "ok"
    worker.kill()
    permits.release(1000)
    deployment.start_worker(lease=1)
    assert {client.result(call_id).status for call_id in waiting} == {"ok"}
    deployment.wait_until_tidy()


def test_a_flood_that_a_dead_worker_leaves_does_not_fill_the_survivor(
    deployment, upstream, permits, client
):
    first, _ = flood(deployment, upstream, client, lease=2)
    deployment.start_worker(lease=2, concurrency=PLACES)
    wait_for(lambda: len(upstream.seen) >= 2 * ALONE, "both workers to be flooded")
    first.kill()
    wait_for(lambda: len(upstream.seen) >= 3 * ALONE, "the takeovers", 30)
    assert client.call(inline("", flowId="quiet"), timeout=5).status == "ok"
    assert deployment.redis.llen(QUEUE) == 40 - 2 * ALONE


def test_calls_that_unpack_large_do_not_pile_up_while_they_are_checked(deployment, client):
    slow_checks = (
        "import time; from flowcall.worker import attempts; parse = attempts.parse_call\n"
        "attempts.parse_call = lambda call: time.sleep(100 * ('context' in call)) or parse(call)\n"
    )
    stock = deployment.stock_queue()
    for _ in range(30):
        stock.enqueue("flowcall.execute", inline("", flowId="noisy", context={"a": "x" * 70_000}))
    deployment.start_worker(lease=30, launcher=("-c", slow_checks + PATIENT_WORKER))
    for _ in range(10):
        assert client.call(inline("", flowId="quiet"), timeout=20).status == "ok"
    assert len(stock) >= 20


def test_long_computations_hold_back_only_their_own_flow(deployment, client):
    endless = inline(
        "for (;;);", {"limits": {"timeoutMs": 60_000, "cpuMs": 10_000}}, flowId="noisy"
    )
    for _ in range(60):
        client.submit(endless)
    worker = deployment.start_worker(lease=30, launcher=("-c", PATIENT_WORKER))
    for _ in range(8):
        assert client.call(inline("", flowId="quiet"), timeout=20).status == "ok"
    assert len(worker.events("call")) <= 8
    assert deployment.redis.llen(QUEUE) >= 50


def test_another_flow_is_taken_while_one_has_all_the_steps_at_hand(deployment, client):
    never_gives_up = "from flowcall.sandbox.host import backstop; backstop.SILENT_CHECKS = 10**9"
    worker = deployment.start_worker(lease=30, launcher=("-c", never_gives_up + PATIENT_WORKER))
    client.call(inline(""))  # compiles the source
    (sandbox,) = psutil.Process(worker.pid).children()
    freeze(sandbox.pid)
    try:
        for _ in range(20):
            client.submit(inline("", flowId="noisy"))
        quiet = deployment.stock_queue().enqueue("flowcall.execute", inline("", flowId="quiet"))
        wait_for(lambda: quiet.get_status() == "started", "the quiet call", seconds=20)
        assert deployment.redis.llen(QUEUE) >= 14
    finally:
        sandbox.resume()
