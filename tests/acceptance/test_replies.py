"""Reply functions through the queue and HTTP, on workers that come and go."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import flowcall
from tests.support.dialogue import Talk, function_of, refusal, through
from tests.support.http import ok
from tests.support.shared import ROOT
from tests.support.upstream import Answer
from tests.support.waiting import wait_for

BOOKING = flowcall.load_definition(ROOT / "examples/functions/book_appointment.yaml").to_wire()
BOOKING["limits"] = {"timeoutMs": 60_000}


@pytest.fixture
def calendar(upstream):
    upstream.routes["/slots"] = Answer([{"id": "s1", "start": "2030-01-07T14:00:00Z"}])
    upstream.routes["/bookings"] = Answer({"id": "B-1"}, 201)
    return upstream


def up_to_the_confirmation(send, calendar):
    static = {"calendarUrl": calendar.url, "apiKey": "calendar-key"}
    chat = Talk(send, BOOKING, parameters={"service": "repair"}, staticParameters=static)
    assert chat.answer("01234", "1").said.endswith("Shall I book it?")
    return chat


def paths(upstream):
    return [seen.path for seen in upstream.seen]


def over_http(api):
    return lambda call: ok(api.engine.post("/v1/calls", json=call, params={"timeout": 60}))


def test_a_booking_over_http_and_a_cancelled_one(api, calendar):
    booked = up_to_the_confirmation(over_http(api), calendar).answer("yes").result
    assert (booked["event"], booked["contextAdditions"]) == ("Booked", {"bookingId": "B-1"})
    cancelled = up_to_the_confirmation(over_http(api), calendar).cancel()
    assert cancelled.response == {"booked": False, "reason": "cancelled"}
    assert paths(calendar) == ["/slots", "/bookings", "/slots"]


def test_a_bare_id_resumes_the_version_that_paused(api):
    def publish(number):
        source = f"return {{ response: [{number}, await reply('v{number}', {{ address: 'a' }})] }};"
        api.deployment.publish(function_of(source, {"name": "versioned_dialogue"}))

    publish(1)
    chat = Talk(over_http(api), "versioned_dialogue")
    publish(2)
    assert Talk(over_http(api), "versioned_dialogue").said == "v2"
    old = chat.attempt({"text": "a"})
    assert (old["response"], old["function"]["version"]) == ([1, "a"], 1)
    edited = chat.attempt({"text": "b", "again": True}, function="versioned_dialogue@2")
    assert edited["response"] == [2, "b"]


def test_a_stored_secret_may_be_rotated_during_the_pause(api, upstream):
    declare = {"staticParameters": {"properties": {"key": {"type": "string", "secret": True}}}}
    send = f"await fetch(`{upstream.url}/?key=${{staticParameters.key}}`);"
    api.deployment.set_static("rotating", {"key": "the-first-key"})
    chat = Talk(
        over_http(api), function_of(f"{send} await reply('a'); {send}", declare), flowId="rotating"
    )
    api.deployment.set_static("rotating", {"key": "the-second-key"})
    assert chat.answer("").response is None
    assert [seen.query["key"] for seen in upstream.seen] == ["the-first-key", "the-second-key"]


@pytest.mark.parametrize("answer", ["pin-x7", "a long pass phrase"])
@pytest.mark.parametrize(
    "question",
    [
        "`Is ${pin} right?`",
        "'Sure?', { data: { [pin]: 1 } }",
        "'Sure?', { expect: { type: 'boolean', description: `Keep ${pin}` } }",
    ],
)
def test_a_secret_answer_is_in_no_job_record(api, answer, question):
    source = f"""const pin = await reply('PIN?', {{ secret: true }});
        await reply({question});
        return {{ response: {{ pin }} }};"""
    chat = Talk(over_http(api), function_of(source))
    results = [chat.answer(text).result for text in (answer, "yes")]
    is_short = len(answer) < 8  # a longer one is masked in the result itself
    assert [one.get("readBack") for one in results] == [[answer] if is_short else None] * 2
    records = [api.admin.get(f"/v1/jobs/{one['id']}") for one in results]
    shown = [ok(record)["inputs"]["resume"] for record in records]
    assert shown == [{"text": "[secret]"}, {"text": "yes"}]
    assert all(answer not in record.text and "fcm1." not in record.text for record in records)
    assert answer not in api.deployment.everything_stored()
    assert answer not in api.deployment.logs_after(results[-1]["id"])


def test_other_workers_resume_once_after_the_first_was_killed(deployment, calendar):
    first = deployment.start_worker(lease=30)
    with deployment.client() as client:
        chats = [up_to_the_confirmation(through(client), calendar) for _ in range(5)]
        first.kill()
        for worker in [deployment.start_worker(lease=30, wait=False) for _ in range(2)]:
            worker.wait_until_started()
        together = threading.Barrier(2)

        def say_yes(chat):
            together.wait(60)
            return chat.attempt({"text": "yes"})

        with ThreadPoolExecutor(2) as pool:
            for chat in chats:
                late, booked = sorted(pool.map(say_yes, [chat] * 2), key=lambda one: one["status"])
                assert booked["event"] == "Booked"
                assert "resumed already" in refusal(late)
    assert paths(calendar) == ["/slots"] * 5 + ["/bookings"] * 5


def test_a_resume_whose_worker_died_does_not_find_its_memory_spent(deployment, upstream):
    """One dies before it has a journal of its own; two after a POST, one of them edited."""
    release = threading.Event()
    upstream.routes["/held"] = lambda _: release.wait(100) and Answer("late")
    source = f"""
        await sleep(1);
        const name = await reply("Name?", {{ address: "name" }});
        if (name !== "plain") await fetch(`{upstream.url}/${{name}}`, {{ method: "POST" }});
        await fetch("{upstream.url}/held");
        console.log(name);
        return {{ response: [name, await reply("Sure?", {{ address: "sure" }})] }};"""
    sources = {"plain": source, "paid": source, "edited": source.replace("await sleep(1);", "")}
    victim = deployment.start_worker(lease=1)
    with deployment.client() as client, ThreadPoolExecutor(3) as pool:
        chats = {name: Talk(through(client), function_of(source)) for name in sources}
        try:
            resumes = {
                name: pool.submit(chats[name].attempt, {"text": name}, sources[name], id=name)
                for name in sources
            }
            wait_for(lambda: paths(upstream).count("/held") >= 3)
            for name in ("paid", "edited"):  # its POST's intent, and then the outcome
                wait_for(lambda: deployment.redis.llen(f"flowcall:journal:{name}") == 2)  # noqa: B023
            victim.kill()
        finally:
            release.set()
        deployment.start_worker(lease=1)
        for name, chat in chats.items():
            result = resumes[name].result()
            assert [line["message"] for line in result["logs"]] == [name], result
            assert "resumed already" in refusal(chat.attempt({"text": name}))
            chat.result = result
            assert chat.answer("yes", source=sources[name]).response == [name, "yes"]
    assert sorted(seen.path for seen in upstream.seen if seen.method == "POST") == [
        "/edited",
        "/paid",
    ]


def test_a_pin_that_the_function_spreads_about_is_in_no_job_record(api, upstream):
    source = f"""
        const pin = await reply("PIN?", {{ secret: true }});
        console.log("got", pin);
        tag("pin", pin);
        await fetch("{upstream.url}/check?pin=" + pin);
        await reply(`Is it ${{pin}}?`, {{ data: {{ pin }} }});
        return {{ response: {{ pin }}, contextAdditions: {{ pin }} }};"""
    declare = {"emittedContextAdditions": {"properties": {"pin": {"type": "string"}}}}
    chat = Talk(over_http(api), function_of(source, declare))
    for text in ("x7q2z", "yes, x7q2z"):
        record = api.admin.get(f"/v1/jobs/{chat.answer(text).result['id']}")
        assert ok(record)["inputs"]["resume"]
        assert "x7q2z" not in record.text
    assert chat.response == {"pin": "x7q2z"}
