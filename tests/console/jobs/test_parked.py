"""Background functions in the editor, and their calls while they are parked and after."""

from playwright.sync_api import expect

from tests.console.browser import PHONE, button, field, overflows, region, write_code
from tests.console.flow_pages import confirm, tab
from tests.support.authoring import Function, new_id
from tests.support.http import callback_path, ok
from tests.support.waiting import wait_for

WAITS = """const request = await (await callback()).wait({ timeoutMs: 600000 });
return { response: await request.json() };"""


def test_a_function_is_sent_to_the_background_and_tried_with_callbacks(api, visits):
    old = {"name": "gold", "callbacks": [{"body": {"plan": "gold"}, "afterMs": 40}]}
    function = Function(api, WAITS, tests=[old])
    page = visits.open("author", f"/functions/{function.id}")
    field(page, "Runs in the background").check()
    page.get_by_text("Limits, hosts, formats and response").click()
    field(page, "Time, ms").fill("")
    expect(field(page, "Time, ms")).to_have_attribute("placeholder", "3600000")
    field(page, "Time, ms").fill("2592000001")
    expect(button(page, "Run")).to_be_disabled()
    field(page, "Time, ms").fill("2592000000")
    expect(page.get_by_text("A call may last 30 d")).to_be_visible()
    button(page, "Run").click()
    expect(region(page, "Response")).to_contain_text("gold")

    page.get_by_text("1 callback", exact=True).click()
    write_code(field(page, "Callbacks"), '[{"body": ')
    expect(button(page, "Run")).to_be_disabled()
    write_code(field(page, "Callbacks"), '[{"body": {"plan": "silver"}}]')
    page.get_by_text("Real requests", exact=True).click()
    expect(region(page, "Test")).to_contain_text("is not parked")
    button(page, "Run").click()
    expect(region(page, "Response")).to_contain_text("silver")
    button(page, "Save as test").click()
    confirm(page, "Add test", **{"Test name": "silver"})
    tab(page, "Saved tests").click()
    button(page, "Run all").click()
    expect(region(page, "Test")).to_contain_text("2 of 2 passed")
    button(page, "Save").click()
    expect(button(page, "Saved")).to_be_visible()
    saved = function.read()["definition"]
    assert (saved["background"], saved["limits"]) == (True, {"timeoutMs": 2_592_000_000})
    assert saved["tests"][0] == old
    assert [one["body"] for one in saved["tests"][1]["callbacks"]] == [{"plan": "silver"}]


def test_the_reply_starter_shows_what_it_expects_and_reads_spoken_digits(visits):
    page = visits.open("author", "/functions")
    button(page, "Create").click()
    page.get_by_text("Ask the user", exact=True).click()
    confirm(page, "Create", Name=new_id())
    button(page, "Run").click()
    expect(region(page, "Reply")).to_contain_text('Expects {"type":"string"')
    field(page, "Your answer").fill("oh one two three four")
    button(page, "Send").click()
    expect(region(page, "Response")).to_contain_text("01234")


def test_parked_calls_are_listed_cancelled_and_followed_to_their_jobs(api, visits, upstream):
    visits.expect_refusals(404)
    source = f"""const hook = await callback();
        await fetch('{upstream.url}/', {{ method: 'POST', body: hook.url }});
        await hook.wait({{ timeoutMs: 600000 }});
        await fetch('{upstream.url}/after');"""
    function = Function(api, source, background=True, limits={})
    function.publish()
    kept, dropped = new_id("call"), new_id("call")
    for count, call_id in enumerate((kept, dropped), 1):
        call = {"id": call_id, "function": function.id, "conversationId": call_id}
        ok(api.engine.post("/v1/calls", json=call, params={"wait": "false"}), 202)
        wait_for(lambda count=count: len(upstream.seen) == count)

    page = visits.open("admin", "/queues")
    parked = region(page, "Parked calls")
    field(page, "Parked calls of the function").fill(function.id)
    expect(parked.locator("tbody tr")).to_have_count(2)
    expect(region(page, "Queues")).to_contain_text("Parked")
    button(page, f"Cancel {dropped}").click()
    confirm(page, "Cancel the call")
    expect(parked.locator("tbody tr")).to_have_count(1)
    assert ok(api.engine.get(f"/v1/calls/{dropped}"))["error"]["code"] == "cancelled"

    page = visits.open("oncall", "/queues", PHONE)
    field(page, "Parked calls of the conversation").fill(kept)
    expect(region(page, "Parked calls").locator("tbody tr")).to_have_count(1)
    expect(button(page, f"Cancel {kept}")).to_have_count(0)
    assert not overflows(page)
    page.get_by_role("link", name=f"{function.id}@1").click()
    expect(page.get_by_text("This call is still parked")).to_be_visible()
    expect(region(page, "Details")).to_contain_text("A callback, until")
    assert api.anonymous.post(callback_path(upstream.seen[0].body.decode())).is_success
    expect(region(page, "Details")).to_contain_text("Parked for")
    rows = region(page, "Requests").get_by_role("listitem")
    expect(rows).to_contain_text(["POST /", "Waited", "GET /after"])
