"""What one call costs Redis, sending and reading its result included: 32 callers over TCP."""

import os
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from redis import Redis

from benchmarks.support.callers import call_all
from benchmarks.support.contenders import greet_call
from benchmarks.support.cpu import redis_cpu_seconds
from benchmarks.support.figures import Figure, milliseconds
from benchmarks.support.redis_memory import expire_now, stored_bytes
from benchmarks.support.rig import Rig
from flowcall_cli.local.redis import LocalRedis
from flowcall_cli.local.worker import LocalWorker


def measure(rig: Rig) -> Iterator[Figure]:
    url, count = rig.slow_url(0), rig.size(1500, quick=100)
    calls = {"trivial": greet_call(), "a GET": greet_call(url), "a POST": greet_call()}
    posting = f'await (await fetch("{url}", {{ method: "POST", body: "{{}}" }})).json();\n'
    calls["a POST"]["function"]["source"] = posting + calls["a POST"]["function"]["source"]
    for mode, durable in {"no AOF": False, "appendfsync always": True}.items():
        with (
            LocalRedis(rig.folder / f"redis-{durable}", durable=durable, port=0) as server,
            Redis.from_url(server.url) as redis,
            LocalWorker(server.url, log=rig.folder / "log", allow_private="127.0.0.1"),
        ):
            for kind, call in calls.items():
                call_all(server.url, [(call, None)] * (count // 10))
                expire_now(redis, *_FOR_MINUTES, *_FOR_A_DAY)
                stored, cpu = stored_bytes(redis), redis_cpu_seconds(redis)
                call_all(server.url, [(call, None)] * count)
                cost = (redis_cpu_seconds(redis) - cpu) / count
                yield Figure(f"{mode}, {kind}: CPU", cost * 1e6, "µs")
                yield Figure(f"{mode}, {kind}: one core is full at", 1 / cost, "calls/s")
                if not durable:
                    yield from _held(redis, kind, stored, count)
    yield Figure("one fsync on this disk", _fsync_ms(rig.folder / "probe"), "ms")


_FOR_MINUTES = ("rq:job:*", "rq:results:*", "rq:finished:*")
_FOR_A_DAY = ("flowcall:call:*",)


def _held(redis: Redis, kind: str, before: int, count: int) -> Iterator[Figure]:
    level = stored_bytes(redis)
    for time_held, patterns in {"for 500 s": _FOR_MINUTES, "for a day": _FOR_A_DAY}.items():
        expire_now(redis, *patterns)
        above, level = level, stored_bytes(redis)
        yield Figure(f"{kind}: held {time_held}", (above - level) / count, "bytes")
    yield Figure(f"{kind}: held as a job record", (level - before) / count, "bytes")


def _fsync_ms(path: Path) -> float:
    with path.open("ab", buffering=0) as file:

        def append() -> None:
            file.write(bytes(2000))
            os.fsync(file.fileno())

        return median(milliseconds(append) for _ in range(100))
