"""What 20,000 parked calls cost a worker and Redis, and how long it takes to wake one.

Each hands its callback's URL to an upstream and waits. A wake is timed from before the request to
that URL, through a real API, until the client has the call's result.
"""

import json
import time
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from redis import Redis
from rq import Queue

from benchmarks.support.callers import call_all
from benchmarks.support.contenders import GREETING, Contender, expect_greeting, greet_call
from benchmarks.support.figures import Figure, medians_of, milliseconds
from benchmarks.support.redis_memory import stored_bytes
from benchmarks.support.rig import Rig
from flowcall.store.redis.keys import DEFAULT_KEYS

_BATCH = 500
_PER_TURN = 10
_PAUSE_SECONDS = 0.01
_SOURCE = """
const hook = await callback();
await fetch(`UPSTREAM/${call.id}`, { method: "POST", body: hook.url });
const request = await hook.wait({ timeoutMs: 3_000_000 });
return { response: await request.json() };
"""


def measure(rig: Rig) -> Iterator[Figure]:
    count, rounds = rig.size(20_000, quick=50), rig.size(20, quick=1)
    worker, redis = rig.worker, rig.stack.enter_context(Redis.from_url(rig.redis_url))
    api, upstream = (
        rig.stack.enter_context(closing(HTTPConnection("127.0.0.1", port)))
        for port in (rig.api.port, rig.upstream_port)
    )
    source = _SOURCE.replace("UPSTREAM", f"http://127.0.0.1:{rig.upstream_port}/posts")
    function = {"name": "check", "background": True, "source": source}
    rig.api.send("PUT", "/v1/functions/check", function)
    rig.api.send("POST", "/v1/functions/check/publish")
    # So that the first figure is of a worker that has been this busy before.
    call_all(rig.redis_url, [(greet_call(rig.slow_url(0)), None)] * rig.size(2000, quick=10))
    megabytes, stored = _settled_megabytes(worker), stored_bytes(redis)
    began = time.perf_counter()
    for first in range(0, count, _BATCH):
        _park(rig, worker.queue, range(first, min(first + _BATCH, count)))
    yield Figure("parked", redis.zcard(DEFAULT_KEYS.parked(worker.queue.name)), "calls")
    yield Figure("started and parked", count / (time.perf_counter() - began), "calls/s")
    more = _settled_megabytes(worker) - megabytes
    yield Figure("more in the worker and its sandboxes", more, "MB", at_most=20)
    yield Figure("in Redis, for each", (stored_bytes(redis) - stored) / count, "bytes")

    waiting = iter(json.loads(_ask(upstream, "GET", "/posts")).items())

    def wake() -> None:
        call_id, url = next(waiting)
        _ask(api, "POST", urlsplit(url).path, json.dumps(GREETING))
        expect_greeting(rig.client.result(call_id).to_wire())

    def turn_of(trip):
        return lambda: [time.sleep(_PAUSE_SECONDS) or milliseconds(trip) for _ in range(_PER_TURN)]

    trips = {
        "a plain round trip": lambda: expect_greeting(rig.client.call(greet_call()).to_wire()),
        "a wake": wake,
    }
    turns = {name: turn_of(trip) for name, trip in trips.items()}
    plain, woken = medians_of(turns, rounds).values()
    yield Figure("a plain round trip", plain, "ms")
    yield Figure("a wake", woken, "ms")
    yield Figure("a wake / a plain round trip", woken / plain, "times", at_most=3)


def _ask(server: HTTPConnection, method: str, path: str, body: str | None = None) -> bytes:
    server.request(method, path, body and body.encode())
    answer = server.getresponse()
    content = answer.read()
    if answer.status >= 300:
        raise RuntimeError(f"{method} {path} went wrong, so there is no figure: {content!r}")
    return content


def _park(rig: Rig, queue: Queue, numbers: range) -> None:
    for number in numbers:
        rig.client.submit({"function": "check", "conversationId": f"conversation-{number}"})
    deadline = time.monotonic() + 120
    while queue.connection.zcard(DEFAULT_KEYS.parked(queue.name)) < numbers.stop:
        if time.monotonic() > deadline:
            raise RuntimeError("Some calls were not parked, so there is no figure.")
        time.sleep(0.01)


def _settled_megabytes(worker: Contender) -> float:
    time.sleep(5)  # the isolates that only a burst needed are closed after 3 s
    return worker.megabytes()
