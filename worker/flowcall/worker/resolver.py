"""Turns the ids in a call into the definition and static parameters that it runs with."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from redis.exceptions import RedisError

from flowcall.cache import Cache
from flowcall.contract.call import Call, parse_reference
from flowcall.contract.definition import Definition
from flowcall.exceptions import CallError, NotFoundError, UnsealError
from flowcall.keyring import Keyring
from flowcall.runtime.invocation import Invocation
from flowcall.runtime.journal.journal import read_origin
from flowcall.runtime.replies.memory import open_memory
from flowcall.store.calls.claims import CallStore, LookedUp, References
from flowcall.store.redis.channel import RETRY_SECONDS
from flowcall.store.redis.connection import is_outage
from flowcall.store.registry.functions import FunctionStore, require_version
from flowcall.store.registry.static_parameters import StaticParameterStore
from flowcall.store.registry.static_secrets import StaticSecrets
from flowcall.worker.attempt import Attempt

T = TypeVar("T")

_CACHED_DEFINITIONS = 512
_CACHED_CHARACTERS = 128_000_000


DefinitionCache = Cache[bytes | None, Definition]


def new_definition_cache() -> DefinitionCache:
    """One serves all projects. It goes by content: numbers start again if Redis is emptied."""
    return Cache(_CACHED_DEFINITIONS, _CACHED_CHARACTERS)


class Resolver:
    """Gives a claimed call what it runs with: its definition and its flow's static parameters."""

    def __init__(
        self,
        calls: CallStore,
        functions: FunctionStore,
        static_parameters: StaticParameterStore,
        keyring: Keyring,
        secrets: StaticSecrets,
        definitions: DefinitionCache,
    ) -> None:
        self._calls = calls
        self._functions = functions
        self._static_parameters = static_parameters
        self._keyring = keyring
        self._secrets = secrets
        self._definitions = definitions

    async def resolve(self, call: Call, attempt: Attempt) -> Invocation:
        """Builds the invocation from what the claim found, unless the call began earlier."""
        found = attempt.found
        if found is None or call.resume:
            found = await self._look_up(call, attempt.recovered)
        if isinstance(call.function, Definition):
            definition, version = call.function, None
        else:
            definition, version = await self._find_definition(call.function, found, attempt)
        try:
            static = self._static_parameters.unseal(
                call.flow_id or "", found.revision, found.sealed_parameters
            )
        except (NotFoundError, UnsealError) as error:
            message = f'The static parameters of the flow "{call.flow_id}" cannot be read. {error}'
            raise CallError("invalid_static_parameters", message) from None
        if stamp := found.secrets_stamp:
            published_in = call.flow_id if version else None
            asked = definition, stamp, published_in
            definition = self._secrets.recall_protected(*asked) or await _ask_redis(
                partial(self._secrets.protect_call, *asked), attempt
            )
        return Invocation(
            call=call,
            definition=definition,
            version=version,
            static_parameters=static.values,
            static_revision=static.revision,
            queued_ms=attempt.queued_ms,
            parked_ms=attempt.parked_ms,
            size=attempt.queued.size,
        )

    async def _look_up(self, call: Call, recovered: Sequence[bytes]) -> LookedUp:
        function_id, version = (
            parse_reference(call.function) if isinstance(call.function, str) else (None, None)
        )
        if recovered:
            # It has acted on the world, so it goes on as it began, whatever has changed since.
            origin = read_origin(recovered)
            flow = call.flow_id if origin.static_revision else None
            references = References(function_id, origin.version, flow, origin.static_revision)
            return (await self._calls.look_up(references))._replace(disabled=None)
        if call.resume and function_id and version is None:
            memory = open_memory(self._keyring, call.resume.memory)
            if memory.function_id == function_id:  # else the runtime refuses it
                version = memory.journal.origin.version
        return await self._calls.look_up(References(function_id, version, call.flow_id), call)

    async def _find_definition(
        self, reference: str, found: LookedUp, attempt: Attempt
    ) -> tuple[Definition, int]:
        function_id, _ = parse_reference(reference)
        if found.disabled:
            raise CallError("disabled", f'The function "{function_id}" is disabled.')
        try:
            version = require_version(function_id, found.version, found.digest)
            if (definition := self._definitions.get(found.digest)) is None:
                read = partial(self._functions.read_with_digest, function_id, version)
                # By now the number may be another text's, as in a project that was made anew.
                definition, digest = await _ask_redis(read, attempt)
                self._definitions.put(digest, definition, definition.code_length)
        except NotFoundError as error:
            raise CallError("function_not_found", str(error)) from None
        return definition, version


async def _ask_redis(read: Callable[[], Awaitable[T]], attempt: Attempt) -> T:
    """Repeats a read until Redis answers, so that a restart of Redis fails no call."""
    await attempt.until_claimed()  # a head start has only a guess of what to read
    while True:
        try:
            return await read()
        except RedisError as error:
            if not is_outage(error):
                raise
        await asyncio.sleep(RETRY_SECONDS)
