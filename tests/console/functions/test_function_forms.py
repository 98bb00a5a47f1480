"""The function editor's forms save what they show, or say why they cannot."""

import pytest
from playwright.sync_api import expect

from tests.console.browser import button, field, overflows, region, write_code
from tests.console.flow_pages import confirm, tab
from tests.support.authoring import Function
from tests.support.http import ok

PHONE = {"properties": {"phone": {"type": "string"}}}
ADVANCED = "Limits, hosts, formats and response"


def save(page, function):
    page.keyboard.press("ControlOrMeta+s")
    expect(button(page, "Saved")).to_be_visible()
    return function.read()["definition"]


def expect_refusal(page, why):
    page.keyboard.press("ControlOrMeta+s")
    expect(page.get_by_role("alert").filter(has_text="Nothing was saved")).to_contain_text(why)


def test_values_follow_their_type_and_keys_stay_in_their_rows(api, visits):
    function = Function(api, "return { response: parameters.amount + 1 }", parameters=PHONE)
    page = visits.open("author", f"/functions/{function.id}")
    button(page, "Declare amount").click()
    button(page, "Add a parameter").click()
    expect(field(page, "Key")).to_be_focused()
    page.keyboard.type("2faCode")
    for label, text in {"Meaning": "A code", "Default": "2", "One of": "1, 2, 3"}.items():
        field(page, label).fill(text)
        page.keyboard.press("Enter")
    field(page, "Type").select_option("boolean")
    expect_refusal(page, "is not true or false")
    field(page, "Type").select_option("integer")
    field(page, "Name").fill(" Add one ")
    page.keyboard.press("Enter")
    field(page, "Add an event").fill("Found, NotFound")

    saved = save(page, function)
    code = {"type": "integer", "description": "A code", "default": 2, "enum": [1, 2, 3]}
    assert list(saved["parameters"]["properties"].items()) == [
        ("phone", {"type": "string"}),
        ("amount", {"type": "number"}),
        ("2faCode", code),
    ]
    assert (saved["name"], saved["emittedEvents"]) == ("Add one", ["Found", "NotFound"])
    field(region(page, "Test"), "amount").fill("5")
    button(page, "Run").click()
    expect(region(page, "Response")).to_contain_text("6")


def test_what_cannot_be_read_outlasts_a_reload_and_blocks_saves_and_copies(api, visits):
    function = Function(api, "return {}", parameters=PHONE)
    page = visits.open("author", f"/functions/{function.id}")
    page.on("dialog", lambda question: question.accept())
    button(page, "Add a parameter").click()
    expect(field(page, "Key")).to_be_focused()
    page.keyboard.type("phone")
    expect_refusal(page, "“phone” is taken")
    page.get_by_text(ADVANCED).click()
    mistakes = {"Name": "   ", "Time, ms": "600,000", "Allowed hosts": "https://a.test"}
    for label, text in mistakes.items():
        field(page, label).fill(text)

    page.reload()
    for label, text in {**mistakes, "Key": "phone"}.items():
        expect(field(page, label)).to_be_visible()
        expect(field(page, label)).to_have_value(text)
        expect(field(page, label)).to_have_attribute("aria-invalid", "true")
    button(page, "More actions").click()
    button(page, "Duplicate").click()
    expect(page.get_by_role("dialog")).to_contain_text("A function needs a name")
    button(page, "Close").click()

    field(page, "Key").press("End")
    page.keyboard.type("Home")
    for label, text in {"Name": "Call", "Time, ms": "600", "Allowed hosts": "a.test"}.items():
        expect_refusal(page, label)
        field(page, label).fill(text)
    saved = save(page, function)
    assert list(saved["parameters"]["properties"]) == ["phone", "phoneHome"]
    assert (saved["limits"], saved["allowedHosts"]) == ({"timeoutMs": 600}, ["a.test"])

    button(page, "More actions").click()
    button(page, "Duplicate").click()
    dialog = page.get_by_role("dialog")
    field(dialog, "Id").fill(f"{function.id}_copy")
    field(dialog, "Name").fill("  ")
    button(dialog, "Create").click()
    expect(dialog).to_contain_text("A function needs a name")


def test_a_deleted_function_comes_back_without_a_half_typed_key(api, visits):
    visits.expect_refusals(404)
    function = Function(api, "return {}", parameters=PHONE)
    page = visits.open("author", f"/functions/{function.id}")
    page.on("dialog", lambda question: question.accept())
    button(page, "Add a parameter").click()
    expect(field(page, "Key")).to_be_focused()
    page.keyboard.type("phone")
    ok(api.author.delete(function.url), 204)
    page.reload()
    button(page, "Save them").click()
    expect(field(page, "Key")).to_have_value("phone")
    assert function.read()["definition"]["parameters"] == PHONE


