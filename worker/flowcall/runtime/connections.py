"""The connection pool: it dials only allowed addresses, and knows when a request may have left."""

import select
import socket
import ssl
import time
from contextvars import ContextVar
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any
from weakref import WeakKeyDictionary

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.connector import Connection

from flowcall.exceptions import EffectError
from flowcall.runtime.egress import EgressRules

MAX_IDLE_SECONDS = 30.0
# A request that crosses the server's goodbye on the wire has an unknown outcome. Servers wait
# a second at the least before they close an idle connection, most of them 2 to 75.
SURELY_OPEN_SECONDS = 0.75
_JUDGEMENT_SECONDS = 10.0
_MAX_JUDGEMENTS = 1024


@dataclass(slots=True)
class Attempt:
    """One try at sending a request, as the pool saw it."""

    max_idle: float
    connected: bool = False
    """It was given a connection. Until then, no byte of it has been written anywhere."""
    reused: bool = False


current_attempt: ContextVar[Attempt] = ContextVar("current_attempt")


class GuardedResolver(AbstractResolver):
    """Gives only the addresses that the rules allow.

    The pool dials and caches nothing else, and the rules never change, so neither a cached answer
    nor a pooled connection can lead anywhere that a fresh one could not.
    """

    def __init__(self, rules: EgressRules, resolver: AbstractResolver) -> None:
        self._rules = rules
        self._resolver = resolver
        self._judged_until: dict[tuple[str, int], float] = {}

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        allowed, refusal = await self._judge(host, port, family)
        if refusal and not allowed:
            raise refusal
        return allowed

    async def check_for_proxy(self, host: str, port: int) -> None:
        """A proxy picks the address itself, so every address of the name must be allowed."""
        now = time.monotonic()
        if self._rules.lists(host, port) or self._judged_until.get((host, port), 0) > now:
            return
        try:
            _, refusal = await self._judge(host, port, socket.AF_UNSPEC)
        except (OSError, UnicodeError):
            raise EffectError(
                "its name was not found in DNS; if only the proxy can look it up, "
                "list it in FLOWCALL_ALLOW_PRIVATE",
                reason="dns",
            ) from None
        if refusal:
            raise refusal
        if len(self._judged_until) >= _MAX_JUDGEMENTS:
            self._judged_until.clear()
        self._judged_until[host, port] = now + _JUDGEMENT_SECONDS

    async def _judge(
        self, host: str, port: int, family: socket.AddressFamily
    ) -> tuple[list[ResolveResult], EffectError | None]:
        allowed, first_refusal = [], None
        for found in await self._resolver.resolve(host, port, family):
            if refusal := self._rules.refusal(host, port, ip_address(found["host"])):
                first_refusal = first_refusal or refusal
            else:
                allowed.append(found)
        return allowed, first_refusal

    async def close(self) -> None:
        await self._resolver.close()


class ConnectionPool(aiohttp.TCPConnector):
    """Has no limit of its own: calls, and requests per call, are limited already."""

    def __init__(self, resolver: AbstractResolver, tls: ssl.SSLContext) -> None:
        super().__init__(resolver=resolver, ssl=tls, limit=0, keepalive_timeout=MAX_IDLE_SECONDS)
        self._idle_since: WeakKeyDictionary[Any, float] = WeakKeyDictionary()

    async def connect(self, *args: Any, **kwargs: Any) -> Connection:
        attempt = current_attempt.get()
        while True:
            connection = await super().connect(*args, **kwargs)
            idle_since = self._idle_since.get(connection.protocol)
            if idle_since is None:
                break
            if time.monotonic() - idle_since <= attempt.max_idle and _is_quiet(connection):
                break
            connection.close()

        protocol = connection.protocol
        connection.add_callback(lambda: self._idle_since.update({protocol: time.monotonic()}))
        attempt.connected, attempt.reused = True, idle_since is not None
        return connection


def _is_quiet(connection: Connection) -> bool:
    """False if the server has hung up or spoken, even if a busy event loop has yet to notice."""
    if connection.transport is None or connection.protocol is None:
        return False
    poll = select.poll()
    poll.register(connection.transport.get_extra_info("socket").fileno(), select.POLLIN)
    return not poll.poll(0) and not connection.protocol.should_close
