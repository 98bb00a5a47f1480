"""Steps that go to Redis as a batch leave what they would have left one by one."""

import asyncio
import json
import random
import re
from contextlib import aclosing
from types import SimpleNamespace

import pytest
from redis.exceptions import ResponseError

from flowcall.contract.result import Failure, Result, Timing
from flowcall.exceptions import LeaseLostError
from flowcall.keyring import Keyring
from flowcall.runtime.report import Report
from flowcall.store.calls.claims import Address, CallStore, Lease, References
from flowcall.store.calls.envelope import QueuedCall
from flowcall.store.records.writer import Ended
from flowcall.store.redis.batches import Batches
from flowcall.store.redis.channel import Channel
from flowcall.store.redis.connection import connect_async
from flowcall.store.redis.keys import Keys
from flowcall.store.redis.script import Script
from tests.support.queue import KEY

TOGETHER = SimpleNamespace(linger=lambda most_seconds: 0)
COUNTED = ("successful_job_count", "total_working_time")


@pytest.fixture
async def store(deployment):
    settings = deployment.settings(max_records=500)  # so that a block ends inside a batch
    async with aclosing(connect_async(deployment.url)) as redis:
        channel = Channel(redis)
        yield lambda company: CallStore(channel, Keyring([KEY]), settings, "worker", None, company)
        await channel.close()


def claim(redis, calls, lease, envelope, identity="same", url=None):
    redis.hset(f"rq:job:{envelope}", mapping={"data": "[]", "status": "queued"})
    redis.rpush("rq:queue:flowcall:intermediate", envelope)
    address = Address(envelope.encode(), None, "a call", url)
    return calls.claim(lease, address, References(), QueuedCall(identity), b"[]", 0)


def finish(calls, lease, *, fails=False):
    error = Failure(code="exception", message="boom") if fails else None
    status = "error" if fails else "ok"
    result = Result(id=lease.call_id, status=status, error=error, timing=Timing(run_ms=250))
    return calls.finish(lease, result, Ended(id=lease.call_id, report=Report(result, cpu_ms=2)))


def outline(redis):
    """Each key's size and whether it expires, and the counters. Stamps are left out."""
    sizes = {b"hash": redis.hlen, b"zset": redis.zcard, b"set": redis.scard, b"stream": redis.xlen}
    sizes |= {
        b"list": redis.llen,
        b"string": lambda key: ":records:" in str(key) and redis.strlen(key),
    }
    keys = [
        (re.sub(rb"\d{16}", b"", key), sizes[redis.type(key)](key), redis.ttl(key) > 0)
        for key in redis.keys("*")
    ]
    state = redis.hmget("flowcall:records:1:state", "others", "errors", "others:filled")
    return (
        sorted(keys),
        state,
        redis.hmget("rq:worker:worker", COUNTED),
        redis.hvals("flowcall:usage:1"),
    )


@pytest.mark.parametrize("seed", range(3))
async def test_a_batch_does_what_its_steps_do_alone(deployment, store, seed):
    redis = deployment.redis

    async def play(calls):
        chance = random.Random(seed)
        redis.flushall()
        redis.config_resetstat()
        leases = [Lease(f"call-{chance.randrange(18)}", f"token-{n}") for n in range(25)]
        urls = [None] * 5 + ["https://example.com/hook"]
        claims = [
            claim(redis, calls, lease, f"e-{n}", chance.choice("ab"), chance.choice(urls))
            for n, lease in enumerate(leases)
        ]
        outcomes = [one.outcome for one in await asyncio.gather(*claims)]
        running = outline(redis)
        ends = [finish(calls, lease, fails=chance.random() < 0.3) for lease in leases]
        ends = await asyncio.gather(*ends, return_exceptions=True)
        lost = [isinstance(end, LeaseLostError) for end in ends]
        assert lost == [outcome != "claimed" for outcome in outcomes]
        return outcomes, running, outline(redis)

    await play(store(None))  # loads the scripts, or Redis's refusals would change the order
    alone = await play(store(None))
    assert {*alone[0]} == {"claimed", "joined", "conflict"}
    runs = redis.info("commandstats")["cmdstat_evalsha"]["calls"]
    assert await play(store(TOGETHER)) == alone
    assert redis.info("commandstats")["cmdstat_evalsha"]["calls"] < runs / 4


async def test_a_step_that_fails_or_is_given_up_stops_no_other(deployment, store):
    redis, calls = deployment.redis, store(TOGETHER)
    redis.set("flowcall:running:broken", "not a hash")
    names = ["first", "broken", "given-up", "last"]
    claims = [asyncio.create_task(claim(redis, calls, Lease(name), name)) for name in names]
    await asyncio.sleep(0)
    claims[2].cancel()
    first, broken, _, last = await asyncio.gather(*claims, return_exceptions=True)
    assert isinstance(broken, ResponseError)
    assert "WRONGTYPE" in str(broken)
    assert first.outcome == last.outcome == "claimed"
    assert redis.zrange("flowcall:leases:flowcall", 0, -1) == [b"first", b"last"]


async def test_a_step_that_cannot_be_written_stops_no_other(deployment, store):
    redis, calls = deployment.redis, store(TOGETHER)
    leases = [Lease("first"), Lease("broken", "half an emoji \ud83d"), Lease("last")]
    claims = [claim(redis, calls, lease, lease.call_id) for lease in leases]
    first, broken, last = await asyncio.gather(*claims, return_exceptions=True)
    assert isinstance(broken, UnicodeError)
    assert first.outcome == last.outcome == "claimed"


async def test_a_call_with_thousands_of_senders_ends_in_a_batch(deployment, store):
    redis, calls = deployment.redis, store(TOGETHER)
    leases = [Lease("resent"), Lease("other")]
    await asyncio.gather(*(claim(redis, calls, lease, lease.call_id) for lease in leases))
    [joined] = json.loads(redis.hget("flowcall:running:resent", "jobs"))
    envelopes = [joined, *({**joined, "id": f"e-{n}"} for n in range(4100))]
    with redis.pipeline(transaction=False) as pipeline:
        for envelope in envelopes:
            pipeline.hset(f"rq:job:{envelope['id']}", "data", "[]")
        pipeline.hset("flowcall:running:resent", "jobs", json.dumps(envelopes)).execute()
    await asyncio.gather(*(finish(calls, lease) for lease in leases))
    assert redis.zcard("rq:finished:flowcall") == len(envelopes) + 1
    assert redis.hget("flowcall:records:1:state", "others") == b"2"


async def test_steps_do_not_hang_when_their_batch_is_cancelled():
    async def closed_while_connecting(*_):
        raise asyncio.CancelledError

    batches, script = Batches(closed_while_connecting), Script("calls/finish")
    steps = [asyncio.create_task(batches.run(script, Keys("a"), {"id": n}, 0)) for n in (1, 2)]
    await asyncio.wait(steps, timeout=10)
    assert all(step.cancelled() for step in steps)
