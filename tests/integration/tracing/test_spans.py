"""What a traced worker and API export, and where each kind of sender's trace is taken from."""

import json
import uuid

import pytest

from tests.support.flows import function
from tests.support.http import KEYS, ok
from tests.support.projects import Projects
from tests.support.queue import inline
from tests.support.scenarios.callbacks import hook_path, hooked, wait_until_parked
from tests.support.scenarios.leaks import ENCODINGS, is_hidden, seeded_secrets
from tests.support.servers.collector import SENDER_SPAN, new_trace, outline
from tests.support.waiting import wait_for

CALL = ["execute_tool under_test", "  wait in queue"]
OVER_HTTP = ["POST /v1/calls", *(f"  {line}" for line in CALL)]


def send(api, call, traceparent=None):
    headers = {"traceparent": traceparent} if traceparent else {}
    return ok(api.engine.post("/v1/calls", json=call, headers=headers))


def trace_of(api, call_id):
    return ok(api.oncall.get(f"/v1/jobs/{call_id}"))["traceId"]


@pytest.mark.parametrize("way", ["client", "stock, in the call", "stock, in meta"])
def test_a_queued_call_joins_its_senders_trace(traced, collector, way):
    trace_id, traceparent = new_trace()
    call, named = inline(""), {"traceparent": traceparent}
    if way == "client":
        with traced.deployment.client() as client:
            client.call(call | named)
    elif way == "stock, in meta":
        traced.deployment.stock_queue().enqueue("flowcall.execute", call, meta=named)
    else:
        traced.deployment.stock_queue().enqueue("flowcall.execute", call | named)
    spans = collector.trace(trace_id, 2)
    assert outline(spans) == CALL
    assert SENDER_SPAN in {span.parent for span in spans}
    assert collector.seen[-1].headers["x-key"] == "for-the-collector"


@pytest.mark.parametrize("in_meta", [False, True])
def test_an_mcp_call_joins_its_clients_trace(traced, collector, in_meta):
    traced.deployment.publish(function("under_test"))
    trace_id, traceparent = new_trace()
    named = {"traceparent": traceparent}
    params = {"name": "under_test", **({"_meta": named} if in_meta else {})}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {"accept": "application/json, text/event-stream", **({} if in_meta else named)}
    assert not ok(traced.engine.post("/mcp", json=message, headers=headers))["result"]["isError"]
    wanted = CALL if in_meta else ["POST /mcp", *OVER_HTTP[1:]]
    assert outline(collector.trace(trace_id, len(wanted))) == wanted


@pytest.mark.parametrize(
    "bad",
    ["nonsense", f"00-{'0' * 32}-{SENDER_SPAN}-01", "x" * 100_000, "é\ud800", 7, {"a": []}],
    ids=lambda bad: ascii(bad)[:12],
)
def test_an_invalid_traceparent_is_ignored(traced, collector, bad):
    queue, named = traced.deployment.stock_queue(), {"traceparent": bad, "tracestate": bad}
    job = queue.enqueue("flowcall.execute", inline("", **named), meta=named)
    assert job.latest_result(timeout=60).return_value["status"] == "ok"
    spans = collector.trace(trace_of(traced, job.id), 2)
    assert outline(spans) == CALL
    assert "" in {span.parent for span in spans}


def test_a_senders_wild_date_spoils_no_export(traced, collector):
    trace_id, traceparent = new_trace()
    data = json.dumps(["flowcall.execute", None, [inline("", traceparent=traceparent)], {}])
    envelope = {"data": data, "origin": "flowcall", "enqueued_at": "1901-01-01T00:00:00Z"}
    traced.deployment.redis.hset(f"rq:job:{trace_id}", mapping=envelope)
    traced.deployment.redis.rpush("rq:queue:flowcall", trace_id)
    assert "expired" in [one.attributes.get("error.type") for one in collector.trace(trace_id, 2)]


def test_a_repeat_in_another_trace_is_the_same_call(traced, upstream):
    call = inline(f"await fetch('{upstream.url}', {{method: 'POST'}})", id=uuid.uuid4().hex)
    trace_id, traceparent = new_trace()
    first = send(traced, call, traceparent)
    job = traced.deployment.stock_queue().enqueue(
        "flowcall.execute", call | {"traceparent": new_trace()[1]}
    )
    assert first == send(traced, call, new_trace()[1]) == job.latest_result(60).return_value
    assert (len(upstream.seen), trace_of(traced, call["id"])) == (1, trace_id)


