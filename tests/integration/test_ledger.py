import time
from contextlib import aclosing
from types import SimpleNamespace

from flowcall.keyring import Keyring
from flowcall.runtime.memory import LIFETIME_MS
from flowcall.store.channel import Channel
from flowcall.store.connection import connect_async
from flowcall.store.ledger import StoredLedger


async def test_a_memory_is_spent_by_one_call_for_as_long_as_it_lives(deployment):
    memory = SimpleNamespace(
        id="m-1", conversation_id=None, tags={}, paused_at=round(time.time() * 1000)
    )
    async with aclosing(connect_async(deployment.url)) as redis:
        channel = Channel(redis)
        spend = StoredLedger(channel, Keyring.temporary()).spend
        assert await spend(memory, "first", again=False)
        assert not await spend(memory, "second", again=False)
        assert await spend(memory, "second", again=True)
        assert await spend(memory, "first", again=False)  # recovered by another worker
        await channel.close()
    assert deployment.redis.pttl("flowcall:resumed:m-1") > LIFETIME_MS
