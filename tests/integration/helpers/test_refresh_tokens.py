"""`oauth.token` against a server that accepts each refresh token once."""

import asyncio
import json
import threading
import uuid
from contextlib import AsyncExitStack, aclosing
from urllib.parse import parse_qsl, urlencode

import pytest

import flowcall
from flowcall.exceptions import EffectError, UnsealError
from flowcall.keyring import Keyring
from flowcall.runtime.effects.oauth import OAuthEffect
from flowcall.store import grants
from flowcall.store.redis.channel import Channel
from flowcall.store.redis.connection import connect_async
from tests.integration.helpers.test_oauth import caller
from tests.support.queue import KEY, inline
from tests.support.upstream import Answer
from tests.support.waiting import until, wait_for

__all__ = ["caller"]


class Issuer:
    """Issues numbered tokens. `gate` holds an answer back after its refresh token is spent."""

    def __init__(self, upstream):
        self.url = f"{upstream.url}/token"
        self.first = f"first-{uuid.uuid4().hex}"
        self.valid = {self.first}
        self.got = []
        self.write = dict
        self.gate = threading.Event()
        self.gate.set()
        upstream.routes["/token"] = self.answer

    def answer(self, request):
        given = dict(parse_qsl(request.body.decode()))["refresh_token"]
        self.got.append(given)
        number = len(self.got)
        if given not in self.valid:
            said = f"not {given} in {request.body.decode()}"
            return Answer({"error": "invalid_grant", "error_description": said}, 400)
        self.valid = self.valid - {given} | {successor(number)}
        self.gate.wait(60)
        tokens = {"access_token": f"access-{number}", "refresh_token": successor(number)}
        return Answer(self.write(tokens))

    def options(self, first=None, **more):
        params = {"grant_type": "refresh_token", "refresh_token": first or self.first}
        client = {"tokenUrl": self.url, "clientId": "id", "clientSecret": "hush-hush"}
        return {**client, "params": params, **more}

    def source(self, **more):
        options = json.dumps(self.options(**more))
        return f"return {{ contextAdditions: {{ token: await oauth.token({options}) }} }};"


def successor(number):
    return f"successor/{number}"


@pytest.fixture
def issuer(upstream):
    made = Issuer(upstream)
    yield made
    made.gate.set()


@pytest.fixture
async def stores(deployment):
    """Makes what one worker has: Grants on a connection of their own."""
    async with AsyncExitStack() as stack:
        redis = await stack.enter_async_context(aclosing(connect_async(deployment.url)))

        def make(*keys):
            channel = Channel(redis)
            stack.push_async_callback(channel.close)
            return grants.RedisGrants(channel, Keyring(keys or [KEY]))

        yield make


@pytest.fixture
def ask(stores, issuer, caller):
    """Asks as a worker that has just started."""

    def ask_anew(keys=(), **options):
        return OAuthEffect(grants=stores(*keys)).plan(issuer.options(**options), caller).perform()

    return ask_anew


@pytest.mark.parametrize("write", [dict, urlencode])
def test_a_runner_sends_each_successor_and_warns_once(run, issuer, write, capsys, caplog):
    issuer.write = write
    for number in range(3):
        result = run(issuer.source(rejectedToken=f"access-{number}"))
        assert result.context_additions == {"token": f"access-{number + 1}"}
    assert issuer.got == [issuer.first, successor(1), successor(2)]
    assert ("".join(capsys.readouterr()) + caplog.text).count("replaced a refresh token") == 1


def test_a_refusal_says_what_to_do_and_quotes_no_token(run, issuer):
    run(issuer.source())
    issuer.valid.clear()
    for options in ({"rejectedToken": "access-1"}, {"first": "never-issued"}):
        message = run(issuer.source(**options)).error.message
        assert "invalid_grant: not [secret] in" in message
        assert message.endswith("set a new one.")
        assert "successor" not in message
        assert "never-issued" not in message


def test_a_saved_test_leaves_the_grant_alone(runner, run, issuer):
    body = {"access_token": "mocked", "refresh_token": "mocked"}
    test = {"name": "t", "mocks": [{"method": "POST", "url": issuer.url, "body": body}]}
    definition = flowcall.Definition(name="f", source=issuer.source(), tests=[test])
    assert runner.test(definition, definition.tests[0]).result.error is None
    assert run(issuer.source()).context_additions == {"token": "access-1"}


async def test_workers_at_once_spend_it_once(ask, issuer):
    assert set(await asyncio.gather(*(ask() for _ in range(5)))) == {"access-1"}
    again = await asyncio.gather(*(ask(rejectedToken="access-1") for _ in range(5)))
    assert (set(again), issuer.got) == ({"access-2"}, [issuer.first, successor(1)])


