"""A step of a conversation whose agent is outside."""

import time
from collections.abc import Mapping
from typing import Any

from flowcall import Result
from flowcall_engine.agent.view import REFUSALS, agent_view
from flowcall_engine.background import Background
from flowcall_engine.conversation import Record, StepCall
from flowcall_engine.flow import function_id
from flowcall_engine.functions import Binding
from flowcall_engine.outside.notes import (
    AgentNotes,
    Briefing,
    MadeCall,
    OpenQuestion,
    Relayed,
    ToldResult,
    WatchedCall,
    WhyRefused,
)
from flowcall_engine.stepping.journal import StepJournal
from flowcall_engine.stepping.responder import KNOWN_TO_AGENT
from flowcall_engine.stepping.turn import Turn
from flowcall_engine.steps import Answer
from flowcall_engine.values import as_text, digest

_QUESTION_ID_LENGTH = 6
_STEPS_WITH_NEWS = {"text", "call", "event", "finished"}
# The same call may be due a moment after one of these, so it is judged anew.
_PASSING_REFUSALS = ("already_made", "made_lately", "asked_lately")


class OutsideTurn(Turn):
    """Takes any step with no model of our own, and notes what the outside agent should hear of it.

    A relayed step's answer gets those notes as its `briefing`. They are saved with the step, so a
    retry is told the same, and nothing is lost between processes.
    """

    def __init__(
        self,
        record: Record,
        binding: Binding,
        journal: StepJournal,
        background: Background,
        *,
        is_awaited: bool,
    ) -> None:
        super().__init__(record, binding, journal, None, background)
        self._notes = AgentNotes.model_validate(record.agent_notes or {})
        self._is_awaited = is_awaited
        self._step: Mapping[str, Any] = {}
        self._relayed: Relayed | None = None
        self._refusal: WhyRefused | None = None
        self._subject: str | None = None
        self._own: ToldResult | None = None
        self._repeated: WatchedCall | None = None
        self._has_only_read = False

    async def _act(self, step: Mapping[str, Any], *, has_cut_in: bool) -> None:
        self._step = step
        if "relayed" not in step:
            return await super()._act(step, has_cut_in=has_cut_in)
        relayed = self._relayed = Relayed.model_validate(step["relayed"])
        if has_cut_in and "text" not in step:  # its state went with a withdrawn version
            self._notes.question = None
            await self._follow_script()
        # An interrupt that has cancelled a call must go through, whatever it was meant to answer.
        self._refusal = None if has_cut_in and "text" in step else self._judge(relayed)
        if self._refusal or relayed.kind == "status":
            return None
        if relayed.kind == "cancel":
            return await self._cancel_reply()
        if relayed.kind == "call":
            return await self._take_call(step, relayed)
        if pause := self._record.pause:
            self._subject, pause.heard = pause.request.function, True  # the agent has its id
        return await super()._act(step, has_cut_in=has_cut_in)

    def _judge(self, relayed: Relayed) -> WhyRefused | None:
        notes, question = self._notes, self._notes.question
        if relayed.kind in ("answer", "cancel"):
            if question is None or question.id != relayed.question:
                return "question_closed"
            return "secret_answer" if question.secret and relayed.kind == "answer" else None
        if relayed.kind != "call":
            return None
        # A model that never got a result may call again, and its platform gives that a new id.
        if any(one.content == relayed.content and not one.changed_nothing for one in notes.untold):
            return "already_made"
        repeated = self._repeated = notes.repeated_by(relayed)
        if repeated and repeated.has_asked_first:  # as after a declined card: the user decides
            notes.watched.remove(repeated)
        return repeated.refusal if repeated else None

    async def _take_call(self, step: Mapping[str, Any], relayed: Relayed) -> None:
        name = self._subject = function_id(step["call"])
        call = WatchedCall(function=name, content=relayed.content, has_id=relayed.number is None)
        self._notes.watched.append(call)
        moves, shown = len(self._conversation.history), len(self._shown)
        await super()._act(step, has_cut_in=False)
        if (error := self._shown[shown]["error"]) and error["code"] in REFUSALS:
            self._refusal = error["code"]
            self._notes.watched.pop()
        elif self._own and self._own.status != "running" and not call.has_acted:
            # One that reads what it adds to the context, such as a count, would add twice.
            added = {key: 1 for each in self._calls.results for key in each.context_additions}
            counts = name in self._binding.definitions and self._binding.narrow(name, added)
            self._has_only_read = not counts and len(self._conversation.history) == moves

    async def _take_result(self, call: StepCall, result: Result, as_id: str = "") -> None:
        if result.status == "paused" and (watched := self._watch(call, result)):
            watched.has_asked_first = watched.has_asked_first or not watched.has_acted
        await super()._take_result(call, result, as_id)

    def _watch(self, call: StepCall, result: Result) -> WatchedCall | None:
        watched = self._notes.under_way(call.function) if call.role == "agent" else None
        if watched and _may_have_acted(result):
            watched.has_acted = True
        return watched

    def _tell_agent(self, call: StepCall, result: Result, *, as_id: str) -> None:
        super()._tell_agent(call, result, as_id=as_id)
        if call.role not in KNOWN_TO_AGENT:
            return
        told = ToldResult(
            function=call.function,
            status=result.status,
            response=self._without_secrets(result.response),
            error=agent_view(result)["error"],
        )
        if watched := self._watch(call, result):
            told.content = watched.content
            watched.keep(told)
        if self._own is None and call.function == self._subject:
            self._own = told
        self._notes.untold.append(told)

    def _answer(self) -> Answer:
        answer, notes, pause = super()._answer(), self._notes, self._record.pause
        said = "" if self._is_repeating else self._said()
        notes.question = self._find_question(said)
        if pause and notes.question:
            said = said.removesuffix(notes.question.text).strip()
        notes.unsaid += [said] if said else []
        beside_reading, notes.told_beside_reading = notes.told_beside_reading, {}
        if self._relayed and self._relayed.kind != "start":
            briefing = self._brief(self._relayed, answer)
            # A reading's retry runs anew, but the answer that was lost may have held more.
            if lost := beside_reading.get(self._relayed.content or ""):
                briefing = briefing.after(lost)
            answer.briefing = briefing.model_dump(exclude_defaults=True)
            self._remember(self._relayed)
        elif not self._relayed and self._step.keys() & _STEPS_WITH_NEWS:
            notes.latest_at = max(notes.latest_at, time.time())
        is_lasting = self._refusal and self._refusal not in _PASSING_REFUSALS
        notes.just_refused = self._step["id"] if is_lasting else None
        going_on = {*answer.running, *([pause.request.function] if pause else [])}
        notes.settle(going_on, time.time())
        notes.trim()
        self._record.agent_notes = notes.model_dump()
        return answer

    def _find_question(self, said: str) -> OpenQuestion | None:
        record, earlier = self._record, self._notes.question
        if self._conversation.end_reason:
            return None
        if pause := record.pause:
            name = digest(pause.memory)[:_QUESTION_ID_LENGTH]
            if earlier and earlier.id == name:
                return earlier  # only the step that asked it knew which secret to mask
            expect = pause.reply.get("expect")
            return OpenQuestion(
                id=name,
                text=self._hidden(pause.reply["text"]),
                function=pause.request.function,
                secret=bool(pause.reply.get("secret")),
                # Masked choices would make a form that cannot be answered.
                expect=expect if self._calls.secrets.strictly().value(expect) == expect else None,
            )
        if self._state.response is None:
            return None
        is_answered = "text" in self._step and not self._refusal
        if earlier and not (earlier.function or said or is_answered):
            return earlier
        return OpenQuestion(
            id=digest([record.nonce, record.steps])[:_QUESTION_ID_LENGTH], text=said
        )

    def _brief(self, relayed: Relayed, answer: Answer) -> Briefing:
        notes, briefing = self._notes, self._notes.news(self._own, self._repeated)
        is_lost = relayed.kind == "status" or self._refusal == "not_available"
        briefing.refusal, briefing.running = self._refusal, answer.running
        briefing.ended = answer.ended
        briefing.cancelled = relayed.kind == "cancel" and not self._refusal
        # A rollback can change the thought of a state that has not moved.
        if is_lost or (answer.state, answer.thought) != (notes.told_place, notes.told_thought):
            briefing.thought = answer.thought
        if is_lost or answer.functions != notes.told_functions:
            briefing.functions = answer.functions
        if relayed.kind == "status" and not notes.untold and notes.last_told:
            briefing.earlier = [notes.last_told]  # the answer that held it may have been lost
        is_in_time = self._is_awaited and time.time() < relayed.until
        if is_in_time and not (relayed.has_form and briefing.form):
            notes.last_told = notes.untold[-1] if notes.untold else notes.last_told
            notes.untold, notes.unsaid = [], []
            notes.told_place, notes.told_functions = answer.state, answer.functions
            notes.told_thought = answer.thought
            if self._has_only_read and relayed.number and relayed.content:
                news = briefing.model_copy(update={"result": None})
                notes.told_beside_reading = {relayed.content: news}
            if self._record.pause:
                self._record.pause.heard = True
        return briefing

    def _remember(self, relayed: Relayed) -> None:
        notes, now = self._notes, time.time()
        has_run = not (self._refusal or relayed.kind == "status")
        if has_run:
            notes.latest_at = max(notes.latest_at, relayed.at)
        if not (relayed.key and (has_run or relayed.number)):
            return
        is_harmless = relayed.kind == "cancel" or (self._own and self._own.changed_nothing)
        earlier = notes.calls.get(relayed.key)
        notes.calls[relayed.key] = MadeCall(
            number=relayed.number or (earlier.number if earlier else 0),
            step=self._step["id"],
            # Another process's clock may be ahead of this one's.
            ended_at=max(now, notes.latest_at) if has_run and not is_harmless else None,
            has_only_read=self._has_only_read,
        )

    def _said(self) -> str:
        response = self._conversation.response
        return "" if response is None else self._hidden(as_text(response))

    def _without_secrets(self, response: Any) -> Any:
        hidden = self._hidden(text := as_text(response))
        return response if hidden == text else hidden


def _may_have_acted(result: Result) -> bool:
    if result.unsafe_requests is not None:
        return result.unsafe_requests > 0
    if error := result.error:
        return bool(error.sent) or error.code in ("outcome_unknown", "cancelled", "limit_exceeded")
    return result.status != "running"  # an earlier flowcall's worker does not say
