"""Rehearsing a draft on real jobs, over HTTP."""

import json

import pytest

from tests.support.authoring import Function, new_id, set_static, written
from tests.support.http import ok, problem
from tests.support.upstream import Answer, Upstream
from tests.support.waiting import wait_for

KEY = "sk-live-5f0e77aa01"
DECLARED = {
    "parameters": {"properties": {"n": {"type": "integer"}, "who": {"type": "string"}}},
    "staticParameters": {
        "properties": {"shop": {"type": "string"}, "shopToken": {"type": "string", "secret": True}}
    },
    "emittedEvents": ["Paid", "Declined"],
}
SOURCE = """const { n, who } = parameters, { shop, shopToken } = staticParameters;
const order = await (await fetch(`${shop}/orders/${who}?key=${shopToken}`)).json();
if (n === 5) throw new Error(`no such order of ${who}`);
await fetch(`${shop}/charges`, { method: "POST", body: JSON.stringify({ n }) });
const items = [{ price: n }, { price: 2 }];
return { response: { total: n, items }, contextAdditions: { seen: n }, event: "Paid" };"""


def rehearse(function, role="author", **body):
    return ok(getattr(function.api, role).post(f"{function.url}/rehearse", json=body))


def groups(rehearsal):
    return {one["summary"]: one["count"] for one in rehearsal["differences"]}


def skips(rehearsal):
    return {one["reason"]: one["count"] for one in rehearsal["skips"]}


@pytest.fixture(scope="module")
def shop(api):
    """A function with six jobs, of which the last failed. Its upstream is gone since."""
    function, flow = Function(api), new_id()
    with Upstream() as upstream:
        set_static(api, flow, {"shop": upstream.url, "shopToken": KEY})
        function.publish(SOURCE, **DECLARED)
        function.flow = flow
        function.jobs = [
            function.call(parameters={"n": n, "who": f"zelda{n}x"}, flowId=flow)["id"]
            for n in range(6)
        ]
        function.test(parameters={"n": 1, "who": "a test run"}, flowId=flow)
        set_static(api, flow, {"shopToken": "sk-rotated-0000000", "region": "north"})
        upstream.seen.clear()
        yield function
        assert upstream.seen == []


def edited(old, new, **declare):
    assert old in SOURCE
    return written(SOURCE.replace(old, new), **{**DECLARED, **declare})


def test_an_unchanged_draft_is_the_same_and_test_runs_do_not_count(shop):
    found = ok(shop.api.author.post(f"{shop.url}/rehearse"))
    assert [found[key] for key in ("replayed", "same", "different", "skipped")] == [6, 6, 0, 0]
    assert (found["passed"], found["differences"]) == (True, [])
    assert rehearse(shop, limit=2)["replayed"] == 2
    assert rehearse(shop, definition=edited("const items", "\n\nconst items"))["same"] == 6


LATE = "now sleeps past its time limit"
CHARGE = 'await fetch(`${shop}/charges`, { method: "POST", body: JSON.stringify({ n }) });'


