"""Filtered pages among 100,000 job records over HTTP, each followed until it is full or ends."""

import asyncio
import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import aclosing, closing
from functools import partial
from http.client import HTTPConnection
from statistics import median
from typing import Any
from urllib.parse import urlencode, urlsplit

import psutil

from benchmarks.support.cpu import cpu_ms
from benchmarks.support.figures import Figure, milliseconds
from benchmarks.support.redis_memory import stored_bytes
from benchmarks.support.rig import Rig
from benchmarks.support.sample_jobs import sample_job
from flowcall.keyring import Keyring
from flowcall.settings import Settings
from flowcall.store.records.retention import trim_records
from flowcall.store.records.store import RecordStore
from flowcall.store.redis.connection import connect, connect_async

_PAGE = 50
_BATCH = 20
_OLDEST = sample_job(1).report.result
_APART = {"function": "function_1", "event": "event_2"}
# Each query, and whether any job matches it.
_FILTERS = {
    "no filter": ({}, True),
    "errors of one function": ({"function": "function_3", "status": "error"}, True),
    "upstream and status": ({"host": "api-2.example.com", "upstreamStatus": "5xx"}, True),
    "the oldest conversation": ({"conversation": _OLDEST.conversation_id}, True),
    "a rare log text": ({"text": _OLDEST.logs[0].message[11:25]}, True),
    "a text in no log": ({"text": "entries were lost"}, False),
    "a common status and a text in no log": ({"status": "ok", "text": "entries were lost"}, False),
    "a tag that no job has": ({"tag": "tenant=nobody"}, False),
    "common values, never together": (_APART, False),
    "the same, with a common text": ({**_APART, "text": "order"}, False),
    "one function and a text that is rare in it": (
        {"function": "function_1", "text": "order 00"},
        True,
    ),
}


class _Api:
    """A `flowcall serve` process, and one kept connection to it."""

    def __init__(self, rig: Rig, key: str) -> None:
        environment = os.environ | {
            "FLOWCALL_REDIS_URL": rig.redis_url,
            "FLOWCALL_KEY": key,
            "FLOWCALL_API_KEYS": f"oncall:{key}",
        }
        command = [sys.executable, "-m", "flowcall_cli", "serve", "--port", "0"]
        log = rig.folder / "api.log"
        with log.open("wb") as output:
            server = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        rig.stack.enter_context(server)
        rig.stack.callback(server.kill)
        while not (lines := [one for one in log.read_text().split("\n")[:-1] if '"url"' in one]):
            if server.poll() is not None:
                raise RuntimeError(f"The API did not start: {log.read_text()}")
            time.sleep(0.05)
        self.process = psutil.Process(server.pid)
        self._headers = {"Authorization": f"Bearer {key}"}
        address = urlsplit(json.loads(lines[0])["url"]).netloc
        self._connection = rig.stack.enter_context(closing(HTTPConnection(address)))

    def get(self, path: str, query: dict[str, Any]) -> Any:
        self._connection.request("GET", f"{path}?{urlencode(query)}", headers=self._headers)
        response = self._connection.getresponse()
        if response.status != 200:
            raise RuntimeError(f"The API answered {response.status}: {response.read()}")
        return json.load(response)

    def page(self, query: dict[str, Any]) -> int:
        found, cursor = 0, {}
        while True:
            page = self.get("/v1/jobs", {**query, **cursor, "limit": _PAGE - found})
            found += len(page["jobs"])
            if found == _PAGE or not page["next"]:
                return found
            cursor = {"cursor": page["next"]}


def measure(rig: Rig) -> Iterator[Figure]:
    count, rounds = rig.size(100_000, quick=600), rig.size(15, quick=1)
    key = secrets.token_hex(32)
    settings = Settings(redis_url=rig.redis_url, key=key, max_records=count)
    redis = rig.stack.enter_context(connect(rig.redis_url))
    empty = stored_bytes(redis)
    asyncio.run(_fill(settings, range(count)))
    full = stored_bytes(redis)
    yield Figure("memory per record", (full - empty) / count, "bytes")

    api = _Api(rig, key)
    processes = [api.process, psutil.Process(redis.info("server")["process_id"])]
    for name, (query, matches) in _FILTERS.items():
        if bool(api.page(query)) != matches and not rig.quick:
            raise RuntimeError(f"The wrong jobs came back for {name}")
        yield from _time(name, partial(api.page, query), processes, rounds, at_most=100)
    summary = partial(api.get, "/v1/jobs/summary", {})
    yield from _time("summary of all", summary, processes, min(rounds, 3))

    asyncio.run(_fill(settings, range(count, count + count // 4)))
    growth = (stored_bytes(redis) - empty) / (full - empty)
    yield Figure("records' memory with a quarter more written", growth, "times", at_most=1.05)


async def _fill(settings: Settings, numbers: range) -> None:
    async with aclosing(connect_async(settings.redis_url)) as redis:
        store = RecordStore(redis, Keyring.from_settings(settings), settings)
        for first in range(0, len(numbers), _BATCH):
            batch = numbers[first : first + _BATCH]
            await asyncio.gather(*(store.add(sample_job(number)) for number in batch))
        await trim_records(redis, settings, grace=0)


def _time(
    name: str,
    work: Callable[[], object],
    processes: list[psutil.Process],
    rounds: int,
    at_most: float | None = None,
) -> Iterator[Figure]:
    """The median time, and the mean CPU time of the API and Redis together."""
    before = cpu_ms(processes)
    yield Figure(name, median(milliseconds(work) for _ in range(rounds)), "ms", at_most=at_most)
    yield Figure("  CPU", (cpu_ms(processes) - before) / rounds, "ms")
