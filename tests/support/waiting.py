"""Waits on a condition, with patience enough for a busy machine."""

import asyncio
import time

import psutil

_PAUSE_SECONDS = 0.01


def wait_for(condition, what="the condition", seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(_PAUSE_SECONDS)
    return value


async def until(condition):
    """As `wait_for`, with the event loop running meanwhile."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting for the condition"
        await asyncio.sleep(_PAUSE_SECONDS)


def freeze(pid):
    """Stops a process. Its other threads run on until its first has had a core, so this waits."""
    process = psutil.Process(pid)
    process.suspend()
    wait_for(lambda: process.status() == psutil.STATUS_STOPPED, "the process to stop")
