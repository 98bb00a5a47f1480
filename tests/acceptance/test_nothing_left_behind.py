"""An erased conversation is nowhere in Redis, and a stored secret is in clear nowhere at all."""

import threading

import pytest

from tests.support.http import ROLES, ok, serve_api
from tests.support.queue import KEY, deploy, inline
from tests.support.redis_search import holds, keys_holding, writes_holding
from tests.support.upstream import Answer
from tests.support.waiting import wait_for

MARKER = "ZQXJKVWZQYKJ"
SECRET = "KJWQZXVKQJZW"
PATIENT = {"limits": {"timeoutMs": 60_000}}

SERVE = {
    "name": "Serve",
    **PATIENT,
    "parameters": {"properties": {"who": {"type": "string"}, "url": {}, "then": {}}},
    "contextParameters": {"properties": {"who": {"type": "string"}}},
    "emittedContextAdditions": {"properties": {"who": {}}},
    "source": """
        const { who, url, then } = parameters;
        console.log("serving", who);
        tag("customer", who);
        const answer = await fetch(`${url}?who=${who}`, { method: "POST", body: who });
        if (then === "fail") throw new Error(`no account for ${who}`);
        if (then === "ask") await reply(`Is that ${who}?`);
        return { response: await answer.text(), contextAdditions: { who } };
    """,
}

CARELESS = {
    "name": "Careless",
    **PATIENT,
    "parameters": {"properties": {"url": {}, "then": {}}},
    "staticParameters": {"properties": {"apiKey": {"type": "string", "secret": True}}},
    "source": """
        const { apiKey } = staticParameters;
        console.log(staticParameters, btoa(`user:${apiKey}`));
        tag("key", apiKey);
        const answer = await fetch(`${parameters.url}/${apiKey}?key=${apiKey}`, {
          method: "POST", headers: { authorization: `Bearer ${apiKey}` }, body: apiKey,
        });
        const echoed = await answer.text();
        if (parameters.then === "fail") throw new Error(echoed);
        if (parameters.then === "ask") await reply(`Is it ${apiKey}?`);
        return { response: { echoed, [apiKey]: 1 } };
    """,
}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with (
        deploy(tmp_path_factory.mktemp("left"), durable=True) as deployment,
        serve_api(deployment, start_worker=True) as own,
    ):
        for definition in (SERVE, CARELESS):
            path = f"/v1/functions/{definition['name'].lower()}"
            ok(own.author.put(path, json=definition), 201)
            ok(own.author.post(f"{path}/publish"))
        yield own


@pytest.mark.parametrize("by", ["conversationId", "tag"])
def test_an_erased_conversation_is_nowhere(api, upstream, by):
    redis, release = api.deployment.redis, threading.Event()
    upstream.routes["/hold"] = lambda _: release.wait(60) and Answer(MARKER)
    conversation = f"{by}-{MARKER}"

    def inputs(then=None, who=MARKER, path=""):
        return {
            "parameters": {"who": who, "url": upstream.url + path, "then": then},
            "context": {"who": who},
            "conversationId": f"{by}-{who}",
            "tags": {by: who},
        }

    def call(name, *arguments, **more):
        address = {"id": f"{by}-{name}", "replyTo": {"stream": by}}
        return {"function": "serve", **address, **inputs(*arguments), **more}

    def run(call):
        return ok(api.engine.post("/v1/calls", json=call))

    bystander = run(call("bystander", None, "someone else"))
    assert run(call("ok")) == run(call("ok"))
    assert run(call("ok", "again"))["error"]["code"] == "id_conflict"
    assert MARKER in run(call("failed", "fail"))["error"]["message"]
    assert run(call("missing", function="missing"))["error"]["code"] == "function_not_found"
    assert run(call("late", deadline="2020-01-01T00:00:00Z"))["error"]["code"] == "expired"
    assert run(call("inline", **inline(f"return {{ response: '{MARKER}' }}")))["response"] == MARKER
    memory = run(call("paused", "ask"))["memory"]
    for stock in (call("stock"), call("misspelt", flowID="x")):
        job = api.deployment.stock_queue().enqueue("flowcall.execute", stock)
        assert MARKER in str(wait_for(lambda job=job: job.return_value(refresh=True)))
    assert ok(api.author.post("/v1/functions/serve/test", json=inputs()))["passed"]
    assert ok(api.oncall.post(f"/v1/jobs/{by}-ok/replay"))["same"]
    ok(api.engine.post("/v1/calls?wait=false", json=call("running", None, MARKER, "/hold")), 202)
    wait_for(lambda: upstream.seen[-1].path == "/hold")
    queued = api.deployment.stock_queue("unserved").enqueue("flowcall.execute", call("queued"))

    # The search does see through each wrapping.
    in_clear, with_key = (set(keys_holding(redis, MARKER, key)) for key in (None, KEY))
    assert {f"flowcall:results:{by}", f"rq:job:{queued.id}", f"rq:results:{job.id}"} <= in_clear
    assert any(name.startswith("flowcall:records:") for name in with_key - in_clear)

    subject = conversation if by == "conversationId" else {"name": by, "value": MARKER}
    counts = ok(api.oncall.post("/v1/erasures", json={by: subject}))
    assert (counts["queued"], counts["running"], counts["conversations"]) == (1, 1, [conversation])
    release.set()
    assert ok(api.engine.get(f"/v1/calls/{by}-running"))["status"] == "error"
    wait_for(lambda: not redis.zcard("flowcall:leases:flowcall"))
    assert keys_holding(redis, MARKER, KEY) == []

    assert ok(api.oncall.get("/v1/jobs", params={"conversation": conversation}))["jobs"] == []
    assert ok(api.engine.get(f"/v1/calls/{by}-bystander")) == bystander
    assert ok(api.oncall.post(f"/v1/jobs/{by}-bystander/replay"))["same"]
    sent = len(upstream.seen)
    assert run(call("ok"))["status"] == "error"
    resume = {"memory": memory, "text": "yes"}
    assert run(call("resumed", "ask", resume=resume))["error"]["code"] == "cannot_resume"
    assert len(upstream.seen) == sent
    # Those two calls are new, and the next case must not find them.
    ok(api.oncall.post("/v1/erasures", json={by: subject}))


