"""Functions by id: immutable numbered versions, a published one, and an off switch."""

import hashlib
from dataclasses import dataclass

import redis.asyncio

from flowcall.contract.definition import Definition, parse_definition
from flowcall.contract.json_text import read_json, write_json
from flowcall.exceptions import NotFoundError
from flowcall.store.script import Script

_PUBLISH = Script("publish_function")


@dataclass(frozen=True)
class FunctionState:
    id: str
    published: int | None
    latest: int
    disabled: bool


class FunctionStore:
    def __init__(self, connection: redis.asyncio.Redis) -> None:
        self._redis = connection

    async def publish(self, definition: Definition) -> int:
        """The published version's number. Publishing that same definition again adds none."""
        text = write_json(definition.to_wire())
        digest = hashlib.sha256(text).hexdigest()[:32]
        return int(
            await _PUBLISH.run(self._redis, id=definition.id, definition=text, digest=digest)
        )

    async def point_to(self, function_id: str, version: int) -> None:
        """Makes a stored version the published one."""
        await self.read(function_id, version)
        await self._redis.hset(_key(function_id), "published", version)

    async def set_disabled(self, function_id: str, disabled: bool) -> None:
        await self.state(function_id)
        if disabled:
            await self._redis.hset(_key(function_id), "disabled", 1)
        else:
            await self._redis.hdel(_key(function_id), "disabled")

    async def state(self, function_id: str) -> FunctionState:
        fields = ["published", "latest", "disabled"]
        published, latest, disabled = await self._redis.hmget(_key(function_id), fields)
        if latest is None:
            raise NotFoundError(f'No function "{function_id}" has been published.')
        return FunctionState(
            function_id, int(published) if published else None, int(latest), bool(disabled)
        )

    async def read(self, function_id: str, version: int) -> Definition:
        text = await self._redis.hget(_key(function_id), f"definition:{version}")
        if text is None:
            raise NotFoundError(f'The function "{function_id}" has no version {version}.')
        return parse_definition(read_json(text))

    async def ids(self) -> list[str]:
        members = await self._redis.smembers("flowcall:functions")
        return sorted(member.decode() for member in members if isinstance(member, bytes))


def _key(function_id: str) -> str:
    return f"flowcall:function:{function_id}"
