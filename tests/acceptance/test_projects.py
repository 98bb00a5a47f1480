"""Workers serve many projects, each within its limits, and none at another's cost."""

import threading
import time
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from flowcall import ConfigurationError, NotFoundError, ProjectLimitError
from flowcall.contract.projects import ProjectLimits
from flowcall.store.projects.usage import read_usage
from flowcall.store.redis.connection import in_project
from tests.support.queue import inline
from tests.support.scenarios.hanging import asking, names
from tests.support.upstream import Answer
from tests.support.waiting import freeze, wait_for

SLEEPER = inline("await sleep(1200); return { response: 'woke' };", {"background": True})


def set_limits(deployment, project, **limits):
    def edit(stored):
        return stored.model_copy(update={"limits": ProjectLimits.model_validate(limits)})

    deployment.with_projects(lambda store: store.change(project, edit))


def test_a_running_worker_serves_a_new_project_whose_ids_are_its_own(served, queue_client):
    with served.client(project="later") as client:
        with pytest.raises(NotFoundError, match='There is no project "later"'):
            client.call(inline(""))
        served.add_project("later")
        assert client.call(inline("return { response: 1 };", id="same-id")).response == 1
        assert queue_client.call(inline("return { response: 2 };", id="same-id")).response == 2
        assert (client.result("same-id").response, queue_client.result("same-id").response) == (
            1,
            2,
        )
        assert client.call(SLEEPER).response == "woke"
    logged = served.workers[0].wait_for_events("call", 2, id="same-id")
    assert [line.get("project") for line in logged] == ["later", None]


def test_a_stock_sender_uses_the_projects_queue_and_its_job_is_not_anothers(served, queue_client):
    served.add_project("stock")
    queue = served.stock_queue("flowcall.project.stock")
    job = queue.enqueue("flowcall.execute", inline("return { response: 1 };"), job_id="stock-job")
    assert job.latest_result(timeout=30).return_value["response"] == 1
    with served.client(project="stock") as client:
        assert client.result("stock-job").response == 1
    with pytest.raises(NotFoundError):
        queue_client.result("stock-job")

    # RQ's ids are shared, and it keeps an id's earlier result beside the later one.
    call = inline("return { response: 2 };")
    served.stock_queue().enqueue("flowcall.execute", call, job_id="stock-job")
    assert queue_client.result("stock-job").response == 2
    with served.client(project="stock") as client:
        assert client.result("stock-job").response == 1
    with pytest.raises(ConfigurationError, match='the queue "flowcall" and the project "stock"'):
        served.client(queue="flowcall.project.stock")


def test_a_memory_opens_only_in_its_project(served, queue_client):
    served.add_project("talker")
    talk = inline("return { response: (await reply('Well?')).text };")
    with served.client(project="talker") as client:
        resumed = talk | {"resume": {"memory": client.call(talk).memory, "text": "yes"}}
        assert queue_client.call(resumed).error.code == "cannot_resume"
        assert client.call(resumed).status == "ok"


def test_calls_past_the_limit_wait_and_then_are_refused(served, queue_client, upstream, permits):
    served.add_project("narrow", limits={"callsAtOnce": 2, "callsQueued": 1})
    with served.client(project="narrow") as client:
        ids = [client.submit(asking(upstream, "hang")) for _ in range(2)]
        wait_for(lambda: len(upstream.seen) == 2)
        ids.append(client.submit(asking(upstream, "hang")))
        with pytest.raises(ProjectLimitError, match="limit of 1 queued calls") as refusal:
            client.call(inline(""))
        assert (refusal.value.limit, refusal.value.retry_after) == ("callsQueued", 1)
        assert queue_client.call(inline("await sleep(100);")).status == "ok"
        assert len(upstream.seen) == 2
        assert client.cancel(ids[2]) == 1
        assert client.result(ids[2], timeout=20).error.code == "cancelled"

        set_limits(served, "narrow", callsAtOnce=2, callsQueued=0)
        with pytest.raises(ProjectLimitError, match="limit of 2 calls at once"):
            client.call(inline(""))
        set_limits(served, "narrow", callsAtOnce=2)
        waiting = client.submit(inline(""))
        permits.release()
        assert client.result(waiting, timeout=20).status == "ok"


