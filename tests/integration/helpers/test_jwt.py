"""`jwt`, checked against tokens that PyJWT makes and reads."""

import base64
import hmac
import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from jwt.utils import base64url_encode

from flowcall.runtime.effects.jwt import JwtEffect

SECRET = "s3cret-é-" * 8
RSA = rsa.generate_private_key(65537, 2048)
P256 = ec.generate_private_key(ec.SECP256R1())
P521 = ec.generate_private_key(ec.SECP521R1())
KEYS = {"HS256": SECRET, "HS512": SECRET, "RS256": RSA, "PS384": RSA, "ES256": P256, "ES512": P521}


def pem(key, form=forms.PrivateFormat.PKCS8, encryption=None):
    if isinstance(key, str):
        return key
    return key.private_bytes(forms.Encoding.PEM, form, encryption or forms.NoEncryption()).decode()


def public_pem(key):
    if isinstance(key, str):
        return key
    form = forms.PublicFormat.SubjectPublicKeyInfo
    return key.public_key().public_bytes(forms.Encoding.PEM, form).decode()


def jwk(algorithm, key, **more):
    return jwt.get_algorithm_by_name(algorithm).to_jwk(key, as_dict=True) | more


def arguments(*values):
    return ", ".join(map(json.dumps, values))


@pytest.fixture
def sign(run):
    """Context additions are the one part of a result that is not masked."""

    def sign_in_a_function(*values):
        result = run(
            f"return {{ contextAdditions: {{ t: await jwt.sign({arguments(*values)}) }} }}"
        )
        assert result.error is None, result.error
        return result.context_additions["t"]

    return sign_in_a_function


@pytest.fixture
def verify(evaluate):
    return lambda *values: evaluate(f"return jwt.verify({arguments(*values)}).catch(String);")


@pytest.mark.parametrize("algorithm", KEYS)
def test_tokens_go_both_ways(sign, verify, algorithm):
    key, claims = KEYS[algorithm], {"name": "Zoë 😀"}
    token = sign(claims, pem(key), {"algorithm": algorithm, "noTimestamp": True})
    assert jwt.decode(token, public_pem(key), [algorithm]) == claims
    assert verify(jwt.encode(claims, key, algorithm), public_pem(key)) == claims


@pytest.mark.parametrize(
    "spell",
    [
        lambda key, _: pem(key).replace("\n", "\\n"),
        lambda key, _: pem(key).replace("\n", "\\\\r\\\\n"),
        lambda key, _: pem(key).replace("\n", " "),
        lambda key, _: "\ufeff  " + pem(key).replace("\n", "\r\n  "),
        lambda key, _: pem(key, forms.PrivateFormat.TraditionalOpenSSL),
        lambda key, algorithm: jwk(algorithm, key),
        lambda key, algorithm: json.dumps(jwk(algorithm, key)),
    ],
)
@pytest.mark.parametrize("algorithm", ["RS256", "ES256"])
def test_keys_as_people_keep_them(sign, spell, algorithm):
    token = sign({"n": 1}, spell(KEYS[algorithm], algorithm), {"noTimestamp": True})
    assert jwt.decode(token, public_pem(KEYS[algorithm]), [algorithm]) == {"n": 1}


def test_options_become_claims_and_headers(sign):
    options = {"expiresIn": "10m", "notBefore": -5, "audience": "a", "issuer": "i", "subject": "s"}
    before = int(time.time())
    token = sign({}, SECRET, options | {"jwtid": "j", "keyid": "k", "header": {"cty": "c"}})
    claims = jwt.decode(token, SECRET, ["HS256"], audience="a")
    issued = claims.pop("iat")
    assert before <= issued <= time.time()
    times = {"exp": issued + 600, "nbf": issued - 5}
    assert claims == times | {"aud": "a", "iss": "i", "sub": "s", "jti": "j"}
    assert jwt.get_unverified_header(token) == {
        "alg": "HS256",
        "typ": "JWT",
        "kid": "k",
        "cty": "c",
    }


@pytest.mark.parametrize(
    ("claims", "options", "refusal"),
    [
        ({"exp": 1}, {}, "TokenExpiredError: jwt expired"),
        ({"exp": 1}, {"ignoreExpiration": True}, None),
        ({"exp": 1}, {"clockTolerance": 10**10}, None),
        ({"exp": "never"}, {}, "JsonWebTokenError: invalid exp value"),
        ({"nbf": 10**10}, {}, "NotBeforeError: jwt not active"),
        ({"iat": 1}, {"maxAge": "1h"}, "TokenExpiredError: maxAge exceeded"),
        ({"aud": ["a", "b"]}, {"audience": "b"}, None),
        ({"aud": "ab"}, {"audience": "a"}, "JsonWebTokenError: jwt audience invalid. expected: a"),
        ({}, {"issuer": ""}, "JsonWebTokenError: jwt issuer invalid. expected: "),
        ({}, {"algorithms": ["HS512"]}, "JsonWebTokenError: invalid algorithm. expected: HS512"),
    ],
)
def test_claims_are_checked(verify, claims, options, refusal):
    assert verify(jwt.encode(claims, SECRET), SECRET, options) == (refusal or claims)


