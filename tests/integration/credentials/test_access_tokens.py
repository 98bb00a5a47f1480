"""`oauth2` connections, against a provider that accepts each refresh token once."""

import threading

import pytest

import flowcall
from tests.integration.credentials.conftest import fetching
from tests.support.authoring import new_id
from tests.support.http import ok, serve_api
from tests.support.projects import Projects
from tests.support.queue import inline
from tests.support.upstream import Answer
from tests.support.waiting import wait_for

POST = {"method": "POST"}


def status_of(api, name):
    return ok(api.oncall.get(f"/v1/connections/{name}"))["status"]


def test_a_token_is_reused_hidden_and_renewed_before_it_expires(api, connect, fetch, provider):
    url = f"{provider.upstream.url}/api"
    name = connect(provider.connection(scope="read", params={"audience": "crm"}))
    assert [one[:2] for one in fetch([name], url, url)] == [[200, "Bearer [secret]"]] * 2
    [form] = provider.asked
    assert (form["grant_type"], form["scope"], form["audience"]) == (
        "client_credentials",
        "read",
        "crm",
    )
    assert status_of(api, name)["state"] == "ok"
    provider.lifetime = 0
    connect(provider.connection(), name)
    assert [one[0] for one in fetch([name], url, url)] == [200, 200]
    assert len(provider.asked) == 3


@pytest.mark.parametrize(
    ("options", "challenge", "status"),
    [
        ({}, [], 200),
        (POST, [], 401),
        (POST, [("WWW-Authenticate", 'Bearer error="invalid_token"')], 200),
        ({**POST, "headers": {"Idempotency-Key": "1"}}, [], 200),
    ],
)
def test_after_a_401(connect, fetch, provider, options, challenge, status):
    name, url = connect(provider.connection()), f"{provider.upstream.url}/api"
    fetch([name], url)
    provider.access, provider.challenge = "revoked", challenge
    assert [one[0] for one in fetch([name], [url, options], [url, POST])] == [status, 200]
    assert len(provider.asked) == 2


def test_a_lasting_401_is_tried_twice(connect, fetch, provider, upstream):
    assert fetch([connect(provider.connection())], f"{upstream.url}/x?status=401")[0][0] == 401
    assert [one.path for one in upstream.seen] == ["/token", "/x"] * 2


def test_a_refusal_names_no_secret_and_sends_nothing(api, connect, call, provider, upstream):
    name = connect(provider.connection(refreshToken="a-spent-refresh-token"))
    [message] = call(fetching([name], [f"{upstream.url}/api", POST]))["response"]
    status = status_of(api, name)
    assert status["state"] == "failed"
    for text in (message, status["detail"]):
        assert "invalid_grant" in text
        assert provider.secret not in text
        assert "a-spent" not in text
    assert [one.path for one in upstream.seen] == ["/token"]


def test_the_token_url_passes_the_egress_guard(provider, upstream):
    with flowcall.Runner(connections={"c": provider.connection()}) as runner:
        [message] = runner.call(fetching(["c"], upstream.url)).response
    assert "got no access token" in message
    assert "FLOWCALL_ALLOW_PRIVATE" in message
    assert upstream.seen == []


def test_a_successor_outlives_a_cancel_and_the_same_file(api, connect, fetch, provider):
    written, url = provider.connection(refreshToken=provider.first), f"{provider.upstream.url}/api"
    name, call_id = connect(written), new_id()
    provider.gate.clear()
    ok(api.engine.post("/v1/calls?wait=false", json=fetching([name], url, id=call_id)), 202)
    wait_for(lambda: provider.asked)
    assert status_of(api, name)["state"] == "renewing"
    ok(api.engine.delete(f"/v1/calls/{call_id}"))
    assert ok(api.engine.get(f"/v1/calls/{call_id}"))["error"]["code"] == "cancelled"
    provider.gate.set()
    wait_for(lambda: status_of(api, name)["state"] == "ok")
    for again in (written, provider.connection(refreshToken=provider.first, scope="more")):
        connect(again, name)
        provider.access = "revoked"
        assert fetch([name], url)[0][0] == 200
    assert len({form["refresh_token"] for form in provider.asked}) == len(provider.asked) == 3


def test_workers_share_one_renewal_and_a_death_in_the_window_shows(deployment, provider, upstream):
    url = f"{upstream.url}/api"
    workers = [deployment.start_worker(concurrency=2, lease=30, wait=False) for _ in range(2)]
    with serve_api(deployment) as api, deployment.client() as client:
        for worker in workers:
            worker.wait_until_started()
        for name, more in (("plain", {}), ("rotating", {"refreshToken": provider.first})):
            ok(api.author.put(f"/v1/connections/{name}", json=provider.connection(**more)), 201)
            provider.gate.clear()
            provider.asked.clear()
            ids = [client.submit(fetching([name], url)) for _ in range(4)]
            wait_for(lambda: deployment.redis.zcard("flowcall:leases:flowcall") == 4)
            provider.gate.set()
            assert [client.result(one, timeout=60).response[0][0] for one in ids] == [200] * 4
            assert len(provider.asked) == 1

        provider.access = "revoked"
        provider.gate.clear()
        client.submit(fetching(["rotating"], url))
        wait_for(lambda: len(provider.asked) == 2)
        for worker in workers:
            worker.kill()
        provider.gate.set()
        # As if the dead worker's lease on the grant had run out.
        deployment.redis.delete(*deployment.redis.keys("flowcall:grant-lease:*"))
        deployment.redis.hincrby("flowcall:connection:1:rotating", "state_at", -30_000)
        assert status_of(api, "rotating")["state"] == "interrupted"
        deployment.start_worker(lease=30)
        assert "set a new one" in client.call(fetching(["rotating"], url)).response[0]
        assert "A renewal was interrupted" in status_of(api, "rotating")["detail"]


def test_a_deleted_projects_renewal_is_dropped_and_holds_up_no_new_project(api, upstream):
    answer = threading.Event()
    upstream.routes["/token"] = lambda _: Answer(answer.wait(60))
    auth = {"type": "oauth2", "tokenUrl": f"{upstream.url}/token", "clientId": "id"}
    written = {"hosts": [upstream.url], "auth": {**auth, "refreshToken": "a-refresh-token"}}
    with Projects(api) as projects:
        member = projects.member(name := projects.add())
        ok(member.put("/v1/connections/crm", json=written), 201)
        ok(member.post("/v1/calls?wait=false", json=fetching(["crm"], upstream.url)), 202)
        wait_for(lambda: upstream.seen)
        ok(api.admin.delete(f"/v1/projects/{name}"), 204)
        worker = api.deployment.workers[0]
        worker.wait_for_events("project deleted", project=name)
        # The token request would time out only after 15 s.
        ok(projects.member(projects.add()).post("/v1/calls?timeout=10", json=inline("")))
    answer.set()
