"""All that one run of a function is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from flowcall.contract.call import Call
from flowcall.contract.definition import Definition


@dataclass(frozen=True, kw_only=True)
class Invocation:
    call: Call
    """With its id set."""

    definition: Definition
    version: int | None = None

    static_parameters: Mapping[str, Any] = field(default_factory=dict)
    """The flow's stored ones. Those in the call go over them."""

    static_revision: int | None = None
    queued_ms: float = 0
