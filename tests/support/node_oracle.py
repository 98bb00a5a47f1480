"""Runs the same JavaScript in the sandbox and in Node, whose behaviour authors expect."""

import json
import subprocess

import pytest


def _outcomes(snippets):
    """A function body that gives each snippet's value, or the name of what it threw."""
    functions = ",\n".join(f"async () => {{ {snippet}\n}}" for snippet in snippets)
    return f"""
        const outcomes = [];
        for (const snippet of [{functions}]) {{
          outcomes.push(await snippet().then(
            (value) => JSON.stringify({{ value }}),
            (error) => JSON.stringify({{ thrown: error.name }}),
          ));
        }}
        return outcomes;
    """


def run_in_node(script):
    """What a script writes to standard output."""
    done = subprocess.run(["node", "-"], input=script.encode(), capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


@pytest.fixture(scope="session")
def agrees_with_node(evaluate):
    """Asserts that each function body returns the same in both, or throws the same kind."""

    def check(snippets, *, throwing=False):
        body = _outcomes(snippets)
        script = f"(async () => {{ {body} }})().then((all) => console.log(JSON.stringify(all)))"
        in_node = dict(zip(snippets, map(json.loads, json.loads(run_in_node(script))), strict=True))
        here = dict(zip(snippets, map(json.loads, evaluate(body)), strict=True))
        # A typing mistake would throw alike in both.
        assert [code for code, got in in_node.items() if ("thrown" in got) != throwing] == []
        assert {
            code: {"here": here[code], "node": expected}
            for code, expected in in_node.items()
            if here[code] != expected
        } == {}

    return check