def test_a_job_is_shown_with_its_trace_and_found_by_it(traced, cli):
    trace_id, traceparent = new_trace()
    call_id = send(traced, inline(""), traceparent)["id"]
    for wanted in ({"trace": trace_id.upper()}, {"text": trace_id}):
        found = ok(traced.oncall.get("/v1/jobs", params=wanted))["jobs"]
        assert [job["id"] for job in found] == [call_id]
    assert trace_id in cli("jobs", "show", call_id, url=traced.url, api_key=KEYS["oncall"]).stdout
    (line,) = traced.deployment.workers[0].wait_for_events("call", id=call_id)
    assert line["trace_id"] == trace_id


def test_a_functions_own_traceparent_is_left_alone(traced, upstream):
    send(traced, inline(f"await fetch('{upstream.url}', {{headers: {{TraceParent: 'mine'}}}})"))
    assert upstream.seen[0].headers.get_all("traceparent") == ["mine"]


def test_a_trace_that_is_not_sampled_has_logs_and_no_spans(traced, collector, upstream):
    trace_id, traceparent = new_trace("00")
    call = inline(f"console.log('kept'); await fetch('{upstream.url}')")
    send(traced, call, traceparent)
    assert [log.body for log in collector.logs_of(trace_id, 1)] == ["kept"]
    assert upstream.seen[0].headers["traceparent"].split("-")[1::2] == [trace_id, "00"]
    collector.trace(trace_of(traced, send(traced, inline(""))["id"]), 3)
    assert trace_id not in {span.trace for span in collector.spans}


def test_a_failure_marks_its_spans_and_is_logged(traced, collector, upstream):
    trace_id, traceparent = new_trace()
    source = f"await fetch('{upstream.url}/?status=503'); throw new Error('no luck \\ud800')"
    send(traced, inline(source), traceparent)
    failed = {s.name: s.attributes["error.type"] for s in collector.trace(trace_id, 4) if s.failed}
    assert failed == {"execute_tool under_test": "exception", "GET": "503"}
    (log,) = collector.logs_of(trace_id, 1)
    assert (log.severity, "no luck" in log.body) == ("ERROR", True)


def test_a_flood_of_log_lines_is_kept_in_few_records(traced, collector):
    trace_id, traceparent = new_trace()
    send(traced, inline("for (let n = 0; n < 5000; n++) console.log(n)"), traceparent)
    logs = collector.logs_of(trace_id, 502)
    assert [log.body for log in logs[:500]] == [str(n) for n in range(500)]
    assert "".join(log.body for log in logs[500:]).split() == [str(n) for n in range(500, 5000)]


def test_a_resumed_call_stays_in_its_trace(traced, collector):
    call = inline("console.log('before'); await reply('Sure?'); console.log('after')")
    (first, first_parent), (second, second_parent) = new_trace(), new_trace()
    paused = send(traced, call, first_parent)
    resumed = call | {"resume": {"memory": paused["memory"], "text": "yes"}}
    assert trace_of(traced, send(traced, resumed, second_parent)["id"]) == first

    spans, (request, wait) = collector.trace(first, 4), collector.trace(second, 2)
    assert outline(spans) == [*OVER_HTTP, "    execute_tool under_test"]
    assert (wait.parent, wait.links, spans[-1].links) == (request.id, [spans[-1].id], [request.id])
    assert [log.body for log in collector.logs_of(first, 2)] == ["before", "after"]


def test_a_parked_call_stays_in_its_trace_and_its_callback_stays_secret(
    traced, collector, upstream
):
    trace_id, traceparent = new_trace()
    then = f"""console.log(hook.url); await fetch(`{upstream.url}/${{encodeURIComponent(hook.url)}}`);
        await hook.wait(); await fetch('{upstream.url}/woken'); console.log('woken');"""
    call = hooked(upstream, then, traceparent=traceparent)
    with traced.deployment.client() as client:
        client.submit(call)
        wait_until_parked(traced.deployment.redis, call["id"])
        path, (other_trace, other_parent) = hook_path(upstream, call["id"]), new_trace()
        assert traced.anonymous.post(path, headers={"traceparent": other_parent}).is_success
        assert client.result(call["id"]).status == "ok"

    spans = collector.trace(trace_id, 5)
    assert outline(spans) == [*CALL, "  POST", "  GET", "  GET"]
    told = [seen.headers["traceparent"].split("-")[2] for seen in upstream.seen]
    assert told == [span.id for span in spans[2:]]
    assert [log.body[-5:] for log in collector.logs_of(trace_id, 2)] == ["cret]", "woken"]
    assert collector.trace(other_trace, 1)[0].name.startswith("POST /v1/callbacks/{")
    assert path.rpartition("/")[2].encode() not in collector.everything()


