"""A function: its source, and what it declares."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    StrictBool,
    ValidationError,
    field_validator,
    model_validator,
)

from flowcall.cache import Cache
from flowcall.contract.json_text import read_json
from flowcall.contract.limits import (
    BACKGROUND_TIMEOUT_MS,
    MAX_BACKGROUND_TIMEOUT_MS,
    MAX_CODE_BYTES,
    MAX_DEFINITION_BYTES,
    MB,
    Limits,
    describe_excess,
)
from flowcall.contract.modules import INLINE_NAME, FileName, Modules, Packages, drop_editor_marks
from flowcall.contract.saved_tests import SavedTest
from flowcall.contract.values import UnfitValueError, measure
from flowcall.contract.wire import Items, Mistakes, StrictModel, list_problems
from flowcall.contract.wording import kind_of
from flowcall.exceptions import DefinitionError

if TYPE_CHECKING:
    from flowcall.contract.schema.declaration import Declaration

FUNCTION_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
CONNECTION_NAME = FUNCTION_ID
MAX_LISTED_CONNECTIONS = 20
_HOST = re.compile(r"\*|(\*\.)?[^\s/*@?#,]+")

_parsed: Cache[bytes, "Definition"] = Cache(1000, 64 * MB)


def _check_host(host: str) -> str:
    if not _HOST.fullmatch(host):
        raise ValueError('must be a host such as "api.example.com" or "*.example.com", not a URL')
    return host


def check_connection_name(name: str) -> str:
    """Gives the name back. Raises ValueError for one that no connection can have."""
    if not CONNECTION_NAME.fullmatch(name):
        raise ValueError("must be a name of 1 to 64 letters, digits, hyphens or underscores")
    return name


def _check_connections(names: list[str]) -> list[str]:
    if len(names) > MAX_LISTED_CONNECTIONS:
        raise ValueError(f"may list {MAX_LISTED_CONNECTIONS} connections at most")
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f'lists "{twice}" twice')
    return names


def _check_schema(schema: dict[str, Any]) -> dict[str, Any]:
    _declaration(schema)
    return schema


def _check_fields(schema: dict[str, Any]) -> dict[str, Any]:
    declaration = _declaration(schema)
    if "object" not in declaration.shapes.of(declaration.root).possible_types:
        raise Mistakes([(("type",), 'must be "object", with each field under `properties`')])
    return schema


def _declaration(schema: dict[str, Any]) -> "Declaration":
    # Imported here: a client that only names stored functions never needs the validator.
    from flowcall.contract.schema.declaration import check_declaration

    return check_declaration(schema)


_Schema = Annotated[dict[str, Any], AfterValidator(_check_schema)]
_Fields = Annotated[dict[str, Any], AfterValidator(_check_fields)]


class Definition(StrictModel, frozen=True):
    """A function. Equal content shares one instance, so never change what it holds."""

    name: Annotated[str, Field(min_length=1, max_length=200)]
    id: str = ""
    description: str = ""
    parameters: _Fields = Field(default_factory=dict)
    context_parameters: _Fields = Field(default_factory=dict)
    static_parameters: _Fields = Field(default_factory=dict)
    response: _Schema | None = None
    emitted_context_additions: _Fields = Field(default_factory=dict)
    check_formats: StrictBool = False
    emitted_events: Items[Annotated[str, Field(min_length=1)]] = Field(default_factory=list)
    allowed_hosts: Items[Annotated[str, AfterValidator(_check_host)]] | None = None
    connections: Annotated[
        Items[Annotated[str, AfterValidator(check_connection_name)]],
        AfterValidator(_check_connections),
    ] = Field(default_factory=list)
    background: StrictBool = False
    keep_secret_journals: StrictBool = False
    limits: Limits = Field(default_factory=Limits)
    language: Literal["javascript", "typescript"] = "javascript"
    source: Annotated[str, AfterValidator(drop_editor_marks)]
    source_name: FileName | None = None
    modules: Modules = Field(default_factory=dict)
    packages: Packages | None = None
    tests: Items[SavedTest] = Field(default_factory=list)

    @property
    def timeout_ms(self) -> int:
        """How long a call may last. A background function has a default of its own."""
        if self.background and "timeout_ms" not in self.limits.model_fields_set:
            return BACKGROUND_TIMEOUT_MS
        return self.limits.timeout_ms

    @property
    def own_code(self) -> str:
        """The text of its source and modules together, to search in."""
        return "\n".join([self.source, *self.modules.values()])

    @property
    def code_length(self) -> int:
        """How many characters its source, modules and packages have together."""
        return sum(map(len, _code_in(self)))

    def text_of(self, file: str | None) -> str | None:
        """The text of the source or module that an error's `file` names."""
        return self.source if file in (None, self.source_name) else self.modules.get(file or "")

    @field_validator("id")
    @classmethod
    def _check_id(cls, function_id: str) -> str:
        if not FUNCTION_ID.fullmatch(function_id):
            raise ValueError("must be 1 to 64 letters, digits, hyphens or underscores")
        return function_id

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if (name := self.source_name or INLINE_NAME) in self.modules:
            raise Mistakes([(("modules", name), "is the name of the source itself")])
        return self

    @model_validator(mode="after")
    def _check_timeout(self) -> Self:
        if self.timeout_ms > MAX_BACKGROUND_TIMEOUT_MS:
            what = f"must be at most {MAX_BACKGROUND_TIMEOUT_MS:,}, which is 30 days"
            raise Mistakes([(("limits", "timeoutMs"), what)])
        return self

    @model_validator(mode="after")
    def _derive_id(self) -> Self:
        if not self.id:
            # Not by assignment: a derived id is no part of what the author wrote.
            self.__dict__["id"] = _id_from(self.name)
        return self


