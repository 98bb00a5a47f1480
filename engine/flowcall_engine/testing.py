"""Runs the conversation tests that a flow carries."""

import time
from collections.abc import Iterator, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

from flowcall import FlowcallError, Result, Settings
from flowcall.interfaces.models import TEST_CONVERSATION
from flowcall.interfaces.testing import MockRunner, Sandboxes
from flowcall_engine.agent.view import REFUSALS
from flowcall_engine.background import Background
from flowcall_engine.engine import Engine
from flowcall_engine.exceptions import StepError
from flowcall_engine.flow import Flow, function_id
from flowcall_engine.steps import Answer
from flowcall_engine.stores.memory import MemoryStore
from flowcall_engine.values import quote, same


@dataclass
class ConversationTestOutcome:
    """How one of a flow's conversation tests went."""

    __test__ = False

    name: str
    line: int | None
    seconds: float = 0
    problems: list[str] = field(default_factory=list)
    """Those of the first step that went wrong."""
    results: list[Result] = field(default_factory=list)
    """Those of the last step that was taken."""
    called: set[str] = field(default_factory=set)
    """The ids of the functions that any step called."""
    warnings: list[str] = field(default_factory=list)
    """Those of every step, and of mocks that were never used."""

    @property
    def passed(self) -> bool:
        """Whether every step went as the test expects."""
        return not self.problems


class _WithheldBackground(Background):
    """Runs a call at once, so that mocks are used in a fixed order, and withholds its result."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.results: dict[str, Result] = {}
        self.released: set[str] = set()

    async def start(self, call: Mapping[str, Any]) -> None:
        self.results[call["id"]] = await self._functions.call(call)

    async def wait(self, call_id: str, seconds: float) -> Result | None:
        return self.results[call_id]

    async def result(self, call_id: str) -> Result | None:
        return self.results[call_id] if call_id in self.released else None


class _TestEngine(Engine):
    """An engine on which a background call ends when the test says so."""

    def _project(self, settings: Settings | None) -> None:
        """Its steps are on mocks, and must not pass for real ones in a trace."""

    def _new_background(self) -> Background:
        self._withheld = _WithheldBackground(self._functions, self._store, self._try_attending)
        return self._withheld

    async def finish(self, conversation_id: str, name: str) -> Answer:
        """The answer to the end of a function's background call."""
        record = await self._record(conversation_id)
        call = next((each for each in record.background if each.request.function == name), None)
        if call is None:
            raise StepError(f"{name} is not running in the background")
        if record.pause and not call.quiet:
            raise StepError(f"the end of {name} waits while a question is open: answer that first")
        self._withheld.released.add(call.id)
        latest, _ = await self.stream_position(conversation_id, 0)
        await self._holding(conversation_id, {}, lambda runner: runner.attend(is_woken=True))
        async with aclosing(self.events(conversation_id, latest)) as events:
            return await anext(events)


async def run_tests(flow: Flow, runner: Sandboxes) -> list[ConversationTestOutcome]:
    """Runs each test as a new conversation on its mocks, with no outside request and no model."""
    outcomes = []
    for index, test in enumerate(flow.written.get("tests") or []):
        outcome = ConversationTestOutcome(test["name"], dict(enumerate(flow.test_lines)).get(index))
        started = time.monotonic()
        mocked = MockRunner(
            runner, test.get("mocks") or [], test.get("callbacks") or [], test.get("now")
        )
        await _run(flow, test, mocked, outcome)
        outcome.seconds = time.monotonic() - started
        outcomes.append(outcome)
    return outcomes


