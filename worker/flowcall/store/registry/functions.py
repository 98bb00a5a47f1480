"""Functions by id: immutable numbered versions, a published one, and an off switch."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import redis.asyncio

from flowcall.contract.call import parse_reference
from flowcall.contract.definition import Definition, parse_definition
from flowcall.contract.json_text import read_json, write_json
from flowcall.contract.shared_modules import copies_in, with_copies
from flowcall.exceptions import NotFoundError
from flowcall.store.redis.connection import keys_of
from flowcall.store.redis.script import Script
from flowcall.store.registry.changes import logged
from flowcall.store.registry.versions import VersionStore, as_text, no_version
from flowcall.store.registry.writes import Write, commit

_CHOOSE = Script("registry/choose_versions")
_LOOK_UP = Script("registry/look_up")


@dataclass(frozen=True)
class FunctionState:
    """Which of a function's versions is published and which is newest, and whether it is off."""

    id: str
    published: int | None
    latest: int
    disabled: bool


class FunctionStore(VersionStore):
    """Reads functions' versions, promotes, rolls back and disables. Publisher adds versions."""

    def __init__(self, connection: redis.asyncio.Redis) -> None:
        super().__init__(connection, "function", keys_of(connection).stored_function)

    async def resolve(
        self, reference: str, conversation_id: str | None = None
    ) -> tuple[Definition, int]:
        """The definition and version that `pay` or `pay@3` means now, by _resolve.lua."""
        function_id, pinned = parse_reference(reference)
        found, _, digest, *_ = await _LOOK_UP.run(
            self._redis, function_id=function_id, version=pinned, conversation=conversation_id
        )
        version = require_version(function_id, found, digest)
        return await self.read(function_id, version), version

    async def choose(self, held: Mapping[str, int | None], conversation_id: str) -> dict[str, int]:
        """The versions that a conversation is to use, given those that it has, if any.

        It keeps each that is not withdrawn. A function that has none to give is left out.
        """
        pairs = write_json([[name, version or 0] for name, version in held.items()])
        chosen = await _CHOOSE.run(self._redis, held=pairs, conversation=conversation_id)
        return {name: version for name, version in zip(held, chosen, strict=True) if version}

    async def set_disabled(self, function_id: str, disabled: bool, who: str | None = None) -> bool:
        """Switches a function off or on, and says whether that changed anything."""
        await self.state(function_id)
        change = logged(who, "disable" if disabled else "enable", function_id)
        write = Write("set_disabled", id=function_id, disabled=1 if disabled else None, **change)
        return await commit(self._redis, write) == [1]

    async def state(self, function_id: str) -> FunctionState:
        """Where a function stands. Raises NotFoundError if it has never been published."""
        fields = ["published", "latest", "disabled"]
        published, latest, disabled = await self._redis.hmget(self._key(function_id), fields)
        if latest is None:
            raise NotFoundError(f'No function "{function_id}" has been published.')
        return FunctionState(
            function_id, int(published) if published else None, int(latest), bool(disabled)
        )

    async def read(self, function_id: str, version: int) -> Definition:
        """The definition of one version. Raises NotFoundError."""
        return (await self.read_with_digest(function_id, version))[0]

    async def read_with_digest(self, function_id: str, version: int) -> tuple[Definition, bytes]:
        """As `read`, with the digest that is stored beside that very text."""
        fields = [f"definition:{version}", f"digest:{version}"]
        text, digest = await self._redis.hmget(self._key(function_id), fields)
        if text is None or digest is None:
            raise _no_version(function_id, version)
        return parse_definition(read_json(text)), cast(bytes, digest)


def require_version(function_id: str, version: bytes | None, digest: bytes | None) -> int:
    """The version in an answer of _resolve.lua. Raises NotFoundError if it found none."""
    if version is None:
        raise NotFoundError(f'No function "{function_id}" is published.')
    if digest is None:
        raise _no_version(function_id, int(version))
    return int(version)


def stored_form(definition: Definition) -> dict[str, Any]:
    """A definition as the arguments of a Write: its id, its stored text and that text's digest."""
    text = write_json(definition.to_wire())
    return {
        "id": definition.id,
        "definition": text,
        "digest": hashlib.sha256(text).hexdigest()[:32],
    }


def copies_form(definition: Definition) -> dict[str, Any]:
    """The arguments by which a version's Write tells of its copies of shared modules."""
    bare = with_copies(definition)
    copies = " ".join(f"{name}:{copy.digest}" for name, copy in copies_in(definition).items())
    return (
        {}
        if bare is definition
        else {"bare": stored_form(bare)["digest"], "copies": copies or None}
    )


def read_copies(field: bytes | None) -> dict[str, str]:
    """The digest of each copy that `copies_form` listed, by the module's name."""
    return dict(pair.split(":") for pair in (as_text(field) or "").split())


def _no_version(function_id: str, version: int) -> NotFoundError:
    return no_version("function", function_id, version)
