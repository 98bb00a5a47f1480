"""Shared modules, and functions with modules and packages, in the console."""

import re

from playwright.sync_api import expect

from tests.console.browser import PHONE, button, field, overflows, region, write_code
from tests.support.authoring import Function, Module, new_id
from tests.support.http import ok


def user_of(module):
    source = f'import {{ value }} from "@shared/{module.name}";\n'
    return source + "export default () => ({ response: value() });"


def giving(value):
    return f"export const value = () => {value};"


def active_line(page):
    return page.locator(".source .cm-activeLine")


def test_a_module_is_created_tested_and_republished(api, visits):
    visits.expect_refusals(409, 422)
    module = Module(api)
    page = visits.open("author", "/modules")
    button(page, "Create").click()
    dialog = page.get_by_role("dialog")
    field(dialog, "Name").fill(module.name)
    button(dialog, "Create").click()
    expect(region(page, "Users")).to_contain_text("No function uses it")
    write_code(field(page, "Source"), "\nexport const value = ;")
    expect(button(region(page, "Problems"), "Line 2")).to_be_visible()
    write_code(field(page, "Source"), giving(1))
    button(page, "Save").click()
    expect(button(page, "Saved")).to_be_visible()

    strict, loose = Function(api), Function(api)
    strict.publish(user_of(module), tests=[{"name": "is one", "expect": {"response": 1}}])
    loose.publish(user_of(module))
    page.reload()
    write_code(field(page, "Source"), f"// none\n{giving('missing.one')}\n")
    button(page, "Test all").click()
    users = region(page, "Users")
    expect(users).to_contain_text("1 of 2 passed")
    button(users, f"{module.name}.js:2").click()
    expect(active_line(page)).to_contain_text("missing.one")
    button(page, "Republish").click()
    button(dialog, "Republish").click()
    expect(dialog).to_contain_text(re.compile("Nothing was published.*is one"))
    button(dialog, "Cancel").click()
    assert loose.read()["latest"] == 1

    write_code(field(page, "Source"), giving("2 - 1"))
    button(page, "Republish").click()
    dialog.get_by_text(loose.id).click()
    expect(dialog.locator("ins")).to_contain_text("2 - 1")
    button(dialog, "Republish").click()
    expect(users.get_by_text("v2 live")).to_have_count(2)
    expect(button(page, "Republish")).to_be_disabled()

    button(page, "More actions").click()
    button(page, "Delete").click()
    button(dialog, "Delete").click()
    expect(dialog).to_contain_text(re.compile(f"is used by.*{loose.id}"))
    page.set_viewport_size(PHONE)
    assert not overflows(page)


def test_two_authors_of_a_module_keep_both_edits(api, visits):
    visits.expect_refusals(412)
    lines = [f"export const v{n} = {n};" for n in range(6)]
    module = Module(api, "\n".join(lines))
    page = visits.open("author", f"/modules/{module.name}")
    write_code(field(page, "Source"), "\n".join(["// mine", *lines]))
    ok(module.put("\n".join([*lines, "// theirs"])))
    button(page, "Save").click()
    button(page, "Keep both").click()
    expect(button(page, "Saved")).to_be_visible()
    assert module.read()["definition"]["source"] == "\n".join(["// mine", *lines, "// theirs"])


def test_a_function_shows_its_older_copy_and_leads_to_the_module(api, visits):
    module, function = Module(api, giving(1)), Function(api)
    function.publish(user_of(module))
    ok(module.put(f"\n\n{giving('missing.one')}"))
    page = visits.open("author", f"/functions/{function.id}")
    expect(page.get_by_text(f"Older @shared/{module.name}")).to_be_visible()
    button(page, "Publish").click()
    dialog = page.get_by_role("dialog")
    expect(region(dialog, f"Changes to @shared/{module.name}.js")).to_contain_text("missing.one")
    button(dialog, "Cancel").click()

    write_code(field(page, "Source"), "")
    page.keyboard.type(f'import "@shared/{module.name[:-2]}')
    expect(page.get_by_role("option", name=f"@shared/{module.name}")).to_be_visible()
    write_code(field(page, "Source"), user_of(module))
    button(page, "Run").click()
    button(region(page, "Result"), f"{module.name}.js:3").click()
    expect(page.get_by_role("heading", name=f"@shared/{module.name}")).to_be_visible()
    expect(active_line(page)).to_contain_text("missing.one")


def test_the_job_page_and_the_editor_agree_on_a_module_and_keep_the_bundle(api, visits):
    broken = "export const cents = () => {\n  return missing.one;\n};\n"
    packages = {"versions": {"big": "1.0.0"}, "code": "/* a bundle */\n" * 300_000}
    code = {"sourceName": "pay.js", "modules": {"lib/money.js": broken}, "packages": packages}
    source = (
        'import { cents } from "./lib/money.js";\nexport default () => ({ response: cents() });'
    )
    function = Function(api)
    function.publish(source, **code)
    job = function.call(id=new_id("call"))["id"]

    page = visits.open("admin", f"/jobs/{job}")
    error = region(page, "Error")
    expect(error).to_contain_text("In lib/money.js:2")
    button(error, "Whole source").click()
    expect(button(error, "Show less")).to_be_visible()
    expect(error.locator("mark")).to_contain_text("missing.one")
    page.get_by_role("link", name="Open the function").click()
    failed = region(page, "lib/money.js, which failed in line 2")
    expect(failed.locator("mark")).to_contain_text("missing.one")
    expect(region(page, "Changes to packages")).to_contain_text("big 1.0.0")

    page.goto(page.url.partition("?")[0])
    button(page, "Run").click()
    button(region(page, "Result"), "money.js:2").click()
    expect(field(page, "File")).to_have_value("lib/money.js")
    expect(active_line(page)).to_contain_text("missing.one")
    write_code(field(page, "Source"), "export const cents = () => 5;")
    button(page, "Save").click()
    expect(button(page, "Saved")).to_be_visible()
    saved = function.read()["definition"]
    assert saved["modules"] == {"lib/money.js": "export const cents = () => 5;"}
    assert (saved["source"], saved["packages"] == packages) == (source, True)


def test_a_saved_test_keeps_its_clock_and_requests_and_warns_of_an_unused_mock(api, visits):
    test = {
        "name": "in time",
        "now": "2041-05-05T09:00:00Z",
        "mocks": [{"url": "https://crm.example.com/*", "match": {"headers": {"a": "b"}}}],
        "expect": {"response": 2041, "requests": []},
    }
    function = Function(api, "return { response: new Date().getFullYear() }", tests=[test])
    page = visits.open("author", f"/functions/{function.id}")
    button(page, "Run").click()
    expect(region(region(page, "Result"), "Response")).to_contain_text("2041")
    page.get_by_role("tab", name="Saved tests").click()
    button(page, "Run all").click()
    expect(page.get_by_label("Passed, with a warning")).to_be_visible()
    expect(region(page, "Test").locator(".note.warn")).to_contain_text("crm.example.com")
    button(page, "Edit").click()
    button(page, "Apply").click()
    write_code(field(page, "Source"), "return { response: 2041 }")
    button(page, "Save").click()
    expect(button(page, "Saved")).to_be_visible()
    assert function.read()["definition"]["tests"] == [test]
