"""What is stored of a call that has ended: compressed, then sealed."""

import zlib
from functools import cache

from flowcall.exceptions import FlowcallError
from flowcall.keyring import Keyring

_WHOLE = b"\x01"
_IN_PIECES = b"\x02"  # it refers to pieces, which a flowcall that knows of none must not overlook
_WINDOW_BITS = -12  # raw deflate; a small window is far quicker to set up
# Most of a small value is its keys, so compression starts from these. They are part of the stored
# format: never change them.
_RESULT_DICTIONARY = (
    b'"status":"error","error":{"code":"","message":"","retryable":false},'
    b'"logs":[{"level":"log","message":"","atMs":'
    b'{"id":"","status":"ok","function":{"id":"","version":null},"response":null,'
    b'"contextAdditions":{},"event":null,"conversationId":null,"reply":null,"memory":null,'
    b'"warnings":[],"error":null,"logs":[],"timing":{"queuedMs":0,"runMs":'
)
_RECORD_DICTIONARY = (
    b'"headers":[["content-type","application/json"],["content-length","'
    b'{"key":"","kind":"fetch","label":"GET https://","outcome":{"value":{"status":200,'
    b'"time":,"ask":1,"seed":null}'
    b'{"method":"POST","url":"https://","host":"","status":200,"error":null,"at_ms":0,'
    b'"duration_ms":"status":"error","error":{"code":"exception","message":"","retryable":false,'
    b'"line":,"column":,"stack":"Error: "logs":[{"level":"log","message":"","atMs":'
    b'{"inputs":{"parameters":{},"context":{},"staticParameters":{}},"result":'
    b'{"id":"","status":"ok","function":{"id":"","version":null},"response":null,'
    b'"contextAdditions":{},"event":null,"conversationId":null,"reply":null,"memory":null,'
    b'"warnings":[],"error":null,"logs":[],"timing":{"queuedMs":0,"runMs":0}},"requests":[],'
    b'"worker":"","queue":"flowcall","cpuMs":0,"staticRevision":null,"resumed":false,'
    b'"unreplayable":null,"definition":null}\n{}\n'
    b'{"format":1,"origin":{"version":null,"static_revision":null,"source":"","parameters":{},'
    b'"context":{},"call":{"id":"","conversationId":null,"flowId":null,"idempotencyKey":""},'
    b'"seed":"","time":1},"first":0,"entries":[],"resumed_at":null,"intents":{},"requests":[]}'
    b'"error":null,"event":null,"flowId":null,"conversationId":null,"tags":{},'
    b'"requestCount":0,"attempts":1}'
)


def pack(
    keyring: Keyring,
    data: bytes,
    purpose: str,
    dictionary: bytes = _RECORD_DICTIONARY,
    *,
    in_pieces: bool = False,
) -> bytes:
    """Compresses and seals. Only `unpack` with the same purpose and dictionary opens it."""
    packer = _packer_with(dictionary).copy()
    form = _IN_PIECES if in_pieces else _WHOLE
    return keyring.seal(form + packer.compress(data) + packer.flush(), purpose)


@cache
def _packer_with(dictionary: bytes) -> "zlib._Compress":
    return zlib.compressobj(1, wbits=_WINDOW_BITS, memLevel=4, zdict=dictionary)


def unpack(
    keyring: Keyring, sealed: bytes, purpose: str, dictionary: bytes = _RECORD_DICTIONARY
) -> bytes:
    """Opens what `pack` made. Raises UnsealError without its key."""
    packed = keyring.unseal(sealed, purpose)
    if not packed.startswith((_WHOLE, _IN_PIECES)):
        raise FlowcallError("This record was written by a later flowcall. Upgrade this one.")
    return zlib.decompressobj(_WINDOW_BITS, zdict=dictionary).decompress(packed[1:])


def seal_result(keyring: Keyring, call_id: str, result: bytes, *, in_pieces: bool = False) -> bytes:
    """Packs a result, to be kept for a repeat of its call."""
    return pack(keyring, result, f"result:{call_id}", _RESULT_DICTIONARY, in_pieces=in_pieces)


def unseal_result(keyring: Keyring, call_id: str, sealed: bytes) -> bytes:
    """Opens what `seal_result` made. For a result that may be in pieces, use `open_result`."""
    return unpack(keyring, sealed, f"result:{call_id}", _RESULT_DICTIONARY)
