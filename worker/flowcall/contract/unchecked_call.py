"""What can be told of a call before it is checked. Even an invalid one is answered by its names."""

import json
from dataclasses import dataclass
from itertools import islice
from typing import Any

import orjson

from flowcall.contract.call import CALL_ID
from flowcall.contract.limits import MAX_TAGS

_LONGEST_NAME = 256
# A sender that repeats a call may well wait for it longer, or elsewhere.
_NOT_OF_IDENTITY = ("id", "deadline", "replyTo")


@dataclass(slots=True)
class UncheckedCall:
    call: Any
    """Its wire form, which may be any value."""

    def name(self, key: str) -> str | None:
        return _as_name(self.call.get(key)) if isinstance(self.call, dict) else None

    @property
    def stream(self) -> str | None:
        reply_to = self.call.get("replyTo") if isinstance(self.call, dict) else None
        return _as_name(reply_to.get("stream")) if isinstance(reply_to, dict) else None

    @property
    def tags(self) -> dict[str, str]:
        tags = read_tags(self.call.get("tags")) if isinstance(self.call, dict) else {}
        fit = (tag for tag in tags.items() if max(map(len, tag)) <= _LONGEST_NAME)
        return {
            _as_name(name) or "": _as_name(value) or "" for name, value in islice(fit, MAX_TAGS)
        }

    def call_id(self, default: str) -> str:
        given = self.name("id")
        return given if given and CALL_ID.fullmatch(given) else default

    def identity(self) -> bytes:
        """The same for the same call, whichever client wrote it and in whatever key order."""
        call = self.call
        if isinstance(call, dict):
            call = {
                key: value
                for key, value in call.items()
                if key not in _NOT_OF_IDENTITY and value not in (None, {}, [])
            }
        try:
            return orjson.dumps(call, option=orjson.OPT_SORT_KEYS)
        except orjson.JSONEncodeError:
            try:
                return json.dumps(call, sort_keys=True).encode()
            except RecursionError:
                return b"too deep"


def read_tags(tags: object) -> dict[str, str]:
    """As a checked call would have them."""
    if not isinstance(tags, dict):
        return {}
    return {
        name: value if isinstance(value, str) else str(value).lower()
        for name, value in tags.items()
        if isinstance(value, str | int)
    }


def _as_name(value: object) -> str | None:
    if isinstance(value, str) and 0 < len(value) <= _LONGEST_NAME:
        return value.encode(errors="replace").decode()
    return None
