"""The envelope: the RQ job that carries a call. Anyone may have written one, so none is trusted."""

import json
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from flowcall.contract.call import CALL_ID
from flowcall.contract.json_text import has_too_many_values, read_json
from flowcall.contract.limits import MAX_VALUES, MB, describe_excess
from flowcall.contract.unchecked_call import UncheckedCall
from flowcall.exceptions import CallError, FlowcallError

MAX_ENVELOPE_BYTES = 16 * MB
_FORBIDDEN_FIELDS = (
    "success_callback_name",
    "failure_callback_name",
    "stopped_callback_name",
    "webhooks",
)
ENVELOPE_FIELDS = (
    "status",
    "created_at",
    "enqueued_at",
    "flowcall_queued_at",
    "flowcall_lane",
    "meta",
    *_FORBIDDEN_FIELDS,
)
FUNCTION_NAME = "flowcall.execute"
_WITHOUT_ARGUMENTS = b'["flowcall.execute",null,[],{}]'
_RQ_DATE = re.compile(rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?Z")


@dataclass(slots=True)
class Envelope:
    """An envelope as a worker found it in the queue. `data` is None if absent or not yet read."""

    id: bytes
    data: bytes | None
    size: int
    fields: dict[str, bytes | None]
    taken_at_ms: int
    suspended: bool
    _opened: "QueuedCall | None" = None

    def open(self) -> "QueuedCall":
        """As `open_envelope`, but only once however often it is asked."""
        self._opened = self._opened or open_envelope(self.data or b"")
        return self._opened


def rq_date() -> str:
    """The present time, as RQ writes it."""
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


class BadEnvelopeError(FlowcallError):
    """The envelope holds no call, so it fails in RQ's way rather than with a result."""


@dataclass(slots=True)
class QueuedCall(UncheckedCall):
    """The call in an envelope. `flaw` is an error that ends it before it can be checked."""

    flaw: CallError | None = None
    size: int = 0
    trace_note: bytes | None = None
    """A `TraceNote`, if the worker that claimed it traces."""
    trace_id: str | None = None

    @property
    def is_task(self) -> bool:
        """Whether it is an author's task from the API, rather than a function's call."""
        return isinstance(self.call, dict) and "task" in self.call and "function" not in self.call


def is_spent(envelope: Envelope) -> bool:
    """Whether only its id was left in the queue: it has expired, or been cancelled or taken."""
    status = envelope.fields.get("status")
    taken = envelope.data == _WITHOUT_ARGUMENTS and status in (b"started", b"finished", b"failed")
    return not envelope.fields or taken or status == b"canceled"


def check_envelope(envelope: Envelope) -> tuple[str, bytes]:
    """Returns the id and data of an envelope that may hold a call, or raises BadEnvelopeError."""
    envelope_id = envelope.id.decode("latin-1")
    if not CALL_ID.fullmatch(envelope_id):
        raise BadEnvelopeError(
            "A job's id must be 1 to 128 letters, digits, hyphens or underscores."
        )
    if any(envelope.fields[name] for name in _FORBIDDEN_FIELDS):
        raise BadEnvelopeError("flowcall runs no callbacks or webhooks. Use the call's replyTo.")
    if envelope.size > MAX_ENVELOPE_BYTES:
        raise BadEnvelopeError(
            f"The job's data is {describe_excess(envelope.size, MAX_ENVELOPE_BYTES)}."
        )
    if not envelope.data:
        raise BadEnvelopeError("The job has no data.")
    if envelope.data == _WITHOUT_ARGUMENTS:
        raise BadEnvelopeError(
            "The job has no call. A job loses its call when it is taken, so it cannot be "
            "requeued: enqueue the call again."
        )
    return envelope_id, envelope.data


def time_in_queue_ms(envelope: Envelope) -> float:
    """How long it waited: by Redis's clock if our client sent it, else by its sender's."""
    dates = [_read_date(envelope, name) for name in ("enqueued_at", "created_at")]
    by_redis_clock = envelope.fields["flowcall_queued_at"]
    if by_redis_clock and by_redis_clock.isdigit():
        since = float(by_redis_clock)
    else:
        since = dates[0] or dates[1] or envelope.taken_at_ms
    return max(0, round(envelope.taken_at_ms - since))


def write_envelope(call: bytes) -> bytes:
    """The data of an envelope for a call in JSON. Raises CallError if it is too large."""
    data = b'["flowcall.execute",null,[%b],{}]' % call
    if len(data) > MAX_ENVELOPE_BYTES:
        excess = describe_excess(len(data), MAX_ENVELOPE_BYTES)
        raise CallError("limit_exceeded", f"the call is {excess}")
    if has_too_many_values(data):
        raise CallError("limit_exceeded", f"the call is over the limit of {MAX_VALUES:,} values")
    return data


def open_envelope(data: bytes) -> QueuedCall:
    """Reads the call out of an envelope's data, or raises BadEnvelopeError."""
    text = _decompress(data)
    if text.startswith(b"\x80"):
        raise BadEnvelopeError(
            "The job is pickled. Make its Queue with rq.serializers.JSONSerializer."
        )
    if has_too_many_values(text):
        raise BadEnvelopeError(f"The job's data is over the limit of {MAX_VALUES:,} values.")
    flaw = None
    try:
        content = read_json(text)
    except ValueError as error:
        # Python's own JSON writes NaN. That is a mistake in the call, which deserves a result.
        flaw = CallError("invalid_call", f"the call is not valid JSON: {error}")
        try:
            content = json.loads(text.decode("utf-8-sig", "surrogatepass"))  # as it was counted
        except (ValueError, RecursionError):
            raise BadEnvelopeError(f"The job's data is not JSON: {error}.") from None
    if isinstance(content, list) and len(content) == 4 and content[:2] == [FUNCTION_NAME, None]:
        match content[2:]:
            case [[call], {**others}] | [[], {"call": call, **others}] if not others:
                return QueuedCall(call, flaw, len(text))
        raise BadEnvelopeError(f"{FUNCTION_NAME} takes one argument, the call.")
    raise BadEnvelopeError(
        f'A flowcall worker runs only {FUNCTION_NAME}: ["{FUNCTION_NAME}", null, [call], {{}}].'
    )


def salvage_call(data: bytes) -> UncheckedCall:
    """Whatever looks like a call in an envelope, even in one that `open_envelope` refuses."""
    with suppress(BadEnvelopeError, ValueError, RecursionError):
        match json.loads(_decompress(data)):
            case [_, _, [dict(call)], _] | [_, _, _, {"call": dict(call)}]:
                return UncheckedCall(call)
    return UncheckedCall({})


def _decompress(data: bytes) -> bytes:
    """RQ compresses an envelope's data, and also reads it plain."""
    if data.startswith(b"["):
        return data
    try:
        text = zlib.decompressobj().decompress(data, MAX_ENVELOPE_BYTES + 1)
    except zlib.error:
        return data
    if len(text) > MAX_ENVELOPE_BYTES:
        raise BadEnvelopeError(
            f"The job's data unpacks to over the limit of {MAX_ENVELOPE_BYTES:,} bytes."
        )
    return text


def _read_date(envelope: Envelope, name: str) -> float | None:
    if not (text := envelope.fields[name]):
        return None
    try:
        if _RQ_DATE.fullmatch(text):
            return datetime.fromisoformat(text.decode()).timestamp() * 1000
    except ValueError:
        pass
    raise BadEnvelopeError(f"The job's {name} must be a UTC time such as 2030-01-31T09:30:00.000Z.")
