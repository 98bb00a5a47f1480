"""How a test run becomes a saved test: its queries, its secrets, and code that has changed."""

import time

import pytest

from tests.support.authoring import Function, new_id, written
from tests.support.http import ok, problem
from tests.support.upstream import Answer


def made(api, job, **body):
    return ok(api.author.post(f"/v1/jobs/{job['id']}/replay", json={"testName": "t", **body}))


def problems_on(function, source, test, **declared):
    [verdict] = function.test(definition=written(source, tests=[test], **declared))["tests"]
    return verdict["problems"]


def test_a_mock_has_the_query_but_for_what_changes_by_itself(api, upstream):
    upstream.routes["/find"] = Answer({"name": "Ada"})
    source = f"""
    const day = new Date().toISOString().slice(0, 10);
    const query = new URLSearchParams({{ phone: "+47 555", day, n: Math.random() }});
    await fetch("{upstream.url}/find");
    const found = await (await fetch("{upstream.url}/find?" + query)).json();
    return {{ response: {{ ...found, day }} }};
    """
    function = Function(api, source)
    answer = made(api, function.test(parameters={})["result"])
    test = answer["test"]
    urls = [mock["url"].removeprefix(upstream.url) for mock in test["mocks"]]
    assert urls == ["/find?", "/find?phone=%2B47+555&day=*&n=*"]
    assert test["expect"]["response"] == {"name": "Ada"}
    assert problems_on(function, source, test) == []
    wrong = problems_on(function, source.replace("+47 555", "556"), test)
    assert wrong[0].startswith(f"no mock answers GET {upstream.url}/find?phone=556&")


def test_requests_that_overtook_each_other_keep_their_own_answers(api, upstream):
    source = f"""
    const ask = async (who, wait) => {{
      await fetch(`{upstream.url}/wait?delay=${{wait}}`);
      return (await (await fetch(`{upstream.url}/echo?who=${{who}}`)).json()).target;
    }};
    return {{ response: await Promise.all([ask("a", 0.3), ask("b", 0)]) }};
    """
    test = made(api, Function(api, source).test(parameters={})["result"])["test"]
    assert test["expect"]["response"] == ["/echo?who=a", "/echo?who=b"]


@pytest.mark.parametrize("fix", [("amont", "amount"), ("v=1", "v=2")])
def test_a_fix_may_change_what_a_request_holds(api, upstream, fix):
    upstream.routes["/pay"] = Answer({"id": "p1"})
    broken = f"""
    const paid = await fetch("{upstream.url}/pay?v=1", {{ method: "POST", body: "amont=5" }});
    return {{ response: (await paid.json()).payment.id }};
    """
    fixed = broken.replace(*fix).replace(".payment", "")
    function = Function(api, broken)
    job = function.test(parameters={})["result"]
    ok(function.put(fixed))
    answer = made(api, job, draft=True, save=True)
    assert answer["saved"]
    expect = dict(answer["test"]["expect"])
    [request] = expect.pop("requests")
    assert fix[1] in (request["body"].partition("=")[0], f"v={request['query']['v']}")
    assert expect == {"status": "ok", "event": None, "response": "p1"}
    assert "does not ask exactly what the job did" in answer["testNotes"][0]
    assert function.test()["passed"]
    assert problems_on(function, broken, answer["test"])
    assert len(upstream.seen) == 1


def test_unsafe_requests_are_expected_but_for_what_changes_by_itself(api, upstream):
    upstream.routes["/token"] = Answer({"access_token": "a-token-of-theirs"})
    declared = {"staticParameters": {"properties": {"key": {"secret": True}}}}
    source = f"""
    const {{ key }} = staticParameters, url = "{upstream.url}";
    const token = await oauth.token({{ tokenUrl: url + "/token", clientId: "c", clientSecret: key }});
    await fetch(url + "/echo?who=a");
    await fetch(`${{url}}/echo?key=${{key}}&v=1`, {{
      method: "POST",
      headers: {{ authorization: token, "idempotency-key": call.idempotencyKey, "x-sdk": "1.2" }},
      body: JSON.stringify({{ to: "Ada", at: Date.now(), ids: [7, crypto.randomUUID()], key }}),
    }});
    await fetch(url + "/echo", {{ method: "PUT", body: `<a>1</a><at>${{Date.now()}}</at>` }});
    """
    function = Function(api, source, **declared)
    job = function.test(staticParameters={"key": "the-real-key"})["result"]
    test, echo = made(api, job)["test"], f"{upstream.url}/echo"
    assert test["expect"]["requests"] == [
        {"method": "POST", "url": f"{upstream.url}/token"},
        {"method": "GET", "url": echo},
        {
            "method": "POST",
            "url": echo,
            "query": {"key": "*", "v": "1"},
            "headers": {"authorization": "*", "idempotency-key": "*"},
            "body": {"to": "Ada", "at": "*", "ids": [7, "*"], "key": "*"},
        },
        {"method": "PUT", "url": echo, "body": "<a>1</a><at>*</at>"},
    ]
    assert problems_on(function, source, test, **declared) == []
    assert problems_on(function, source.replace("Ada", "Bo"), test, **declared) == [
        f'requests[2] (POST {echo}): body.to: expected "Ada", got "Bo"'
    ]


