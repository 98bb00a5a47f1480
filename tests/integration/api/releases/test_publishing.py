"""A save is all or nothing, whether of a flow with what it carries or of a whole set."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.authoring import Function, changes_of, new_id, set_static, written
from tests.support.http import ok, problem

STALE = '"' + "0" * 32 + '"'


def answering(number, name="key", **more):
    """A function that declares the static parameter `name` secret."""
    static = {"properties": {name: {"type": "string", "secret": True}}}
    return written(f"return {{ response: {number} }}", staticParameters=static, **more)


def flow_of(*functions, says="hi", **more):
    state = {"response": says, "functions": [*functions]}
    return {"name": "Any name", "start": "a", "states": {"a": state}, **more}


def answer_of(api, function):
    result = ok(api.engine.post("/v1/calls", json={"function": function}))
    return result["response"] or result["error"]["code"]


def registry(api):
    """All that a save can write: every key but those of calls, jobs and workers."""
    redis, kinds = api.deployment.redis, ("function", "drafts", "static", "engine:flow", "changes")
    read = {b"hash": redis.hgetall, b"set": redis.smembers, b"stream": redis.xrange}
    keys = [key for kind in kinds for key in redis.keys(f"flowcall:{kind}*")]
    return {key: read.get(redis.type(key), redis.get)(key) for key in keys}


def test_a_save_that_loses_a_race_leaves_nothing_behind(api):
    name = new_id("flow")
    route = f"/v1/flows/{name}"
    guard = {"if-match": ok(api.author.put(route, json=flow_of()), 201)["etag"]}

    def put(number):
        own = f"{name}_{number}"
        carried = {"functions": [answering(1, own, id=own)], "staticParameters": {own: "x"}}
        flow = {**flow_of(own, says=own), **carried}
        return api.author.put(route, json=flow, headers=guard).status_code, own

    with ThreadPoolExecutor(4) as threads:
        (status, winner), *losers = sorted(threads.map(put, range(4)))
    assert (status, answer_of(api, winner)) == (200, 1)
    assert [*ok(api.author.get(f"{route}/static-parameters"))["parameters"]] == [winner]
    for status, loser in losers:
        assert (status, answer_of(api, loser)) == (412, "function_not_found")
        assert loser not in repr(registry(api))


def test_a_flow_whose_static_parameters_do_not_fit_leaves_nothing_behind(api):
    name = new_id("flow")
    set_static(api, name, {"old": "x" * 600_000})
    before = registry(api)
    carried = {"functions": [answering(1, id=name)], "staticParameters": {"new": "x" * 600_000}}
    problem(api.author.put(f"/v1/flows/{name}", json={**flow_of(name), **carried}), 422)
    assert registry(api) == before


def test_a_refused_draft_makes_no_name_secret(api):
    function, before = Function(api), registry(api)
    route, stale = f"/v1/functions/{function.id}", {"if-match": STALE}
    problem(api.author.put(route, json=answering(1, function.id), headers=stale), 412)
    assert registry(api) == before


def whole_set(name):
    """Two functions, a flow that names them, and its static parameters."""
    a, b = f"{name}_a", f"{name}_b"
    return {
        "functions": {
            a: {"definition": answering(1, name), "ifNoneMatch": "*"},
            b: {"definition": answering(2, name)},
        },
        "flows": {name: {"definition": flow_of(a, f"{b}@1")}},
        "staticParameters": {name: {name: "hidden"}},
    }


def test_a_set_is_published_whole_and_sending_it_again_changes_nothing(api):
    name = new_id("set")
    asked = whole_set(name)
    done = ok(api.author.post("/v1/publish", json=asked))
    switches = [(one["id"], one["version"]) for one in done["functions"] + done["flows"]]
    assert switches == [(f"{name}_a", 1), (f"{name}_b", 1), (name, 1)]
    assert done["staticParameters"] == {name: [name]}
    assert [answer_of(api, function) for function in asked["functions"]] == [1, 2]
    assert ok(api.author.get(f"/v1/functions/{name}_a"))["unpublished"] is False
    listed = ok(api.author.get(f"/v1/flows/{name}/static-parameters"))["parameters"]
    assert listed == {name: {"secret": True}}
    assert {one["action"] for one in changes_of(api, name)} == {"save-flow", "static-parameters"}

    del asked["functions"][f"{name}_a"]["ifNoneMatch"]
    again = ok(api.author.post("/v1/publish", json=asked))
    assert [one["changed"] for one in again["functions"] + again["flows"]] == [False] * 3
    assert again["staticParameters"] == {name: []}


FAILING = [{"name": "is three", "expect": {"response": 3}}]


@pytest.mark.parametrize(
    ("part", "last", "status", "code"),
    [
        ("functions", {"definition": answering(2), "ifMatch": STALE}, 412, "precondition_failed"),
        ("functions", {"definition": answering(2, tests=FAILING)}, 422, "tests_failed"),
        ("functions", {"definition": written("return {")}, 422, "syntax_error"),
        ("functions", {"definition": {"name": "no source"}}, 422, "invalid_call"),
        ("flows", {"definition": flow_of(), "ifMatch": STALE}, 412, "precondition_failed"),
        ("flows", {"definition": flow_of("never_published")}, 422, "invalid_flow"),
        ("flows", {"definition": flow_of(staticParameters={"a": 1})}, 422, "invalid_flow"),
        ("staticParameters", {"big": "x" * 1_100_000}, 422, "limit_exceeded"),
    ],
)
def test_a_set_whose_last_part_is_refused_leaves_nothing_behind(api, part, last, status, code):
    name, before = new_id("set"), registry(api)
    asked = whole_set(name)
    asked[part][f"{name}_last"] = last
    refusal = problem(api.author.post("/v1/publish", json=asked), status)
    assert (refusal["code"], f"{name}_last" in refusal["detail"]) == (code, True)
    assert registry(api) == before


def test_a_set_may_be_larger_than_any_other_request(api):
    static = {new_id("flow"): {"text": "x" * 1_000_000} for _ in range(13)}
    problem(api.author.put("/v1/flows/any/static-parameters", json=static), 413)
    done = ok(api.author.post("/v1/publish", json={"staticParameters": static}))
    assert done["staticParameters"] == {flow: ["text"] for flow in static}


def test_a_flow_cannot_name_a_version_that_its_set_does_not_make(api):
    name = new_id("set")
    asked = whole_set(name)
    asked["flows"][name]["definition"] = flow_of(f"{name}_a@2")
    assert problem(api.author.post("/v1/publish", json=asked), 422)["code"] == "invalid_flow"

    ok(api.author.post("/v1/publish", json={"functions": asked["functions"]}))
    del asked["functions"][f"{name}_a"]["ifNoneMatch"]  # it is unchanged, so it stays version 1
    assert problem(api.author.post("/v1/publish", json=asked), 422)["code"] == "invalid_flow"


def test_sets_that_race_keep_each_others_static_parameters(api):
    flows = [new_id("flow"), new_id("flow")]

    def merge(number):
        static = {flow: {f"n{number}": number} for flow in flows}
        ok(api.author.post("/v1/publish", json={"staticParameters": static}))

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(merge, range(6)))
    for flow in flows:
        stored = ok(api.author.get(f"/v1/flows/{flow}/static-parameters"))
        assert (stored["revision"], len(stored["parameters"])) == (6, 6)


def test_the_published_version_is_the_one_that_a_bare_name_calls(api):
    function = Function(api)
    route = f"/v1/functions/{function.id}/versions/published"
    problem(api.oncall.get(route), 404)
    for number in (1, 2):
        function.publish(f"return {{ response: {number} }}")
    ok(function.post("rollback"))
    assert ok(api.oncall.get(route)) == function.read("/versions/1")
    assert answer_of(api, function.id) == 1
