"""Turns a report into the arguments from which Lua writes its job record."""

from dataclasses import dataclass
from typing import Any

from flowcall.cache import Cache
from flowcall.contract.definition import Definition
from flowcall.contract.json_text import write_json
from flowcall.contract.result import Result
from flowcall.keyring import Keyring
from flowcall.runtime.invocation import Invocation
from flowcall.runtime.report import Report
from flowcall.settings import Settings
from flowcall.store.packing import pack
from flowcall.store.pieces import cut_journal
from flowcall.store.records.rows import list_marks, list_subjects, write_request_times, write_shape
from flowcall.store.redis.script import Argument

TEXT_GOES_ON = "\x01"
"""Ends a search text that was cut, so that a search opens the record itself."""
_LONGEST_TEXT = 4096
_SHORT_MESSAGE = 300
_MOST_IN_A_BLOCK = 128
_FEWEST_BLOCKS = 100  # blocks are dropped whole, so each holds at most 1% of the cap
_CACHED_DEFINITIONS = 64
_CACHED_BYTES = 64_000_000
_SMALL_DETAIL_BYTES = 2048


@dataclass(slots=True, kw_only=True)
class Ended:
    """A call that has ended. It has no `invocation` if it was refused before one was made."""

    id: str
    report: Report
    invocation: Invocation | None = None
    flow_id: str | None = None
    attempts: int = 1
    test: bool = False
    trace_id: str | None = None

    @property
    def warning_codes(self) -> list[str]:
        """Each code among its warnings, once."""
        return list(dict.fromkeys(one.code for one in self.report.result.warnings))