async def _run(
    flow: Flow, test: Mapping[str, Any], mocked: MockRunner, outcome: ConversationTestOutcome
) -> None:
    store = MemoryStore()
    await store.save_flow(flow.with_static_parameters(test.get("staticParameters") or {}))
    engine, conversation_id = _TestEngine(mocked, store), f"{TEST_CONVERSATION}1"
    for title, step, expectations in _steps(flow, test):
        earlier = mocked.requests_made
        try:
            if "finish" in step:
                answer = await engine.finish(conversation_id, function_id(step["finish"]))
            else:
                answer = await engine.step(conversation_id, step)
        except FlowcallError as error:
            if error is mocked.outage:
                raise
            outcome.problems = [f"{title}: {error}"]
            return
        problems = [f"no mock answers {request}" for request in mocked.unmatched]
        problems += mocked.near_misses
        problems += _surprises(answer, expectations)
        for expect in expectations:
            if (requests := expect.get("requests")) is not None:
                problems += mocked.request_problems(requests, earlier)
            problems += _mismatches(answer, expect)
        outcome.results = answer.results
        outcome.called |= {each.function.id for each in answer.results if each.function}
        outcome.warnings += _warnings(answer)
        if problems:
            outcome.problems = [f"{title}: {problem}" for problem in problems]
            return
    outcome.warnings += [f"no `finish` step checks the end of {name}" for name in answer.running]
    outcome.warnings += [f"in the test {quote(outcome.name)}, {one}" for one in mocked.unused]
    if (requests := (test.get("expect") or {}).get("requests")) is not None:
        outcome.problems = mocked.request_problems(requests)


def _steps(flow: Flow, test: Mapping[str, Any]) -> list[tuple[str, Any, list[Any]]]:
    start = {"start": {"flow": flow.id, "context": test.get("context")}}
    steps: list[tuple[str, Any, list[Any]]] = [("the start", start, [])]
    for number, written in enumerate(test["steps"], 1):
        step = {
            key: value for key, value in written.items() if key != "expect" and value is not None
        }
        if step:
            steps.append((f"step {number}", step, []))
        steps[-1][2].append(written.get("expect") or {})
    return steps


def _surprises(answer: Answer, expectations: list[Any]) -> Iterator[str]:
    """A failed call is a problem, unless the test speaks of it."""
    expected = {name for expect in expectations for name in expect.get("errors") or {}}
    results = [expect.get("result") or {} for expect in expectations]
    if answer.result and any(
        each.get("error") or each.get("status") == "error" for each in results
    ):
        expected.add(answer.result["function"]["id"])
    for result in answer.results:
        name, error = result.function and result.function.id, result.error
        if error and error.code != "cancelled" and name not in expected:
            yield f"{name} failed with {error.code}: {error.message}"


def _warnings(answer: Answer) -> list[str]:
    """Those that do not tell of a failed call: the test either expects that, or fails on it."""
    failed = tuple(f"{one.error.code} (call {one.id})" for one in answer.results if one.error)
    return [warning for warning in answer.warnings if not warning.endswith(failed)]


def _mismatches(answer: Answer, expect: Mapping[str, Any]) -> Iterator[str]:
    ran = [(each.function.id, each.error) for each in answer.results if each.function]
    found = {
        **answer.to_wire(),
        "called": [name for name, error in ran if not error or error.code not in REFUSALS],
        "errors": {name: error.code for name, error in ran if error},
    }
    if isinstance(expect.get("state"), str):
        found["state"] = answer.state[1]
    if isinstance(expect.get("functions"), list):
        expect = {**expect, "functions": sorted(expect["functions"], key=str)}
        found["functions"] = sorted(answer.functions)
    waiting: list[tuple[str, Any, Any]] = [
        (key, expect[key], found[key]) for key in expect if key != "requests"
    ]
    while waiting:
        path, wanted, got = waiting.pop(0)
        if isinstance(wanted, dict) and isinstance(got, dict):
            waiting += [(f"{path}.{key}", wanted[key], got.get(key)) for key in wanted]
        elif isinstance(wanted, list) and isinstance(got, list) and _are_records(wanted, got):
            waiting += [(f"{path}[{at}]", item, got[at]) for at, item in enumerate(wanted)]
        elif not same(wanted, got):
            yield f"{path}: expected {quote(wanted)}, got {quote(got)}"


def _are_records(wanted: list[Any], got: list[Any]) -> bool:
    return len(wanted) == len(got) and any(isinstance(item, dict) for item in wanted)
