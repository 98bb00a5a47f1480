"""What the kernel inside an isolate says to the host. None of it is trusted."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, TypeAdapter
from pydantic_core import from_json

from flowcall.exceptions import CallError

T = TypeVar("T")

Millis = Annotated[int, Field(ge=0, lt=2**53)]


@dataclass(slots=True)
class Ask:
    """A function's request for an effect, a timer or a reply."""

    id: int
    kind: str
    request: Any
    scope: str
    time: Millis


@dataclass(slots=True)
class Thrown:
    """Why a function failed."""

    code: Literal["exception", "syntax_error", "invalid_output", "limit_exceeded"]
    message: str
    stack: str = ""
    file: str | None = None
    line: int | None = None
    column: int | None = None


@dataclass(slots=True)
class Ending:
    """How a function, or a compilation, ended."""

    returned: Any = None
    failed: Thrown | None = None
    oversize: int | None = None
    compiled: dict[str, Any] | None = None


@dataclass(slots=True)
class StepOutput:
    """What the isolate says after an input: new asks, those it gave up, and any ending."""

    asks: list[Ask]
    withdrawn: list[int]
    end: Ending | None
    # Only a traced program tells these lines.
    thrown_at: int | None = None
    returned_at: int | None = None


Note = (
    tuple[Literal["log", "cut"], Annotated[str, Field(max_length=16)], str, Millis, str]
    | tuple[Literal["warn"], Annotated[str, Field(pattern="^[a-z_]{1,64}$")], str]
    | tuple[Literal["tag"], str, str]
    | tuple[Literal["mask"], Any]
    | tuple[Literal["unmaskable"]]
)
_NOTE: TypeAdapter[Note] = TypeAdapter(Note)
_OUTPUT = TypeAdapter(StepOutput)


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def adapter_for(shape: type[T]) -> TypeAdapter[T]:
    """A validator for a dataclass, made once."""
    return _adapter(shape)  # type: ignore[arg-type]  # a class is hashable


def read_output(text: bytes) -> StepOutput:
    """Checks and reads a step's output."""
    return _read(_OUTPUT, text)


def read_note(text: bytes) -> Note:
    """Checks and reads a note."""
    return _read(_NOTE, text)


def _read(adapter: TypeAdapter[T], text: bytes) -> T:
    try:
        return adapter.validate_python(from_json(text))  # `validate_json` takes twice as long
    except ValueError:
        raise CallError(
            "exception",
            "The function's output cannot be read. It is too deeply nested, or the function has "
            "changed a built-in such as Object.prototype.toJSON.",
        ) from None
