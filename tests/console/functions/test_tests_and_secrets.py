"""Test runs, saved tests, and the secrets that an author types or must not see."""

from playwright.sync_api import expect

from tests.console.browser import button, field, region, write_code
from tests.console.flow_pages import FlowPage, confirm, tab
from tests.support.authoring import Function, new_id, set_static
from tests.support.http import KEYS, ok
from tests.support.upstream import Answer

KEY = "sk-live-5f3a9c01"
SECRET = {"type": "string", "secret": True}
LOOK_UP = """\
const { phone } = parameters;
const found = await fetch(`URL/find?phone=${phone}&key=${staticParameters.findKey}`);
const pin = await reply("PIN?", { secret: true });
return { response: [(await found.json()).name, typeof phone, pin.length] };
"""


def in_storage(page):
    return page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def run(page, answer):
    button(page, "Run").click()
    field(page, "Your answer").fill(answer)
    page.keyboard.press("ControlOrMeta+Enter")
    return region(page, "Response")


def test_a_run_with_secrets_becomes_a_test_whose_dummies_never_leave(api, visits, upstream):
    upstream.routes["/find"] = Answer({"name": "Ada"})
    source, flow = LOOK_UP.replace("URL", upstream.url), new_id()
    function = Function(
        api,
        source,
        parameters={"properties": {"phone": {"type": "string"}}},
        staticParameters={"properties": {"findKey": SECRET}, "required": ["findKey"]},
    )
    set_static(api, flow, {"findKey": "sk-of-the-flow"})
    page = visits.open("author", f"/functions/{function.id}")
    pane, dialog = region(page, "Test"), page.get_by_role("dialog")

    field(pane, "phone").fill("555")
    field(pane, "findKey").fill("short")
    expect(pane).to_contain_text("too short to be masked")
    field(pane, "findKey").fill(KEY)
    expect(pane).not_to_contain_text("too short to be masked")
    region(page, "Parameters").get_by_text("phone", exact=True).click()
    field(region(page, "Parameters"), "Type").select_option("integer")
    with page.expect_request("**/test") as sent:
        expect(run(page, "4711")).to_contain_text("Ada")
    assert sent.value.post_data_json["parameters"] == {"phone": 555}
    assert len(upstream.seen) == 1

    button(page, "Save as test").click()
    confirm(page, "Add test", **{"Test name": "finds Ada"})
    button(page, "Save").click()
    expect(button(page, "Saved")).to_be_visible()
    [test] = function.read()["definition"]["tests"]
    assert test["mocks"][0]["url"] == f"{upstream.url}/find?phone=555&key=*"
    assert test["answers"] == ["0000"]
    assert KEY not in in_storage(page)

    page.get_by_role("radio", name="Versions").click()
    expect(pane).to_be_hidden()
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.keyboard.press("ControlOrMeta+Enter")
    page.get_by_role("radio", name="Editor").click()
    write_code(field(page, "Source"), source.replace("${phone}", "${phone + 1}"))
    tab(page, "Saved tests").click()
    button(page, "Add a test").click()
    write_code(field(dialog, "The test as JSON"), '{"name": "finds Ada "}')
    button(dialog, "Add test").click()
    expect(dialog).to_contain_text("A test has that name already")
    write_code(field(dialog, "The test as JSON"), '{"name": "no", "expect": {"status": "error"}}')
    confirm(page, "Add test")
    assert not [url for url in asked if url.endswith("/test")]
    button(page, "Run all").click()
    expect(pane).to_contain_text("1 of 2 passed")
    expect(pane).to_contain_text(f"no mock answers GET {upstream.url}/find?phone=556")

    page = visits.open("author", f"/functions/{function.id}")
    pane = region(page, "Test")
    expect(field(pane, "phone")).to_have_value("555")
    expect(field(pane, "findKey")).to_have_value("")
    expect(run(page, "1")).to_contain_text("Ada")
    field(pane, "Real requests").check()
    field(pane, "findKey").fill("[secret]")
    expect(button(page, "Run")).to_be_disabled()
    field(pane, "findKey").fill("")
    field(pane, "Or from flow").fill(flow)
    expect(run(page, "1")).to_contain_text("Ada")
    assert [request.query["key"] for request in upstream.seen] == [KEY, "sk-of-the-flow"]


def test_mocks_outlast_a_reload_without_their_secrets(api, visits):
    function = Function(api, "return {}", staticParameters={"properties": {"findKey": SECRET}})
    page = visits.open("author", f"/functions/{function.id}")
    pane, mocks = region(page, "Test"), field(page, "Mocks")

    def reload_and_show_mocks():
        page.wait_for_function("() => JSON.stringify(sessionStorage).includes('mine')")
        assert KEY not in in_storage(page)
        page.reload()
        field(pane, "Mocked").check()
        pane.locator("summary").click()

    field(pane, "findKey").fill(KEY)
    field(pane, "Mocked").check()
    pane.locator("summary").click()
    write_code(mocks, f'[{{"url": "*/mine?key={KEY}"}}]')
    field(pane, "Real requests").check()
    reload_and_show_mocks()
    expect(mocks).to_contain_text("*/mine?key=*")

    write_code(mocks, '[{"url": "half of mine')
    reload_and_show_mocks()
    expect(mocks).to_contain_text("half of mine")
    expect(pane).to_contain_text("cannot be read")
    expect(button(page, "Run")).to_be_disabled()


