"""The flow editor saves and tests what it shows, and shows it on a small screen."""

import json

from playwright.sync_api import expect

from tests.console.browser import button, field, region, write_code
from tests.console.flow_pages import (
    FlowPage,
    act_on_state,
    confirm,
    current_state,
    select,
    selected,
    state,
)
from tests.support.authoring import Function
from tests.support.http import ok

GAS = {"to": "b", "when": {"matches": "gas|leak"}, "interrupts": True}
FLOW = {
    "start": "a",
    "idleTimeoutMs": 5000,
    "states": {
        "a": {"thought": "Greet.", "transitions": [{"to": "c"}, GAS]},
        "b": {"thought": "Send an engineer."},
        "c": {"thought": "Say goodbye."},
    },
}


def refused(page, why):
    page.keyboard.press("ControlOrMeta+s")
    alert = page.get_by_role("alert").filter(has_text="Nothing was saved")
    expect(alert).to_contain_text(why)
    return alert


def test_text_that_cannot_be_read_blocks_save_and_stays_with_its_field(api, visits):
    flow = FlowPage(api, visits, FLOW)
    page = flow.page
    field(page, "Name").fill("  ")
    refused(page, "Name: A name needs more than spaces")
    field(page, "Name").fill("Line")
    for text in ("600,000", "10m"):
        field(page, "Idle timeout").fill(text)
        refused(page, "Idle timeout: Write milliseconds")
    expect(button(page, "Start")).to_be_disabled()
    page.get_by_role("radio", name="JSON").check()
    write_code(field(page, "The flow as JSON"), "{}")
    button(page, "Go to the field").click()
    expect(field(page, "Idle timeout")).to_have_value("10m")
    field(page, "Idle timeout").fill("600000")

    select(page, "a")
    button(page, "gas|leak to b").click()
    field(page, "Priority").press_sequentially("2,5")
    button(page, "Move up").click()
    button(page, "any message to c").click()
    expect(field(page, "Priority")).to_have_value("")
    act_on_state(page, "a", "Rename or move")
    confirm(page, "Rename", Name="hello")
    refused(page, "Priority: Write a number")
    expect(state(page, "hello").get_by_role("img", name="Mistake")).to_be_visible()
    flow.problems.get_by_role("link", name="hello, transition 1").click()
    expect(field(page, "Priority")).to_have_value("2,5")
    button(region(page, "Transitions"), "Remove").click()
    expect(page.get_by_text("Unfinished text went with it: Priority “2,5”")).to_be_visible()
    expect(button(page, "Start")).to_be_enabled()
    button(page, "Undo").click()
    button(page, "gas|leak to b").click()
    expect(field(page, "Priority")).to_have_value("2,5")
    field(page, "Priority").fill("2.5")
    saved = flow.save()
    assert saved["idleTimeoutMs"] == 600_000
    assert saved["states"]["hello"]["transitions"] == [{**GAS, "to": ["b", 2.5]}, {"to": "c"}]


def test_an_expression_is_one_line_is_never_empty_and_outlasts_another_kind(api, visits):
    flow = FlowPage(api, visits, FLOW)
    page = flow.page
    select(page, "a")
    button(page, "gas|leak to b").click()
    expression = field(page, "Regular expression")
    for kind in ("always", "event", "matches"):
        field(page, "On").select_option(kind)
    expect(expression).to_have_value("gas|leak")
    expect(button(page, "Saved")).to_be_visible()
    expression.fill("pasted\n")
    refused(page, "Regular expression: It holds a line break")
    expression.fill("")
    expect(flow.problems).to_contain_text("matches: is empty")
    button(page, "Publish").click()
    expect(page.get_by_role("alert")).to_contain_text(
        "saved, but cannot be published with 1 mistake"
    )
    button(page, "Cancel").click()
    expression.press_sequentially("smell\n")
    assert flow.save()["states"]["a"]["transitions"][1] == {**GAS, "when": {"matches": "smell"}}


