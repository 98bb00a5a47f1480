"""A job's own page, and whether Live and Queues tell the truth."""

import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.console.browser import PHONE, button, field, overflows, region
from tests.support.authoring import Function, new_id, set_static
from tests.support.http import KEYS, ok
from tests.support.queue import inline
from tests.support.upstream import Answer
from tests.support.waiting import wait_for

KEY = "sk-live-77aa01bc9d"
PAY = """\
const { url, key } = staticParameters;
const amount = await reply("How much?", { address: "amount" });
const body = JSON.stringify({ amount, currency: "EUR", key });
const res = await fetch(`${url}/charges?v=1`, { method: "POST", body });
if (!res.ok) throw new Error(`The charge failed with ${res.status}`);
"""
DECLARED = {
    "parameters": {"properties": {"invoice": {}}},
    "contextParameters": {"properties": {"account": {}}},
    "staticParameters": {"properties": {"url": {}, "key": {"secret": True}}},
}


def test_a_resumed_failure_shows_the_answer_the_bodies_and_the_version(api, visits, upstream):
    upstream.routes["/charges"] = Answer({"error": f"<b id=made>No funds</b> for {KEY}"}, 402)
    function, flow = Function(api), new_id()
    set_static(api, flow, {"url": upstream.url, "key": KEY})
    function.publish("// A line.\n" * 80 + PAY, **DECLARED)
    inputs = {"parameters": {"invoice": "R-17"}, "context": {"account": "2004"}}
    memory = function.call(flowId=flow, **inputs)["memory"]
    job = function.call(flowId=flow, resume={"memory": memory, "text": "twelve euros"})
    function.publish("return {}")
    draft = PAY.replace("EUR", "USD").replace("v=1", "v=2")
    assert function.put(draft, **DECLARED).is_success

    page = visits.open("oncall", f"/jobs/{job['id']}", viewport=PHONE)
    requests, dialog = region(page, "Requests"), page.get_by_role("dialog")
    expect(region(page, "The caller's answer")).to_contain_text("twelve euros")
    for part, text in {"Parameters": "R-17", "Context": "2004"}.items():
        expect(region(region(page, "Inputs"), part)).to_contain_text(text)
    expect(requests).to_contain_text("<b id=made>No funds</b> for [secret]")
    button(requests, "Show bodies").click()
    expect(region(requests, "Sent")).to_contain_text('"key": "[secret]"')
    expect(region(requests, "Answer")).to_contain_text("No funds")
    assert (KEY in page.content(), page.locator("#made").count(), overflows(page)) == (
        False,
        0,
        False,
    )

    expect(region(page, "Error")).to_contain_text("Already sent")
    button(page, "Replay").click()
    field(dialog, "Replay on").select_option("own")
    expect(dialog).to_contain_text("It ended as the job did.")
    expect(dialog).not_to_contain_text("Already sent")
    field(dialog, "Replay on").select_option(label="The draft")
    expect(dialog.locator("del")).to_contain_text(["?v=1", '"currency": "EUR"'])
    expect(dialog.locator("ins")).to_contain_text(["?v=2", '"currency": "USD"'])
    assert len(upstream.seen) == 1
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Open the function").click()
    expect(page.get_by_role("heading", name="Version 1")).to_be_visible()
    expect(page.locator("mark")).to_contain_text("The charge failed")
    expect(page.locator("mark")).to_be_in_viewport()

    visits.expect_refusals(403)
    page = visits.open("author", f"/jobs/{job['id']}")
    expect(page.get_by_role("main")).to_contain_text("Real calls need the role oncall")
    expect(button(page, "Sign in with another key")).to_be_visible()
    expect(button(page, "Try again")).to_have_count(0)
    page.evaluate("location.hash = '/jobs?test=false'")
    expect(region(page, "Job list")).to_contain_text("Real calls need the role oncall")
    expect(button(page, "Try again")).to_have_count(0)

    page.go_back()
    button(page, "Sign in with another key").click()
    field(page, "API key").fill(KEYS["oncall"])
    page.keyboard.press("Enter")
    expect(region(page, "Details")).to_contain_text(job["id"])


