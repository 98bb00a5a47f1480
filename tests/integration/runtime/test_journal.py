"""One journal serves a lost sandbox, a lost worker and a replay."""

import asyncio
import os
import signal
import threading

import psutil
import pytest
import pytest_asyncio

from flowcall.contract.call import parse_call
from flowcall.exceptions import CallError, LeaseLostError
from flowcall.keyring import Keyring
from flowcall.runtime.invocation import Invocation
from flowcall.runtime.runtime import Runtime
from flowcall.settings import Settings
from tests.support.upstream import Answer
from tests.support.waiting import until

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest.fixture(scope="module")
def others():
    return {child.pid for child in psutil.Process().children()}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def runtime(others):
    async with Runtime(Settings(allow_private="127.0.0.1"), Keyring.temporary()) as started:
        yield started


class ListJournal:
    def __init__(self, upstream=None, refuse=None):
        self.chunks = []
        self.seen_when_sending = []
        self._upstream = upstream
        self._refuse = refuse

    async def append(self, chunk, *, sending):
        if self._refuse:
            raise self._refuse
        await asyncio.sleep(0.005)
        self.chunks.append(chunk)
        if sending and self._upstream:
            self.seen_when_sending.append(len(posts(self._upstream)))


def invoke(source, upstream, declare=None, **call):
    function = {
        "name": "journalled",
        "source": source.replace("$API", upstream.url),
        **(declare or {}),
    }
    parsed = parse_call({"id": "c-1", "function": function, **call})
    return Invocation(call=parsed, definition=parsed.function)


def posts(upstream):
    return [request for request in upstream.seen if request.method == "POST"]


PAY_TWICE = """
    const drawn = [Math.random(), crypto.randomUUID(), Date.now()];
    console.log("begun");
    const winner = await Promise.race([fetch("$API/?delay=0.02").then(() => "api"), sleep(20).then(() => "timer")]);
    const pay = (path) => fetch("$API" + path, { method: "POST", headers: HEADERS, body: JSON.stringify([drawn, winner]) });
    await pay("/first");
    await pay("/second");
    return { response: [drawn, winner] };
"""
PLAIN = PAY_TWICE.replace("HEADERS", "{}")
KEYED = PAY_TWICE.replace("HEADERS", '{ "Idempotency-Key": call.idempotencyKey + path }')


async def test_a_call_that_only_reads_writes_nothing(runtime, upstream):
    journal = ListJournal()
    report = await runtime.run(invoke('await fetch("$API");', upstream), journal=journal)
    assert (report.result.status, journal.chunks) == ("ok", [])


async def test_each_unsafe_request_is_written_before_it_leaves_and_after(runtime, upstream):
    journal = ListJournal(upstream)
    await runtime.run(invoke(PLAIN, upstream), journal=journal)
    assert (journal.seen_when_sending, len(journal.chunks)) == ([0, 1], 4)


@pytest.mark.parametrize(
    ("source", "written", "sent_again"),
    [
        (PLAIN, 1, None),
        (PLAIN, 2, ["/second"]),
        (PLAIN, 3, None),
        (PLAIN, 4, []),
        (KEYED, 1, ["/first", "/second"]),
        (KEYED, 3, ["/second"]),
    ],
    ids=lambda value: {PLAIN: "plain", KEYED: "keyed"}.get(str(value)),
)
async def test_recovery_from_each_write(runtime, upstream, source, written, sent_again):
    journal = ListJournal()
    first = await runtime.run(invoke(source, upstream), journal=journal)
    originals = {request.path: request for request in posts(upstream)}
    upstream.seen.clear()
    report = await runtime.run(
        invoke(source, upstream), journal=ListJournal(), recovered=journal.chunks[:written]
    )
    result = report.result
    assert [request.path for request in posts(upstream)] == (sent_again or [])
    if sent_again is None:
        assert (result.error.code, result.error.retryable) == ("outcome_unknown", False)
        assert ("/first" if written == 1 else "/second") in result.error.message
        return
    assert (result.response, len(result.logs)) == (first.result.response, 1)
    for request in posts(upstream):
        original = originals[request.path]
        assert (request.body, request.headers.items()) == (original.body, original.headers.items())


