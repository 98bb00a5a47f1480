"""Runs `flowcall` commands in the test's own process, or in the background in another."""

import os
import signal
import subprocess
import sys
import time

import pytest

from tests.support.command_line import FLOWCALL, as_variables
from tests.support.waiting import wait_for


@pytest.fixture
def flowcall_here(tmp_path, monkeypatch, capsys):
    """As the `cli` fixture, without the time that a process takes to start."""
    import structlog

    from flowcall_cli.main import main

    monkeypatch.chdir(tmp_path)
    # The program would point the whole process's log at this test's captured stream.
    monkeypatch.setattr(structlog, "configure", lambda **_: None)

    def run(*arguments, **settings):
        settings = {"redis_url": f"unix://{tmp_path}/absent.sock", **settings}
        with pytest.MonkeyPatch.context() as patch:
            for name, value in as_variables(settings).items():
                patch.setenv(name, value)
            patch.setattr(sys, "argv", ["flowcall", *map(str, arguments)])
            capsys.readouterr()
            with pytest.raises(SystemExit) as ended:
                main()
        return subprocess.CompletedProcess(arguments, ended.value.code or 0, *capsys.readouterr())

    return run


class Background:
    """A command that runs until Ctrl-C."""

    def __init__(self, arguments, folder, log, settings):
        self._log = log
        self._seen = 0
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [*FLOWCALL, *map(str, arguments)],
                cwd=folder,
                env={**os.environ, **as_variables(settings)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
                # A shell's background job ignores SIGINT, and its children would too.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    @property
    def output(self):
        return self._log.read_text()

    def expect(self, text):
        """Waits for the text, and returns what was printed since the last wait."""
        try:
            wait_for(lambda: text in self.output[self._seen :] or self.process.poll() is not None)
        finally:
            assert text in self.output[self._seen :], self.output
        start, self._seen = self._seen, self.output.index(text, self._seen) + len(text)
        return self.output[start : self._seen]

    def interrupt(self):
        """As a terminal does it: to the whole group. Returns the exit status."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(90)


@pytest.fixture
def background(tmp_path, tmp_path_factory):
    """`background(*arguments, **settings)` starts a command in the test's folder."""
    started = []

    def start(*arguments, **settings):
        log = tmp_path_factory.mktemp("output") / "terminal"
        started.append(Background(arguments, tmp_path, log, settings))
        return started[-1]

    yield start
    for command in started:
        command.process.terminate()
        command.process.wait(90)


@pytest.fixture
def time_zone():
    """`time_zone(name)` sets the zone of the process for this test."""
    with pytest.MonkeyPatch.context() as patch:

        def change(name):
            patch.setenv("TZ", name)
            time.tzset()

        yield change
    time.tzset()
