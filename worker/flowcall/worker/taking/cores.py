"""Whether a worker's cores have time for another call."""

import math
import time
from collections import deque

from flowcall.runtime.runtime import Runtime
from flowcall.store.redis.line import Line
from flowcall.worker.taking.places import Places
from flowcall.worker.taking.unclaimed import Unclaimed

# Enough work at hand to keep each core busy across a short round trip to Redis, and no more.
_STEPS_PER_CORE = 3
# When the work at hand takes this long, lanes that have no part in it need not wait for it.
_SLOW_STEPS_SECONDS = 0.025
# A batch has the calls that the worker, at its present pace, starts in this time. It takes the next
# while the cores still have one, or the event loop and the sandboxes would only work in turn.
_BATCH_SECONDS = 0.01
_MOST_IN_A_BATCH = 100
# Far from Redis a batch must last for a round trip and for the loop's own work on it. Three are at
# hand: one being taken, one being claimed and one at the cores.
_ROUND_TRIPS_IN_A_BATCH = 2.5
_ROUND_TRIPS_AT_HAND = 8
# The pace is that of so many times the work at hand.
_PACE_SPANS = 6
# A result that opens a batch waits for others as long as its call has queued, up to this.
_LINGER_SECONDS = 0.008


class Cores:
    """Weighs the work at hand, so that a worker leaves to others what it could not start soon.

    How much that is follows the pace at which it has just been getting through calls. Heavy calls
    or a starved sandbox bring it down to a few for each core.
    """

    def __init__(self, runtime: Runtime, unclaimed: Unclaimed, places: Places, line: Line) -> None:
        self._runtime = runtime
        self._unclaimed = unclaimed
        self._places = places
        self._line = line
        self._least = _STEPS_PER_CORE * runtime.pool.size
        self._busy_since = math.inf
        self._taken: deque[tuple[float, int]] = deque()
        """When each recent batch came, and its size."""
        self._recently_taken = 0

    def count_taken(self, count: int) -> None:
        """Notes envelopes that have just been taken."""
        self._taken.append((time.monotonic(), count))
        self._recently_taken += count

    def owners_with_enough(self) -> set[str] | None:
        """The lanes and projects whose calls must wait for a core, or None if all must."""
        pool, now, steps = self._runtime.pool, time.monotonic(), self._steps()
        crowders, most = pool.crowding.to_hold_back(), self._enough(self._pace())
        if steps < most:
            self._busy_since = math.inf
            return crowders
        self._busy_since = min(self._busy_since, now)
        is_slow = now - self._busy_since >= _SLOW_STEPS_SECONDS
        if crowders is None or not is_slow or steps >= 2 * most:
            return None
        return crowders | owners if (owners := pool.busy_owners) else None

    def room_to_take(self, sharers: int) -> int:
        """How many calls to take at once from one of so many projects that have some."""
        pace = self._pace()
        room = self._enough(pace) - self._steps()
        if room <= 0 or self._runtime.pool.crowding.crowded:
            return 1
        near, far = pace * _BATCH_SECONDS, pace * _ROUND_TRIPS_IN_A_BATCH * self._line.round_trip
        share = math.ceil((min(room, self._least) + near) / sharers)
        return min(share + min(room, int(far)), _MOST_IN_A_BATCH)

    def room_to_wake(self) -> int:
        """How many parked calls the cores have time for. They share them with new calls."""
        pace = self._pace()
        most = self._enough(pace) + math.ceil(pace * _BATCH_SECONDS)
        if time.monotonic() - self._busy_since > _SLOW_STEPS_SECONDS:
            most = 2 * most + 1  # other lanes may be keeping it from ever falling below `most`
        return max(0, most - self._steps())

    def linger(self, most_seconds: float) -> float | None:
        """How long a call's step in Redis should wait for others: see `Channel.run`."""
        if len(self._places.tasks) <= 1:
            return None
        return min(most_seconds, _LINGER_SECONDS) if most_seconds and self._steps() else 0

    @property
    def _seconds_at_hand(self) -> float:
        return _BATCH_SECONDS + _ROUND_TRIPS_AT_HAND * self._line.round_trip

    def _enough(self, pace: float) -> int:
        return self._least + int(pace * self._seconds_at_hand)

    def _pace(self) -> float:
        """The calls a second that it has lately taken and got through."""
        now, taken, round_trip = time.monotonic(), self._taken, self._line.round_trip
        while taken and now - taken[0][0] > _PACE_SPANS * self._seconds_at_hand:
            self._recently_taken -= taken.popleft()[1]
        if not taken:
            return 0
        through = max(0, self._recently_taken - self._steps())
        return through / max(now - taken[0][0] - round_trip, round_trip, _BATCH_SECONDS)

    def _steps(self) -> int:
        return self._runtime.busy + self._unclaimed.claiming