async def test_a_keyed_request_that_would_differ_is_not_sent_again(runtime, upstream):
    source = """await fetch("$API", { method: "POST",
        headers: { "Idempotency-Key": "k", authorization: staticParameters.key } });"""
    declare = {"staticParameters": {"properties": {"key": {"type": "string", "secret": True}}}}
    journal = ListJournal()
    await runtime.run(
        invoke(source, upstream, declare, staticParameters={"key": "first-secret"}), journal=journal
    )
    rotated = invoke(source, upstream, declare, staticParameters={"key": "second-secret"})
    report = await runtime.run(rotated, journal=ListJournal(), recovered=journal.chunks[:1])
    assert (report.result.error.code, len(upstream.seen)) == ("outcome_unknown", 1)


async def test_a_refused_write_keeps_the_request_back(runtime, upstream):
    with pytest.raises(LeaseLostError):
        await runtime.run(invoke(PLAIN, upstream), journal=ListJournal(refuse=LeaseLostError()))
    cancelled = ListJournal(refuse=CallError("cancelled", "The call was cancelled."))
    report = await runtime.run(invoke(PLAIN, upstream), journal=cancelled)
    assert (report.result.error.code, posts(upstream)) == ("cancelled", [])


async def test_a_cancelled_call_records_what_is_in_flight_and_starts_no_more(runtime, upstream):
    release, cancelled = threading.Event(), asyncio.Event()
    upstream.routes["/first"] = lambda _: release.wait(30) and Answer(status=201)
    running = asyncio.create_task(runtime.run(invoke(PLAIN, upstream), cancelled=cancelled))
    await until(lambda: posts(upstream))
    cancelled.set()
    await asyncio.sleep(0.05)
    release.set()
    report = await running
    assert (report.result.error.code, report.result.error.retryable) == ("cancelled", False)
    assert [(one.method, one.status) for one in report.requests[1:]] == [("POST", 201)]


async def test_a_call_outlives_its_sandbox_process(runtime, upstream, others):
    release = threading.Event()
    upstream.routes["/first"] = lambda _: release.wait(30) and Answer()
    running = asyncio.create_task(runtime.run(invoke(PLAIN, upstream)))
    await until(lambda: posts(upstream))
    restarts = runtime.pool.restarts
    for child in psutil.Process().children():
        if child.pid not in others:
            os.kill(child.pid, signal.SIGKILL)
    await until(lambda: runtime.pool.restarts > restarts)
    release.set()
    result = (await running).result
    first, second = posts(upstream)
    assert (result.status, first.body) == ("ok", second.body)
    assert [line.message for line in result.logs] == ["begun"]


async def test_a_replay_gives_the_same_result_with_no_request(runtime, upstream):
    live = await runtime.run(invoke(PLAIN, upstream))
    upstream.seen.clear()
    replayed = await runtime.replay(invoke(PLAIN, upstream), live.recording)
    assert (replayed.result.response, replayed.result.logs) == (
        live.result.response,
        live.result.logs,
    )
    assert (replayed.divergence, upstream.seen) == (None, [])


READ = 'const body = await (await fetch("$API/a")).json();'


@pytest.mark.parametrize(
    ("edited", "response", "divergence"),
    [
        (f"await sleep(5000); {READ} return {{ response: body.method }};", "GET", None),
        ("return { response: 1 };", 1, "no longer reaches GET"),
        (READ.replace("/a", "/b"), None, "now comes to GET"),
        (READ.replace("/a", "/a?page=2"), None, "different content"),
        (f'{READ} await fetch("$API/c", {{ method: "POST" }});', None, "no outcome for POST"),
    ],
)
async def test_a_replay_on_edited_source(runtime, upstream, edited, response, divergence):
    failed = await runtime.run(invoke(f"await sleep(1); {READ} body.no.such;", upstream))
    replayed = await runtime.replay(invoke(edited, upstream), failed.recording)
    assert (replayed.result.response, len(upstream.seen)) == (response, 1)
    assert divergence in replayed.divergence if divergence else replayed.divergence is None


@pytest.mark.parametrize(("secret", "source"), [(True, ""), (False, "mask(parameters.card);")])
async def test_a_secret_parameter_is_neither_shown_nor_recorded(runtime, upstream, secret, source):
    declare = {"parameters": {"properties": {"card": {"type": "string", "secret": secret}}}}
    card = {"card": "4242424242424242"}
    report = await runtime.run(invoke(source, upstream, declare, parameters=card))
    assert report.inputs["parameters"] == {"card": "[secret]"}
    assert (report.recording, report.unreplayable) == (None, "its journal holds a secret parameter")
