"""One step of a conversation: what each kind of step does, up to where a Responder goes on."""

import time
from collections.abc import Mapping
from typing import Any

from flowcall import Result
from flowcall.interfaces.masking import MASK
from flowcall_engine.agent.transcript import last_question
from flowcall_engine.agent.view import agent_view
from flowcall_engine.conversation import BackgroundCall, PausedCall, Record, StepCall
from flowcall_engine.exceptions import StepError
from flowcall_engine.flow import SILENCE, function_id
from flowcall_engine.functions import Binding
from flowcall_engine.stepping.calls import CutCall
from flowcall_engine.stepping.interrupts import is_scripted
from flowcall_engine.stepping.journal import CutOffError, failure
from flowcall_engine.stepping.responder import KNOWN_TO_AGENT, Responder
from flowcall_engine.steps import Answer
from flowcall_engine.values import as_text, clone, quote

MAX_END_ATTEMPTS = 10


def describe(record: Record, binding: Binding) -> Answer:
    """An answer that says where the conversation stands, with no calls or warnings."""
    conversation = record.conversation
    state = binding.flow.merged(conversation.place)
    return Answer(
        state=list(conversation.place),
        response=conversation.response,
        thought=state.thought,
        functions=record.available,
        context=conversation.context,
        misc=clone(state.misc),
        ended=conversation.end_reason is not None,
        running=list(dict.fromkeys(each.request.function for each in record.background)),
        silences=conversation.silences,
    )


