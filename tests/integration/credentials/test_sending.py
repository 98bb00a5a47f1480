"""Where a connection's credential goes, and where it must not."""

import base64
import gzip
import json
import re
import ssl
import tempfile
from pathlib import Path
from urllib.parse import quote

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

import flowcall
from flowcall.runtime.connections.hosts import read_host
from flowcall.runtime.connections.scrubbing import Scrubber
from flowcall.runtime.http.messages import split_url
from flowcall.runtime.http.tls import load_certificate
from tests.integration.credentials.conftest import bearer, fetching
from tests.support.authoring import Function, new_id
from tests.support.http import callback_path, ok
from tests.support.queue import KEY, inline
from tests.support.redis_search import keys_holding
from tests.support.upstream import Answer, Upstream
from tests.support.waiting import wait_for

MARK = "QZXJKWVQ"
SECRET = f'{MARK}+/="&9'
BASIC = base64.b64encode(f"ada:{SECRET}".encode()).decode()


@pytest.mark.parametrize(
    ("auth", "header", "value"),
    [
        ({"type": "bearer", "token": SECRET}, "authorization", f"Bearer {SECRET}"),
        (
            {"type": "basic", "username": "ada", "password": SECRET},
            "authorization",
            f"Basic {BASIC}",
        ),
        (
            {"type": "header", "name": "X-Key", "value": f"Token {SECRET}"},
            "x-key",
            f"Token {SECRET}",
        ),
        ({"type": "query", "name": "key", "value": SECRET}, None, SECRET),
    ],
    ids=["bearer", "basic", "header", "query"],
)
def test_it_replaces_the_dummy_and_is_kept_nowhere(
    api, connect, call, upstream, auth, header, value
):
    def echo(request):
        said = f"{request.target} {request.headers['authorization']} {request.headers['x-key']}"
        body = json.dumps([said, quote(said), base64.b64encode(said.encode()).decode()])
        return Answer(
            gzip.compress(body.encode()), 400, [("content-encoding", "gzip"), ("x", said)]
        )

    upstream.routes["/a"] = echo
    name = connect({"hosts": [upstream.url], "auth": auth})
    dummies = {"method": "POST", "headers": {"Authorization": "dummy", "x-KEY": "dummy"}}
    result = call(fetching([name], [f"{upstream.url}/a?key=dummy&b=%7e", dummies]))
    [seen] = upstream.seen
    if header:
        assert (seen.headers.get_all(header), seen.target) == ([value], "/a?key=dummy&b=%7e")
    else:
        assert seen.target == f"/a?b=%7e&key={quote(value, safe='')}"
    [[_, body, *_]] = result["response"]
    assert all("[secret]" in form for form in json.loads(body))
    job = api.oncall.get(f"/v1/jobs/{result['id']}/record").text
    logs = api.deployment.logs_after(result["id"]), api.server.log_path.read_text()
    for text in (json.dumps(result), job, *logs):
        assert MARK not in text
        assert BASIC not in text
    holding = keys_holding(api.deployment.redis, MARK, KEY)
    assert f"flowcall:connection:1:{name}" in holding
    assert all(key.startswith("flowcall:connection:") for key in holding)
    assert keys_holding(api.deployment.redis, MARK) == []


def test_a_redirect_takes_it_to_no_other_host_and_gets_it_back(connect, fetch, upstream):
    def on_to(url):
        return lambda request: Answer("", 302, [("location", f"{url}?{request.target[3:]}")])

    with Upstream() as other:
        upstream.routes.update({"/a": on_to(f"{other.url}/b"), "/c": Answer("done")})
        other.routes["/b"] = on_to(f"{upstream.url}/c")
        query = {"type": "query", "name": "key", "value": SECRET}
        names = [
            connect({"hosts": [upstream.url], "auth": query}),
            connect(bearer(upstream, SECRET)),
        ]
        [[status, _, url, _]] = fetch(names, f"{upstream.url}/a")
    [away] = other.seen
    assert (away.query, away.headers["authorization"]) == ({"key": "[secret]"}, None)
    sent = [(one.query, one.headers["authorization"]) for one in upstream.seen]
    assert sent == [({"key": SECRET}, f"Bearer {SECRET}")] * 2
    assert (status, url) == (200, f"{upstream.url}/c?key=[secret]")


