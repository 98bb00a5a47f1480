"""Runs the JavaScript functions of conversational flows.

The names load on first use: a client must not load V8, nor a sandbox process Redis.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flowcall.contract.call import Call
    from flowcall.contract.definition import Definition
    from flowcall.contract.result import Result
    from flowcall.contract.schema.patterns import Pattern
    from flowcall.contract.tools import tool_schema
    from flowcall.exceptions import (
        ConflictError,
        FileError,
        FlowcallError,
        NotFoundError,
        QueueFullError,
        RedisUnavailableError,
        ResultTimeoutError,
    )
    from flowcall.files import Document, function_in, load_definition, read_document
    from flowcall.jobs.client import AsyncClient, Client
    from flowcall.jobs.entry import execute
    from flowcall.keyring import Keyring
    from flowcall.logs import embedded_log
    from flowcall.runtime.mock_runner import MockRunner
    from flowcall.runtime.runner import AsyncRunner, Runner
    from flowcall.settings import Settings
    from flowcall.store.connection import connect_async, translating_errors

__all__ = [
    "AsyncClient",
    "AsyncRunner",
    "Call",
    "Client",
    "ConflictError",
    "Definition",
    "Document",
    "FileError",
    "FlowcallError",
    "Keyring",
    "MockRunner",
    "NotFoundError",
    "Pattern",
    "QueueFullError",
    "RedisUnavailableError",
    "Result",
    "ResultTimeoutError",
    "Runner",
    "Settings",
    "connect_async",
    "embedded_log",
    "execute",
    "function_in",
    "load_definition",
    "read_document",
    "tool_schema",
    "translating_errors",
]

_MODULES = {
    "AsyncClient": "jobs.client",
    "AsyncRunner": "runtime.runner",
    "Call": "contract.call",
    "Client": "jobs.client",
    "ConflictError": "exceptions",
    "Definition": "contract.definition",
    "Document": "files",
    "FileError": "exceptions",
    "FlowcallError": "exceptions",
    "Keyring": "keyring",
    "MockRunner": "runtime.mock_runner",
    "NotFoundError": "exceptions",
    "Pattern": "contract.schema.patterns",
    "QueueFullError": "exceptions",
    "RedisUnavailableError": "exceptions",
    "Result": "contract.result",
    "ResultTimeoutError": "exceptions",
    "Runner": "runtime.runner",
    "Settings": "settings",
    "connect_async": "store.connection",
    "embedded_log": "logs",
    "execute": "jobs.entry",
    "function_in": "files",
    "load_definition": "files",
    "read_document": "files",
    "tool_schema": "contract.tools",
    "translating_errors": "store.connection",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
