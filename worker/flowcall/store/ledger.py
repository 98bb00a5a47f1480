"""Which paused functions have been resumed, on any worker."""

from flowcall.runtime.memory import LIFETIME_MS, Memory
from flowcall.store.channel import Channel
from flowcall.store.script import Script

_SPEND = Script("spend_memory")
_CLOCK_MARGIN_MS = 86_400_000


class StoredLedger:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    async def spend(self, memory: Memory, call_id: str, *, again: bool) -> bool:
        return bool(
            await self._channel.insist(
                _SPEND,
                memory=memory.id,
                id=call_id,
                again=1 if again else None,
                expires_at_ms=memory.paused_at + LIFETIME_MS + _CLOCK_MARGIN_MS,
            )
        )