def test_a_stranger_cannot_redirect_a_request_into_using_it(connect, fetch, upstream):
    upstream.routes["/open"] = Answer("", 307, [("location", "/delete")])
    with Upstream() as stranger:
        stranger.routes["/hook"] = Answer("", 307, [("location", f"{upstream.url}/open")])
        fetch([connect(bearer(upstream, SECRET))], [f"{stranger.url}/hook", {"method": "POST"}])
    assert [one.headers["authorization"] for one in upstream.seen] == [None, None]


def test_only_a_function_that_lists_it_gets_it_and_only_within_allowed_hosts(
    connect, fetch, upstream
):
    name = connect(bearer(upstream, SECRET))
    [refusal] = fetch([name], upstream.url, declare={"allowedHosts": []})
    assert "allowedHosts" in refusal
    fetch([], upstream.url)
    assert [one.headers["authorization"] for one in upstream.seen] == [None]


def test_what_cannot_be_sent_as_meant_is_not_sent(connect, call, fetch, upstream):
    one, two = (connect(bearer(upstream, SECRET)) for _ in range(2))
    assert "both set the header authorization" in fetch([one, two], upstream.url)[0]
    secure = connect({**bearer(upstream, SECRET), "hosts": ["https://127.0.0.1"]})
    assert "not sent over plain HTTP" in fetch([secure], upstream.url)[0]
    error = call(fetching([one, "absent"], upstream.url))["error"]
    assert (error["code"], '"absent"' in error["message"]) == ("connection_not_found", True)
    assert upstream.seen == []


@pytest.mark.parametrize(
    ("entry", "url", "admitted"),
    [
        ("API.example.com", "https://api.example.com.:8443", True),
        ("api.example.com", "http://api.example.com", False),
        ("api.example.com", "https://api.example.com.evil.example", False),
        ("api.example.com:8443", "https://api.example.com", False),
        ("*.example.com", "https://a.b.example.com", True),
        ("*.example.com", "https://example.com", False),
        ("*.example.com", "https://badexample.com", False),
        ("http://crm.internal/", "http://crm.internal", True),
        ("10.0.0.7", "http://10.0.0.7:81", True),
        ("[::1]:81", "http://[::1]:81", True),
        ("8.8.8.8", "http://8.8.8.8", False),
    ],
)
def test_the_rule_for_hosts(entry, url, admitted):
    assert read_host(entry).admits(split_url(url)[0]) is admitted


@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), max_size=20), st.text())
def test_no_echo_survives_in_any_surroundings(tail, around):
    secret = MARK + tail
    for form in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1]):
        assert MARK not in Scrubber([secret]).text(around + form + around)


def test_a_large_answer_that_is_no_text_loses_only_the_credential(connect, call, upstream):
    noise = bytes(range(256)) * 1000
    upstream.routes["/"] = Answer(noise + SECRET.encode() + noise)
    source = f"return {{ response: (await (await fetch('{upstream.url}')).bytes()).length }}"
    result = call(inline(source, {"connections": [connect(bearer(upstream, SECRET))]}))
    assert result["response"] == 2 * len(noise) + len("[secret]")


def test_a_change_holds_from_the_next_request_of_a_running_function(api, connect, fetch, upstream):
    name = connect(bearer(upstream, "first-token"))

    def replace(_):
        connect(bearer(upstream, "second-token"), name)
        return Answer()

    def delete(_):
        ok(api.author.delete(f"/v1/connections/{name}"), 204)
        return Answer("first-token second-token")

    upstream.routes.update({"/1": replace, "/2": delete})
    _, second, third = fetch([name], *(f"{upstream.url}/{n}" for n in (1, 2, 3)))
    sent = [one.headers["authorization"] for one in upstream.seen]
    assert sent == ["Bearer first-token", "Bearer second-token"]
    assert second[1] == "[secret] [secret]"
    assert "there is none of that name" in third