@pytest.mark.parametrize(
    ("old", "new", "expected", "failing", "undecided"),
    [
        ("total: n", "total: n % 2", {"response.total differs": 3}, 0, 0),
        ("price: 2", "price: 3", {"response.items[].price differs": 5}, 0, 0),
        ("seen: n", "", {"contextAdditions.seen is missing": 5}, 0, 0),
        ('"Paid"', 'n ? "Paid" : "Declined"', {"event was Paid, now Declined": 1}, 0, 0),
        ("const items", "if (n < 2) null.x; const items", {"now throws at line 5": 2}, 2, 0),
        ("const items", "if (n < 2) await sleep(60_000); const items", {LATE: 2}, 2, 0),
        ("const items", "setTimeout(() => {}, 60_000); await sleep(500); const items", {}, 0, 0),
        ("n === 5", "n > 3", {"now throws at line 3": 1}, 1, 0),
        (
            "if (n === 5) throw",
            "if (n === 5) return {}; if (0) throw",
            {"was an error, now ok": 1},
            0,
            0,
        ),
        ("no such", "lost", {"was another error, now throws at line 3": 1}, 0, 0),
        ("({ n })", "({ n: n || 1 })", {"sends another body to POST /charges": 1}, 0, 1),
        ('"POST"', '"PUT"', {"sends PUT /charges in place of POST /charges": 5}, 0, 5),
        ("/charges", "/pay", {"sends POST /pay in place of POST /charges": 5}, 0, 5),
        ("?key=", "?k=", {"sends another query to GET /orders/*": 6}, 0, 6),
        (CHARGE, "", {"no longer sends POST /charges": 5}, 0, 0),
        ("return {", "fetch(`${shop}/audit`); return {", {"now sends GET /audit": 5}, 0, 0),
        ("return {", "await reply('Sure?'); return {", {"now pauses where it ended": 5}, 0, 5),
    ],
)
def test_differences_are_grouped_by_kind(shop, old, new, expected, failing, undecided):
    found = rehearse(shop, definition=edited(old, new))
    assert groups(found) == expected
    assert (found["nowFailing"], found["undecided"]) == (failing, undecided)
    assert found["passed"] == (not failing)


def test_a_draft_is_held_to_its_new_declarations(shop):
    def on(**declare):
        return rehearse(shop, definition=written(SOURCE, **{**DECLARED, **declare}))

    fields = {**DECLARED["parameters"]["properties"], "n": {"type": "integer", "minimum": 2}}
    found = on(parameters={"properties": fields})
    assert (groups(found), found["nowFailing"]) == ({"now refuses parameters.n": 2}, 2)
    found = on(response={"properties": {"total": {"maximum": 3}}})
    assert groups(found) == {"now returns an invalid response.total at line 6": 1}
    assert on(allowedHosts=["shop.example"])["nowFailing"] == 5
    assert on(allowedHosts=["127.0.0.1"])["same"] == 6
    found = on(contextParameters={"properties": {"tier": {}}, "required": ["tier"]})
    assert (found["passed"], found["undecided"]) == (True, 6)


def test_a_new_static_parameter_has_its_present_or_coming_value(shop):
    def needing(name):
        fields = {**DECLARED["staticParameters"]["properties"], name: {"type": "string"}}
        schema = {"properties": fields, "required": [name]}
        return written(SOURCE, **{**DECLARED, "staticParameters": schema})

    assert rehearse(shop, definition=needing("region"))["same"] == 6
    found = rehearse(shop, definition=needing("zone"))
    assert groups(found)["now refuses staticParameters.zone"] == 5
    coming = {shop.flow: {"zone": "b", "shop": "https://elsewhere.example"}}
    assert rehearse(shop, definition=needing("zone"), staticParameters=coming)["same"] == 6


@pytest.mark.parametrize(
    "leak",
    [
        "return { response: { total: n, items, [who]: { [who]: 1 } }, event: who };",
        "return { contextAdditions: { [who]: who, [n + 7000]: 1 } };",
        "await fetch(`http://${who}.example/${who}/${n + 7000}?${who}`, { method: who });",
        "const e = new Error(who); e.name = who; e.stack = `\\n    at function.js:700${n}:1`; throw e;",
        "return { [who]: 1 };",
        "await reply(who, { data: { [who]: 1 } });",
    ],
)
def test_no_value_and_no_job_reaches_an_author(shop, leak):
    found = rehearse(shop, definition=edited("return {", leak + "return {"))
    assert found["different"] == 5
    shown = json.dumps(found)
    assert not any(one in shown.lower() for one in ("zelda", "700", '"jobs"', *shop.jobs))


