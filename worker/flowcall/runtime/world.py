"""The clock and the randomness that the host hands to functions."""

import asyncio
import hashlib
import os
import struct
import time
from collections.abc import Callable
from typing import Any


class World:
    """The real clock and randomness. A test gives the runtime a subclass to control both."""

    def now(self) -> int:
        """The time, in milliseconds since 1970."""
        return time.time_ns() // 1_000_000

    def call_at(self, when: int, callback: Callable[[], object]) -> asyncio.Handle:
        """Calls back when `now` reaches `when`."""
        return asyncio.get_running_loop().call_later((when - self.now()) / 1000, callback)

    def new_seed(self) -> str:
        """A seed, from which all of one run's randomness is derived."""
        return os.urandom(32).hex()


class LaterWorld(World):
    """A test's world: another with its clock put ahead, to try a later date or to skip a wait."""

    def __init__(self, world: World, ahead_ms: int) -> None:
        self._world = world
        self._ahead_ms = ahead_ms

    def now(self) -> int:
        return self._world.now() + self._ahead_ms

    def call_at(self, when: int, callback: Callable[[], object]) -> asyncio.Handle:
        return self._world.call_at(when - self._ahead_ms, callback)

    def new_seed(self) -> str:
        return self._world.new_seed()

    def skip_to(self, when: int) -> None:
        """Makes it that time at once."""
        self._ahead_ms += max(when - self.now(), 0)


class SetWorld(World):
    """A test's world whose clock is set, and moves only by what the function waits for."""

    def __init__(self, world: World, now: int) -> None:
        self._world = world
        self._now = now

    def now(self) -> int:
        return self._now

    def call_at(self, when: int, callback: Callable[[], object]) -> asyncio.Handle:
        def arrive() -> None:
            self.skip_to(when)
            callback()

        return self._world.call_at(self._world.now() + when - self._now, arrive)

    def new_seed(self) -> str:
        return self._world.new_seed()

    def skip_to(self, when: int) -> None:
        """Makes it that time at once."""
        self._now = max(when, self._now)


def derive(seed: str, purpose: str) -> bytes:
    """A key that says nothing about the seed or about the keys for other purposes."""
    return hashlib.sha256(f"{purpose}:{seed}".encode()).digest()


def kernel_seed(seed: str) -> dict[str, Any]:
    """The states that the isolate's `Math.random` and `crypto` start from."""
    return {
        "math": struct.unpack_from("<4i", derive(seed, "math")),
        "bytes": derive(seed, "bytes").hex(),
    }
