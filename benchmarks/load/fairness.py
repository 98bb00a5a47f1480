"""How two workers share a backlog: as equals, when one starts late, and when one is starved."""

import contextlib
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from redis import Redis
from rq import Queue

from benchmarks.support.contenders import GREET, HEAVY_LOOP, Contender, expect_greeting, greet_call
from benchmarks.support.figures import Figure
from benchmarks.support.rig import Rig
from flowcall_cli.local.worker import LocalWorker

_KEY = "a key that both workers have"


def measure(rig: Rig) -> Iterator[Figure]:
    redis = rig.stack.enter_context(Redis.from_url(rig.redis_url))
    queue = Queue("flowcall", connection=redis, serializer="json")
    logs = [rig.folder / "first.log", rig.folder / "second.log"]
    first, second = (
        LocalWorker(rig.redis_url, log=log, key=_KEY, sandbox_processes=1) for log in logs
    )
    rig.stack.enter_context(first)

    count = rig.size(150, quick=60)
    call = greet_call()
    call["function"]["source"] = HEAVY_LOOP + GREET
    ids = [rig.client.submit(call) for _ in range(count)]
    rig.stack.enter_context(second)
    ended = _count_calls(logs[0])
    held = count - len(queue) - ended
    results = [rig.client.result(call_id, timeout=120) for call_id in ids]
    late = sum(result.error is not None and result.error.code == "timeout" for result in results)
    for result in results:
        if not (result.error and result.error.code == "timeout"):
            expect_greeting(result.to_wire())
    yield Figure(f"of {count} heavy calls, held when the second starts", held, "calls")
    share = 100 * _count_calls(logs[1]) / (count - ended)
    yield Figure("late: the second's share of what was left", share, "%", at_least=35)
    yield Figure("late: calls that timed out", late, "calls", at_most=0)

    count = rig.size(2000, quick=200)

    def seconds_share() -> float:
        before = _count_calls(logs[1])
        Contender(queue, [], stock=False).drain(count)
        return 100 * (_count_calls(logs[1]) - before) / count

    yield Figure("equals: the second's share", seconds_share(), "%", at_least=40, at_most=60)
    with _starved(psutil.Process(second.process.pid).children()):
        share = seconds_share()
    yield Figure("sandbox stopped 90% of the time: its share", share, "%", at_most=25)


def _count_calls(log: Path) -> int:
    return log.read_text().count('"event":"call"')


@contextlib.contextmanager
def _starved(processes: list[psutil.Process]) -> Iterator[None]:
    """As a CPU quota does it. The worker itself runs on, and is free to take calls."""
    done = threading.Event()

    def throttle() -> None:
        while not done.is_set():
            for process in processes:
                process.suspend()
            time.sleep(0.09)
            for process in processes:
                process.resume()
            time.sleep(0.01)

    thread = threading.Thread(target=throttle)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
