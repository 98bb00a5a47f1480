"""Runs a function against the real world: does what it asks, and journals each outcome."""

import asyncio
from functools import partial
from typing import Any

from flowcall.contract.limits import MAX_CALLBACKS
from flowcall.exceptions import (
    CallError,
    EffectError,
    JournalBehindError,
    LeaseLostError,
    NotReplicatedError,
)
from flowcall.runtime.callbacks.callbacks import new_token, tokens_in
from flowcall.runtime.effects.effect import Plan
from flowcall.runtime.errors import name_some
from flowcall.runtime.execution.resending import resend
from flowcall.runtime.execution.time_limit import TimeLimit, TimeUpError
from flowcall.runtime.execution.waits import Parked, Waits
from flowcall.runtime.invocation import RunOptions
from flowcall.runtime.journal.feeder import Feeder
from flowcall.runtime.journal.journal import Intent, JournalWriter, error_outcome
from flowcall.runtime.journal.operations import (
    CallbackWait,
    NewCallback,
    Operation,
    Question,
    Reading,
    Timer,
)
from flowcall.runtime.world import World

NEVER_SETTLES = "The function waits for a promise that nothing can settle."
# The word that a request has come to a callback can be lost with a connection to Redis.
_LOOK_AGAIN_MS = 1000
_NEVER = 2**53


