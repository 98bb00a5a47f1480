"""What a call ends with. Statuses and codes are plain text, so a client outlives new ones."""

from typing import Any, Self

from pydantic import Field

from flowcall.contract.wire import WireModel
from flowcall.exceptions import CallError

CANCELLED_BEFORE_START = "The call was cancelled before it started."


class FunctionRef(WireModel):
    """The function that ran. An inline definition has no version."""

    id: str
    version: int | None = None


class Notice(WireModel):
    """A warning: the call went on."""

    code: str
    message: str


class Failure(WireModel):
    """Why a call failed. If `retryable`, the same call under a new id is safe and may help."""

    code: str
    message: str
    retryable: bool = False
    file: str | None = Field(default=None, exclude_if=lambda file: file is None)
    """Relative to the definition. Only a function with modules or packages names one."""
    line: int | None = None
    column: int | None = None
    stack: str | None = None
    sent: list[str] | None = Field(default=None, exclude_if=lambda sent: not sent)
    """The unsafe requests that had left, and so may have taken effect."""

    @classmethod
    def from_error(cls, error: CallError) -> Self:
        return cls(
            code=error.code,
            message=error.message,
            retryable=error.retryable,
            file=error.file,
            line=error.line,
            column=error.column,
            stack=error.stack,
        )

    def to_wire(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class LogLine(WireModel):
    """One line that the function wrote to its console."""

    level: str
    message: str
    at_ms: int | float = 0


class Timing(WireModel):
    """How long a call waited in the queue, how long it ran, and how long it was parked besides."""

    queued_ms: int | float = 0
    run_ms: int | float = 0
    parked_ms: int = Field(default=0, exclude_if=lambda parked_ms: not parked_ms)


class Reply(WireModel):
    """What a paused function says to the user."""

    text: str
    data: Any = None
    secret: bool = Field(default=False, exclude_if=lambda secret: not secret)
    """The answer must not be shown or kept. The key is there only when it is true."""
    expect: Any = Field(default=None, exclude_if=lambda expect: expect is None)
    """The JSON Schema that the answer is read by, if any: a hint for a keypad or a recogniser."""


class Result(WireModel):
    """The outcome of a call. `status` is `ok`, `error` or `paused`."""

    id: str
    status: str
    function: FunctionRef | None = None
    response: Any = None
    context_additions: dict[str, Any] = Field(default_factory=dict)
    event: str | None = None
    conversation_id: str | None = None
    reply: Reply | None = None
    memory: str | None = None
    warnings: list[Notice] = Field(default_factory=list)
    error: Failure | None = None
    logs: list[LogLine] = Field(default_factory=list)
    timing: Timing = Field(default_factory=Timing)
    unsafe_requests: int | None = Field(default=None, exclude_if=lambda count: count is None)
    """How many had left, so that an engine knows whether a repeat is harmless. Only a call with a
    `conversationId` has it, and not one from an earlier flowcall's worker."""
    read_back: list[str] = Field(default_factory=list, exclude_if=lambda words: not words)
    """The words in `response` or `reply` that repeat a secret answer too short to be masked there.
    The user may hear them, but a model or a transcript should not get them."""

    def to_wire(self) -> dict[str, Any]:
        wire = self.model_dump()
        if self.error:
            wire["error"] = self.error.to_wire()
        return wire