def test_on_call_gets_the_jobs_but_may_bring_no_code(shop):
    draft = edited("total: n", "total: n % 2")
    problem(shop.api.oncall.post(f"{shop.url}/rehearse", json={"definition": draft}), 403)
    ok(shop.api.author.put(shop.url, json=draft))
    try:
        [group] = rehearse(shop, "oncall")["differences"]
        assert group["jobs"] == shop.jobs[4:1:-1]
        assert rehearse(shop, "oncall", version=1)["same"] == 6
    finally:
        ok(shop.put(SOURCE, **DECLARED))


def test_progress_comes_as_a_stream(shop):
    stream = {"accept": "text/event-stream"}
    text = shop.api.author.post(f"{shop.url}/rehearse", headers=stream).text
    first, *_, last = (event.split("\ndata: ") for event in text.strip().split("\n\n"))
    assert (first[0], json.loads(first[1])) == ("event: progress", {"done": 0, "total": 6})
    assert (last[0], json.loads(last[1])) == ("event: result", rehearse(shop))


def test_what_cannot_be_rehearsed_is_refused_or_said(api, shop):
    broken = problem(shop.post("rehearse", definition=edited("const items", "const (")), 422)
    assert (broken["code"], broken["line"]) == ("syntax_error", 5)
    for body in ({"limit": 0}, {"limit": True}, {"limt": 5}, {"version": 1, "definition": {}}):
        problem(shop.post("rehearse", **body), 422)
    problem(Function(api).post("rehearse"), 404)
    found = rehearse(Function(api), definition=written("return {}"))
    assert (found["passed"], "no real jobs yet" in found["summary"]) == (True, True)


def test_a_draft_that_never_ends_stops_the_rehearsal(api):
    function = Function(api)
    function.publish("return {}")
    for _ in range(20):
        function.call()
    found = rehearse(function, definition=written("for (;;);", limits={"cpuMs": 20}))
    assert (found["passed"], [*groups(found)]) == (False, ["now runs past its CPU limit at line 1"])
    assert skips(found)["stopped"] >= 10


def test_unchanged_code_differs_in_no_kind_of_job(api, upstream):
    source = """const { how, url } = parameters;
    const chance = [Math.random(), Date.now(), crypto.randomUUID()];
    if (how === "spin") for (;;);
    if (how === "slow") await fetch(`${url}?delay=2`, { signal: AbortSignal.timeout(20) }).catch(() => {});
    if (how === "reset") await fetch(`${url}/reset`, { method: "POST" });
    if (how === "park") await sleep(1100);
    if (how === "wait") await sleep(600_000);
    if (how === "hook") { const hook = await callback(); chance.push(hook.url); await Promise.race([hook.wait(), sleep(5)]); }
    if (how === "ask") chance.push(await reply(`First ${chance[0]}?`), await reply("Then?"));
    return { response: chance, contextAdditions: { token: `t-${chance[2]}` } };"""
    declared = {
        "background": True,
        "limits": {"cpuMs": 300},
        "parameters": {"properties": {"how": {"type": "string"}, "url": {"type": "string"}}},
        "emittedContextAdditions": {"properties": {"token": {"secret": True}}},
    }
    upstream.routes["/reset"] = Answer(reset=True)
    function = Function(api)
    function.publish(source, **declared)

    def call(how, **more):
        return function.call(parameters={"how": how, "url": upstream.url}, **more)

    for how in ("plain", "slow", "park", "hook"):
        assert call(how)["status"] == "ok", how
    failures = [call(how)["error"]["code"] for how in ("spin", "reset", [])]
    assert failures == ["cpu_limit", "outcome_unknown", "invalid_parameters"]
    result = call("ask")
    for text in ("one", "two"):
        result = call("ask", resume={"memory": result["memory"], "text": text})
    waiting = {"function": function.id, "parameters": {"how": "wait"}}
    job = ok(api.engine.post("/v1/calls?wait=false", json=waiting), 202)["id"]
    wait_for(lambda: api.oncall.get(f"/v1/jobs/{job}").json().get("code") == "parked")
    ok(api.engine.delete(f"/v1/calls/{job}"))
    ok(api.engine.get(f"/v1/calls/{job}"))

    for draft in (source, f"// a comment\n{source}"):
        found = rehearse(function, definition=written(draft, **declared))
        assert (found["same"], groups(found)) == (7, {})
        assert skips(found) == {"cut_short": 3, "did_not_run": 1}
    found = rehearse(function, definition=written(source.replace("Then?", "And?"), **declared))
    assert (groups(found)["reply.text differs"], found["undecided"], found["passed"]) == (
        1,
        1,
        True,
    )
    found = rehearse(function, definition=written(source.replace("`t-", "`u-"), **declared))
    assert groups(found) == {"contextAdditions.token differs": 5}


