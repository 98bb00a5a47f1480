"""One project's key against another's data: on every route of the OpenAPI document, over MCP, on
the streams, through callbacks and memories, and with the Redis clients. Nothing crosses."""

import asyncio
import json
import re
from dataclasses import dataclass
from typing import Any

import pytest

import flowcall
from flowcall.store.redis.keys import Keys
from tests.support.http import PUBLIC_URL, callback_path, ok, problem, serve_api
from tests.support.projects import Projects
from tests.support.queue import deploy, inline
from tests.support.redis_search import read_everything
from tests.support.servers.webhooks import SECRET
from tests.support.upstream import Answer, Upstream
from tests.support.waiting import wait_for

# Whose data, and whose key.
PAIRS = [("clinic", "rival"), ("default", "rival"), ("clinic", "default")]
ASKS = "const said = await reply('Who?'); return {response: [parameters.mark, said]}"
WAITS = """const hook = await callback();
await fetch(parameters.to, {method: 'POST', body: hook.url});
await hook.wait();
return {response: 'called back'}"""
TAKES = {"parameters": {"properties": {"mark": {"type": "string"}, "to": {"type": "string"}}}}
JSON = {"accept": "application/json"}


@dataclass
class Seeded:
    """A project with one of everything. All of it holds `mark`, and no id does."""

    project: str
    owner: Any
    mark: str
    ids: dict[str, str]
    """By the segment that comes before the id in a route's path."""
    memory: str
    hook: str


def seed(projects, project, upstream):
    owner, mark, name = projects.member(project), f"only-for-{project}-eyes", f"of_{project}"
    source = f"console.log('{mark}'); return {{response: '{mark}'}}"
    function = {"name": name, "description": mark, "source": source}
    states = {"a": {"response": mark, "functions": [name]}}
    parts = {
        "functions": {name: {"definition": function}},
        "flows": {name: {"definition": {"name": mark, "start": "a", "states": states}}},
        "staticParameters": {name: {mark: mark}},
    }
    ok(owner.post("/v1/publish", json=parts))
    ok(owner.put(f"/v1/modules/{name}", json={"source": f"export default '{mark}'"}), 201)
    connection = {"hosts": [f"{mark}.example"], "auth": {"type": "bearer", "token": mark}}
    ok(owner.put(f"/v1/connections/{name}", json=connection), 201)
    start = {"start": {"flow": name, "context": {"mark": mark}}}
    ok(owner.post(f"/v1/conversations/{name}/steps", json=start))
    labels = {"conversationId": name, "flowId": name, "tags": {"of": name}}
    call = {"function": name, "id": name, "replyTo": {"url": f"{upstream.url}/gone"}, **labels}
    assert ok(owner.post("/v1/calls", json=call))["response"] == mark
    paused = ok(owner.post("/v1/calls", json=inline(ASKS, TAKES, parameters={"mark": mark})))
    waits = {**TAKES, "background": True, "limits": {}}
    to = {"to": f"{upstream.url}/{name}"}
    parked = inline(WAITS, waits, id=f"{name}_parked", parameters=to, **labels)
    ok(owner.post("/v1/calls?wait=false", json=parked), 202)
    wait_for(lambda: ok(owner.get("/v1/parked"))["calls"])
    [hook] = [one.body.decode() for one in upstream.seen if one.path == f"/{name}"]
    [delivery] = wait_for(lambda: ok(owner.get("/v1/deliveries"))["failed"])
    named = ("functions", "flows", "modules", "connections", "conversations", "jobs")
    ids = {
        **dict.fromkeys(named, name),
        "calls": f"{name}_parked",
        "deliveries": delivery["id"],
        "keys": projects.key(project, name=mark)["id"],
        "projects": project,
        "versions": "1",
        "integrations": "retell",
        "callbacks": hook.rpartition("/")[2].rpartition(".")[2],
    }
    return Seeded(project, owner, mark, ids, paused["memory"], hook)


