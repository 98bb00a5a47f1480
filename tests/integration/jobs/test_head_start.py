"""A call's first step runs before its claim is back, and nobody can tell but by the time."""

import itertools
import random
import time
from types import SimpleNamespace

import pytest

from flowcall.store.redis.keys import Keys
from tests.support.queue import deploy, inline
from tests.support.waiting import wait_for

numbers = itertools.count()


@pytest.fixture(scope="module")
def late(tmp_path_factory):
    folder = tmp_path_factory.mktemp("late")
    launcher = ("-m", "tests.support.programs.late_claiming_worker", str(folder / "release"))
    with deploy(folder) as deployment, deployment.client() as client:
        worker = deployment.start_worker(launcher=launcher)
        yield SimpleNamespace(
            deployment=deployment, client=client, worker=worker, release=folder / "release"
        )


@pytest.fixture(autouse=True)
def _known_claim(late):
    """A head start needs an earlier claim to go by."""
    assert late.client.call(inline("")).status == "ok"


def head_starts(late, call_id):
    return len(late.worker.events("head start", id=call_id))


def hold(late, call, prefix="held"):
    """Sends a call, and gives its id once it has run as far as it can with no claim."""
    late.release.unlink(missing_ok=True)
    call_id = late.client.submit({**call, "id": f"{prefix}-{next(numbers)}"})
    wait_for(lambda: head_starts(late, call_id))
    return call_id


def release(late, call_id):
    late.release.touch()
    return late.client.result(call_id)


def beats(late, count):
    """Waits for so many heartbeats."""
    key, seen = f"rq:worker:{late.worker.name}", set()
    wait_for(
        lambda: seen.add(late.deployment.redis.hget(key, "flowcall_beat_at")) or len(seen) > count
    )


def paying(upstream, body="1"):
    return f'await fetch("{upstream.url}/pay", {{ method: "POST", body: `${{{body}}}` }});'


@pytest.mark.parametrize("method", ["GET", "POST", None])
def test_neither_a_request_nor_the_result_leaves_before_the_claim(late, upstream, method):
    asking = f'await fetch("{upstream.url}", {{ method: "{method}" }});' if method else ""
    call_id = hold(late, inline(f"const began = Date.now(); {asking} return {{ response: began }}"))
    beats(late, 2)  # which find no lease for it, and must not give it up
    assert not upstream.seen
    assert not late.deployment.redis.exists(Keys("default").finished(call_id))
    released_at = time.time() * 1000
    result = release(late, call_id)
    assert result.response < released_at  # so it did not start again
    assert [seen.method for seen in upstream.seen] == ([method] if method else [])


def test_a_slow_claim_takes_none_of_the_calls_time(late, upstream):
    call = inline(f"const began = Date.now(); {paying(upstream)} return {{ response: began }}")
    call_id = hold(late, call, "held-too-long")
    beats(late, 1)
    released_at = int(time.time() * 1000)
    assert release(late, call_id).response >= released_at
    assert len(upstream.seen) == 1
    assert late.client.call(inline("", id="after-slow")).status == "ok"
    assert not head_starts(late, "after-slow")


def test_a_call_that_is_cancelled_before_its_claim_has_not_started(late, upstream):
    call_id = hold(late, inline(f"console.log('begun'); {paying(upstream)}"))
    assert late.client.cancel(call_id) == 1
    result = release(late, call_id)
    assert (result.error.code, result.logs, upstream.seen) == ("cancelled", [], [])


def test_a_repeat_or_a_conflict_sends_nothing_and_counts_as_no_run(late, upstream):
    call = inline(f"{paying(upstream)} return {{ response: Math.random() }}", id="again")
    first, second = late.client.call(call), late.client.call(call)
    assert late.client.call(inline("", id="after-repeat")).status == "ok"
    assert not head_starts(late, "after-repeat")
    other = late.client.call({**call, "parameters": {"more": 1}})
    assert (second, other.error.code) == (first, "id_conflict")
    assert (head_starts(late, "again"), len(upstream.seen)) == (3, 1)
    logged = late.worker.wait_for_events("call", 2, id="again")
    assert sorted(one["status"] for one in logged) == ["error", "ok"]


def test_no_connection_is_read_before_the_claim(late, upstream):
    call_id = hold(late, inline("", {"connections": ["crm"]}))
    late.deployment.save_connection("crm", [upstream.url], {"type": "bearer", "token": "a token"})
    assert release(late, call_id).status == "ok"


def test_a_resume_has_no_head_start(late):
    call = inline('return { response: await reply("Well?") }')
    memory = late.client.call(call).memory
    resume = {**call, "id": "resumed", "resume": {"memory": memory, "text": "yes"}}
    assert late.client.call(resume).response == "yes"
    assert not head_starts(late, "resumed")


def test_each_call_acts_on_what_is_stored_whatever_was_guessed(late, upstream):
    chance, deployment = random.Random(21), late.deployment
    stored = SimpleNamespace(version=0, rate=0, disabled=False)

    def publish():
        stored.version += 1
        source = paying(upstream, f"[{stored.version}, staticParameters.rate]")
        static = {"properties": {"rate": {"type": "integer"}}}
        deployment.publish({"name": "pay", "source": source, "staticParameters": static})

    def change_rate():
        stored.rate += 1
        deployment.set_static("shop", {"rate": stored.rate})

    def switch():
        stored.disabled = not stored.disabled
        deployment.with_functions(lambda store: store.set_disabled("pay", stored.disabled))

    publish()
    change_rate()
    expected = []
    for number in range(40):
        chance.choice([publish, change_rate, switch, lambda: None, lambda: None])()
        result = late.client.call({"id": f"pay-{number}", "function": "pay", "flowId": "shop"})
        assert (result.error and result.error.code) == ("disabled" if stored.disabled else None)
        expected += [] if stored.disabled else [f"{stored.version},{stored.rate}"]
    assert [seen.body.decode() for seen in upstream.seen] == expected
    assert sum(head_starts(late, f"pay-{number}") for number in range(40)) == 39


def test_a_stale_guess_does_not_file_one_text_under_the_digest_of_another(late):
    deployment = late.deployment

    def publish_as_first_version(word):
        deployment.redis.delete(Keys("default").stored_function("word"))
        assert deployment.publish({"name": "word", "source": f"return {{ response: {word} }}"}) == 1

    publish_as_first_version(1)
    # It is claimed, and refused before its definition is read.
    assert late.client.call({"function": "word", "typo": 1}).error.code == "invalid_call"
    for word in (2, 1):
        publish_as_first_version(word)
        assert late.client.call({"function": "word", "id": f"word-{word}"}).response == word
        assert head_starts(late, f"word-{word}") == 1
