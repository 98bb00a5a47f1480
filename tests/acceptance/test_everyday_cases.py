import os
import shlex
import subprocess
import sys

from tests.support.command_line import FLOWCALL
from tests.support.shared import shared_file


def test_the_everyday_cases_hold():
    done = subprocess.run(
        [sys.executable, "-B", shared_file("cases/check.py")],
        env={**os.environ, "FLOWCALL": shlex.join(FLOWCALL)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
