"""Reads the keys of `jwt.sign` and `jwt.verify`, in the forms that vendors hand them out.

Keys come from authors, so no form is read whose cost is not small and bounded.
"""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from jwt import PyJWTError
from jwt.algorithms import ECAlgorithm, HMACAlgorithm
from jwt.utils import from_base64url_uint

from flowcall.contract.json_text import read_json
from flowcall.exceptions import EffectError

PrivateKey = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey
Key = bytes | PrivateKey | rsa.RSAPublicKey | ec.EllipticCurvePublicKey
_CurveKey = ec.EllipticCurvePrivateKey | ec.EllipticCurvePublicKey

MAX_KEY_CHARACTERS = 64 * 1024
_RSA_BITS = range(2048, 4097)
_CURVE_ALGORITHMS = {"secp256r1": "ES256", "secp384r1": "ES384", "secp521r1": "ES512"}
_PEM = re.compile(
    r"-----BEGIN ((?:RSA |EC )?PRIVATE KEY|(?:RSA )?PUBLIC KEY|CERTIFICATE)-----([^-]*)-----END"
)
# The object identifiers of RSA and EC, one of which opens any PKCS #8 key that is read.
_KEY_TYPES = (bytes.fromhex("06092a864886f70d010101"), bytes.fromhex("06072a8648ce3d0201"))
_UNREADABLE = (ValueError, TypeError, LookupError, PyJWTError, UnsupportedAlgorithm)


def read_key(material: bytes, key_id: object) -> Key:
    """A PEM, a JWK, the `key_id` member of a JWK set, or else a shared secret."""
    text = material.decode("utf-8-sig", "replace").strip()
    try:
        if "-----BEGIN" in text:
            return _checked(_from_pem(text))
        if text.startswith("{") and ('"kty"' in text or '"keys"' in text):
            return _checked(_from_jwk(read_json(text), key_id))
        # Taken for a shared secret, a public key would let anyone who knows it sign.
        with suppress(*_UNREADABLE):
            return _checked(_public_from_der(base64.b64decode(text)))
        return HMACAlgorithm(HMACAlgorithm.SHA256).prepare_key(material)
    except _UNREADABLE:
        raise EffectError(
            "The key cannot be read. Give a whole PEM (RSA or EC), a JWK or a shared secret."
        ) from None


def algorithms_of(key: Key) -> list[str]:
    """The algorithms that fit a key, the usual one first."""
    if isinstance(key, bytes):
        return ["HS256", "HS384", "HS512"]
    if isinstance(key, rsa.RSAPrivateKey | rsa.RSAPublicKey):
        return ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"]
    return [_CURVE_ALGORITHMS[key.curve.name]]


def _from_pem(text: str) -> object:
    if "ENCRYPTED" in text:
        raise EffectError(
            "The key has a passphrase. Remove it with `openssl pkey -in key.pem`, "
            "and keep the result in a secret static parameter."
        )
    # Environment variables and one-line forms escape a PEM's line breaks, or make spaces of them.
    label, body = _PEM.findall(re.sub(r"\\[rn]?", "", text))[0]
    der = base64.b64decode(body)
    if "PRIVATE" not in label:
        return _public_from_der(der)
    if label == "PRIVATE KEY" and not any(kind in der[:24] for kind in _KEY_TYPES):
        raise ValueError("neither RSA nor EC")
    pem = f"-----BEGIN {label}-----\n{base64.encodebytes(der).decode()}-----END {label}-----\n"
    key = serialization.load_pem_private_key(
        pem.encode(), None, unsafe_skip_rsa_key_validation=True
    )
    return _rsa_private(key.private_numbers()) if isinstance(key, rsa.RSAPrivateKey) else key


def _public_from_der(der: bytes) -> object:
    try:
        return serialization.load_der_public_key(der)
    except ValueError:
        return x509.load_der_x509_certificate(der).public_key()


def _from_jwk(jwk: Mapping[str, Any], key_id: object) -> object:
    if "keys" in jwk:
        keys = [dict(key) for key in jwk["keys"]]
        found = [
            key for key in keys if key_id in (None, key.get("kid")) and key.get("use") != "enc"
        ]
        if len(found) != 1:
            message = f"{len(found)} keys of the key set match the token's `kid`; one must."
            raise EffectError(message, name="JsonWebTokenError")
        jwk = found[0]
    if jwk["kty"] == "oct":
        return HMACAlgorithm.from_jwk(dict(jwk))
    if jwk["kty"] != "RSA":
        return ECAlgorithm.from_jwk(dict(jwk))
    public = rsa.RSAPublicNumbers(from_base64url_uint(jwk["e"]), from_base64url_uint(jwk["n"]))
    if "d" not in jwk:
        return public.public_key()
    p, q, d, dp, dq, qi = (
        from_base64url_uint(jwk[name]) for name in ("p", "q", "d", "dp", "dq", "qi")
    )
    return _rsa_private(rsa.RSAPrivateNumbers(p, q, d, dp, dq, qi, public))


def _rsa_private(numbers: rsa.RSAPrivateNumbers) -> rsa.RSAPrivateKey:
    """Checks the arithmetic of a key, but not that p and q are prime.

    Proving that would hold the interpreter for a large part of a second. If they aren't, all that
    follows is a signature that nobody accepts.
    """
    p, q, d = numbers.p, numbers.q, numbers.d
    _check_rsa_size(numbers.public_numbers)
    sound = (
        p * q == numbers.public_numbers.n
        and p % 2 == q % 2 == 1
        and abs(p.bit_length() - q.bit_length()) <= 256
        and (numbers.dmp1, numbers.dmq1) == (d % (p - 1), d % (q - 1))
        and numbers.iqmp * q % p == 1
    )
    if not sound:
        raise ValueError("inconsistent RSA key")
    return numbers.private_key(unsafe_skip_rsa_key_validation=True)


def _check_rsa_size(numbers: rsa.RSAPublicNumbers) -> None:
    bits = numbers.n.bit_length()
    if bits not in _RSA_BITS:
        raise EffectError(f"The RSA key has {bits} bits. It must have 2048 to 4096.")
    if numbers.e.bit_length() > 64:
        raise EffectError("The RSA key's public exponent has more than 64 bits.")


def _checked(key: object) -> Key:
    if isinstance(key, rsa.RSAPublicKey):
        _check_rsa_size(key.public_numbers())
        return key
    if isinstance(key, bytes | rsa.RSAPrivateKey):
        return key
    if isinstance(key, _CurveKey) and key.curve.name in _CURVE_ALGORITHMS:
        return key
    raise EffectError("The key must be RSA, or EC on the curve P-256, P-384 or P-521.")
