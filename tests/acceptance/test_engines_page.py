"""The examples in docs/engines.md run as they are written."""

import re
import shlex
import subprocess
import sys

import pytest
import redis

from tests.support.queue import ROOT, wait_for

PAGE = (ROOT / "docs" / "engines.md").read_text()


def examples(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("example", examples("python"), ids=lambda code: code.split()[-1][:20])
def test_a_python_example(served, example):
    environment = {**served.environment(), "FLOWCALL_KEY": ""}
    subprocess.run([sys.executable, "-c", example], env=environment, check=True)


def test_the_plain_redis_commands(served):
    (example,) = examples("redis")
    *enqueue, read = map(shlex.split, example.splitlines())
    with redis.Redis.from_url(served.url, protocol=2, single_connection_client=True) as connection:
        for command in enqueue:
            connection.execute_command(*command)
        wait_for(lambda: served.stream("engine-1"))
        assert b'"id":"c-1"' in connection.execute_command(*read)[0][1][0][1][b"result"]
