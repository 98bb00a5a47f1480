"""Drafts, versions and static parameters that an earlier version stored are read by this one.

A fixture holds Redis commands, and the answers that the API gave at the time. Never edit one.
"""

import json
from pathlib import Path

import pytest

from tests.integration.test_stored_formats import as_bytes
from tests.support.http import ok

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures/stored/authoring").glob("*.json"))


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_what_authors_stored_is_read_and_can_be_built_on(api, path):
    stored = json.loads(path.read_text("utf-8"))
    for command in stored["commands"]:
        api.deployment.redis.execute_command(*map(as_bytes, command))
    for url, answer in stored["answers"].items():
        found = ok(api.author.get(url))
        assert found | answer == found
    function = f"/v1/functions/{stored['function']}"
    run = ok(api.author.post(f"{function}/test", json={"flowId": stored["flow"]}))
    assert run["result"]["response"] == stored["draftResponse"]
    assert ok(api.author.post(f"{function}/rollback"))["version"] == 1
    assert ok(api.author.post(f"{function}/publish"))["version"] == 3
