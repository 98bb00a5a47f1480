"""Schemas and their rules in plain words."""

from typing import Any

from flowcall.contract.json_text import write_json
from flowcall.contract.schema.dialect import TYPES
from flowcall.contract.schema.node import Node
from flowcall.contract.schema.shape import ANY_TYPE, Shape, Shapes
from flowcall.contract.wording import list_some, show

_TYPES = {
    "string": "a string",
    "number": "a number",
    "integer": "an integer",
    "boolean": "a boolean",
    "array": "an array",
    "object": "an object",
    "null": "null",
}
_THIRD_PERSON = {"be": "is", "have": "has", "match": "matches"}
_RULES = {
    "minimum": "be at least {}",
    "maximum": "be at most {}",
    "exclusiveMinimum": "be more than {}",
    "exclusiveMaximum": "be less than {}",
    "multipleOf": "be a multiple of {}",
    "minLength": "have at least {} character{s}",
    "maxLength": "have at most {} character{s}",
    "pattern": "match the pattern {}",
    "minItems": "have at least {} item{s}",
    "maxItems": "have at most {} item{s}",
    "uniqueItems": "have no item twice",
    "minProperties": "have at least {} field{s}",
    "maxProperties": "have at most {} field{s}",
}


def describe_rule(keyword: str, limit: Any) -> str:
    """Follows "must"."""
    rule = _RULES.get(keyword, f"satisfy `{keyword}`")
    return rule.format(limit if len(str(limit)) < 500 else "given", s="" if limit == 1 else "s")


def describe_shape(shapes: Shapes, node: Node) -> str:
    """Follows "must be"."""
    shape = shapes.of(node)
    if shape.options is not None:
        options = list_some([_show_option(option) for option in shape.options], 50)
        return options if len(shape.options) == 1 else f"one of {options}"
    types = shape.possible_types
    if types == ANY_TYPE:
        kind = "an object" if shape.required else "any value"
    else:
        names = [name for name in TYPES if name in types]
        if "number" in types:
            names = [name for name in names if name != "integer"]
        kind = " or ".join(_TYPES[name] for name in names) or "left out"
    if shape.required:
        return f"{kind} with {list_some([_name_field(shape, n) for n in sorted(shape.required)])}"
    rules = [
        _as_statement(describe_rule(keyword, limit))
        for each in shape.nodes
        for keyword, limit in each.keywords.items()
        if keyword in _RULES and limit is not False
    ]
    return f"{kind} that {' and '.join(rules[:4])}" if rules else kind


def _as_statement(rule: str) -> str:
    verb, _, rest = rule.partition(" ")
    return f"{_THIRD_PERSON[verb]} {rest}"


def _name_field(shape: Shape, name: str) -> str:
    """With its value, if that is what tells one form from another."""
    for node in shape.nodes:
        keywords = node.properties[name].keywords if name in node.properties else {}
        options = [keywords["const"]] if "const" in keywords else keywords.get("enum", [])
        if len(options) == 1:
            return f"{name}: {_show_option(options[0])}"
    return name


def _show_option(option: Any) -> str:
    text = write_json(option).decode()
    return text if len(text) < 200 else show(option)