async def test_other_scopes_and_secrets_take_turns_with_one_grant(ask, issuer):
    await asyncio.gather(ask(scope="a"), ask(scope="b"), ask(clientSecret="rotated"))
    assert issuer.got == [issuer.first, successor(1), successor(2)]


async def test_a_new_refresh_token_is_used_at_once(ask, issuer):
    await ask()
    issuer.valid = {"set-by-the-operator"}
    assert await ask(first="set-by-the-operator") == "access-2"


async def test_an_answer_with_no_successor_keeps_the_last(ask, issuer):
    await ask()
    issuer.write = lambda tokens: {"access_token": tokens["access_token"]}
    await ask(rejectedToken="access-1")
    issuer.valid = {successor(1)}
    assert await ask(rejectedToken="access-2") == "access-3"


@pytest.mark.parametrize("echoed", [True, False])
async def test_nothing_is_stored_for_a_token_that_is_never_replaced(
    ask, issuer, deployment, echoed
):
    issuer.write = lambda tokens: {**tokens, "refresh_token": issuer.first if echoed else None}
    assert (await ask(), deployment.redis.keys()) == ("access-1", [])


async def test_a_successor_is_kept_from_an_answer_that_is_otherwise_useless(ask, issuer):
    issuer.write = lambda tokens: {**tokens, "access_token": None}
    with pytest.raises(EffectError, match="without an access_token"):
        await ask()
    issuer.write = dict
    assert await ask() == "access-2"


async def test_a_stopping_worker_stores_what_a_cancelled_call_asked_for(
    stores, ask, issuer, caller
):
    issuer.gate.clear()
    effect = OAuthEffect(grants=stores())
    call = asyncio.create_task(effect.plan(issuer.options(), caller).perform())
    await until(lambda: issuer.got)
    call.cancel()
    asyncio.get_running_loop().call_later(0.05, issuer.gate.set)
    await effect.close()
    assert await ask(rejectedToken="access-1") == "access-2"


async def test_a_full_redis_still_takes_the_successor(ask, issuer, deployment):
    deployment.redis.config_set("maxmemory", 1)
    assert [await ask(), await ask(rejectedToken="access-1")] == ["access-1", "access-2"]


@pytest.mark.parametrize(("meanwhile", "kept"), [(None, "late"), ("newer", "newer")])
async def test_a_lapsed_holder_writes_only_if_nobody_else_has(stores, monkeypatch, meanwhile, kept):
    secret = "s" * 64
    with monkeypatch.context() as patch:
        patch.setattr(grants, "LEASE_SECONDS", 0.1)
        stalled = stores().hold(secret)
        (await stalled.__aenter__()).successor = "late"
    async with stores().hold(secret) as grant:
        grant.successor = meanwhile
    await stalled.__aexit__(None, None, None)
    async with stores().hold(secret) as grant:
        assert grant.successor == kept


async def test_it_goes_through_a_rotation_of_the_key(ask, issuer):
    new = "another key that is long enough"
    await ask()
    with pytest.raises(EffectError, match="List the old key again"):
        await ask(keys=[new])
    assert await ask(keys=[new, KEY]) == "access-1"
    assert await ask(keys=[new], rejectedToken="access-1") == "access-2"
    assert issuer.got == [issuer.first, successor(1)]


async def test_the_key_alone_does_not_open_it(ask, deployment):
    await ask()
    [name] = deployment.redis.keys()
    assert 179 * 86_400 < deployment.redis.ttl(name) <= 180 * 86_400
    inside = Keyring([KEY]).unseal(deployment.redis.get(name), "grant")
    assert b"successor" not in inside
    with pytest.raises(UnsealError):
        Keyring([KEY]).unseal(inside, "grant")


def test_it_outlives_workers_and_the_erasure_of_a_caller(deployment, cli, issuer):
    def token(**options):
        call = inline(issuer.source(**options), conversationId="c-1")
        return client.call(call).context_additions["token"]

    with deployment.client() as client:
        worker = deployment.start_worker()
        assert token() == "access-1"
        worker.kill()
        erased = cli("erase", "--conversation", "c-1", redis_url=deployment.url, key=KEY)
        assert erased.returncode == 0
        worker = deployment.start_worker()
        assert token(rejectedToken="access-1") == "access-2"

        # It is stopped after the call has ended, with the successor still on its way.
        issuer.gate.clear()
        call_id = client.submit(inline(issuer.source(rejectedToken="access-2")))
        wait_for(lambda: len(issuer.got) == 3)
        client.cancel(call_id)
        assert client.result(call_id).error.code == "cancelled"
        worker.process.terminate()
        threading.Timer(1, issuer.gate.set).start()
        assert worker.process.wait(60) == 0
        deployment.start_worker()
        assert token(rejectedToken="access-3") == "access-4"
    deployment.workers[-1].wait_for_events("call")
    logs = "".join(one.log_path.read_text() for one in deployment.workers)
    assert "successor" not in logs + str(deployment.everything_stored())
