"""What earlier versions left in Redis, kept as commands under tests/fixtures/stored."""

import json
from base64 import b64decode

import pytest

from tests.support.shared import ROOT


def each_fixture(folder=""):
    """Runs a test with each of the folder's files as `path`."""
    paths = sorted((ROOT / "tests/fixtures/stored" / folder).glob("*.json"))
    assert paths, f"no fixture in {folder}"
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def restore(redis, path):
    """Runs the fixture's commands, and returns all that it holds."""
    stored = json.loads(path.read_text("utf-8"))
    for command in stored["commands"]:
        redis.execute_command(*map(_as_bytes, command))
    return stored


def _as_bytes(word):
    return b64decode(word[7:]) if word.startswith("base64:") else word
