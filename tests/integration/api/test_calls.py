import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.http import ok, problem, serve_api
from tests.support.queue import inline
from tests.support.upstream import Answer
from tests.support.waiting import wait_for

ECHO = "return { response: parameters };"
TEXT = {"parameters": {"properties": {"value": {"type": "string"}}}}


def run(api, call, **query):
    return api.engine.post("/v1/calls", json=call, params=query)


def test_a_call_gives_the_result_that_the_queue_gives(api):
    call = inline("console.log('hi'); return { response: 1, event: 'Done' };", id="same-way")
    over_http = ok(run(api, call))
    with api.deployment.client() as client:
        assert over_http == client.call(call).to_wire()
    assert (over_http["response"], over_http["event"]) == (1, "Done")


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (inline("throw new Error('no')"), "exception"),
        (inline("return {"), "syntax_error"),
        (inline(ECHO, TEXT, parameters={"value": []}), "invalid_parameters"),
        ({"function": "nobody"}, "function_not_found"),
    ],
)
def test_a_failure_is_a_200(api, call, code):
    assert ok(run(api, call))["error"]["code"] == code


def test_a_repeated_id_runs_once(api, upstream):
    call = inline(f"await fetch('{upstream.url}', {{ method: 'POST' }});", id="charge-once")
    assert ok(run(api, call)) == ok(run(api, call))
    assert len(upstream.seen) == 1
    assert ok(run(api, inline("", id="charge-once")))["error"]["code"] == "id_conflict"


def test_a_big_integer_is_not_rounded(api):
    call = inline(ECHO, TEXT, parameters={"value": 12345678901234567890123})
    assert ok(run(api, call))["response"] == {"value": "12345678901234567890123"}
    number = {"parameters": {"properties": {"value": {"type": "integer"}}}}
    refused = ok(run(api, inline(ECHO, number, parameters={"value": 2**53 + 1})))
    assert refused["error"]["code"] == "invalid_parameters"


@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "text/plain", ""])
@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_a_body_as_curl_or_an_editor_leaves_it(api, content_type, start):
    body = start + json.dumps(inline(ECHO, TEXT, parameters={"value": "é\ud83d"})).encode()
    answer = api.engine.post("/v1/calls", content=body, headers={"content-type": content_type})
    assert ok(answer)["response"] == {"value": "é\ufffd"}


def test_what_is_not_a_call_is_refused_with_the_nearest_key(api):
    refusal = problem(run(api, {"function": "f", "flowID": "billing"}), 422)
    assert refusal["code"] == "invalid_call"
    assert 'did you mean "flowId"' in refusal["detail"]
    assert "must be an object" in problem(run(api, [1]), 422)["detail"]
    assert "is required" in problem(api.engine.post("/v1/calls"), 422)["detail"]


@pytest.fixture
def held(upstream):
    """A call that waits for its first request, and the event that answers it."""
    release = threading.Event()
    upstream.routes["/hold"] = lambda _: release.wait(60) and Answer("done")
    source = f"await fetch('{upstream.url}/hold'); await fetch('{upstream.url}/next');"
    yield inline(source + "return { response: 'late' };"), release
    release.set()


def test_a_call_is_sent_and_collected_later(api, held):
    call, release = held
    accepted = run(api, call, wait=False)
    pending, location = ok(accepted, 202), accepted.headers["location"]
    assert ok(api.engine.get(location, params={"timeout": 0}), 202) == pending
    release.set()
    result = ok(api.engine.get(location))
    assert (result["id"], result["response"]) == (pending["id"], "late")
    assert ok(api.engine.get(location)) == result
    assert ok(api.engine.delete(location)) == {"cancelled": 0}


def test_a_wait_that_ends_names_the_call(api, held):
    call, release = held
    call_id = problem(run(api, call, timeout=0.05), 504)["id"]
    release.set()
    assert ok(api.engine.get(f"/v1/calls/{call_id}"))["response"] == "late"


@pytest.mark.parametrize(("name", "path"), [("a", "/stop-a"), ("b", "?conversationId=stop-b")])
def test_cancelling(api, held, upstream, name, path):
    call = {**held[0], "id": f"stop-{name}", "conversationId": f"stop-{name}"}
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run, api, call)
        wait_for(lambda: upstream.seen)
        assert ok(api.engine.delete(f"/v1/calls{path}")) == {"cancelled": 1}
        assert ok(waiting.result())["error"]["code"] == "cancelled"
    assert [request.path for request in upstream.seen] == ["/hold"]


@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_an_unknown_id(api, method):
    problem(api.engine.request(method, "/v1/calls/never-sent"), 404)


def test_a_full_queue_says_when_to_try_again(deployment):
    with serve_api(deployment, max_queued=1) as api:
        ok(run(api, inline(""), wait=False), 202)
        for wait in (True, False):
            refused = run(api, inline(""), wait=wait)
            assert problem(refused, 503)["code"] == "queue_full"
            assert refused.headers["retry-after"] == "1"
