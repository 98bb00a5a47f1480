"""A head start: a call's first step runs in its sandbox while Redis is still claiming the call.

JavaScript does nothing outside its isolate, so the run can be dropped if the claim finds a repeat,
a cancel or another version. Whatever would act on the world must first await
`Attempt.until_claimed`, as the function's asks and its result do.
"""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from flowcall.cache import Cache
from flowcall.contract.limits import KB
from flowcall.runtime.off_loop import LARGE_BYTES
from flowcall.store.calls.claims import Claim, LookedUp, References
from flowcall.store.calls.envelope import QueuedCall
from flowcall.worker.attempt import Attempt

# The function's clock and its time limit run meanwhile, so after a slower claim it starts again.
_LONGEST_LEAD_SECONDS = 0.005
_CANCEL_AGAIN_SECONDS = 0.1


class Guesses:
    """What a project's latest claim for each function and flow has found."""

    def __init__(self) -> None:
        self._found: Cache[References, LookedUp] = Cache(256, 256 * KB)

    def guess(self, queued: QueuedCall, references: References) -> LookedUp | None:
        """What the call's claim is likely to find, or None if the call should wait for it."""
        # A resume spends its memory before its first step, and a task is no call of a function.
        if not isinstance(queued.call, dict) or "resume" in queued.call or queued.is_task:
            return None
        return self._found.get(references) if queued.size <= LARGE_BYTES else None

    def learn(self, references: References, found: LookedUp | None, seconds: float) -> None:
        """Notes what a claim has found. A slow one, or a repeat, leaves nothing to go by."""
        if found is None or seconds > _LONGEST_LEAD_SECONDS:
            self._found.drop(references)
        else:
            self._found.put(references, found, len(found.sealed_parameters or b""))


class HeadStart:
    """An attempt that is seen through in a task of its own, on a guess of what its claim finds."""

    def __init__(
        self, attempt: Attempt, see_through: Callable[[Attempt], Coroutine[Any, Any, None]]
    ) -> None:
        self._attempt = attempt
        self._claimed = attempt.claimed = asyncio.Event()
        self._task = asyncio.create_task(see_through(attempt))

    def confirm(self, claim: Claim, seconds: float) -> asyncio.Task[None] | None:
        """Lets the run go on and gives its task, if it is the run that the claim would lead to."""
        is_cancelled = self._attempt.lease.cancelled.is_set()
        if claim.found != self._attempt.found or is_cancelled or seconds > _LONGEST_LEAD_SECONDS:
            return None
        self._claimed.set()
        return self._task

    async def drop_unless_confirmed(self) -> None:
        """Ends the run, whatever has become of it."""
        if self._claimed.is_set():
            return
        # An error in its clean-up can take a cancel's place. It would then wait for ever.
        while self._task.cancel():
            await asyncio.wait([self._task], timeout=_CANCEL_AGAIN_SECONDS)
        if not self._task.cancelled():
            self._task.exception()  # so that asyncio does not report it as unseen
