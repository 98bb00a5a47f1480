"""Checks that a value is JSON, and within the limits of size and depth."""

import json
import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

import orjson

from flowcall.contract.json_text import write_json
from flowcall.contract.limits import MAX_DEPTH, TOO_DEEP, describe_excess
from flowcall.contract.schema.columns import MANY, by_type, columns_of
from flowcall.contract.wording import KeyPath, kind_of, name_path, show
from flowcall.exceptions import CallError

CONTAINERS = (dict, list, tuple)
_LONGEST_INTEGER = 10**4000  # Python refuses to write one much longer


class UnfitValueError(CallError):
    """A value is not JSON (`invalid_call`), or is too large or deep (`limit_exceeded`)."""

    def __init__(self, code: str, what: str, path: KeyPath = ()) -> None:
        super().__init__(code, what)
        self.path = path

    def under(self, whole: str) -> CallError:
        return CallError(self.code, f"{name_path(self.path) or whole}: {self.message}")


def measure(value: Any, max_bytes: int, *, max_depth: int = MAX_DEPTH) -> bytes:
    """The value's JSON text, or UnfitValueError. `max_depth` counts the levels below the value."""
    _Survey(max_bytes, max_depth).visit(value, 0)
    text = write_json(value)
    if len(text) > max_bytes:
        raise UnfitValueError("limit_exceeded", describe_excess(len(text), max_bytes))
    return text


def check_size(name: str, value: Any, max_bytes: int) -> None:
    """As `measure`, raising a CallError that says where in the value called `name` it failed."""
    try:
        measure(value, max_bytes)
    except UnfitValueError as error:
        raise error.under(name) from None


def well_formed_text(text: str) -> str:
    """The text with U+FFFD for each half of an emoji, which UTF-8 cannot hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def well_formed(value: Any) -> Any:
    """A JSON value with each text in it well formed."""
    try:
        orjson.dumps(value)
    except orjson.JSONEncodeError:
        text = json.dumps(value, ensure_ascii=False)
        return json.loads(well_formed_text(text))
    return value


class _Survey:
    def __init__(self, max_bytes: int, max_depth: int) -> None:
        self._max_bytes = max_bytes
        self._max_depth = max_depth
        self._least_bytes = 0
        self._goes_by_columns = True

    def visit(self, value: Any, depth: int) -> None:
        if not isinstance(value, CONTAINERS):
            _check_scalar(value)
            return
        if depth > self._max_depth:
            raise UnfitValueError("limit_exceeded", TOO_DEEP)
        # Stopping early also ends a value whose parts are shared, and so multiply when written.
        self._least_bytes += 2 * len(value)
        if self._least_bytes > self._max_bytes:
            excess = describe_excess(self._least_bytes, self._max_bytes)
            raise UnfitValueError("limit_exceeded", f"at least {excess}")
        is_object = isinstance(value, dict)
        if not isinstance(value, dict) and len(value) >= MANY and self._goes_by_columns:
            before = self._least_bytes
            if self._are_fit(value, depth + 1):
                return
            # Only a walk can say where the fault is.
            self._least_bytes, self._goes_by_columns = before, False
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if is_object and not isinstance(key, str):
                raise UnfitValueError("invalid_call", f"the key {show(key)} must be text")
            kind = type(item)
            if kind is str or item is None or (kind is int and abs(item) < _LONGEST_INTEGER):
                continue
            if kind is bool or (kind is float and math.isfinite(item)):
                continue
            try:
                self.visit(item, depth + 1)
            except UnfitValueError as error:
                if error.code == "invalid_call":
                    error.path = (key, *error.path)
                raise

    def _are_fit(self, items: Sequence[Any], depth: int) -> bool:
        """Whether it is sure that `visit` would pass them all."""
        for kind, some in by_type(items):
            if kind is dict or kind is list:
                self._least_bytes += 2 * sum(map(len, some))
                if depth > self._max_depth or self._least_bytes > self._max_bytes:
                    return False
                if kind is dict and not {*map(type, chain.from_iterable(some))} <= {str}:
                    return False
                parts = chain.from_iterable(columns_of(some).values() if kind is dict else some)
                is_fit = self._are_fit([*parts], depth + 1)
            elif kind is int:
                is_fit = max(map(abs, some)) < _LONGEST_INTEGER
            elif kind is float:
                is_fit = all(map(math.isfinite, some))
            else:
                is_fit = kind in (str, bool, type(None))
            if not is_fit:
                return False
        return True


def _check_scalar(value: Any) -> None:
    if isinstance(value, float):
        if not math.isfinite(value):
            raise UnfitValueError("invalid_call", f"{show(value)} is not a JSON number")
    elif isinstance(value, int):
        if abs(value) >= _LONGEST_INTEGER:
            raise UnfitValueError("invalid_call", "the number is too long")
    elif value is not None and not isinstance(value, str):
        raise UnfitValueError("invalid_call", f"{kind_of(value)} is not a JSON value")
