"""A failure says which unsafe requests had left before it."""

import pytest

from tests.support.authoring import new_id, written
from tests.support.http import ok
from tests.support.waiting import wait_for


def paying(upstream, then, **declare):
    pay = f'await fetch("{upstream.url}/"); await fetch("{upstream.url}/pay", {{method: "POST"}});'
    return written(pay + then, **declare)


@pytest.mark.parametrize(
    ("then", "code", "in_message"),
    [
        ("for (;;);", "cpu_limit", True),
        ("throw new Error('mine')", "exception", False),
        ("return 5", "invalid_output", False),
    ],
)
def test_a_failure_lists_the_answered_post(api, upstream, then, code, in_message):
    function = paying(upstream, then, limits={"timeoutMs": 60_000, "cpuMs": 200})
    result = ok(api.engine.post("/v1/calls", json={"function": function}))
    error, post = result["error"], f"POST {upstream.url}/pay"
    assert (error["code"], error["sent"], error["retryable"]) == (code, [post], False)
    assert (post in error["message"]) == in_message
    assert ok(api.oncall.get(f"/v1/jobs/{result['id']}"))["result"]["error"]["sent"] == [post]


def test_so_does_a_cancelled_call(api, upstream):
    then = f'await fetch("{upstream.url}/"); await new Promise((go) => setTimeout(go, 50000));'
    call = {"id": new_id(), "function": paying(upstream, then)}
    ok(api.engine.post("/v1/calls?wait=false", json=call), 202)
    wait_for(lambda: len(upstream.seen) == 3)
    ok(api.engine.delete(f"/v1/calls/{call['id']}"))
    error = ok(api.engine.get(f"/v1/calls/{call['id']}"))["error"]
    assert (error["code"], error["sent"]) == ("cancelled", [f"POST {upstream.url}/pay"])
    assert error["message"].endswith(f"It had already sent POST {upstream.url}/pay.")


def test_a_call_that_only_read_lists_nothing(api, upstream):
    function = written(f'await fetch("{upstream.url}/"); throw new Error("mine");')
    assert "sent" not in ok(api.engine.post("/v1/calls", json={"function": function}))["error"]
