"""Replaying a job over HTTP, and making a saved test of it."""

import pytest

from tests.support.authoring import Function, changes_of, new_id, set_static, written
from tests.support.http import ok, problem
from tests.support.upstream import Answer

SECRET = "sk-live-77aa01bc9d"
DECLARED = {
    "parameters": {"properties": {"id": {"type": "integer"}}},
    "staticParameters": {
        "properties": {"shopUrl": {"type": "string"}, "shopKey": {"type": "string", "secret": True}}
    },
}
ASK = """const { shopUrl, shopKey } = staticParameters;
const order = await (await fetch(`${shopUrl}/order?id=${parameters.id}&key=${shopKey}`)).json();
"""
BROKEN, FIXED = (ASK + f"return {{ response: order.{path} }};" for path in ("cost.net", "total"))


def replay(api, job, **body):
    asker = api.admin if "definition" in body else api.oncall
    return ok(asker.post(f"/v1/jobs/{job['id']}/replay", json=body))


@pytest.fixture
def run(api, upstream):
    """Publishes a source and calls it. Gives the function and the result."""

    def run(source, **declare):
        function, flow = Function(api), new_id()
        order = {"total": 5, "echo": SECRET, "card": "4242424242424242"}
        upstream.routes["/order"] = Answer(order, headers=[("set-cookie", "session=1")])
        set_static(api, flow, {"shopUrl": upstream.url, "shopKey": SECRET})
        function.publish(source, **{**DECLARED, **declare})
        job = function.call(parameters={"id": 7}, flowId=flow)
        # The replay must use the values that the job had.
        set_static(api, flow, {"shopUrl": f"{upstream.url}/moved", "shopKey": "sk-rotated-000"})
        upstream.seen.clear()
        return function, job

    yield run
    assert upstream.seen == []


def test_another_exception_is_another_ending(api, run):
    _, job = run(ASK + "throw new Error(`refused ${staticParameters.shopKey}`)")
    assert replay(api, job)["same"]
    other = written(ASK + "throw new Error('another')", **DECLARED)
    assert not replay(api, job, definition=other)["same"]


def test_a_request_that_got_no_answer_does_not_hide_how_a_replay_ends(api, run, upstream):
    upstream.routes["/pay"] = Answer(reset=True)
    source = "await fetch(`${staticParameters.shopUrl}/pay`, { method: 'POST' });"
    _, job = run(source)
    assert job["error"]["code"] == "outcome_unknown"
    own = replay(api, job, testName="no answer")
    assert (own["same"], own["result"]["error"]["code"]) == (True, "exception")
    assert "taken effect" not in own["result"]["error"]["message"]
    assert (own["test"]["expect"]["error"], own["testProblems"]) == (
        {"code": "outcome_unknown"},
        [],
    )
    broken = replay(api, job, definition=written(source + "}", **DECLARED))
    assert (broken["same"], broken["result"]["error"]["code"]) == (False, "syntax_error")


@pytest.mark.parametrize("ending", ["throw new Error(VALUE)", "return { response: VALUE }"])
def test_a_value_that_has_become_secret_is_the_same_ending(api, ending):
    function, flow, name = Function(api), new_id(), new_id()
    set_static(api, flow, {name: "plain-then-secret"})
    source = ending.replace("VALUE", f"staticParameters['{name}']")
    function.publish(source, staticParameters={"properties": {name: {"type": "string"}}})
    job = function.call(flowId=flow)
    secret = {"properties": {name: {"type": "string", "secret": True}}}
    Function(api).publish("return {}", staticParameters=secret)
    answer = replay(api, job)
    assert "[secret]" in str(answer["result"])
    assert answer["same"]


def test_a_job_replays_on_its_own_code_a_version_the_draft_or_an_unsaved_definition(api, run):
    function, job = run(BROKEN)
    function.publish(FIXED, **DECLARED)
    ok(function.put(ASK + "return { response: 'draft' }", **DECLARED))
    own = ok(api.oncall.post(f"/v1/jobs/{job['id']}/replay"))
    assert (own["same"], own["divergence"]) == (True, None)
    assert (own["result"]["error"]["line"], own["result"]["function"]["version"]) == (3, 1)
    unsaved = written(ASK + "return { response: 'unsaved' }", **DECLARED)
    others = [
        replay(api, job, **choice)
        for choice in ({"version": 2}, {"draft": True}, {"definition": unsaved})
    ]
    assert [other["result"]["response"] for other in others] == [5, "draft", "unsaved"]
    assert {(other["same"], other["divergence"]) for other in others} == {(False, None)}
    assert len(ok(api.oncall.get("/v1/jobs", params={"function": function.id}))["jobs"]) == 1


def test_on_call_cannot_run_code_of_its_own_beside_a_secret(api, run):
    _, job = run(FIXED)
    telling = written("return { response: [...staticParameters.shopKey] };", **DECLARED)
    answer = api.oncall.post(f"/v1/jobs/{job['id']}/replay", json={"definition": telling})
    assert "draft" in problem(answer, 403)["detail"]


def test_the_first_divergence_is_named_and_the_new_request_stays(api, run, upstream):
    _, job = run(FIXED)
    source = f"await fetch('{upstream.url}/refund', {{ method: 'POST' }});"
    divergence = replay(api, job, definition=written(source))["divergence"]
    assert f"POST {upstream.url}/refund" in divergence
    assert f"GET {upstream.url}/order" in divergence


