"""A sandbox process: reads steps from its socket, hands them to isolates and watches them.

It imports little, so that it starts quickly and stays small.
"""

import gc
import json
import os
import select
import signal
import sys
import threading
import time
import traceback
from collections import deque
from functools import partial
from typing import NoReturn

from flowcall.sandbox.child.bridge import Library, make_library, packages_script
from flowcall.sandbox.child.guest import Guest
from flowcall.sandbox.child.natives import load_natives
from flowcall.sandbox.child.shifts import Job, Shifts
from flowcall.sandbox.child.stock import Stock
from flowcall.sandbox.child.v8.isolates import CompiledScript
from flowcall.sandbox.child.v8.selftest import start_v8
from flowcall.sandbox.confinement import confine, die_with_parent
from flowcall.sandbox.wire import MB, Frame, FrameReader, Kind, Opening, pack
from flowcall_helpers import read_bundles

_SOCKET = 0
_STACK_BYTES = 8 * MB  # V8 takes up to 1 MB, which is all that some systems give a thread
_TICK_S = 0.005
_WATCH_EVERY_S = 0.01
_PULSE_EVERY_S = 0.25
_TIDY_EVERY_S = 1
# Waking the watcher would hold a step up, so it stays awake while more are likely to come.
_DOZE_AFTER_S = 0.05


class Child:
    """The work of a sandbox process. If `alone`, it serves one call and makes no more spares."""

    def __init__(self, library: Library, stock: Stock, *, alone: bool) -> None:
        self._library = library
        self._stock = stock
        self._alone = alone
        self._sending = threading.Lock()
        self._shifts = Shifts(self._next_job)
        self._stirred = threading.Event()
        self._stirred_at = 0.0
        self._stepping: dict[int, Guest] = {}  # by thread
        # The rest is for the thread on duty.
        self._reader = FrameReader()
        self._poll = select.poll()
        self._poll.register(_SOCKET, select.POLLIN)
        self._packages: dict[int, CompiledScript] = {}
        self._guests: dict[int, Guest] = {}
        self._steps: deque[Job] = deque()
        self._chores: deque[Job] = deque()

    def send(self, data: bytes) -> None:
        with self._sending:
            unsent = memoryview(data)
            try:
                while unsent:
                    unsent = unsent[os.write(_SOCKET, unsent) :]
            except OSError:
                os._exit(0)

    def serve(self) -> None:
        """Starts the thread that reads frames, and watches its steps until the host has gone."""
        self._shifts.start()
        parent = os.getppid()
        watched_at = pulsed_at = tidied_at = now = time.monotonic()
        while True:
            if not self._stepping and now - self._stirred_at > _DOZE_AFTER_S:
                self._doze()
            time.sleep(_TICK_S)
            self._shifts.relieve_if_held_up()
            now = time.monotonic()
            if not self._stepping:
                pulsed_at = now
            elif now - watched_at >= _WATCH_EVERY_S:
                watched_at = now
                self._watch()
            if now - pulsed_at >= _PULSE_EVERY_S:
                pulsed_at = now
                self.send(pack(Kind.PULSE))
            if now - tidied_at >= _TIDY_EVERY_S:
                tidied_at = now
                self._stock.close_unused()
                if os.getppid() != parent:  # a fork of the host may still hold the socket
                    return

    def _doze(self) -> None:
        self._stirred.clear()
        if time.monotonic() - self._stirred_at > _DOZE_AFTER_S:
            self._stirred.wait(_TIDY_EVERY_S)

    def _stir(self) -> None:
        self._stirred_at = time.monotonic()
        if not self._stirred.is_set():
            self._stirred.set()

    def _next_job(self) -> Job:
        """Steps come first, since callers wait for them. A spare is made only in a lull."""
        while not (self._steps or self._chores):
            if self._stock.lacks_spares and not self._alone and not self._poll.poll(0):
                return self._stock.add_spare
            if not (data := _read_socket()):
                os._exit(0)
            for frame in self._reader.feed(data):
                self._receive(frame)
        self._stir()
        return (self._steps or self._chores).popleft()

    def _receive(self, frame: Frame) -> None:
        if frame.kind == Kind.STEP:
            self._steps.append(partial(self._start_step, self._guests[frame.isolate], frame))
        elif frame.kind == Kind.OPEN:
            opening = Opening.read(frame.payload)
            self._guests[frame.isolate] = Guest(
                frame,
                opening,
                self._packages.get(opening.packages),
                library=self._library,
                stock=self._stock,
                send=self.send,
                alone=self._alone,
            )
        elif frame.kind == Kind.CLOSE:
            if guest := self._guests.pop(frame.isolate, None):
                guest.abandon()
                self._chores.append(guest.give_back)
        elif frame.payload:
            self._packages[frame.isolate] = packages_script(frame.payload)
        else:
            del self._packages[frame.isolate]

    def _start_step(self, guest: Guest, frame: Frame) -> None:
        if guest.heavy:
            threading.Thread(target=self._run_step, args=(guest, frame)).start()
        else:
            self._run_step(guest, frame)

    def _run_step(self, guest: Guest, frame: Frame) -> None:
        thread = threading.get_ident()
        self._stepping[thread] = guest
        self._stir()
        guest.run_step(frame)
        self._stepping.pop(thread, None)

    def _watch(self) -> None:
        stepping = self._stepping.copy()
        running = [guest for guest in stepping.values() if guest.running]
        for guest in running:
            guest.clock.share_cpu(len(running))
            guest.watch()
        heavy = [guest.clock for guest in running if guest.heavy]
        for clock in heavy:
            if not self._shifts.is_on_duty(clock.thread_id):
                clock.give_way(len(heavy))
        for thread, guest in stepping.items():
            if guest.stopped and guest.is_stuck() and self._stepping.get(thread) is guest:
                self._stepping.pop(thread, None)
                self.send(pack(Kind.STUCK))


def _read_socket() -> bytes:
    try:
        return os.read(_SOCKET, 65536)
    except ConnectionError:
        return b""


def _crash(error: BaseException | None) -> NoReturn:
    """A mistake on any thread ends the process: the host replays its calls, and none hangs."""
    traceback.print_exception(error)
    sys.stderr.flush()
    os._exit(1)


def prepare() -> tuple[Library, Stock, dict[str, object]]:
    """Loads all that the process will ever need, then confines it."""
    die_with_parent()
    # A service manager signals every process at once, and the host still has calls to finish.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    os.environ.update(TZ="UTC", LC_ALL="en_US.UTF-8")
    time.tzset()
    engine = start_v8()  # its self-test has V8 read the time zone and the locale, and keep them
    library = make_library(read_bundles(), load_natives())
    os.environ.clear()
    facts: dict[str, object] = {"v8": engine.version, "confinement": confine()}
    stock = Stock(engine, library)
    stock.add_spare()
    return library, stock, facts


def main(*, alone: bool) -> NoReturn:
    """The whole life of a sandbox process, whose standard input is the socket to its host."""
    threading.excepthook = lambda failure: _crash(failure.exc_value)
    sys.unraisablehook = lambda failure: _crash(failure.exc_value)
    threading.stack_size(_STACK_BYTES)
    try:
        library, stock, facts = prepare()
        child = Child(library, stock, alone=alone)
        gc.freeze()
        child.send(pack(Kind.READY, payload=json.dumps(facts).encode()))
        child.serve()
    except BaseException as error:
        _crash(error)
    os._exit(0)
