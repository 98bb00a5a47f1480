"""Resuming with a source that has changed during the pause."""

import pytest

from tests.support.dialogue import refusal

ZIP = 'const zip = await reply("ZIP?", { address: "zip" });'
LOOK_UP = "await fetch(`$API/slots?zip=${zip}`);"
HOLD = 'await fetch("$API/hold", { method: "POST", body: zip });'
CONFIRM = 'const sure = await reply("Book it?", { address: "confirm" });'
BOOK = 'await fetch("$API/book", { method: "POST" }); return { response: [zip, sure] };'
CONSENT = 'await reply("May we record this?", { address: "consent" });'
SOURCE = "\n".join([ZIP, LOOK_UP, HOLD, CONFIRM, BOOK])


@pytest.fixture
def paused(talk, upstream):
    """Starts a source, answers its first reply, and gives a way to resume with another."""

    def start(source=SOURCE):
        chat = talk(source.replace("$API", upstream.url)).answer("01234")
        upstream.seen.clear()
        return lambda edited: chat.attempt({"text": "yes"}, edited.replace("$API", upstream.url))

    return start


def edit(old, new):
    assert old in SOURCE
    return SOURCE.replace(old, new)


HARMLESS = {
    "wording": edit("ZIP?", "Your ZIP code?").replace("Book it?", "Shall I book it?"),
    "comments and lines": "// a comment\n\n\n" + SOURCE.replace(";", ";\n"),
    "after the pause": edit(BOOK, f"await sleep(1); console.log('new'); {BOOK}"),
    "moved into a helper": edit(ZIP, f"async function ask() {{ {ZIP} return zip; }} const zip = await ask();"),
    "address in a constant": "const ZIP = 'zip';" + edit('address: "zip"', "address: ZIP"),
    "a header": edit("body: zip", "body: zip, headers: { a: 'b' }"),
    "a log line and a timer": edit(HOLD, f"console.log('old'); await sleep(90_000); {HOLD}"),
    "the kind of reply": edit('reply("Book', 'replySuffix("Book'),
}  # fmt: skip


@pytest.mark.parametrize("edited", HARMLESS.values(), ids=HARMLESS)
def test_a_harmless_edit_resumes(paused, upstream, edited):
    result = paused()(edited)
    assert result["response"] == ["01234", "yes"], result
    assert [seen.path for seen in upstream.seen] == ["/book"]
    assert "old" not in [line["message"] for line in result["logs"]]


REFUSED = {
    "a new first reply": (CONSENT + SOURCE, '"consent"'),
    "a new reply before the pending one": (edit(CONFIRM, CONSENT + CONFIRM), '"consent"'),
    "a reply is gone": (edit(ZIP, 'const zip = "01234";'), '"zip"'),
    "a reply is renamed": (edit('"zip"', '"postcode"'), '"postcode"'),
    "a reply is in a new scope": (edit('reply("ZIP?", { address: "zip" })', 'scope("home", () => reply("ZIP?", { address: "zip" }))'), '"home/zip"'),
    "replies are swapped": (SOURCE.replace('"zip"', '"-"').replace('"confirm"', '"zip"').replace('"-"', '"confirm"'), '"zip"'),
    "a new request": (edit(HOLD, HOLD + 'await fetch("$API/new", { method: "POST" });'), "/new"),
    "a new request that is not awaited": (edit(HOLD, HOLD + 'const p = fetch("$API/new");'), "/new"),
    "a request is doubled": (edit(HOLD, HOLD + HOLD), "/hold"),
    "a request is gone": (edit(HOLD, ""), "/hold"),
    "another path": (edit("/slots", "/times"), "/times"),
    "another query": (edit("?zip=", "?code="), "/slots"),
    "another method": (edit('"POST", body', '"PUT", body'), "PUT"),
    "another body": (edit("body: zip", "body: `${zip}!`"), "/hold"),
    "the pending address is gone": (edit(CONFIRM, 'const sure = "yes";'), '"confirm"'),
    "it returns first": (edit(CONFIRM, "if (zip) return {};" + CONFIRM), '"confirm"'),
    "it throws first": (edit(CONFIRM, "if (zip) throw Error('no');" + CONFIRM), '"confirm"'),
    "it waits for ever": (edit(CONFIRM, "await new Promise(() => {});" + CONFIRM), '"confirm"'),
    "it polls for ever": (edit(CONFIRM, "while (zip) await sleep(5);" + CONFIRM), '"confirm"'),
}  # fmt: skip


