"""Starts Python programs as forks of a process that has imported flowcall already.

Imports are most of a worker's or a command's start, and the tests start hundreds. A fork is a real
process, which can be signalled and killed. The manual's tests start theirs as a user would.
"""

import atexit
import math
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    ["flowcall_cli.main", "flowcall.worker.worker", "flowcall_api.server", "loky", __name__]
)
# An exit status can be read only once, and starting a process reads those of all the others.
_lock = threading.Lock()


class Fork:
    """`python -m MODULE ...` or `python -c CODE`, with the methods of a `subprocess.Popen`.

    `streams` are the paths of its standard input, output and error.
    """

    def __init__(self, arguments, environment, folder, streams):
        self.args = arguments = [*map(str, arguments)]
        self._process = _forks.Process(
            target=_run, args=(arguments, dict(environment), folder, streams), daemon=True
        )
        with _lock:
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _lock:
            return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        until = time.monotonic() + (math.inf if timeout is None else timeout)
        while self.returncode is None:
            if time.monotonic() > until:
                raise subprocess.TimeoutExpired(self.args, timeout)
            time.sleep(0.005)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(arguments, environment, folder, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(streams):
        with Path(path).open("ab" if number else "rb") as stream:
            os.dup2(stream.fileno(), number)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", 1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    option, program, *rest = arguments
    sys.argv = [option, *rest]
    try:
        if option == "-m":
            runpy.run_module(program, run_name="__main__", alter_sys=True)
        else:
            exec(program, {"__name__": "__main__"})
    finally:
        atexit._run_exitfuncs()
