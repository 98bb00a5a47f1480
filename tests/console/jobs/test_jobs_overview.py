"""What the list of jobs tells on-call, and how it keeps its place."""

import re
import time
from datetime import datetime

from playwright.sync_api import expect

from tests.console.browser import PHONE, button, field, overflows, region
from tests.support.authoring import Function, new_id, set_static, written
from tests.support.http import ok, serve_api
from tests.support.upstream import Answer


def rows_of(page):
    return region(page, "Job list").get_by_role("listitem")


def test_a_phone_shows_what_failed_since_when_and_who_changed_what(own_api, visits_to):
    # Of its own, since another test's connection would count as a change to any function.
    api, visits = own_api, visits_to(own_api.url)
    function, other, flow = Function(api), Function(api), new_id("flow")
    for number in range(5):
        function.publish(f"return {{ response: {number} }}")
    function.call(flowId=flow)
    function.publish("throw new Error('The card reader is gone')")
    set_static(api, flow, {"region": "north"})
    other.publish("return {}")
    conversation = new_id("conversation")
    for _ in range(2):
        function.call(flowId=flow, conversationId=conversation)
    last, first, _ = ok(api.oncall.get("/v1/jobs", params={"function": function.id}))["jobs"]
    who = ok(api.oncall.get("/v1/changes"))["changes"][0]["who"]
    times = [f"{datetime.fromisoformat(job['endedAt']):%H:%M:%S}" for job in (first, last)]

    page = visits.open("oncall", f"/jobs?function={function.id}", viewport=PHONE)
    failed, changes = region(page, "What failed"), region(page, "Changes in this period")
    for text in (
        f"{function.id}@6 2 failed of 2 since {times[0]}, last at {times[1]}",
        "The card reader is gone",
        f"Published {function.id} v5 → v6 by {who}",
        f"Changed static parameters of {flow}",
    ):
        expect(failed).to_contain_text(text)
    expect(changes.get_by_role("listitem")).to_have_count(7)
    expect(page.get_by_role("main")).not_to_contain_text(other.id)
    marker = page.get_by_role("button", name="7 changes up to")
    assert marker.bounding_box()["width"] >= 24
    marker.click()
    expect(changes).to_contain_text("7 of 7 changes")
    assert not overflows(page)

    # The period now starts after the changes, and after the first failure.
    page.goto(f"{api.url}/#/jobs?function={function.id}&since={last['endedAt']}")
    expect(failed).to_contain_text(f"since {times[1]} or earlier")
    expect(failed).to_contain_text(f"v5 → v6 by {who}")

    search = page.get_by_role("searchbox")
    for place, text in {"": conversation, f"?function={function.id}": "exception"}.items():
        page.goto(f"{api.url}/#/jobs{place}")
        expect(search).to_have_value("")
        search.fill(text)
        search.press("Enter")
        expect(field(page, "Period")).to_have_value("all")
        expect(rows_of(page)).to_have_count(2)


def test_the_host_that_is_slow_or_times_out_is_named(api, visits, upstream):
    def slowly(_):
        time.sleep(1)
        return Answer()

    upstream.routes |= {"/quick": Answer(), "/slow": slowly}
    healthy = upstream.url.removeprefix("http://")
    slow = healthy.replace("127.0.0.1", "localhost")
    function = Function(api)
    function.publish(
        f'await fetch("http://{healthy}/quick");'
        f'await fetch("http://{slow}/slow", {{ signal: AbortSignal.timeout(parameters.ms) }});',
        parameters={"properties": {"ms": {}}},
    )
    assert function.call(parameters={"ms": 60_000})["status"] == "ok"
    page = visits.open("oncall", f"/jobs?function={function.id}")
    hosts = region(page, "By upstream answer").get_by_role("link")
    seconds = r"median [\d.]+ s, p95 [\d.]+ s"
    expect(hosts.first).to_contain_text(re.compile(f"200 {slow}.*{seconds}"))
    expect(region(page, "By function")).to_contain_text(re.compile(seconds))
    expect(region(page, "Summary")).to_contain_text(f"Slowest upstream: {slow}")

    assert function.call(parameters={"ms": 300})["status"] == "error"
    button(page, "Refresh").click()
    expect(hosts.first).to_contain_text(re.compile(f"unanswered {slow}.*1 bad of 1"))
    expect(hosts.filter(has_text=healthy).locator(".bad")).to_have_count(0)
    button(page, "Filters").click()
    field(page, "Upstream status").fill("timeout")
    page.keyboard.press("Enter")
    expect(rows_of(page)).to_have_text([re.compile("exception")])


def test_back_and_a_copied_link_show_the_same_jobs(api, visits):
    call = {"function": written("return {}", id=new_id()), "flowId": new_id("flow")}
    for _ in range(52):
        ok(api.engine.post("/v1/calls", json=call))
    allowed = ["clipboard-read", "clipboard-write"]
    page = visits.open("oncall", f"/jobs?flow={call['flowId']}", permissions=allowed)
    rows = rows_of(page)
    button(page, "Show older jobs").click()
    expect(rows).to_have_count(52)
    rows.last.scroll_into_view_if_needed()
    top = rows.last.bounding_box()["y"]
    rows.last.get_by_role("link").click()
    expect(region(page, "Details")).to_be_visible()
    ok(api.engine.post("/v1/calls", json=call))
    page.go_back()
    expect(rows).to_have_count(52)
    expect(rows.last).to_be_in_viewport()
    assert abs(rows.last.bounding_box()["y"] - top) < 2

    button(page, "Copy link").click()
    expect(page.get_by_text("Copied a link")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert re.search(r"since=\d{4}-.*until=\d{4}-", copied)
    jobs = region(page, "Summary").get_by_role("definition").first
    button(page, "Refresh").click()
    expect(jobs).to_have_text("53")
    page.goto(copied)
    expect(jobs).to_have_text("52")


def test_jobs_says_that_no_worker_runs_to_those_who_may_know(deployment, visits_to):
    with serve_api(deployment, start_worker=False) as api:
        visits = visits_to(api.url)
        author, page = visits.open("author", "/jobs"), visits.open("oncall", "/jobs")
        expect(page.get_by_role("alert")).to_contain_text("No worker is running")
        expect(author.get_by_text("No job matches")).to_be_visible()
        expect(author.get_by_role("alert")).to_have_count(0)
        deployment.start_worker()
        expect(page.get_by_role("alert")).to_have_count(0)
        visits.close()
