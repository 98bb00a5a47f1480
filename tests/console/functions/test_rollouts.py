"""Rolling out, watching, stopping and rolling back in the browser."""

from playwright.sync_api import expect

from tests.console.browser import PHONE, button, field, overflows, region
from tests.console.flow_pages import confirm
from tests.support.http import ok
from tests.support.scenarios.rollouts import OBEDIENT, THROWING, Rolling, Sided, answering


def test_an_author_rolls_out_raises_the_share_and_promotes(api, visits):
    function = Sided(api)
    function.publish(answering(1), **OBEDIENT)
    ok(function.put("return { response: 2, event: 'Paid' };", emittedEvents=["Paid"], **OBEDIENT))
    page = visits.open("author", f"/functions/{function.id}?tab=versions")
    button(page, "Publish").click()
    field(page, "Share of conversations").fill("20")
    field(page, "Note").fill("Tells when it is <paid>")
    confirm(page, "Publish")
    card = region(page, f"Roll-out of {function.id}@2")
    expect(page.get_by_text("v2 at 20%")).to_be_visible()
    expect(page.get_by_role("navigation", name="Versions")).to_contain_text("it is <paid>")
    function.call(conversationId=function.caller("new", 20))
    function.call_on("old", parameters={"fail": True})
    button(card, "Change the share").click()
    field(page, "Share of conversations").fill("50")
    confirm(page, "Change")
    expect(card).to_contain_text("v2 · 50%")
    expect(card.get_by_role("row", name="Paid").get_by_role("cell")).to_have_text(
        ["Paid", "0", "1 (100%)"]
    )
    button(card, "Promote").click()
    confirm(page, "Promote")
    expect(page.get_by_text("v2 live")).to_be_visible()
    expect(card).to_have_count(0)


def test_on_call_stops_a_roll_out_from_the_jobs_page_and_reads_why_another_stopped(api, visits):
    function = Rolling(api, new=THROWING)
    function.call_on("new")
    page = visits.open("oncall", f"/jobs?function={function.id}")
    card = region(page, f"Roll-out of {function.id}@2")
    expect(button(region(page, "What failed"), "Stop the roll-out")).to_be_visible()
    expect(button(card, "Promote")).to_have_count(0)
    button(card, "Stop the roll-out").click()
    confirm(page, "Stop the roll-out")
    expect(card).to_have_count(0)
    assert function.rollout()["state"] == "rolled_back"

    ok(function.post("publish", percent=50))
    function.run_until_stopped()
    page = visits.open("oncall", f"/jobs?function={function.id}", viewport=PHONE)
    expect(region(page, f"Roll-out of {function.id}@2")).to_contain_text(function.rollout()["why"])
    assert not overflows(page)


def test_two_who_roll_back_from_a_jobs_page_go_back_one_version(api, visits):
    function = Rolling(api)
    ok(function.post("promote"))
    function.publish(THROWING)
    place = f"/jobs/{function.call()['id']}"
    pages = [visits.open("oncall", place) for _ in "ab"]
    for page in pages:
        button(page, "Roll back to v2").click()
    for page in pages:
        confirm(page, "Roll back to v2")
        expect(button(page, "Roll back to v2")).to_have_count(0)
    assert function.call()["response"] == 2
    assert function.read("/versions/3")["withdrawn"]
