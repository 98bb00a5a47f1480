"""The rehearsal in the dialog that publishes a function."""

from playwright.sync_api import expect

from tests.console.browser import button, region
from tests.support.authoring import Function
from tests.support.http import ok

DECLARED = {"parameters": {"properties": {"n": {"type": "integer"}}}}


def test_the_publish_dialog_shows_what_the_draft_would_break(api, visits):
    function = Function(api)
    function.publish("return { response: { total: parameters.n } };", **DECLARED)
    jobs = [function.call(parameters={"n": n})["id"] for n in (0, 1, 2, 3, "none")]
    draft = (
        "const price = [0, 5, 10][parameters.n];\nreturn { response: { total: price.valueOf() } };"
    )
    ok(function.put(draft, **DECLARED))
    for role, links in {"author": 0, "admin": 1}.items():
        page = visits.open(role, f"/functions/{function.id}")
        button(page.locator(".page-header"), "Publish").click()
        found = region(page, "Rehearsal")
        expect(found.get_by_role("alert")).to_contain_text("1 job that was ok now fails")
        expect(found.get_by_role("listitem")).to_contain_text(
            ["1now throws at line 2", "2response.total differs", "1skipped: refused"]
        )
        expect(found.get_by_role("link", name=jobs[3])).to_have_count(links)
    button(page.get_by_role("dialog"), "Publish anyway").click()
    expect(page.get_by_text("v2 live")).to_be_visible()