def test_the_json_view_marks_what_saving_would_lose_or_publish(api, visits):
    flow = FlowPage(api, visits, FLOW)
    page = flow.page
    page.get_by_role("radio", name="JSON").check()
    start = '{"name": "Line", "start": "a",\n"states": {"a": {}'
    function = json.dumps({"name": flow.id, "source": "return {}"})
    for rest, marked, why in (
        (',\n"a": {}}}', '"a"', 'Line 3: "a" is on line 2 too'),
        (",\n}}", ",", "Line 2: JSON allows no comma before }"),
        (f'}},\n"functions": [\n{function}]}}', '"functions": [', "Line 3: A draft cannot hold"),
    ):
        write_code(field(page, "The flow as JSON"), start + rest)
        expect(region(page, "JSON").get_by_role("alert")).to_contain_text(why)
        expect(page.locator(".cm-lint-marker-error")).to_have_count(1)
        assert "".join(page.locator(".cm-lintRange-error").all_inner_texts()) == marked
        refused(page, why)
    assert flow.stored() == flow.first
    assert api.author.get(f"/v1/functions/{flow.id}").status_code == 404


def test_a_repeated_key_is_marked_in_a_functions_json_too(api, visits):
    page = visits.open("author", f"/functions/{Function(api, 'return {}').id}")
    button(region(page, "Parameters"), "Raw schema").click()
    write_code(field(page, "Parameters as JSON Schema"), '{"properties": {"a": {},\n"a": {}}}')
    expect(region(page, "Parameters").locator(".cm-lintRange-error")).to_have_text('"a"')
    refused(page, 'Line 2: "a" is on line 1 too')


def test_an_open_tab_tests_what_it_shows_and_says_what_else_writes_the_flow(api, visits):
    flow = FlowPage(api, visits, FLOW)
    page = flow.page
    expect(state(page, "a")).to_be_visible()
    expect(page.get_by_text("A file owns this flow")).to_have_count(0)
    ok(api.author.put(flow.url, params={"fromFile": True}, json={**flow.first, "start": "c"}))
    button(page, "Start").click()
    expect(current_state(page)).to_have_text("a")

    field(page, "Description").fill("Mine.")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.get_by_text("Someone has saved this flow since you began")).to_be_visible()
    expect(page.get_by_text("A file owns this flow, and Publish does not write")).to_be_visible()
    visits.expect_refusals(412)
    button(page, "Save").click()
    confirm(page, "Keep both")
    button(page, "Publish").click()
    confirm(page, "Publish")
    expect(page.get_by_text("A file owns this flow, and lacks the edits since v2")).to_be_visible()
    expect(page.get_by_text("Someone has saved")).to_have_count(0)


def test_a_state_is_found_and_edited_without_scrolling_at_1024_by_700(api, visits):
    page = FlowPage(api, visits, FLOW).page
    page.set_viewport_size({"width": 1024, "height": 700})
    search = page.get_by_role("combobox", name="Find a state")
    found = page.get_by_role("listbox", name="States found").get_by_role("option")
    search.fill("ENGINEER")
    expect(found).to_have_text(["bSend an engineer."])
    found.click()
    expect(selected(page)).to_have_text("b")
    search.fill("g")
    expect(found).to_have_count(3)
    for key in ("ArrowUp", "ArrowDown", "Enter"):
        search.press(key)
    expect(selected(page)).to_have_text("a")

    expect(field(page, "Thought")).to_be_in_viewport(ratio=1)
    button(page, "gas|leak to b").click()
    field(page, "Priority").fill("2,5")
    error = refused(page, "Priority")
    for part in (error, field(page, "Priority"), button(page, "Save"), button(page, "Start")):
        expect(part).to_be_in_viewport(ratio=1)
    expect(state(page, "a")).to_be_in_viewport()

    page.set_viewport_size({"width": 390, "height": 844})
    button(page, "Start").scroll_into_view_if_needed()
    for part in (error, button(page, "Save")):
        expect(part).to_be_in_viewport(ratio=0.99)
