"""The embedded Runner."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import make_dataclass
from uuid import UUID

import pytest

import flowcall
from flowcall.contract.definition import parse_definition

DOUBLE = {
    "name": "Double",
    "parameters": {"properties": {"n": {"type": "integer"}}},
    "source": "return { response: parameters.n * 2 };",
}


def test_threads_share_a_runner(runner):
    def double(n):
        return runner.call({"function": DOUBLE, "parameters": {"n": n}}).response

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(double, range(40))) == list(range(0, 80, 2))


@pytest.mark.parametrize("call", [{"id": "mine"}, {"id": "mine", "function": DOUBLE, "params": {}}])
def test_a_bad_call_is_a_result_under_its_id(runner, call):
    result = runner.call(call)
    assert (result.id, result.error.code) == ("mine", "invalid_call")


def test_nan_in_a_dataclass_is_refused_by_its_path(runner):
    order = make_dataclass("Order", ["total"])(float("nan"))
    error = runner.call({"function": DOUBLE, "parameters": {"order": order}}).error
    assert error.code == "invalid_call"
    assert error.message == "parameters.order.total: NaN is not a JSON number"


def test_a_uuid_may_stand_beside_half_an_emoji(runner):
    echo = {
        "name": "Echo",
        "parameters": {"properties": {"id": {}, "text": {}}},
        "source": "return { response: parameters };",
    }
    result = runner.call({"function": echo, "parameters": {"id": UUID(int=1), "text": "\ud83d"}})
    assert result.response == {"id": str(UUID(int=1)), "text": "\ufffd"}


async def test_a_version_that_it_cannot_honour_is_warned_of():
    async with flowcall.AsyncRunner([DOUBLE]) as runner:
        plain, pinned, failed = [
            await runner.call({"function": function, "parameters": {"n": n}})
            for function, n in [("double", 2), ("double@3", 2), ("double@3", "two")]
        ]
    assert (plain.warnings, pinned.response, failed.status) == ([], 4, "error")
    for result in (pinned, failed):
        [warning] = result.warnings
        assert warning.code == "version_ignored"
        assert "double@3" in warning.message


def test_a_repeated_id_runs_nothing(run, upstream):
    source = f'await fetch("{upstream.url}", {{ method: "POST" }}); return {{ response: Math.random() }};'
    assert run(source, id="pay-once") == run(source, id="pay-once")
    assert run("return {};", id="pay-once").error.code == "id_conflict"
    assert len(upstream.seen) == 1


async def test_functions_by_id_and_the_operators_ceiling():
    slow = {"name": "Slow", "limits": {"cpuMs": 9000}, "source": "for (;;) {}"}
    settings = flowcall.Settings(max_cpu_ms=200)
    async with flowcall.AsyncRunner([DOUBLE, slow], settings=settings) as runner:
        doubled, missing, capped = await asyncio.gather(
            runner.call(flowcall.Call(function="double", parameters={"n": "4"})),
            runner.call({"function": "triple"}),
            runner.call({"function": "slow"}),
        )
    assert (doubled.response, doubled.function.id) == (8, "double")
    assert missing.error.code == "function_not_found"
    assert "200 ms" in capped.error.message
    with pytest.raises(flowcall.FlowcallError, match="closed"):
        await runner.call({"function": "double"})


@pytest.mark.parametrize(
    ("test", "problem"),
    [
        ({"expect": {"response": {"n": 1}}}, None),
        ({"expect": {"response": {"n": True}}}, "response.n: expected true, got 1"),
        ({"expect": {"response": {"m": 1}}}, "response.m: expected 1, but it is missing"),
        (
            {"expect": {"error": {"code": "timeout"}}},
            'error: expected {"code": "timeout"}, got null',
        ),
        ({"mocks": []}, "no mock answers GET https://api.example.com/n"),
    ],
)
def test_saved_tests(runner, test, problem):
    mocks = [{"url": "https://api.example.com/n", "body": {"n": 1, "more": 2}}]
    definition = parse_definition(
        {
            "name": "Read",
            "source": 'return { response: await fetch("https://api.example.com/n").then((r) => r.json(), () => 0) };',
            "tests": [{"name": "reads", "mocks": mocks, **test}],
        }
    )
    assert runner.test(definition, definition.tests[0]).problems == ([problem] if problem else [])


def test_earlier_calls_programs_do_not_count_toward_the_memory_limit(run):
    for number in range(250):
        source = f"return {{ response: '{number}{'x' * 20_000}'.length }}"
        assert run(source, {"limits": {"memoryMb": 2}}).error is None
