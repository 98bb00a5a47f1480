"""A Python program's call as JSON text. A UUID, date, enum or dataclass in it becomes JSON too."""

import math
from collections.abc import Mapping
from datetime import datetime
from enum import Enum
from typing import Any
from uuid import UUID

from flowcall.contract.call import Call
from flowcall.contract.json_text import write_json
from flowcall.contract.wire import WireModel
from flowcall.exceptions import CallError


def write_call(wire: Any) -> bytes:
    """Takes what `to_wire` gives. Raises CallError if it has no JSON form."""
    try:
        text = write_json(wire)
    except (TypeError, ValueError) as error:
        raise CallError("invalid_call", f"the call is not JSON: {error}") from None
    if b"null" in text and _has_non_finite(wire):  # these were written as null
        raise CallError("invalid_call", "the call is not JSON: it holds NaN or Infinity")
    return text


def to_wire(call: object) -> Any:
    if isinstance(call, Call):
        return call.to_wire()
    if isinstance(call, Mapping):
        return {key: _field_to_wire(value) for key, value in call.items()}
    return call


def _field_to_wire(value: object) -> object:
    """The sender reads the call's id and conversation too, so they must be text by then."""
    if isinstance(value, Enum):
        return _field_to_wire(value.value)
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, WireModel):
        return value.to_wire()
    return value.isoformat() if isinstance(value, datetime) else value


def _has_non_finite(value: object) -> bool:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, float) and not math.isfinite(value):
            return True
        if isinstance(value, dict):
            pending.extend(value.values())
        elif isinstance(value, list | tuple):
            pending.extend(value)
    return False
