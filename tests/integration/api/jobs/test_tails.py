"""Many live tails at once: what they cost Redis, and their cap."""

import asyncio
from collections import Counter
from contextlib import ExitStack

import pytest

from flowcall.keyring import Keyring
from flowcall.store.records.models import JobFilter
from flowcall.store.records.store import RecordStore
from flowcall.store.redis.connection import connect_async
from flowcall_cli.api_client import Api, ApiError
from tests.support.http import KEYS, ok, problem, serve_api
from tests.support.records import ended
from tests.support.waiting import until, wait_for


def commands(deployment):
    counts = deployment.redis.info("commandstats")
    return Counter({name.removeprefix("cmdstat_"): one["calls"] for name, one in counts.items()})


async def test_200_idle_tails_cost_redis_what_one_does(deployment):
    async with connect_async(deployment.url) as redis, asyncio.timeout(60):
        settings = deployment.settings()
        store = RecordStore(redis, Keyring.from_settings(settings), settings)
        start = await store.position()
        filters = [JobFilter(flow=f"f{n}") if n % 2 else JobFilter(text="x-y") for n in range(199)]
        idle = [asyncio.ensure_future(anext(store.tail(one, start))) for one in filters]
        busy = store.tail(JobFilter(flow="busy"), start)

        async def follow_a_job(name):
            waiting = asyncio.ensure_future(anext(busy))
            await store.add(ended(name, flow="busy"))
            assert (await waiting).id == name

        for name in ("first", "second"):
            await follow_a_job(name)
        before = commands(deployment)
        for number in range(3):
            await follow_a_job(f"job-{number}")
        # Fewer than one for each tail, over several looks at Redis that each found a job.
        assert (commands(deployment) - before).total() < 200

        await store.add(ended("awaited", flow="f7"))
        assert (await idle.pop(7)).id == "awaited"
        assert not any(one.done() for one in idle)
        for one in idle:
            one.cancel()
        await asyncio.wait(idle)
        await until(lambda: len(asyncio.all_tasks()) == 1)  # with no tail left, nothing polls


def test_a_tail_past_the_cap_is_refused_until_another_ends(deployment):
    def can_follow():
        with api.oncall.stream("GET", "/v1/jobs/tail") as tail:
            return tail.status_code == 200

    with serve_api(deployment, max_tails=2) as api, ExitStack() as tails:
        for _ in range(3):  # a refused one takes no place
            problem(api.oncall.get("/v1/jobs/tail?after=x"), 422)
        for _ in range(2):
            assert tails.enter_context(api.oncall.stream("GET", "/v1/jobs/tail")).is_success
        assert not can_follow()
        assert problem(api.oncall.get("/v1/jobs/tail"), 503)["code"] == "too_many_tails"
        with Api(api.url, KEYS["oncall"]) as cli, pytest.raises(ApiError, match="MAX_TAILS"):
            next(cli.follow_jobs({}, None, print))
        ok(api.oncall.get("/v1/jobs"))
        tails.close()
        wait_for(can_follow)