def bodies(seeded):
    """What aims each route at the seeded data. Any other route that takes a body gets `{}`."""
    name = seeded.ids["functions"]
    function = {"name": name, "source": "return {response: 'mine'}"}
    flow = {"name": "Mine", "start": "a", "states": {"a": {"response": "mine"}}}
    return {
        "POST /v1/calls": {"function": name, "id": name, "flowId": name},
        "POST /mcp": tool_call(name),
        "POST /mcp/flows/{id}": tool_call(name),
        "POST /v1/integrations/{platform}": {"name": name, "call": {"call_id": name}},
        "POST /v1/integrations/{platform}/events": {
            "event": "call_ended",
            "call": {"call_id": name},
        },
        "POST /v1/conversations/{id}/steps": {"end": True},
        "POST /v1/erasures": {"conversationId": name},
        "POST /v1/keys": {"name": "mine", "role": "admin", "project": seeded.project},
        "PATCH /v1/keys/{id}": {"expiresAt": "1s"},
        "POST /v1/publish": {"staticParameters": {name: {"mine": 1}}},
        "PUT /v1/functions/{id}": function,
        "PUT /v1/flows/{id}": flow,
        "POST /v1/flows/{id}/check": flow,
        "PUT /v1/flows/{id}/static-parameters": {"mine": 1},
        "PUT /v1/connections/{name}": {
            "hosts": ["a.example"],
            "auth": {"type": "bearer", "token": "mine"},
        },
        "PUT /v1/modules/{name}": {"source": "export default 1"},
    }


def tool_call(name):
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name}}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    settings = {"public_url": PUBLIC_URL, "webhook_secret": SECRET}
    with (
        deploy(tmp_path_factory.mktemp("apart")) as deployment,
        serve_api(deployment, start_worker=True, **settings) as api,
        Projects(api) as projects,
        Upstream() as upstream,
    ):
        upstream.routes["/gone"] = Answer(status=410)
        projects.add("clinic", name="only-for-clinic-eyes")
        projects.add("rival")
        yield projects, {one: seed(projects, one, upstream) for one in ("clinic", "default")}


@pytest.fixture(params=PAIRS, ids="-from-".join)
def pair(request, world):
    """The seeded project, and another with its admin's client. The first must stay as it was."""
    (projects, seeded), (victim, other) = world, request.param
    projects.api.deployment.wait_until_tidy()
    before = stored_in(projects.api, victim)
    assert len(before) > 15
    yield seeded[victim], other, projects.member(other)
    assert stored_in(projects.api, victim) == before


def stored_in(api, project):
    shared = set(vars(Keys("x")).values()) & set(vars(Keys("y")).values())
    own = "flowcall:(?!project:)" if project == "default" else f"flowcall:project:{project}:"
    found = {key.decode(): held for key, held in read_everything(api.deployment.redis).items()}
    return {key: found[key] for key in found if re.match(own, key) and key not in shared}


def routes(api):
    """Every operation: those that read, then those that may write, and deletions last."""
    paths = ok(api.anonymous.get("/openapi.json"))["paths"]
    found = [(verb.upper(), path, paths[path][verb]) for path in paths for verb in paths[path]]
    return sorted(found, key=lambda one: {"GET": 0, "POST": 1, "DELETE": 3}.get(one[0], 2))


def ask(client, seeded, ids, method, path, operation, **headers):
    """The status of a route that is aimed at the seeded data, and the start of its answer."""

    def fill(found):
        assert found[1] in ids, f"`seed` must make one of the {found[1]} for {path}"
        return f"{found[1]}/{ids[found[1]]}"

    takes = {one["name"] for one in operation.get("parameters", ()) if one["in"] == "query"}
    query = {"conversationId": ids["conversations"], "timeout": 0 if method == "GET" else 60}
    if path.startswith(("/v1/integrations/", "/mcp/flows/")):
        query |= {"flow": ids["flows"], "project": seeded.project}
        headers["flowcall-conversation-id"] = ids["conversations"]
    body = bodies(seeded).get(f"{method} {path}", {}) if "requestBody" in operation else None
    with client.stream(
        method,
        re.sub(r"([\w-]+)/{\w+}", fill, path),
        params={name: query[name] for name in takes & query.keys()},
        json=body,
        headers=JSON | headers,
    ) as answer:
        is_stream = answer.headers.get("content-type", "").startswith("text/event-stream")
        return answer.status_code, (
            next(answer.iter_bytes()) if is_stream else answer.read()
        ).decode()


def test_the_walk_finds_the_data_with_the_owners_key(world):
    projects, seeded = world
    own, reached, marked = seeded["clinic"], set(), set()
    for method, path, operation in routes(projects.api):
        if method == "GET":
            status, text = ask(own.owner, own, own.ids, method, path, operation)
            reached.update(re.findall(r"([\w-]+)/{", path) if status < 300 else ())
            marked.update([path] if own.mark in text else ())
    assert reached >= own.ids.keys() - {"callbacks", "deliveries", "integrations", "projects"}
    assert len(marked) > 15


