"""Carries conversations on, step by step."""

import asyncio
import contextlib
import json
import secrets
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from functools import partial
from typing import Any, Self, TypeVar

from flowcall import AsyncClient, Definition, FlowcallError, Settings
from flowcall.cache import Cache
from flowcall.interfaces.models import TEST_CONVERSATION
from flowcall.logs import embedded_log
from flowcall.model.client import ModelClient
from flowcall.project_names import DEFAULT_PROJECT, project_of_queue
from flowcall_engine.background import Background, LocalBackground, QueueBackground
from flowcall_engine.conversation import Conversation, Record
from flowcall_engine.exceptions import ErasedError, OvertakenError, StepError
from flowcall_engine.functions import Binding, Functions, Registry, bind, bind_anew, leave_withdrawn
from flowcall_engine.loading import read_stored, resolve_unsaved
from flowcall_engine.outside.notes import AgentNotes, Relayed
from flowcall_engine.stepping import withdrawal
from flowcall_engine.stepping.equipment import Equipment
from flowcall_engine.stepping.journal import IdRetention
from flowcall_engine.stepping.step_runner import Sending, StepRunner, not_started, taker_for
from flowcall_engine.stepping.turn import describe
from flowcall_engine.steps import Answer, Step, parse_step
from flowcall_engine.stores.store import Store, Urgency, wait_at_most
from flowcall_engine.stream import kept_after, latest_cursor, read_event
from flowcall_engine.values import clone

T = TypeVar("T")

_TIMER_SECONDS = 0.25
_READ_AGAIN_SECONDS = 10  # for a listener, in case a change was not announced
_MOST_ATTENDED_AT_ONCE = 100
_CACHED_BINDINGS = 256
_UNSAVED = 0  # in place of a version