def test_a_secret_answer_stays_hidden_and_a_failure_with_no_line_opens_its_source(api, visits):
    source = 'await reply("PIN?", { address: "pin", secret: true });\nawait new Promise(() => {});'
    function = Function(api)
    for name in ("Before", "After"):
        function.publish(source, name=name)
    jobs = [
        function.call(resume={"memory": function.call()["memory"], **answer})
        for answer in ({"cancel": True}, {"text": "73910482"})
    ]
    assert "line" not in jobs[1]["error"]
    page = visits.open("oncall", f"/jobs/{jobs[0]['id']}")
    answer = region(page, "The caller's answer")
    expect(answer).to_contain_text("the reply was cancelled")
    page.goto(f"{api.url}/#/jobs/{jobs[1]['id']}")
    expect(answer).to_contain_text("[secret]")
    assert "73910482" not in page.content()
    page.get_by_role("link", name="Open the function").click()
    expect(page.get_by_role("heading", name="Version 2")).to_be_visible()
    expect(region(page, "Its source")).to_contain_text("new Promise")


def test_a_replay_says_that_a_request_got_no_answer(api, visits, upstream):
    upstream.routes["/charges"] = Answer(reset=True)
    function = Function(api)
    function.publish(f"await fetch('{upstream.url}/charges', {{ method: 'POST' }})")
    page = visits.open("oncall", f"/jobs/{function.call()['id']}")
    button(page, "Replay").click()
    expect(region(page, "Replayed result")).to_contain_text("It ended as the job did.")
    expect(page.get_by_role("dialog")).to_contain_text("a request that got no answer")
    assert len(upstream.seen) == 1


def test_a_conversations_calls_are_all_there_in_the_order_of_their_start(api, visits, upstream):
    conversation, may_answer = new_id("conversation"), threading.Event()
    upstream.routes["/slow"] = lambda _: Answer({"waited": may_answer.wait(60)})

    def call(name, source=""):
        asked = inline(source, {"id": name}, conversationId=conversation)
        return ok(api.engine.post("/v1/calls", json=asked))

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(call, "slow", f"await fetch('{upstream.url}/slow')")
        wait_for(lambda: upstream.seen)
        names = [call(f"quick_{at}")["function"]["id"] for at in range(51)]
        may_answer.set()
    page = visits.open("oncall", f"/jobs/{slow.result()['id']}")
    calls = region(page, "Calls in this conversation")
    expect(region(page, "Inputs")).to_contain_text("It was given none.")
    expect(calls).to_contain_text("Only the latest 50 calls")
    button(calls, "Show earlier calls").click()
    expect(calls.get_by_role("listitem").get_by_role("link")).to_have_text(["slow", *names])
    expect(calls).not_to_contain_text("Only the latest")

    def shorten(route):  # as the API does in a search that goes far back
        route.continue_(url=route.request.url.replace("limit=50", "limit=1"))

    page.route("**/v1/jobs?*", shorten)
    page.reload()
    expect(calls).to_contain_text("Only the latest 50 calls")


def test_live_drops_erased_jobs_and_notices_a_hung_api_and_a_killed_worker(own_api, visits_to):
    api, function = own_api, Function(own_api)
    function.publish("return {}")
    function.call(conversationId="to-erase")
    visits = visits_to(api.url)
    page = visits.open("oncall", "/jobs?live=1")
    rows = region(page, "Job list").get_by_role("listitem")
    expect(page.get_by_text("Following")).to_be_visible()
    for conversation in ("to-erase", "to-keep"):
        function.call(conversationId=conversation)
    expect(rows).to_have_count(3)
    ok(api.oncall.post("/v1/erasures", json={"conversationId": "to-erase"}))
    expect(rows).to_have_text([re.compile("to-keep")])

    [worker] = api.deployment.workers
    queues = visits.open("oncall", "/queues")
    expect(region(queues, "Workers")).to_contain_text(worker.name)
    worker.kill()
    # RQ's entry for it stays, so only its silence can tell.
    assert api.deployment.redis.persist(f"rq:worker:{worker.name}")
    api.server.signal(signal.SIGSTOP)
    expect(page.get_by_text("Connecting…")).to_be_visible()
    expect(queues.get_by_role("alert")).to_contain_text("The API does not answer")
    api.server.signal(signal.SIGCONT)
    expect(page.get_by_text("Following")).to_be_visible()
    expect(region(queues, "Workers")).to_contain_text("No worker is running")
    expect(queues.get_by_role("alert")).to_have_count(0)
    expect(page.get_by_role("alert")).to_contain_text("No worker is running")
    assert ok(api.oncall.get("/v1/queues"))["queues"][0]["workers"] == 0
    visits.close()