class RecordWriter:
    """Prepares job records: their rows in the index, and their sealed parts."""

    def __init__(self, keyring: Keyring, settings: Settings, worker: str | None) -> None:
        self._keyring = keyring
        self._place = {"worker": worker, "queue": settings.project_queue}
        self._block_size = min(_MOST_IN_A_BLOCK, max(1, settings.max_records // _FEWEST_BLOCKS))
        self._retention_ms = max(1, round(settings.retention * 1000))
        self._definitions: Cache[int, tuple[str, bytes, Definition]] = Cache(
            _CACHED_DEFINITIONS, _CACHED_BYTES
        )

    def arguments(
        self, ended: Ended, wire: dict[str, Any] | None = None
    ) -> dict[str, Argument | None]:
        """The arguments for _record.lua. `wire` is the result's wire form, if that is at hand."""
        report, invocation = ended.report, ended.invocation
        result = report.result
        wire = _without_short_secrets(wire or result.to_wire(), report)
        digest = definition = None
        if invocation and invocation.version is None:
            digest, definition, _ = self._seal_definition(invocation.definition)
        subjects = list_subjects(result.conversation_id, report.tags)
        run_ms = round(result.timing.run_ms)
        row = (
            ended.id,
            str(run_ms),
            str(round(result.timing.queued_ms)),
            write_shape(result, report.requests, test=ended.test),
            write_request_times(report.requests, run_ms)
            + "".join(list_marks(subjects, ended.flow_id, result.event, ended.trace_id))
            + (f"@{digest}" if digest else ""),
        )
        fields = self._detail(ended, wire, digest)
        # The first line is the call's own static parameters, which may differ at each resume.
        first_line, _, journal = (report.recording or b"").partition(b"\n")
        if cut := cut_journal(self._keyring, "recording", report.dialogue_seed, journal):
            rest = first_line + b"\n" + cut.kept
            detail = self._pack_detail(ended, {**fields, "inPieces": True}, rest)
        else:
            detail = self._pack_detail(ended, fields, report.recording or report.masked_run)
        # Whoever settles an unknown outcome needs all that is known of it.
        in_doubt = result.error and result.error.code == "outcome_unknown"
        has_brief = (cut or len(detail) > _SMALL_DETAIL_BYTES) and not in_doubt
        return {
            **(cut.arguments if cut else {}),
            "record_id": ended.id,
            "shelf": "errors" if result.error and not ended.test else "others",
            "row": "\t".join(row),
            "text": _cut(search_text(result)) or None,
            "head": pack(self._keyring, write_json(_head(ended, wire)), f"job:{ended.id}"),
            "detail": detail,
            "brief_detail": self._pack_detail(ended, _brief(fields), None) if has_brief else None,
            "definition_digest": digest,
            "definition": definition,
            "subjects": tombstone_names(self._keyring, subjects),
            "block_size": self._block_size,
            "retention_ms": self._retention_ms,
        }

    def _pack_detail(self, ended: Ended, fields: dict[str, Any], recording: bytes | None) -> bytes:
        text = write_json(fields) + b"\n" + (recording or b"")
        return pack(self._keyring, text, f"job-detail:{ended.id}")

    def _detail(self, ended: Ended, wire: dict[str, Any], digest: str | None) -> dict[str, Any]:
        report, invocation = ended.report, ended.invocation
        return {
            "inputs": report.inputs,
            "result": {**wire, "contextAdditions": report.masked_context_additions, "memory": None},
            "requests": [
                {name: v for name in request.__slots__ if (v := getattr(request, name)) is not None}
                for request in report.requests
            ],
            **self._place,
            "cpuMs": round(report.cpu_ms, 1),
            "staticRevision": (invocation and invocation.static_revision) or None,
            "resumed": bool(invocation and invocation.call.resume),
            "unreplayable": None if report.recording else report.unreplayable,
            "definition": digest,
            **({"secretJournal": True} if report.recording and report.withheld else {}),
        }

    def _seal_definition(self, definition: Definition) -> tuple[str, bytes, Definition]:
        """Cached by `id`. An entry holds the definition, so that no other object gets that id."""
        if known := self._definitions.get(id(definition)):
            return known
        wire = definition.to_wire()
        wire.pop("tests", None)
        text = write_json(wire)
        digest = self._keyring.digests(text, "definition")[0][:20]
        sealed = pack(self._keyring, text, f"definition:{digest}")
        return self._definitions.put(id(definition), (digest, sealed, definition), len(text))


def tombstone_names(keyring: Keyring, subjects: list[bytes]) -> str | None:
    """The keyed digests under which the erasure of these subjects is remembered."""
    return " ".join(name for one in subjects for name in keyring.digests(one, "erased")) or None


def fold(text: str) -> str:
    """Text as it is searched: on one line, and without letter case."""
    return " ".join(text.replace(TEXT_GOES_ON, " ").casefold().split())


def search_text(result: Result) -> str:
    """What a text filter searches: a job's error message and logs."""
    messages = [result.error.message] if result.error else []
    messages += [line.message for line in result.logs]
    return "\t".join(map(fold, dict.fromkeys(messages)))


def _cut(text: str) -> bytes:
    kept = text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + TEXT_GOES_ON
    return kept.encode(errors="replace")


def _brief(detail: dict[str, Any]) -> dict[str, Any]:
    """What is stored in place of a large detail while Redis is short of memory."""
    return {
        **detail,
        "inputs": {},
        "result": {**detail["result"], "response": None, "contextAdditions": {}, "reply": None},
        "unreplayable": "Redis was short of memory when it ended",
    }


def _head(ended: Ended, wire: dict[str, Any]) -> dict[str, Any]:
    """What a list shows, and the row does not hold."""
    if error := wire["error"]:
        message = error["message"]
        short = message if len(message) <= _SHORT_MESSAGE else message[:_SHORT_MESSAGE] + "…"
        error = {**error, "message": short, "stack": None}
    codes = ended.warning_codes
    return {
        **({"warningCodes": codes} if codes else {}),
        **({"timing": wire["timing"]} if "parkedMs" in wire["timing"] else {}),
        **({"traceId": ended.trace_id} if ended.trace_id else {}),
        "error": error,
        "event": wire["event"],
        "flowId": ended.flow_id,
        "conversationId": wire["conversationId"],
        "tags": ended.report.tags,
        "requestCount": len(ended.report.requests),
        "attempts": ended.attempts,
    }


def _without_short_secrets(wire: dict[str, Any], report: Report) -> dict[str, Any]:
    """The caller's response and reply keep a PIN, or a number like it. The record's do not."""
    strict = report.masker.strictly()
    if strict is report.masker:
        return wire
    if reply := wire["reply"]:
        reply = {name: strict.value(value) for name, value in reply.items()}
    shown = {**wire, "response": strict.value(wire["response"]), "reply": reply}
    shown.pop("readBack", None)
    return shown
