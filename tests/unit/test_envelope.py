import contextlib
import json
import zlib

from hypothesis import given
from hypothesis import strategies as st

from flowcall.keyring import Keyring
from flowcall.store.calls.envelope import BadEnvelopeError, QueuedCall, open_envelope
from flowcall.store.packing import seal_result, unseal_result

text = st.text(st.characters(), max_size=6)
keys = st.sampled_from(["id", "function", "replyTo", "stream", "conversationId"]) | text
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=10,
)


@given(st.binary() | values.map(lambda value: json.dumps(value).encode()), st.booleans())
def test_any_data_is_a_call_or_a_bad_job(data, compressed):
    with contextlib.suppress(BadEnvelopeError):
        assert isinstance(open_envelope(zlib.compress(data) if compressed else data), QueuedCall)


@given(values)
def test_any_call_has_names_that_redis_can_take(call):
    envelope = open_envelope(json.dumps(["flowcall.execute", None, [call], {}]).encode())
    for name in (envelope.call_id("job"), envelope.stream, envelope.name("conversationId")):
        assert name is None or name.encode()
    assert envelope.identity()


@given(st.dictionaries(text, values))
def test_identity_ignores_key_order_and_how_the_result_is_awaited(parameters):
    call = {"function": "f", "parameters": parameters}
    resent = {
        "deadline": "2030-01-01T00:00:00Z",
        "replyTo": {"stream": "other"},
        "flowId": None,
        "parameters": dict(reversed(parameters.items())),
        "function": "f",
    }
    assert QueuedCall(call).identity() == QueuedCall(resent).identity()


def test_identity_tells_close_values_apart():
    amounts = [0, False, "", "0", None, [], 2**64, 2**64 + 1, "\ud83d"]
    identities = {QueuedCall({"parameters": {"amount": one}}).identity() for one in amounts}
    assert len(identities) == len(amounts)


@given(st.binary())
def test_a_sealed_result_comes_back(result):
    keyring = Keyring.temporary()
    assert unseal_result(keyring, "c-1", seal_result(keyring, "c-1", result)) == result
