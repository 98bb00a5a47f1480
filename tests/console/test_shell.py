"""Serving the console, and signing in to it."""

import re

from playwright.sync_api import expect

from tests.console.browser import button, field
from tests.support.http import KEYS, problem


def test_the_page_comes_under_a_strict_policy(api):
    first, second = api.anonymous.get("/"), api.anonymous.get("/")
    policy = first.headers["content-security-policy"]
    assert "default-src 'none'; script-src 'self';" in policy
    assert not re.search(r"unsafe|\*|https?:|data:", policy)
    assert re.search(r"'nonce-(.+?)'", policy)[1] in first.text
    assert policy != second.headers["content-security-policy"]


def test_only_its_own_files_are_served(api):
    script = re.search(r'src="\./(assets/[^"]+)"', api.anonymous.get("/").text)[1]
    packed = api.anonymous.get(script)
    plain = api.anonymous.get(script, headers={"accept-encoding": "identity"})
    assert packed.headers["content-encoding"] == "gzip"
    assert "content-encoding" not in plain.headers
    assert packed.content == plain.content
    assert "immutable" in packed.headers["cache-control"]
    for name in ("missing.js", "%2e%2e", "..%2Findex.html", "*"):
        problem(api.anonymous.get(f"/assets/{name}"), 404)


def test_signing_in_says_what_is_wrong_and_keeps_the_place(visits):
    visits.expect_refusals(401)
    page = visits.open(None, "/changes")
    for key, complaint in [
        ("not-a-key", "not one of this deployment's API keys"),
        ("“quoted”", "no characters outside ASCII"),
        (KEYS["engine"], "needs an author, oncall or admin key"),
    ]:
        field(page, "API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(complaint)
    field(page, "API key").fill(f" {KEYS['oncall']} ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Changes")).to_be_visible()
    assert KEYS["oncall"] not in page.evaluate("JSON.stringify(localStorage)")

    button(page, "Signed in as On-call").click()
    expect(page.get_by_text("need an author key")).to_be_visible()
    field(page, "Dark").check()
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 17, 21)")
    button(page, "Sign out").click()
    page.reload()
    expect(field(page, "API key")).to_be_visible()
