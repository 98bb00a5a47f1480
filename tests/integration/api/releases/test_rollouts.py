"""Rolling a function's version out by share: who gets which, and how a roll-out ends."""

import pytest

from tests.support.authoring import Function, Module, changes_of, new_id, written
from tests.support.http import ok, problem
from tests.support.scenarios.rollouts import OBEDIENT, THROWING, Rolling, answering


def standing(function):
    """Each version's state, oldest first."""
    return [
        "live" if one["published"] else one.get("percent", "withdrawn" * ("withdrawn" in one))
        for one in reversed(function.read("/versions")["versions"])
    ]


def test_a_conversation_stays_on_its_side_and_a_higher_share_moves_nobody_back(api):
    function = Rolling(api, 20)
    assert [function.begun[key] for key in ("version", "previous", "percent")] == [2, 1, 20]
    names = [function.caller(side, percent) for side in ("new", "old") for percent in (20, 60)]
    names += [new_id("c") for _ in range(8)]
    for percent in (20, 60, 5):
        changed = ok(function.post("publish", percent=percent))
        assert (changed["version"], changed["changed"]) == (2, percent != 20)
        got = [function.call(conversationId=name)["response"] for name in names]
        assert got == [2 if function.place(name) < percent else 1 for name in names]
    assert ok(function.post("publish"))["percent"] == 5
    assert standing(function) == ["live", 5]
    assert ok(function.post("promote")) == {
        "id": function.id,
        "version": 2,
        "previous": 1,
        "changed": True,
    }
    assert {function.call(conversationId=name)["response"] for name in names} == {2}
    assert (standing(function), function.read().get("rollout")) == (["", "live"], None)
    changes = changes_of(api, function.id)[1:]
    assert [(one["action"], one["detail"].get("percent")) for one in changes] == [
        ("publish", 20),
        ("publish", 60),
        ("publish", 5),
        ("promote", None),
    ]
    assert ok(function.post("promote", version=2))["changed"] is False
    problem(function.post("promote"), 409)
    assert ok(function.post("rollback"))["version"] == 1


def test_the_share_can_change_while_the_draft_has_moved_on(api):
    function = Rolling(api, 1)
    ok(function.put(answering(3)))
    url = f"{function.url}/rollout"
    problem(api.author.put(url, json={"percent": 50, "version": 3}), 409)
    assert ok(api.author.put(url, json={"percent": 50}))["percent"] == 50
    assert function.call_on("new")["response"] == 2
    assert changes_of(api, function.id)[-1]["detail"] == {"version": 2, "percent": 50}


def test_a_lone_call_goes_by_its_id_and_a_named_version_or_a_test_does_not(api):
    function = Rolling(api)
    new, old = function.caller("new"), function.caller("old")
    assert [function.call(id=name)["response"] for name in (new, old)] == [2, 1]
    assert function.call_on("new", function=f"{function.id}@1")["response"] == 1
    assert function.call_on("old", function=f"{function.id}@2")["response"] == 2
    ok(function.post("publish", percent=99))
    assert {function.call(conversationId=f"test:{n}")["response"] for n in range(3)} == {1}
    ok(function.post("rollback"))
    assert function.call(id=new)["response"] == 2  # a repeat is not run again
    assert function.call(function=f"{function.id}@2")["response"] == 2


def test_a_conversation_is_offered_the_tools_that_its_calls_get(api):
    function = Rolling(api)
    function.roll_out(answering(3), 50, description="the new one")
    for side in ("new", "old", "new"):
        name = function.caller(side)
        tools = ok(api.engine.get("/v1/tools", params={"conversationId": name}))["tools"]
        headers = {"flowcall-conversation-id": name, "accept": "application/json"}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        over_mcp = ok(api.engine.post("/mcp", json=message, headers=headers))["result"]["tools"]
        for listed in ([one["function"] for one in tools], over_mcp):
            [tool] = [one for one in listed if one["name"] == function.id]
            assert (tool.get("description") == "the new one") == (side == "new")
        message |= {"method": "tools/call", "params": {"name": function.id}}
        answer = ok(api.engine.post("/mcp", json=message, headers=headers))["result"]
        assert answer["content"][0]["text"] == ("3" if side == "new" else "1")


def test_a_memory_is_resumed_on_the_version_that_paused(api):
    asking = "await reply('Sure?'); return {{ response: {} }};".format
    function = Rolling(api, new=asking(2), old=asking(1))
    memory = function.call(id=function.caller("new"))["memory"]
    ok(function.post("rollback"))
    assert function.call(resume={"memory": memory, "text": "yes"})["response"] == 2


def test_both_versions_are_counted_side_by_side(api):
    source = "return { response: 2, event: parameters.fail ? `by ${Math.random()}` : 'paid' };"
    function = Rolling(api, new=source, emittedEvents=["paid"])
    for side, parameters in [("new", {}), ("new", {"fail": True}), ("old", {"fail": True})]:
        function.call_on(side, parameters=parameters)
    function.call_on("new", parameters={"fail": []})
    function.call(conversationId="test:1")
    function.test(parameters={})
    new, old = (function.rollout()[side] for side in ("new", "old"))
    assert (new["calls"], new["errors"], new["codes"]) == (3, 1, {"invalid_parameters": 1})
    assert new["events"] == {"paid": 1, "(undeclared)": 1}
    assert (old["calls"], old["codes"], old["events"]) == (1, {"exception": 1}, {})
    assert 0 <= new["latency"]["p50"] <= new["latency"]["max"]
    assert function.rollout() in ok(api.oncall.get("/v1/rollouts"))["functions"]


