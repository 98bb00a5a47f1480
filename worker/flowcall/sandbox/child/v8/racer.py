"""V8 through mini-racer's own C functions, for a build that does not export V8's interface.

Each isolate serves one call, on a thread of its own. Buffers are not measured, no code is cached,
and lines and rejected promises are not known. The library's Python layer is left out: it needs
asyncio, and waits for the isolate's thread several times in each call.
"""

import ctypes
import struct
import threading
from collections.abc import Sequence
from ctypes import c_bool, c_char_p, c_int64, c_size_t, c_uint8, c_uint64, c_void_p
from itertools import count
from queue import SimpleQueue

from _cffi_backend import FFI

from flowcall.sandbox.child.v8.isolates import CompiledScript, Listener
from flowcall.sandbox.child.v8.library import FLAGS, ICU_DATA, bind
from flowcall.sandbox.wire import MB

_init_v8 = bind("mr_init_v8", None, c_char_p, c_char_p)
_version = bind("mr_v8_version", c_char_p)
_init_context = bind("mr_init_context", c_uint64, c_void_p, slow=True)
_free_context = bind("mr_free_context", None, c_uint64, slow=True)
_make_callback = bind("mr_make_js_callback", c_void_p, c_uint64, c_uint64, slow=True)
_new_int = bind("mr_alloc_int_val", c_void_p, c_uint64, c_int64, c_uint8)
_new_string = bind("mr_alloc_string_val", c_void_p, c_uint64, c_char_p, c_uint64, c_uint8)
_free_value = bind("mr_free_value", None, c_uint64, c_void_p)
_eval = bind("mr_eval", c_uint64, c_uint64, c_void_p, c_uint64)
_call = bind("mr_call_function", c_uint64, c_uint64, *[c_void_p] * 3, c_uint64)
_set_hard_limit = bind("mr_set_hard_memory_limit", None, c_uint64, c_size_t)
_hard_limit_reached = bind("mr_hard_memory_limit_reached", c_bool, c_uint64)

_VALUE = struct.Struct("=QQB")  # pointer, length, type
_STRING, _UNDEFINED, _FIRST_ERROR = 5, 11, 200

# A callback's id is the isolate's number, with what the callback is for in the low bits.
_PURPOSE_BITS = 3
_SIGNAL, _BEGUN, _RECEIVED, _FLUSHED, _DRAINED, _SETTING_UP = range(6)
_numbers = count(1)
_isolates: dict[int, "RacerIsolate"] = {}


class RacerEngine:
    """Makes isolates that serve one call each."""

    def __init__(self) -> None:
        _init_v8(FLAGS, ICU_DATA)
        self.version: str = _version().decode()
        # Never used or closed: with no isolate left, V8 would rebuild its shared heap for the next.
        _init_context(_dispatch)

    def new_isolate(self, kernel: CompiledScript, preload: bytes | None = None) -> "RacerIsolate":
        return RacerIsolate(kernel)


