"""An isolate that gives each call a fresh context. Any thread may run it, one at a time."""

import ctypes
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from typing import NamedTuple, TypeVar

from flowcall.sandbox.child.v8 import interface as v8
from flowcall.sandbox.child.v8.interface import NO_FIELDS, Handle, IsolatePointer
from flowcall.sandbox.child.v8.isolates import CompiledScript, Listener
from flowcall.sandbox.child.v8.stack import running_line
from flowcall.sandbox.wire import MB

T = TypeVar("T")

# Past the first, closing it is quicker than collecting. Past the second, it keeps too much code.
_MOST_BYTES_TO_COLLECT = 32 * MB
_MOST_LEFT_OVER_BYTES = 16 * MB
# Until the next collection, newly kept programs count toward later calls' memory. Past this much
# of them, one is made. A program counts as its text, plus an allowance for V8's own objects.
_MOST_NEW_PROGRAM_BYTES = 32 * 1024
_PROGRAM_OVERHEAD_BYTES = 1024
# A kept promise holds its reason in memory, and each event is a call into Python on the
# function's CPU time. Past these, rejections go unnoticed, and the isolate counts as spoilt.
_MOST_KEPT_REJECTIONS = 10
_MOST_PROMISE_EVENTS = 2000
_MOST_USE_EVENTS = 1000
# The global in which `hand_over` leaves a value, for JavaScript to take and delete at once.
_HANDOVER = b"flowcall:handover"


class _Here(threading.local):
    isolate: "EmbeddedIsolate"
    work: Callable[[], None]


_here = _Here()


def in_scope(isolate: IsolatePointer, work: Callable[[], T]) -> T | None:
    """Does `work` in a handle scope, and then runs the microtasks that it has left.

    The library exports no way to close a scope, but V8 puts one around each microtask, so `work`
    runs as one. Gives None if the isolate was stopped first.
    """
    results: list[T] = []
    _here.work = lambda: results.append(work())
    v8.add_microtask(isolate, _WORK, None)
    v8.run_microtasks(isolate)
    del _here.work
    return results[0] if results else None


class _KeptScript(NamedTuple):
    text: Handle
    code: Handle