def test_requests_that_depend_on_the_day_are_left_unchecked_with_a_note(api, upstream):
    source = f"""
    const send = () => fetch("{upstream.url}/echo", {{ method: "POST" }});
    await send();
    if (Date.now() > {round(time.time()) + 100 * 86_400}_000) await send();
    """
    answer = made(api, Function(api, source).test(parameters={})["result"])
    assert "requests" not in answer["test"]["expect"]
    assert "does not check the requests" in answer["testNotes"][0]


def test_an_unused_mock_warns_in_a_verdict_and_at_publishing(api):
    tests = [{"name": "t", "mocks": [{"url": "https://sms.example.com/*"}]}]
    function, warning = Function(api), "mocks[0] (https://sms.example.com/*) was never used"
    [found] = function.publish("return {}", tests=tests)["problems"]
    [verdict] = function.test()["tests"]
    assert (verdict["passed"], verdict["warnings"]) == (True, [warning])
    assert (found["code"], found["message"]) == ("unused_mock", f'in the test "t", {warning}')


SECRETS = {"card": "4242 4242 4242 4242", "cvc": 737, "born": "1984-06-21"}
PAYING = {
    "parameters": {
        "properties": {
            "card": {"type": "string", "pattern": r"^[\d ]{19}$", "secret": True},
            "cvc": {"type": "integer", "minimum": 100, "secret": True},
            "born": {"type": "string", "format": "date", "secret": True},
        }
    },
    "checkFormats": True,
}


@pytest.mark.parametrize("mocked", [False, True])
def test_a_run_with_secret_parameters_and_answers_becomes_a_test_without_them(
    api, upstream, mocked
):
    body = {"card": SECRETS["card"], "owner": "Ada"}
    upstream.routes["/cards"] = Answer(body)
    source = f"""
    const {{ card, cvc }} = parameters;
    const found = await (await fetch(`{upstream.url}/cards?n=${{card}}&cvc=${{cvc}}&v=1`)).json();
    const pin = await reply("Your PIN?", {{ secret: true }});
    if (found.card !== card || !/^\\d{{6}}$/.test(pin)) throw new Error("refused");
    return {{ response: found.owner }};
    """
    function = Function(api, source, **PAYING)
    if mocked:
        mocks = [{"url": "*", "body": body}]
        job = function.test(parameters=SECRETS, mocks=mocks, answers=["918273"])["result"]
    else:
        memory = function.test(parameters=SECRETS)["result"]["memory"]
        job = function.test(resume={"memory": memory, "text": "918273"})["result"]
    answer = made(api, job, save=True)
    card = "0000 0000 0000 0000"
    url = f"{upstream.url}/cards?n=*&cvc=*&v=1"
    assert answer["test"] == {
        "name": "t",
        "parameters": {"card": card, "cvc": 100, "born": "2000-01-01"},
        "mocks": [{"method": "GET", "url": url, "status": 200, "body": {**body, "card": card}}],
        "answers": ["000000"],
        "expect": {"status": "ok", "event": None, "response": "Ada"},
    }
    assert answer["saved"]
    assert function.test()["passed"]
    other = written(source.replace("found.owner", "pin.length"), **PAYING)
    assert made(api, job, definition=other)["test"]["expect"]["response"] == 6
    assert "secret" in problem(api.author.post(f"/v1/jobs/{job['id']}/replay"), 409)["detail"]


def test_a_real_call_with_a_secret_keeps_nothing_to_make_a_test_of(api):
    function = Function(api)
    function.publish("return {}", **PAYING)
    job = function.call(parameters=SECRETS)
    refusal = api.oncall.post(f"/v1/jobs/{job['id']}/replay", json={"testName": "t"})
    assert "secret parameter" in problem(refusal, 409)["detail"]


def test_a_static_parameter_that_is_set_as_secret_is_masked_whatever_declares_it(api):
    function, flow, name = Function(api), new_id(), new_id()
    source = f"return {{ response: staticParameters.{name} }}"
    function.publish(source, staticParameters={"properties": {name: {"type": "string"}}})
    path = f"/v1/flows/{flow}/static-parameters"
    ok(api.author.put(path, json={name: "plain-at-first"}))
    assert function.call(flowId=flow)["response"] == "plain-at-first"
    listed = ok(api.author.put(path, params={"secret": True}, json={name: "sk-live-12345"}))
    assert listed["parameters"] == {name: {"secret": True}}
    assert function.call(flowId=flow)["response"] == "[secret]"
    assert function.test(flowId=flow)["result"]["response"] == "[secret]"
