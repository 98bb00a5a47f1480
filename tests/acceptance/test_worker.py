"""The worker as its operator and RQ's tools see it."""

import asyncio
import signal

import psutil
import pytest
from rq.command import send_shutdown_command

import flowcall
from tests.support.queue import inline
from tests.support.waiting import wait_for

TRIVIAL = inline("return {response: 1}")


def test_rq_shows_suspends_and_shuts_down_the_worker(deployment, upstream, held):
    worker = deployment.start_worker()
    queue = deployment.stock_queue()

    def state():
        return deployment.redis.hget(f"rq:worker:{worker.name}", "state")

    wait_for(queue.enqueue("flowcall.execute", TRIVIAL).latest_result)
    wait_for(queue.enqueue("os.getpid").latest_result)
    running = queue.enqueue("flowcall.execute", held.call)
    wait_for(lambda: upstream.seen)
    info = deployment.rq("info", "--raw")
    assert "queue flowcall 0, 1 executing, 1 finished, 1 failed" in info
    assert f"{worker.pid}) busy flowcall. jobs: 1 finished, 1 failed" in info
    held.release.set()
    wait_for(running.latest_result)
    assert state() == b"idle"

    deployment.rq("suspend")
    waiting = queue.enqueue("flowcall.execute", TRIVIAL)
    wait_for(lambda: state() == b"suspended" and queue.job_ids == [waiting.id])
    deployment.rq("resume")
    assert wait_for(waiting.return_value)["response"] == 1

    send_shutdown_command(deployment.redis, worker.name)
    assert worker.process.wait(60) == 0
    assert not deployment.redis.smembers("rq:workers")
    assert worker.log_path.read_text().count("appendonly is no") == 1


def test_sigterm_finishes_running_calls_and_takes_no_more(deployment, upstream, held):
    worker = deployment.start_worker(concurrency=2)
    sandboxes = psutil.Process(worker.pid).children(recursive=True)
    with deployment.client() as client:
        ids = [client.submit(held.call) for _ in range(3)]
        wait_for(lambda: len(upstream.seen) == 2)
        worker.signal(signal.SIGTERM)
        worker.wait_for_events("worker stopping")
        held.release.set()
        assert [client.result(call_id).status for call_id in ids[:2]] == ["ok", "ok"]
    assert worker.process.wait(60) == 0
    assert (deployment.stock_queue().count, len(upstream.seen)) == (1, 2)
    assert sandboxes
    assert psutil.wait_procs(sandboxes, 30)[1] == []


async def test_after_redis_forgets_everything(deployment, upstream, held):
    worker = await asyncio.to_thread(deployment.start_worker)
    async with flowcall.AsyncClient(deployment.url) as client:
        forgotten = asyncio.create_task(client.call(held.call))
        await asyncio.to_thread(wait_for, lambda: upstream.seen)
        deployment.server.kill()
        with pytest.raises(flowcall.RedisUnavailableError, match="Cannot reach Redis"):
            await flowcall.AsyncClient(deployment.url).submit(TRIVIAL)
        deployment.server.start()
        with pytest.raises(flowcall.RedisUnavailableError, match="may have run"):
            await forgotten
        assert (await client.call(TRIVIAL)).response == 1
    wait_for(lambda: deployment.redis.hget(f"rq:worker:{worker.name}", "birth"))
    assert worker.name in deployment.rq("info")
    assert len(upstream.seen) == 1


async def test_without_a_worker_calls_time_out_and_then_are_refused(deployment):
    with deployment.client(max_queued=2) as client:
        with pytest.raises(flowcall.ResultTimeoutError, match="flowcall worker"):
            client.call(TRIVIAL, timeout=0.01)
        async with flowcall.AsyncClient(settings=deployment.settings(max_queued=2)) as twin:
            with pytest.raises(flowcall.ResultTimeoutError, match="flowcall worker"):
                await twin.call(TRIVIAL, timeout=0.01)
            with pytest.raises(flowcall.QueueFullError, match="FLOWCALL_MAX_QUEUED"):
                await twin.call(TRIVIAL)
        for send in (client.call, client.submit):
            with pytest.raises(flowcall.QueueFullError):
                send(TRIVIAL)
    assert len(deployment.redis.keys("rq:job:*")) == 2


async def test_a_redis_that_hangs_does_not_hold_a_caller(deployment):
    server = psutil.Process(deployment.server.pid)
    with deployment.client() as client:
        async with flowcall.AsyncClient(deployment.url) as twin:
            client.submit(TRIVIAL)
            server.suspend()
            errors = await asyncio.gather(
                asyncio.to_thread(client.call, TRIVIAL, timeout=0.01),
                twin.call(TRIVIAL, timeout=0.01),
                return_exceptions=True,
            )
    assert all("no answer in time" in str(error) for error in errors), errors


def test_a_full_redis_refuses_new_calls_and_lets_running_ones_finish(deployment, upstream, held):
    deployment.start_worker()
    with deployment.client() as client:
        call_id = client.submit(held.call)
        wait_for(lambda: upstream.seen)
        deployment.redis.config_set("maxmemory", 1)
        with pytest.raises(flowcall.RedisUnavailableError, match="maxmemory"):
            client.call(TRIVIAL)
        held.release.set()
        assert client.result(call_id).status == "ok"
        deployment.redis.config_set("maxmemory", 0)
        assert client.call(TRIVIAL).response == 1


def test_an_unreachable_redis_is_one_line_without_the_password(deployment, tmp_path):
    url = f"unix://:hunter2@{tmp_path}/nothing.sock"
    with pytest.raises(flowcall.RedisUnavailableError, match=r"nothing\.sock") as raised:
        flowcall.Client(url).call(TRIVIAL)
    worker = deployment.start_worker(wait=False, redis_url=url)
    assert worker.process.wait(60) != 0
    (line,) = worker.log_path.read_text().splitlines()
    assert "Cannot reach Redis" in line
    assert "hunter2" not in line + str(raised.value)
