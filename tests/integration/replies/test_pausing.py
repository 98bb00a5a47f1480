"""What a function sees across a pause, and what does not happen twice."""

import pytest

from flowcall.contract.definition import parse_definition
from tests.support.dialogue import refusal
from tests.support.upstream import Answer


def messages(result):
    return [line["message"] for line in result["logs"]]


def test_a_reply_pauses_and_gives_the_answer(talk):
    chat = talk("return { response: await reply('ZIP?', { data: { keypad: true } }) };")
    assert chat.result["status"] == "paused"
    assert chat.result["reply"] == {"text": "ZIP?", "data": {"keypad": True}}
    assert chat.answer("01234").response == "01234"
    assert (chat.result["reply"], chat.result["memory"]) == (None, None)


@pytest.mark.parametrize(
    "text", ["", " ", "0", "null", 'a"\\\n\0\u2028b', "é🙂", "x" * 200_000], ids=len
)
def test_an_answer_arrives_as_it_was_given(talk, text):
    chat = talk("const first = await reply('a'); await reply('b'); return { response: first };")
    assert chat.answer(text, "").response == text


def test_catch_cannot_swallow_a_pause_and_finally_runs_once(talk):
    chat = talk("""
        console.log("before");
        try { await reply("a"); console.log("between"); await reply("b"); }
        catch { console.log("caught"); }
        finally { console.log("finally"); }""")
    assert messages(chat.result) == ["before"]
    assert messages(chat.answer("1").result) == ["between"]
    assert messages(chat.answer("2").result) == ["finally"]


def test_no_request_is_made_again(talk, upstream):
    chat = talk(f"""
        const first = await (await fetch("{upstream.url}/get")).json();
        await fetch("{upstream.url}/post", {{ method: "POST", body: await reply("a") }});
        await reply("b");
        return {{ response: first.target }};""")
    assert chat.answer("1", "2").response == "/get"
    assert [(seen.path, seen.body) for seen in upstream.seen] == [("/get", b""), ("/post", b"1")]


def test_a_pause_waits_for_requests_in_flight(talk, upstream):
    chat = talk(f"""
        const slow = fetch("{upstream.url}/?delay=0.1", {{ method: "POST" }});
        await reply("a");
        return {{ response: (await slow).status }};""")
    assert len(upstream.seen) == 1
    assert chat.answer("1").response == 200
    assert len(upstream.seen) == 1


def test_inputs_are_the_first_calls_and_output_comes_at_the_end(talk):
    declare = {
        "parameters": {"properties": {"n": {"type": "integer"}}, "required": ["n"]},
        "contextParameters": {"properties": {"region": {}}},
        "emittedContextAdditions": {"properties": {"id": {}}},
        "emittedEvents": ["Done"],
    }
    source = """
        const key = call.idempotencyKey;
        await reply(key);
        return { response: [parameters, context, key], contextAdditions: { id: 1 }, event: "Done" };"""
    chat = talk(source, declare, parameters={"n": "5"}, context={"region": "eu"})
    key = chat.said
    assert (chat.result["contextAdditions"], chat.result["event"]) == ({}, None)
    chat.answer("", parameters={}, context={"region": "us"})
    assert chat.response == [{"n": 5}, {"region": "eu"}, key]
    assert (chat.result["contextAdditions"], chat.result["event"]) == ({"id": 1}, "Done")


def test_a_cancelled_reply_rejects_and_the_function_may_go_on(talk):
    chat = talk("""
        const why = await reply("a").catch((error) => error.name);
        return { response: [why, await reply("Sure?")] };""")
    assert chat.cancel().said == "Sure?"
    assert chat.answer("yes").response == ["AbortError", "yes"]


def test_a_cancellation_that_nothing_catches_names_the_line(talk):
    error = talk("\nawait reply('a');").cancel().result["error"]
    assert (error["code"], error["line"]) == ("exception", 2)
    assert "AbortError" in error["message"]


def test_each_resume_draws_new_random_numbers(talk):
    chat = talk(
        "const a = Math.random(); await reply('a'); return { response: [a, Math.random()] };"
    )
    one, two = (chat.attempt({"text": "", "again": True})["response"] for _ in range(2))
    assert one[0] == two[0]
    assert one[1] != two[1]


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [
        ("await Promise.all([reply('a'), reply('b')]);", "exception", "Only one reply"),
        ("const later = reply('a'); return {};", "exception", "Await it"),
        ("reply('a');", "syntax_error", "await reply"),
        ("await reply(5);", "exception", "takes text"),
        ("await reply('a', { adress: 'b' });", "exception", "address"),
        ("await reply('x'.repeat(1_100_000));", "limit_exceeded", "The reply is"),
    ],
)
def test_misuse_is_explained(talk, source, code, words):
    assert words in refusal(talk(source).result, code)


def test_the_request_limit_applies_to_each_resume(talk, upstream):
    chat = talk(f"""
        for (const round of ["a", "b"]) {{
          await Promise.all(Array.from({{ length: 30 }}, () => fetch("{upstream.url}")));
          await reply(round);
        }}""")
    assert chat.answer("", "").response is None
    assert len(upstream.seen) == 60


def test_replay_does_not_use_up_the_cpu_of_the_resume(talk):
    work = "for (let i = 0, x = 0; i < 2e6; i++) x = Math.sin(x + i);"
    source = f"for (let round = 0; round < 6; round++) {{ {work} await reply('more?'); }}"
    # The least limit, doubled, within which one round fits on this machine.
    for cpu_ms in (25 * 2**step for step in range(8)):
        if talk(source, {"limits": {"cpuMs": cpu_ms}}).result["status"] == "paused":
            break
    chat = talk(source, {"limits": {"cpuMs": 2 * cpu_ms + 25, "timeoutMs": 60_000}})
    assert chat.answer(*"123456").response is None


def test_a_resume_is_held_to_the_cpu_limit(talk):
    chat = talk("await reply('a'); for (;;);", {"limits": {"cpuMs": 100}})
    refusal(chat.answer("").result, "cpu_limit")


def test_a_failure_after_the_memory_is_spent_is_not_retryable(talk, upstream):
    upstream.routes["/"] = Answer(status=503)
    chat = talk(f"await reply('a'); if (!(await fetch('{upstream.url}')).ok) throw Error('down');")
    assert chat.attempt({"text": ""})["error"]["retryable"] is False
    assert chat.attempt({"text": "", "again": True})["error"]["retryable"] is True


def test_a_module_in_typescript_pauses_too(talk):
    source = (
        "export default async () => ({ response: (await reply('a', { address: 'a' })) as string });"
    )
    assert talk(source, {"language": "typescript"}).answer("b").response == "b"


SAVED = "return { response: [await reply('a'), await replySuffix('Right?')] };"


@pytest.mark.parametrize(
    ("answers", "expect", "problems"),
    [
        (["1", "2"], {"response": ["1", "2"]}, []),
        (["1"], {"reply": {"text": "Right?"}}, []),
        (["1"], {}, ['no answer is left for the reply "Right?"']),
        (["1", "2", "3"], {}, ["the function took only 2 of the 3 answers"]),
    ],
)
def test_saved_tests_take_answers_and_need_no_model(runner, answers, expect, problems):
    test = {"name": "t", "answers": answers, "expect": expect}
    definition = parse_definition({"name": "f", "source": SAVED, "tests": [test]})
    assert runner.test(definition, definition.tests[0]).problems == problems
