"""Which stored static parameters are secret.

A definition's own `secret: true` is not enough, since the next definition could leave it out. For
code that nobody has published, a name is secret if any function has ever declared it so. For a
published version that would change what unrelated callers get, so there only its own function's
past counts, and the other functions that have run in the same flow.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import redis.asyncio

from flowcall.cache import Cache
from flowcall.contract.definition import Definition, parse_definition
from flowcall.contract.json_text import read_json, write_json
from flowcall.contract.schema.budget import Budget, OverBudgetError
from flowcall.contract.schema.declaration import declaration_of
from flowcall.contract.schema.node import Node
from flowcall.contract.schema.reach import Reach
from flowcall.store.redis.connection import keys_of
from flowcall.store.registry.writes import Write, commit

Path = tuple[str, ...]
# Members that are about to be added to sets in Redis, by key.
_Pending = Mapping[str, set[bytes]]

_DEEPEST = 4
_CACHED_DEFINITIONS = 4096
_Protected = Cache[tuple[int, str | None], tuple[Definition, Definition]]


class StaticSecrets:
    """Remembers which static parameters have been declared secret, and marks them for a run."""

    def __init__(self, connection: redis.asyncio.Redis) -> None:
        self._redis: Any = connection
        self._keys = keys_of(connection)
        self._stamp: bytes | None = None
        self._published: set[Path] | None = None
        self._protected: _Protected = Cache(_CACHED_DEFINITIONS)

    async def learn(
        self, *, drafted: Sequence[Definition] = (), published: Sequence[Definition] = ()
    ) -> list[Write]:
        """The writes that remember what these definitions declare. Commit them with the save."""
        keys = self._keys
        new: dict[str, set[bytes]] = defaultdict(set)
        for definition in (*drafted, *published):
            schema = definition.static_parameters
            new[keys.drafted_secrets].update(map(write_json, secret_paths(schema)))
            if declaration_of(schema).root.holds_secret:
                new[keys.secret_schemas_of(definition.id)].add(write_json(schema))
        # Only a published definition can call a name plain: a draft must not reveal a stored value.
        for definition in published:
            schema = definition.static_parameters
            declaration = declaration_of(schema)
            past = await self._members(keys.secret_schemas_of(definition.id), new)
            own = {p for text in past for p in secret_paths(read_json(text), declaration.names)}
            new[keys.secrets_of(definition.id)].update(map(write_json, _declared(schema, own)))
            anyones = _declared(schema, await self._read(keys.drafted_secrets, new))
            anyones |= await self._by_pattern(declaration.names, new)
            new[keys.published_secrets].update(map(write_json, anyones))
            if any(map(_has_unnamed_secret, declaration.reach(Budget("secrets")).nodes)):
                new[keys.secret_patterns].add(write_json(schema))
            plain = declaration.names.keys() - {path[0] for path in secret_paths(schema)}
            new[keys.plain_names].update(name.encode() for name in plain)
        cached = {keys.published_secrets, *(keys.secrets_of(each.id) for each in published)}
        return [_remember(key, new[key], restamp=key in cached) for key in new if new[key]]

    def mark(self, flow_id: str, names: Collection[str]) -> list[Write]:
        """The writes that make these names secret, as a function called in that flow would."""
        paths = [write_json([name]) for name in names]
        keys = (self._keys.published_secrets, self._keys.secrets_in(flow_id))
        return [_remember(key, paths, restamp=True) for key in keys if paths]

    async def known(self, names: Collection[str]) -> set[Path]:
        """What any draft or version has declared secret among these."""
        paths = await self._read(self._keys.drafted_secrets) | await self._by_pattern(names, {})
        paths |= await self._read(self._keys.published_secrets)
        return {path for path in paths if path[0] in names}

    async def classify(self, names: Collection[str]) -> dict[str, bool | None]:
        """Whether each is secret; None if no published function has said that it is not."""
        plain = await self._redis.smembers(self._keys.plain_names)
        secret = {path[0] for path in await self.known(names)}
        return {
            name: True if name in secret else False if name.encode() in plain else None
            for name in names
        }

    def recall_protected(
        self, definition: Definition, stamp: bytes | None, published_in: str | None
    ) -> Definition | None:
        """What `protect_call` has given for these, unless `stamp` is new. It asks no Redis."""
        entry = stamp == self._stamp and self._protected.get((id(definition), published_in))
        return entry[1] if entry else None

    async def protect_call(
        self, definition: Definition, stamp: bytes | None, published_in: str | None
    ) -> Definition:
        """The definition with every static parameter marked that is secret in this call.

        `published_in` is the flow in which a stored version is called, and None for inline code.
        `stamp` changes whenever a name becomes secret.
        """
        if stamp != self._stamp:
            self._stamp, self._published, self._protected = stamp, None, Cache(_CACHED_DEFINITIONS)
        # The stamp may change during an await below. What was read then belongs in the old cache.
        cache = self._protected
        secrets: set[Path] | None
        if published_in is not None:
            secrets = await self._join_flow(definition, published_in)
        elif (secrets := self._published) is None:
            secrets = await self._read(self._keys.published_secrets)
            if cache is self._protected:
                self._published = secrets
        protected = protect(definition, secrets)
        # The entry holds the definition, so that no other object gets its id.
        cache.put((id(definition), published_in), (definition, protected))
        return protected

    async def _join_flow(self, definition: Definition, flow_id: str) -> set[Path]:
        """Makes the function's secrets the flow's, and gives all of those."""
        own = _declared(
            definition.static_parameters, await self._read(self._keys.secrets_of(definition.id))
        )
        shared = await self._read(self._keys.secrets_in(flow_id))
        if own - shared:
            key, members = self._keys.secrets_in(flow_id), map(write_json, own - shared)
            await commit(self._redis, _remember(key, members, restamp=True, for_call=1))
        return own | shared

    async def _by_pattern(self, names: Collection[str], new: _Pending) -> set[Path]:
        """Those of the names that a published pattern makes secret, unless in use as plain."""
        if not (schemas := await self._members(self._keys.secret_patterns, new)):
            return set()
        plain = await self._members(self._keys.plain_names, new)
        unclaimed = [name for name in names if name.encode() not in plain]
        return {path for text in schemas for path in secret_paths(read_json(text), unclaimed)}

    async def _read(self, key: str, new: _Pending | None = None) -> set[Path]:
        return {tuple(read_json(member)) for member in await self._members(key, new or {})}

    async def _members(self, key: str, new: _Pending) -> set[bytes]:
        return {*await self._redis.smembers(key), *new.get(key, ())}


def _remember(key: str, members: Iterable[bytes], *, restamp: bool, **more: int) -> Write:
    listed = write_json([member.decode() for member in members])
    stamp = os.urandom(8).hex() if restamp else None
    return Write("remember_secrets", key=key, members=listed, stamp=stamp, **more)


def exposed_paths(definition: Definition, secrets: set[Path]) -> set[Path]:
    """The secrets that the definition takes without saying that they are."""
    schema = definition.static_parameters
    taken = _declared(schema, secrets)
    own = secret_paths(schema, {path[0] for path in taken})
    return {path for path in taken if not any(path[: len(mine)] == mine for mine in own)}


def protect(definition: Definition, secrets: set[Path]) -> Definition:
    """The definition with these static parameters marked secret too. It accepts the same values."""
    if not (exposed := exposed_paths(definition, secrets)):
        return definition
    schema = definition.static_parameters
    marked = {**schema, "allOf": [*schema.get("allOf", []), _as_schema(exposed)]}
    return parse_definition({**definition.to_wire(), "staticParameters": marked})


def secret_paths(schema: dict[str, Any], names: Collection[str] = ()) -> set[Path]:
    """The paths that a schema marks secret. `names` are tried against its patterns too."""
    declaration = declaration_of(schema)
    if not declaration.root.holds_secret:
        return set()
    budget = Budget("secrets")
    try:
        declared = {*declaration.names, *(n for n in names if declaration.declares(n, budget))}
        top = declaration.reach(budget)
        return {
            path for name in declared for path in _walk(top.step(name, budget), (name,), budget)
        }
    except OverBudgetError:
        return {(name,) for name in (*declaration.names, *names)}  # when in doubt, all of it


def _declared(schema: dict[str, Any], paths: set[Path]) -> set[Path]:
    if not schema:
        return set()
    declaration, budget = declaration_of(schema), Budget("staticParameters")
    return {path for path in paths if declaration.declares(path[0], budget)}


def _walk(reach: Reach, path: Path, budget: Budget) -> Iterator[Path]:
    if not reach.holds_secret:
        return
    if reach.secret or len(path) == _DEEPEST or any(map(_has_unnamed_secret, reach.nodes)):
        yield path
        return
    for name in {name for node in reach.nodes for name in node.properties}:
        yield from _walk(reach.step(name, budget), (*path, name), budget)


def _has_unnamed_secret(node: Node) -> bool:
    """Whether it has a secret in its items, or in fields that it does not name."""
    named = {*node.properties.values(), *node.beside()}
    return any(child.holds_secret for child in node.linked() if child not in named)


def _as_schema(paths: Iterable[Path]) -> dict[str, Any]:
    root: dict[str, Any] = {"properties": {}}
    for path in sorted(paths):
        schema = root
        for name in path:
            schema = schema.setdefault("properties", {}).setdefault(name, {})
        schema["secret"] = True
    return root
