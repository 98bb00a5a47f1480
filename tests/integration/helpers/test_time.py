"""Timers, the host's clock, and how a call that waits comes to an end."""

import threading
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.upstream import Answer


@pytest.fixture
def held(upstream):
    """A URL that does not answer while the test runs."""
    release = threading.Event()
    upstream.routes["/held"] = lambda _: release.wait(30) and Answer("late")
    yield f"{upstream.url}/held"
    release.set()


@settings(max_examples=25)
@given(st.lists(st.integers(0, 6), min_size=1, max_size=12))
def test_timers_fire_by_delay_and_then_in_order(evaluate, delays):
    fired = evaluate(
        f"const fired = []; {delays}.forEach((ms, at) => setTimeout(() => fired.push(at), ms));"
        "await sleep(7); return fired;"
    )
    assert fired == sorted(range(len(delays)), key=delays.__getitem__)


def test_microtasks_are_drained_between_timers(evaluate):
    order = evaluate("""
        const order = [];
        setTimeout(async () => { order.push(1); await 0; await 0; order.push(2); });
        setTimeout(() => order.push(3));
        await sleep(1);
        return order;""")
    assert order == [1, 2, 3]


def test_timers_can_be_cleared(evaluate):
    assert (
        evaluate("""
        const seen = [];
        setTimeout(() => clearTimeout(doomed));
        const doomed = setTimeout(() => seen.push("doomed"));
        await new Promise((done) => {
          const id = setInterval((word) => seen.push(word) === 3 && (clearInterval(id), done()), 1, "tick");
        });
        await sleep(5);
        return seen;""")
        == ["tick"] * 3
    )


def test_every_clock_stands_still_between_deliveries(evaluate):
    before, after, moved = evaluate(
        """
        const exact = new Intl.DateTimeFormat("en", { second: "2-digit", fractionalSecondDigits: 3 });
        const read = () => [
          Date.now(), +new Date(), +new (new Date().constructor)(), +new (class extends Date {})(),
          Temporal.Now.instant().epochMilliseconds, Temporal.Now.zonedDateTimeISO().epochMilliseconds,
          performance.timeOrigin + performance.now(),
          exact.format() === exact.format(Date.now()), Date() === String(new Date()),
          exact.formatToParts().at(-1).value === exact.formatToParts(Date.now()).at(-1).value,
          Temporal.Now.plainTimeISO().millisecond === Date.now() % 1000,
        ];
        const before = read();
        for (let i = 0, sum = 0; i < 5e6; i++) sum += i;
        const after = read();
        await sleep(20);
        return [before, after, Date.now() - after[0]];""",
        {"limits": {"cpuMs": 5000}},
    )
    assert before == after == [before[0]] * 7 + [True] * 4
    assert moved >= 20


def test_calls_draw_different_numbers(evaluate):
    first, second = (evaluate("return Array.from({ length: 2000 }, Math.random)") for _ in "ab")
    assert len({*first, *second}) == 4000
    assert all(0 <= number < 1 for number in first)
    assert 0.45 < sum(first) / 2000 < 0.55


def test_what_could_tell_real_time_is_gone(evaluate):
    names = ["WebAssembly", "SharedArrayBuffer", "Atomics", "WeakRef", "FinalizationRegistry"]
    assert evaluate(f"return {names}.filter((name) => name in globalThis)") == []


def test_a_promise_that_nothing_can_settle_fails_at_once(run):
    error = run("await new Promise(() => {});", {"limits": {"timeoutMs": 60_000}}).error
    assert (error.code, error.retryable) == ("exception", False)


def test_a_timeout_names_the_request_and_keeps_the_logs(run, held):
    result = run(f'console.log("asking"); await fetch("{held}");', {"limits": {"timeoutMs": 1500}})
    assert (result.error.code, result.error.retryable) == ("timeout", True)
    assert f"GET {held}" in result.error.message
    assert [line.message for line in result.logs] == ["asking"]


def test_a_timeout_with_a_post_out_is_outcome_unknown(run, held):
    error = run(
        f'await fetch("{held}", {{ method: "POST" }});', {"limits": {"timeoutMs": 1500}}
    ).error
    assert (error.code, error.retryable) == ("outcome_unknown", False)
    assert f"POST {held}" in error.message


def test_a_dropped_post_is_outcome_unknown_unless_the_function_copes(run, upstream):
    upstream.routes["/drop"] = Answer(reset=True)
    post = f'fetch("{upstream.url}/drop", {{ method: "POST" }})'
    assert run(f"await {post};").error.code == "outcome_unknown"
    coped = run(f"await {post}.catch(() => {{}}); return {{ response: 1 }};")
    assert [warning.code for warning in coped.warnings] == ["unanswered_request"]
    assert len(upstream.seen) == 2


@pytest.mark.parametrize(("method", "retryable"), [("GET", True), ("POST", False)])
def test_upstream_trouble_is_retryable_until_an_unsafe_request_has_left(
    run, upstream, method, retryable
):
    error = run(
        f'await fetch("{upstream.url}/?status=503", {{ method: "{method}" }}); throw "down";'
    ).error
    assert (error.code, error.retryable) == ("exception", retryable)


def test_the_deadline_refuses_a_start_and_caps_a_run(run, upstream):
    now = datetime.now(UTC)
    late = run(f'await fetch("{upstream.url}");', deadline=(now - timedelta(seconds=1)).isoformat())
    assert (late.error.code, upstream.seen) == ("expired", [])
    capped = run(
        "await sleep(9000);", deadline=(datetime.now(UTC) + timedelta(seconds=1)).isoformat()
    )
    assert capped.error.code == "timeout"
    assert "deadline" in capped.error.message


def test_unawaited_requests_are_seen_through_and_timers_dropped(run, upstream):
    result = run(f"""
        [1, 2].forEach(async (i) => {{ await fetch("{upstream.url}/?delay=0.05", {{ method: "POST", body: `${{i}}` }}); }});
        setTimeout(() => fetch("{upstream.url}/never"), 1);
        return {{ response: 1 }};""")
    assert [warning.code for warning in result.warnings] == ["unawaited_work"]
    assert sorted(request.body for request in upstream.seen) == [b"1", b"2"]


def test_the_request_after_the_limit_rejects(evaluate, upstream):
    message = evaluate(
        f'try {{ for (;;) await fetch("{upstream.url}"); }} catch (error) {{ return error.message; }}'
    )
    assert "50 requests" in message
    assert len(upstream.seen) == 50


def test_a_flood_of_timers_is_refused(run):
    source = "for (let i = 0; i < 30_000; i++) setTimeout(() => {}, 1e6); await sleep(1);"
    assert run(source, {"limits": {"cpuMs": 5000}}).error.code == "limit_exceeded"
