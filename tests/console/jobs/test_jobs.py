"""On-call in the job pages."""

from playwright.sync_api import expect

from tests.console.browser import PHONE, button, field, overflows, region
from tests.support.authoring import Function, new_id, written
from tests.support.http import ok
from tests.support.upstream import Answer

CHARGE = """\
console.log("charging", parameters.cents);
const res = await fetch(`URL/charges/${parameters.cents}`, { method: "POST" });
if (!res.ok) throw new Error(`The charge failed with ${res.status}`);
return { event: "Paid" };
"""
DECLARED = {"parameters": {"properties": {"cents": {}}}, "emittedEvents": ["Paid", "TryLater"]}
MARKUP = '<img src=x onerror="document.title=1"><b id=made>bold</b>'


def test_find_a_failed_job_replay_it_and_save_it_as_a_test_on_a_phone(api, visits, upstream):
    upstream.routes["/charges/2"] = Answer({"error": "unavailable"}, 503)
    source = CHARGE.replace("URL", upstream.url)
    function, conversation = Function(api), new_id("conversation")
    function.publish(source, **DECLARED)
    for cents in (1, 2, 3):
        function.call(parameters={"cents": cents}, conversationId=conversation)
    fix = source.replace("if (", 'if (res.status === 503) return { event: "TryLater" };\nif (')
    assert function.put(fix, **DECLARED).is_success

    page = visits.open("oncall", viewport=PHONE)
    dialog, rows = page.get_by_role("dialog"), region(page, "Job list").get_by_role("listitem")
    button(page, "Filters").click()
    field(dialog, "Function").fill(function.id)
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{api.url}/#/jobs?function={function.id}")
    expect(rows).to_have_count(3)
    expect(page.get_by_role("link", name="1 error")).to_be_attached()
    button(page, "By function, error and upstream").click()
    region(page, "By upstream answer").get_by_role("link", name="503 127.0.0.1").click()
    page.reload()
    expect(rows).to_have_count(1)
    assert not overflows(page)
    rows.get_by_role("link").click()

    expect(page.locator("mark")).to_contain_text("throw new Error")
    shown = {
        "Requests": "503",
        "Logs": "charging 2",
        "Inputs": '"cents": 2',
        "Error": "Already sent",
    }
    for part, text in shown.items():
        expect(region(page, part)).to_contain_text(text)
    expect(region(page, "Error").get_by_role("link", name="Open the function")).to_be_visible()
    expect(region(page, "Calls in this conversation").get_by_role("listitem")).to_have_count(3)
    assert not overflows(page)

    button(page, "Replay").click()
    expect(dialog).to_contain_text("It ended as the job did.")
    field(dialog, "Replay on").select_option(label="The draft")
    expect(region(dialog, "Event")).to_contain_text("TryLater")
    button(dialog, "Save as test").click()
    field(dialog, "Test name").fill("tries later on a 503")
    expect(button(dialog, "Save test")).to_be_enabled()
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("is in the draft of")
    [test] = function.read()["definition"]["tests"]
    assert (test["mocks"][0]["status"], test["expect"]["event"]) == (503, "TryLater")
    assert len(upstream.seen) == 3

    dialog.get_by_role("link", name="Open the function").click()
    expect(field(page, "Name")).to_be_disabled()
    expect(button(page, "Publish")).to_have_count(0)
    button(page, "More actions").click()
    button(page, "Disable").click()
    button(dialog, "Disable").click()
    expect(page.get_by_text("Disabled", exact=True)).to_be_visible()
    assert function.call()["error"]["code"] == "disabled"
    page.get_by_role("link", name="Changes").click()
    expect(page.get_by_role("row", name=f"Disabled {function.id}")).to_be_visible()
    page.get_by_role("link", name="Queues").click()
    expect(region(page, "Workers")).to_contain_text(api.deployment.workers[0].name)
    assert not overflows(page)


