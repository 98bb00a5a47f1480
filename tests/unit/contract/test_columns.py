"""A long list that is taken a column at a time gives what it gives row by row."""

import math
import random
from collections import UserString

import pytest

from flowcall.contract import values
from flowcall.contract.checks import repair
from flowcall.contract.checks.inputs import prepare_inputs
from flowcall.contract.definition import parse_definition
from flowcall.contract.json_text import write_json
from flowcall.contract.schema import reach
from flowcall.contract.schema.budget import Budget
from flowcall.contract.schema.declaration import declaration_of
from flowcall.exceptions import CallError
from flowcall.runtime.masking import masker, value_texts

SECRET = "4111111111111111"
TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
FIELDS = [
    (TEXT, "Ada Lovelace, who wrote a program"),
    (WHOLE, 7),
    ({"type": "number"}, 1.5),
    ({"type": "boolean"}, True),
    ({"type": ["string", "null"]}, None),
    ({"enum": ["Paid", "Open"]}, "Paid"),
    ({**WHOLE, "default": 3}, 4),
    ({**TEXT, "minLength": 2}, "ab"),
    ({**TEXT, "pattern": "^a"}, "abc"),
    ({**TEXT, "format": "date"}, "2030-01-31"),
    ({"anyOf": [WHOLE, {"type": "array"}]}, 5),
    ({"type": "array", "items": WHOLE}, [1, 2]),
    ({"type": "array", "prefixItems": [TEXT, WHOLE]}, ["a", 2]),
    ({"type": "object", "properties": {"n": WHOLE}}, {"n": 1}),
    ({}, {"any": [1, "thing"]}),
]
ODD = [
    *("5", "", " null ", "paid", None, 2**60, 1e30, 5.0, True, math.nan, 10**4001, b"bytes"),
    *(f"card {SECRET}", int(SECRET), float(SECRET), {SECRET: 1}, {1: 2}, {"n": "1"}, ["1"], (1,)),
]


def outcomes(schema, rows):
    def attempt(work):
        try:
            return repr(work())
        except CallError as error:
            return error.message, getattr(error, "path", None)

    if not isinstance(measured := attempt(lambda: values.measure(rows, 50_000)), str):
        return measured
    definition = parse_definition({"name": "f", "source": "", "parameters": schema})
    budget, hider = Budget("rows"), masker.Masker()
    declaration_of(schema, check_formats=True).reach(budget).pay_for({"rows": rows}, budget)
    hider.add(SECRET)
    prepared = attempt(lambda: prepare_inputs(definition, {"rows": rows}, {}, {}))
    return measured, prepared, vars(budget)["_left"], write_json(hider.value([rows, SECRET]))


@pytest.mark.parametrize("seed", range(8))
def test_columns_and_rows_agree(seed, monkeypatch):
    chance = random.Random(seed)
    for _ in range(40):
        fields = dict(zip("abc", chance.sample(FIELDS, 3), strict=True))
        row = {"properties": {name: one[0] for name, one in fields.items()}, "required": ["a"]}
        schema = {"properties": {"rows": {"type": "array", "items": row}}}
        rows = [{name: one[1] for name, one in fields.items()} for _ in range(40)]
        for changed in chance.sample(rows, chance.randrange(3)):
            if chance.random() < 0.2:
                del changed[chance.choice("abc")]
            else:
                changed[chance.choice("abcd")] = chance.choice(ODD)
        with monkeypatch.context() as patch:
            for module in (values, repair, reach, value_texts):
                patch.setattr(module, "MANY", math.inf)
            outcomes(schema, rows)  # the first check of a schema also pays for reading it
            by_rows = outcomes(schema, rows)
        assert outcomes(schema, rows) == by_rows


@pytest.mark.parametrize("key", [1, None, UserString("a")])
def test_a_key_that_is_no_text_is_found_in_any_row(key):
    with pytest.raises(values.UnfitValueError, match="must be text"):
        values.measure([*({"a": 1} for _ in range(40)), {key: 1}], 10_000)


def test_options_cost_no_more_by_columns(monkeypatch):
    options = [f"option {number}" for number in range(1000)]
    declaration = declaration_of({"items": {"enum": options}}, check_formats=True)

    def left():
        repair.Repair(declaration, budget := Budget("rows"), sloppy=True).apply(options)
        return vars(budget)["_left"]

    with monkeypatch.context() as patch:
        patch.setattr(repair, "MANY", math.inf)
        left()
        by_rows = left()
    assert left() >= by_rows
