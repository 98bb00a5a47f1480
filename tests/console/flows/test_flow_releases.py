"""Publishing, comparing and rolling back a flow in the browser."""

from playwright.sync_api import expect

from tests.console.browser import PHONE, button, field, overflows, region
from tests.console.flow_pages import confirm, select
from tests.support.authoring import Function
from tests.support.http import ok
from tests.support.scenarios.flow_releases import StoredFlow, saying


def test_a_draft_passes_its_tests_gets_a_share_is_promoted_and_rolled_back(api, visits):
    visits.expect_refusals(422)
    tests = [{"name": "greets", "steps": [{"expect": {"response": "Hello"}}]}]
    flow = StoredFlow(api, saying("Hi", tests=tests))
    page = visits.open("author", f"/flows/{flow.id}")
    dialog = page.get_by_role("dialog")
    select(page, "a")
    field(page, "Scripted response").fill("Helo")
    button(page, "Publish").click()
    button(dialog, "Publish").click()
    expect(dialog).to_contain_text('expected "Hello", got "Helo"')
    button(dialog, "Cancel").click()
    field(page, "Scripted response").fill("Hello")
    button(page, "Publish").click()
    confirm(page, "Publish", **{"Share of conversations": "20", "Note": "Warmer"})
    expect(page.get_by_text("v2 at 20%")).to_be_visible()
    assert [flow.greeting(0, 20), flow.greeting(20)] == ["Hello", "Hi"]

    page.get_by_role("radio", name="Versions").check()
    card = region(page, f"Roll-out of the flow {flow.id}@2")
    expect(card.get_by_role("row", name="Steps").get_by_role("cell")).to_have_text(
        ["Steps", "1", "1"]
    )
    expect(region(page, "Changes to states").locator("ins")).to_contain_text("Hello")
    button(card, "Promote").click()
    confirm(page, "Promote")
    expect(page.get_by_text("v2 live")).to_be_visible()
    page.get_by_role("navigation", name="Versions").get_by_role("link", name="v1").click()
    button(page, "Roll back to v1").click()
    confirm(page, "Roll back to v1")
    expect(page.get_by_text("Draft differs")).to_be_visible()
    assert flow.greeting() == "Hi"
    page.set_viewport_size(PHONE)
    assert not overflows(page)


def test_a_saved_draft_takes_in_what_a_program_has_put_since(api, visits):
    flow = StoredFlow(api, saying("Hi"))
    ok(flow.draft(saying("Mine")))
    flow.put(saying("Hi", description="Theirs."))
    page = visits.open("author", f"/flows/{flow.id}")
    expect(page.get_by_text("v2 has gone live since")).to_be_visible()
    button(page, "Publish").click()
    expect(region(page, "Changes to description")).to_contain_text("Theirs.")
    confirm(page, "Keep both")
    button(page, "Publish").click()
    confirm(page, "Publish")
    assert flow.read()["definition"] == saying("Mine", description="Theirs.", id=flow.id)


def test_on_call_stops_a_flows_roll_out_and_rolls_it_back_beside_its_jobs(api, visits):
    broken = Function(api)
    broken.publish("throw new Error('broken')")
    flow = StoredFlow(api, saying("good"))
    flow.publish(saying("bad", onStart=[broken.id]), percent=50)
    job = flow.step(flow.caller(0, 50), start={"flow": flow.id})["result"]["id"]
    page = visits.open("oncall", f"/jobs?flow={flow.id}")
    expect(button(region(page, "What failed"), "Stop the flow's roll-out")).to_be_visible()
    button(region(page, f"Roll-out of the flow {flow.id}@2"), "Stop the roll-out").click()
    confirm(page, "Stop the flow's roll-out")
    assert flow.greeting(0, 50) == "good"

    ok(flow.post("publish", percent=100))
    page = visits.open("oncall", f"/jobs/{job}")
    button(page, "Roll the flow back to v1").click()
    confirm(page, "Roll the flow back to v1")
    expect(button(page, "Roll the flow back to v1")).to_have_count(0)
    assert flow.greeting() == "good"