def test_a_failed_job_becomes_a_masked_test_that_guards_its_fix(api, run, upstream):
    function, job = run(BROKEN)
    ok(function.put(FIXED, **DECLARED))
    asked = {"draft": True, "testName": "order without a cost"}
    shown = replay(api, job, **asked)
    order = {"total": 5, "echo": "[secret]", "card": "4242424242424242"}
    url = f"{upstream.url}/order?id=7&key=*"
    assert shown["test"] == {
        "name": "order without a cost",
        "parameters": {"id": 7},
        "staticParameters": {"shopUrl": upstream.url, "shopKey": "[secret]"},
        "mocks": [{"method": "GET", "url": url, "status": 200, "body": order}],
        "expect": {"status": "ok", "event": None, "response": 5},
    }
    assert "tests" not in function.read()["definition"]
    assert replay(api, job, **asked, save=True)["saved"]
    assert changes_of(api, function.id)[-1]["action"] == "add-test"
    problem(api.oncall.post(f"/v1/jobs/{job['id']}/replay", json={**asked, "save": True}), 409)
    assert [test["passed"] for test in function.publish()["tests"]] == [True]
    ok(function.put(BROKEN, **DECLARED, tests=[shown["test"]]))
    assert problem(function.post("publish"), 422)["code"] == "tests_failed"


def test_what_the_job_masked_stays_masked_on_other_code(api, run):
    _, job = run(ASK + "mask(order.card);")
    telling = written(ASK + "console.log(order); return { response: order };", **DECLARED)
    answer = replay(api, job, definition=telling, testName="t")
    assert answer["result"]["response"] == {"total": 5, "echo": "[secret]", "card": "[secret]"}
    assert "4242424242424242" not in str(answer)
    assert answer["testProblems"] == []


def test_a_value_that_became_secret_after_the_job_is_masked_and_no_divergence(api, upstream):
    function, flow, name = Function(api), new_id(), new_id()
    source = f"return {{ response: await (await fetch('{upstream.url}/?k=' + staticParameters.{name})).json() }};"
    function.publish(source, staticParameters={"properties": {name: {}}})
    set_static(api, flow, {name: SECRET})
    job = function.call(flowId=flow)
    ok(function.put(source, staticParameters={"properties": {name: {"secret": True}}}))
    answer = replay(api, job, testName="t")
    assert answer["divergence"] is None
    assert answer["result"]["response"]["target"] == "/?k=[secret]"
    assert SECRET not in str(answer)


def test_a_test_leaves_out_what_changes_from_run_to_run(api, run):
    function, job = run(ASK + "return { response: { total: order.total, id: Math.random() } };")
    answer = replay(api, job, testName="t", save=True)
    assert answer["same"]
    assert answer["test"]["expect"]["response"] == {"total": 5}
    assert "response.id" in answer["testNotes"][0]
    assert function.test()["passed"]


def test_a_test_that_would_fail_is_not_saved(api, run):
    function, job = run(ASK + "if (!shopKey.startsWith('sk-')) throw new Error('no key');")
    answer = replay(api, job, testName="t", save=True)
    assert not answer["saved"]
    assert "no key" in answer["testProblems"][0]
    assert "tests" not in function.read()["definition"]


def test_tokens_failures_secret_urls_and_answers_become_mocks(api, upstream):
    upstream.routes["/token"] = Answer({"access_token": "token-0123456789"})
    upstream.routes["/hook/T0K3N-9876"] = Answer("ok")
    upstream.routes["/down"] = Answer(reset=True)
    source = f"""
    const token = await oauth.token({{ tokenUrl: "{upstream.url}/token", clientId: "a", clientSecret: "b" }});
    const down = await fetch("{upstream.url}/down").catch(() => "down");
    const name = await reply("Your name?");
    const sent = await fetch(staticParameters.hookUrl, {{ method: "POST", body: token }});
    return {{ response: [down, name, sent.status] }};
    """
    function = Function(api, source, staticParameters={"properties": {"hookUrl": {"secret": True}}})
    static = {"staticParameters": {"hookUrl": f"{upstream.url}/hook/T0K3N-9876?wait=1"}}
    memory = function.test(**static)["result"]["memory"]
    job = function.test(**static, resume={"memory": memory, "text": "Ada"})["result"]
    asked = {"testName": "t", "save": True}
    answer = ok(api.author.post(f"/v1/jobs/{job['id']}/replay", json=asked))
    assert (answer["saved"], answer["test"]["answers"]) == (True, ["Ada"])
    assert answer["test"]["expect"]["response"] == ["down", "Ada", 200]
    assert "token-0123456789" not in str(answer)
    assert "T0K3N-9876" not in str(answer)


def test_what_cannot_be_replayed_says_why(api, run):
    _, job = run(FIXED, parameters={"properties": {"id": {"secret": True}}})
    url = f"/v1/jobs/{job['id']}/replay"
    assert "secret parameter" in problem(api.oncall.post(url), 409)["detail"]
    problem(api.author.post(url), 403)
    problem(api.oncall.post(url, json={"draft": True, "version": 1}), 422)
    problem(api.oncall.post(url, json={"save": True}), 422)
    problem(api.oncall.post("/v1/jobs/nobody/replay"), 404)


def test_secret_answers_in_words_become_dummies_that_fit(api):
    source = """
    const ask = (text, expect) => reply(text, { secret: true, expect });
    await ask("PIN?", { type: "string", minLength: 4, maxLength: 4 });
    await ask("Income?", { type: "number" });
    await ask("Born?", { type: "string", format: "date" });
    return { response: "done" };
    """
    function = Function(api, source)
    job = function.test(mocks=[])["result"]
    for text in ("double four oh seven", "ninety thousand", "3rd of March 1985"):
        job = function.test(mocks=[], resume={"memory": job["memory"], "text": text})["result"]
    answer = ok(api.author.post(f"/v1/jobs/{job['id']}/replay", json={"testName": "t"}))
    assert answer["test"]["answers"] == ["0000", "10000", "2000-01-01"]
    assert (answer["test"]["expect"]["response"], answer["testProblems"]) == ("done", [])
