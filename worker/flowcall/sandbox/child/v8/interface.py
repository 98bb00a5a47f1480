"""V8's public embedding interface: the functions and layouts of its `include` folder that we use.

The Linux builds of the library export it. Its version is pinned, and `selftest` checks what is
assumed here. A handle, local or global, is the address of a slot, and an empty one is None.
"""

import ctypes
from collections.abc import Callable
from ctypes import CFUNCTYPE, Structure, c_bool, c_int, c_int64, c_size_t, c_uint16, c_uint64
from ctypes import c_void_p as _word
from typing import Any, NewType

from flowcall.sandbox.child.v8.library import bind

IsolatePointer = NewType("IsolatePointer", int)
Handle = NewType("Handle", int)

_missing: list[str] = []


def _bind(name: str, returns: Any, *takes: Any, slow: bool = False) -> Callable[..., Any]:
    """A function in the namespace `v8`, by the rest of its mangled name. `this` comes first."""
    const = name.startswith("K")
    try:
        return bind(f"_ZN{'K' * const}2v8{name[const:]}", returns, *takes, slow=slow)
    except AttributeError:
        _missing.append(name)
        return NotImplementedError


def _words(count: int) -> list[Any]:
    return [_word] * count


class StartupData(Structure):
    """A snapshot."""

    _fields_ = (("data", _word), ("size", c_int))


class CreateParams(Structure):
    """How to make an isolate. `init_params` fills it."""

    _fields_ = (
        ("_handler_and_constraints", _word * 8),
        ("snapshot", _word),
        ("_counters", _word * 3),
        ("allocator", _word),
        ("_shared_allocator", _word * 2),
        ("external_references", _word),
        ("_rest", _word * 16),
    )


class HeapStatistics(Structure):
    """Sizes in bytes, and how many contexts have yet to be collected."""

    _fields_ = (
        ("committed", c_size_t),
        # Among these is a physical size, which after a collection is less than the process holds.
        ("_other_totals", c_size_t * 3),
        ("used", c_size_t),
        ("_limit_and_malloced", c_size_t * 4),
        ("contexts", c_size_t),
        ("_rest", c_size_t * 22),
    )


class ScriptSource(Structure):
    """What to compile: a string, and maybe a code cache of it."""

    _fields_ = (("text", _word), ("_origin", _word * 5), ("cache", _word), ("_rest", _word * 16))


class CachedData(Structure):
    """A code cache."""

    _fields_ = (("data", _word), ("length", c_int), ("rejected", c_bool))


class PromiseRejectMessage(Structure):
    """What has happened to a rejected promise."""

    _fields_ = (("promise", _word), ("event", c_int), ("value", _word))


class FieldsCallback(Structure):
    """A way to put an embedder's own fields in a snapshot, or to read them. We have none."""

    _fields_ = (("callback", _word), ("data", _word))


NO_FIELDS = FieldsCallback()
Opaque = _word * 4
"""Room for a Locker or a SnapshotCreator."""

BUILD = 0b111  # compressed pointers, 31-bit small integers and V8's own sandbox
EXPLICIT_MICROTASKS = 0
ALL_COLLECTIONS = 0b11111
LAZILY, FROM_CACHE, EAGERLY = range(3)
KEEP_CODE = 1
REPLACE_INVALID_UTF8 = 2
JUST_TRUE = 0x0101  # a Maybe<bool>
REJECTED_WITH_NO_HANDLER = 0
_CRITICAL_PRESSURE = 2
LINE_AND_SOURCE_NAME = 1 | 1 << 6
# Each UseCounterFeature that is named kInvalidated…Protector.
PROTECTOR_INVALIDATED = frozenset((*range(90, 106), 112, 118, 124, 132, 140, 163, 174))

MicrotaskCallback = FunctionCallback = CFUNCTYPE(None, _word)
InterruptCallback = MessageCallback = CFUNCTYPE(None, _word, _word)
CollectionCallback = CFUNCTYPE(None, _word, c_int, c_int)
UseCallback = CFUNCTYPE(None, _word, c_int)
PromiseCallback = CFUNCTYPE(None, PromiseRejectMessage)

# The process.
version = _bind("2V810GetVersionEv", ctypes.c_char_p)
init_icu = _bind("2V813InitializeICUEPKc", c_bool, _word)
set_flags = _bind("2V818SetFlagsFromStringEPKc", None, _word)
new_platform = _bind(
    "8platform32NewSingleThreadedDefaultPlatformENS0_15IdleTaskSupportE"
    "NS0_21InProcessStackDumpingENSt4__Cr10unique_ptrINS_17TracingControllerE"
    "NS3_14default_deleteIS5_EEEE",
    *_words(4),
)
_bind("2V821GetSandboxSizeInBytesEv", c_size_t)  # only a build such as `BUILD` has it
init_platform = _bind("2V818InitializePlatformEPNS_8PlatformE", None, _word)
init_v8 = _bind("2V810InitializeEi", c_bool, c_int)
new_allocator = _bind("11ArrayBuffer9Allocator19NewDefaultAllocatorEv", _word)
drop_tasks = _bind(
    "8platform21NotifyIsolateShutdownEPNS_8PlatformEPNS_7IsolateE", None, _word, _word
)

