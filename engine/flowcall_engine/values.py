"""JSON values: written, copied and compared as JSON means them."""

import hashlib
import json
from typing import Any


def write(value: Any) -> bytes:
    """Raises TypeError, ValueError or RecursionError for what is not JSON in UTF-8."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False, ensure_ascii=False).encode()


def clone(value: Any) -> Any:
    return json.loads(write(value))


def digest(value: Any, *, sort_keys: bool = False) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=sort_keys).encode()).hexdigest()[:32]


def same(one: Any, other: Any) -> bool:
    """To Python, 1 equals true."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def quote(value: Any) -> str:
    """For a message: on one line, and short."""
    text = json.dumps(value, ensure_ascii=False, default=repr)
    text = text.encode("utf-8", "backslashreplace").decode()
    return text if len(text) <= 200 else text[:200] + "…"


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def well_formed(text: str) -> str:
    """With U+FFFD for each half of an emoji."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
