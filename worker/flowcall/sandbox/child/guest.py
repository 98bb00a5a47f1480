"""One call as its sandbox process sees it: its steps, its notes and its limits."""

import math
import threading
import time
from collections.abc import Callable

from flowcall.sandbox.child import clocks
from flowcall.sandbox.child.bridge import Bridge, Library
from flowcall.sandbox.child.stock import Stock
from flowcall.sandbox.child.v8.isolates import CompiledScript, V8Isolate
from flowcall.sandbox.wire import MAX_NOTE_BYTES, MAX_OUTPUT_BYTES, MB, Frame, Kind, Opening, pack

# Enough for an ordinary function to load a library at full priority.
HEAVY_AFTER_MS = 30
# Below this, buffers are left to the check at the end of the step.
_NOTABLE_BUFFER_BYTES = 4 * MB
# A step that has passed a limit may run this long to tell its line. A built-in never does.
_LINE_WITHIN_CPU_MS = 20
_STUCK_AFTER_CPU_MS = 300
_STUCK_AFTER_S = 30
# As the kernel's `flush` writes them.
_START_OF_AN_ENDING = b'{"end":{'
_NOTHING_NEW = b'{"end":null,"asks":[],"withdrawn":[]}'


def _ceiling(limit: int) -> int:
    """The memory use at which an isolate is stopped without first collecting its garbage."""
    return 2 * limit + 64 * MB


