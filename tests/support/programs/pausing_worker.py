"""A worker whose calls wait at the point that their id names, until a file appears.

python -m tests.support.programs.pausing_worker FILE
"""

import asyncio
import sys
from pathlib import Path

import structlog

from flowcall.logs import configure_logging
from flowcall.settings import load_settings
from flowcall.store.calls import claims as calls
from flowcall.worker.attempts import Attempts
from flowcall.worker.worker import run_worker

release = Path(sys.argv[1])
write = calls.CallStore._write


def name_step(script, args):
    if script is calls._APPEND:
        return "intent" if args["sending"] else "outcome"
    return {calls._CLAIM: "claim", calls._FINISH: "finish"}.get(script)


async def pause(lease, point):
    if lease.call_id == point:
        structlog.get_logger().info("paused", id=point)
        while not await asyncio.to_thread(release.exists):  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def write_with_pauses(self, script, lease, /, *more, **args):
    await pause(lease, f"before-{name_step(script, args)}")
    reply = await write(self, script, lease, *more, **args)
    await pause(lease, f"after-{name_step(script, args)}")
    return reply


calls.CallStore._write = write_with_pauses
# Leaves the checks in Redis as the only thing between a woken worker and a second result.
Attempts.abandon = lambda *_: None
# Nor may it take over a call that it has paused.
Attempts.recover = lambda *_: asyncio.sleep(0)
settings = load_settings()
configure_logging(settings)
run_worker(settings)