def test_markup_stays_text_and_the_tail_is_live(api, visits):
    function = Function(api)
    source = "console.log(parameters.text); return { response: parameters.text, event: parameters.text };"
    declared = {"name": MARKUP, "parameters": {"properties": {"text": {}}}}
    function.publish(source, **declared)

    page = visits.open("admin", f"/jobs?function={function.id}")
    button(page, "Live").click()
    expect(page.get_by_text("Following")).to_be_visible()
    expect(page.get_by_text("Waiting for jobs")).to_be_visible()
    rows = region(page, "Job list").get_by_role("listitem")
    for count in (1, 2):
        function.call(parameters={"text": MARKUP}, conversationId=MARKUP)
        expect(rows).to_have_count(count)

    def shows_as_text(part, text=MARKUP):
        expect(part).to_contain_text(text)
        assert page.locator("#made, img[src=x]").count() == 0

    shows_as_text(rows.first)
    rows.first.get_by_role("link").click()
    shows_as_text(region(page, "Logs"))
    shows_as_text(region(page, "Response"), MARKUP.replace('"', '\\"'))
    page.get_by_role("link", name="Functions", exact=True).click()
    field(page, "Search functions").fill(function.id)
    shows_as_text(page.locator("tbody tr"))
    page.locator("tbody a").click()
    shows_as_text(page.locator("h1"))
    expect(page).to_have_title(f"{MARKUP} · flowcall")
    field(region(page, "Test"), "text").fill(MARKUP)
    button(page, "Run").click()
    shows_as_text(region(page, "Logs"))
    shows_as_text(region(page, "Problems"))


def test_dead_ends_say_what_to_do(visits):
    visits.expect_refusals(404, 422, "net::ERR_INTERNET_DISCONNECTED")
    page = visits.open("author", "/queues")
    expect(page.get_by_text("It needs the role oncall or admin.")).to_be_visible()
    for place, advice in {
        "/jobs/never-was": "may still be running",
        "/functions/never_was": "See all functions",
        "/jobs/%zz": "Check the address",
        "/jobs?upstreamStatus=5x5": "upstreamStatus",
        "/jobs?event=NeverEmitted": "remove a filter",
    }.items():
        page.evaluate("place => { location.hash = place }", place)
        expect(page.get_by_role("main")).to_contain_text(advice)
    page.context.set_offline(True)
    button(page, "Refresh").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    button(region(page, "Job list"), "Try again").click()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_older_jobs_follow_on_and_an_inline_one_is_replayed(api, visits):
    conversation, function = new_id("conversation"), written("return {}", id=new_id())
    call = {"function": function, "conversationId": conversation}
    oldest, *_ = (ok(api.engine.post("/v1/calls", json=call))["id"] for _ in range(51))
    page = visits.open("oncall", f"/jobs?conversation={conversation}")
    dialog, rows = page.get_by_role("dialog"), region(page, "Job list").get_by_role("listitem")
    expect(rows).to_have_count(50)
    button(page, "Show older jobs").click()
    expect(rows).to_have_count(51)
    expect(button(page, "Show older jobs")).to_have_count(0)
    rows.last.get_by_role("link").click()
    expect(region(page, "Details")).to_contain_text(oldest)

    button(page, "Save as test").click()
    expect(region(dialog, "Expects")).to_contain_text('"status": "ok"')
    field(dialog, "Test name").fill("does nothing")
    button(dialog, "Make the test").click()
    expect(dialog).to_contain_text('"name": "does nothing"')
    button(dialog, "Done").click()
    expect(button(page, "Save as test")).to_be_focused()


def test_a_failed_inline_job_shows_its_source_and_offers_no_function_to_open(api, visits):
    function = written("throw new Error('no')", id=new_id())
    job = ok(api.engine.post("/v1/calls", json={"function": function}))
    page = visits.open("oncall", f"/jobs/{job['id']}")
    button(page, "Whole source").click()
    expect(page.locator("mark")).to_contain_text("throw new Error")
    page.wait_for_load_state("networkidle")
    expect(page.get_by_role("link", name="Open the function")).to_have_count(0)


def test_the_list_shows_a_jobs_warnings(api, visits):
    function = Function(api)
    function.publish('return { event: "Paid" };')
    function.call()
    page = visits.open("oncall")
    page.goto(f"{api.url}/#/jobs?function={function.id}")
    expect(region(page, "Job list").get_by_role("listitem")).to_contain_text(["undeclared_event"])