# An isolate.
init_params = _bind("7Isolate12CreateParamsC1Ev", None, _word)
new_isolate = _bind("7Isolate3NewERKNS0_12CreateParamsE", _word, _word, slow=True)
dispose = _bind("7Isolate7DisposeEv", None, _word, slow=True)
lock = _bind("6Locker10InitializeEPNS_7IsolateE", None, _word, _word, slow=True)
unlock = _bind("6LockerD1Ev", None, _word)
enter = _bind("7Isolate5EnterEv", None, _word)
leave = _bind("7Isolate4ExitEv", None, _word)
terminate = _bind("7Isolate18TerminateExecutionEv", None, _word)
interrupt = _bind("7Isolate16RequestInterruptEPFvPS0_PvES2_", None, *_words(3))
set_microtasks = _bind("7Isolate19SetMicrotasksPolicyENS_16MicrotasksPolicyE", None, _word, c_int)
add_microtask = _bind("7Isolate16EnqueueMicrotaskEPFvPvES1_", None, *_words(3))
run_microtasks = _bind("7Isolate26PerformMicrotaskCheckpointEv", None, _word, slow=True)
measure = _bind("7Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE", None, _word, _word)
adjust_external = _bind("7Isolate37AdjustAmountOfExternalAllocatedMemoryEl", c_int64, *_words(2))
collect_fully = _bind("7Isolate21LowMemoryNotificationEv", None, _word, slow=True)
_tell_of_pressure = _bind(
    "7Isolate26MemoryPressureNotificationENS_19MemoryPressureLevelE", None, _word, c_int, slow=True
)
watch_collections = _bind(
    "7Isolate21AddGCEpilogueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEES2_", None, *_words(3)
)
watch_errors = _bind(
    "7Isolate18AddMessageListenerEPFvNS_5LocalINS_7MessageEEENS1_INS_5ValueEEEES5_",
    c_bool,
    *_words(3),
)
watch_promises = _bind(
    "7Isolate24SetPromiseRejectCallbackEPFvNS_20PromiseRejectMessageEE", None, _word, _word
)
watch_uses = _bind(
    "7Isolate21SetUseCounterCallbackEPFvPS0_NS0_17UseCounterFeatureEE", None, _word, _word
)

# Handles. The first two are all that the header's `Global` consists of.
globalize = _bind("12api_internal18GlobalizeReferenceEPNS_8internal7IsolateEm", *_words(3))
let_go = _bind("12api_internal13DisposeGlobalEPm", None, _word)

# Contexts and snapshots.
_WRITERS = (
    "NS_31SerializeInternalFieldsCallbackENS_28SerializeContextDataCallbackE"
    "NS_27SerializeAPIWrapperCallbackE"
)
_READERS = (
    "PNS_14MicrotaskQueueENS_30DeserializeContextDataCallbackENS_29DeserializeAPIWrapperCallbackE"
)
new_context = _bind(
    "7Context3NewEPNS_7IsolateEPNS_22ExtensionConfigurationENS_10MaybeLocalINS_14ObjectTemplateEEE"
    f"NS5_INS_5ValueEEENS_33DeserializeInternalFieldsCallbackE{_READERS}",
    *(*_words(5), FieldsCallback, _word, FieldsCallback, FieldsCallback),
)
context_from_snapshot = _bind(
    "7Context12FromSnapshotEPNS_7IsolateEmNS_33DeserializeInternalFieldsCallbackE"
    f"PNS_22ExtensionConfigurationENS_10MaybeLocalINS_5ValueEEE{_READERS}",
    *(*_words(3), FieldsCallback, *_words(3), FieldsCallback, FieldsCallback),
    slow=True,
)
enter_context = _bind("7Context5EnterEv", None, _word)
leave_context = _bind("7Context4ExitEv", None, _word)
global_of = _bind("7Context6GlobalEv", _word, _word)
take_data = _bind("7Context23GetDataFromSnapshotOnceEm", *_words(3))
init_creator = _bind("15SnapshotCreatorC1ERKNS_7Isolate12CreateParamsE", None, _word, _word)
creator_isolate = _bind("15SnapshotCreator10GetIsolateEv", _word, _word)
set_default_context = _bind(
    f"15SnapshotCreator17SetDefaultContextENS_5LocalINS_7ContextEEE{_WRITERS}",
    *(None, _word, _word, *[FieldsCallback] * 3),
)
add_context = _bind(
    f"15SnapshotCreator10AddContextENS_5LocalINS_7ContextEEE{_WRITERS}",
    *(c_size_t, _word, _word, *[FieldsCallback] * 3),
)
add_data = _bind("15SnapshotCreator7AddDataENS_5LocalINS_7ContextEEEm", c_size_t, *_words(3))
create_snapshot = _bind(
    "15SnapshotCreator10CreateBlobENS0_20FunctionCodeHandlingE", StartupData, *_words(2), slow=True
)
end_creator = _bind("15SnapshotCreatorD1Ev", None, _word)

