"""Runs the real `flowcall` program."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.forks import Fork

FLOWCALL = [sys.executable, "-m", "flowcall_cli"]


def as_variables(settings):
    """Settings, by their attribute names, as environment variables."""
    return {f"FLOWCALL_{name.upper()}": str(value) for name, value in settings.items()}


def run_flowcall(arguments, environment, folder=".", stdin=b""):
    """Runs one command to its end, and gives its exit status and its output as text."""
    with tempfile.TemporaryDirectory() as own:
        streams = [Path(own, name) for name in ("in", "out", "error")]
        streams[0].write_bytes(stdin)
        program = Fork([*FLOWCALL[1:], *arguments], environment, Path(folder).resolve(), streams)
        try:
            program.wait()
        finally:
            program.kill()
        printed = [path.read_bytes().decode() for path in streams[1:]]
    return subprocess.CompletedProcess(program.args, program.returncode, *printed)


@pytest.fixture
def cli(tmp_path):
    """`cli(*arguments, stdin=, **settings)` runs in the test's folder, by default with no Redis."""

    def run_program(*arguments, stdin=b"", **settings):
        settings = {"redis_url": f"unix://{tmp_path}/absent.sock", **settings}
        return run_flowcall(arguments, {**os.environ, **as_variables(settings)}, tmp_path, stdin)

    return run_program


def only_line(done, status):
    """The one line that a command printed when it failed with this exit status."""
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    [line] = done.stderr.splitlines()
    return line
