"""The examples of docs/replies.md run."""

import re

import pytest

from flowcall import load_definition
from tests.support.shared import ROOT

PAGE = (ROOT / "docs" / "replies.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("example", blocks("yaml"), ids=lambda text: text.partition("\n")[0])
def test_a_function_passes_its_saved_tests(runner, tmp_path, example):
    (tmp_path / "example.yaml").write_text(example)
    definition = load_definition(tmp_path / "example.yaml")
    assert definition.tests
    for test in definition.tests:
        outcome = runner.test(definition, test)
        assert (outcome.problems, outcome.result.warnings) == ([], [])


def test_the_engines_side():
    [example], names = blocks("python"), {}
    exec(example, names)
    assert names["done"].status == "ok"
