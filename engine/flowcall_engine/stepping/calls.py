"""Runs the functions and Python callables of one step."""

import inspect
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from flowcall import CallError, NotFoundError, QueueFullError, Result
from flowcall.interfaces.masking import MASK, Masker
from flowcall.interfaces.models import TEST_CONVERSATION
from flowcall.logs import embedded_log
from flowcall_engine.background import Background
from flowcall_engine.conversation import BackgroundCall, PausedCall, Record, StepCall
from flowcall_engine.flow import OWN_PROPERTIES, Action
from flowcall_engine.functions import Binding
from flowcall_engine.stepping.journal import CutOffError, StepJournal, failure, running
from flowcall_engine.steps import MAX_CONTEXT_BYTES
from flowcall_engine.values import clone, digest, write

UNKNOWN = object()
"""What an action gives in place of a response, if the step does not wait for it."""

_MODEL_HELPERS = ("replyInstruction", "replySuffix")
_NEED_ANSWER = ("condition", "label", "response")
_MOST_IN_BACKGROUND = 100
_MOST_GENERATIONS = 20
_QUEUE_SECONDS = 60


@dataclass(frozen=True)
class CutCall:
    """The call that a step had sent, or was about to send, when it was cut off."""

    call: BackgroundCall
    wire: dict[str, Any] | None
    """None if nobody here remembers its id."""


