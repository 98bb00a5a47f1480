"""The flow editor and its test conversation."""

import json
import random

import pytest
from playwright.sync_api import expect

from tests.console.browser import button, field, region, write_code
from tests.console.flow_pages import (
    FlowPage,
    act_on_state,
    call,
    confirm,
    current_state,
    say,
    select,
    selected,
    state,
    tab,
)
from tests.support.authoring import Function, new_id
from tests.support.http import ok, problem, serve_api
from tests.support.servers.model import tool_call

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
TWO_STATES = {
    "start": "a",
    "states": {"a": {"thought": "First.", "transitions": [{"to": "b"}]}, "b": {}},
}
CROSSED_STATES = """() => {
  const points = [...document.querySelectorAll(".arrows .line")].flatMap((line) => {
    const step = line.getTotalLength() / 40;
    return Array.from({ length: 40 }, (_, at) => line.getPointAtLength(at * step));
  });
  return [...document.querySelectorAll(".node")]
    .filter(({ offsetLeft: left, offsetTop: top, offsetWidth: width, offsetHeight: height }) =>
      points.some(({ x, y }) =>
        x > left + 2 && x < left + width - 2 && y > top + 2 && y < top + height - 2))
    .map((node) => node.ariaLabel);
}"""


def published(api, source, **declare):
    function = Function(api, source, **declare)
    function.publish()
    return function.id


def kept_by_browser(page):
    return page.content() + page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_a_function_added_to_a_state_moves_the_conversation_with_its_event(api, visits):
    function = published(
        api,
        "const { said } = parameters;"
        "return { response: said, contextAdditions: { said }, event: 'Found' }",
        name=MARKUP,
        description=MARKUP,
        parameters={"properties": {"said": {"type": "string"}}},
        emittedContextAdditions={"properties": {"said": {"type": "string"}}},
        emittedEvents=["Found"],
    )
    flow_id = new_id("flow")
    page = visits.open("author", "/flows")
    button(page, "Create").click()
    confirm(page, "Create", Name=MARKUP, Id=flow_id)
    button(page, "Add state").click()
    confirm(page, "Add", Name=MARKUP)
    field(page, "Scripted response").fill(f"Said {MARKUP}")
    expect(page.get_by_role("list", name="Problems")).to_contain_text("no transition leads")

    select(page, "greeting")
    tab(page, "Functions").click()
    field(page, "Find a function to add").fill(function)
    button(page, f"Add {function}").click()
    expect(region(page, "Functions of this state").get_by_role("link")).to_contain_text([MARKUP])
    tab(page, "Behaviour").click()
    button(page, "Add a transition on Found").click()
    expect(field(page, "Go to")).to_be_focused()
    field(page, "Go to").select_option(label=MARKUP)

    button(page, "Start").click()
    expect(current_state(page)).to_have_text("greeting")
    call(page, function, said=MARKUP)
    expect(current_state(page)).to_have_text(MARKUP)
    expect(field(page, "Context")).to_contain_text(f'said"{MARKUP}"')
    expect(page.locator(".bubble")).to_have_text(f"Said {MARKUP}")
    expect(page.locator("h1")).to_have_text(MARKUP)
    assert page.locator("main img").count() == page.get_by_text("bold", exact=True).count() == 0

    field(page, f"The job of {function}").click()
    expect(region(page, "Event")).to_contain_text("Found")
    page.go_back()
    expect(current_state(page)).to_have_text(MARKUP)

    button(page, "Save").click()
    expect(button(page, "Saved")).to_be_visible()
    problem(api.author.get(f"/v1/flows/{flow_id}"), 404)
    button(page, "Publish").click()
    confirm(page, "Publish")
    expect(page.get_by_text("v1 live")).to_be_visible()
    live = ok(api.author.get(f"/v1/flows/{flow_id}"))["definition"]
    assert list(live["states"]) == ["greeting", MARKUP]
    expect(page.get_by_text("Restart to try your edits")).to_have_count(0)


def test_secrets_are_set_and_answered_but_never_shown(api, visits):
    key, plain = new_id("key"), new_id("plain")
    secret = {"type": "string", "secret": True}
    pay = published(
        api,
        "const card = await reply('Card?', { secret: true });"
        f"return {{ response: [card, parameters.pin, staticParameters.{key}].map(s => s.length) }}",
        parameters={"properties": {"pin": secret}},
        staticParameters={"properties": {key: secret, plain: {"type": "number"}}},
    )
    note = published(api, "throw new Error('the notes are down')")
    flow = FlowPage(api, visits, {"start": "a", "states": {"a": {"functions": [pay]}}})
    page = flow.page
    tab(page, "Static parameters").click()
    button(page, f"Set {key}").click()
    expect(field(page, "Value")).to_have_attribute("type", "password")
    confirm(page, "Set", Value="hunter2-hunter2")
    button(page, f"Set {plain}").click()
    confirm(page, "Set", Value="42")
    expect(button(page, f"Change {plain}")).to_be_visible()
    stored = ok(api.author.get(f"{flow.url}/static-parameters"))["parameters"]
    assert stored == {key: {"secret": True}, plain: {"secret": False, "value": 42}}
    tab(page, "Start and end").click()
    button(region(page, "End functions"), "Add").click()
    field(page, "Find a function to add").fill(note)
    button(page, f"Add {note}").click()

    button(page, "Start").click()
    call(page, pay, pin="pin-8642")
    expect(field(page, "Secret answer")).to_have_attribute("type", "password")
    say(page, "4242-4242-4242-4242", "Secret answer")
    expect(flow.test).to_contain_text("[19,8,15]")
    button(page, "End the conversation").click()
    expect(flow.test).to_contain_text("the notes are down")
    everything = kept_by_browser(page)
    assert [one for one in ("hunter2", "pin-8642", "4242-4242") if one in everything] == []


