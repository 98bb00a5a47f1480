"""Takes one call from its inputs to its report."""

import asyncio
import hashlib
import secrets
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import structlog

from flowcall.contract.inputs import prepare_inputs
from flowcall.contract.json_text import write_json
from flowcall.contract.limits import (
    MAX_DEPTH,
    MAX_MEMORY_BYTES,
    MAX_OUTPUT_BYTES,
    describe_excess,
)
from flowcall.contract.output import check_output
from flowcall.contract.result import FunctionRef, Result, Timing
from flowcall.exceptions import CallError, LeaseLostError
from flowcall.runtime.compiler import source_digest
from flowcall.runtime.disclosure import Disclosure
from flowcall.runtime.effect import Transport
from flowcall.runtime.errors import describe_failure, name_some, thrown_error
from flowcall.runtime.invocation import Invocation
from flowcall.runtime.journal import Journal, Origin, Transcript, read_transcript
from flowcall.runtime.live import Live
from flowcall.runtime.machine import Machine
from flowcall.runtime.notes import Notes
from flowcall.runtime.operations import Operations, Timer
from flowcall.runtime.playback import Playback
from flowcall.runtime.replay import DivergenceError, catch_up, replay_offline
from flowcall.runtime.replies import Dialogue
from flowcall.runtime.report import Report, masked_requests, write_recording
from flowcall.runtime.requests import RequestLog
from flowcall.runtime.services import Services

_log = structlog.get_logger()


@dataclass(slots=True, kw_only=True)
class Circumstances:
    """How a run differs from a first, live one."""

    journal: Journal | None = None
    recovered: Sequence[bytes] = ()
    cancelled: asyncio.Event | None = None
    mocks: Transport | None = None
    answers: list[str] = field(default_factory=list)
    recording: Transcript | None = None