class Engine:
    """Holds conversations on the flows in a store, one step at a time.

    `functions` is an AsyncClient or an AsyncRunner. The agent's model is that of `settings`,
    if any. Inside `async with`, the engine also applies the ends of background calls, ends idle
    conversations, retries end functions and finishes the steps of engines that died. It closes
    neither `functions` nor the store. With `beside`, it shares that engine's client of the model.
    """

    def __init__(
        self,
        functions: Functions,
        store: Store,
        settings: Settings | None = None,
        *,
        beside: "Engine | None" = None,
    ) -> None:
        self._functions = functions
        self._store = store
        self._queue = functions.queue if isinstance(functions, AsyncClient) else None
        model = ModelClient(settings, retries=1) if settings else None
        self._own_model = model if model and model.is_set and not beside else None
        self._model: ModelClient | None = beside._model if beside else self._own_model
        retentions = [settings.id_retention] if settings else []
        retentions += [store.id_retention] if store.id_retention else []
        ids = IdRetention(
            min(retentions, default=Settings.model_fields["id_retention"].default),
            None if isinstance(functions, Registry) else secrets.token_hex(8),
        )
        self._equipment = Equipment(
            self._binding_of,
            self._leave_flow_version,
            self._model,
            ids,
            self._new_background(),
            self._project(settings),
        )
        self._bindings: Cache[str, Binding] = Cache(_CACHED_BINDINGS)
        self._timer: asyncio.Task[None] | None = None
        self._has_stopped = False
        self._attending: dict[str, asyncio.Task[None]] = {}

    async def __aenter__(self) -> Self:
        if self._model:
            await self._model.start()
        self._has_stopped = False
        self._timer = asyncio.create_task(keep_time(self.attend_due, lambda: self._has_stopped))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Stops attending to conversations. Another engine finishes what is under way."""
        tasks = [*self._attending.values(), *([self._timer] if self._timer else [])]
        self._timer, self._has_stopped = None, True
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._equipment.background.close()
        if self._own_model:
            await self._own_model.close()

    async def step(
        self,
        conversation_id: str,
        step: Step | Mapping[str, Any],
        *,
        relayed: Relayed | None = None,
    ) -> Answer:
        """Takes one step. If Redis or the queue fails, send it again: nothing happens twice.

        `relayed` is for the API's steps that stand for an outside agent's tool calls.
        """
        _check_id(conversation_id)
        wire = clone(parse_step(step).to_wire())
        if relayed:
            wire["relayed"] = relayed.model_dump(exclude_defaults=True)
        begin = partial(self._begin, conversation_id, **wire.get("start", {}))
        return await self._holding(
            conversation_id, wire, lambda runner: runner.answer(conversation_id, wire, begin)
        )

    async def events(self, conversation_id: str, after: int = 0) -> AsyncGenerator[Answer]:
        """The answers to background calls' ends, outside events and the idle timeout, as they come.

        It begins after the answer whose `cursor` is `after`, and stops once the conversation has
        ended and none of its calls is running.
        """
        with self._store.watch(conversation_id) as bell:
            nonce = (await self._record(conversation_id)).nonce
            while True:
                bell.clear()
                latest, is_over = await self.stream_position(conversation_id, after, nonce)
                for cursor in kept_after(after, latest):
                    if answer := await self._hand_over(conversation_id, cursor):
                        yield answer
                if is_over:
                    return
                after = latest
                await wait_at_most(bell, _READ_AGAIN_SECONDS)

    async def stream_position(
        self, conversation_id: str, after: int, nonce: str | None = None
    ) -> tuple[int, bool]:
        """The latest `cursor`, and whether it is the last. Raises as `events` does for `after`."""
        record = await self._record(conversation_id)
        if nonce not in (None, record.nonce):  # another conversation has the id by now
            raise not_started(conversation_id)
        latest = await latest_cursor(self._store, conversation_id)
        if not 0 <= after <= latest:
            raise StepError(f"the conversation has no event {after}: its latest is {latest}")
        return latest, record.is_over

    async def expects_end(self, conversation_id: str) -> bool:
        """Whether the end of a call will come in `events` without a further step."""
        record = await self._record(conversation_id)
        return any(each.quiet or not record.pause for each in record.background)

    async def read(self, conversation_id: str) -> Answer:
        """Where the conversation stood after its last step."""
        record = await self._record(conversation_id)
        return describe(record, await self._binding_of(record))

    async def tools(self, conversation_id: str, format: str = "openai") -> list[dict[str, Any]]:  # noqa: A002
        """The available functions, at the conversation's versions, for an agent of your own."""
        record = await self._record(conversation_id)
        binding = await leave_withdrawn(record, await self._binding_of(record))
        return list(clone(binding.tools(record.available, format)))

    async def agent_notes(self, conversation_id: str) -> tuple[str, AgentNotes]:
        """The id of the conversation's flow, and what it keeps for an outside agent."""
        record = await self._record(conversation_id)
        return record.flow_id, AgentNotes.model_validate(record.agent_notes or {})

    async def origin(self, conversation_id: str) -> tuple[str, Mapping[str, Definition]]:
        """The id of the conversation's flow, and its functions at the conversation's versions."""
        binding = await self.binding(conversation_id)
        return binding.flow.id, binding.definitions

    async def binding(self, conversation_id: str) -> Binding:
        """The conversation's version of its flow, with those of its functions."""
        return await self._binding_of(await self._record(conversation_id))

    def _project(self, settings: Settings | None) -> str | None:
        if self._queue:
            return project_of_queue(self._queue)
        return settings.project if settings else DEFAULT_PROJECT

    def _new_background(self) -> Background:
        on_end = partial(self._try_attending, is_woken=True)
        if isinstance(self._functions, AsyncClient):
            return QueueBackground(self._functions, self._store, on_end)
        return LocalBackground(self._functions, self._store, on_end)

    async def _holding(
        self,
        conversation_id: str,
        step: Mapping[str, Any],
        work: Callable[[StepRunner], Awaitable[T]],
    ) -> T:
        """Does some work while the conversation is held. If an interrupt overtakes it, the work
        begins again afterwards, and finds what the interrupt has made of its step."""
        sending = Sending()
        is_urgent = partial(self._equipment.is_urgent, self._store, conversation_id, step)
        while True:
            taker = taker_for(step, self._queue, Urgency(is_urgent) if "text" in step else None)
            with contextlib.suppress(OvertakenError):
                async with self._store.hold(conversation_id, taker) as hold:
                    return await work(StepRunner(hold, self._equipment, sending))

    async def _hand_over(self, conversation_id: str, cursor: int) -> Answer | None:
        if not (event := await read_event(self._store, conversation_id, cursor)):
            return None
        answer, asked_in = event
        if asked_in is not None:
            pause = (await self._record(conversation_id)).pause
            if pause and pause.step == asked_in and not pause.heard:
                await self._holding(conversation_id, {}, lambda runner: runner.mark_heard(asked_in))
        return answer

    async def _record(self, conversation_id: str) -> Record:
        _check_id(conversation_id)
        stored = await self._store.read(conversation_id, "record")
        if stored is None:
            raise not_started(conversation_id)
        return Record.from_stored(json.loads(stored))

    async def _begin(
        self,
        conversation_id: str,
        flow: str,
        definition: Mapping[str, Any] | None = None,
        context: Mapping[str, Any] | None = None,
    ) -> Record:
        if definition is None:
            found, version = await self._store.load_flow(flow, None, conversation_id)
        elif conversation_id.startswith(TEST_CONVERSATION):
            found, version = await resolve_unsaved(flow, definition, self._functions), _UNSAVED
        else:
            raise StepError(
                "only a test conversation can start on an unsaved `definition`: "
                f"save the flow, or begin the conversation's id with `{TEST_CONVERSATION}`"
            )
        binding = await bind_anew(found, self._functions, conversation_id, version)
        self._bindings.put(binding.key, binding)
        given = {key: value for key, value in (context or {}).items() if value is not None}
        topic, state = found.start
        return Record(
            conversation=Conversation(id=conversation_id, topic=topic, state=state, context=given),
            flow_id=found.id,
            flow_version=version,
            versions=binding.versions,
            binding_key=binding.key,
            nonce=secrets.token_hex(16),
            unsaved_flow=None if definition is None else found.to_wire(),
        )

    async def _binding_of(self, record: Record) -> Binding:
        binding = self._bindings.get(record.binding_key)
        if binding is None:
            if record.unsaved_flow is None:
                flow, _ = await self._store.load_flow(record.flow_id, record.flow_version)
            else:
                flow = read_stored(record.unsaved_flow, {})
            binding = await bind(flow, self._functions, record.versions, record.flow_version)
            self._bindings.put(record.binding_key, binding)
        return binding

    async def attend_due(self) -> None:
        """Begins on the conversations that are due, as `async with` does by itself."""
        room = _MOST_ATTENDED_AT_ONCE - len(self._attending)
        for name in await self._store.claim_due(room, self._queue):
            if not self._has_stopped and name not in self._attending:
                self._attending[name] = asyncio.create_task(self._attend(name))

    async def _leave_flow_version(
        self, record: Record, step: Mapping[str, Any], stamp: bytes
    ) -> withdrawal.VersionLeft | None:
        if record.unsaved_flow is not None or record.conversation.end_reason:
            return None
        version = await self._store.successor(record.flow_id, record.flow_version, stamp)
        if version is None:
            return None
        old = (await self._binding_of(record)).flow
        new, _ = await self._store.load_flow(record.flow_id, version)
        if not withdrawal.may_leave(record, old, new, step):
            return None
        fresh = await bind_anew(new, self._functions, record.conversation.id, version)
        versions = {**fresh.versions, **withdrawal.kept_versions(record, old, new)}
        binding = await bind(new, self._functions, versions, version)
        return withdrawal.leave(record, self._bindings.put(binding.key, binding), version)

    async def _attend(self, conversation_id: str) -> None:
        try:
            await self._try_attending(conversation_id)
        finally:
            del self._attending[conversation_id]

    async def _try_attending(self, conversation_id: str, *, is_woken: bool = False) -> None:
        try:
            await self._holding(conversation_id, {}, lambda one: one.attend(is_woken=is_woken))
        except ErasedError:
            pass  # nothing is left to do
        except FlowcallError as error:
            embedded_log().warning(
                "a conversation is stuck", conversation=conversation_id, cause=str(error)
            )
        except Exception:
            embedded_log().exception("a conversation is stuck", conversation=conversation_id)


async def keep_time(look: Callable[[], Awaitable[None]], has_stopped: Callable[[], bool]) -> None:
    """Looks for due conversations several times a second, through any outage."""
    failing = False
    while not has_stopped():
        try:
            await look()
            failing = False
        except FlowcallError as error:
            if not failing:
                embedded_log().warning("cannot look for idle conversations", cause=str(error))
            failing = True
        await asyncio.sleep(_TIMER_SECONDS)


def _check_id(conversation_id: str) -> None:
    if not (0 < len(conversation_id) <= 256 and conversation_id.isprintable()):
        raise StepError("a conversation's id must be 1 to 256 printable characters")
