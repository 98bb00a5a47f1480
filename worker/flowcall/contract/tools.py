"""A function as a tool for a model. Only the agent's own parameters are ever shown."""

import copy
from typing import Any, Literal

from flowcall.contract.definition import Definition
from flowcall.contract.schema.budget import Budget
from flowcall.contract.schema.declaration import Declaration, declaration_of
from flowcall.contract.schema.node import Node
from flowcall.contract.schema.strict import strict_schema

ToolFormat = Literal["openai", "openai-strict", "anthropic", "mcp"]


def tool_schema(definition: Definition, format: ToolFormat) -> dict[str, Any]:  # noqa: A002
    declaration = declaration_of(definition.parameters)
    tool = {"name": definition.id, "description": definition.description or definition.name}
    write = strict_schema if format == "openai-strict" else _plain_schema
    schema = copy.deepcopy(write(declaration))
    match format:
        case "openai":
            return {"type": "function", "function": {**tool, "parameters": schema}}
        case "openai-strict":
            return {"type": "function", "function": {**tool, "parameters": schema, "strict": True}}
        case "anthropic":
            return {**tool, "input_schema": schema}
        case "mcp":
            return {**tool, "title": definition.name, "inputSchema": schema}
    raise ValueError(f"unknown tool format {format!r}: use openai, openai-strict, anthropic or mcp")


def _plain_schema(declaration: Declaration) -> dict[str, Any]:
    """Model APIs want a plain object at the top, so $ref, allOf and anyOf there are merged."""
    writer = _Writer(declaration)
    shape = declaration.shapes.of(declaration.root)
    properties = {}
    for name in declaration.names:
        forms = [writer.write(node) for node in declaration.forms_of(name)] or [{}]
        keyword = "allOf" if name in shape.names else "anyOf"
        properties[name] = forms[0] if len(forms) == 1 else {keyword: forms}
    schema: dict[str, Any] = {"type": "object", "properties": properties}
    if shape.required:
        schema["required"] = [name for name in properties if name in shape.required]
    for node in shape.nodes:
        if others := node.one.get("additionalProperties") or node.one.get("unevaluatedProperties"):
            schema.setdefault("additionalProperties", writer.write(others))
        for pattern, child in node.key_patterns:
            schema.setdefault("patternProperties", {})[pattern.source] = writer.write(child)
    if library := writer.write_library():
        schema["$defs"] = library
    return schema


class _Writer:
    def __init__(self, declaration: Declaration) -> None:
        self._declaration = declaration
        self._budget = Budget("the tool schema")
        self._names: dict[Node, str] = {}

    def write(self, node: Node) -> Any:
        if node.never:
            return False
        schema = {name: value for name, value in node.keywords.items() if name != "secret"}
        if node.holds_secret:
            schema.pop("examples", None)
        if "default" in schema and not self._declaration.shows_default(node, self._budget):
            del schema["default"]
        for keyword, child in node.one.items():
            schema[keyword] = self._refer(child) if keyword == "$ref" else self.write(child)
        for keyword, children in node.many.items():
            schema[keyword] = [self.write(child) for child in children]
        for keyword, by_name in node.named.items():
            schema[keyword] = {name: self.write(child) for name, child in by_name.items()}
        return schema

    def write_library(self) -> dict[str, Any]:
        library: dict[str, Any] = {}
        while waiting := [item for item in self._names.items() if item[1] not in library]:
            library |= {name: self.write(node) for node, name in waiting}
        return library

    def _refer(self, node: Node) -> str:
        if node not in self._names:
            name = str(node.path[-1]) if node.path else "parameters"
            is_free = name.isascii() and name.isidentifier() and name not in self._names.values()
            self._names[node] = name if is_free else f"schema-{len(self._names)}"
        return f"#/$defs/{self._names[node]}"
