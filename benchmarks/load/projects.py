"""One worker with 200 projects: a round trip, its CPU when idle, and a quiet one beside a flood."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import aclosing
from functools import partial
from itertools import cycle

import psutil
from rq import Queue

import flowcall
from benchmarks.load.floods import beside_floods
from benchmarks.one_call.round_trip import time_a_turn
from benchmarks.support.contenders import Contender, expect_greeting, greet_call
from benchmarks.support.cpu import cpu_ms
from benchmarks.support.figures import Figure, medians_of
from benchmarks.support.rig import Rig, open_rig
from flowcall.contract.projects import Project
from flowcall.project_names import project_queue
from flowcall.store.projects.store import ProjectStore
from flowcall.store.redis.connection import connect_async


def measure(rig: Rig) -> Iterator[Figure]:
    ids = [f"customer-{number}" for number in range(rig.size(200, quick=10))]
    asyncio.run(_create(rig.redis_url, ids))
    worker, redis = rig.worker, rig.worker.queue.connection
    clients = [rig.stack.enter_context(flowcall.Client(rig.redis_url, project=one)) for one in ids]
    for client in clients:
        _round_trip(client)
    stock = Queue(project_queue("flowcall", ids[0]), connection=redis, serializer="json")

    with open_rig(quick=rig.quick) as alone:
        # As many clients on each side, since a client that has just been used is the quicker.
        others = [alone.stack.enter_context(flowcall.Client(alone.redis_url)) for _ in ids]
        alone.worker.round_trip()
        for client in others:
            _round_trip(client)
        each, each_other = cycle(clients), cycle(others)
        trips: dict[str, Callable[[], None]] = {
            "one project": lambda: _round_trip(next(each_other)),
            f"{len(ids)} projects, each in turn": lambda: _round_trip(next(each)),
            "one project, from RQ's own client": alone.worker.round_trip,
            f"one of {len(ids)}, from RQ's own client": Contender(
                stock, [], stock=False
            ).round_trip,
        }
        turns = {name: partial(time_a_turn, trip) for name, trip in trips.items()}
        medians = medians_of(turns, rig.size(40, quick=1))
    for name, value in medians.items():
        yield Figure(name, value, "ms")
    one, many, *_ = medians.values()
    yield Figure("many projects / one", many / one, "times", at_most=1.2)

    (process,) = worker.processes
    watched = {"worker": [process, *process.children()]}
    watched["Redis"] = [psutil.Process(redis.info()["process_id"])]
    seconds = rig.size(10, quick=1)
    before = {name: cpu_ms(processes) for name, processes in watched.items()}
    time.sleep(seconds)
    for name, processes in watched.items():
        percent = (cpu_ms(processes) - before[name]) / seconds / 10
        yield Figure(f"idle: {name}", percent, "% core", at_most=5 if name == "worker" else None)

    yield from beside_floods(rig, stock, clients[1], flows=cycle(f"flow-{n}" for n in range(50)))


def _round_trip(client: flowcall.Client) -> None:
    expect_greeting(client.call(greet_call()).to_wire())


async def _create(redis_url: str, ids: list[str]) -> None:
    async with aclosing(connect_async(redis_url)) as connection:
        for one in ids:
            await ProjectStore(connection).create(Project(id=one))