def test_woken_calls_and_new_ones_take_turns_at_the_limit(served, upstream, permits):
    served.add_project("crowded", limits={"callsAtOnce": 1})
    source = f"await sleep(1200); await fetch('{upstream.url}/echo?name=woken');"
    with served.client(project="crowded") as client:
        ids = [client.submit(inline(source, {"background": True})) for _ in range(3)]
        ids.append(client.submit(asking(upstream, "hang", "first")))
        wait_for(lambda: upstream.seen)
        ids += [client.submit(asking(upstream, "echo", "new")) for _ in range(3)]
        parked = "flowcall:project:crowded:parked:flowcall.project.crowded"

        def count_due():
            return served.redis.zcount(parked, 0, time.time() * 1000)

        wait_for(lambda: count_due() + len(upstream.seen) == 4)
        due = count_due()  # all three, unless one was woken before the limit was reached
        permits.release()
        assert {client.result(one, timeout=30).status for one in ids} == {"ok"}
    after = names(upstream)[names(upstream).index("first") + 1 :]
    assert after[:1] == ["woken"] or not due


def test_a_rate_refuses_our_client_and_paces_a_stock_sender(deployment):
    deployment.add_project("slow", limits={"callsPerSecond": 2})
    with deployment.client(project="slow") as client, pytest.raises(ProjectLimitError) as refusal:
        [client.submit(inline("")) for _ in range(1000)]
    queue = deployment.stock_queue("flowcall.project.slow")
    assert len(queue) >= 2
    assert 0 < refusal.value.retry_after <= 0.5

    queue.empty()
    jobs = [queue.enqueue("flowcall.execute", inline("")) for _ in range(7)]
    deployment.start_worker()
    assert jobs[-1].latest_result(timeout=30)
    first, last = (job.fetch(job.id, job.connection, "json") for job in (jobs[0], jobs[-1]))
    assert last.started_at - first.started_at > timedelta(seconds=1)


def test_private_hosts_narrow_the_operators_rule_and_never_widen_it(served, queue_client, upstream):
    served.add_project("fenced", limits={"privateHosts": []})
    assert queue_client.call(asking(upstream, "echo")).status == "ok"  # leaves a pooled connection
    with served.client(project="fenced") as client:
        assert (
            "privateHosts does not list it" in client.call(asking(upstream, "echo")).error.message
        )
        assert len(upstream.seen) == 1
        set_limits(served, "fenced", privateHosts=[upstream.url.removeprefix("http://")])
        wait_for(lambda: client.call(asking(upstream, "echo")).status == "ok")


def test_the_operators_rule_holds_whatever_a_project_lists(deployment, upstream):
    deployment.add_project("bold", limits={"privateHosts": ["127.0.0.1"]})
    deployment.start_worker(allow_private="")
    with deployment.client(project="bold") as client:
        assert "FLOWCALL_ALLOW_PRIVATE" in client.call(asking(upstream, "echo")).error.message
    assert upstream.seen == []


def test_usage_counts_a_call_once_and_records_stay_within_the_projects_cap(served):
    served.add_project("counted", limits={"records": 5})
    busy = inline("for (let n = 0; n < 2e7; n++);", {"limits": {"cpuMs": 9000}}, id="busy")
    with served.client(project="counted") as client:
        for call in (busy, busy, *[inline("")] * 40):
            client.call(call)
    today = datetime.now(UTC).date()
    days = served._with_connection(
        lambda redis: read_usage(in_project(redis, "counted"), today - timedelta(2), today)
    )
    assert (len(days), days[0].calls, sum(day.calls for day in days)) == (3, 0, 41)
    assert sum(day.cpu_ms for day in days) > 5
    wait_for(
        lambda: int(served.redis.hget("flowcall:project:counted:records:1:state", "others")) <= 5
    )


def test_projects_take_turns_before_flows(deployment, upstream):
    for project, flows in (("many", "abcd"), ("one", "zzz")):
        deployment.add_project(project)
        with deployment.client(project=project) as client:
            for flow in flows:
                client.submit(asking(upstream, "echo", project, flowId=flow))
    deployment.start_worker(lease=30, concurrency=1)
    wait_for(lambda: len(upstream.seen) == 7)
    assert {frozenset(names(upstream)[n : n + 2]) for n in (0, 2, 4)} == {
        frozenset(["many", "one"])
    }


