"""What the engine asks of a store."""

import asyncio
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Protocol, Self

from flowcall import NotFoundError
from flowcall_engine.exceptions import BusyError
from flowcall_engine.flow import Flow
from flowcall_engine.values import quote

_MOST_WAITING = 500

Changes = Mapping[str, bytes | None]


class Save(Protocol):
    async def __call__(self, changes: Changes, due_in: float | None, *, last: bool) -> bool:
        """False if the hold has been lost. A `last` save may end the hold."""
        ...


@dataclass
class Hold:
    """The sole right to change a conversation, which is a few named fields."""

    fields: dict[str, bytes]
    is_due: bool
    _save: Save

    async def save(self, changes: Changes, due_in: float | None, *, last: bool = False) -> None:
        """None removes a field. In `due_in` seconds, `claim_due` names the conversation."""
        if not await self._save(changes, due_in, last=last):
            raise BusyError(
                "The conversation was taken over or erased during this step. Send the step again."
            )
        merged = {**self.fields, **changes}
        self.fields = {name: value for name, value in merged.items() if value is not None}


class Store(ABC):
    id_retention: float | None = None
    """That of the queue on the same Redis."""

    def __init__(self) -> None:
        self._lines: dict[str, asyncio.Lock] = {}
        self._waiting: Counter[str] = Counter()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:  # noqa: B027
        pass

    @abstractmethod
    async def save_flow(self, flow: Flow) -> int:
        """Its version. Saving the newest version's content again adds none."""

    @abstractmethod
    async def load_flow(self, flow_id: str, version: int | None = None) -> tuple[Flow, int]:
        """By default the newest. Raises NotFoundError."""

    @abstractmethod
    async def flow_ids(self) -> list[str]: ...

    @abstractmethod
    async def erase(self, conversation_id: str) -> bool:
        """Whether there was one. Its end functions do not run, and a step under way cannot save."""

    @abstractmethod
    async def read(self, conversation_id: str, field: str) -> bytes | None: ...

    @abstractmethod
    async def claim_due(self, most: int) -> list[str]:
        """Conversations that need attention. Each is named again soon, unless it is saved."""

    @abstractmethod
    def _take(
        self, conversation_id: str, fields: Sequence[str]
    ) -> AbstractAsyncContextManager[Hold]: ...

    @asynccontextmanager
    async def hold(self, conversation_id: str, fields: Sequence[str]) -> AsyncIterator[Hold]:
        """Waits for its turn. Within a process, turns come in the order of asking."""
        if self._waiting[conversation_id] >= _MOST_WAITING:
            raise BusyError(f"{_MOST_WAITING} steps already wait for this conversation.")
        self._waiting[conversation_id] += 1
        try:
            line = self._lines.setdefault(conversation_id, asyncio.Lock())
            async with line, self._take(conversation_id, fields) as hold:
                yield hold
        finally:
            self._waiting[conversation_id] -= 1
            if not self._waiting[conversation_id]:
                del self._waiting[conversation_id], self._lines[conversation_id]


def no_flow(flow_id: str, version: int | None) -> NotFoundError:
    if version is None:
        return NotFoundError(f"There is no flow {quote(flow_id)}.")
    return NotFoundError(f"The flow {quote(flow_id)} has no version {version}.")