@pytest.mark.parametrize("way", ["staticParameters", "parameters", "mask"])
def test_no_secret_is_in_a_span_or_a_log(traced, collector, upstream, way):
    declared = {} if way == "mask" else {way: {"properties": {"s": {"secret": True}}}}
    for secret in seeded_secrets(3, seed=way):
        trace_id, traceparent = new_trace()
        source = f"""const s = {"parameters" if way == "mask" else way}.s;
            for (const form of [{", ".join(ENCODINGS)}]) console.log("%s", form);
            await fetch(`{upstream.url}/${{encodeURIComponent(s)}}?k=${{encodeURIComponent(s)}}`);
            mask(s); // only now, after it has been used
            throw new Error(s);"""
        if way == "mask":
            declared = {"parameters": {"properties": {"s": {}}}}
        given = {"parameters" if way == "mask" else way: {"s": secret}}
        send(traced, inline(source, declared, **given), traceparent)

        *lines, error = collector.logs_of(trace_id, len(ENCODINGS) + 1)
        assert [line.body for line in lines if not is_hidden(line.body)] == []
        assert "[secret]" in error.body
        assert collector.trace(trace_id, 4)[-1].attributes["url.full"] == f"{upstream.url}/[secret]"
        for form in (secret, json.dumps(secret)[1:-1]):
            assert form.encode() not in collector.everything()


def test_a_connections_credential_is_in_no_span_or_log(traced, collector, upstream):
    trace_id, traceparent = new_trace()
    auth = {"type": "query", "name": "key", "value": "the-connections-own-key"}
    saved = traced.admin.put("/v1/connections/crm", json={"hosts": ["127.0.0.1"], "auth": auth})
    assert saved.is_success, saved.text
    source = f"throw new Error((await (await fetch('{upstream.url}/')).json()).target)"
    send(traced, inline(source, {"connections": ["crm"]}), traceparent)

    assert upstream.seen[0].query == {"key": auth["value"]}
    assert collector.trace(trace_id, 4)[-1].id in upstream.seen[0].headers["traceparent"]
    assert "/?key=[secret]" in collector.logs_of(trace_id, 1)[0].body
    assert auth["value"].encode() not in collector.everything()


def test_the_end_of_a_background_call_is_not_put_in_a_requests_trace(traced, collector):
    trace_id, traceparent = new_trace()
    slow = function("slow", "await sleep(10)", background=True)
    flow = {"name": "slow", "start": "a", "states": {"a": {"functions": ["slow"]}}}
    ok(traced.author.put("/v1/flows/slow", json={**flow, "functions": [slow]}), 201)
    for step in ({"start": {"flow": "slow"}}, {"call": "slow"}):
        headers = {"traceparent": traceparent}
        ok(traced.engine.post("/v1/conversations/slow/steps", json=step, headers=headers))

    assert "    execute_tool slow" in outline(collector.trace(trace_id, 6))
    (end,) = wait_for(lambda: [span for span in collector.spans if span.name == "step finished"])
    assert (end.parent, end.attributes["gen_ai.conversation.id"]) == ("", "slow")


def test_spans_name_their_project(traced, collector):
    trace_id, traceparent = new_trace()
    with Projects(traced) as projects:
        project = projects.add()
        engine = projects.member(project, "engine")
        ok(
            engine.post(
                "/v1/calls", json=inline("console.log(1)"), headers={"traceparent": traceparent}
            )
        )
    found = [*collector.trace(trace_id, 3), *collector.logs_of(trace_id, 1)]
    assert {one.attributes["flowcall.project"] for one in found} == {project}


def test_replays_rehearsals_and_test_runs_do_not_pass_for_calls(traced, collector, upstream):
    definition = function("tried", f"console.log('hello'); await fetch('{upstream.url}/')")
    traced.deployment.publish(definition)
    job = send(traced, {"function": "tried"})["id"]
    trace_id, traceparent = new_trace()
    headers = {"traceparent": traceparent}
    ok(traced.admin.post(f"/v1/jobs/{job}/replay", json={}, headers=headers))
    assert ok(traced.author.post("/v1/functions/tried/rehearse", headers=headers))["replayed"] == 1
    for mocks in ({}, {"mocks": [{"url": f"{upstream.url}/"}]}):
        body = {"definition": definition, "parameters": {}, **mocks}
        ok(traced.author.post("/v1/functions/tried/test", json=body, headers=headers))
    send(traced, inline("console.log('real')"), traceparent)

    assert [log.body for log in collector.logs_of(trace_id, 1)] == ["real"]
    spans = collector.trace(trace_id, 7)
    assert [span.trace for span in collector.spans if span.name == "execute_tool tried"] == [
        trace_of(traced, job)
    ]
    assert sorted(span.name for span in spans if span.kind != "SERVER") == [
        "execute_tool under_test",
        "wait in queue",
    ]
    assert [seen.headers["traceparent"] is None for seen in upstream.seen] == [False, True]