class Turn(Responder):
    """Applies one step to a record. Given the same journal, it makes the same changes again."""

    _is_repeating = False

    @property
    def cut(self) -> CutCall | None:
        """The call that was under way, if the step was cut off."""
        return self._calls.cut

    async def take(
        self, step: Mapping[str, Any], *, has_cut_in: bool = False, hurry_until: float | None = None
    ) -> Answer:
        """Takes a caller's step, or one of the engine's own: `finished`, `idle` or `retry`.

        A message that `has_cut_in` is offered only to interrupts. If the journal is only read,
        the step stops where that ends, and its answer is `interrupted`.
        """
        self._calls.hurry_until = hurry_until
        self._merge_state()
        try:
            await self._act(step, has_cut_in=has_cut_in)
            self._note_response()
            await self._end_if_due(step)
        except CutOffError:
            self._stop_short()
            return self._answer().model_copy(update={"interrupted": True})
        return self._answer()

    async def _act(self, step: Mapping[str, Any], *, has_cut_in: bool) -> None:
        record = self._record
        record.idle_from = (record.idle_from or time.time()) if "silence" in step else None
        if "start" in step:
            record.starting = list(self._flow.on_start)
            await self._go_on_starting()
        elif "text" in step:
            await self._hear(step["text"], has_cut_in=has_cut_in)
        elif "call" in step:
            call = StepCall(role="agent", function=function_id(step["call"]))
            await self._call_for_agent(call, step.get("parameters"))
        elif "silence" in step:
            await self._hear_silence()
        elif "event" in step:
            await self._hear_event(step["event"], step.get("context") or {})
        elif "finished" in step:
            await self._take_end(
                next(one for one in record.background if one.id == step["finished"])
            )

    def _note_response(self) -> None:
        conversation = self._conversation
        if conversation.response is not None and not self._is_repeating:
            said = self._hidden(as_text(conversation.response))
            self._record.note("assistant", said, self._attached_to_response)
        if self._calls.message_is_secret:
            conversation.message = MASK

    async def _end_if_due(self, step: Mapping[str, Any]) -> None:
        if "retry" in step:
            await self._run_end_functions(self._record.end_retries)
        elif "end" in step or "idle" in step:
            await self._end("end" if "end" in step else "idle")
        elif self._state.final and not (self._record.pause or self._conversation.end_reason):
            await self._end("final")

    def _stop_short(self) -> None:
        """Keeps what the step had done, and drops what it had yet to say."""
        self._conversation.response = None
        self._note_response()
        self._merge_state()
        if self.cut:
            call = self.cut.call
            self._record.background.append(call)
            message = "An interrupt cancelled the call."
            result = failure(call.id, call.request.function, "cancelled", message)
            self._shown.append(agent_view(result))
            self._tell_agent(call.request, result, as_id=f"{call.id} cancelled")

    def _answer(self) -> Answer:
        answer = describe(self._record, self._binding)
        answer.calls, answer.result = self._shown, self._shown[-1] if self._shown else None
        answer.warnings, answer.results = self._calls.warnings, self._calls.results
        return answer

    async def _go_on_starting(self) -> None:
        record = self._record
        while record.starting and not record.pause and not self._state.final:
            call = StepCall(role="start", function=record.starting.pop(0))
            await self._take_result(call, await self._calls.call(call))
        if not record.pause:
            record.starting = None
            if not self._conversation.history:
                await self._follow_script()

    async def _hear(self, text: str, *, has_cut_in: bool) -> None:
        record, pause = self._record, self._record.pause
        self._conversation.message, self._conversation.silences = text, 0
        # A user who never heard this question may be repeating a secret answer to the last one.
        self._calls.message_is_secret = bool(
            pause and (pause.reply.get("secret") or not pause.heard)
        )
        if pause and pause.reply.get("secret"):
            self._calls.secrets.add_personal(text)
        record.note("user", MASK if self._calls.message_is_secret else text)
        for stage in ("CONTEXT_INIT", "GET_PREVIOUS_NODE", "REWRITE_PREVIOUS_NODE"):
            await self._run_handlers(stage)
        await self._process(self._state.pre_transition)
        await self._run_handlers("RUN_PRE_TRANSITIONS_PROCESSING")
        offered = self._router.for_message(only_interrupts=has_cut_in or pause is not None)
        move = await self._router.choose(offered)
        place = move.place if move else None
        if not (move and move.interrupts and is_scripted(self._flow, move.place, self._model)):
            self._calls.hurry_until = None
        await self._run_handlers("GET_TRUE_LABELS")
        if pause and place is None:
            await self._resume(pause, text)
        else:
            await self._cancel_reply()
            if place is None and self._state.response is not None:
                place = self._flow.fallback
            await self._arrive(place, agent_answers=True)
        await self._run_handlers("FINISH_TURN")

    async def _hear_silence(self) -> None:
        self._conversation.silences += 1
        if await self._follow_outside(SILENCE, "The user has said nothing."):
            return
        self._is_repeating = True
        if self._record.pause:
            self._ask_again(self._record.pause)
        else:
            self._say(last_question(self._record, self._state))

    async def _hear_event(self, event: str, context: Mapping[str, Any]) -> None:
        if not self._calls.add_context(context):
            raise StepError("with the event's `context`, the conversation's would be over 1 MB")
        if all(each.event != event for each in self._flow.transitions):
            self._calls.warnings.append(f"no transition of the flow takes the event {quote(event)}")
        if not await self._follow_outside(event, f"The event {event} has occurred."):
            self._show_question()

    async def _follow_outside(self, event: str, aside: str) -> bool:
        """Whether an event that no call raised moves the flow. If so, it closes the question."""
        if place := await self._choose(self._router.for_event(event)):
            await self._cancel_reply()
            if self._model:
                self._record.note("aside", f"({aside})")
            await self._arrive(place, agent_answers=True)
        return place is not None

    async def _take_end(self, call: BackgroundCall) -> None:
        result, request = self._calls.take_end(call), call.request
        if call.quiet or self._conversation.end_reason:
            await self._take_quiet_end(call, result)
        else:
            moves = len(self._conversation.history)
            self._depth += 1
            await self._take_result(request, result, as_id=f"{call.id} ended")
            has_news = request.role in KNOWN_TO_AGENT or len(self._conversation.history) > moves
            await self._finish_response(agent_answers=has_news)
        await self._calls.send_next_late()

    async def _take_quiet_end(self, call: BackgroundCall, result: Result) -> None:
        request, error = call.request, result.error
        name, role = request.function, request.role
        if result.memory:
            if role != "cancel":
                pause = PausedCall(request=request, memory=result.memory, reply={}, step=0)
                await self._calls.resume(pause, None)
            result = failure(call.id, name, "cancelled", "Nobody is there to answer its reply.")
        self._shown.append(agent_view(result))
        self._tell_agent(request, result, as_id=f"{call.id} ended")
        outcome = result.error.code if result.error else result.status
        if call.cancelled and outcome == "expired":  # it never began, which is what was wanted
            outcome = "cancelled"
        if error and error.sent:
            self._calls.warnings.append(f"{name} had sent {', '.join(error.sent)}")
        if call.cancelled and outcome != "cancelled":
            self._calls.warn(f"{name} was cancelled, but ended with {outcome} (call {call.id})")
        elif not call.quiet:
            self._calls.warn(f"{name} outlasted the conversation: {outcome} (call {call.id})")
        elif error and outcome != "cancelled":
            self._calls.warn(f"the {role} {name} failed with {outcome} (call {call.id})")
        if role == "end function":
            self._retry_if_safe(name, result)
        self._show_question()

    async def _resume(self, pause: PausedCall, text: str) -> None:
        self._depth += 1
        if pause.heard:
            self._record.pause = None
            await self._take_result(pause.request, await self._calls.resume(pause, text))
            if self._record.starting is not None:
                await self._go_on_starting()
        else:
            self._ask_again(pause)
        await self._finish_response(agent_answers=True)

    def _ask_again(self, pause: PausedCall) -> None:
        pause.step, pause.heard = self._record.steps, True
        self._show_question()
        self._say(pause.reply["text"])

    def _show_question(self) -> None:
        """The voice side tells by `result` that a question is open, and if its answer is secret."""
        if pause := self._record.pause:
            asked = {"function": {"id": pause.request.function}, "reply": pause.reply}
            self._shown.append(agent_view(Result(id="", status="paused", **asked)))

    async def _cancel_reply(self) -> None:
        """The function may tidy up and add context, but neither ask again nor move the state."""
        pause, self._record.pause, self._record.starting = self._record.pause, None, None
        if pause:
            await self._calls.resume(pause, None)

    async def _end(self, reason: str) -> None:
        await self._cancel_reply()
        self._conversation.end_reason = reason
        await self._run_end_functions(list(self._flow.on_end))

    async def _run_end_functions(self, names: list[str]) -> None:
        record = self._record
        record.end_retries = []
        record.end_attempts += 1
        for name in names:
            self._retry_if_safe(name, await self._calls.run_function(name, "end function"))

    def _retry_if_safe(self, name: str, result: Result) -> None:
        if result.error and result.error.retryable and self._record.end_attempts < MAX_END_ATTEMPTS:
            self._record.end_retries.append(name)