def test_the_rollback_dialog_of_an_old_tab_shows_what_is_live_now(api, visits):
    function = Function(api)
    for word in ("one", "two"):
        function.publish(f"return {{ response: '{word}' }}")
    page = visits.open("author", f"/functions/{function.id}?tab=versions&version=1")
    dialog = page.get_by_role("dialog")
    expect(button(page, "Roll back to v1")).to_be_visible()
    function.publish("return { response: 'three' }")
    button(page, "Roll back to v1").click()
    expect(dialog).to_contain_text("in place of v3")
    expect(dialog.locator("del")).to_contain_text("three")

    function.publish("return { response: 'four' }")
    button(dialog, "Roll back to v1").click()
    expect(dialog).to_contain_text("Nothing was changed")
    expect(dialog).to_contain_text("in place of v4")
    assert function.read()["published"] == 4
    confirm(page, "Roll back to v1")
    assert function.read()["published"] == 1


def test_the_publish_dialog_of_an_old_tab_shows_what_is_live_now(api, visits):
    visits.expect_refusals(412)
    function = Function(api)
    for word in ("one", "two", "three"):
        function.publish(f"return {{ response: '{word}' }}")
    ok(function.put("return { response: 'mine' }"))
    page = visits.open("author", f"/functions/{function.id}")
    dialog = page.get_by_role("dialog")
    expect(button(page, "Publish")).to_be_enabled()
    ok(api.author.post(f"{function.url}/rollback", json={"version": 1}))
    button(page, "Publish").click()
    expect(dialog).to_contain_text("in place of v1")
    expect(dialog.locator("del")).to_contain_text("one")

    ok(api.author.post(f"{function.url}/rollback", json={"version": 2}))
    button(dialog, "Publish").click()
    expect(dialog).to_contain_text("Nothing was changed")
    expect(dialog).to_contain_text("in place of v2")

    ok(function.put("return { response: 'theirs' }"))
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(dialog).to_contain_text("Cancel, and look at that first")
    button(dialog, "Publish").click()
    expect(dialog).to_contain_text("Nothing was published")
    assert function.read()["published"] == 2
    button(dialog, "Cancel").click()
    expect(field(page, "Source")).to_contain_text("theirs")


def test_nothing_runs_while_a_field_cannot_be_read(api, visits):
    function = Function(api, "return {}", tests=[{"name": "works"}])
    page = visits.open("author", f"/functions/{function.id}")
    pane, sent = region(page, "Test"), []
    page.on("request", lambda request: request.url.endswith("/test") and sent.append(request))
    page.get_by_text(ADVANCED).click()
    field(page, "Time, ms").press_sequentially("600,000")
    for name, start in (("Saved tests", "Run all"), ("Test run", "Run")):
        tab(page, name).click()
        expect(pane).to_contain_text("Time, ms: It must be a whole number")
        expect(button(pane, start)).to_be_disabled()
        page.keyboard.press("ControlOrMeta+Enter")

    field(page, "Time, ms").fill("9000")
    field(page, "Add an event").fill("Found")
    page.keyboard.press("ControlOrMeta+Enter")
    expect(region(page, "Result")).to_be_visible()
    [ran] = [request.post_data_json["definition"] for request in sent]
    assert (ran["limits"], ran["emittedEvents"]) == ({"timeoutMs": 9000}, ["Found"])


@pytest.mark.parametrize(("width", "height"), [(1024, 700), (390, 844)])
def test_save_and_its_error_stay_on_a_small_screen(api, visits, width, height):
    many = {"properties": {f"p{number}": {"type": "string"} for number in range(8)}}
    function = Function(api, "", parameters=many, staticParameters=many)
    page = visits.open("author", f"/functions/{function.id}", {"width": width, "height": height})
    write_code(field(page, "Source"), "// A line.\n" * 80)
    page.get_by_text(ADVANCED).click()
    field(page, "Time, ms").fill("10m")
    expect_refusal(page, "whole number")
    shown = [button(page, "Save"), page.get_by_role("alert"), field(page, "Time, ms")]
    if width == 1024:
        shown.append(button(page, "Run"))
    for part in shown:
        expect(part).to_be_in_viewport(ratio=0.99)
    assert not overflows(page)
