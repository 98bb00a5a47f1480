"""The examples of docs/functions.md and docs/replies.md run, and pass their own saved tests."""

import re

import pytest

from flowcall import Result, load_definition
from flowcall.contract.json_text import read_json
from tests.support.shared import ROOT


def blocks(page, language):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "example",
    blocks("functions", "yaml") + blocks("replies", "yaml"),
    ids=lambda text: text.partition("\n")[0],
)
def test_example(runner, tmp_path, example):
    (tmp_path / "example.yaml").write_text(example)
    definition = load_definition(tmp_path / "example.yaml")
    assert definition.tests
    for test in definition.tests:
        assert runner.test(definition, test).problems == []


def test_the_result_shown_is_a_whole_one():
    [shown] = map(read_json, blocks("functions", "json"))
    assert Result.model_validate(shown).to_wire() == shown


def test_the_engines_side_of_a_reply():
    [example], names = blocks("replies", "python"), {}
    exec(example, names)
    assert names["done"].status == "ok"
