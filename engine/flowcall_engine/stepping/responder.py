"""The second half of a turn: arriving in a state, its response, the agent loop and events."""

from collections.abc import Mapping
from typing import Any

from flowcall import Result
from flowcall.model.client import ModelClient
from flowcall_engine.agent.failures import Failures
from flowcall_engine.agent.model import MAX_TOOL_CALLS, ask_agent
from flowcall_engine.agent.transcript import note_call
from flowcall_engine.agent.view import agent_view, told_of
from flowcall_engine.background import Background
from flowcall_engine.conversation import PausedCall, Record, StepCall
from flowcall_engine.flow import (
    FUNCTION_FAILED,
    Action,
    Computed,
    Place,
    State,
    Transition,
)
from flowcall_engine.functions import Binding
from flowcall_engine.stepping.calls import Calls
from flowcall_engine.stepping.journal import StepJournal, failure
from flowcall_engine.stepping.routing import Router
from flowcall_engine.values import as_text, clone, quote

KNOWN_TO_AGENT = ("agent", "start")
"""The roles of the calls that the model is told of."""
_MOST_CHAINED_EVENTS = 10


class Responder:
    """Moves a conversation and makes its response, whatever kind of step has led to that."""

    def __init__(
        self,
        record: Record,
        binding: Binding,
        journal: StepJournal,
        model: ModelClient | None,
        background: Background,
    ) -> None:
        self._record = record
        self._conversation = record.conversation
        self._binding = binding
        self._flow = binding.flow
        self._journal = journal
        self._model = model
        self._calls = Calls(record, binding, journal, background)
        self._router = Router(self._flow, self._conversation, self._calls)
        self._shown: list[dict[str, Any]] = []
        self._failures = Failures()
        self._attached_to_response: dict[str, Any] | None = None
        # Responses under way. They nest when a response's call emits an event that moves the state.
        self._depth = 0

    async def _arrive(self, place: Place | None, *, agent_answers: bool) -> None:
        """Moves to a place, or with None stays, and responds there: stages 6 to 9 of a turn."""
        if place:
            self._conversation.topic, self._conversation.state = place
            self._conversation.history.append(place)
        await self._run_handlers("GET_NEXT_NODE")
        self._merge_state()
        await self._run_handlers("REWRITE_NEXT_NODE")
        await self._process(self._state.pre_response)
        await self._run_handlers("RUN_PRE_RESPONSE_PROCESSING")
        self._depth += 1
        await self._follow_script()
        await self._finish_response(agent_answers=agent_answers)

    async def _finish_response(self, *, agent_answers: bool) -> None:
        if agent_answers and self._model:
            await self._let_agent_answer(self._model)
        self._depth -= 1
        if not self._depth:
            await self._run_handlers("CREATE_RESPONSE")

    async def _follow_script(self) -> None:
        match self._state.response:
            case Computed(str(name)):
                call = StepCall(role="response", function=name)
                await self._take_result(call, await self._calls.call(call))
            case Computed(action):
                self._say(await self._calls.run(action, "response"))
            case text:
                self._say(text)

    async def _let_agent_answer(self, model: ModelClient) -> None:
        record, left = self._record, MAX_TOOL_CALLS

        async def ask() -> dict[str, Any]:
            tools = self._binding.tools(record.available, "openai")
            return await ask_agent(
                model, self._state.thought, record.transcript, tools, may_call=may_call
            )

        while self._is_agents_turn:
            may_call = left > 0 and not self._state.final
            # An interrupt goes on from what is saved, which must hold this message and its calls.
            choice = await self._journal.choose(ask, save_first=self._flow.has_interrupts)
            if not (may_call and choice.get("calls")):
                self._say(choice.get("text") or None)
                self._attached_to_response = choice.get("attached")
                if "problem" in choice or not choice.get("text"):
                    self._calls.warn(f"the model {choice.get('problem', 'gave no answer')}")
                return
            for chosen in choice["calls"]:
                if left and self._is_agents_turn and not self._state.final:
                    left -= 1
                    await self._call_for_agent(
                        StepCall(role="agent", **chosen), chosen["arguments"]
                    )

    @property
    def _is_agents_turn(self) -> bool:
        said = self._conversation.response is not None
        return self._state.response is None and not said and not self._record.pause

    async def _call_for_agent(self, call: StepCall, parameters: Any) -> None:
        name, record = call.function, self._record
        if name not in record.available:
            refusal = "not_available", f"The function {quote(name)} is not available now."
        elif record.pause:
            refusal = "reply_pending", "A function is waiting for the user's answer."
        elif self._calls.in_background(name):
            refusal = "already_running", "It is still running from an earlier call. Wait for that."
        elif self._failures.forbid(call):
            refusal = "not_available", "It has just failed, and may have taken effect."
        else:
            return await self._take_result(call, await self._calls.call(call, parameters))
        result = failure(f"refused-{record.steps}-{len(self._shown)}", name, *refusal)
        self._calls.results.append(result)
        self._shown.append(agent_view(result))
        if self._depth:  # the model made the call, and learns of the refusal from the transcript
            note_call(record.transcript, call, result.id, told_of(result))
        return None

    async def _take_result(self, call: StepCall, result: Result, as_id: str = "") -> None:
        record = self._record
        self._shown.append(agent_view(result))
        if result.reply and result.memory:
            reply = result.reply.to_wire()
            if result.read_back:  # a later step may ask the question again
                reply["readBack"] = result.read_back
            record.pause = PausedCall(
                request=call, memory=result.memory, reply=reply, step=record.steps
            )
            self._say(result.reply.text)
            return
        if call.role == "response":
            self._say(result.response)
        self._tell_agent(call, result, as_id=as_id or result.id)
        if result.error and call.role == "agent":
            self._failures.note(call, result)
        if result.error is None:
            if result.event:
                await self._follow_event(result.event, call.function, None)
        elif result.error.code != "invalid_parameters" or call.role != "agent":
            await self._follow_event(FUNCTION_FAILED, call.function, result.error.code)

    def _tell_agent(self, call: StepCall, result: Result, *, as_id: str) -> None:
        if call.role in KNOWN_TO_AGENT:
            note_call(self._record.transcript, call, as_id, self._hidden(told_of(result)))

    async def _follow_event(self, event: str, function: str, code: str | None) -> None:
        offered = self._router.for_event(event, function, code)
        if any(offered) and self._depth > _MOST_CHAINED_EVENTS:
            self._calls.warn(f"{event} moved nothing: too many events have led to one another")
        elif place := await self._choose(offered):
            await self._arrive(place, agent_answers=False)

    async def _choose(self, offered: list[list[Transition]]) -> Place | None:
        """Stage 5 for an event, if any transition names it."""
        if not any(offered):
            return None
        move = await self._router.choose(offered)
        await self._run_handlers("GET_TRUE_LABELS")
        return move.place if move else None

    def _merge_state(self) -> None:
        self._state: State = self._flow.merged(self._conversation.place)
        self._conversation.misc = clone(self._state.misc)
        self._record.available = list(
            dict.fromkeys([*self._record.available, *self._state.functions])
        )

    def _hidden(self, text: str) -> str:
        """The text for the transcript, with any secret answer that a function read back masked."""
        return self._calls.secrets.strictly().text(text)

    def _say(self, response: Any) -> None:
        if response is not None:
            said = self._conversation.response
            joined = response if said is None else f"{as_text(said)} {as_text(response)}"
            self._conversation.response = joined

    async def _process(self, processors: Mapping[str, Action]) -> None:
        for action in processors.values():
            await self._calls.run(action, "processor")

    async def _run_handlers(self, stage: str) -> None:
        for action in self._flow.handlers[stage]:
            await self._calls.run(action, "handler")
