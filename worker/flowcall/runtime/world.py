"""The clock and the randomness that the host hands to functions."""

import asyncio
import hashlib
import secrets
import struct
import time
from collections.abc import Callable
from typing import Any


class World:
    def now(self) -> int:
        """Epoch milliseconds."""
        return time.time_ns() // 1_000_000

    def call_at(self, when: int, callback: Callable[[], object]) -> asyncio.Handle:
        return asyncio.get_running_loop().call_later((when - self.now()) / 1000, callback)

    def new_seed(self) -> str:
        return secrets.token_hex(32)


def derive(seed: str, purpose: str) -> bytes:
    """A key that says nothing about the seed or about the keys for other purposes."""
    return hashlib.sha256(f"{purpose}:{seed}".encode()).digest()


def kernel_seed(seed: str) -> dict[str, Any]:
    return {
        "math": struct.unpack_from("<4i", derive(seed, "math")),
        "bytes": derive(seed, "bytes").hex(),
    }