class Calls:
    """Sends a step's calls through its journal, and gathers their results and warnings."""

    def __init__(
        self, record: Record, binding: Binding, journal: StepJournal, background: Background
    ) -> None:
        self._record = record
        self._conversation = record.conversation
        self._binding = binding
        self._journal = journal
        self._background = background
        self._generation = 0
        self._is_behind = False
        self.hurry_until: float | None = None
        """On the monotonic clock. A call that has not ended by then goes on in the background."""
        self.message_is_secret = False
        self.secrets = Masker()
        """The secret answers that this step has heard, or that a function may say in it."""
        if record.pause:
            self.secrets.add_personal(record.pause.reply.get("readBack", []))
        self.cut: CutCall | None = None
        self.results: list[Result] = []
        self.warnings: list[str] = []

    def warn(self, warning: str) -> None:
        """Adds a warning to the step's answer, and to the log."""
        self.warnings.append(warning)
        # On-call reads the log, and a test's warnings are only for its author.
        is_test = self._conversation.id.startswith(TEST_CONVERSATION)
        if not (is_test or self._journal.is_only_read):
            embedded_log().warning(
                warning, conversation=self._conversation.id, flow=self._record.flow_id
            )

    async def call(self, request: StepCall, parameters: Any = None) -> Result:
        """Calls a function with the context that it declares, and merges in what it adds."""
        name = request.function
        definition = self._binding.definitions.get(name)
        if definition is None:
            message = f'No function "{name}" was published when the conversation started.'
            return self._refuse(name, "function_not_found", message)
        if definition.background:
            if request.role in _NEED_ANSWER:
                message = f"A background function cannot be a {request.role}."
                return self._refuse(name, "invalid_call", message)
            if earlier := self.in_background(name):
                return running(earlier.id, name)
        inputs = {"parameters": parameters, "own": self._own_context(name)}
        if any(helper in definition.own_code for helper in _MODEL_HELPERS):
            inputs["history"] = self._record.messages()
        return await self._send(request, inputs)

    async def resume(self, pause: PausedCall, text: str | None) -> Result:
        """Gives a paused call the user's answer, or with None, cancels its reply."""
        if pause.request.function not in self._binding.definitions:
            return await self.call(pause.request)
        answer = {"cancel": True} if text is None else {"text": text}
        request = replace(pause.request, role="cancel") if text is None else pause.request
        inputs = {"resume": {"memory": pause.memory, **answer}}
        return await self._send(request, inputs)

    async def run(self, action: Action, role: str) -> Any:
        """Runs an action that must not pause, for its response. A failure gives None, and warns."""
        if not isinstance(action, str):
            return await self._run_python(action, role)
        if self._is_behind and self.hurry_until is not None and role in _NEED_ANSWER:
            self.warn(f"the {role} {action} was passed over, since an interrupt does not wait")
            return UNKNOWN
        result = await self.run_function(action, role)
        return UNKNOWN if result.status == "running" else result.response

    async def run_function(self, name: str, role: str) -> Result:
        """Calls a function that must not pause. Warnings name it by `role`, such as `condition`."""
        result = await self.call(StepCall(role=role, function=name))
        if result.status == "paused":
            message = f"The {role} cannot wait for a reply."
            result = self.results[-1] = failure(result.id, name, "cannot_pause", message)
        if result.error:
            self.warn(f"the {role} {name} failed with {result.error.code} (call {result.id})")
        elif result.event and role != "end function":
            self.warn(f"the {role} {name} emitted {result.event}, but its events move nothing")
        return result

    def in_background(self, name: str) -> BackgroundCall | None:
        """A call of this function whose end has yet to be applied."""
        calls = self._record.background
        return next((each for each in calls if each.request.function == name), None)

    def take_end(self, call: BackgroundCall) -> Result:
        """Takes a call that has ended off the record, and merges in what it adds."""
        self._record.background.remove(call)
        self._generation = call.generation + 1
        return self._absorb(call.request, Result.model_validate(call.result))

    async def send_next_late(self) -> None:
        """Sends the next call that an interrupt put off, once those before it have ended."""
        late = [each for each in self._record.background if each.late]
        if not late or not (inputs := late[0].unsent):
            return
        call, name = late[0], late[0].request.function
        wire = self._wire(call.id, name, inputs)
        result = await self._journal.call(name, call.id, lambda: self._start(name, wire))
        sent = self._as_background(call.id, call.request)
        call.unsent, call.until, call.keeper = None, sent.until, sent.keeper
        call.result = None if result.status == "running" else result.to_wire()

    def add_context(self, additions: Mapping[str, Any]) -> bool:
        """Merges values into the context, where None removes a key. False if they do not fit."""
        context = {**self._conversation.context, **clone(additions)}
        context = {key: value for key, value in context.items() if value is not None}
        if fits := len(write(context)) <= MAX_CONTEXT_BYTES:
            self._conversation.context = context
        return fits

    async def _run_python(self, action: Callable[..., Any], role: str) -> Any:
        conversation = self._conversation
        before = clone([conversation.context, conversation.modules, conversation.response])
        try:
            value = action(conversation)
            if inspect.isawaitable(value):
                value = await value
            write([{**conversation.context}, conversation.modules, conversation.response])
            return clone(value) if role in ("label", "response") else bool(value)
        except Exception as error:
            conversation.context, conversation.modules, conversation.response = before
            name = getattr(action, "__name__", "callable")
            embedded_log().exception("a flow's callable failed", conversation=conversation.id)
            self.warnings.append(f"the {role} {name} failed with {type(error).__name__}")
            return None

    async def _send(self, request: StepCall, inputs: dict[str, Any]) -> Result:
        name, call_id = request.function, self._next_id()
        is_background = self._binding.definitions[name].background
        # What is left of a dialogue must not hold up the step that tells of it.
        is_left = is_background or (request.role == "cancel" and self._generation > 0)
        is_hurried = self.hurry_until is not None and not is_left
        if (is_left or is_hurried) and (problem := self._lack_of_room()):
            return self._refuse(name, "limit_exceeded", problem)
        later = self._as_background(call_id, request)
        later.late = is_hurried
        later.quiet = not is_background or request.role in ("cancel", "end function")
        if is_hurried and self._is_behind:
            later.id, later.unsent = f"{call_id}-{len(self._record.background)}", clone(inputs)
            result = running(later.id, name)
        else:
            wire = self._wire(call_id, name, inputs)
            send = self._start if is_left else self._hurry if is_hurried else self._call
            try:
                result = await self._journal.call(name, call_id, lambda: send(name, wire))
            except CutOffError as error:
                if "sent" in error.entry:
                    later.keeper, later.look_at = error.entry.get("keeper"), later.since
                    later.quiet = later.cancelled = True
                    self.cut = CutCall(
                        later, wire if self._journal.ids.holds(error.entry) else None
                    )
                raise
        if result.status == "running":
            self._record.background.append(later)
            self._is_behind |= is_hurried
        return self._absorb(request, result)

    async def _call(self, _: str, wire: dict[str, Any]) -> Result:
        return await self._binding.functions.call(wire)

    async def _start(self, name: str, wire: dict[str, Any]) -> Result:
        try:
            await self._background.start(wire)
        except CallError as error:
            return failure(wire["id"], name, error.code, error.message)
        except QueueFullError as error:
            if self.hurry_until is None:
                raise
            return failure(wire["id"], name, "limit_exceeded", str(error))
        return running(wire["id"], name)

    async def _hurry(self, name: str, wire: dict[str, Any]) -> Result:
        started = await self._start(name, wire)
        if started.error:
            return started
        try:
            seconds = (self.hurry_until or 0) - time.monotonic()
            return await self._background.wait(wire["id"], seconds) or started
        except NotFoundError:  # a failover has lost it, which its end will say
            return started

    def _absorb(self, request: StepCall, result: Result) -> Result:
        name, error = request.function, result.error
        if result.function is None:
            result = Result.model_validate({**result.to_wire(), "function": {"id": name}})
        self.secrets.add_personal(result.read_back)
        # Not for the log, since they may quote the conversation. The worker logs their codes.
        self.warnings += [f"{name}: {one.code}: {one.message}" for one in result.warnings]
        if request.role == "cancel" and error and error.message.startswith("AbortError"):
            # A cancelled reply throws in the function. Not catching that is no fault.
            result = failure(result.id, name, "cancelled", error.message)
        additions = result.context_additions
        if result.status == "ok" and additions and not self.add_context(additions):
            message = "With its additions, the conversation's context would be over 1 MB."
            result = failure(result.id, name, "limit_exceeded", message)
        self.results.append(result)
        return result

    def _refuse(self, name: str, code: str, message: str) -> Result:
        self.results.append(failure(self._next_id(), name, code, message))
        return self.results[-1]

    def _lack_of_room(self) -> str | None:
        if len(self._record.background) >= _MOST_IN_BACKGROUND:
            return f"The conversation has {_MOST_IN_BACKGROUND} calls in the background already."
        if self._generation >= _MOST_GENERATIONS:
            return f"The ends of {_MOST_GENERATIONS} background calls have led to one another."
        return None

    def _as_background(self, call_id: str, request: StepCall) -> BackgroundCall:
        now, definition = time.time(), self._binding.definitions[request.function]
        return BackgroundCall(
            id=call_id,
            # The model's id and signature for the call go with its first answer.
            request=replace(request, tool_id=None, attached=None),
            since=now,
            until=now + _QUEUE_SECONDS + definition.timeout_ms / 1000,
            keeper=self._journal.ids.keeper,
            look_at=now + self._background.look_again_seconds,
            generation=self._generation,
        )

    def _wire(self, call_id: str, name: str, inputs: dict[str, Any]) -> dict[str, Any]:
        flow, inputs = self._binding.flow, dict(inputs)
        if "own" in inputs:
            context = {**self._conversation.context, **inputs.pop("own")}
            given = {key: value for key, value in context.items() if value is not None}
            inputs["context"] = self._binding.narrow(name, given)
        # A bare id resumes the version that paused, which the conversation may have left since.
        has_left = "resume" in inputs and name in self._record.moved
        return {
            "id": call_id,
            "function": name if has_left else self._binding.reference(name),
            "flowId": flow.id,
            "conversationId": self._conversation.id,
            "staticParameters": dict(flow.static_parameters),
            **clone(inputs),
        }

    def _next_id(self) -> str:
        record = self._record
        conversation = digest([self._conversation.id, record.nonce])[:20]
        return f"{conversation}-{record.steps}-{self._journal.position}"

    def _own_context(self, name: str) -> dict[str, Any]:
        """What the conversation itself gives a function, over its context."""
        conversation = self._conversation
        hidden = self.message_is_secret and not self._binding.keeps_message_secret(name)
        values = (
            MASK if hidden else conversation.message,
            conversation.topic,
            conversation.state,
            conversation.history,
            self._record.messages(),
            conversation.end_reason,
        )
        own: dict[str, Any] = dict(zip(OWN_PROPERTIES, values, strict=True))
        # A flow may have a context key of this name from before there was a count.
        declared = self._binding.definitions[name].context_parameters.get("properties", ())
        if "silences" in declared and "silences" not in conversation.context:
            own["silences"] = conversation.silences
        return self._binding.narrow(name, own)
