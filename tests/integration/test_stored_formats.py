"""What an earlier version left in Redis is read by this one.

A fixture is a Redis as a worker left it: a finished call, and one that has paid but not finished.
Never edit one. A new format gets a new file.
"""

import json
from base64 import b64decode
from pathlib import Path

import pytest

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures" / "stored").glob("*.json"))


def as_bytes(word):
    return b64decode(word[7:]) if word.startswith("base64:") else word


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_records_and_journals_are_read_after_an_upgrade_and_a_new_key(deployment, path):
    stored = json.loads(path.read_text())
    for command in stored["commands"]:
        deployment.redis.execute_command(*map(as_bytes, command))
    # With private addresses refused, only the journal can answer the function's requests.
    deployment.start_worker(
        key=f"a newer key than the stored one,{stored['key']}", lease=0.4, allow_private=""
    )
    with deployment.client() as client:
        assert client.result(stored["running"]["id"]).response == stored["running"]["response"]
        repeated = client.call(stored["finished"]["call"]).to_wire()
    assert repeated | stored["finished"]["result"] == repeated
