"""A memory that an earlier version handed out is resumed by this one.

It pins more than the sealing: the keys of operations, and the numbers that a seed gives.
Never edit a fixture. A new format gets a new file.
"""

import json

import pytest

import flowcall
from flowcall.runtime.world import World
from tests.support.shared import ROOT

FIXTURES = sorted((ROOT / "tests/fixtures/stored/memories").glob("*.json"))


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_a_memory_resumes_after_an_upgrade_a_new_key_and_an_edit(monkeypatch, path):
    stored = json.loads(path.read_text())
    monkeypatch.setattr(World, "now", lambda _: stored["now"])
    call = stored["call"]
    edited = {**call["function"], "source": "// edited\n" + call["function"]["source"]}
    # With private addresses refused and no model, only the memory can answer for the past.
    settings = flowcall.Settings(
        key=f"a newer key than the stored one,{stored['key']}", sandbox_processes=1
    )
    with flowcall.Runner(settings=settings) as runner:
        for function in (call["function"], edited):
            result = runner.call({**call, "function": function})
            assert (result.error, result.response) == (None, stored["response"])
