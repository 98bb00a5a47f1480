"""Checks how a function ended, and writes the report. Nothing leaves a run but through here."""

from dataclasses import dataclass
from typing import Any

from flowcall.contract.checks.output import Output, check_output
from flowcall.contract.json_text import write_json
from flowcall.contract.limits import MAX_MEMORY_BYTES, MAX_OUTPUT_BYTES, describe_excess
from flowcall.contract.result import FunctionRef, Reply, Result, Timing
from flowcall.exceptions import CallError
from flowcall.runtime.errors import describe_failure, name_some, thrown_error
from flowcall.runtime.invocation import Invocation
from flowcall.runtime.isolate.notes import Notes
from flowcall.runtime.isolate.protocol import Ending
from flowcall.runtime.journal.journal import Journal
from flowcall.runtime.journal.operations import Operations, Timer
from flowcall.runtime.masking.disclosure import Disclosure
from flowcall.runtime.masking.masker import MAX_SECRET_BYTES, MAX_SECRETS
from flowcall.runtime.replies.dialogue import (
    Pause,
    find_read_back,
    holds_secret_answer,
    shown_resume,
)
from flowcall.runtime.report import Report, masked_requests, write_recording

Conclusion = Output | Pause | CallError


@dataclass(slots=True)
class Reporter:
    """Checks a function's output against its declarations, and masks all that is shown."""

    invocation: Invocation
    disclosure: Disclosure
    notes: Notes

    def check_ending(self, ending: Ending, operations: Operations, *, troubled: bool) -> Output:
        """The checked output, or a CallError. `troubled` makes an exception retryable."""
        if failed := ending.failed:
            retryable = troubled and failed.code == "exception"
            raise thrown_error(failed, self.invocation.definition, retryable=retryable)
        returned = ending.returned
        size = ending.oversize or len(write_json(returned))
        if size > MAX_OUTPUT_BYTES:
            excess = describe_excess(size, MAX_OUTPUT_BYTES)
            raise CallError("limit_exceeded", f"The output is {excess}.")
        if isinstance(returned, dict):
            self.disclosure.learn_additions(returned.get("contextAdditions"))
        output = check_output(self.invocation.definition, returned)
        self.notes.warnings += output.warnings
        left = [
            operation.label
            for operation in operations.pending.values()
            if not (isinstance(operation.what, Timer) and operation.what.background)
        ]
        if left:
            message = f"The function returned without awaiting {name_some(left)}."
            self.notes.warn("unawaited_work", message)
        return output

    def report(self, conclusion: Conclusion, journal: Journal | None, run_ms: float) -> Report:
        """The caller's result and the job record's details, with every secret masked."""
        invocation, disclosure, notes = self.invocation, self.disclosure, self.notes
        if journal and not isinstance(conclusion, CallError) and journal.unanswered():
            message = f"{name_some(journal.unanswered())} got no answer and may have taken effect."
            notes.warn("unanswered_request", message)
        logs = notes.masked_logs(journal.start_time if journal else 0)
        result = Result(
            id=invocation.call.id or "",
            function=FunctionRef(id=invocation.definition.id, version=invocation.version),
            conversation_id=invocation.call.conversation_id,
            warnings=notes.masked_warnings(),
            logs=logs,
            timing=Timing(
                queued_ms=round(invocation.queued_ms),
                run_ms=round(run_ms),
                parked_ms=invocation.parked_ms,
            ),
            **self._masked(conclusion, journal),
        )
        if result.conversation_id:
            result.unsafe_requests = len(journal.sent()) if journal else 0
        strict = disclosure.masker.strictly()
        report = Report(
            result,
            requests=masked_requests(journal.requests, strict) if journal else [],
            tags={**invocation.call.tags, **notes.masked_tags()},
            inputs=disclosure.shown_inputs(),
            masked_context_additions=disclosure.shown_additions(result.context_additions),
            masker=disclosure.masker,
            started_at=journal.start_time if journal else None,
        )
        if journal and invocation.call.resume:
            report.dialogue_seed = journal.origin.seed
            result.read_back = find_read_back(journal, result)
        if journal and report.inputs:
            secret = self._secret_in(journal, report.inputs)
            if secret and not invocation.definition.keep_secret_journals:
                report.unreplayable = secret
            else:
                report.recording, report.unreplayable = self._recording(journal)
                report.withheld = secret if report.recording else None
            if resume := shown_resume(journal, strict):
                report.inputs["resume"] = resume
        return report

    def _masked(self, conclusion: Conclusion, journal: Journal | None) -> dict[str, Any]:
        masker = self.disclosure.masker
        if masker.overflowed:
            message = (
                f"The call has more secrets than can be masked: the limit is {MAX_SECRETS:,}, "
                f"and {MAX_SECRET_BYTES:,} bytes in all."
            )
            failure = describe_failure(CallError("limit_exceeded", message), journal, masker)
            return {"status": "error", "error": failure.model_copy(update={"message": message})}
        if isinstance(conclusion, CallError):
            failure = describe_failure(conclusion, journal, masker.strictly())
            return {"status": "error", "error": failure}
        if isinstance(conclusion, Pause):
            text, data = masker.text(conclusion.text), masker.value(conclusion.data)
            expect = masker.value(conclusion.expect)
            reply = Reply(text=text, data=data, secret=conclusion.secret, expect=expect)
            return {"status": "paused", "reply": reply, "memory": conclusion.memory}
        return {
            "status": "ok",
            "response": masker.value(conclusion.response),
            "context_additions": conclusion.context_additions,
            "event": masker.value(conclusion.event),
        }

    def _secret_in(self, journal: Journal, shown_inputs: dict[str, Any]) -> str | None:
        if self.disclosure.holds_personal_secret(shown_inputs):
            return "its journal holds a secret parameter"
        if holds_secret_answer(journal, self.disclosure.masker):
            return "its journal holds a secret answer"
        return None

    def _recording(self, journal: Journal) -> tuple[bytes | None, str | None]:
        if journal.body_size() <= MAX_MEMORY_BYTES:  # or it is not worth a copy to find out
            recording = write_recording(journal, self.invocation.call.static_parameters)
            if len(recording) <= MAX_MEMORY_BYTES:
                return recording, None
        return None, "its journal is over 1 MB"
