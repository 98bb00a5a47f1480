"""A result as its call's record holds it for a day: compressed, then sealed."""

import zlib

from flowcall.keyring import Keyring

_FORMAT = b"\x01"
_WINDOW_BITS = -12  # raw deflate; a small window is far quicker to set up
# Most of a small result is its keys. These bytes are part of the format: never change them.
_DICTIONARY = (
    b'"status":"error","error":{"code":"","message":"","retryable":false},'
    b'"logs":[{"level":"log","message":"","atMs":'
    b'{"id":"","status":"ok","function":{"id":"","version":null},"response":null,'
    b'"contextAdditions":{},"event":null,"conversationId":null,"reply":null,"memory":null,'
    b'"warnings":[],"error":null,"logs":[],"timing":{"queuedMs":0,"runMs":'
)


def seal_result(keyring: Keyring, call_id: str, result: bytes) -> bytes:
    packer = zlib.compressobj(1, wbits=_WINDOW_BITS, memLevel=4, zdict=_DICTIONARY)
    return keyring.seal(_FORMAT + packer.compress(result) + packer.flush(), f"result:{call_id}")


def unseal_result(keyring: Keyring, call_id: str, sealed: bytes) -> bytes:
    packed = keyring.unseal(sealed, f"result:{call_id}").removeprefix(_FORMAT)
    return zlib.decompressobj(_WINDOW_BITS, zdict=_DICTIONARY).decompress(packed)