CARD, PIN = "4929123456781234", "73"
PAYING = """const pin = await reply("PIN?", { secret: true, address: "pin" });
await fetch(parameters.url, { method: "POST", body: [...parameters.card + pin].join("_") });
return { response: "paid" };"""
WITH_CARD = {"properties": {"card": {"type": "string", "secret": True}, "url": {"type": "string"}}}


def test_a_secret_journal_is_kept_only_by_choice_and_shows_nothing(api, upstream):
    function, conversation = Function(api), new_id()
    inputs = {"parameters": {"card": CARD, "url": upstream.url}, "conversationId": conversation}

    def pay():
        resume = {"memory": function.call(**inputs)["memory"], "text": PIN}
        return f"/v1/jobs/{function.call(**inputs, resume=resume)['id']}"

    function.publish(PAYING, parameters=WITH_CARD)
    problem(api.oncall.post(f"{pay()}/replay"), 409)
    function.publish(PAYING, parameters=WITH_CARD, keepSecretJournals=True)
    job = pay()
    found = rehearse(function)
    assert (found["same"], skips(found)) == (2, {"secret": 2})
    record, own = ok(api.oncall.get(job)), ok(api.oncall.post(f"{job}/replay"))
    assert (record["secretJournal"], own["same"], own["result"]["response"]) == (True, True, "paid")

    shown = [record, own, api.deployment.everything_stored()]
    spelt = "const spelt = [...parameters.card + pin].join('_'); console.log(spelt);"
    plain = {"properties": {"card": {}, "url": {}}}
    for leak in (
        "return { response: spelt };",
        "throw Error(spelt);",
        "await fetch(`http://a.example/${spelt}`);",
    ):
        draft = written(PAYING.replace("return", spelt + leak + "return"), parameters=plain)
        shown.append(ok(api.admin.post(f"{job}/replay", json={"definition": draft})))
        assert not shown[-1]["same"]
    assert not any(form in str(shown) for form in (CARD, "_".join(CARD[:6])))
    problem(api.oncall.get(f"{job}/bodies"), 409)
    problem(api.oncall.post(f"{job}/replay", json={"testName": "pays"}), 409)

    run = function.test(parameters=inputs["parameters"])["result"]["id"]
    assert ok(api.author.post(f"/v1/jobs/{run}/replay", json={"testName": "t"}))["test"]
    ok(api.oncall.post("/v1/erasures", json={"conversationId": conversation}))
    assert rehearse(function)["replayed"] == 0
    problem(api.oncall.post(f"{job}/replay"), 404)


def test_journals_may_together_be_larger_than_any_envelope(api, upstream):
    function = Function(api)
    source = "return { response: (await (await fetch(parameters.url)).text()).length };"
    function.publish(source, parameters={"properties": {"url": {"type": "string"}}})
    upstream.routes |= {"/large": Answer("x" * 950_000), "/too-large": Answer("x" * 1_100_000)}
    for path in ["/large"] * 20 + ["/too-large"]:
        function.call(parameters={"url": upstream.url + path})
    found = rehearse(function)
    assert (found["same"], skips(found)) == (20, {"too_large": 1})