class Guest:
    """Runs one call's steps within their limits. The `on_` methods run on the step's thread."""

    clock: clocks.StepClock
    _isolate: V8Isolate

    def __init__(
        self,
        frame: Frame,
        opening: Opening,
        packages: CompiledScript | None,
        *,
        library: Library,
        stock: Stock,
        send: Callable[[bytes], None],
        alone: bool,
    ) -> None:
        self.id = frame.isolate
        self.running = False
        self.stopped = False  # a limit or the host ended its step, but its script may still run
        self.heavy = False
        self._memory_limit = frame.memory_mb * MB
        self._opening = opening
        self._packages = packages
        self._library = library
        self._stock = stock
        self._send = send
        self._alone = alone
        self._lock = threading.Lock()  # keeps frames in order, and lets a step end only once
        self._bridge: Bridge | None = None  # while it has an isolate
        self._steps_under_way = 0  # a step's thread may linger after its answer
        self._abandoned = False
        self._is_recalled = False  # its function has ended, and the stock wants its isolate
        self._notes: list[bytes] = []
        self._note_bytes = 0
        self._measuring = False
        self._passed: Kind | None = None
        self._passed_at_ms = 0.0
        self._cpu_limit_ms = 0.0
        self._earlier_steps_ms = 0.0
        self._stopped_at = (0.0, 0.0)  # by the step's clock, and by the time

    def run_step(self, frame: Frame) -> None:
        """Runs a step on this thread. A stopped script may never let it return."""
        with self._lock:
            if self._abandoned or self.stopped:
                return
            # After its ending a function does nothing more, and the host keeps the first ending.
            if self._is_recalled:
                self._send(pack(Kind.OUTPUT, self.id, _NOTHING_NEW))
                return
            self._steps_under_way += 1
        if not self._bridge:
            self._isolate = isolate = self._stock.lend(self._opening)
            isolate.limit_heap(self._memory_limit, _ceiling(self._memory_limit))
            self._bridge = Bridge(isolate, self._library, self._packages, self._on_note)
        self._cpu_limit_ms = frame.cpu_ms
        self._isolate.run(frame.payload.split(b"\n")[:-1], self)
        self.give_back(steps_ended=1)

    def abandon(self) -> None:
        """The host has closed the isolate, and wants to hear no more of it."""
        with self._lock:
            self._abandoned = True
            if self.running:
                self._stop()

    def give_back(self, steps_ended: int = 0) -> None:
        """Returns the isolate to the stock, if the call is over and no thread is in it."""
        with self._lock:
            self._steps_under_way -= steps_ended
            is_over = self._abandoned or self.stopped or self._is_recalled
            if not is_over or self._steps_under_way or not self._bridge:
                return
            self._bridge = None
        self._stock.take_back(self._isolate, self._opening)

    def watch(self) -> None:
        """Holds a step that is taking a while to its limits, and passes its notes on."""
        isolate = self._isolate
        buffers = isolate.buffer_bytes()
        heap_is_full = isolate.heap_passed_soft_limit
        if isolate.heap_passed_hard_limit:
            self._end(Kind.MEMORY_LIMIT)
        elif self._passed:
            self._stop_at_line(self._passed)
        elif buffers > _ceiling(self._memory_limit):
            self._stop_at_line(Kind.MEMORY_LIMIT)
        elif self.clock.cpu_ms() > self._cpu_limit_ms:
            # A built-in that fills the heap does not stop to be measured.
            unmeasured = self._measuring and (heap_is_full or buffers > self._memory_limit)
            self._stop_at_line(Kind.MEMORY_LIMIT if unmeasured else Kind.CPU_LIMIT)
        else:
            if not self._measuring and (heap_is_full or buffers > _NOTABLE_BUFFER_BYTES):
                self._measuring = True
                isolate.interrupt()
            self._report_progress()

    def is_stuck(self) -> bool:
        """Whether, being stopped, it runs on in a built-in that V8 cannot interrupt."""
        self._isolate.stop()
        self.clock.share_cpu(1)
        cpu_ms, since = self._stopped_at
        return (
            self.clock.cpu_ms() - cpu_ms > _STUCK_AFTER_CPU_MS
            or time.monotonic() - since > _STUCK_AFTER_S
        )

    def on_thread(self) -> None:
        self.clock = clocks.StepClock()
        if self.heavy:
            self.clock.give_way(1)
        self._passed, self._measuring = None, False
        with self._lock:
            self.running = True
            if self._abandoned:
                self._stop()

    def on_signal(self) -> None:
        if bridge := self._bridge:
            bridge.serve()

    def on_interrupt(self) -> None:
        if self.running and self._passed:
            if line := self._isolate.running_line():
                self._end(self._passed, b"%d" % line)
        elif self.running and self._isolate.holds_more_than(self._memory_limit):
            self._stop_at_line(Kind.MEMORY_LIMIT)
        self._measuring = False

    def on_error(self, message: bytes) -> None:
        if self._isolate.heap_passed_hard_limit:
            self._end(Kind.MEMORY_LIMIT)
        elif self._passed:
            self._end(self._passed)
        else:
            self._end(Kind.FAULT, message[-2000:])

    def on_output(self, output: bytes) -> None:
        isolate = self._isolate
        if isolate.heap_passed_hard_limit or isolate.holds_more_than(self._memory_limit):
            self._end(Kind.MEMORY_LIMIT)
            return
        used_ms = self.clock.exact_ms()
        if self._passed or used_ms > self._cpu_limit_ms:
            self._end(self._passed or Kind.CPU_LIMIT)
        elif len(output) > MAX_OUTPUT_BYTES:
            self._end(Kind.FAULT, b"a step's output of %d bytes is too long" % len(output))
        elif self._end(Kind.OUTPUT, output, used_ms) and output.startswith(_START_OF_AN_ENDING):
            self._stock.note_ended(isolate, self._opening, self._recall)

    def _recall(self) -> None:
        with self._lock:
            self._is_recalled = True
        self.give_back()

    def _stop_at_line(self, limit: Kind) -> None:
        """Ends the step in the next `on_interrupt`, since only that can read the stack."""
        if not self._passed:
            self._passed_at_ms, self._passed = math.inf, limit
            self._isolate.interrupt()
            # Counted only from here: on a busy machine, this thread may have been held up.
            self._passed_at_ms = self.clock.cpu_ms()
        elif self.clock.cpu_ms() - self._passed_at_ms > _LINE_WITHIN_CPU_MS:
            self._end(limit)
        else:
            self._isolate.interrupt()

    def _on_note(self, note: bytes) -> None:
        self._note_bytes += len(note) + 1
        if self._note_bytes <= MAX_NOTE_BYTES:
            with self._lock:
                self._notes.append(note + b"\n")
                # A lone isolate is suspected of aborting its process, which gives no warning.
                if self._alone and self.running:
                    self._send(self._take_notes())

    def _take_notes(self) -> bytes:
        notes, self._notes = self._notes, []
        return pack(Kind.NOTES, self.id, b"".join(notes)) if notes else b""

    def _report_progress(self) -> None:
        with self._lock:
            if not self.running:
                return
            frames = self._take_notes()
            if not self.heavy and self._earlier_steps_ms + self.clock.cpu_ms() > HEAVY_AFTER_MS:
                self.heavy = True
                frames += pack(Kind.HEAVY, self.id)
            if frames:
                self._send(frames)

    def _end(self, kind: Kind, payload: bytes = b"", cpu_ms: float = 0) -> bool:
        """Answers the step. False if it has been answered or stopped already."""
        with self._lock:
            if not self.running:
                return False
            if kind is not Kind.OUTPUT:
                self._stop()
            self.running = False
            self._earlier_steps_ms += cpu_ms
            self._send(self._take_notes() + pack(kind, self.id, payload, cpu_ms=cpu_ms))
            return True

    def _stop(self) -> None:
        self._stopped_at = self.clock.cpu_ms(), time.monotonic()
        self.running, self.stopped = False, True
        self._isolate.stop()
