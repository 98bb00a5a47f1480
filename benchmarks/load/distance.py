"""Trivial calls per second from a full queue: a worker 20 ms from Redis, and one beside it."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from redis import Redis
from rq import Queue

from benchmarks.support.contenders import Contender
from benchmarks.support.figures import Figure, interleaved
from benchmarks.support.rig import Rig
from flowcall_cli.local.redis import LocalRedis
from flowcall_cli.local.worker import LocalWorker

_ROUND_TRIP_MS = 20
# Some seconds of work, since the far worker needs some tenths of a second to find its pace.
_CALLS = 6000
_KEY = "a key that both workers have"


def measure(rig: Rig) -> Iterator[Figure]:
    enter, count = rig.stack.enter_context, rig.size(_CALLS, quick=100)
    server = enter(LocalRedis(rig.folder, port=0))
    redis = enter(Redis.from_url(server.url))
    far_port = rig.serve("far_link", server.port, _ROUND_TRIP_MS)
    trials = {}
    for name, port in {"near": server.port, "far": far_port}.items():
        url = f"redis://127.0.0.1:{port}/0"
        enter(LocalWorker(url, log=rig.folder / f"{name}.log", key=_KEY, queue=name))
        worker = Contender(Queue(name, connection=redis, serializer="json"), [], stock=False)
        worker.drain(count // 10)
        trials[name] = partial(worker.drain, count)
    near, far = (count / median(one) for one in interleaved(trials, rig.size(3, quick=1)).values())
    yield Figure("beside Redis", near, "calls/s")
    yield Figure(f"{_ROUND_TRIP_MS} ms from Redis", far, "calls/s")
    yield Figure("far / beside", far / near, "times", at_least=0.8, aim=0.95)