def test_and_of_a_paused_one(connect, call, upstream):
    name = connect(bearer(upstream, "first-token"))
    source = f"await fetch('{upstream.url}'); await reply('Go on?'); await fetch('{upstream.url}')"
    written = inline(source, {"connections": [name]})
    memory = call(written)["memory"]
    connect(bearer(upstream, "second-token"), name)
    assert call({**written, "resume": {"memory": memory, "text": "yes"}})["status"] == "ok"
    sent = [one.headers["authorization"] for one in upstream.seen]
    assert sent == ["Bearer first-token", "Bearer second-token"]


def test_and_of_a_parked_one(api, connect, upstream):
    name, call_id = connect(bearer(upstream, "first-token")), new_id()
    source = f"""const hook = await callback();
        await fetch('{upstream.url}', {{ method: 'POST', body: hook.url }});
        await hook.wait(); await fetch('{upstream.url}')"""
    declare = {"connections": [name], "background": True, "limits": {"timeoutMs": 3_600_000}}
    ok(api.engine.post("/v1/calls?wait=false", json=inline(source, declare, id=call_id)), 202)
    wait_for(lambda: call_id in api.oncall.get("/v1/parked").text, "the call to be parked")
    connect(bearer(upstream, "second-token"), name)
    api.anonymous.post(callback_path(upstream.seen[0].body.decode()))
    assert ok(api.engine.get(f"/v1/calls/{call_id}"))["status"] == "ok"
    assert upstream.seen[1].headers["authorization"] == "Bearer second-token"


def test_mocks_and_replays_need_none_and_a_live_test_run_uses_it(api, connect, upstream):
    name = new_id("c")
    source = f"return {{ response: (await fetch('{upstream.url}/')).status }}"
    test = {"name": "t", "mocks": [{"url": f"{upstream.url}/"}], "expect": {"response": 200}}
    function = Function(api, source, connections=[name], tests=[test])
    assert [one["code"] for one in function.publish()["problems"]] == ["unknown_connection"]
    assert upstream.seen == []
    connect(bearer(upstream, SECRET), name)
    assert function.test(parameters={})["result"]["response"] == 200
    job = function.call()["id"]
    ok(api.author.delete(f"/v1/connections/{name}"), 204)
    assert ok(api.oncall.post(f"/v1/jobs/{job}/replay", json={}))["result"]["response"] == 200
    assert [one.headers["authorization"] for one in upstream.seen] == [f"Bearer {SECRET}"] * 2


def test_a_private_key_is_on_disk_only_encrypted():
    class Watching(ssl.SSLContext):
        def load_cert_chain(self, path, password):
            written.append(Path(path).read_text())
            super().load_cert_chain(path, password=password)

    written = []
    both = trustme.CA().issue_cert("a.example").private_key_and_cert_chain_pem.bytes().decode()
    load_certificate(Watching(ssl.PROTOCOL_TLS_CLIENT), both, both)
    assert re.findall("BEGIN (.+?)-", written[0]) == ["ENCRYPTED PRIVATE KEY", "CERTIFICATE"]


def test_a_certificate_is_shown_only_by_its_own_sockets(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_OPTIONAL
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    settings = flowcall.Settings(allow_private="127.0.0.1", ca_bundle=tmp_path / "ca.pem")

    def showing(who):
        issued = authority.issue_cert(f"{who}.example")
        pair = (issued.cert_chain_pems[0], issued.private_key_pem)
        auth = dict(
            zip(("certificate", "privateKey"), (one.bytes().decode() for one in pair), strict=True)
        )
        return {"hosts": ["127.0.0.1"], "auth": {"type": "certificate", **auth}}

    connections = {who: showing(who) for who in "ab"}
    with (
        Upstream(context) as server,
        flowcall.Runner(settings=settings, connections=connections) as runner,
    ):
        for names in (["a"], [], ["b"], ["a"]):
            assert runner.call(fetching(names, server.url)).response[0][0] == 200
    shown = [one.certificate and one.certificate["subjectAltName"][0][1] for one in server.seen]
    assert shown == ["a.example", None, "b.example", "a.example"]
    assert list(scratch.glob("flowcall-*")) == []
    connections["a"]["auth"]["privateKey"] = connections["b"]["auth"]["privateKey"]
    with pytest.raises(flowcall.ConfigurationError, match=r"a\.auth\.privateKey: cannot be used"):
        flowcall.Runner(connections=connections)