def test_no_route_shows_or_changes_another_projects_data(world, pair):
    seeded, other, client = pair
    # The token, in the form that the other project's callbacks have.
    token = seeded.ids["callbacks"] if other == "default" else f"{other}.{seeded.ids['callbacks']}"
    ids = {**seeded.ids, "callbacks": token}
    for method, path, operation in routes(world[0].api):
        route = f"{method} {path}"
        status, text = ask(client, seeded, ids, method, path, operation)
        assert seeded.mark not in text, route
        assert status < 500, route
        assert status != 422 or route not in bodies(seeded), text
        if method == "GET" and "{" not in path:
            assert ids["functions"] not in text, route
            assert not re.search(r"\bclinic", text), route
        elif method == "GET" and not path.endswith("/static-parameters"):  # which any id has
            assert status in (403, 404), route
        if operation["x-roles"]:
            header = {"flowcall-project": seeded.project}
            assert ask(client, seeded, ids, method, path, operation, **header)[0] == 403, route


def test_mcp_has_only_the_projects_own_tools(pair):
    seeded, _, client = pair
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    assert seeded.mark in seeded.owner.post("/mcp", json=listing, headers=JSON).text
    assert seeded.mark not in client.post("/mcp", json=listing, headers=JSON).text
    called = ok(client.post("/mcp", json=tool_call(seeded.ids["functions"]), headers=JSON))
    assert called["result"]["isError"]


def test_a_memory_opens_only_in_its_project(pair):
    seeded, _, client = pair
    resume = {"memory": seeded.memory, "text": "Me"}
    result = ok(client.post("/v1/calls", json=inline(ASKS, TAKES, resume=resume)))
    assert result["error"]["code"] == "cannot_resume"


def test_a_tag_is_erased_only_in_its_project(pair):
    seeded, _, client = pair
    erased = ok(
        client.post("/v1/erasures", json={"tag": {"name": "of", "value": seeded.ids["jobs"]}})
    )
    assert (erased["records"], erased["running"]) == (0, 0)


def test_the_redis_clients_stay_in_their_project(world, pair):
    seeded, other, client = pair
    deployment, name, parked = world[0].api.deployment, seeded.ids["functions"], seeded.ids["calls"]
    with deployment.client(project=other) as direct:
        assert direct.call({"function": name}).error.code == "function_not_found"
        assert direct.cancel(parked) == direct.cancel(conversation_id=name) == 0
        with pytest.raises(flowcall.NotFoundError):
            direct.result(parked, timeout=0)

    async def from_the_owners_connections():
        async with flowcall.AsyncClient(
            settings=deployment.settings(project=seeded.project)
        ) as own:
            return await own.in_project(other).call({"function": name})

    assert asyncio.run(from_the_owners_connections()).error.code == "function_not_found"
    queue = deployment.stock_queue(ok(client.get("/v1/project"))["queue"])
    job = queue.enqueue("flowcall.execute", {"function": name})
    assert wait_for(lambda: job.return_value(refresh=True))["error"]["code"] == "function_not_found"


def test_streams_with_the_same_names_carry_only_their_own(world):
    projects, _ = world
    clients = {one: projects.member(one) for one in ("clinic", "default", "rival")}
    for project, client in clients.items():
        states = {"a": {"transitions": [{"event": "Ping", "to": "b"}]}, "b": {"response": project}}
        flow = {"name": "Same", "start": "a", "outsideEvents": ["Ping"], "states": states}
        ok(client.put("/v1/flows/same", json=flow), 201)
        ok(client.post("/v1/conversations/same/steps", json={"start": {"flow": "same"}}))
    with (
        clients["rival"].stream("GET", "/v1/jobs/tail") as tail,
        clients["rival"].stream("GET", "/v1/conversations/same/events") as events,
    ):
        for project, client in clients.items():
            ok(
                client.post(
                    "/v1/calls", json=inline("return {}", id="same", conversationId=project)
                )
            )
            ok(client.post("/v1/conversations/same/steps", json={"event": "Ping"}))
        job, answer = (
            json.loads(next(line for line in one.iter_lines() if line.startswith("data:"))[5:])
            for one in (tail, events)
        )
    assert job["conversationId"] == answer["response"] == "rival"


def test_a_callback_reaches_its_own_project_alone(world):
    projects, seeded = world
    own, anonymous = seeded["clinic"], projects.api.anonymous
    for wrong in ("", "rival.", "nowhere."):
        refused = anonymous.post(callback_path(own.hook).replace("clinic.", wrong))
        assert problem(refused, 404)["detail"] == "There is no such callback."
    # Last in the file, since it ends the parked call.
    assert anonymous.post(callback_path(own.hook)).status_code == 200
    assert ok(own.owner.get(f"/v1/calls/{own.ids['calls']}"))["response"] == "called back"
