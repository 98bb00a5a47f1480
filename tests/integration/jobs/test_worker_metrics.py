"""What a worker tells Prometheus and its log, and what Redis says of queues and workers."""

import re
import signal
from types import SimpleNamespace
from urllib.request import urlopen

import psutil
import pytest
import rq
from prometheus_client.parser import text_string_to_metric_families

from flowcall.store.calls.overview import read_overview
from flowcall.worker.metrics import MAX_LABELS, WorkerMetrics
from tests.support.queue import deploy, inline
from tests.support.records import ended
from tests.support.shared import ROOT
from tests.support.upstream import Answer
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    with deploy(tmp_path_factory.mktemp("watched")) as deployment:
        deployment.start_worker(metrics_port=0, lease=30)
        yield deployment


def port(deployment):
    return deployment.workers[0].events("worker started")[0]["metrics_port"]


def scrape(deployment):
    with urlopen(f"http://127.0.0.1:{port(deployment)}/metrics") as answer:
        return answer.read().decode()


def value(deployment, name, **labels):
    families = text_string_to_metric_families(scrape(deployment))
    samples = [sample for family in families for sample in family.samples]
    return sum(one.value for one in samples if (one.name, one.labels) == (name, labels))


def test_a_call_is_counted_and_logged_once_with_its_text_as_text(watched, upstream):
    upstream.routes["/"] = Answer(status=503)
    forged = 'c\n{"event":"call"}\x1b[2J\u2028'
    source = f"await fetch('{upstream.url}/');\nthrow new Error('what the caller said')"
    with watched.client() as client:
        result = client.call(inline(source, {"id": "pay"}, conversationId=forged))
    host = upstream.url.removeprefix("http://")
    wait_for(lambda: value(watched, "flowcall_upstream_seconds_count", host=host))
    labels = {"function": "pay", "status": "error", "code": "exception"}
    assert value(watched, "flowcall_calls_total", **labels) == 1
    assert value(watched, "flowcall_call_seconds_count", function="pay") == 1
    assert value(watched, "flowcall_upstream_requests_total", host=host, status="503") == 1
    (line,) = watched.workers[0].wait_for_events("call")
    assert line == line | labels | {"id": result.id, "conversation": forged, "line": 2}
    assert (line["upstream"], line["upstream_status"]) == (host, "503")
    assert not re.search("\x1b|\u2028|caller said", watched.workers[0].log_path.read_text())


def test_a_killed_sandbox_is_counted(watched):
    psutil.Process(watched.workers[0].pid).children()[0].send_signal(signal.SIGKILL)
    assert wait_for(lambda: value(watched, "flowcall_sandbox_restarts_total")) == 1


def test_the_example_alerts_use_metrics_that_exist(watched):
    used = re.findall(r"flowcall_\w+", (ROOT / "examples/prometheus/alerts.yml").read_text())
    served = re.findall(r"# TYPE (\w+)", scrape(watched))
    missing = {name.removesuffix("_bucket") for name in used} - set(served)
    of_the_api = {"queue_workers", "rollout_stopped", "flow_rollout_stopped"}
    assert missing == {f"flowcall_{name}" for name in of_the_api}


def test_a_port_in_use_is_explained(watched):
    second = watched.start_worker(metrics_port=port(watched), wait=False)
    assert second.process.wait(60) != 0
    assert "needs its own FLOWCALL_METRICS_PORT" in second.log_path.read_text()


async def test_the_overview_shows_waiting_calls_and_live_workers(watched):
    from flowcall.store.redis.connection import connect_async

    watched.stock_queue("unserved").enqueue("flowcall.execute", inline(""))
    async with connect_async(watched.url) as redis:
        overview = await read_overview(redis, "flowcall")
    states = [(queue.name, queue.depth, queue.workers) for queue in overview.queues]
    assert states == [("flowcall", 0, 1), ("unserved", 1, 0)]
    assert overview.queues[0].oldest_age_seconds == 0
    assert [worker.pid for worker in overview.workers] == [watched.workers[0].pid]


async def test_the_overview_leaves_out_other_applications(watched):
    from flowcall.store.redis.connection import connect_async

    mail = watched.stock_queue("mail")
    mail.enqueue("mailer.send", "hello")
    watched.stock_queue("reports").enqueue("reports.build").delete()
    rq.Worker([mail], connection=watched.redis).register_birth()
    # A queue of ours stays listed when its last worker is gone, so that an alert can fire.
    watched.start_worker(queue="billing").kill()
    watched.redis.delete(*watched.redis.smembers("rq:workers:billing"))
    async with connect_async(watched.url) as redis:
        overview = await read_overview(redis, "flowcall")
        names = {queue.name for queue in overview.queues} - {"unserved"}
        assert names == {"billing", "flowcall"}
        assert [worker.pid for worker in overview.workers] == [watched.workers[0].pid]

        watched.stock_queue("billing").delete()
        overview = await read_overview(redis, "flowcall")
        assert "billing" not in [queue.name for queue in overview.queues]


def test_an_alert_fires_when_no_process_is_left_to_report():
    rules = (ROOT / "examples/prometheus/alerts.yml").read_text()
    assert "expr: absent(flowcall_redis_up)" in rules  # `make test-alerts` has it fire


def test_calls_cannot_add_labels_without_end():
    metrics = WorkerMetrics(SimpleNamespace(restarts=0))
    metrics.count(ended("unknown", function={"id": "invented"}, code="function_not_found"))
    metrics.count(ended("trial", function={"id": "draft"}, test=True))
    for number in range(MAX_LABELS + 50):
        job = ended("job", function={"id": f"f{number}"}, requests=[(f"h{number}", 200)])
        job.invocation = object()
        metrics.count(job)
    labels = [one.labels for family in metrics.registry.collect() for one in family.samples]
    for name, prefix in (("function", "f"), ("host", "h")):
        expected = {"(other)", *(f"{prefix}{number}" for number in range(MAX_LABELS))}
        assert {one[name] for one in labels if name in one} == expected
