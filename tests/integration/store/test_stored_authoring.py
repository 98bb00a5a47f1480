"""Drafts, versions and static parameters that an earlier version stored are read by this one.

A fixture holds Redis commands, and the answers that the API gave at the time. Never edit one.
"""

from tests.support.http import ok
from tests.support.stored import each_fixture, restore


@each_fixture("authoring")
def test_what_authors_stored_is_read_and_can_be_built_on(api, path):
    stored = restore(api.deployment.redis, path)
    for url, answer in stored["answers"].items():
        found = ok(api.author.get(url))
        assert found | answer == found
    function = f"/v1/functions/{stored['function']}"
    run = ok(api.author.post(f"{function}/test", json={"flowId": stored["flow"]}))
    assert run["result"]["response"] == stored["draftResponse"]
    assert ok(api.author.post(f"{function}/rollback"))["version"] == 1
    assert ok(api.author.post(f"{function}/publish"))["version"] == 3
