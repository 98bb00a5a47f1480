"""A flow's draft, versions, publish, shares and rollback."""

import random

import pytest

from tests.support.authoring import Function, changes_of, new_id, set_static
from tests.support.http import ok, problem, serve_api
from tests.support.scenarios.flow_releases import StoredFlow, saying


def listed(api, flow, query=""):
    flows = ok(api.author.get(f"/v1/flows{query}"))["flows"]
    return next((one for one in flows if one["id"] == flow.id), None)


def test_callers_get_a_draft_only_once_it_is_published(api):
    flow = StoredFlow(api)
    first = ok(flow.draft(saying("one"), **{"if-none-match": "*"}), 201)
    assert (first["published"], first["unpublished"], first["problems"]) == (None, True, [])
    start = {"start": {"flow": flow.id}}
    problem(api.engine.post(f"/v1/conversations/{flow.id}/steps", json=start), 404)
    problem(api.author.get(flow.url), 404)
    assert (listed(api, flow), flow.read("/versions")["versions"]) == (None, [])
    assert listed(api, flow, "?drafts=true").items() <= first.items()

    done = ok(flow.post("publish", note="The first", commit="abc123", percent=5))
    assert (done["version"], done["previous"], "percent" in done) == (1, None, False)
    second = ok(flow.draft(saying("two"), **{"if-match": first["etag"]}))
    problem(flow.draft(saying("three"), **{"if-match": first["etag"]}), 412)
    problem(api.author.post(f"{flow.url}/publish", headers={"if-match": first["etag"]}), 412)
    assert (flow.greeting(), flow.read()["etag"]) == ("one", first["etag"])
    assert flow.read("/draft") == second
    assert (ok(flow.post("publish"))["version"], flow.greeting()) == (2, "two")
    assert not ok(flow.post("publish"))["changed"]

    new, old = flow.read("/versions")["versions"]
    assert (new["published"], old["note"], old["commit"]) == (True, "The first", "abc123")
    assert old["createdBy"] == ok(api.author.get("/v1/me"))["name"]
    assert flow.read("/versions/1") == {
        **old,
        "fromFile": False,
        "definition": saying("one", id=flow.id),
    }
    assert flow.read("/versions/published")["version"] == 2
    assert flow.read("/versions?limit=1")["next"] == 2
    problem(api.author.get(f"{flow.url}/versions/3"), 404)
    for action in ("publish", "promote", "rollback"):
        problem(flow.post(action, percnet=5), 422)


@pytest.mark.parametrize(
    "odd",
    [{}, {"name": 3, "description": [], "states": {"a": 1}, "tests": 2}, saying("x", start="b")],
)
def test_a_draft_keeps_its_mistakes_but_is_not_published_with_them(api, odd):
    flow = StoredFlow(api, saying("one"))
    saved = ok(flow.draft(odd))
    assert saved["definition"] == {**odd, "id": flow.id}
    assert "error" in {one["severity"] for one in saved["problems"]}
    assert listed(api, flow, "?drafts=true")["unpublished"]
    assert problem(flow.post("publish"), 422)["code"] == "invalid_flow"
    ok(api.author.delete(f"{flow.url}/draft"), 204)
    assert flow.read("/draft")["definition"] == flow.read()["definition"]


def test_a_draft_takes_no_static_parameter_and_no_other_id(api):
    flow = StoredFlow(api)
    for wrong in ({"staticParameters": {"key": "s3cret"}}, {"id": "other"}):
        problem(flow.draft(saying("x", **wrong)), 422)
    problem(api.author.put("/v1/flows/no%20id/draft", json=saying("x")), 422)
    problem(api.author.get(f"{flow.url}/draft"), 404)


def test_a_put_neither_destroys_a_draft_nor_is_undone_by_it(api):
    flow = StoredFlow(api)
    flow.publish(saying("one"))
    flow.put(saying("two"))
    assert flow.read("/draft")["definition"] == flow.read()["definition"]  # it had no edits

    ok(flow.draft(saying("mine")))
    flow.put(saying("three"))
    draft = ok(flow.draft(saying("mine, again")))
    assert (draft["basedOn"], draft["behind"], flow.greeting()) == (2, 3, "three")
    assert problem(flow.post("publish"), 409)["code"] == "draft_behind"
    assert ok(flow.draft(saying("mine, again"), "?basedOn=3"))["behind"] is None
    assert (ok(flow.post("publish"))["version"], flow.greeting()) == (4, "mine, again")