def parse_definition(data: object) -> Definition:
    """A definition from its wire form. Raises DefinitionError with every mistake."""
    if isinstance(data, Definition):
        _check_code_size(_code_in(data))
        return data
    if not isinstance(data, Mapping):
        raise DefinitionError([((), f"a definition must be an object, not {kind_of(data)}")])
    _check_code_size(_unchecked_code_in(data))
    try:
        content = measure(dict(data), MAX_DEFINITION_BYTES)
    except UnfitValueError as error:
        what = error.message if error.path else f"the definition is {error.message}"
        raise DefinitionError([(error.path, what)], error.code) from None
    return _parsed.get(content) or _parsed.put(content, _validate(read_json(content)), len(content))


def _validate(data: dict[str, Any]) -> Definition:
    if "sourceFile" in data:
        what = "only a definition in a file can name another file: give the code as `source`"
        raise DefinitionError([(("sourceFile",), what)])
    try:
        return Definition.model_validate(data, by_name=False)
    except ValidationError as error:
        raise DefinitionError(list_problems(Definition, error)) from None


def _code_in(definition: Definition) -> list[str]:
    bundle = [definition.packages.code] if definition.packages else []
    return [definition.source, *definition.modules.values(), *bundle]


def _unchecked_code_in(data: Mapping[str, Any]) -> list[str]:
    modules, packages = data.get("modules"), data.get("packages")
    parts = [data.get("source"), *(modules.values() if isinstance(modules, dict) else ())]
    parts.append(packages.get("code") if isinstance(packages, dict) else None)
    return [part for part in parts if isinstance(part, str)]


def _check_code_size(parts: list[str]) -> None:
    if sum(map(len, parts)) * 4 > MAX_CODE_BYTES:
        size = sum(len(one if one.isascii() else one.encode("utf-8", "replace")) for one in parts)
        if size > MAX_CODE_BYTES:
            what = describe_excess(size, MAX_CODE_BYTES)
            what = f"with all that it imports, {what}" if len(parts) > 1 else what
            raise DefinitionError([(("source",), what)], "limit_exceeded")


def _id_from(name: str) -> str:
    """`Search Customer` gives `search_customer`, and `Café menu` gives `cafe_menu`."""
    decomposed = unicodedata.normalize("NFKD", name.casefold())
    letters = "".join(char for char in decomposed if not unicodedata.combining(char))
    derived = re.sub(r"[^\w-]+", "_", letters).strip("_")
    if FUNCTION_ID.fullmatch(derived):
        return derived
    # Just dropping other scripts' letters, or a long name's end, could give two functions one id.
    kept = re.sub(r"[^a-z0-9-]+", "_", derived)[:55].strip("_") or "function"
    digest = hashlib.sha256(decomposed.encode("utf-8", "replace")).hexdigest()
    return f"{kept}_{digest[:8]}"
