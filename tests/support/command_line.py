"""Runs the real `flowcall` program."""

import os
import subprocess
import sys

import pytest

FLOWCALL = [sys.executable, "-m", "flowcall_cli"]


def as_variables(settings):
    """Settings, by their attribute names, as environment variables."""
    return {f"FLOWCALL_{name.upper()}": str(value) for name, value in settings.items()}


@pytest.fixture
def cli(tmp_path):
    """`cli(*arguments, stdin=, **settings)` runs in the test's folder, by default with no Redis."""

    def run_program(*arguments, stdin=b"", **settings):
        settings = {"redis_url": f"unix://{tmp_path}/absent.sock", **settings}
        done = subprocess.run(
            [*FLOWCALL, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            cwd=tmp_path,
            env={**os.environ, **as_variables(settings)},
            check=False,
        )
        output, errors = done.stdout.decode(), done.stderr.decode()
        return subprocess.CompletedProcess(done.args, done.returncode, output, errors)

    return run_program


def only_line(done, status):
    """The one line that a command printed when it failed with this exit status."""
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    [line] = done.stderr.splitlines()
    return line