class Dispatcher:
    """Starts the timers and effects that one function asks for, and feeds it their outcomes.

    An unsafe effect is noted in the stored journal before it leaves, so it never leaves twice.
    """

    def __init__(self, feeder: Feeder, world: World, options: RunOptions, limit: TimeLimit) -> None:
        self._feeder = feeder
        self._operations = feeder.operations
        self._world = world
        self._options = options
        self._limit = limit
        self._ends_at = self._own_end()
        self._changed = asyncio.Event()
        options.callbacks.on_arrival = self._changed.set
        self._cancel_watch: asyncio.Task[Any] | None = None
        self._waits = Waits(feeder.operations, options.callbacks)
        self._callbacks_opened = len(tokens_in(feeder.journal))
        self._question: Operation | None = None
        self._reading: int | None = None
        self._waiting = False
        self._in_flight: dict[int, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._last_write: asyncio.Task[None] | None = None
        self._stored_entries = 0
        self._failure: BaseException | None = None
        """What must end the call: a lost lease, a cancellation or a fault of the host's."""

    async def take_over(self) -> None:
        """Starts what a replayed function waits for and its journal does not settle."""
        journal, pending, downtime = self._feeder.journal, self._operations.pending.values(), 0
        if self._options.recovered:
            self._check_resendable()
            if self._world.now() >= self._ends_at and not self._operations.ending:
                self._waiting = True
                raise TimeUpError
            # Its timers stood still while no worker had it. Otherwise its own time-outs would all
            # fire now, before the requests that they guard had a chance. A background call with no
            # request to guard was only waiting, and needed no worker for that.
            if not self._limit.is_long or any(isinstance(one.what, Plan) for one in pending):
                downtime = max(self._world.now() - journal.time, 0)
        if journal.resumed_at is not None and (tokens := tokens_in(journal)):
            self._options.callbacks.inherit(tokens)
            await self._keep_journal()
        upcoming = {entry.ask for entry in self._feeder.upcoming}
        for operation in pending:
            if operation.ask.id not in upcoming:
                self._begin(operation, downtime)

    async def run(self) -> Operation | None:
        """Runs the function to its end, or until it waits only for the reply that is returned.

        Raises Parked for a long wait that needs no worker, and TimeUpError.
        """
        feeder, self._ends_at = self._feeder, self._own_end()
        while True:
            if self._failure:
                raise self._failure
            self._options.check_cancelled()
            if self._operations.ending:
                return None
            if not feeder.started:
                asked = await feeder.advance(0)
                if asked and self._options.go_ahead:
                    await self._options.go_ahead()
                self._follow(asked)
            elif feeder.position < len(feeder.journal.entries):
                self._follow(await feeder.advance(1))
            elif self._question and not self._in_flight:
                question, self._question = self._question, None
                return question
            else:
                await self._wait_for_outcome()

    def record(self, operation: Operation, outcome: dict[str, Any], not_before: int = 0) -> None:
        """Adds an outcome to the journal, from where `run` feeds it to the function."""
        journal = self._feeder.journal
        time = max(self._world.now(), journal.time, not_before)
        journal.entries.append(operation.entry(outcome, time))
        self._changed.set()

    def waiting_for(self) -> str:
        """What the function is held up by, in words."""
        if not self._waiting:
            return "while running JavaScript"
        pending = list(self._operations.pending.values())
        requests = [one for one in pending if not isinstance(one.what, Timer | Question)]
        return "while waiting for " + name_some([one.label for one in requests or pending])

    @property
    def awaits_callback(self) -> bool:
        """Whether the function waits for a request to one of its callbacks."""
        return bool(self._waits.awaited)

    async def see_through(self, *, only_unsafe: bool) -> None:
        """Waits for the requests that an ended function left in flight, to record them."""
        for ask_id, task in list(self._in_flight.items()):
            self._feeder.stepper.close()  # the isolate's memory need not be held meanwhile
            plan = self._operations.by_id[ask_id].what
            if not only_unsafe or (isinstance(plan, Plan) and plan.unsafe):
                await asyncio.wait([task])

    async def finish(self) -> None:
        """Stops what is in flight and waits for the journal's writes. May raise LeaseLostError."""
        for ask_id in list(self._in_flight):
            self._stop(ask_id)
        while self._tasks:
            await asyncio.wait(self._tasks)
        if isinstance(self._failure, LeaseLostError):
            raise self._failure

    @property
    def held_back(self) -> NotReplicatedError | None:
        """Why a request could not leave. It may be known only once `finish` has returned."""
        return self._failure if isinstance(self._failure, NotReplicatedError) else None

    def close(self) -> None:
        """Cancels whatever is left, without waiting."""
        for task in filter(None, [*self._tasks, self._cancel_watch]):
            task.cancel()

    def _own_end(self) -> int:
        """An ordinary, live call has none: it is timed from outside, by a steady clock."""
        is_timed_here = self._limit.is_long or self._options.skip_to
        return self._limit.ends_at(self._feeder.journal) if is_timed_here else _NEVER

    def _follow(self, changed: list[Operation]) -> None:
        if self._options.is_cancelled:
            return
        for operation in changed:
            if not operation.withdrawn:
                self._begin(operation)
            elif operation is self._question:
                self._question = None
            else:
                self._stop(operation.ask.id)

    def _begin(self, operation: Operation, downtime: int = 0) -> None:
        match operation.what:
            case Timer() | CallbackWait():
                self._waits.add(operation, downtime)
            case Reading() as reading:
                self._reading = operation.ask.id
                self._start(operation, reading)
            case Plan() as plan:
                self._start(operation, plan)
            case NewCallback():
                perform = partial(self._open_callback, operation)
                self._start(operation, Plan(label=operation.label, detail=b"", perform=perform))
            case Question() if self._question:
                raise CallError("exception", "Only one reply may be pending at a time.")
            case Question():
                self._question = operation
            case EffectError() as refusal:
                self.record(operation, error_outcome(refusal.name, str(refusal)))

    def _start(self, operation: Operation, plan: Plan) -> None:
        task = asyncio.create_task(self._perform(operation, plan))
        self._in_flight[operation.ask.id] = self._watch(task)

    def _stop(self, ask_id: int) -> None:
        if task := self._in_flight.pop(ask_id, None):
            task.cancel()

    async def _perform(self, operation: Operation, plan: Plan) -> None:
        try:
            async with self._limit.on_request(operation.label):
                value = await (self._send_once(operation, plan) if plan.unsafe else plan.perform())
            outcome = {"value": value}
        except EffectError as error:
            outcome = error_outcome(error.name, str(error))
        finally:
            self._in_flight.pop(operation.ask.id, None)
        self.record(operation, outcome)
        if plan.unsafe and self._options.writer:
            self._store(self._options.writer, sending=False)

    async def _open_callback(self, operation: Operation) -> dict[str, str]:
        self._callbacks_opened += 1
        if self._callbacks_opened > MAX_CALLBACKS:
            raise EffectError(f"A function may make {MAX_CALLBACKS} callbacks.", name="RangeError")
        token = new_token(self._feeder.journal, operation.key)
        url = await self._options.callbacks.open(token)
        # With its seed stored, a recovered call opens the same URL and finds what came to it.
        await self._keep_journal()
        return {"url": url, "token": token}

    async def _send_once(self, operation: Operation, plan: Plan) -> Any:
        intents = self._feeder.journal.intents
        earlier = intents.get(operation.key)
        # Even if this try never leaves, an earlier worker's may have got through.
        if_kept_back = earlier.state if earlier else "stayed"
        intent = Intent(label=operation.label, repeatable_as=self._repeatable_as(operation))
        intents[operation.key] = intent
        try:
            if self._options.writer:
                # Shielded, so that an aborted request leaves no write half done.
                await asyncio.shield(self._store(self._options.writer, sending=True))
        except BaseException:
            intent.state = if_kept_back
            raise
        try:
            first_try = if_kept_back == "stayed"
            value = await (plan.perform() if first_try else resend(plan, self._options))
        except EffectError as error:
            if error.reason == "answered":
                intent.state = "answered"
            elif not error.left:
                intent.state = if_kept_back
            raise
        intent.state = "answered"
        return value

    def _check_resendable(self) -> None:
        """Raises unless each request that the last worker left unanswered may be sent again."""
        journal = self._feeder.journal
        settled = {entry.key for entry in journal.entries}
        for key, intent in journal.intents.items():
            operation = self._operations.by_key.get(key)
            if key in settled or intent.state == "stayed" or (operation and operation.withdrawn):
                continue
            now = operation and self._repeatable_as(operation)
            if not now or now != intent.repeatable_as:
                raise CallError("outcome_unknown", "The worker that was running the call stopped.")

    def _repeatable_as(self, operation: Operation) -> str | None:
        plan = operation.what
        if isinstance(plan, Plan) and plan.repeatable_as is not None:
            return self._operations.digest(plan.repeatable_as)
        return None

    async def _keep_journal(self) -> None:
        if self._options.writer:
            await asyncio.shield(self._store(self._options.writer, sending=False))

    def _store(self, writer: JournalWriter, *, sending: bool) -> asyncio.Task[None]:
        """Writes what is new in the journal, after the writes that are already under way."""
        previous, journal = self._last_write, self._feeder.journal

        async def write() -> None:
            if previous:
                await asyncio.wait([previous])
            while True:
                count = len(journal.entries)
                try:
                    await writer.append(journal.chunk(self._stored_entries), sending=sending)
                except JournalBehindError:
                    self._stored_entries = 0
                else:
                    self._stored_entries = count
                    return

        self._last_write = self._watch(asyncio.create_task(write()))
        return self._last_write

    def _watch(self, task: asyncio.Task[None]) -> asyncio.Task[None]:
        self._tasks.add(task)
        task.add_done_callback(self._on_done)
        return task

    def _on_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._failure = self._failure or error
        self._changed.set()

    async def _wait_for_outcome(self) -> None:
        world = self._world
        self._changed.clear()
        self._waiting = True
        # What fell due during a pause comes after the answer, and so after its reading too.
        due = None if self._reading in self._in_flight else await self._waits.soonest(world.now())
        now, awaited = world.now(), self._waits.awaited
        if self._failure or self._feeder.upcoming:
            pass  # a request has ended meanwhile, which comes first
        elif now >= self._ends_at:
            raise TimeUpError
        elif due and due.time <= now:
            self.record(due.operation, due.outcome, due.time)
        elif not (due or awaited or self._in_flight):
            raise CallError("exception", NEVER_SETTLES)
        else:
            await self._pass_time(due.time if due else _NEVER, awaited)
        self._waiting = False

    async def _pass_time(self, next_due: int, awaited: list[CallbackWait]) -> None:
        """Skips, parks or sleeps until the next wait is due, or something else happens."""
        options, is_long, now = self._options, self._limit.is_long, self._world.now()
        until = min(next_due, self._ends_at)
        is_idle = not self._in_flight and not self._changed.is_set()
        if is_idle and options.skip_to and (awaited or is_long):
            options.skip_to(until)
        elif (
            is_idle and is_long and options.parks_from_ms and until - now > options.parks_from_ms()
        ):
            await self._keep_journal()
            raise Parked(until - self._world.now(), awaited)
        else:
            until = until if is_long else next_due
            await self._sleep(min(until, now + _LOOK_AGAIN_MS) if awaited else until)

    async def _sleep(self, until: int) -> None:
        """Waits until then, unless something changes first."""
        changed, cancelled = self._changed, self._options.cancelled
        if cancelled and not self._cancel_watch:
            self._cancel_watch = asyncio.create_task(cancelled.wait())
            self._cancel_watch.add_done_callback(lambda _: changed.set())
        alarm = self._world.call_at(until, changed.set) if until < _NEVER else None
        try:
            await changed.wait()
        finally:
            if alarm:
                alarm.cancel()