def test_deleting_removes_the_draft_and_an_author_can_restore_a_version(api):
    flow, unpublished = StoredFlow(api, saying("one")), StoredFlow(api)
    flow.publish(saying("two"), percent=50)
    ok(unpublished.draft(saying("never")), 201)
    for one in (flow, unpublished):
        ok(api.author.delete(one.url), 204)
        problem(api.author.get(f"{one.url}/draft"), 404)
        assert listed(api, one, "?drafts=true") is None
    problem(unpublished.post("rollback"), 404)
    problem(flow.post("rollback", "oncall"), 403)
    assert (ok(flow.post("rollback"))["version"], flow.greeting(0, 50)) == (1, "one")


def test_publishing_runs_the_conversation_tests_on_mocks_with_no_secret(api, upstream):
    url, key = new_id("url"), new_id("key")
    function = Function(api)
    function.publish(
        f"const {{ {url}: url, {key}: key }} = staticParameters;"
        "const sure = await reply('Sure?');"
        "const answer = await fetch(url, { method: 'POST', body: key });"
        "return { response: `${sure} ${await answer.text()}` }",
        staticParameters={"properties": {url: {}, key: {"secret": True}}, "required": [url, key]},
    )
    flow = StoredFlow(api)
    set_static(api, flow.id, {url: f"{upstream.url}/pay", key: "a-real-key-QZXJ"})

    def with_test(body):
        steps = []
        for number in ("first", "second"):
            expect = {"result": {"response": f"yes {number}"}, "requests": [{"body": body}]}
            steps += [{"call": function.id}, {"text": "yes", "expect": expect}]
        mocks = [{"url": f"{upstream.url}/pay", "body": one} for one in ("first", "second")]
        test = {"name": "pays twice", "mocks": mocks, "steps": steps}
        return saying("", states={"a": {"functions": [function.id]}}, tests=[test])

    ok(flow.draft(with_test("another")), 201)
    refused = flow.post("publish")
    [failed] = problem(refused, 422)["tests"]
    assert (refused.json()["code"], failed["passed"]) == ("tests_failed", False)
    assert failed["problems"][0].startswith("step 2: requests[0]")
    assert "QZXJ" not in refused.text
    problem(api.author.get(flow.url), 404)
    [passed] = flow.publish(with_test("secret"))["tests"]
    assert (passed["passed"], passed["warnings"], upstream.seen) == (True, [], [])


def test_with_no_worker_a_test_has_not_failed_but_cannot_run(api):
    function = Function(api)
    function.publish("return {}")
    tests = [{"name": "starts", "steps": [{"text": "hi"}]}]
    with serve_api(api.deployment, queue="nobody-serves-it") as alone:
        flow = StoredFlow(alone)
        ok(flow.draft(saying("hi", onStart=[function.id], tests=tests)), 201)
        assert problem(flow.post("publish"), 503)["code"] == "no_worker"


def test_a_share_goes_by_the_conversations_id_until_it_is_promoted(api):
    flow = StoredFlow(api, saying("old"))
    early, _ = flow.start(flow.caller(0, 20))
    assert flow.publish(saying("new"), percent=20)["percent"] == 20
    assert [flow.greeting(19, 20), flow.greeting(20, 21)] == ["new", "old"]
    assert (flow.step(early, text="hi")["response"], flow.read()["version"]) == ("old", 1)
    assert ok(flow.post("publish", percent=40))["version"] == 2
    assert ok(flow.post("publish"))["percent"] == 40
    ok(api.author.put(f"{flow.url}/rollout", json={"percent": 60}))
    assert [flow.greeting(0, 20), flow.greeting(59, 60), flow.greeting(60)] == ["new", "new", "old"]
    rollout = flow.read("/rollout")
    assert (rollout["state"], rollout["new"]["calls"], rollout["old"]["calls"]) == ("running", 3, 3)
    assert rollout == flow.read("/draft")["rollout"]
    assert rollout in ok(api.oncall.get("/v1/rollouts"))["flows"]

    problem(flow.post("promote", "oncall"), 403)
    problem(flow.post("rollback", "oncall", version=2), 403)
    problem(flow.post("promote", version=3), 409)
    assert (ok(flow.post("promote"))["version"], flow.greeting(60)) == (2, "new")
    problem(flow.post("promote"), 409)
    assert ok(flow.post("rollback", "oncall"))["version"] == 1
    actions = {change["action"] for change in changes_of(api, flow.id)}
    assert actions == {"save-flow", "set-share-flow", "promote-flow", "rollback-flow"}


