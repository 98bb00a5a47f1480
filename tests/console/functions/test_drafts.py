"""Undoing, saving and merging, which the function editor and the flow editor share."""

from playwright.sync_api import expect

from tests.console.browser import button, field, write_code
from tests.console.flow_pages import FlowPage, act_on_state, confirm, state
from tests.support.authoring import Function
from tests.support.http import ok

FLOW = {"start": "a", "states": {name: {"thought": f"Ask {name}."} for name in "abc"}}


def source_with(**values):
    return "\n".join(f"const {name} = {values.get(name, 0)};" for name in "abcde")


def rename(page, old, new):
    act_on_state(page, old, "Rename or move")
    confirm(page, "Rename", Name=new)


def test_undo_works_straight_after_a_dialog_and_on_coming_back_but_not_past_a_save(api, visits):
    flow = FlowPage(api, visits, FLOW)
    page = flow.page
    rename(page, "b", "bill")
    page.keyboard.press("ControlOrMeta+z")
    expect(state(page, "b")).to_be_visible()

    act_on_state(page, "c", "Remove")
    confirm(page, "Remove")
    page.get_by_role("link", name="Functions").first.click()
    expect(state(page, "a")).to_have_count(0)
    page.go_back()
    button(page, "Undo").click()
    expect(state(page, "c")).to_be_visible()

    button(page, "Redo").click()
    assert list(flow.save()["states"]) == ["a", "b"]
    expect(button(page, "Undo")).to_be_disabled()


def test_keeping_both_leaves_a_renamed_state_in_its_place_with_the_way_to_it(api, visits):
    visits.expect_refusals(412)
    flow = FlowPage(api, visits, FLOW)
    rename(flow.page, "b", "bill")
    theirs = {**FLOW["states"], "c": {"transitions": [{"to": "b"}]}}
    ok(api.author.put(flow.url, json={**flow.first, "states": theirs}))
    button(flow.page, "Save").click()
    button(flow.page, "Keep both").click()
    expect(button(flow.page, "Saved")).to_be_visible()
    states = flow.stored()["states"]
    assert (list(states), states["c"]) == (["a", "bill", "c"], {"transitions": [{"to": "bill"}]})
    expect(button(flow.page, "Undo")).to_be_disabled()


def test_undo_in_the_source_does_not_take_out_the_other_authors_edit(api, visits):
    visits.expect_refusals(412)
    function = Function(api, source_with())
    page = visits.open("author", f"/functions/{function.id}")
    editor = field(page, "Source")
    write_code(editor, source_with(a=1))
    ok(
        api.author.put(
            function.url, json={**function.read()["definition"], "source": source_with(e=2)}
        )
    )
    button(page, "Save").click()
    button(page, "Keep both").click()
    expect(button(page, "Saved")).to_be_visible()
    editor.press("ControlOrMeta+z")
    editor.press("ControlOrMeta+End")
    page.keyboard.insert_text(" // mine")
    button(page, "Save").click()
    expect(button(page, "Saved")).to_be_visible()
    assert function.read()["definition"]["source"] == source_with(a=1, e=2) + " // mine"


def test_the_offer_to_discard_restored_edits_goes_with_the_next_edit(api, visits):
    page = FlowPage(api, visits, FLOW).page
    rename(page, "b", "bill")
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(button(page, "Discard them")).to_be_visible()
    rename(page, "c", "close")
    expect(button(page, "Discard them")).to_have_count(0)


def test_a_save_whose_answer_was_lost_is_sent_again_with_no_conflict(api, visits):
    visits.expect_refusals(412, "net::ERR_FAILED")
    function = Function(api, "return {}")
    page = visits.open("author", f"/functions/{function.id}")
    write_code(field(page, "Source"), "return { response: 1 }")
    page.route(f"**{function.url}", lambda route: (route.fetch(), route.abort()), times=1)
    button(page, "Save").click()
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    write_code(field(page, "Source"), "return { response: 2 }")
    button(page, "Save").click()
    expect(button(page, "Saved")).to_be_visible()
    assert function.read()["definition"]["source"] == "return { response: 2 }"


def test_publish_waits_for_a_save_that_is_under_way(api, visits):
    function = Function(api, "return {}")
    page = visits.open("author", f"/functions/{function.id}")
    write_code(field(page, "Source"), "return { response: 1 }")
    held = []
    page.route(f"**{function.url}", lambda route: held.append(route), times=1)
    with page.expect_request(f"**{function.url}"):
        button(page, "Save").click()
    button(page, "Publish").click()
    held[0].continue_()
    expect(page.get_by_role("dialog")).to_contain_text("Publish")


def test_a_tab_with_no_edits_catches_up_when_it_is_returned_to(api, visits):
    flow = FlowPage(api, visits, FLOW)
    expect(state(flow.page, "a")).to_be_visible()
    ok(api.author.put(flow.url, json={**flow.first, "states": {**FLOW["states"], "d": {}}}))
    flow.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(state(flow.page, "d")).to_be_visible()
    expect(flow.page.get_by_text("v2 live")).to_be_visible()
