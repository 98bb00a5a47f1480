"""Authenticated encryption under FLOWCALL_KEY."""

import hmac
import os
import secrets
from collections.abc import Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC

from flowcall.exceptions import ConfigurationError, UnsealError
from flowcall.project_names import DEFAULT_PROJECT
from flowcall.settings import Settings

_FORMAT = b"\x01"
_SALT_BYTES = 24
_HEAD_BYTES = len(_FORMAT) + _SALT_BYTES
_TAG_BYTES = 16
_SHORTEST_KEY = 16
# Every message has a key of its own, derived from its salt, so the nonce need not vary and there
# is no bound on how many messages one FLOWCALL_KEY may seal.
_NONCE = bytes(12)
_HOW_TO_MAKE_ONE = "make one with `openssl rand -hex 32`"


class Keyring:
    """Encrypts and decrypts what is stored. The first key seals and all open, so keys can rotate.

    `purpose` binds data to its place: what was sealed as one call's journal does not open as
    another's. Nor does anything open in another project, or have the same digest there.
    """

    def __init__(self, keys: Sequence[str], project: str = DEFAULT_PROJECT) -> None:
        if not keys:
            raise ConfigurationError(
                f"FLOWCALL_KEY is not set. It encrypts what is stored; {_HOW_TO_MAKE_ONE}."
            )
        if any(len(key) < _SHORTEST_KEY for key in keys):
            raise ConfigurationError(
                f"FLOWCALL_KEY needs at least {_SHORTEST_KEY} characters; {_HOW_TO_MAKE_ONE}."
            )
        self._given = list(keys)
        self._project = project
        self._keys = [HMAC(key.encode(), SHA256()) for key in keys]
        self.ids = " ".join(self.digests(b"", "key"))
        """A name for each key that does not reveal it, in order, with spaces between. They are the
        same in every project."""
        if project != DEFAULT_PROJECT:
            label = f"project:{project}".encode()
            self._keys = [HMAC(_mac(key, label), SHA256()) for key in self._keys]

    @classmethod
    def from_settings(cls, settings: Settings) -> "Keyring":
        return cls([key.get_secret_value() for key in settings.key], settings.project)

    @classmethod
    def temporary(cls) -> "Keyring":
        return cls([secrets.token_hex(32)])

    def in_project(self, project: str) -> "Keyring":
        """The keyring that a project has under the same FLOWCALL_KEY."""
        return Keyring(self._given, project)

    def split(self) -> list["Keyring"]:
        """A keyring for each key, to find out which one opens something."""
        return [Keyring([key], self._project) for key in self._given]

    def seal(self, data: bytes, purpose: str) -> bytes:
        head = _FORMAT + os.urandom(_SALT_BYTES)
        return head + _cipher(self._keys[0], head).encrypt(_NONCE, data, purpose.encode())

    def seal_again(self, data: bytes, purpose: str, ends: bytes) -> bytes:
        """The very bytes that `seal` once gave for this data, from their `ends_of`.

        If the data differs or its key is no longer listed, it is sealed afresh. What a salt gives
        for other data must never leave here: two such messages would give each other away.
        """
        head = ends[:_HEAD_BYTES]
        for key in self._keys:
            sealed = head + _cipher(key, head).encrypt(_NONCE, data, purpose.encode())
            if hmac.compare_digest(ends_of(sealed), ends):
                return sealed
        return self.seal(data, purpose)

    def unseal(self, sealed: bytes, purpose: str) -> bytes:
        head, body = sealed[:_HEAD_BYTES], sealed[_HEAD_BYTES:]
        for key in self._keys:
            try:
                return _cipher(key, head).decrypt(_NONCE, body, purpose.encode())
            except InvalidTag:
                continue
        raise UnsealError(
            "No key in FLOWCALL_KEY opens this data: it was altered, or sealed with a key that is "
            "no longer listed."
        )

    def digests(self, data: bytes, purpose: str) -> list[str]:
        """A keyed digest under each key, the sealing key's first: store that one, look for any."""
        message = b"digest:" + purpose.encode() + b"\x00" + data
        return [_mac(key, message)[:16].hex() for key in self._keys]


def ends_of(sealed: bytes) -> bytes:
    """A sealed message's salt and tag."""
    return sealed[:_HEAD_BYTES] + sealed[-_TAG_BYTES:]


def _cipher(key: HMAC, head: bytes) -> AESGCM:
    return AESGCM(_mac(key, b"seal:" + head))


def _mac(key: HMAC, message: bytes) -> bytes:
    mac = key.copy()  # setting a key up takes longer than a short message does
    mac.update(message)
    return mac.finalize()
