"""An author in the function editor."""

from playwright.sync_api import expect

from tests.console.browser import button, field, region, write_code
from tests.console.flow_pages import confirm
from tests.support.authoring import Function, new_id
from tests.support.http import ok
from tests.support.upstream import Answer

LOOK_UP = """\
const res = await fetch(`URL/customers?q=${parameters.who}`);
const [customer] = await res.json();
console.log("found", customer.nmae.length);
return { response: { name: customer.name }, contextAdditions: { customerId: customer.id }, event: "Found" };
"""
DESTRUCTURING = """\
export default async function ({ parameters, context }) {
  const { plain, renamed: other } = parameters;
  return { response: [plain, other, context.region] };
}
"""
LINES = "const a = 1;\nconst b = 2;\nconst c = 3;\nconst d = 4;\nreturn { response: a + d };\n"


def test_create_test_fix_an_error_publish_and_roll_back(api, visits, upstream):
    visits.expect_refusals(422)
    upstream.routes["/customers"] = Answer([{"id": "u1", "name": "Ada"}])
    function_id = new_id("look_up")
    source = LOOK_UP.replace("URL", upstream.url)
    page = visits.open("author")
    button(page, "Create").click()
    dialog = page.get_by_role("dialog")
    field(dialog, "Name").fill(function_id.replace("look_up_", "Look Up "))
    page.keyboard.press("Enter")
    editor, problems, result = (
        field(page, "Source"),
        region(page, "Problems"),
        region(page, "Result"),
    )

    write_code(editor, "const fine = 1;\nconst = 2;")
    expect(button(problems, "Line 2")).to_be_visible()
    expect(editor.locator(".cm-line").nth(1).locator(".cm-lintRange-error")).to_be_visible()

    write_code(editor, DESTRUCTURING)
    for name in ("plain", "renamed", "region"):
        expect(button(problems, f"Declare {name}")).to_be_visible()

    write_code(editor, source)
    for name in ("who", "customerId", "Found"):
        button(problems, f"Declare {name}").click()
    field(region(page, "Test"), "who").fill("Ada")
    page.keyboard.press("ControlOrMeta+Enter")
    expect(result.get_by_role("alert")).to_contain_text("reading 'length'")
    expect(button(result, "Line 3")).to_be_visible()

    write_code(editor, source.replace("nmae", "name"))
    button(page, "Run").click()
    shown = {"Event": "Found", "Response": '"Ada"', "Context additions": '"u1"', "Logs": "found 3"}
    for part, text in {**shown, "Requests": "/customers?q=Ada"}.items():
        expect(region(result, part)).to_contain_text(text)
    expect(problems).to_contain_text("No problems")
    button(result, "Save as test").click()
    field(dialog, "Test name").fill("finds Ada")
    page.keyboard.press("Enter")
    page.get_by_role("tab", name="Saved tests 1").click()
    button(page, "Run all").click()
    expect(page.get_by_text("1 of 1 passed")).to_be_visible()

    def publish():
        button(page.locator(".page-header"), "Publish").click()
        button(dialog, "Publish").click()

    def call():
        asked = {"function": function_id, "parameters": {"who": "Ada"}}
        return ok(api.engine.post("/v1/calls", json=asked))

    publish()
    expect(page.get_by_text("v1 live")).to_be_visible()
    called = call()
    assert (called["event"], called["warnings"]) == ("Found", [])

    write_code(editor, source)
    publish()
    expect(dialog).to_contain_text("these saved tests fail: finds Ada")
    page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)
    write_code(editor, source.replace("nmae", "id"))
    publish()
    expect(page.get_by_text("v2 live")).to_be_visible()

    page.get_by_role("radio", name="Versions").click()
    expect(page.locator("del")).to_contain_text("customer.name.length")
    expect(page.locator("ins")).to_contain_text("customer.id.length")
    page.get_by_role("link", name="v1").click()
    button(page, "Roll back to v1").click()
    button(dialog, "Roll back to v1").click()
    expect(page.get_by_text("v1 live")).to_be_visible()
    assert call()["function"]["version"] == 1


