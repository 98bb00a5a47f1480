"""A request to run a function."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    StrictBool,
    ValidationError,
    field_serializer,
    field_validator,
    model_validator,
)

from flowcall.contract.definition import FUNCTION_ID, Definition, parse_definition
from flowcall.contract.limits import MAX_HISTORY_BYTES, MAX_INPUT_BYTES, MAX_TAGS
from flowcall.contract.values import check_size
from flowcall.contract.wire import Items, StrictModel, describe_problems, list_problems
from flowcall.contract.wording import Problem, kind_of
from flowcall.exceptions import CallError, DefinitionError

CALL_ID = re.compile(r"[A-Za-z0-9_-]{1,128}")
# The calls of a conversation whose id has this prefix are recorded as test runs.
TEST_CONVERSATION = "test:"
LONGEST_URL = 2048
TRACE_KEYS = ("traceparent", "tracestate")
_URL = re.compile(r"(?=[!-~]+\Z)https?://[^/?#@\\]+([/?#].*)?", re.IGNORECASE)
_REFERENCE = re.compile(rf"({FUNCTION_ID.pattern})(?:@([1-9][0-9]{{0,8}}))?")
_REFERENCE_FORMS = 'must be an id such as "search_customer" or "search_customer@3", or a definition'


def _check_id(call_id: str) -> str:
    if not CALL_ID.fullmatch(call_id):
        raise ValueError("must be 1 to 128 letters, digits, hyphens or underscores")
    return call_id


_Name = Annotated[str, Field(min_length=1, max_length=256)]


def _check_url(url: str) -> str:
    if not _URL.fullmatch(url):
        raise ValueError(
            "must start with http:// or https:// and a host, and have no user name, space or "
            "character outside ASCII"
        )
    return url


class ReplyTo(StrictModel):
    """Also add the result to the Redis stream `flowcall:results:<stream>`, post it to `url`, or
    both."""

    stream: _Name | None = None
    url: Annotated[str, Field(max_length=LONGEST_URL), AfterValidator(_check_url)] | None = Field(
        default=None, repr=False
    )

    @model_validator(mode="after")
    def _name_a_place(self) -> Self:
        if self.stream is None and self.url is None:
            raise ValueError("needs `stream` or `url`")
        return self


class Resume(StrictModel):
    """Carries a paused function on: with the user's `text`, or by cancelling its reply."""

    memory: str = Field(repr=False)
    text: str | None = Field(default=None, repr=False)
    cancel: StrictBool = False
    again: StrictBool = False

    @model_validator(mode="after")
    def _answer_or_cancel(self) -> Self:
        if self.cancel == (self.text is not None):
            raise ValueError("needs either `text` or `cancel: true`")
        return self


class Message(StrictModel):
    """One earlier turn of the conversation."""

    role: _Name
    content: str


class Call(StrictModel):
    """A request to run a function.

    `function` is an id, `id@3` or a definition. `parameters` is an object or its JSON text.
    """

    id: Annotated[str, AfterValidator(_check_id)] | None = None
    function: str | Definition
    parameters: Any = Field(default_factory=dict)
    context: dict[str, Any] = Field(default_factory=dict)
    static_parameters: dict[str, Any] = Field(default_factory=dict, repr=False)
    flow_id: _Name | None = None
    conversation_id: _Name | None = None
    deadline: datetime | None = None
    reply_to: ReplyTo | None = None
    tags: dict[_Name, Annotated[str, Field(max_length=256)]] = Field(default_factory=dict)
    resume: Resume | None = None
    history: Items[Message] = Field(default_factory=list)
    traceparent: str | None = None
    tracestate: str | None = None

    @field_validator(*TRACE_KEYS, mode="before")
    @classmethod
    def _overlook_a_bad_trace(cls, value: Any) -> Any:
        return value if isinstance(value, str) and value.isascii() else None

    @field_validator("function", mode="before")
    @classmethod
    def _read_function(cls, function: Any) -> Any:
        if isinstance(function, Definition):
            return function
        if isinstance(function, Mapping):
            return Definition.model_validate(function)
        if not (isinstance(function, str) and _REFERENCE.fullmatch(function)):
            raise ValueError(_REFERENCE_FORMS)
        return function

    @field_validator("deadline", mode="plain", json_schema_input_type=datetime | None)
    @classmethod
    def _read_deadline(cls, deadline: Any) -> datetime:
        try:
            moment = datetime.fromisoformat(deadline.upper()) if type(deadline) is str else deadline
        except ValueError:
            moment = None
        if not isinstance(moment, datetime) or moment.utcoffset() is None:
            raise ValueError('must be a time with its offset, such as "2030-01-31T09:30:00Z"')
        return moment

    @field_serializer("deadline")
    def _write_deadline(self, deadline: datetime | None) -> str | None:
        return deadline.isoformat() if deadline else None

    @field_validator("tags", mode="before")
    @classmethod
    def _read_tags(cls, tags: Any) -> Any:
        if not isinstance(tags, dict):
            return tags
        if len(tags) > MAX_TAGS:
            raise ValueError(f"has {len(tags):,} tags, over the limit of {MAX_TAGS}")
        return {
            name: str(value).lower() if isinstance(value, int) else value
            for name, value in tags.items()
        }


def parse_call(data: object) -> Call:
    """A call from its model or wire form. Raises CallError: `invalid_call` or `limit_exceeded`."""
    if isinstance(data, Call):
        call = data
        if isinstance(call.function, Definition):
            parse_definition(call.function)
    elif isinstance(data, Mapping):
        call = _validate(dict(data))
    else:
        raise CallError("invalid_call", f"a call must be an object, not {kind_of(data)}")
    inputs = {
        "parameters": call.parameters,
        "context": call.context,
        "staticParameters": call.static_parameters,
    }
    if call.resume:
        inputs["resume"] = call.resume.text
    check_size("the inputs", inputs, MAX_INPUT_BYTES)
    if call.history:
        check_size("history", [message.content for message in call.history], MAX_HISTORY_BYTES)
    return call


def parse_reference(reference: str) -> tuple[str, int | None]:
    """The id and version in `id@3`. A bare id, which means the published version, has none."""
    if not (match := _REFERENCE.fullmatch(reference)):
        raise CallError("invalid_call", f"function: {_REFERENCE_FORMS}")
    return match[1], int(match[2]) if match[2] else None


def _validate(data: dict[str, Any]) -> Call:
    code = "invalid_call"
    problems: list[Problem] = []
    if isinstance(data.get("function"), Mapping | Definition):
        try:
            data["function"] = parse_definition(data["function"])
        except DefinitionError as error:
            code = error.code
            problems = [(("function", *path), what) for path, what in error.problems]
            data["function"] = "refused"  # lets the call's own mistakes be named too
    try:
        call = Call.model_validate(data, by_name=False)
    except ValidationError as error:
        problems += list_problems(Call, error)
    if problems:
        raise CallError(code, describe_problems(problems))
    return call
