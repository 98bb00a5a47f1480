"""Runs the JavaScript functions of conversational flows.

The names load on first use: a client must not load V8, nor a sandbox process Redis.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flowcall.contract.call import Call
    from flowcall.contract.definition import Definition
    from flowcall.contract.result import Result
    from flowcall.exceptions import (
        ConflictError,
        FileError,
        FlowcallError,
        NotFoundError,
        QueueFullError,
        RedisUnavailableError,
        ResultTimeoutError,
    )
    from flowcall.files import load_definition
    from flowcall.jobs.async_client import AsyncClient
    from flowcall.jobs.client import Client
    from flowcall.jobs.entry import execute
    from flowcall.runtime.runner import AsyncRunner, Runner
    from flowcall.settings import Settings

__all__ = [
    "AsyncClient",
    "AsyncRunner",
    "Call",
    "Client",
    "ConflictError",
    "Definition",
    "FileError",
    "FlowcallError",
    "NotFoundError",
    "QueueFullError",
    "RedisUnavailableError",
    "Result",
    "ResultTimeoutError",
    "Runner",
    "Settings",
    "execute",
    "load_definition",
]

_MODULES = {
    "AsyncClient": "jobs.async_client",
    "AsyncRunner": "runtime.runner",
    "Call": "contract.call",
    "Client": "jobs.client",
    "ConflictError": "exceptions",
    "Definition": "contract.definition",
    "FileError": "exceptions",
    "FlowcallError": "exceptions",
    "NotFoundError": "exceptions",
    "QueueFullError": "exceptions",
    "RedisUnavailableError": "exceptions",
    "Result": "contract.result",
    "ResultTimeoutError": "exceptions",
    "Runner": "runtime.runner",
    "Settings": "settings",
    "execute": "jobs.entry",
    "load_definition": "files",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
