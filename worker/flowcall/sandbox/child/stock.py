"""The isolates of a sandbox process: which one a call gets, and how many are kept for later."""

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from flowcall.sandbox.child.bridge import Library
from flowcall.sandbox.child.v8.isolates import V8Engine, V8Isolate
from flowcall.sandbox.wire import IDLE_SECONDS, MB, Opening

# While all isolates together take more than this, those that have been idle longest are closed.
_ROOM_BYTES = 88 * MB
# A caller waits for that only past this much more. Otherwise it is done when the call has ended.
_LEEWAY_BYTES = 4 * MB
# Even then, so that a process that is full of calls need not make an isolate for each new one.
_FEWEST_IDLE = 4
# A collection costs about as much as a context, so ended calls' contexts gather for a while.
_GARBAGE_BYTES = 20 * MB
_MOST_GARBAGE_EACH = 4 * MB
# A smaller share would spare few collections, and V8 keeps the pages that garbage has taken.
_LEAST_GARBAGE_EACH = MB // 2
_SPARES = 2
# The host closes a call a little after its end, so a burst of short calls would take an isolate
# each. Once this many ended calls hold isolates that would suit a new call, it gets one of those.
# With fewer, results leave further apart, so Redis gets smaller batches and spends more on each.
_MOST_ENDED = 12
# A project keeps one idle isolate for `IDLE_SECONDS`. More are needed only while a burst lasts.
_SURPLUS_SECONDS = 3

_Use = tuple[str, tuple[str, ...]]  # a project, and the libraries that are preloaded


def _use_of(opening: Opening) -> _Use:
    return opening.project, opening.preloaded


class _Idle(NamedTuple):
    use: _Use
    since: float


class Stock:
    """Lends isolates, each to the calls of one project. Threads may share it."""

    def __init__(self, engine: V8Engine, library: Library) -> None:
        self._engine = engine
        self._library = library
        self._preload = cache(library.preload)
        self._lock = threading.Lock()
        self._spares: deque[V8Isolate] = deque()  # no call has been in these
        self._idle: dict[V8Isolate, _Idle] = {}  # the longest idle first
        self._idle_by_use: dict[_Use, list[V8Isolate]] = {}
        # The lent isolates whose functions have ended, each with what gets it back early.
        self._ended: dict[_Use, dict[V8Isolate, Callable[[], None]]] = {}
        self._sizes: dict[V8Isolate, int] = {}  # of all but the spares
        self._size = 0

    @property
    def lacks_spares(self) -> bool:
        return len(self._spares) < _SPARES

    def add_spare(self) -> None:
        """Makes an isolate, so that a project which has none need not wait for that."""
        self._spares.append(self._engine.new_isolate(self._library.kernel))

    def lend(self, opening: Opening) -> V8Isolate:
        """An isolate with a fresh context, which no other project has used."""
        use = _use_of(opening)
        if recall := self._choose_recall(use):
            recall()
        with self._lock:
            if idle := self._idle_by_use.get(use):
                return self._wake(idle[-1])
            spare = self._spares.pop() if self._spares and not opening.preloaded else None
        preload = self._preload(opening.preloaded) if opening.preloaded else None
        isolate = spare or self._engine.new_isolate(self._library.kernel, preload)
        with self._lock:
            self._weigh(isolate)
        if self._size > _ROOM_BYTES + _LEEWAY_BYTES:
            self._make_room()
        return isolate

    def note_ended(self, isolate: V8Isolate, opening: Opening, recall: Callable[[], None]) -> None:
        """Notes that an isolate's function has ended. `recall` has it given back early."""
        with self._lock:
            self._ended.setdefault(_use_of(opening), {})[isolate] = recall

    def take_back(self, isolate: V8Isolate, opening: Opening) -> None:
        """Readies an isolate for its project's next call, or closes it."""
        use = _use_of(opening)
        self._forget_ended(isolate, use)
        garbage = min(_GARBAGE_BYTES // len(self._sizes), _MOST_GARBAGE_EACH)
        # Garbage must not push another project's isolate out.
        is_nearly_full = self._size > _ROOM_BYTES - _GARBAGE_BYTES // 2
        if is_nearly_full or garbage < _LEAST_GARBAGE_EACH:
            garbage = 0
        if not isolate.renew(opening.most_calls, garbage):
            self._close(isolate)
            return
        with self._lock:
            self._weigh(isolate)
            self._idle[isolate] = _Idle(use, time.monotonic())
            self._idle_by_use.setdefault(use, []).append(isolate)
        self._make_room()

    def close_unused(self) -> None:
        """Closes the isolates that have been idle for long."""
        with self._lock:
            unused = [self._wake(one) for one in list(self._idle) if self._is_unused(one)]
        for isolate in unused:
            self._close(isolate)

    def _choose_recall(self, use: _Use) -> Callable[[], None] | None:
        with self._lock:
            ended = self._ended.get(use, {})
            is_needed = len(ended) >= _MOST_ENDED and use not in self._idle_by_use
            return next(reversed(ended.values())) if is_needed else None

    def _forget_ended(self, isolate: V8Isolate, use: _Use) -> None:
        with self._lock:
            ended = self._ended.get(use, {})
            ended.pop(isolate, None)
            if not ended:
                self._ended.pop(use, None)

    def _is_unused(self, isolate: V8Isolate) -> bool:
        use, since = self._idle[isolate]
        is_surplus = isolate is not self._idle_by_use[use][-1]
        return time.monotonic() - since > (_SURPLUS_SECONDS if is_surplus else IDLE_SECONDS)

    def _make_room(self) -> None:
        while True:
            with self._lock:
                if self._size <= _ROOM_BYTES or len(self._idle) <= _FEWEST_IDLE:
                    return
                oldest = self._wake(next(iter(self._idle)))
            self._close(oldest)

    def _wake(self, isolate: V8Isolate) -> V8Isolate:
        use = self._idle.pop(isolate).use
        self._idle_by_use[use].remove(isolate)
        if not self._idle_by_use[use]:
            del self._idle_by_use[use]
        return isolate

    def _weigh(self, isolate: V8Isolate) -> None:
        self._size += isolate.size - self._sizes.get(isolate, 0)
        self._sizes[isolate] = isolate.size

    def _close(self, isolate: V8Isolate) -> None:
        with self._lock:
            self._size -= self._sizes.pop(isolate)
        isolate.close()