def test_a_key_set_is_searched_by_kid(verify):
    keys = [jwk("RS256", RSA.public_key(), kid="a"), jwk("ES256", P256.public_key(), kid="b")]
    known, unknown = (jwt.encode({"n": 1}, P256, "ES256", {"kid": kid}) for kid in "bc")
    assert verify(known, {"keys": keys}) == {"n": 1}
    assert "0 keys of the key set match" in verify(unknown, {"keys": keys})


def test_an_altered_or_unsigned_token_is_refused(verify):
    header, _, signature = jwt.encode({"admin": False}, SECRET).split(".")
    altered = f"{header}.{jwt.encode({'admin': True}, SECRET).split('.')[1]}.{signature}"
    assert verify(altered, SECRET) == "JsonWebTokenError: invalid signature"
    unsigned = jwt.encode({}, None, "none")
    assert "invalid algorithm" in verify(unsigned, SECRET, {"algorithms": ["none"]})
    assert 'Remove "Bearer "' in verify(f"Bearer {altered}", SECRET)


@pytest.mark.parametrize(
    "spell",
    [
        public_pem,
        lambda key: "".join(public_pem(key).splitlines()[1:-1]),
        lambda key: json.dumps(jwk("RS256", key.public_key())),
    ],
)
def test_a_public_key_is_never_taken_for_a_secret(verify, spell):
    public = spell(RSA)
    signed = base64url_encode(b'{"alg":"HS256"}') + b"." + base64url_encode(b"{}")
    token = signed + b"." + base64url_encode(hmac.digest(public.encode(), signed, "sha256"))
    assert "invalid algorithm" in verify(token.decode(), public, {"algorithms": ["HS256", "RS256"]})
    assert verify(jwt.encode({"n": 1}, RSA, "RS256"), public) == {"n": 1}


MISUSES = {
    "key is missing": lambda: ({}, None),
    "needs a private key": lambda: ({}, public_pem(RSA)),
    "cannot use none": lambda: ({}, SECRET, {"header": {"alg": "none"}}),
    "not a PEM or JWK": lambda: ({}, SECRET, {"algorithm": "RS256"}),
    'no option "expires"': lambda: ({}, SECRET, {"expires": 60}),
    "text with a unit": lambda: ({}, SECRET, {"expiresIn": "60"}),
    "either the option": lambda: ({"exp": 1}, SECRET, {"expiresIn": 60}),
    "plain object": lambda: ("text", SECRET),
    "at most 65536": lambda: ({"a": "a" * 70_000}, SECRET),
    "longer than": lambda: ({}, "k" * 70_000),
    "Give a whole PEM": lambda: ({}, pem(RSA)[:900]),
    "Give a whole": lambda: ({}, "-----BEGIN" + "\\" * 60_000),
    "cannot be read": lambda: ({}, jwk("RS256", RSA, p="Aw")),
    "RSA or EC": lambda: ({}, pem(ed25519.Ed25519PrivateKey.generate())),
    "has 1024 bits": lambda: ({}, pem(rsa.generate_private_key(65537, 1024))),
    "passphrase": lambda: ({}, pem(P256, encryption=forms.BestAvailableEncryption(b"word"))),
}


@pytest.mark.parametrize("words", MISUSES)
def test_misuse_is_explained(run, words):
    error = run(f"\nawait jwt.sign({arguments(*MISUSES[words]())});").error
    assert (error.code, error.line) == ("exception", 2)
    assert words in error.message


def test_a_forgotten_await_is_not_sent_as_a_token(run):
    assert "await jwt.sign" in run('`Bearer ${jwt.sign({}, "secret")}`').error.message


@pytest.mark.parametrize(
    "source",
    [
        "try { jwt.verify(token, key); } catch { return; }",
        "const claims = jwt.verify(token, key); console.log(claims, claims.sub);",
        "const { sub } = jwt.verify(token, key);",
        "if (!jwt.verify(token, key)) return;",
        "return { response: jwt.verify(token, key).sub };",
    ],
)
def test_verifying_without_await_does_not_compile(run, source):
    error = run(f"\n{source}").error
    assert (error.code, error.line) == ("syntax_error", 2)
    assert "await jwt.verify" in error.message


@pytest.mark.parametrize(
    "source",
    [
        'const later = jwt.verify("", "k"); try { await later; } catch {}',
        'const later = jwt.verify("", "k"); await Promise.allSettled([later]);',
        'jwt.verify("", "k").catch(() => {});',
        "const jwt = { verify() {} }; jwt.verify();",
    ],
)
def test_verifying_may_be_awaited_later(run, source):
    assert run(source).error is None


def test_a_signed_token_is_masked(run):
    result = run('const t = await jwt.sign({}, "k"); console.log(t); return { response: `a ${t}` }')
    assert (result.response, result.logs[0].message) == ("a [secret]", "[secret]")


def test_tokens_signed_together_keep_their_order(evaluate):
    assert evaluate("""
        const signing = ["k", "-----BEGIN", "k"].map((key, n) => jwt.sign({ n }, key).catch(() => ""));
        return (await Promise.all(signing)).map((token) => jwt.decode(token)?.n);
    """) == [0, None, 2]


def test_a_rotated_key_leaves_the_fingerprint_alone():
    def fingerprint(payload, key):
        encoded, header = base64.b64encode(key.encode()).decode(), json.dumps({"kid": key})
        plan = JwtEffect().plan({"payload": payload, "header": header, "key": encoded}, None)
        return plan.label, plan.detail

    assert fingerprint("{}", "old") == fingerprint("{}", "new") != fingerprint('{"n":1}', "new")
