"""What a job's requests sent and got, and how a replay's request differs."""

import json

import pytest

from tests.support.authoring import Function, new_id, set_static
from tests.support.http import ok, problem
from tests.support.upstream import Answer

KEY, TOKEN = 'sk-live-"77aa01bc9d', "session-5f0c1d22e7"
DECLARED = {"staticParameters": {"properties": {"url": {}, "key": {"secret": True}}}}
POST = """const { url, key } = staticParameters;
const post = (path, body) => fetch(url + path, { method: "POST", body: JSON.stringify(body) });
"""
LOG_IN = POST + "const { token } = await (await post('/login', { key })).json();\n"


@pytest.fixture
def publish(api, upstream):
    """Publishes a source, and gives its function and a flow with the static parameters."""
    upstream.routes["/login"] = Answer({"token": TOKEN})
    upstream.routes["/pay"] = lambda seen: Answer({"refused": json.loads(seen.body)}, 402)

    def publish(source, **declare):
        function, flow = Function(api), new_id()
        set_static(api, flow, {"url": upstream.url, "key": KEY})
        function.publish(source, **DECLARED, **declare)
        return function, flow

    return publish


def texts(api, job):
    found = ok(api.oncall.get(f"/v1/jobs/{job['id']}/bodies"))["requests"]
    return [[body and body["text"] for body in (one["sent"], one["answer"])] for one in found]


def test_bodies_are_masked_and_only_for_those_who_may_see_the_job(api, upstream, publish):
    upstream.routes["/image"] = Answer(b"\xff\xfe")
    upstream.routes["/long"] = Answer("x" * 19_990 + KEY + "y" * 10)
    upstream.routes["/token"] = Answer({"access_token": "oauth-token-0123", "expires_in": 60})
    function, flow = publish(
        LOG_IN
        + """mask(token);
        await oauth.token({ tokenUrl: `${url}/token`, clientId: "a", clientSecret: key });
        await Promise.all([1, 2].map((cents) => post("/pay?v=2", { token, cents })));
        await fetch(`${url}/image`);
        await fetch(`${url}/long`);"""
    )
    job = function.call(flowId=flow)
    assert job["error"] is None
    set_static(api, flow, {"key": "sk-rotated-000"})
    upstream.seen.clear()
    refused = '{"refused": {"token": "[secret]", "cents": %d}}'
    assert texts(api, job) == [
        ['{"key":"[secret]"}', '{"token": "[secret]"}'],
        [None, None],
        ['{"token":"[secret]","cents":1}', refused % 1],
        ['{"token":"[secret]","cents":2}', refused % 2],
        [None, None],
        [None, "x" * 19_990 + "[secret]"],
    ]
    route = f"/v1/jobs/{job['id']}/bodies"
    image, long = (one["answer"] for one in ok(api.admin.get(route))["requests"][-2:])
    assert (image["size"], long["size"], long["cut"]) == (2, 20_000 + len(KEY), True)
    assert upstream.seen == []
    for client in (api.author, api.engine):
        problem(client.get(route), 403)
    tried = function.test(flowId=flow)["result"]
    assert ok(api.author.get(f"/v1/jobs/{tried['id']}/bodies"))["requests"]


def test_a_resumed_job_has_the_bodies_of_its_own_requests(api, publish):
    source = "await post('/pay', 1); await post('/pay', await reply('How much?', { address: 'a' }))"
    function, flow = publish(POST + source)
    paused = function.call(flowId=flow)
    resumed = function.call(flowId=flow, resume={"memory": paused["memory"], "text": "ten"})
    assert texts(api, paused) == [["1", '{"refused": 1}']]
    assert texts(api, resumed) == [['"ten"', '{"refused": "ten"}']]


def test_the_record_has_the_start_of_a_bad_answer_even_with_a_secret_parameter(api, publish):
    function, flow = publish(
        LOG_IN + "await post('/pay', parameters.pin); await post('/pay', 'x'.repeat(980) + key)",
        parameters={"properties": {"pin": {"secret": True}}},
    )
    job = function.call(flowId=flow, parameters={"pin": "7391"})
    good, short, long = ok(api.oncall.get(f"/v1/jobs/{job['id']}"))["requests"]
    assert "answer" not in good
    assert short["answer"] == '{"refused": "[secret]"}'
    assert long["answer"].endswith("xx[secret]…")


def test_a_replay_shows_the_request_that_differs_and_says_that_none_was_sent(api, publish):
    source = LOG_IN + "mask(token); await post('/pay', { token, cents: 5 }); throw new Error('no')"
    function, flow = publish(source)
    job = function.call(flowId=flow)
    assert len(job["error"]["sent"]) == 2

    def replay(edited):
        assert function.put(edited, **DECLARED).is_success
        return ok(api.oncall.post(f"/v1/jobs/{job['id']}/replay", json={"draft": True}))

    same = replay(source)
    assert (same["same"], same["changedRequest"]) == (True, None)
    assert "sent" not in same["result"]["error"]
    endless = replay(source.replace("throw", "for (;;); throw"))["result"]["error"]
    assert endless["code"] == "cpu_limit"
    assert "already sent" not in endless["message"]

    # The draft no longer masks the token, and it stays hidden.
    changed = replay(LOG_IN + "await post(`/pay?t=${token}`, { token, cents: 500 })")
    old, new = (changed["changedRequest"][side] for side in ("job", "replay"))
    assert new["url"] == f"{old['url']}?t=[secret]"
    assert old["body"]["text"] == '{"token":"[secret]","cents":5}'
    assert new["body"]["text"] == '{"token":"[secret]","cents":500}'
    added = replay(source.replace("throw", "await post('/refund', 1); throw"))["changedRequest"]
    assert (added["job"], added["replay"]["body"]["text"]) == (None, "1")
