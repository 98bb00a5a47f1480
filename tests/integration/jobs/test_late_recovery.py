"""`expired` promises that nothing was done, so a call that has paid must never end that way."""

import asyncio

from flowcall import Settings
from flowcall.contract.call import parse_call
from flowcall.keyring import Keyring
from flowcall.runtime.invocation import Invocation
from flowcall.runtime.runtime import Runtime
from tests.support.queue import inline


class Journal:
    def __init__(self):
        self.chunks = []

    async def append(self, chunk, *, sending):
        self.chunks.append(chunk)


def test_a_call_recovered_after_its_deadline_is_not_said_to_have_expired(upstream):
    pay = inline(f"await fetch('{upstream.url}/pay', {{method: 'POST'}})", id="late")
    call, late = parse_call(pay), parse_call(pay | {"deadline": "2020-01-01T00:00:00Z"})

    async def recover():
        settings = Settings(allow_private="127.0.0.1", sandbox_processes=1)
        async with Runtime(settings, Keyring.temporary()) as runtime:
            journal = Journal()
            await runtime.run(Invocation(call=call, definition=call.function), journal=journal)
            again = Invocation(call=late, definition=late.function)
            return await runtime.run(again, recovered=journal.chunks)

    error = asyncio.run(recover()).result.error
    assert (error.code, error.retryable, len(upstream.seen)) == ("timeout", False, 1)
    assert f"POST {upstream.url}/pay" in error.message