@pytest.mark.parametrize(("edited", "named"), REFUSED.values(), ids=REFUSED)
def test_a_changed_past_is_refused_by_name_and_changes_nothing(paused, upstream, edited, named):
    resume = paused()
    assert named in refusal(resume(edited))
    assert upstream.seen == []
    assert resume(SOURCE)["response"] == ["01234", "yes"]


@pytest.mark.parametrize("address", ["zip", "confirm"], ids=["past", "pending"])
def test_a_reply_with_no_address_allows_no_edit(paused, upstream, address):
    source = edit(f', {{ address: "{address}" }}', "")
    resume = paused(source)
    assert "no address" in refusal(resume(f"// a comment\n{source}"))
    assert upstream.seen == []
    assert resume(source)["response"] == ["01234", "yes"]


def test_an_edit_that_never_stops_is_refused(talk):
    chat = talk(ZIP, {"limits": {"cpuMs": 100}})
    assert '"zip"' in refusal(chat.attempt({"text": ""}, f"while (Date.now()); {ZIP}"))


def test_a_question_added_after_the_pause_is_asked_and_the_edited_code_goes_on(talk):
    source = f"await sleep(1); {ZIP} {CONFIRM} return {{ response: [zip, sure] }};"
    edited = source.replace("await sleep(1);", "").replace(CONFIRM, CONSENT + CONFIRM)
    chat = talk(source).answer("01234", source=edited)
    assert chat.said == "May we record this?"
    assert chat.answer("ok", "yes", source=edited).response == ["01234", "yes"]


def test_answers_in_a_loop_keep_their_order(talk):
    source = """
        const all = [];
        while (all.length < 3) all.push(await reply("Next?", { address: "next" }));
        return { response: all };"""
    chat = talk(source).answer("a", "b")
    assert '"next"' in refusal(chat.attempt({"text": "c"}, source.replace("< 3", "< 2")))
    assert chat.answer("c", source=source.replace("Next", "More")).response == ["a", "b", "c"]


def test_an_edit_can_make_a_past_answer_secret(talk):
    source = f"{ZIP} {CONFIRM} return {{ response: zip }};"
    edited = source.replace('"zip"', '"zip", secret: true')
    assert talk(source).answer("0123456789").answer("", source=edited).response == "[secret]"


def test_a_changed_static_parameter_that_changes_a_past_request_is_refused(talk, upstream):
    declare = {"staticParameters": {"properties": {"url": {}}}}
    source = f"await fetch(staticParameters.url); {ZIP}"
    chat = talk(source, declare, staticParameters={"url": f"{upstream.url}/a"})
    assert "/b" in refusal(
        chat.attempt({"text": ""}, staticParameters={"url": f"{upstream.url}/b"})
    )
    assert len(upstream.seen) == 1


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (f"{CONSENT}\n{CONSENT}", "already used in line 1"),
        ("\nawait reply('a', { address: `a${Date.now()}` });", "string literal"),
        ("let a = 'a';\nawait reply('a', { address: a });", "string literal"),
        (f"{CONSENT}\nawait scope('consent', () => 1);", "already used in line 1"),
    ],
)
def test_addresses_are_checked_when_the_source_is_compiled(talk, source, words):
    result = talk(source).result
    assert words in refusal(result, "syntax_error")
    assert result["error"]["line"] == 2


def test_an_address_that_the_compiler_cannot_see_does_not_count(talk):
    source = "const ask = (options) => reply('a', options); await ask({ address: 'a' });"
    chat = talk(source)
    assert [warning["code"] for warning in chat.result["warnings"]] == ["unchecked_address"]
    assert "no address" in refusal(chat.attempt({"text": ""}, f"{source}\n" + "// edited"))