class EmbeddedIsolate:
    """A `V8Isolate` that was made from a snapshot. Between calls it keeps only compiled code."""

    buffer: memoryview

    def __init__(self, isolate: IsolatePointer, platform: int) -> None:
        self._isolate = isolate
        self._platform = platform
        self._closing = threading.Lock()  # other threads reach the isolate only under it
        self._closed = self._stopped = self._spoilt = False
        self._calls = 0
        self._listener: Listener | None = None
        self._error = b""
        self._scripts: dict[CompiledScript, _KeptScript] = {}
        self._programs: dict[bytes, Handle] = {}
        """Functions' own compiled code, by the digest of its text."""
        self._new_program_bytes = 0
        self._new_scripts: list[CompiledScript] = []
        self._rejected: list[Handle] = []
        self._heap = v8.HeapStatistics()
        self._soft_limit = self._hard_limit = sys.maxsize
        self._left_over = 0
        """What outlives a collection between calls. No call is charged for it."""
        with self._entered():
            v8.set_microtasks(isolate, v8.EXPLICIT_MICROTASKS)
            v8.watch_collections(isolate, _COLLECTED, v8.ALL_COLLECTIONS)
            v8.watch_errors(isolate, _FAILED, None)
            v8.watch_uses(isolate, _USED)
            self._used_at_first = self._measure().used
            self._open_context()
        self._tidy_size = self.size

    def limit_heap(self, soft: int, hard: int) -> None:
        # Until they are collected, earlier calls' contexts are in the heap too.
        earlier = self._heap.used if self._calls else 0
        self._soft_limit, self._hard_limit = soft + earlier, hard + earlier

    def run(self, inputs: Sequence[bytes], listener: Listener) -> None:
        with self._entered():
            self._listener = listener
            listener.on_thread()
            fed = all(self._unless_stopped(partial(self._call_entry, one)) for one in inputs)
            output = self._unless_stopped(self._flush) if fed else None
            if output is None or self._stopped:
                listener.on_error(self._error)
            else:
                listener.on_output(output)
            self._listener = None

    def hand_over(self, script: CompiledScript) -> bool:
        # Each step gives nothing if the stack has overflowed or the isolate is being stopped.
        kept = self._scripts.get(script) or self._compile(script)
        return kept is not None and self._leave_value_of(kept.code)

    def hand_over_program(self) -> bool:
        isolate, context = self._isolate, self._context
        if not (text := v8.get(v8.global_of(context), context, v8.new_string(isolate, _HANDOVER))):
            return False
        program = v8.read_string(isolate, text)
        digest = sha256(program).digest()
        if digest not in self._programs:
            source = v8.ScriptSource(text=text)
            if not (code := v8.compile_script(isolate, ctypes.byref(source), v8.LAZILY, 0)):
                return False
            self._programs[digest] = v8.keep(isolate, code)
            self._new_program_bytes += _PROGRAM_OVERHEAD_BYTES + len(program)
        return self._leave_value_of(self._programs[digest])

    def hand_over_source(self, script: CompiledScript) -> bool:
        kept = self._scripts.get(script)
        return self._leave(kept.text if kept else v8.new_string(self._isolate, script.source))

    def hand_over_rejection(self) -> bool:
        self._forget_handled()
        if not self._rejected:
            return False
        promise = self._rejected.pop(0)
        reason = v8.promise_result(promise)
        v8.let_go(promise)
        return self._leave(reason)

    def holds_more_than(self, limit: int) -> bool:
        limit += self._left_over
        if self._measure().used + self.buffer_bytes() <= limit:
            return False
        self._forget_rejections()  # they are kept only for a warning, so they must not count
        v8.collect_fully(self._isolate)
        return bool(self._measure().used + self.buffer_bytes() > limit)

    def running_line(self) -> int | None:
        return running_line(self._isolate)

    def spoil(self) -> None:
        self._spoilt = True

    def buffer_bytes(self) -> int:
        with self._closing:
            return 0 if self._closed else int(v8.adjust_external(self._isolate, 0))

    def interrupt(self) -> None:
        with self._closing:
            if not self._closed:
                v8.interrupt(self._isolate, _INTERRUPTED, None)

    def stop(self) -> None:
        with self._closing:
            self._stopped = True
            if not self._closed:
                v8.terminate(self._isolate)

    def renew(self, most_calls: int, most_garbage: int) -> bool:
        self._calls += 1
        if self._stopped:
            return False
        with self._entered():
            # New code is collected at once, so that it is known to be left over.
            has_new_programs = self._new_program_bytes > _MOST_NEW_PROGRAM_BYTES
            has_new_code = has_new_programs or bool(self._new_scripts)
            if self._new_scripts:
                in_scope(self._isolate, self._cache_new_scripts)
            size = self._size()
            if self._spoilt or self._calls >= most_calls or size > _MOST_BYTES_TO_COLLECT:
                return False
            self._close_context()
            is_due = has_new_code or size - self._tidy_size >= most_garbage
            if is_due:
                v8.collect(self._isolate)
                self._new_program_bytes = 0
                heap = self._measure()
                self._left_over = max(0, heap.used - self._used_at_first)
                if heap.contexts or self._left_over > _MOST_LEFT_OVER_BYTES:
                    return False
            self._open_context()
            if is_due:
                self._tidy_size = self.size
        return True

    def close(self) -> None:
        with self._closing:
            self._closed = True
        v8.drop_tasks(self._platform, self._isolate)
        v8.dispose(self._isolate)

    @contextmanager
    def _entered(self) -> Iterator[None]:
        locker = v8.Opaque()
        v8.lock(locker, self._isolate)
        v8.enter(self._isolate)
        _here.isolate = self
        try:
            yield
        finally:
            del _here.isolate
            v8.leave(self._isolate)
            v8.unlock(locker)

    def _open_context(self) -> None:
        self._soft_limit = self._hard_limit = sys.maxsize
        self.heap_passed_soft_limit = self.heap_passed_hard_limit = False
        self._promise_events = self._use_events = 0
        self._error = b""
        v8.watch_promises(self._isolate, _PROMISE_NOTED)
        if not in_scope(self._isolate, self._wake_kernel):
            raise RuntimeError(f"The kernel does not load: {self._error[:300]!r}")
        self.size = self._size()

    def _wake_kernel(self) -> bool:
        isolate = self._isolate
        context = v8.context_from_snapshot(
            isolate, 0, NO_FIELDS, None, None, None, NO_FIELDS, NO_FIELDS
        )
        self._context = v8.keep(isolate, context)
        self._entry = v8.keep(isolate, v8.take_data(context, 0))
        if not (buffer := v8.call(self._entry, isolate, context, v8.global_of(context), 0, None)):
            return False
        # Or a function that got hold of it could free the memory that we write to.
        v8.set_detach_key(buffer, self._entry)
        memory = (ctypes.c_char * v8.buffer_length(buffer)).from_address(v8.buffer_data(buffer))
        self.buffer = memoryview(memory).cast("B")
        return True

    def _close_context(self) -> None:
        self._forget_rejections()
        v8.let_go(self._entry)
        v8.let_go(self._context)

    def _unless_stopped(self, work: Callable[[], T]) -> T | None:
        return None if self._stopped else in_scope(self._isolate, work)

    def _call_entry(self, text: bytes) -> Handle | None:
        given = v8.new_string(self._isolate, text)
        value: Handle | None = v8.call(self._entry, self._isolate, self._context, given, 0, None)
        return value

    def _flush(self) -> bytes | None:
        value = self._call_entry(b"")
        text = value and v8.to_string(value, self._context)
        return v8.read_string(self._isolate, text) if text else None

    def _compile(self, script: CompiledScript) -> _KeptScript | None:
        isolate, cache = self._isolate, script.cache
        text = v8.new_string(isolate, script.source)
        how = v8.FROM_CACHE if cache else v8.EAGERLY if script.is_helper else v8.LAZILY
        source = v8.ScriptSource(text=text, cache=cache)
        if not (code := v8.compile_script(isolate, ctypes.byref(source), how, 0)):
            return None
        kept = self._scripts[script] = _KeptScript(v8.keep(isolate, text), v8.keep(isolate, code))
        self._new_scripts.append(script)
        if script.is_helper:
            self._cache(script)
        return kept

    def _cache_new_scripts(self) -> None:
        while self._new_scripts:
            self._cache(self._new_scripts.pop())

    def _cache(self, script: CompiledScript) -> None:
        if not script.cache and (cache := v8.make_cache(self._scripts[script].code)):
            script.cache = cache
            weakref.finalize(script, v8.empty_cache, cache).atexit = False

    def _leave_value_of(self, code: Handle) -> bool:
        return self._leave(v8.run_script(v8.bind_script(code), self._context))

    def _leave(self, value: Handle | None) -> bool:
        if not value:
            return False
        context, name = self._context, v8.new_string(self._isolate, _HANDOVER)
        return bool(v8.define(v8.global_of(context), context, name, value) == v8.JUST_TRUE)

    def _measure(self) -> v8.HeapStatistics:
        v8.measure(self._isolate, ctypes.byref(self._heap))
        return self._heap

    def _size(self) -> int:
        return int(self._measure().committed + self.buffer_bytes())

    def _forget_handled(self) -> None:
        for promise in [promise for promise in self._rejected if v8.has_handler(promise)]:
            self._rejected.remove(promise)
            v8.let_go(promise)

    def _forget_rejections(self) -> None:
        while self._rejected:
            v8.let_go(self._rejected.pop())

    def _on_signal(self) -> None:
        if self._listener:
            self._listener.on_signal()

    def _on_interrupt(self) -> None:
        if self._listener:
            self._listener.on_interrupt()

    def _on_error(self, message: Handle) -> None:
        self._error = v8.read_string(self._isolate, v8.message_text(message))

    def _on_collection(self) -> None:
        used = self._measure().used
        self.heap_passed_soft_limit = used > self._soft_limit
        if used > self._hard_limit:
            self.heap_passed_hard_limit = self._stopped = True
            v8.terminate(self._isolate)

    def _on_promise(self, message: v8.PromiseRejectMessage) -> None:
        self._forget_handled()
        is_new = message.event == v8.REJECTED_WITH_NO_HANDLER
        if is_new and len(self._rejected) < _MOST_KEPT_REJECTIONS:
            self._rejected.append(v8.keep(self._isolate, message.promise))
            self.buffer[-1] = 1
        self._promise_events += 1
        if self._promise_events == _MOST_PROMISE_EVENTS:
            v8.watch_promises(self._isolate, None)

    def _on_use(self, feature: int) -> None:
        # A protector is V8's note that no context has changed some built-in. Once it is gone, the
        # whole isolate takes slow paths for good, which later calls would be charged for.
        self._use_events += 1
        if feature in v8.PROTECTOR_INVALIDATED or self._use_events == _MOST_USE_EVENTS:
            self._spoilt = True
            v8.watch_uses(self._isolate, None)


SIGNAL = v8.FunctionCallback(lambda _: _here.isolate._on_signal())
_WORK = v8.MicrotaskCallback(lambda _: _here.work())
_INTERRUPTED = v8.InterruptCallback(lambda *_: _here.isolate._on_interrupt())
_FAILED = v8.MessageCallback(lambda message, _: _here.isolate._on_error(message))
_COLLECTED = v8.CollectionCallback(lambda *_: _here.isolate._on_collection())
_PROMISE_NOTED = v8.PromiseCallback(lambda message: _here.isolate._on_promise(message))
_USED = v8.UseCallback(lambda _, feature: _here.isolate._on_use(feature))
