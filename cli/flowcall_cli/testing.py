"""Runs the saved tests of functions in files, in sandboxes of this process's own."""

import asyncio
import time
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import uvloop

from flowcall.contract.result import Failure, LogLine
from flowcall.exceptions import CallError
from flowcall.files import FunctionFile
from flowcall.keyring import Keyring
from flowcall.runtime.runtime import Runtime
from flowcall.runtime.saved_tests import run_saved_test
from flowcall.settings import Settings
from flowcall_cli.discovery import Found, FoundFunction

_FUNCTIONS_AT_ONCE = 4


@dataclass(frozen=True)
class Case:
    """One test that was run, and where it is written."""

    name: str
    line: int
    seconds: float = 0
    problems: Sequence[str] = ()
    error: Failure | None = None
    logs: Sequence[LogLine] = ()
    warnings: Sequence[str] = ()

    @property
    def failed(self) -> bool:
        return bool(self.problems or self.error)


@dataclass(frozen=True)
class Suite:
    """The tests of one function."""

    name: str
    path: Path
    file: FunctionFile | None = None
    cases: list[Case] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return any(case.failed for case in self.cases)


def run_suites(
    found: Found, settings: Settings, only: Container[Path] | None = None
) -> list[Suite]:
    """Source that does not compile is one failed case, whether or not it has tests."""
    functions = [one for one in found.functions if only is None or one.document.path in only]
    return uvloop.run(_run_suites(functions, settings)) if functions else []


async def _run_suites(functions: Sequence[FoundFunction], settings: Settings) -> list[Suite]:
    turns = asyncio.Semaphore(_FUNCTIONS_AT_ONCE)

    async def run(function: FoundFunction) -> Suite:
        async with turns:
            cases = await _run_cases(runtime, function)
        return Suite(function.definition.id, function.document.path, function.file, cases)

    async with Runtime(settings, Keyring.temporary()) as runtime:
        return await asyncio.gather(*map(run, functions))


async def _run_cases(runtime: Runtime, function: FoundFunction) -> list[Case]:
    definition, document = function.definition, function.document
    try:
        await runtime.compile(definition)
    except CallError as error:
        key = "source" if "source" in document.data else "sourceFile"
        return [Case("compiles", document.line_of([key]), error=Failure.from_error(error))]
    cases = []
    for index, test in enumerate(definition.tests):
        started = time.monotonic()
        outcome = await run_saved_test(runtime, definition, test)
        result = outcome.result
        cases.append(
            Case(
                test.name,
                document.line_of(["tests", index]),
                time.monotonic() - started,
                # The error is shown apart, with its place in the source.
                [one for one in outcome.problems if not one.startswith("the call failed with")],
                None if outcome.passed else result.error,
                result.logs,
                [f"{warning.code}: {warning.message}" for warning in result.warnings],
            )
        )
    return cases
