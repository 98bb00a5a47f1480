import base64
import json
import random
import subprocess
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowcall.contract.checks.secrets import MASK
from flowcall.runtime.masking.form_search import FormSearch, SearchBudget
from flowcall.runtime.masking.masker import MAX_SECRETS, Masker
from tests.support.scenarios.leaks import ENCODINGS, is_hidden, seeded_secrets

KEY = "demo/Key+12345"


def masker_of(*secrets):
    masker = Masker()
    for secret in secrets:
        masker.add(secret, "key")
    return masker


def written_by_node(secrets, expressions):
    script = f"""
        const {{ inspect }} = require("util");
        const secrets = JSON.parse(require("fs").readFileSync(0, "utf8"));
        console.log(JSON.stringify(secrets.map((s) => [{", ".join(expressions)}])));"""
    done = subprocess.run(
        ["node", "-e", script], input=json.dumps(secrets).encode(), capture_output=True, check=True
    )
    return json.loads(done.stdout)


def test_no_secret_survives_in_any_form_that_node_writes():
    secrets = list(seeded_secrets(400, seed=1))
    expressions = [*ENCODINGS, "inspect(s)", "inspect(JSON.stringify(s))", "inspect(encodeURI(s))"]
    leaks = []
    for secret, texts in zip(secrets, written_by_node(secrets, expressions), strict=True):
        masker = masker_of(secret)
        for expression, text in zip(expressions, texts, strict=True):
            if not is_hidden(masker.text(text)):
                leaks.append((secret, expression, masker.text(text)))
    assert not leaks


@given(
    st.text(min_size=8, max_size=30),
    st.sampled_from([str, quote, quote_plus, lambda text: json.dumps(text)[1:-1]]),
    st.sampled_from(["", "\\", "100%", "%2", "\\u00", "\n  "]),
)
def test_what_stands_before_a_secret_cannot_shield_it(secret, encode, before):
    masked = masker_of(secret).text(f"<{before}{encode(secret)}>")
    assert masked.endswith(f"{MASK}>")
    assert f"<{before}".startswith(masked.partition(MASK)[0])


@given(st.text(min_size=8, max_size=30), st.binary(max_size=7), st.binary(max_size=7))
def test_no_bit_of_a_secret_is_left_in_base64(secret, before, after):
    masked = masker_of(secret).text(base64.b64encode(before + secret.encode() + after).decode())
    assert MASK in masked
    assert len(masked.partition(MASK)[0]) * 6 <= len(before) * 8
    assert len(masked.rpartition(MASK)[2].rstrip("=")) * 6 <= len(after) * 8 + 4


def test_lines_that_the_console_splits_or_indents_are_one_secret():
    secret = "a'b\"`\n" * 20 + "c"
    [[shown]] = written_by_node([secret], ["inspect({ a: { key: `${s} and more` } })"])
    assert "' +\n" in shown
    masker = masker_of(secret)
    assert masker.text(shown) == "{\n  a: {\n    key: '[secret] and more'\n  }\n}"
    assert masker.text("  " + secret.replace("\n", "\n  ") + "!") == "  [secret]!"


def test_a_secret_that_the_console_or_v8_cut_short_is_hidden():
    [texts] = written_by_node(
        [KEY],
        [
            "inspect(['x'.repeat(9990) + s])",
            "inspect(Buffer.from('x'.repeat(40) + s))",
            "(() => { try { JSON.parse(s.repeat(4)) } catch (error) { return error.message } })()",
        ],
    )
    masker = masker_of(KEY)
    assert "x[secret]'... 4 more characters" in masker.text(texts[0])
    assert "78 [secret] ... 4 more bytes" in masker.text(texts[1])
    assert "demo" not in masker.text(texts[2])


@pytest.mark.parametrize("form", [KEY, quote(KEY, safe=""), KEY.encode().hex()])
def test_a_cut_anywhere_leaves_nothing(form):
    masker = masker_of(KEY)
    for end in range(1, len(form) + 1):
        assert masker.cut_text(f"key: {form[:end]}") == f"key: {MASK}"
    assert masker.cut_text("nothing here!") == "nothing here!"


def test_short_secrets_and_parts_of_secrets_leave_text_alone():
    text = "$150.00, 1234567, demo/Key and true"
    assert masker_of("150", 1234567, KEY, True, None).text(text) == text


@pytest.mark.parametrize("pin", ["x7q2", "4072"])
def test_a_short_answer_is_hidden_after_any_escape_of_json(pin):
    masker = Masker()
    masker.add_personal(pin)
    for before in map(chr, [*range(33), 0x22, 0x5C, 0xE9]):
        assert masker.strictly().text(json.dumps(before + pin)) == json.dumps(before + MASK)