def test_a_stored_secret_is_in_clear_nowhere(api, upstream):
    answers = []
    for role in ROLES:
        getattr(api, role).event_hooks["response"] = [answers.append]
    static = "/v1/flows/billing/static-parameters"
    ok(api.author.put(static, json={"apiKey": f"old-{SECRET}"}))
    ok(api.author.put(static, json={"apiKey": SECRET}))

    for then in ("return", "fail", "ask"):
        inputs = {"flowId": "billing", "parameters": {"url": upstream.url, "then": then}}
        result = ok(api.engine.post("/v1/calls", json={"function": "careless", **inputs}))
        assert upstream.seen.pop().body == SECRET.encode()
        tried = ok(api.author.post("/v1/functions/careless/test", json=inputs))["result"]
        for job in (result["id"], tried["id"]):
            assert "[secret]" in str(ok(api.oncall.get(f"/v1/jobs/{job}")))
            ok(api.oncall.get(f"/v1/jobs/{job}/definition"))
            ok(api.admin.post(f"/v1/jobs/{job}/replay", json={"testName": job, "save": True}))
    resumed = {**inputs, "resume": {"memory": result["memory"], "text": "yes"}}
    assert ok(api.engine.post("/v1/calls", json={"function": "careless", **resumed}))["response"]

    # An author who forgets the mark, or misdeclares the value, still is not shown it.
    source = "return { response: staticParameters, contextAdditions: staticParameters };"
    for declared in ({}, {"type": "integer"}, {"enum": ["a"]}, {"secret": True}):
        schema = {"properties": {"apiKey": declared}}
        unsaved = {"name": "Careless", "staticParameters": schema, "source": source}
        asked = {"definition": unsaved, "flowId": "billing"}
        ok(api.author.post("/v1/functions/careless/test", json=asked))
        ok(api.admin.post(f"/v1/jobs/{result['id']}/replay", json={"definition": unsaved}))

    tool = {"name": "careless", "arguments": {"url": upstream.url}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": tool}
    headers = {"Flowcall-Flow-Id": "billing", "accept": "application/json"}
    assert "[secret]" in str(ok(api.engine.post("/mcp", json=message, headers=headers)))
    for path in ("jobs", "jobs/summary", "changes", "tools", "functions/careless"):
        ok(api.admin.get(f"/v1/{path}"))
    ok(api.admin.get(static))
    api.admin.get("/metrics")

    assert [str(answer.url) for answer in answers if holds(answer.content, SECRET)] == []
    for process in (api.server, *api.deployment.workers):
        assert not holds(process.log_path.read_bytes(), SECRET)
    assert keys_holding(api.deployment.redis, SECRET) == []
    assert keys_holding(api.deployment.redis, SECRET, KEY)
    assert writes_holding(api.deployment.server, SECRET) == []
    assert writes_holding(api.deployment.server, "careless")