def test_a_step_whose_answer_was_lost_is_sent_again_and_taken_once(api, visits):
    onward = {"transitions": [{"to": {"go": "forward"}}]}
    page = FlowPage(api, visits, {"start": "a", "states": dict.fromkeys("abc", onward)}).page
    button(page, "Start").click()
    expect(current_state(page)).to_have_text("a")
    visits.expect_refusals("net::ERR_FAILED")
    held = []
    page.route("**/steps", lambda route: held.append(route), times=1)
    page.clock.install()
    say(page, "next")
    expect(page.locator(".spin")).to_be_visible()
    for _ in range(2):  # the first lets the timer start
        page.clock.fast_forward(10_000)
    expect(page.get_by_text("Still waiting")).to_be_visible()
    while not held:
        page.wait_for_timeout(10)
    held[0].fetch()
    held[0].abort()
    button(page, "Try again").click()
    expect(current_state(page)).to_have_text("b")


def test_restructuring_rewrites_what_names_a_state_and_nothing_else(api, visits):
    visited = {"all": [{"not": {"visited": {"states": ["b"], "topics": ["main"], "last": 2}}}]}
    misc = {"account": 2**63 + 1, "to": "b", "__proto__": {"kept": None}}
    written = {
        "start": "a",
        "fallback": "b",
        "labelPriority": 0.5,
        "global": {"transitions": [{"to": ["a", 3], "when": visited, "interrupts": True}]},
        "states": {
            "a": {"transitions": [{"to": "c"}, {"to": ["b", 2]}, {"to": "c"}], "misc": misc},
            "b": {"transitions": [{"to": "a"}, {"to": "b"}, {"to": {"go": "previous"}}]},
            "c": {},
        },
        "tests": [{"name": "moves", "steps": [{"text": "b", "expect": {"state": "b"}}]}],
    }
    flow = FlowPage(api, visits, written)
    page = flow.page
    act_on_state(page, "b", "Rename or move")
    confirm(page, "Rename", Name="bill")
    renamed = flow.save()
    assert list(renamed["states"]) == ["a", "bill", "c"]
    assert renamed["states"]["a"]["transitions"][1] == {"to": ["bill", 2]}

    act_on_state(page, "c", "Remove")
    expect(page.get_by_role("dialog")).to_contain_text("2 transitions to it, from a")
    confirm(page, "Remove")
    act_on_state(page, "bill", "Rename or move")
    confirm(page, "Rename", Topic="money")
    page.locator(".topic-name").get_by_text("main").click()
    expect(selected(page)).to_have_text("Any state of main")
    button(page, "State actions").click()
    button(page, "Rename the topic").click()
    confirm(page, "Rename", Name="front")
    a, bill = ["front", "a"], ["money", "bill"]
    visited = {"all": [{"not": {"visited": {"states": [bill], "topics": ["front"], "last": 2}}}]}
    from_bill = [{"to": a}, {"to": "bill"}, {"to": {"go": "previous"}}]
    assert flow.save() == {
        "id": flow.id,
        "name": "Line",
        "start": a,
        "fallback": bill,
        "labelPriority": 0.5,
        "global": {"transitions": [{"to": [*a, 3], "when": visited, "interrupts": True}]},
        "topics": {
            "front": {"states": {"a": {"transitions": [{"to": [*bill, 2]}], "misc": misc}}},
            "money": {"states": {"bill": {"transitions": from_bill}}},
        },
        "tests": [{"name": "moves", "steps": [{"text": "b", "expect": {"state": bill}}]}],
    }


def test_the_graph_works_by_keyboard_and_by_dragging_and_shows_mistakes(api, visits):
    flow = FlowPage(api, visits, TWO_STATES)
    page = flow.page
    button(page, "Show the whole flow").focus()
    page.keyboard.press("Tab")
    expect(state(page, "a")).to_be_focused()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(selected(page)).to_have_text("b")

    state(page, "b").locator(".handle").drag_to(state(page, "a"))
    expect(field(page, "Event")).to_be_focused()
    field(page, "On").select_option("matches")
    field(page, "Regular expression").fill("(")
    expect(state(page, "b").get_by_role("img", name="Mistake")).to_be_visible()
    expect(region(page, "Transitions").locator(".hint.bad")).to_contain_text("when.matches")
    visits.expect_refusals(422)
    button(page, "Start").click()
    expect(flow.test.get_by_role("alert")).to_contain_text("when.matches")

    button(page, "Undo").click()
    expect(flow.test.get_by_role("alert")).to_have_count(0)
    expect(field(page, "Regular expression")).to_have_value("")
    field(page, "Regular expression").fill("back")
    field(page, "Priority").press_sequentially("-1.5")
    expect(flow.problems).to_have_count(0)
    added = {"to": ["a", -1.5], "when": {"matches": "back", "ignoreCase": True}}
    assert flow.save()["states"]["b"] == {"transitions": [added]}