def test_overlapping_secrets_are_hidden_whole():
    assert masker_of("abcdefgh", "efghijklmn", "cdefghij").text("<abcdefghijklmn>") == "<[secret]>"
    assert masker_of("abababab").text("<ababababababa>") == "<[secret]a>"


def test_a_secret_is_found_as_a_header_or_a_request_holds_it():
    assert masker_of(f" {KEY}\r\n").text(f"Bearer:{KEY}.") == "Bearer:[secret]."
    masker = masker_of("https://Hooks.test:443/services/T0KEN?v=1")
    assert masker.text("POST https://hooks.test/services/T0KEN failed") == "POST [secret] failed"
    assert masker_of("half\ud83demoji").text("half\ufffdemoji") == MASK


def test_values_are_masked_in_keys_and_numbers_and_not_changed_in_place():
    masker = masker_of({"card": [4111111111111111], "keys": {"a": KEY, "b": "another key"}})
    value = {KEY: 1, "another key": [4111111111111111.0, f"a {KEY}", 12345678, None, True]}
    copy = json.loads(json.dumps(value))
    assert masker.value(value) == {MASK: 1, f"{MASK} 2": [MASK, f"a {MASK}", 12345678, None, True]}
    assert value == copy
    assert masker.value(KEY) == MASK


def test_a_large_value_is_masked_as_each_of_its_texts_would_be():
    chance, masker = random.Random(9), masker_of(KEY, 123456789)
    texts = [KEY, quote(KEY), 123456789, 123456789.0, "x" * 5000 + KEY, "y" * 5000, None, True]
    rows = [
        {"n": n, "note": chance.choice(texts) if chance.random() < 0.01 else f"order {n}"}
        for n in range(5000)
    ]
    masked = masker.value({"rows": rows})["rows"]
    assert masked == [{"n": row["n"], "note": masker.value(row["note"])} for row in rows]
    assert {MASK, "x" * 5000 + MASK, "y" * 5000, None} < {row["note"] for row in masked}
    assert not {KEY, quote(KEY), 123456789} & {row["note"] for row in masked}


@pytest.mark.parametrize("rotated", ["new-secret", "a new+secret!", "ünïcode/secret&more"])
def test_names_are_the_same_after_a_rotation(rotated):
    def named(secret, amount):
        basic = base64.b64encode(f"user:{secret}".encode()).decode()
        text = f"k={quote_plus(secret)}&b={quote_plus(basic)}&n={amount}\n{json.dumps(secret)}"
        return masker_of(secret).named(text.encode() + b"\xff")

    assert named(KEY, 1) == named(rotated, 1) != named(rotated, 2)


@given(st.lists(st.text("ab", min_size=8, max_size=11), max_size=6), st.text("ab"), st.booleans())
def test_the_search_covers_what_a_naive_one_does(forms, filler, among_many):
    text = filler.join(forms) + filler
    search = FormSearch()
    search.add(f"other {number:04}" for number in range(500 * among_many))
    search.add(forms)
    found = {
        at for start, end, _ in search.find(text, SearchBudget(text)) for at in range(start, end)
    }
    assert found == {
        start + offset
        for form in forms
        for start in range(len(text))
        if text.startswith(form, start)
        for offset in range(len(form))
    }


def test_thousands_of_secrets_are_each_hidden_and_more_hide_everything():
    chance = random.Random(2)
    secrets = [f"tok_live_{chance.getrandbits(64):x}" for _ in range(MAX_SECRETS)]
    masker = masker_of(*secrets, *secrets)
    assert masker.text(" and ".join(secrets)) == " and ".join([MASK] * MAX_SECRETS)
    assert not masker.overflowed
    masker.add("one too many")
    assert masker.overflowed
    assert masker.value(["it was one too many"]) == [MASK]


def test_a_text_that_would_take_quadratic_work_is_hidden_whole():
    masker = masker_of(*("a" * length + "b" for length in range(8, 600)))
    assert masker.text("a" * 100_000) == MASK


def test_a_secret_document_is_hidden():
    document = "".join(seeded_secrets(1500, seed=3))
    masker = masker_of(document)
    encoded = [quote(document, safe="!*'()"), base64.b64encode(document.encode()).decode()]
    for text in (document, json.dumps(document, ensure_ascii=False), *encoded):
        assert is_hidden(masker.text(text))


def test_a_long_secret_that_repeats_is_followed_to_its_end():
    assert masker_of("ab" * 20_000 + "a").text("<" + "ab" * 200_000 + "a>") == "<[secret]>"
