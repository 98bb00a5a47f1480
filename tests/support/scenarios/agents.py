"""Outside agents' side of the integrations."""

import json
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support.authoring import new_id, written
from tests.support.http import PUBLIC_URL, ok, serve_api
from tests.support.projects import Projects
from tests.support.queue import deploy
from tests.support.servers.model import ScriptedModel
from tests.support.upstream import Answer, Upstream

HIDDEN = "ACCOUNT-ONLY-IN-CONTEXT"


def save_bank(client, upstream):
    """Gives the id of a new flow, whose `greet`, `pay`, `check` and `note` post to the upstream."""
    flow_id = new_id("bank")
    account = {"properties": {"account": {"type": "string"}}}
    post = "await fetch(`${staticParameters.url}/${%s}`, {method: 'POST'});"
    url = {"staticParameters": {"properties": {"url": {"type": "string"}}}}
    sources = {
        "greet": written(
            post % "'greeted'" + "return {response: context}",
            contextParameters={
                "properties": {name: {} for name in ("callerNumber", "tier", "verified")}
            },
            **url,
        ),
        "note": written(post % "'ended'", **url),
        "verify": written(
            f"return {{response: 'ok', contextAdditions: {{account: '{HIDDEN}'}}, event: 'Verified'}}",
            emittedContextAdditions=account,
            emittedEvents=["Verified"],
        ),
        "balance": written("return {response: crypto.randomUUID()}"),
        "pay": written(
            post % "parameters.to" + "return {response: crypto.randomUUID()}",
            parameters={"properties": {"to": {"type": "string", "default": "paid"}}},
            **url,
        ),
        "confirm": written(
            "const yes = await reply('Sure?', {expect: {type: 'boolean'}});"
            "const name = await reply('Name?'); return {response: {yes, name}}"
        ),
        "pin": written(
            "const pin = await reply('PIN?', {secret: true});"
            "return {response: await reply(`Is it ${pin}?`, {expect: {enum: [pin, 'right']}})}"
        ),
        "pin_later": written(
            "const pin = await reply('PIN?', {secret: true}); await reply('Sure?');"
            "await reply(`Is it ${pin}?`); return {response: `Set to ${pin}`}"
        ),
        "ask_and_pay": written(
            "await reply('Sure?');" + post % "'paid'" + "return {response: 'done'}", **url
        ),
        "pay_and_ask": written(post % "'paid'" + "return {response: await reply('More?')}", **url),
        "pay_and_crash": written(post % "'paid'" + "throw new Error('no')", **url),
        "count": written(
            "const n = (context.n ?? 0) + 1; return {response: n, contextAdditions: {n}}",
            contextParameters={"properties": {"n": {}}},
            emittedContextAdditions={"properties": {"n": {}}},
        ),
        "crash": written("throw new Error(context.account)", contextParameters=account),
        "check": written(
            post % "'checked'" + "return {response: 'covered', event: 'Checked'}",
            background=True,
            emittedEvents=["Checked"],
            **url,
        ),
        "leave": written("return {event: 'Left'}", emittedEvents=["Left"]),
    }
    states = {
        "door": {
            "thought": "Verify the caller.",
            "functions": ["verify"],
            "transitions": [{"event": "Verified", "to": "desk"}],
        },
        "desk": {
            "thought": "Help with the account.",
            "functions": [name for name in sources if name not in ("greet", "note", "verify")],
            "misc": {"account": HIDDEN},
            "transitions": [{"event": "Checked", "to": "told"}, {"event": "Left", "to": "bye"}],
        },
        "told": {"response": "You are covered. More?", "transitions": [{"to": "desk"}]},
        "bye": {"response": "Goodbye.", "final": True},
    }
    flow = {
        "name": flow_id,
        "start": "door",
        "startContext": ["callerNumber", "tier"],
        "onStart": ["greet"],
        "onEnd": ["note"],
        "states": states,
        "functions": [{**each, "name": name} for name, each in sources.items()],
        "staticParameters": {"url": upstream.url},
    }
    ok(client.put(f"/v1/flows/{flow_id}", json=flow), 201)
    return flow_id