class RacerIsolate:
    """A `V8Isolate` that is one of mini-racer's contexts."""

    size = MB
    heap_passed_soft_limit = False

    def __init__(self, kernel: CompiledScript) -> None:
        self._number = next(_numbers)
        self._tag = self._number << _PURPOSE_BITS
        self._answers: SimpleQueue[int] = SimpleQueue()
        self._listener: Listener | None = None
        self._output: bytes | None = None
        self._closing = threading.Lock()
        _isolates[self._number] = self
        self._id = _init_context(_dispatch)
        self._undefined = _new_int(self._id, 0, _UNDEFINED)
        self._no_arguments = self._evaluate(b"[]")
        self._entry = self._evaluate(kernel.source)
        for given in (_make_callback(self._id, self._tag | _SIGNAL), self._no_arguments):
            _call(self._id, self._entry, given, self._no_arguments, self._tag | _SETTING_UP)
            address, length, _ = _read(self._await_value())
        self.buffer = memoryview((ctypes.c_char * length).from_address(address)).cast("B")

    @property
    def heap_passed_hard_limit(self) -> bool:
        with self._closing:
            return bool(_hard_limit_reached(self._id))

    def limit_heap(self, soft: int, hard: int) -> None:
        _set_hard_limit(self._id, soft)  # there is no way to measure it without the garbage

    def run(self, inputs: Sequence[bytes], listener: Listener) -> None:
        self._listener = listener
        self._queue_nothing(_BEGUN)
        for item in (*inputs, b""):
            text = _new_string(self._id, item, len(item), _STRING)
            purpose = _RECEIVED if item else _FLUSHED
            _call(self._id, self._entry, text, self._no_arguments, self._tag | purpose)
            _free_value(self._id, text)
        # The flush may leave microtasks too, and no script must run once the step is answered.
        self._queue_nothing(_DRAINED)
        self._answers.get()

    def hand_over(self, script: CompiledScript) -> bool:
        return False

    def hand_over_source(self, script: CompiledScript) -> bool:
        return False

    def hand_over_program(self) -> bool:
        return False

    def hand_over_rejection(self) -> bool:
        return False

    def holds_more_than(self, limit: int) -> bool:
        return False

    def running_line(self) -> int | None:
        return None

    def spoil(self) -> None:
        pass

    def buffer_bytes(self) -> int:
        return 0

    def interrupt(self) -> None:
        pass

    def stop(self) -> None:
        self._answers.put(0)  # `close` stops the script

    def renew(self, most_calls: int, most_garbage: int) -> bool:
        return False

    def close(self) -> None:
        # Wait for the isolate's thread to leave the library, or it could end up freeing itself.
        with self._closing:
            context, self._id = self._id, 0
            del _isolates[self._number]
        _free_context(context)
        self._listener = None

    def _queue_nothing(self, purpose: int) -> None:
        """A call of `undefined` is the cheapest way to have the isolate's thread call back."""
        _call(self._id, self._undefined, self._undefined, self._no_arguments, self._tag | purpose)

    def _evaluate(self, source: bytes) -> int:
        text = _new_string(self._id, source, len(source), _STRING)
        _eval(self._id, text, self._tag | _SETTING_UP)
        _free_value(self._id, text)
        return self._await_value()

    def _await_value(self) -> int:
        address, length, kind = _read(handle := self._answers.get())
        if kind >= _FIRST_ERROR:
            message = ctypes.string_at(address, length).decode(errors="replace")
            raise RuntimeError(f"The kernel does not load: {message[:200]} … {message[-300:]}")
        return handle

    def _answer(self, purpose: int, handle: int, listener: Listener) -> None:
        if purpose == _SIGNAL:
            listener.on_signal()
        elif purpose == _BEGUN:
            listener.on_thread()
        elif purpose == _DRAINED:
            output, self._output = self._output, None
            if output is not None:
                listener.on_output(output)
            self._answers.put(0)
        else:
            address, length, kind = _read(handle)
            if kind >= _FIRST_ERROR:
                listener.on_error(ctypes.string_at(address, length))
            elif purpose == _FLUSHED and kind == _STRING:
                self._output = ctypes.string_at(address, length)
            elif purpose == _FLUSHED:
                listener.on_error(b"flush returned no text")
        with self._closing:
            _free_value(self._id, handle)


def _read(handle: int) -> tuple[int, int, int]:
    return _VALUE.unpack(ctypes.string_at(handle, _VALUE.size))


def _on_callback(callback_id: int, handle: int) -> None:
    number, purpose = divmod(callback_id, 1 << _PURPOSE_BITS)
    if not (isolate := _isolates.get(number)):
        return
    if purpose == _SETTING_UP:
        isolate._answers.put(handle)
    elif listener := isolate._listener:
        isolate._answer(purpose, handle, listener)


# Unlike those of ctypes, cffi's callbacks keep a thread's Python state from one call to the next.
_ffi = FFI()
_callback = _ffi.callback("void(uint64_t, uint64_t)", _on_callback)
_dispatch = int(_ffi.cast("uintptr_t", _callback))
