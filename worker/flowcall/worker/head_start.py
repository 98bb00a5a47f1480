"""A head start: a call's first step runs in its sandbox while Redis is still claiming the call.

JavaScript does nothing outside its isolate, so until the claim is back the run can be dropped
without a trace. Its asks and its result wait for `Attempt.claimed`.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

from flowcall.cache import Cache
from flowcall.contract.limits import MB
from flowcall.runtime.off_loop import LARGE_BYTES
from flowcall.store.calls.claims import Claim, LookedUp, References
from flowcall.store.calls.envelope import QueuedCall
from flowcall.worker.attempt import Attempt

# The function's clock and its time limit run meanwhile, so after a slower claim it starts again.
_LONGEST_LEAD_SECONDS = 0.025


class Guesses:
    """What the latest claim for the same function and flow has found. One serves all projects."""

    def __init__(self) -> None:
        self._found: Cache[tuple[str, References], LookedUp] = Cache(4096, 16 * MB)

    def guess(self, project: str, references: References) -> LookedUp | None:
        """What the next claim is likely to find."""
        return self._found.get((project, references))

    def learn(self, project: str, references: References, found: LookedUp) -> None:
        """Notes what a claim has found."""
        self._found.put((project, references), found, len(found.sealed_parameters or b""))


def can_start_unclaimed(queued: QueuedCall) -> bool:
    """Whether nothing is written before its first step. A resume spends its memory by then."""
    is_plain = isinstance(queued.call, dict) and not queued.is_task and "resume" not in queued.call
    return is_plain and queued.size <= LARGE_BYTES


class HeadStart:
    """An attempt that is seen through in a task of its own, on a guess of what its claim finds."""

    def __init__(
        self, attempt: Attempt, see_through: Callable[[Attempt], Coroutine[Any, Any, None]]
    ) -> None:
        self._attempt = attempt
        self._claimed = attempt.claimed = asyncio.Event()
        self._began = time.monotonic()
        self._task = asyncio.create_task(see_through(attempt))

    def confirm(self, claim: Claim) -> asyncio.Task[None] | None:
        """Lets the run go on and gives its task, if it is the run that the claim would lead to."""
        if (
            claim.found != self._attempt.found
            or self._attempt.lease.cancelled.is_set()
            or time.monotonic() - self._began > _LONGEST_LEAD_SECONDS
        ):
            return None
        self._claimed.set()
        return self._task

    async def drop_unless_confirmed(self) -> None:
        """Ends the run, whatever has become of it."""
        if not self._claimed.is_set():
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)