# Scripts.
compile_script = _bind(
    "14ScriptCompiler20CompileUnboundScriptEPNS_7IsolateEPNS0_6SourceE"
    "NS0_14CompileOptionsENS0_13NoCacheReasonE",
    *_words(5),
    slow=True,
)
make_cache = _bind(
    "14ScriptCompiler15CreateCodeCacheENS_5LocalINS_13UnboundScriptEEE", _word, _word, slow=True
)
empty_cache = _bind("14ScriptCompiler10CachedDataD1Ev", None, _word)
bind_script = _bind("13UnboundScript20BindToCurrentContextEv", _word, _word)
run_script = _bind("6Script3RunENS_5LocalINS_7ContextEEE", *_words(3), slow=True)

# Values.
_new_string = _bind(
    "6String11NewFromUtf8EPNS_7IsolateEPKcNS_13NewStringTypeEi", *_words(5), slow=True
)
_utf8_length = _bind("K6String12Utf8LengthV2EPNS_7IsolateE", c_size_t, _word, _word)
_write_utf8 = _bind("K6String11WriteUtf8V2EPNS_7IsolateEPcmiPm", c_size_t, *_words(6))
to_string = _bind("K5Value8ToStringENS_5LocalINS_7ContextEEE", *_words(3), slow=True)
strings_equal = _bind("K6String12StringEqualsENS_5LocalIS0_EE", c_bool, _word, _word)
message_text = _bind("K7Message3GetEv", _word, _word)
get = _bind("6Object3GetENS_5LocalINS_7ContextEEENS1_INS_5ValueEEE", *_words(4))
define = _bind(
    "6Object18CreateDataPropertyENS_5LocalINS_7ContextEEENS1_INS_4NameEEENS1_INS_5ValueEEE",
    c_uint16,
    *_words(4),
)
new_function = _bind(
    "8Function3NewENS_5LocalINS_7ContextEEEPFvRKNS_20FunctionCallbackInfoINS_5ValueEEEE"
    "NS1_INS_4DataEEEiNS_19ConstructorBehaviorENS_14SideEffectTypeE",
    *_words(7),
)
call = _bind(
    "8Function4CallEPNS_7IsolateENS_5LocalINS_7ContextEEENS3_INS_5ValueEEEiPS7_",
    *_words(7),
    slow=True,
)
buffer_data = _bind("K11ArrayBuffer4DataEv", _word, _word)
buffer_length = _bind("K11ArrayBuffer10ByteLengthEv", c_size_t, _word)
set_detach_key = _bind("11ArrayBuffer12SetDetachKeyENS_5LocalINS_5ValueEEE", None, _word, _word)
has_handler = _bind("K7Promise10HasHandlerEv", c_bool, _word)
promise_result = _bind("7Promise6ResultEv", _word, _word)

# The stack.
capture_stack = _bind(
    "10StackTrace17CurrentStackTraceEPNS_7IsolateEiNS0_17StackTraceOptionsE", *_words(4)
)
count_frames = _bind("K10StackTrace13GetFrameCountEv", c_int, _word)
frame_at = _bind("K10StackTrace8GetFrameEPNS_7IsolateEj", *_words(4))
source_name = _bind("K10StackFrame24GetScriptNameOrSourceURLEv", _word, _word)
# A Location fits one register, with the column above the line. Both count from 0.
location = _bind("K10StackFrame11GetLocationEv", c_uint64, _word)

IS_EXPORTED: bool = not _missing
"""Whether the library has all of this, in the build that `BUILD` describes."""


def keep(isolate: IsolatePointer, local: Handle) -> Handle:
    """A global handle on the same value, which lasts until `let_go`."""
    return Handle(globalize(isolate, _word.from_address(local)))


def collect(isolate: IsolatePointer) -> None:
    """Collects garbage, in one pass unless there is much. `collect_fully` makes at least two."""
    _tell_of_pressure(isolate, _CRITICAL_PRESSURE)


def new_string(isolate: IsolatePointer, text: bytes) -> Handle:
    """A local handle on a string of V8's."""
    return Handle(_new_string(isolate, text, 0, len(text)))


def read_string(isolate: IsolatePointer, string: Handle) -> bytes:
    """A string's text in UTF-8."""
    text = bytearray(_utf8_length(string, isolate))
    if text:
        start = ctypes.byref(ctypes.c_char.from_buffer(text))
        _write_utf8(string, isolate, start, len(text), REPLACE_INVALID_UTF8, None)
    return bytes(text)