class Bank(SimpleNamespace):
    """The flow in a project, on two API processes: `engines` has a client of each."""

    def sent(self, path):
        return sum(each.path == f"/{path}" for each in self.upstream.seen)

    def hold(self, path):
        """Requests to the path wait until the event is set."""
        release = threading.Event()
        self.upstream.routes[f"/{path}"] = lambda _: (release.wait(90), Answer("done"))[1]
        return release

    def read(self, conversation):
        return ok(self.engines[0].get(f"/v1/conversations/{conversation}"))

    def step(self, conversation, **step):
        return ok(self.engines[1].post(f"/v1/conversations/{conversation}/steps", json=step))


@pytest.fixture(scope="module")
def shared_bank(tmp_path_factory):
    with ExitStack() as stack:
        deployment = stack.enter_context(deploy(tmp_path_factory.mktemp("bank")))
        upstream, model = stack.enter_context(Upstream()), stack.enter_context(ScriptedModel())
        settings = {"lease": 30, "public_url": PUBLIC_URL, **model.settings}
        apis = [stack.enter_context(serve_api(deployment, **settings)) for _ in range(2)]
        deployment.start_worker(lease=30)
        projects = stack.enter_context(Projects(apis[0]))
        project = projects.add(limits={"privateHosts": ["127.0.0.1"]})
        admin, key = projects.member(project), projects.key(project, "engine")["key"]
        yield Bank(
            apis=apis,
            admin=admin,
            key=key,
            engines=[projects.client(key, api.url) for api in apis],
            flow=save_bank(admin, upstream),
            project=project,
            upstream=upstream,
            model=model,
        )


@pytest.fixture
def bank(shared_bank):
    shared_bank.upstream.seen.clear()
    shared_bank.upstream.routes.clear()
    yield shared_bank
    assert shared_bank.model.requests == []  # the flow's own agent must stay out of it


def vapi_calls(call_id, *calls, **call):
    """A `tool-calls` message. Each of `calls` is an id, a name and arguments."""
    listed = [
        {"id": id_, "type": "function", "function": {"name": name, "arguments": arguments}}
        for id_, name, arguments in calls
    ]
    return {
        "message": {"type": "tool-calls", "call": {"id": call_id, **call}, "toolCallList": listed}
    }


def vapi_told(answer):
    return [json.loads(each.get("result") or each["error"]) for each in answer["results"]]


class Line:
    """A call on a platform. Its requests go to the two processes in turn."""

    def __init__(self, bank, platform="elevenlabs", **variables):
        self.bank, self.platform, self.variables = bank, platform, variables
        self.id, self.count = new_id("call"), 0

    def tool_body(self, name, arguments=None, tool_id=None):
        number, variables = "+15550100", self.variables
        if self.platform == "vapi":
            call = {
                "customer": {"number": number},
                "assistantOverrides": {"variableValues": variables},
            }
            return vapi_calls(self.id, (tool_id or new_id(), name, arguments or {}), **call)
        if self.platform == "retell":
            call = {
                "call_id": self.id,
                "from_number": number,
                "retell_llm_dynamic_variables": variables,
            }
            return {"name": name, "args": arguments or {}, "call": call}
        fixed = {"conversationId": self.id, "callerNumber": number, "variables": variables}
        return {"tool": name, "parameters": arguments or {}, **fixed}

    def end_body(self):
        return {
            "vapi": {"message": {"type": "end-of-call-report", "call": {"id": self.id}}},
            "retell": {"event": "call_ended", "call": {"call_id": self.id}},
            "elevenlabs": {"type": "post_call_transcription", "data": {"conversation_id": self.id}},
        }[self.platform]

    def send(self, body, wait=80):
        self.count += 1
        path = f"/v1/integrations/{self.platform}?flow={self.bank.flow}&wait={wait}"
        answer = self.bank.engines[self.count % 2].post(path, json=body)
        assert HIDDEN not in answer.text
        return answer

    def tell(self, body, wait=80):
        answer = ok(self.send(body, wait))
        return vapi_told(answer)[0] if self.platform == "vapi" else answer

    def use(self, name, **arguments):
        return self.tell(self.tool_body(name, arguments))

    def answer(self, told, text):
        return self.use("flowcall_answer", question=told["question"]["id"], answer=text)

    def verified(self):
        assert self.use("verify")["response"] == "ok"
        return self
