"""The test conversation with background calls, silence, outside events and interrupts."""

import threading
from contextlib import closing

from playwright.sync_api import expect

from tests.console.browser import button, field, region
from tests.console.flow_pages import FlowPage, call, confirm, current_state, say, select
from tests.console.relay import Relay
from tests.support.authoring import Function
from tests.support.http import callback_path, ok, serve_api
from tests.support.scenarios.utility import copy_for, deploy_example, hold_checks
from tests.support.upstream import Answer
from tests.support.waiting import wait_for


def published(api, source, **declare):
    function = Function(api, source, **declare)
    function.publish()
    return function.id


def test_the_example_with_a_slow_check_and_a_silent_caller(
    deployment, visits_to, company, monkeypatch, tmp_path
):
    found = hold_checks(company, monkeypatch)
    with serve_api(deployment, lease=30) as api:
        deployment.start_worker(lease=30, public_url=api.url)
        deploy_example(api, copy_for(company, tmp_path / "example"))
        page = visits_to(api.url).open("author", "/flows/utility")
        test = region(page, "Test conversation")
        field(test, "callerNumber").fill("+15550100")
        button(test, "Start").click()
        call(page, "verify_caller", zip="01234", account="1234")
        for function in ("start_cover", "check_cover", "start_billing", "get_bill"):
            call(page, function)
        expect(test).to_contain_text("$84.20")
        expect(test).to_contain_text("In the background: check_cover")
        expect(test.locator(".call", has_text="check_cover")).to_contain_text("Running")

        found.set()
        expect(current_state(page)).to_have_text("covered")
        expect(field(test, "Context")).to_contain_text("HomeCare")
        expect(test).not_to_contain_text("In the background")
        expect(test.get_by_role("link", name="The job of check_cover")).to_have_count(1)
        call(page, "pay_bill", dollars="20")
        for _ in range(3):
            button(test, "Silence").click()
        expect(test.locator(".bubble")).to_have_text(
            [
                "I have heard back, and your plan covers repairs.",
                *["Please enter your card number."] * 3,
                "I cannot hear you, so I will hang up. Please call again.",
            ]
        )
        expect(test).to_contain_text("The caller says nothing, 3 times in a row")
        expect(test).not_to_contain_text("it was idle")
        page.close()


def test_what_ends_while_the_stream_is_lost_shows_once_and_in_order(api, visits_to, upstream):
    source = f"""const hook = await callback();
        await fetch('{upstream.url}/', {{ method: 'POST', body: hook.url }});
        await hook.wait({{ timeoutMs: 60000 }});
        return {{ event: 'Done' }};"""
    slow = published(api, source, background=True, emittedEvents=["Done"])
    written = {
        "start": "a",
        "outsideEvents": {"Paid": ["amount"]},
        "global": {"transitions": [{"event": name, "to": name} for name in ("Done", "Paid")]},
        "states": {
            "a": {"functions": [slow]},
            "Done": {"response": "It is done."},
            "Paid": {"response": "It is paid."},
        },
    }

    def call_back(number):
        wait_for(lambda: len(upstream.seen) == number)
        assert api.anonymous.post(callback_path(upstream.seen[-1].body.decode())).is_success

    with closing(Relay(api.url)) as relay:
        visits = visits_to(relay.url)
        visits.expect_refusals(
            *(f"net::ERR_{name}" for name in ("FAILED", "EMPTY_RESPONSE", "CONNECTION_RESET")),
            "net::ERR_INCOMPLETE_CHUNKED_ENCODING",
        )
        flow = FlowPage(api, visits, written)
        page, test, said = flow.page, flow.test, flow.test.locator(".bubble")
        button(test, "Start").click()
        call(page, slow)
        expect(test).to_contain_text("In the background")
        relay.cut()
        expect(test).to_contain_text("The event stream is lost")
        call_back(1)
        relay.mend()
        expect(said).to_have_text(["It is done."])
        expect(test).not_to_contain_text("The event stream is lost")

        page.route("**/events*", lambda route: route.abort())
        call(page, slow)
        expect(test).to_contain_text("The event stream is lost")
        call_back(2)
        jobs = test.get_by_role("link", name="See its jobs").get_attribute("href")
        state = f"/v1/conversations/{jobs.partition('=')[2]}"
        wait_for(lambda: not ok(api.author.get(state))["running"])
        button(test, "Outside event").click()
        confirm(page, "Send event", amount="42")
        expect(said).to_have_text(["It is done.", "It is paid."])
        page.unroute_all()
        page.reload()
        expect(said).to_have_text(["It is done.", "It is done.", "It is paid."])
        assert ok(api.author.get(state))["context"] == {"amount": 42}

        ok(api.author.post(f"{state}/steps", json={"end": True}))
        expect(test).to_contain_text("The conversation has ended")
        expect(test).not_to_contain_text("it was idle")
        expect(said).to_have_count(3)
        expect(current_state(page)).to_have_text("Paid")
        page.close()


