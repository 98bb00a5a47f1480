"""The examples of docs/functions.md pass their own saved tests."""

import re

import pytest

from flowcall import Result, load_definition
from flowcall.contract.json_text import read_json
from tests.support.shared import ROOT

PAGE = (ROOT / "docs" / "functions.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("example", blocks("yaml"), ids=lambda text: text.partition("\n")[0])
def test_example(runner, tmp_path, example):
    (tmp_path / "example.yaml").write_text(example)
    definition = load_definition(tmp_path / "example.yaml")
    assert definition.tests
    for test in definition.tests:
        assert runner.test(definition, test).problems == []


def test_the_result_shown_is_a_whole_one():
    [shown] = map(read_json, blocks("json"))
    assert Result.model_validate(shown).to_wire() == shown
