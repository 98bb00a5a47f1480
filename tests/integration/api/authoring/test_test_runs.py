"""Test runs over HTTP: live, mocked, saved and paused."""

import pytest

from tests.support.authoring import Function, new_id, set_static, written
from tests.support.http import ok, problem

FETCH = """
console.log("asking");
const answer = await fetch(`${staticParameters.url}/orders?id=${parameters.id}`);
return { response: await answer.json() };
"""
DECLARED = {
    "parameters": {"properties": {"id": {"type": "integer"}}},
    "staticParameters": {"properties": {"url": {"type": "string"}}},
}
ASKING = 'return { response: `Hello, ${await reply("Your name?")}` };'


def test_a_live_run_uses_the_flows_static_parameters_and_is_a_test_job(api, upstream):
    function, flow = Function(api, FETCH, **DECLARED), new_id()
    set_static(api, flow, {"url": upstream.url})
    run = function.test(parameters={"id": "7"}, flowId=flow, tags={"ticket": "T-1"})
    assert run["passed"]
    assert run["result"]["response"]["target"] == "/orders?id=7"
    assert [line["message"] for line in run["result"]["logs"]] == ["asking"]
    [request] = run["requests"]
    assert (request["url"], request["status"]) == (f"{upstream.url}/orders?id=7", 200)
    assert request["atMs"] >= 0
    assert request["durationMs"] >= 0
    [job] = ok(api.author.get("/v1/jobs", params={"function": function.id}))["jobs"]
    assert (job["id"], job["test"], job["flowId"]) == (run["result"]["id"], True, flow)
    assert job["tags"] == {"ticket": "T-1"}


def test_a_mocked_run_sends_nothing_and_names_requests_with_no_mock(api, upstream):
    function = Function(api, FETCH, **DECLARED)
    inputs = {"parameters": {"id": 7}, "staticParameters": {"url": upstream.url}}
    mocked = function.test(**inputs, mocks=[{"url": "*/orders", "body": {"total": 5}}])
    assert (mocked["passed"], mocked["result"]["response"]) == (True, {"total": 5})
    bare = function.test(**inputs, mocks=[])
    assert (bare["passed"], bare["unmocked"]) == (False, [f"GET {upstream.url}/orders"])
    assert upstream.seen == []


def test_a_run_is_of_the_draft_a_version_or_an_unsaved_definition(api):
    function = Function(api)
    unsaved = {"definition": written("return { response: 'unsaved' }"), "parameters": {}}
    assert function.test(**unsaved)["result"]["response"] == "unsaved"
    problem(api.author.get(function.url), 404)
    function.publish("return { response: 'first' }")
    ok(function.put("return { response: 'draft' }"))
    assert function.test(parameters={})["result"]["response"] == "draft"
    first = function.test(version=1, parameters={})["result"]
    assert (first["response"], first["function"]["version"]) == ("first", 1)


def test_with_no_inputs_the_saved_tests_run(api):
    tests = [
        {"name": "right", "parameters": {"id": 2}, "expect": {"response": 4}},
        {"name": "wrong", "parameters": {"id": 3}, "expect": {"response": 4}},
    ]
    function = Function(api, "return { response: parameters.id * 2 }", **DECLARED, tests=tests)
    every = ok(api.author.post(f"{function.url}/test"))
    assert not every["passed"]
    assert [test["problems"] for test in every["tests"]] == [[], ["response: expected 4, got 6"]]
    one = function.test(tests=["right"])
    assert (one["passed"], len(one["tests"])) == (True, 1)
    assert '"right"' in problem(function.post("test", tests=["rihgt"]), 422)["detail"]
    assert not function.test(definition=written("return {"))["passed"]


@pytest.mark.parametrize("mode", [{}, {"mocks": []}], ids=["live", "mocked"])
def test_a_paused_run_is_resumed_with_an_answer(api, mode):
    function = Function(api, ASKING)
    paused = function.test(parameters={}, **mode)["result"]
    assert (paused["status"], paused["reply"]["text"]) == ("paused", "Your name?")
    resume = {"memory": paused["memory"], "text": "Ada"}
    assert function.test(resume=resume, **mode)["result"]["response"] == "Hello, Ada"
    assert function.test(resume=resume, **mode)["result"]["error"]["code"] == "cannot_resume"
    retried = function.test(resume={**resume, "text": "Bo", "again": True}, **mode)
    assert retried["result"]["response"] == "Hello, Bo"


def test_an_erased_conversation_is_not_resumed_by_a_test_run(api):
    function, conversation = Function(api, ASKING), new_id()
    memory = function.test(conversationId=conversation)["result"]["memory"]
    ok(api.oncall.post("/v1/erasures", json={"conversationId": conversation}))
    run = function.test(conversationId=conversation, resume={"memory": memory, "text": "Ada"})
    assert "erased" in run["result"]["error"]["message"]


@pytest.mark.parametrize(
    ("source", "code", "line"),
    [
        ("\nthrow new Error('no')", "exception", 2),
        ("\n\nreturn )", "syntax_error", 3),
        ("for (;;);", "cpu_limit", 1),
    ],
)
def test_a_failure_is_a_200_with_its_line(api, source, code, line):
    definition = written(source, limits={"timeoutMs": 60_000, "cpuMs": 100})
    run = Function(api).test(definition=definition, parameters={})
    error = run["result"]["error"]
    assert (run["passed"], error["code"], error.get("line")) == (False, code, line)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"paramters": {}}, '"parameters"'),
        ({"answers": ["yes"]}, "mocks"),
        ({"tests": [], "parameters": {}}, "tests"),
        ({"definition": written(""), "version": 1}, "version"),
        ({"definition": {"name": "x"}}, "definition.source"),
        ({"definition": {}}, "definition.source"),
        ({"flowId": ""}, "flowId"),
        ({"mocks": [{}]}, "url"),
    ],
)
def test_a_request_that_makes_no_sense_is_told_why(api, body, named):
    assert named in problem(Function(api, "").post("test", **body), 422)["detail"]


def test_a_mocked_run_can_set_the_clock(api):
    function, now = Function(api, "return { response: new Date().getFullYear() }"), "2041-05-05"
    assert function.test(mocks=[], now=now)["result"]["response"] == 2041
    assert "needs `mocks`" in problem(function.post("test", now=now), 422)["detail"]
    assert "must be a time" in problem(function.post("test", mocks=[], now="May"), 422)["detail"]
