"""Takes one call from its inputs to its report."""

import asyncio
import secrets
import time
import traceback
from functools import partial
from typing import Any

from flowcall.contract.checks.inputs import prepare_inputs
from flowcall.contract.limits import MAX_DEPTH, MAX_OUTPUT_BYTES
from flowcall.exceptions import CallError, LeaseLostError
from flowcall.logs import embedded_log
from flowcall.runtime.connections.transport import CredentialTransport
from flowcall.runtime.errors import too_late
from flowcall.runtime.execution.compiler import source_digest
from flowcall.runtime.execution.conclusion import Conclusion, Reporter
from flowcall.runtime.execution.dispatcher import NEVER_SETTLES, Dispatcher
from flowcall.runtime.execution.services import RuntimeServices
from flowcall.runtime.execution.time_limit import TimeLimit, TimeUpError
from flowcall.runtime.execution.tracing import trace_line
from flowcall.runtime.execution.waits import Parked
from flowcall.runtime.http.allowance import ReadAllowance
from flowcall.runtime.http.client import HttpClient
from flowcall.runtime.invocation import Invocation, RunOptions
from flowcall.runtime.isolate.notes import Notes
from flowcall.runtime.isolate.protocol import Ending
from flowcall.runtime.isolate.stepper import Stepper
from flowcall.runtime.journal.exchanges import list_exchanges
from flowcall.runtime.journal.feeder import Feeder
from flowcall.runtime.journal.journal import Journal, Origin, read_journal
from flowcall.runtime.journal.operations import Operations
from flowcall.runtime.journal.replay import DivergenceError, catch_up, needs_journal, replay_offline
from flowcall.runtime.masking.disclosure import Disclosure
from flowcall.runtime.off_loop import Checker
from flowcall.runtime.replies.dialogue import Dialogue, Pause
from flowcall.runtime.replies.reading.effect import ReadingEffect
from flowcall.runtime.report import Report