def test_a_failed_job_is_saved_as_a_test_of_its_fix(api, visits, upstream):
    upstream.routes["/pay"] = Answer({"id": "p1"})
    broken = f"""const paid = await fetch("{upstream.url}/pay", {{ method: "POST", body: "amont" }});
    return {{ response: (await paid.json()).payment.id }};"""
    function = Function(api)
    function.publish(broken)
    page = visits.open("oncall", f"/jobs/{function.call()['id']}")
    dialog = page.get_by_role("dialog")

    button(page, "Save as test").click()
    expect(dialog).to_contain_text("This code fails with exception")
    field(dialog, "Test name").fill("pays")
    button(dialog, "Save test").click()
    expect(dialog).to_contain_text("would block its fix")
    assert "tests" not in function.read()["definition"]
    button(dialog, "Cancel").click()

    ok(function.put(broken.replace("amont", "amount").replace(".payment", "")))
    button(page, "Save as test").click()
    expect(region(dialog, "Expects")).to_contain_text('"p1"')
    field(dialog, "Test name").fill("pays")
    button(dialog, "Save test").click()
    expect(dialog).to_contain_text("is in the draft of")
    assert [test["passed"] for test in function.publish()["tests"]] == [True]
    button(dialog, "Done").click()

    button(page, "Save as test").click()
    field(dialog, "Expect the result of").select_option("own")
    field(dialog, "Test name").fill("refuses")
    field(dialog, "The failure is right: expect it").check()
    button(dialog, "Save test").click()
    expect(dialog).to_contain_text("is in the draft of")
    assert function.read()["definition"]["tests"][1]["expect"]["error"] == {"code": "exception"}


def test_an_admin_sees_and_stores_no_secret_of_a_flow(api, visits):
    url, count, token = new_id("url"), new_id("count"), new_id("token")
    function = Function(api)
    function.publish(
        "return { contextAdditions: { session: 'session-0123456' } };",
        contextParameters={"properties": {"card": SECRET}},
        emittedContextAdditions={"properties": {"session": SECRET}},
        staticParameters={"properties": {url: {"type": "string"}, count: {}}},
    )
    written = {"start": "a", "startContext": ["card"], "onStart": [function.id]}
    flow = FlowPage(api, visits, {**written, "states": {"a": {}}}, "admin")
    page, dialog = flow.page, flow.page.get_by_role("dialog")

    tab(page, "Static parameters").click()
    button(page, f"Set {url}").click()
    field(dialog, "Value").fill("https://crm.example.com")
    page.keyboard.press("Enter")
    expect(dialog).to_have_count(0)
    button(page, f"Set {count}").click()
    field(dialog, "Type").select_option("number")
    field(dialog, "Value").fill("2,5")
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("is not a number")
    confirm(page, "Set", Value="2.5")
    button(page, "Add a static parameter").click()
    field(dialog, "Secret").check()
    expect(field(dialog, "Value")).to_have_attribute("type", "password")
    field(dialog, "Value").fill("1234")
    expect(dialog).to_contain_text("too short to be masked")
    confirm(page, "Set", Name=token, Value=KEY)
    assert ok(api.author.get(f"{flow.url}/static-parameters"))["parameters"] == {
        url: {"secret": False, "value": "https://crm.example.com"},
        count: {"secret": False, "value": 2.5},
        token: {"secret": True},
    }

    field(flow.test, "card").fill("4242424242424242")
    button(flow.test, "Start").click()
    expect(field(flow.test, "Context").locator("dd")).to_have_text(['"[secret]"'] * 2)
    for secret in ("4242424242424242", "session-0123456", KEY):
        assert secret not in in_storage(page) + page.content()


def test_signing_out_reaches_every_tab(api, visits):
    first = visits.open(None, "/changes")
    second, away = first.context.new_page(), first.context.new_page()
    for page in (first, second, away):
        page.goto(f"{api.url}/#/changes")
        field(page, "API key").fill(KEYS["oncall"])
        button(page, "Sign in").click()
        expect(page.get_by_role("heading", name="Changes")).to_be_visible()
    away.goto("about:blank")

    button(first, "Signed in as On-call").click()
    button(first, "Sign out").click()
    expect(second.get_by_text("You have signed out in another tab.")).to_be_visible()
    away.go_back()
    for page in (first, second, away):
        expect(field(page, "API key")).to_be_visible()
        assert KEYS["oncall"] not in in_storage(page)

    field(second, "API key").fill(KEYS["oncall"])
    button(second, "Sign in").click()
    expect(second.get_by_role("heading", name="Changes")).to_be_visible()
    second.reload()
    expect(second.get_by_role("heading", name="Changes")).to_be_visible()
