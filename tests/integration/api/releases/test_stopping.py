"""What makes a roll-out stop by itself, and what must not."""

import threading
from itertools import cycle, islice

import pytest

from benchmarks.releases.stop_rule import ALIKE, HEALTHY, simulate, simulate_few
from tests.integration.api.releases.test_withdrawal import Talk
from tests.support.authoring import changes_of
from tests.support.http import metrics, ok
from tests.support.scenarios.rollouts import THROWING, Rolling, answering
from tests.support.upstream import Answer
from tests.support.waiting import wait_for

MORE_THAN_ENOUGH = 14


def test_a_version_that_always_throws_stops_and_all_are_told_why(api):
    function = Rolling(api, new=THROWING)
    assert metrics(api)["flowcall_rollout_percent", function.id, "2"] == 50
    calls = function.run_until_stopped()
    assert 8 <= calls < MORE_THAN_ENOUGH
    rollout = function.rollout()
    assert (rollout["state"], rollout["new"]["errors"]) == ("stopped", calls)
    assert rollout["why"] == (
        f"Version 2 failed for {calls} callers while version 1 failed for 0, with 50% of callers "
        "on version 2. Its last error was exception."
    )
    change = changes_of(api, function.id)[-1]
    assert (change["who"], change["action"]) == ("flowcall", "stop-rollout")
    assert change["detail"] == {"version": 2, "why": rollout["why"]}
    assert metrics(api)["flowcall_rollout_stopped", "exception", function.id, "2"] == 1
    assert not api.deployment.redis.keys(f"*rollout-watch:{function.id}*")
    function.roll_out(answering(3), 20)
    assert ("flowcall_rollout_stopped", "exception", function.id, "2") not in metrics(api)


@pytest.mark.parametrize("callers", ["lone calls", "few conversations", "the engine's"])
def test_one_that_always_throws_stops_within_30_calls_whoever_makes_them(api, callers):
    function = Rolling(api, new=THROWING)

    def caller(side):
        if callers == "lone calls":
            return lambda: function.call(id=function.caller(side))
        if callers == "the engine's":
            return Talk(function, side).call
        name = function.caller(side)
        return lambda: function.call(conversationId=name)

    turns = cycle([caller("new"), caller("new"), caller("old")])
    results = [call() for call in islice(turns, 45)]
    failed = sum(one["status"] == "error" for one in results)
    assert (function.rollout()["state"], function.rollout()["new"]["errors"]) == ("stopped", failed)
    assert failed < 30
    if callers != "lone calls":
        assert function.rollout()["why"] == (
            "Version 2 has never worked: it failed 20 times for 2 callers, while version 1 worked "
            "9 times and failed 0. Its last error was exception."
        )


@pytest.mark.parametrize("excuse", ["it has worked", "one caller", "an outage", "no old call"])
def test_a_few_conversations_that_keep_failing_stop_nothing_if(api, excuse):
    function = Rolling(api)
    new, old = [function.caller("new") for _ in "ab"], function.caller("old")
    function.call_on("new" if excuse == "it has worked" else "old")
    for number in range(24):
        name = new[number % 2 if excuse != "one caller" else 0]
        assert function.call(conversationId=name, parameters={"fail": True})["error"]
        if excuse != "no old call":
            fails = excuse == "an outage" and number % 3 > 0
            function.call(conversationId=old, parameters={"fail": fails})
    assert function.rollout()["state"] == "running"


def test_a_version_that_needs_what_the_flow_lacks_stops(api):
    function = Rolling(api)
    needs = {"properties": {"host": {"type": "string"}}, "required": ["host"]}
    function.roll_out(answering(3), 50, staticParameters=needs)
    function.run_until_stopped()
    assert function.rollout()["code"] == "invalid_static_parameters"


@pytest.mark.parametrize("kind", ["arguments", "expired", "retries", "named", "cancelled reply"])
def test_failures_that_prove_nothing_stop_nothing(api, kind):
    function = Rolling(api, new="await reply('Sure?');" if kind == "cancelled reply" else THROWING)
    retrying = function.caller("new")
    for _ in range(MORE_THAN_ENOUGH):
        function.call_on("old")
        call = {
            "arguments": {"parameters": {"fail": []}},
            "expired": {"deadline": "2001-01-01T00:00:00Z"},
            "retries": {"conversationId": retrying},
            "named": {"function": f"{function.id}@2", "conversationId": function.caller("old")},
        }.get(kind) or {"resume": {"memory": function.call_on("new")["memory"], "cancel": True}}
        assert function.call(**{"conversationId": function.caller("new"), **call})["error"]
    assert function.rollout()["state"] == "running"


def test_it_does_not_stop_while_the_old_version_is_not_seen_to_work(api):
    function = Rolling(api, new=THROWING)
    function.call_on("old")
    for _ in range(MORE_THAN_ENOUGH):
        function.call_on("new")
    assert function.rollout()["state"] == "running"
    assert function.run_until_stopped() < 10


@pytest.mark.parametrize("slow", ["old", "new"])
def test_an_outage_that_one_version_is_slower_to_fail_in_stops_nothing(api, upstream, slow):
    """Half the calls fail on each side. Those of one side end only after all the others."""
    release = threading.Event()
    upstream.routes["/"] = lambda _: Answer(release.wait(100))
    waiting = f"if (parameters.fail) await fetch('{upstream.url}/'); {answering(0)}"
    function = Rolling(api, **{slow: waiting})
    quick, late = "new" if slow == "old" else "old", []
    for number in range(MORE_THAN_ENOUGH):
        late.append(function.caller(slow))
        call = {"function": function.id, "id": late[-1], "parameters": {"fail": True}}
        ok(api.engine.post("/v1/calls", json=call, params={"wait": False}), 202)
        wait_for(lambda number=number: len(upstream.seen) > number)
        function.call_on("old")
        function.call_on(quick, parameters={"fail": True})
    release.set()
    for name in late:
        assert ok(api.engine.get(f"/v1/calls/{name}"))["error"]
    rollout = function.rollout()
    assert rollout["state"] == "running"
    assert rollout["new"]["errors"] == rollout["old"]["errors"] == MORE_THAN_ENOUGH


def test_calls_that_are_parked_for_long_hold_up_no_verdict(api):
    sleeping = "await new Promise((go) => setTimeout(go, 50_000));"
    function = Rolling(api, old=sleeping, new=THROWING, background=True)
    parked = []
    while function.rollout()["state"] == "running":
        assert len(parked) < MORE_THAN_ENOUGH
        parked.append(function.caller("old"))
        call = {"function": function.id, "id": parked[-1]}
        ok(api.engine.post("/v1/calls", json=call, params={"wait": False}), 202)
        wait_for(lambda: parked[-1] in api.oncall.get("/v1/parked").text)
        function.call_on("new")
    for name in parked:
        assert api.engine.delete(f"/v1/calls/{name}").is_success


def test_the_simulation_has_few_false_stops_and_stops_what_breaks(api):
    redis = api.deployment.redis
    assert sum(len(simulate(redis, percent, ALIKE, 60)) for percent in (5, 20, 50, 90)) <= 2
    at_once = simulate(redis, 50, [(1000, 1, 0)], 500)
    assert (len(at_once), max(at_once) <= 30) == (500, True)
    late = simulate(redis, 50, [HEALTHY, (1000, 1, 0.01)], 50)
    assert (len(late), max(late) <= 80) == (50, True)
    few = simulate_few(redis, 6, is_broken=True, runs=100)
    assert sum(calls <= 30 for calls in few) >= 75
    assert len(simulate_few(redis, 6, is_broken=False, runs=200)) <= 1