class Execution:
    """One run of one function: live, recovered, resumed, mocked or replayed."""

    def __init__(
        self, services: RuntimeServices, invocation: Invocation, options: RunOptions
    ) -> None:
        self._services = services
        self._invocation = invocation
        self._options = options
        self._time = TimeLimit(invocation, options, services.world, services.ceilings.timeout_ms)
        self._disclosure = Disclosure(invocation.definition)
        self._notes = Notes(self._disclosure.masker)
        limits = services.capped(invocation.definition.limits)
        self._stepper = Stepper(services.pool, limits, services.compiler.needs, self._notes.read)
        self._dialogue = Dialogue(services, invocation, self._disclosure, self._notes)
        self._reporter = Reporter(invocation, self._disclosure, self._notes)
        self._checker = Checker()
        self._allowance = ReadAllowance(services.read_budget)
        self._journal: Journal | None = None
        self._operations: Operations | None = None
        self._dispatcher: Dispatcher | None = None
        self._divergence: str | None = None
        self._refused: tuple[CallError, Ending] | None = None

    async def execute(self) -> Report:
        """Runs the function within its time limit, and reports how it concluded."""
        began = time.perf_counter()
        try:
            conclusion = await self._run_in_time()
            if self._dispatcher:
                await self._dispatcher.finish()
                if isinstance(conclusion, CallError):  # such as the time-out that the wait led to
                    conclusion = self._dispatcher.held_back or conclusion
            if isinstance(conclusion, CallError) and self._dialogue.spent:
                conclusion.retryable = False
            run_ms = (time.perf_counter() - began) * 1000
            if self._time.is_long and self._options.recovered and self._journal:
                lasted_ms = self._services.world.now() - self._journal.start_time
                run_ms = max(run_ms, lasted_ms - self._invocation.parked_ms)
            if self._refused and conclusion is self._refused[0]:
                await self._find_line(*self._refused)
            report = await self._checker.follow_up(
                lambda: self._reporter.report(conclusion, self._journal, run_ms),
                self._stepper.total_bytes,
            )
            report.size = self._stepper.total_bytes
            report.cpu_ms, report.divergence = self._stepper.cpu_ms, self._divergence
            report.unused_answers = len(self._options.answers)
            if self._options.keep_journal and self._operations and self._journal:
                report.journal = self._journal
                report.exchanges = list(list_exchanges(self._operations, self._journal))
                asked = self._operations.by_key.values()
                report.asked = [one for one in asked if needs_journal(one.ask.kind)]
                report.sleeps = self._operations.sleeps(self._journal.entries)
            return report
        except Parked as parked:
            parked.tags = {**self._invocation.call.tags, **self._notes.masked_tags()}
            raise
        finally:
            self._stepper.close()
            self._allowance.close()
            if self._dispatcher:
                self._dispatcher.close()

    async def _find_line(self, error: CallError, ending: Ending) -> None:
        if error.line is not None:
            return
        # Half of the time that is left, so that the caller still hears of the failure itself.
        seconds = self._time.seconds_at_hand(self._journal) / 2
        compiler, definition = self._services.compiler, self._invocation.definition
        place = await trace_line(compiler, definition, self._stepper, ending, seconds)
        error.file, error.line = place

    async def _run_in_time(self) -> Conclusion:
        conclusion: Conclusion | None = None
        allowed_ms = self._time.allowed_ms()
        try:
            async with asyncio.timeout(allowed_ms / 1000):
                conclusion = await self._run_catching(expired=allowed_ms <= 0)
                if self._dispatcher:
                    await self._dispatcher.see_through(
                        only_unsafe=isinstance(conclusion, CallError)
                    )
        except (TimeoutError, TimeUpError):
            limit = self._time.describe(self._journal)
            is_background = self._invocation.definition.background
            doing = self._dialogue.waiting_for or (
                self._dispatcher and self._dispatcher.waiting_for()
            )
            message = f"The function passed {limit} {doing or 'before it could start'}."
            if self._dispatcher and self._dispatcher.awaits_callback and not is_background:
                message += " With `background: true`, a function may wait for days."
            if self._allowance.held_up:
                message += (
                    " It had to wait for other calls' large answers (FLOWCALL_MAX_WORKER_READ_MB)."
                )
            return (
                CallError("timeout", message, retryable=True) if conclusion is None else conclusion
            )
        return conclusion

    async def _run_catching(self, *, expired: bool) -> Conclusion:
        try:
            if self._options.recovered:
                self._journal = read_journal(self._options.recovered)
                self._allowance.add(self._journal.body_size())
            if expired:
                raise too_late(self._journal)
            return await self._run()
        except CallError as error:
            return error
        except (LeaseLostError, Parked, TimeUpError):
            raise
        except Exception:
            reference = secrets.token_hex(6)
            detail = self._disclosure.masker.strictly().text(traceback.format_exc())
            call_id = self._invocation.call.id
            embedded_log().error(
                "internal error", reference=reference, call=call_id, exception=detail
            )
            message = f"flowcall itself failed. The worker's log has the detail under {reference}."
            return CallError("internal", message, retryable=True)

    async def _run(self) -> Conclusion:
        services, options, definition = self._services, self._options, self._invocation.definition
        resumed = self._dialogue.open(recovered=bool(options.recovered))
        earlier = self._journal or options.recording or resumed
        first = earlier.origin if earlier else None
        inputs = await self._checker.check(
            partial(self._prepare_inputs, first), self._invocation.size
        )
        source = source_digest(definition)
        journal = earlier or Journal(origin=self._invocation.origin(inputs, source, services.world))
        self._journal = journal
        program = await services.compiler.compile(definition)
        self._stepper.locate, self._stepper.needs = program.locate, program.needs
        for doubt in program.doubts:
            if doubt.code == "dropped_result":  # a missing module speaks for itself, by throwing
                place = f"Line {doubt.line}" + (f" of {doubt.file}" if doubt.file else "")
                self._reporter.notes.warn(doubt.code, f"{place}: {doubt.message}")

        http = HttpClient(
            transport=options.mocks or services.transport,
            allowance=self._allowance,
            allowed_hosts=definition.allowed_hosts,
            records=journal.requests,
            elapsed_ms=lambda: services.world.now() - journal.start_time,
            mocked=options.mocks is not None,
        )
        if definition.connections and not http.mocked and not options.recording:
            live = CredentialTransport(definition.connections, services.credentials, http.transport)
            http.with_credentials = live
            if earlier is None:  # one that is under way may finish without another request
                if options.go_ahead:
                    await options.go_ahead()
                await live.require_all()
        origin = journal.origin
        masker = self._disclosure.masker
        seconds_left = partial(self._time.seconds_at_hand, journal)
        reading = ReadingEffect(services.model.client, masker, self._notes, seconds_left)
        effects = {**services.effects, "reading": reading}
        operations = Operations(effects, http, origin.seed, self._disclosure.names)
        self._operations = operations
        start = {
            "program": program.runnable,
            "inputs": {**inputs, "call": origin.call},
            "limits": {"bytes": MAX_OUTPUT_BYTES, "depth": MAX_DEPTH},
        }
        feeder = Feeder(self._stepper, operations, journal, masker, start)
        if options.recording:
            self._stepper.renew_budget(journal.runs)
            self._divergence, question = await replay_offline(
                feeder, stops_unanswered=options.stops_unanswered
            )
            pause = question and Pause(
                question.text, question.data, question.secret, question.expect
            )
        else:
            if options.recovered:
                await self._recover(feeder)
            elif resumed:
                await self._dialogue.resume(feeder, source, options)
            pause = await self._go_live(feeder)
        if pause:
            return pause
        if (ending := operations.ending) is None:
            raise CallError("exception", self._divergence or NEVER_SETTLES)
        troubled = http.met_passing_trouble or self._dialogue.model_may_recover
        try:
            return await self._checker.check(
                lambda: self._reporter.check_ending(ending, operations, troubled=troubled),
                self._stepper.output_bytes,
            )
        except CallError as error:
            self._refused = error, ending
            raise

    async def _go_live(self, feeder: Feeder) -> Pause | None:
        options = self._options
        dispatcher = Dispatcher(feeder, self._services.world, options, self._time)
        self._dispatcher = dispatcher
        await dispatcher.take_over()
        while question := await dispatcher.run():
            if pause := await self._dialogue.ask(question, dispatcher, feeder.journal, options):
                return pause
        return None

    async def _recover(self, feeder: Feeder) -> None:
        if feeder.journal.resumed_at is not None:
            self._stepper.renew_budget(feeder.journal.runs)
            await feeder.advance(feeder.journal.resumed_at)
            self._stepper.renew_budget()
        try:
            await catch_up(feeder, keep_last=False, same_source=True)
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
