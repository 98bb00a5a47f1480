"""A flow over MCP, with the SDK's client, whose requests go to two API processes in turn."""

import asyncio
import itertools
import json
from contextlib import asynccontextmanager

import httpx2
import mcp
import pytest
from mcp import types
from mcp.client.streamable_http import streamable_http_client

from tests.support.authoring import new_id
from tests.support.http import ok, problem
from tests.support.scenarios.agents import HIDDEN
from tests.support.waiting import wait_for

OWN = ["flowcall_answer", "flowcall_status"]
# With a header the client gets the newest protocol, and without one a session.
each_protocol = pytest.mark.parametrize("named", [True, False])


@asynccontextmanager
async def connect(bank, conversation=None, query="", **options):
    ports = itertools.cycle(httpx2.URL(api.url).port for api in bank.apis)

    async def spread(request):
        request.url = request.url.copy_with(port=next(ports))

    headers = {"authorization": f"Bearer {bank.key}", "flowcall-context": '{"tier": "gold"}'}
    headers |= {"flowcall-conversation-id": conversation} if conversation else {}
    url = f"{bank.apis[0].url}/mcp/flows/{bank.flow}?wait=80{query}"
    plain = {"timeout": 90, "trust_env": False, "verify": False}
    async with (
        httpx2.AsyncClient(headers=headers, event_hooks={"request": [spread]}, **plain) as http,
        mcp.Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


async def use(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert HIDDEN not in result.model_dump_json()
    told = json.loads(result.content[0].text)
    assert (result.structured_content, result.is_error) == (told, "error" in told)
    return told


async def names(client):
    return [tool.name for tool in (await client.list_tools()).tools]


@each_protocol
async def test_tools_follow_the_conversation(bank, named):
    heard = []

    async def hear(message):
        heard.append(message.method)

    async with connect(bank, named and new_id("c"), message_handler=hear) as client:
        assert (client.protocol_version == "2026-07-28") == named
        assert named or client.server_capabilities.tools.list_changed
        assert await names(client) == ["verify", *OWN]
        refused = await use(client, "pay")
        assert "not available" in refused["error"]
        assert refused["earlier"] == [{"tool": "greet", "response": {"tier": "gold"}}]
        assert (await use(client, "verify"))["instructions"] == "Help with the account."
        assert "pay" in await names(client)
        assert named or "notifications/tools/list_changed" in heard
        asked = await use(client, "confirm")
        name = await use(client, "flowcall_answer", question=asked["question"]["id"], answer="no")
        assert name["question"]["text"] == "Name?"
        conversation = (await client.call_tool("flowcall_status")).meta["flowcall/conversation"]
    # A session's own conversation ends with it.
    await asyncio.to_thread(wait_for, lambda: bank.read(conversation)["ended"] != named)


async def test_a_client_that_lists_once_gets_all_and_starts_nothing(bank):
    async with connect(bank, query="&tools=all") as client:
        listed = await names(client)
        assert bank.upstream.seen == []
        assert "not available" in (await use(client, "pay"))["error"]
    assert {"verify", "pay", *OWN} <= {*listed}
    assert not {"greet", "note"} & {*listed}


async def test_json_rpc_ids_say_nothing_of_retries(bank):
    conversation, told = new_id("c"), []
    for name in ("verify", "balance", "pay", "pay", "balance", "pay"):
        async with connect(bank, conversation, mode="legacy") as client:  # each counts from 0
            told.append((await use(client, name)).get("response"))
    assert (told[2] == told[3], told[1] != told[4], bank.sent("paid")) == (True, True, 1)
    async with connect(bank, conversation) as client:
        for own_id in "aab":
            await client.call_tool("pay", {"to": "x"}, meta={"flowcall/call": {"id": own_id}})
    assert bank.sent("x") == 2


@each_protocol
async def test_a_question_is_a_form_unless_it_is_secret(bank, named):
    forms, schemas, answers = [], [], [True, "Ada", None]

    async def fill(_, form):
        forms.append((form.message, form.requested_schema["properties"]["answer"]["type"]))
        schemas.append(form.requested_schema)
        if (answer := answers.pop(0)) is None:
            return types.ElicitResult(action="decline")
        return types.ElicitResult(action="accept", content={"answer": answer})

    async with connect(bank, named and new_id("c"), elicitation_callback=fill) as client:
        await use(client, "verify")
        done = await use(client, "confirm")
        assert done == {"response": {"yes": True, "name": "Ada"}}
        assert await use(client, "confirm") == done  # a retry
        assert forms == [("Sure?", "boolean"), ("Name?", "string")]

        secret = await client.call_tool("pin")
        assert "secret" in secret.structured_content["next"]
        await asyncio.to_thread(bank.step, secret.meta["flowcall/conversation"], text="x7q2")
        assert "dropped" in (await use(client, "flowcall_status"))["next"]
        assert forms[2:] == [("Is it [secret]?", "string")]
        assert "x7q2" not in str(schemas)


def test_what_is_refused_before_any_tool(bank):
    def post(path=f"/mcp/flows/{bank.flow}", method="tools/list", **headers):
        message = {"jsonrpc": "2.0", "id": 1, "method": method}
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return bank.engines[0].post(
            path, json=message, headers={"accept": "application/json", **headers}
        )

    named = {"flowcall_conversation_id": new_id("c")}
    for origin in ("https://evil.example", "null", "http://public.example", "http://[", ""):
        assert "Origin" in problem(post(origin=origin, **named), 403)["detail"]
    assert bank.upstream.seen == []
    for origin in ("https://public.example", "http://localhost:6274"):
        assert ok(post(origin=origin, **named))["result"]["tools"]
    assert "Flowcall-Conversation-Id" in problem(post(), 400)["detail"]
    problem(post(mcp_session_id="made-up"), 404)
    problem(post("/mcp/flows/typo", "initialize"), 404)
    problem(post("/mcp/flows/typo", flowcall_conversation_id=new_id("c")), 404)
    problem(post("/mcp/flows/other", **named), 409)
    problem(post(flowcall_conversation_id="c" * 300), 422)
    problem(bank.engines[0].get(f"/mcp/flows/{bank.flow}"), 405)
