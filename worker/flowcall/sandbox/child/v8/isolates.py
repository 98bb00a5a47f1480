"""What the rest of a sandbox process knows of an isolate, whichever way V8 is reached."""

from collections.abc import Sequence
from typing import Protocol


class CompiledScript:
    """A source that isolates run. The first that needs it leaves a code cache for the others.

    A helper is compiled whole. A project's packages are compiled as far as their first call ran.
    """

    def __init__(self, source: bytes, *, is_helper: bool = True) -> None:
        self.source = source
        self.is_helper = is_helper
        self.cache: int | None = None


class Listener(Protocol):
    """Hears what happens in a step. Every method is called on the thread that runs the step."""

    def on_thread(self) -> None:
        """The step begins."""

    def on_signal(self) -> None:
        """The kernel has put a request in the buffer."""

    def on_interrupt(self) -> None: ...
    def on_error(self, message: bytes) -> None: ...
    def on_output(self, output: bytes) -> None: ...


class V8Isolate(Protocol):
    """One V8 heap, with a context in which the kernel is loaded and nothing else has run."""

    buffer: memoryview
    """The bridge's buffer, live. It is gone once the isolate is renewed or closed. Its last byte
    is 1 once `hand_over_rejection` may have something."""
    size: int
    """About what the isolate took of the process's memory when it was made or last renewed."""

    @property
    def heap_passed_soft_limit(self) -> bool: ...
    @property
    def heap_passed_hard_limit(self) -> bool: ...

    def limit_heap(self, soft: int, hard: int) -> None:
        """Both are checked after each garbage collection. Passing `hard` stops the script."""

    def run(self, inputs: Sequence[bytes], listener: Listener) -> None:
        """Gives the kernel each input and then the flush, and runs the microtasks after each.

        Returns when the listener has had the output or an error, or after `stop`.
        """

    # For the listener's methods.
    def hand_over(self, script: CompiledScript) -> bool:
        """Runs the script and leaves its value in a global, if it can."""

    def hand_over_source(self, script: CompiledScript) -> bool:
        """As `hand_over`, with the script's text."""

    def hand_over_program(self) -> bool:
        """As `hand_over`, for the text that the kernel has left in that global."""

    def hand_over_rejection(self) -> bool:
        """As `hand_over`, with the reason of the next rejected promise that nothing handles."""

    def holds_more_than(self, limit: int) -> bool:
        """Whether this call's heap and buffers, without garbage, pass `limit`."""

    def running_line(self) -> int | None:
        """The line of the innermost frame in the author's source. For `on_interrupt` only."""

    def spoil(self) -> None:
        """Makes this call the isolate's last."""

    # For any thread.
    def buffer_bytes(self) -> int:
        """What its buffers take, garbage included."""

    def interrupt(self) -> None:
        """Has running JavaScript call `on_interrupt` soon. A built-in may take its time."""

    def stop(self) -> None:
        """Ends the script as soon as it can be. The isolate can then only be closed."""

    # Between steps.
    def renew(self, most_calls: int, most_garbage: int) -> bool:
        """Replaces the context with a fresh one, or says that the isolate must be closed."""

    def close(self) -> None:
        """Frees it. This may wait for a stopped script, which may never end."""


class V8Engine(Protocol):
    """Makes isolates. A process has one."""

    version: str

    def new_isolate(self, kernel: CompiledScript, preload: bytes | None = None) -> V8Isolate:
        """An isolate with `kernel`, which evaluates to the bridge's entry.

        `preload` is an input that only saves the kernel time later, and so may be left out.
        """