def test_a_rollback_ends_a_roll_out_and_a_put_replaces_one(api):
    flow = StoredFlow(api, saying("zero"), saying("old"))
    flow.publish(saying("new"), percent=50)
    caught, _ = flow.start(flow.caller(0, 50))
    done = ok(flow.post("rollback", "oncall"))
    assert (done["version"], done["previous"], flow.greeting(0, 50)) == (2, 3, "old")
    assert flow.step(caught, text="hi")["response"] == "old"
    problem(flow.post("publish"), 409)  # not to everybody, by a slip
    assert ok(flow.post("publish", percent=50))["version"] == 3
    kept, _ = flow.start(flow.caller(0, 50))
    assert (flow.put(saying("put"))["version"], flow.greeting(0, 50)) == (4, "put")
    assert flow.step(kept, text="hi")["response"] == "new"


@pytest.mark.parametrize("stop", ["a rollback", "the old content"])
def test_a_stop_also_withdraws_the_version_whose_place_the_stopped_one_took(api, stop):
    flow, talks = StoredFlow(api, saying("old")), []
    for text in ("first try", "second try"):
        flow.publish(saying(text), percent=50)
        talks.append(flow.start(flow.caller(0, 50))[0])
    assert flow.step(talks[0], text="hi")["response"] == "first try"
    assert ok(flow.post("rollback")) if stop == "a rollback" else flow.publish(saying("old"))
    assert [flow.step(one, text="hi")["response"] for one in talks] == ["old", "old"]


def test_a_roll_out_whose_steps_fail_stops_by_itself(api):
    sound, broken = Function(api), Function(api)
    sound.publish("return {}")
    broken.publish("throw new Error('broken')")
    flow = StoredFlow(api, saying("old", onStart=[sound.id]))
    flow.publish(saying("new", onStart=[broken.id]), percent=50)
    caught, _ = flow.start(flow.caller(0, 50))
    assert ("old", "old") in ((flow.greeting(50), flow.greeting(0, 50)) for _ in range(29))
    rollout = flow.read("/rollout")
    assert (rollout["state"], rollout["code"]) == ("stopped", "exception")
    assert (rollout["old"]["errors"], rollout["new"]["errors"]) == (0, rollout["new"]["calls"])
    assert flow.step(caught, text="hi")["response"] == "old"
    [stop] = [one for one in changes_of(api, flow.id) if one["action"] == "stop-flow-rollout"]
    assert stop["detail"] == {"version": 2, "why": rollout["why"]}
    stopped = f'flowcall_flow_rollout_stopped{{code="exception",flow="{flow.id}",version="2"}} 1'
    assert stopped in api.oncall.get("/metrics").text
    assert "stopped by itself" in problem(flow.post("rollback"), 409)["detail"]


def test_failures_on_both_sides_stop_nothing(api):
    broken = Function(api)
    broken.publish("throw new Error('the upstream is down')")
    flow = StoredFlow(api, saying("old", onStart=[broken.id]))
    flow.publish(saying("new", onStart=[broken.id]), percent=50)
    for _ in range(20):
        caller, _ = flow.start(flow.caller(50))
        flow.step(caller, text="a step that works")
        assert flow.greeting(0, 50) == "new"


def test_after_any_changes_a_number_means_one_flow_and_rollbacks_retrace_them(api):
    chance, flow = random.Random(19), StoredFlow(api, saying("1"))
    earlier, live, rolling, newest = [], 1, None, 1
    for _ in range(60):
        act = chance.choice(["put", "share", "promote", "rollback", "rollback"])
        if act in ("put", "share"):
            newest += 1
            written = saying(str(newest))
            done = flow.put(written) if act == "put" else flow.publish(written, percent=50)
            assert done["version"] == newest
            rolling = newest
        if act in ("put", "promote") and rolling:
            assert act == "put" or ok(flow.post("promote"))
            earlier, live, rolling = [*earlier, live], rolling, None
        elif act == "rollback":
            assert flow.post("rollback").status_code == (200 if rolling or earlier else 409)
            live, rolling = live if rolling or not earlier else earlier.pop(), None
        assert [flow.greeting(0, 50), flow.greeting(50)] == [str(rolling or live), str(live)]
    for number in range(1, newest + 1):
        assert flow.read(f"/versions/{number}")["definition"] == saying(str(number), id=flow.id)