def test_the_phrases_of_says_are_edited_as_lines_and_heard(api, visits):
    transition = {"to": "b", "when": {"says": "yes, please"}}
    flow = FlowPage(api, visits, {"start": "a", "states": {"a": {"transitions": [transition]}, "b": {}}})  # fmt: skip
    page = flow.page
    select(page, "a")
    region(page, "Transitions").get_by_text("says “yes, please”").click()
    phrases = field(page, "Phrases, one on each line")
    expect(phrases).to_have_value("yes, please")
    field(page, "On").select_option("equals")
    field(page, "On").select_option("says")
    phrases.press("End")
    phrases.press_sequentially("\ngo on\n")
    expect(region(page, "Transitions")).to_contain_text("says “yes, please” or “go on”")
    (saved,) = flow.save()["states"]["a"]["transitions"]
    assert saved["when"] == {"says": ["yes, please", "go on"]}
    button(page, "Start").click()
    say(page, "Go on!")
    expect(current_state(page)).to_have_text("b")


def test_edits_outlast_a_reload_bad_json_and_a_colleagues_save(api, visits):
    flow = FlowPage(api, visits, TWO_STATES)
    page = flow.page
    page.on("dialog", lambda asking: asking.accept())
    page.get_by_role("radio", name="JSON").check()
    editor = field(page, "The flow as JSON")
    # The forms and the graph bear any shape.
    odd = {"start": 3, "global": [], "topics": {"t": 1, "u": {"states": {"s": {"transitions": 1}}}}}
    write_code(editor, json.dumps(odd))
    page.get_by_role("radio", name="Graph").check()
    state(page, "u / s").click()
    expect(region(page, "Transitions").locator(".hint.bad")).to_be_visible()
    page.get_by_role("radio", name="JSON").check()
    mine = json.dumps({**flow.first, "labelPriority": 2})
    write_code(editor, mine[:-1])
    page.reload()
    expect(editor).to_have_text(mine[:-1])
    button(page, "Save").click()
    expect(page.get_by_text("Nothing was saved")).to_be_visible()

    write_code(editor, mine)
    ok(api.author.put(flow.url, json={**flow.first, "description": "Theirs."}))
    visits.expect_refusals(412)
    button(page, "Save").click()
    confirm(page, "Keep both")
    assert flow.stored() == {**flow.first, "description": "Theirs.", "labelPriority": 2}


@pytest.mark.parametrize("more", [0, 8], ids=["small", "too tangled for frames"])
def test_no_arrow_of_a_tangled_flow_crosses_a_state(api, visits, more):
    chance = random.Random(8)
    names = ["constructor", "__proto__", "n0", "a b", *(f"s{at}" for at in range(more))]

    def tangled():
        labels = (chance.choices(names, k=2) for _ in range(chance.randrange(3)))
        return {"transitions": [{"to": to, "event": chance.choice("AB")} for to in labels]}

    topics = {
        topic: {"local": tangled(), "states": {name: tangled() for name in names}}
        for topic in names
    }
    page = FlowPage(api, visits, {"start": names[:2], "global": tangled(), "topics": topics}).page
    expect(page.locator(".node:not(.shared)")).to_have_count(len(names) ** 2)
    expect(page.locator(".topic")).to_have_count(0 if more else len(names))
    assert page.locator(".arrows .line").count() > 10
    assert page.evaluate(CROSSED_STATES) == []


def test_on_call_reads_a_flow_and_cannot_edit_it(api, visits):
    page = FlowPage(api, visits, TWO_STATES, role="oncall").page
    state(page, "a").click()
    expect(field(page, "Thought")).to_have_value("First.")
    expect(field(page, "Thought")).to_be_disabled()
    for name in ("Add state", "Saved", "Publish", "Test"):
        expect(button(page, name)).to_have_count(0)


def test_a_model_plays_the_agent_on_the_unsaved_flow(api, visits_to, model):
    function = published(api, "return { event: 'Found' }", emittedEvents=["Found"])
    states = {"a": {"functions": [function], "transitions": [{"to": "b", "event": "Found"}]}}
    model.script(tool_call(function), "I found it.")
    with serve_api(api.deployment, **model.settings) as own:
        flow = {"start": "a", "states": {**states, "b": {}}}
        page = FlowPage(own, visits_to(own.url), flow).page
        select(page, "b")
        field(page, "Thought").fill("An unsaved thought.")
        button(page, "Start").click()
        say(page, "Find it")
        expect(page.locator(".bubble")).to_have_text(["Find it", "I found it."])
        expect(current_state(page)).to_have_text("b")
        page.close()
    assert "An unsaved thought." in json.dumps(model.requests[-1])
