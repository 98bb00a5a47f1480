"""Many callers at once, each sending its next call when it has the last one's result."""

import asyncio
from collections.abc import Iterable
from typing import Any

import uvloop

import flowcall

# A call, and the error code that it should end with, or None.
Expected = tuple[dict[str, Any], str | None]


def call_all(redis_url: str, calls: Iterable[Expected], *, callers: int = 32) -> None:
    waiting = iter(calls)

    async def caller(client: flowcall.AsyncClient) -> None:
        for call, code in waiting:
            result = await client.call(call)
            if (result.error and result.error.code) != code:
                raise RuntimeError(f"A call went wrong, so there is no figure: {result}")

    async def run() -> None:
        async with flowcall.AsyncClient(redis_url) as client:
            await asyncio.gather(*(caller(client) for _ in range(callers)))

    uvloop.run(run())