class Run:
    def __init__(self, services: Services, invocation: Invocation, how: Circumstances) -> None:
        self._services = services
        self._invocation = invocation
        self._how = how
        self._limits = services.capped(invocation.definition.limits)
        self._disclosure = Disclosure(invocation.definition)
        self._notes = Notes(self._disclosure.masker)
        self._machine = Machine(services.pool, self._limits, self._notes.read)
        self._dialogue = Dialogue(services, invocation, self._disclosure.masker, self._notes)
        self._transcript: Transcript | None = None
        self._playback: Playback | None = None
        self._live: Live | None = None
        self._divergence: str | None = None

    async def execute(self) -> Report:
        began = time.perf_counter()
        try:
            outcome = await self._outcome()
            if self._live:
                await self._live.sender.close()
                if isinstance(self._live.sender.failure, LeaseLostError):
                    raise self._live.sender.failure
            return self._report(outcome, (time.perf_counter() - began) * 1000)
        finally:
            self._machine.close()
            if self._live:
                self._live.close()

    async def _outcome(self) -> dict[str, Any] | CallError:
        outcome: dict[str, Any] | CallError | None = None
        allowed_ms, limit = self._time_allowed()
        try:
            async with asyncio.timeout(allowed_ms / 1000):
                outcome = await self._attempt(expired=allowed_ms <= 0)
                if self._live and self._live.sender.in_flight:
                    self._machine.close()
                    await self._live.see_through()
        except TimeoutError:
            doing = self._dialogue.waiting_for or (self._live and self._live.waiting_for())
            message = f"The function passed {limit} {doing or 'before it could start'}."
            return CallError("timeout", message, retryable=True) if outcome is None else outcome
        return outcome

    def _time_allowed(self) -> tuple[float, str]:
        timeout_ms = self._limits.timeout_ms
        if deadline := self._invocation.call.deadline:
            left_ms = deadline.timestamp() * 1000 - self._services.world.now()
            if left_ms < timeout_ms:
                return left_ms, "the call's deadline"
        return timeout_ms, f"its time limit (timeoutMs, {timeout_ms:,} ms)"

    async def _attempt(self, *, expired: bool) -> dict[str, Any] | CallError:
        try:
            if self._how.recovered:
                self._transcript = read_transcript(self._how.recovered)
            if expired:
                raise CallError("expired", "The call's deadline had passed.", retryable=True)
            return await self._run()
        except CallError as error:
            return error
        except LeaseLostError:
            raise
        except Exception:
            reference = secrets.token_hex(6)
            _log.exception("internal error", reference=reference, call=self._invocation.call.id)
            message = f"flowcall itself failed. The worker's log has the detail under {reference}."
            return CallError("internal", message, retryable=True)

    async def _run(self) -> dict[str, Any]:
        services, how, definition = self._services, self._how, self._invocation.definition
        resumed = self._dialogue.open()
        earlier = self._transcript or how.recording or resumed
        inputs = self._prepare_inputs(earlier.origin if earlier else None)
        source = source_digest(definition)
        transcript = self._transcript = earlier or Transcript(origin=self._origin(inputs, source))
        program = await services.compiler.compile(definition)

        requests = RequestLog(
            how.mocks or services.transport,
            how.mocks is not None,
            definition.allowed_hosts,
            transcript,
            services.world,
        )
        origin = transcript.origin
        operations = Operations(services.effects, requests, origin.seed, self._disclosure.names)
        start = {
            "program": program.runnable,
            "inputs": {**inputs, "call": origin.call},
            "limits": {"bytes": MAX_OUTPUT_BYTES, "depth": MAX_DEPTH},
        }
        playback = Playback(self._machine, operations, transcript, self._disclosure.masker, start)
        self._playback = playback
        if how.recording:
            self._divergence, question = await replay_offline(playback)
            return (
                self._dialogue.unanswered(question)
                if question
                else self._output(operations, requests)
            )

        if how.recovered:
            await self._recover(playback)
        elif resumed:
            await self._dialogue.resume(playback, source)
        live = self._live = Live(playback, services.world, how.journal, how.cancelled)
        live.take_over(recovered=bool(how.recovered))
        while question := await live.run():
            if paused := await self._dialogue.ask(question, live, transcript, how):
                return paused
        return self._output(operations, requests)

    async def _recover(self, playback: Playback) -> None:
        if playback.transcript.resumed_at is not None:
            await playback.advance(playback.transcript.resumed_at)
            self._machine.renew_budget()
        try:
            await catch_up(playback, keep_last=False, same_source=True)
        except DivergenceError as error:
            raise CallError("internal", f"The call cannot be recovered. {error}") from None

    def _prepare_inputs(self, origin: Origin | None) -> dict[str, Any]:
        invocation = self._invocation
        call = invocation.call
        first = origin or call
        given = (
            first.parameters,
            first.context,
            {**invocation.static_parameters, **call.static_parameters},
        )
        try:
            inputs = prepare_inputs(invocation.definition, *given)
        except CallError:
            self._disclosure.learn_refused_inputs(*given)
            raise
        self._disclosure.learn_inputs(inputs.parameters, inputs.context, inputs.static_parameters)
        self._notes.warnings += inputs.warnings
        return {
            "parameters": inputs.parameters,
            "context": inputs.context,
            "staticParameters": inputs.static_parameters,
        }

    def _origin(self, inputs: Mapping[str, Any], source: str) -> Origin:
        invocation, world = self._invocation, self._services.world
        call = invocation.call
        identity = {"id": call.id, "conversationId": call.conversation_id, "flowId": call.flow_id}
        # Derived rather than drawn, so that it holds even if Redis has lost the call's record.
        digest = hashlib.sha256(write_json([invocation.definition.id, identity])).digest()
        return Origin(
            version=invocation.version,
            static_revision=invocation.static_revision,
            source=source,
            parameters=inputs["parameters"],
            context=inputs["context"],
            call={**identity, "idempotencyKey": str(uuid.UUID(bytes=digest[:16], version=4))},
            seed=world.new_seed(),
            time=world.now(),
        )

    def _output(self, operations: Operations, requests: RequestLog) -> dict[str, Any]:
        ending = operations.ending
        if ending is None:
            raise CallError(
                "exception",
                self._divergence or "The function waits for a promise that nothing can settle.",
            )
        if ending.failed:
            passing = ending.failed.code == "exception" and requests.met_passing_trouble
            raise thrown_error(ending.failed, retryable=passing)
        returned = ending.returned
        if (size := ending.oversize or len(write_json(returned))) > MAX_OUTPUT_BYTES:
            raise CallError(
                "limit_exceeded", f"The output is {describe_excess(size, MAX_OUTPUT_BYTES)}."
            )
        if isinstance(returned, dict):
            self._disclosure.learn_additions(returned.get("contextAdditions"))
        output = check_output(self._invocation.definition, returned)
        self._notes.warnings += output.warnings
        left = [
            operation.label
            for operation in operations.pending.values()
            if not (isinstance(operation.what, Timer) and operation.what.background)
        ]
        if left:
            self._notes.warn(
                "unawaited_work", f"The function returned without awaiting {name_some(left)}."
            )
        return {
            "status": "ok",
            "response": output.response,
            "context_additions": output.context_additions,
            "event": output.event,
        }

    def _report(self, outcome: dict[str, Any] | CallError, run_ms: float) -> Report:
        invocation, transcript, notes = self._invocation, self._transcript, self._notes
        masker = self._disclosure.masker
        if isinstance(outcome, CallError):
            outcome.retryable &= not self._dialogue.spent
            outcome = {"status": "error", "error": describe_failure(outcome, transcript, masker)}
        elif transcript and (unanswered := transcript.unanswered()):
            notes.warn(
                "unanswered_request",
                f"{name_some(unanswered)} got no answer and may have taken effect.",
            )
        for shown in outcome.keys() & {"response", "event", "reply"}:
            outcome[shown] = masker.value(outcome[shown])
        logs = notes.masked_logs(transcript.start_time if transcript else 0)
        result = Result(
            id=invocation.call.id or "",
            function=FunctionRef(id=invocation.definition.id, version=invocation.version),
            conversation_id=invocation.call.conversation_id,
            warnings=notes.masked_warnings(),
            logs=logs,
            timing=Timing(queued_ms=round(invocation.queued_ms), run_ms=round(run_ms)),
            **outcome,
        )
        report = Report(
            result,
            requests=masked_requests(transcript.requests, masker) if transcript else [],
            tags={**invocation.call.tags, **notes.masked_tags()},
            inputs=self._disclosure.shown_inputs(),
            masked_context_additions=self._disclosure.shown_additions(result.context_additions),
            cpu_ms=self._machine.cpu_ms,
            divergence=self._divergence,
        )
        if transcript and report.inputs:
            self._add_recording(report, transcript)
        return report

    def _add_recording(self, report: Report, transcript: Transcript) -> None:
        if self._disclosure.holds_personal_secret(report.inputs):
            report.unreplayable = "its journal holds a secret parameter"
        elif self._dialogue.holds_secret_answer(transcript):
            report.unreplayable = "its journal holds a secret answer"
        elif (
            len(recording := write_recording(transcript, self._invocation.call.static_parameters))
            > MAX_MEMORY_BYTES
        ):
            report.unreplayable = "its journal is over 1 MB"
        else:
            report.recording, report.unreplayable = recording, None