def test_declaring_completing_and_answering_replies(api, visits):
    emitted = new_id("a")
    emitter = Function(
        api, "", emittedContextAdditions={"properties": {emitted: {"type": "integer"}}}
    )
    huge = {"type": "integer", "maximum": 2**63 - 1}
    function = Function(
        api, "", parameters={"properties": {"order": huge}}, emittedEvents=["Booked"]
    )
    page = visits.open("author", f"/functions/{function.id}")

    button(page, "Add a parameter").click()
    expect(region(page, "Parameters").locator("input:focus")).to_be_visible()
    page.keyboard.type("city")
    field(page, "Required").check()
    # Other tests' functions may fill the buttons, but the key's field offers every name.
    button(page, "Add a context parameter").click()
    expect(page.locator(f"option[value={emitted}]")).to_be_attached()
    page.keyboard.insert_text(emitted)
    ok(api.author.delete(emitter.url), 204)

    button(page, "Helper reference").click()
    field(page, "Search the helpers").fill("replySuffix")
    expect(page.get_by_role("heading", name="replySuffix")).to_be_visible()
    button(page, "Close").click()

    editor = field(page, "Source")
    for typed, offered in [
        ("parameters.c", "city"),
        ('return { event: "B', "Booked"),
        ("await replyI", "replyInstruction"),
        ("jwt.ver", "verify"),
    ]:
        write_code(editor, typed[:-1])
        page.keyboard.type(typed[-1])
        expect(page.get_by_role("listbox").get_by_role("option").first).to_contain_text(offered)

    write_code(
        editor,
        'return { response: await reply(`When in ${parameters.city}?`) + await reply("Sure?") };',
    )
    field(region(page, "Test"), "city").fill("Oslo")
    for requests in ("Real requests", "Mocked"):
        field(page, requests).check()
        button(page, "Run").click()
        for question, answer in [("When in Oslo?", requests), ("Sure?", "!")]:
            expect(region(page, "Reply")).to_contain_text(question)
            field(page, "Your answer").fill(answer)
            page.keyboard.press("Enter")
        expect(region(page, "Response")).to_contain_text(f"{requests}!")

    page.keyboard.press("ControlOrMeta+s")
    expect(button(page, "Saved")).to_be_visible()
    saved = function.read()["definition"]
    properties = {"order": huge, "city": {"type": "string"}}
    assert saved["parameters"] == {"properties": properties, "required": ["city"]}
    assert list(saved["contextParameters"]["properties"]) == [emitted]


def test_no_edit_is_lost_in_silence(api, visits):
    visits.expect_refusals(412)
    function = Function(api, LINES)
    page = visits.open("author", f"/functions/{function.id}")
    editor, dialog, asked = field(page, "Source"), page.get_by_role("dialog"), []
    page.on("dialog", lambda question: (asked.append(question.type), question.accept()))

    button(region(page, "Parameters"), "Raw schema").click()
    write_code(field(page, "Parameters as JSON Schema"), '{"properties": ')
    write_code(editor, LINES.replace("a = 1", "a = 10"))
    page.reload()
    assert asked == ["beforeunload"]
    expect(editor).to_contain_text("a = 10")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved. Parameters:")
    write_code(field(page, "Parameters as JSON Schema"), "{}")

    ok(function.put(LINES.replace("a + d", "a * d"), description="theirs"))
    button(page, "Save").click()
    button(dialog, "Keep both").click()
    expect(button(page, "Saved")).to_be_visible()
    merged = function.read()["definition"]
    assert merged["source"] == LINES.replace("a = 1", "a = 10").replace("a + d", "a * d")
    assert merged["description"] == "theirs"

    ok(function.put("return { response: 'theirs' };"))
    write_code(editor, "return { response: 'mine' };")
    button(page, "Save").click()
    expect(button(dialog, "Keep editing")).to_be_visible()
    assert "theirs" in function.read()["definition"]["source"]
    button(dialog, "Overwrite theirs").click()
    expect(button(page, "Saved")).to_be_visible()
    assert "mine" in function.read()["definition"]["source"]


def test_a_new_function_checks_formats_until_that_is_switched_off(api, visits):
    function = Function(api)
    page = visits.open("author")
    button(page, "Create").click()
    confirm(page, "Create", Name="Book", Id=function.id)
    write_code(field(page, "Source"), LINES)
    button(page, "Save").click()
    expect(button(page, "Saved")).to_be_visible()
    assert function.read()["definition"]["checkFormats"] is True

    page.get_by_text("Limits, hosts, formats and response").click()
    box = field(page, "Check formats, such as date and email")
    expect(box).to_be_checked()
    box.uncheck()
    button(page, "Save").click()
    expect(button(page, "Saved")).to_be_visible()
    assert "checkFormats" not in function.read()["definition"]