def test_an_interrupt_cuts_in_and_says_what_had_been_sent(api, visits, upstream):
    arrived, answered = threading.Event(), threading.Event()

    def slow_to_answer(_):
        arrived.set()
        answered.wait(60)
        return Answer({})

    upstream.routes["/payments"] = slow_to_answer
    pay = published(api, f"await fetch('{upstream.url}/payments', {{ method: 'POST' }});")
    states = {"a": {"functions": [pay]}, "leak": {"response": "Get out."}}
    gas = [{"to": "leak", "when": {"matches": "gas"}, "interrupts": True}]
    flow = FlowPage(api, visits, {"start": "a", "states": states, "global": {"transitions": gas}})
    page, test = flow.page, flow.test
    button(test, "Start").click()
    call(page, pay)
    assert arrived.wait(60)
    field(test, "Message").fill("I smell gas")
    expect(button(test, "Send")).to_be_disabled()
    button(test, "Cut in").click()
    expect(test.locator(".bubble")).to_have_text(["I smell gas", "Get out."])
    expect(test).to_contain_text(f"An interrupt cut {pay} off.")
    expect(test).to_contain_text(f"which had already sent:POST {upstream.url}/payments")
    answered.set()
    expect(test).to_contain_text("From the background")
    say(page, "gas again")
    expect(test.locator(".bubble")).to_have_count(4)


def test_the_forms_write_silences_and_outside_events_and_keep_the_rest(api, visits):
    slow = published(api, "await sleep(5000);", background=True)
    steps = [{"call": slow}, {"silence": True}, {"event": "Paid", "context": {"sum": 1}}]
    tests = [{"name": "t", "callbacks": [{"afterMs": 5}], "steps": [*steps, {"finish": slow}]}]
    states = {"a": {"functions": [slow], "transitions": [{"event": "Paid", "to": "b"}]}, "b": {}}
    written = {"start": "a", "outsideEvents": ["Paid"], "states": states, "tests": tests}
    flow = FlowPage(api, visits, written)
    page = flow.page
    expect(field(page, "Outside events")).to_have_value("Paid")
    field(page, "Outside events").fill("Paid (sum, Shipped")
    button(page, "Save").click()
    expect(page.get_by_role("alert").filter(has_text="Nothing was saved")).to_be_visible()
    field(page, "Outside events").fill("Paid (sum), Shipped")
    select(page, "a")
    button(page, "Add a transition").click()
    field(page, "Event").fill("Silence")
    field(page, "Go to").select_option(label="b")
    field(page, "Silences in a row").fill("three")
    button(page, "Save").click()
    expect(page.get_by_role("alert").filter(has_text="Silences in a row")).to_be_visible()
    field(page, "Silences in a row").fill("3")
    expect(button(page, "Silence, 3 in a row to b")).to_be_visible()

    saved = flow.save()
    assert saved["outsideEvents"] == {"Paid": ["sum"], "Shipped": []}
    silence = {"event": "Silence", "when": {"silences": 3}, "to": "b"}
    assert saved["states"]["a"]["transitions"][1] == silence
    assert saved["tests"] == tests
    field(page, "Silences in a row").fill("")
    assert flow.save()["states"]["a"]["transitions"][1] == {"event": "Silence", "to": "b"}