def test_on_call_ends_a_roll_out_and_rolls_back_but_publishes_nothing(api):
    function = Rolling(api)
    ok(function.post("promote"))
    function.roll_out(answering(3), 50)

    def roll_back(**body):
        return api.oncall.post(f"{function.url}/rollback", json=body)

    problem(roll_back(version=3), 403)
    assert [ok(roll_back(version=2))["previous"] for _ in "ab"] == [3, 2]
    assert function.rollout()["endedBy"].startswith("oncall:")
    problem(roll_back(version=3), 403)
    assert ok(roll_back())["version"] == 1
    assert standing(function) == ["live", "withdrawn", "withdrawn"]
    assert ok(roll_back(version=2))["previous"] == 1
    assert standing(function) == ["", "live", "withdrawn"]
    ok(roll_back(withdraw=False))
    assert standing(function) == ["live", "", "withdrawn"]
    ok(roll_back(version=1, withdraw=True))
    assert standing(function) == ["live", "withdrawn", "withdrawn"]
    ok(api.author.delete(function.url), 204)
    problem(roll_back(), 403)


def test_a_version_that_was_stopped_comes_back_only_with_a_percent(api):
    function = Rolling(api, new=THROWING)
    function.run_until_stopped()
    part = {"definition": written(THROWING, **OBEDIENT)}
    assert "percent" in problem(function.post("publish"), 409)["detail"]
    problem(api.author.post("/v1/publish", json={"functions": {function.id: part}}), 409)
    problem(function.post("promote", version=2), 409)
    assert standing(function) == ["live", "withdrawn"]
    assert ok(function.post("publish", percent=10))["version"] == 2
    assert (standing(function), function.rollout()["new"]["calls"]) == (["live", 10], 0)
    ok(function.post("rollback"))
    problem(function.post("publish"), 409)
    assert "percent" not in ok(function.post("publish", percent=100))
    assert standing(function) == ["", "live"]


def test_a_rollback_that_comes_after_the_stop_does_not_withdraw_the_good_version(api):
    function = Rolling(api)
    ok(function.post("promote"))
    function.begun = function.roll_out(THROWING, 50)
    function.run_until_stopped()
    refusal = problem(api.oncall.post(f"{function.url}/rollback"), 409)["detail"]
    assert "stopped by itself, so everybody gets version 2" in refusal
    assert standing(function) == ["", "live", "withdrawn"]
    assert ok(function.post("rollback", version=2))["changed"] is False
    assert ok(function.post("rollback", version=1))["previous"] == 2


def test_another_version_takes_the_place_of_the_one_that_is_being_rolled_out(api):
    function = Rolling(api)
    assert function.roll_out(answering(3), 50)["previous"] == 1
    assert [function.call_on(side)["response"] for side in ("new", "old")] == [3, 1]
    assert standing(function) == ["live", "", 50]
    assert function.publish(answering(1), **OBEDIENT)["previous"] == 3
    assert standing(function) == ["live", "withdrawn", "withdrawn"]
    function.roll_out(answering(4), 50)
    function.publish(answering(5))
    assert (function.rollout()["state"], function.call_on("new")["response"]) == ("replaced", 5)
    assert ok(function.post("rollback"))["version"] == 1


def test_a_first_version_goes_to_all_and_keeps_its_note_and_commit(api):
    function = Function(api, answering(1))
    assert "percent" not in ok(function.post("publish", percent=5, note="Počet", commit="a1b2c3"))
    version = function.read("/versions/published")
    assert (version["note"], version["commit"], function.call()["response"]) == (
        "Počet",
        "a1b2c3",
        1,
    )
    problem(api.author.get(f"{function.url}/rollout"), 404)


def test_disabling_keeps_a_roll_out_and_deleting_ends_it(api):
    function = Rolling(api)
    ok(function.post("disable"))
    assert function.call_on("new")["error"]["code"] == "disabled"
    ok(function.post("enable"))
    assert function.call_on("new")["response"] == 2
    ok(api.author.delete(function.url), 204)
    assert function.id not in api.oncall.get("/v1/rollouts").text
    assert not api.deployment.redis.keys(f"*rollout*{function.id}*")
    ok(function.post("rollback"))
    assert function.call_on("new")["response"] == 1


def test_a_shared_module_is_not_republished_past_a_roll_out(api):
    module = Module(api, "export default 1;")
    source = f'import n from "@shared/{module.name}"; export default () => ({{ response: n }});'
    function = Function(api)
    function.publish(source)
    ok(module.put("export default 2;"))
    assert ok(function.post("publish", percent=50))["version"] == 2
    assert "being rolled out" in problem(module.post("republish"), 409)["detail"]
    ok(function.post("rollback"))
    assert "was stopped" in problem(module.post("republish"), 409)["detail"]
    ok(module.put("export default 3;"))
    ok(module.post("republish"))
    assert function.call()["response"] == 3


@pytest.mark.parametrize(
    ("action", "body"),
    [
        *((action, {"precent": 20}) for action in ("publish", "promote", "rollback")),
        *(("publish", {"percent": bad}) for bad in (0, 101, True, 2.5, "half")),
        ("publish", {"commit": "a b"}),
        ("publish", {"note": "n" * 1001}),
        ("rollback", {"withdraw": "no"}),
    ],
)
def test_a_mistake_in_a_body_is_refused(api, action, body):
    refusal = problem(api.author.post(f"/v1/functions/{new_id()}/{action}", json=body), 422)
    assert next(iter(body)) in refusal["detail"]