def test_a_project_of_many_flows_cannot_take_the_last_places(deployment, upstream, permits):
    deployment.add_project("quiet")
    with deployment.client() as noisy, deployment.client(project="quiet") as quiet:
        for number in range(40):
            noisy.submit(asking(upstream, "hang", flowId=f"flow-{number}"))
        deployment.start_worker(lease=30, concurrency=16)
        wait_for(lambda: len(upstream.seen) >= 15)
        assert quiet.call(inline(""), timeout=20).status == "ok"
    assert len(upstream.seen) == 15


def test_a_worker_kept_to_a_project_recovers_its_call_and_takes_no_other(deployment, upstream):
    release = threading.Event()
    upstream.routes["/slow"] = lambda _: Answer(release.wait(60))
    source = f"""await fetch('{upstream.url}/pay', {{ method: 'POST' }});
        await fetch('{upstream.url}/slow');"""
    deployment.add_project("mine")
    victim = deployment.start_worker(lease=1)
    with deployment.client(project="mine") as client, deployment.client() as other:
        call_id = client.submit(inline(source))
        wait_for(lambda: len(upstream.seen) == 2)
        victim.kill()
        release.set()
        other.submit(inline(""))
        deployment.start_worker(lease=1, worker_projects="mine")
        assert client.result(call_id, timeout=30).status == "ok"
    assert [request.path for request in upstream.seen].count("/pay") == 1
    assert deployment.redis.exists("rq:queue:flowcall", "rq:queue:flowcall:intermediate") == 1
    assert [line["id"] for line in deployment.workers[1].wait_for_events("call")] == [call_id]


def test_a_sandbox_process_can_be_kept_to_one_project(deployment, upstream, permits):
    deployment.add_project("apart", ownSandbox=True)
    worker = psutil.Process(deployment.start_worker(lease=30).pid)
    (shared,) = worker.children()
    with deployment.client(project="apart") as client, deployment.client() as other:
        freeze(shared.pid)
        try:
            assert client.call(inline("return { response: 1 };"), timeout=30).response == 1
        finally:
            shared.resume()
        (own,) = set(worker.children()) - {shared}
        own.kill()
        assert other.call(inline("")).status == client.call(inline("")).status == "ok"
    deployment.with_projects(lambda store: store.delete("apart"))
    wait_for(lambda: worker.children() == [shared])


def test_deleting_a_project_stops_its_calls_and_leaves_nothing(deployment, upstream, permits):
    worker = deployment.start_worker()
    deployment.add_project("doomed", limits={"callsAtOnce": 1})
    pay_later = f"""await fetch('{upstream.url}/hang');
        await fetch('{upstream.url}/pay', {{ method: 'POST' }});"""
    with deployment.client(project="doomed") as client, deployment.client() as other:
        kept = other.call(inline("", id="kept"))
        client.call(inline("", conversationId="marker", replyTo={"stream": "marker"}))
        client.submit(
            inline("await sleep(864e5);", {"background": True, "limits": None}, id="marker1")
        )
        worker.wait_for_events("call parked")
        running = client.submit(inline(pay_later, id="marker2"))
        wait_for(lambda: upstream.seen)
        client.submit(inline("", id="marker3"))

        deployment.with_projects(lambda store: store.delete("doomed"))
        permits.release()
        with pytest.raises(NotFoundError, match="no project"):
            client.result(running)
        worker.wait_for_events("project deleted")
        wait_for(lambda: "doomed" not in deployment.everything_stored())
        assert "marker" not in deployment.everything_stored()
        assert other.result("kept") == kept

        deployment.add_project("doomed")
        assert client.call(inline("return { response: 1 };", id="marker2")).response == 1
    assert [request.path for request in upstream.seen] == ["/hang"]
    assert worker.events("attempt failed") == worker.events("internal error") == []


def test_a_worker_finishes_a_deletion_that_was_cut_off(served):
    served.add_project("half")
    with served.client(project="half") as client:
        client.call(inline(""))
    served.redis.hdel("flowcall:projects:1", "half")
    served.redis.zadd("flowcall:projects-deleted", {"half": 1})
    served.redis.set("flowcall:projects-stamp", "changed")
    wait_for(lambda: not served.redis.exists("flowcall:projects-deleted"))
    assert served.redis.keys("*project*half*") == []
