"""Drafts and versions over HTTP."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from flowcall.contract.definition import parse_definition
from flowcall.exceptions import ConflictError
from flowcall_helpers import read_types
from tests.support.authoring import Function, changes_of, new_id, written
from tests.support.http import ok, problem


def answering(value):
    return f"return {{ response: {value} }};"


def test_a_draft_is_read_back_listed_and_not_called(api):
    function = Function(api, answering(1), description="Počet 📦")
    response = api.author.get(function.url)
    draft = ok(response)
    assert draft["definition"] == written(answering(1), description="Počet 📦", id=function.id)
    assert response.headers["etag"] == draft["etag"] == function.saved["etag"]
    assert (draft["published"], draft["unpublished"]) == (None, True)
    assert draft["savedBy"] == ok(api.author.get("/v1/me"))["name"]
    del draft["definition"]
    assert draft in ok(api.oncall.get("/v1/functions"))["functions"]
    assert function.call()["error"]["code"] == "function_not_found"
    assert function.read("/versions") == {"versions": [], "next": None}


def test_of_edits_made_on_one_draft_only_one_is_saved(api):
    function = Function(api, answering(0))
    guard = {"if-match": function.saved["etag"]}
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda n: function.put(answering(n), guard), range(1, 7)))
    assert sorted(answer.status_code for answer in answers) == [200] + [412] * 5
    [kept] = [answer.json() for answer in answers if answer.is_success]
    assert function.read()["definition"] == kept["definition"]
    problem(api.author.post(f"{function.url}/publish", headers=guard), 412)
    problem(api.author.delete(function.url, headers=guard), 412)
    ok(function.put(answering(7), {"if-match": f'"other", W/{kept["etag"]}'}))


def test_guards_on_whether_a_function_exists(api):
    function = Function(api)
    problem(function.put(answering(1), {"if-match": "*"}), 412)
    ok(function.put(answering(1), {"if-none-match": "*"}), 201)
    problem(function.put(answering(2), {"if-none-match": "*"}), 412)
    problem(function.put(answering(2), {"if-match": "nonsense"}), 412)


def test_a_syntax_error_is_saved_with_its_line_and_not_published(api):
    function = Function(api, "const a = 1;\nconst b = ;")
    [found] = function.saved["problems"]
    assert (found["code"], found["line"], found["column"]) == ("syntax_error", 2, 11)
    assert ok(function.post("check"))["problems"] == [found]
    assert ok(function.post("check", definition=written(answering(1))))["problems"] == []
    refusal = problem(function.post("publish"), 422)
    assert (refusal["code"], refusal["problems"]) == ("syntax_error", [found])
    assert function.read()["published"] is None


def test_warnings_name_their_place_and_do_not_stop_publishing(api):
    function = Function(
        api,
        "if (parameters.n) return { event: 'Found' };\nreturn { event: 'Fuond' };",
        emittedEvents=["Found"],
        parameters={"properties": {"n": {"type": "integer", "default": "many"}}},
    )
    event, default = function.saved["problems"]
    assert function.saved["emittedEvents"] == ["Found"]
    assert (event["code"], event["name"], event["line"]) == ("undeclared_event", "Fuond", 2)
    assert default["path"] == ["parameters", "properties", "n", "default"]
    assert function.publish()["problems"] == [event, default]


@pytest.mark.parametrize(
    ("body", "path"),
    [
        (written("", emitedEvents=[]), ["emitedEvents"]),
        (written("", id="another"), ["id"]),
        ({"name": "no source"}, ["source"]),
        ([], []),
    ],
)
def test_what_is_no_definition_is_refused_and_changes_nothing(api, body, path):
    function = Function(api, answering(1))
    [error] = problem(api.author.put(function.url, json=body), 422)["errors"]
    assert error["path"] == path
    assert function.read()["etag"] == function.saved["etag"]


def test_publishing_runs_the_saved_tests_first(api):
    tests = [{"name": "is one", "expect": {"response": 1}}]
    function = Function(api, answering(1), tests=tests)
    assert [test["passed"] for test in function.publish()["tests"]] == [True]
    ok(function.put(answering(2), tests=tests))
    refusal = problem(function.post("publish"), 422)
    assert refusal["code"] == "tests_failed"
    assert refusal["tests"][0]["problems"] == ["response: expected 1, got 2"]
    assert function.call()["response"] == 1


def test_what_was_tested_is_not_published_if_the_draft_has_moved_on(api):
    function = Function(api, answering(1))
    tested = parse_definition(function.saved["definition"])
    ok(function.put(answering(2)))
    with pytest.raises(ConflictError, match="changed while it was being tested"):
        api.deployment.publish(tested, from_draft=True)
    assert function.read()["published"] is None


def test_versions_are_immutable_and_the_same_content_adds_none(api):
    function = Function(api)
    assert [function.publish(answering(n))["version"] for n in (1, 1, 2, 3)] == [1, 1, 2, 3]
    again = function.publish()
    assert (again["version"], again["changed"], function.read()["unpublished"]) == (3, False, False)
    assert function.read("/versions/1")["definition"]["source"] == answering(1)
    assert function.call(function=f"{function.id}@2")["response"] == 2
    page = function.read("/versions?limit=2")
    assert [(one["version"], one["published"]) for one in page["versions"]] == [
        (3, True),
        (2, False),
    ]
    rest = function.read(f"/versions?before={page['next']}")
    assert ([one["version"] for one in rest["versions"]], rest["next"]) == ([1], None)
    problem(api.author.get(f"{function.url}/versions/4"), 404)


def test_each_rollback_goes_further_back_and_skips_what_was_rolled_back(api):
    function = Function(api)
    function.publish(answering(1))
    function.publish(answering(2))
    assert ok(function.post("rollback"))["version"] == 1
    function.publish(answering(3))
    function.publish(answering(4))
    assert [ok(api.author.post(f"{function.url}/rollback"))["version"] for _ in "ab"] == [3, 1]
    problem(function.post("rollback"), 409)
    problem(function.post("rollback", version=9), 404)
    assert ok(function.post("rollback", version=2))["previous"] == 1
    assert function.call()["response"] == 2
    assert function.read()["definition"]["source"] == answering(4)


def test_a_deleted_function_keeps_its_versions_and_their_numbers(api):
    function = Function(api)
    function.publish(answering(1))
    ok(api.author.delete(function.url), 204)
    problem(api.author.get(function.url), 404)
    assert function.id not in api.author.get("/v1/functions").text
    assert function.call()["error"]["code"] == "function_not_found"
    assert ok(function.post("rollback"))["version"] == 1
    assert function.read()["definition"]["source"] == answering(1)
    assert function.publish(answering(2))["version"] == 2


def test_every_change_that_callers_notice_is_logged_once_with_who_and_when(api):
    function = Function(api)
    for value in (1, 2, 2):
        function.publish(answering(value))
    ok(function.post("rollback"))
    disabling = [ok(api.oncall.post(f"{function.url}/disable"))["changed"] for _ in "ab"]
    assert disabling == [True, False]
    assert function.call()["error"]["code"] == "disabled"
    assert function.test(parameters={})["result"]["response"] == 2
    ok(function.post("enable"))
    assert function.call()["response"] == 1
    ok(api.admin.delete(function.url), 204)
    changes = changes_of(api, function.id)
    assert [(one["action"], one["who"].partition(":")[0], one["detail"]) for one in changes] == [
        ("publish", "author", {"version": 1, "previous": None}),
        ("publish", "author", {"version": 2, "previous": 1}),
        ("rollback", "author", {"version": 1, "previous": 2}),
        ("disable", "oncall", {}),
        ("enable", "author", {}),
        ("delete", "admin", {}),
    ]
    assert datetime.fromisoformat(changes[0]["at"]) < datetime.fromisoformat(changes[-1]["at"])


@pytest.mark.parametrize("action", ["check", "test", "publish", "rollback", "disable", "enable"])
def test_an_unknown_function_is_a_404(api, action):
    problem(api.author.post(f"/v1/functions/{new_id()}/{action}"), 404)


def test_the_helpers_come_as_a_reference_and_as_types(api):
    helpers = ok(api.author.get("/v1/helpers"))
    sections = helpers["reference"]["sections"]
    assert "fetch" in [entry["name"] for section in sections for entry in section["entries"]]
    assert helpers["types"] == read_types()


def test_a_wrong_expect_that_is_written_out_stops_publishing(api):
    options = [
        'expect: { type: "number", minimum: -5, title: `How much`, examples: ["\\ud800"] }',
        'expect: { type: "number", minimum: parameters.least, maximum: 5 }',
        'expect: { type: "bool" }',
        'expect: { type: "number", minimum: 5, maximum: -5 }',
        'expect: { type: "string", pattern: /^[0-9]+$/ }',
        'expect: { type: "string", format: "date" }, timeZone: "Europe/Londn"',
    ]
    function = Function(api, "\n".join(f'await reply("?", {{ {one} }});' for one in options))
    found = [(one["code"], one["severity"], one["line"]) for one in function.saved["problems"]]
    assert found == [("invalid_expect", "error", line) for line in (3, 4, 5, 6)]
