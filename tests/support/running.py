"""Runs source text in real sandbox processes."""

import pytest

import flowcall


@pytest.fixture(scope="session")
def runner():
    with flowcall.Runner(settings=flowcall.Settings(allow_private="localhost,127.0.0.1")) as shared:
        yield shared


@pytest.fixture(scope="session")
def run(runner):
    """`run(source, declarations, **call)` is the Result. Keys are written as on the wire."""

    def run_source(source, declare=None, **call):
        function = {"name": "under test", "source": source, **(declare or {})}
        return runner.call({"function": function, **call})

    return run_source


@pytest.fixture(scope="session")
def evaluate(run):
    """`evaluate(body)` is what an async function with that body returns. It must not fail."""

    def evaluate_body(body, declare=None, **call):
        result = run(
            f"return {{ response: await (async () => {{ {body}\n}})() }};", declare, **call
        )
        assert result.error is None, result.error
        return result.response

    return evaluate_body
