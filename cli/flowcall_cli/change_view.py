"""The change log, as a person reads it."""

import json
from collections.abc import Sequence
from typing import Any

from flowcall.store.changes import Change
from flowcall_cli.tables import Cell, Table
from flowcall_cli.times import clock, zone

_PHRASES = {
    "publish": "published {}",
    "rollback": "rolled back to {}",
    "disable": "disabled {}",
    "enable": "enabled {}",
    "delete": "deleted {}",
    "erase": "erased {}",
    "add-test": "added a test to the draft of {}",
    "static-parameters": "static parameters of {}",
}


def print_changes(newest_first: Sequence[Any]) -> None:
    changes = map(Change.model_validate, reversed(newest_first))
    Table(f"CHANGED {zone(brief=True)}", "BY", "WHAT").print([_row(one) for one in changes])


def _row(change: Change) -> list[Cell]:
    detail = {name: value for name, value in change.detail.items() if value not in (None, [], 0)}
    what = _PHRASES.get(change.action, f"{change.action} {{}}").replace("{}", change.subject)
    if "version" in detail:
        what += f"@{detail.pop('version')}"
    if "previous" in detail:
        what += f" (was @{detail.pop('previous')})"
    if detail:
        what += ": " + "; ".join(f"{name} {_words(value)}" for name, value in detail.items())
    return [clock(change.at), change.who, what]


def _words(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_words, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
