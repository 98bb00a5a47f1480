"""TextEncoder, TextDecoder, atob, btoa and Buffer."""

import json
import random

import pytest
import webencodings

from tests.support.shared import shared_file

ROOMY = {"limits": {"cpuMs": 5000, "timeoutMs": 30000}}


def test_every_atob_of_the_web_platform_tests(evaluate):
    cases = json.loads(shared_file("suites/wpt/base64.json").read_text("utf-8"))
    decoded = evaluate(
        f"""return {json.dumps([text for text, _ in cases])}.map((text) => {{
          try {{
            return Array.from(atob(text), (character) => character.charCodeAt(0));
          }} catch (error) {{
            return error instanceof DOMException && error.code === 5 ? null : `${{error}}`;
          }}
        }});"""
    )
    assert len(cases) == 80
    assert decoded == [expected for _, expected in cases]


def test_text_is_encoded_and_decoded_as_in_node(agrees_with_node):
    agrees_with_node(
        [
            r'return [...new TextEncoder().encode("aé€😀\ud800\0")];',
            "return [new TextEncoder().encode().length, new TextDecoder().decode()];",
            "const to = new Uint8Array(5);"
            'return [new TextEncoder().encodeInto("é😀a", to), [...to]];',
            "const bytes = Uint8Array.of(0xef, 0xbb, 0xbf, 0xef, 0xbb, 0xbf, 65);"
            'return [{}, { ignoreBOM: true }].map((o) => new TextDecoder("utf8", '
            "o).decode(bytes));",
            "const { buffer } = Uint8Array.of(65, 66, 67);"
            "return [buffer, new DataView(buffer, 1, 1)].map((b) => new TextDecoder().decode(b));",
            'return [" Latin1", "utf-16", "sjis"].map((label) => new TextDecoder(label).encoding);',
            'return new TextDecoder("utf-16le").decode(Uint8Array.of(0xff, 0xfe, 0xac, 0x20));',
            "const d = new TextDecoder(), part = Uint8Array.of(0xe2, 0x82);"
            "return [d.decode(part, { stream: true }), d.decode(), d.decode(Uint8Array.of(65))];",
            r'return [btoa("\xff\0é"), btoa(null), btoa(""), atob(" /w Dp\n")];',
        ]
    )


def test_random_bytes_decode_as_in_node_however_they_are_split(agrees_with_node):
    seeded = random.Random(1)
    alphabet = b"a\x00\x80\x82\x90\x9f\xa0\xbb\xbf\xc0\xc3\xe0\xe2\xed\xef\xf0\xf4\xff"
    samples = [seeded.choices(alphabet, k=seeded.randrange(10)) for _ in range(400)]
    agrees_with_node(
        [
            f"""return {samples}.map((list, index) => {{
              const bytes = Uint8Array.from(list), at = index % 5, decoder = new TextDecoder();
              const start = decoder.decode(bytes.subarray(0, at), {{ stream: true }});
              return [start + decoder.decode(bytes.subarray(at)), Buffer.from(bytes).toString()];
            }});"""
        ]
    )


@pytest.mark.parametrize(
    ("label", "data", "text"),
    [
        ("iso-8859-1", b"\x80\x81\xe9", "€\x81é"),
        ("iso-8859-15", b"\xa4", "€"),
        ("windows-1251", "Привет".encode("cp1251"), "Привет"),
        ("shift_jis", "日本語".encode("shift_jis"), "日本語"),
        ("iso-2022-jp", "a日本語b".encode("iso2022_jp"), "a日本語b"),
        ("gb2312", "中文😀".encode("gb18030"), "中文😀"),
        ("euc-kr", "한국".encode("euc_kr"), "한국"),
        ("utf-16be", "\ufeffa😀\ufeff".encode("utf-16-be"), "a😀\ufeff"),
        ("utf-8", "\ufeffa😀\ufeff".encode(), "a😀\ufeff"),
    ],
)
def test_an_encoding_decodes_whole_and_byte_by_byte(evaluate, label, data, text):
    assert evaluate(
        f"""const decoder = new TextDecoder("{label}", {{ fatal: true }}), bytes = {list(data)};
        const pieces = bytes.map((byte) => decoder.decode(Uint8Array.of(byte), {{ stream: true }}));
        return [pieces.join("") + decoder.decode(), decoder.decode(Uint8Array.from(bytes))];"""
    ) == [text, text]


def test_every_encoding_is_ready_in_a_confined_process(evaluate):
    names = sorted(set(webencodings.LABELS.values()) - {"replacement", "utf-16le", "utf-16be"})
    decoded = evaluate(
        f"return {names}.map((name) => new TextDecoder(name).decode(Uint8Array.of(65, 255))[0]);"
    )
    assert decoded == ["A"] * len(names)


def test_large_text_survives_being_decoded_in_chunks(evaluate):
    assert evaluate(
        """const text = "a€😀é".repeat(250_001);
        return new TextDecoder().decode(new TextEncoder().encode(text)) === text;""",
        ROOMY,
    )


def test_buffer_behaves_as_in_node(agrees_with_node):
    names = ["utf8", "UTF-8", "hex", "base64", "base64url", "latin1", "ascii", "utf16le"]
    loose = ["YQ", "YQ==", "Y Q\n==", "-_-_", "+/+/", "YWJjZ", "Y*Q", "", "6162zz63", "616", "é"]
    agrees_with_node(
        [
            *(f'return Buffer.from("é?>~😀\\ufeff").toString("{name}");' for name in names),
            *(f'return Buffer.from("abcdefgh").toString("{name}", 2, 6);' for name in names),
            *(f'return Buffer.byteLength("61c3a9ff", "{name}");' for name in names),
            *(f'return {loose}.map((text) => [...Buffer.from(text, "{name}")]);' for name in names),
            'const b = Buffer.from("abc");'
            "return [b.toString(undefined, -1, 2), b.toString('utf8', 2, 1), `${b}`, b.toJSON()];",
            r'return Buffer.from("\ufeffa\ud800").toString();',
            'const b = Buffer.alloc(4); return [b.write("-_8", 1, "base64url"), [...b]];',
            'const b = Buffer.alloc(4); return [b.write("aé€"), b.write("base64url", 3), [...b]];',
            'const b = Buffer.alloc(9); b.write("base64url"); return b.toString();',
            'return [Buffer.alloc(3, "_w", "base64url"), Buffer.isEncoding("base64url")];',
            'const b = Buffer.from("abc"), u = Uint8Array.of(98, 99);'
            "return [b.subarray(1).equals(u), b.indexOf(u), b.includes(u), b.copy(u), [...u]];",
            'const b = Buffer.concat([Buffer.from("ab"), Uint8Array.of(0, 1)]);'
            "return [b.readUInt32BE(0), b.slice(1, 2).toString(), b instanceof Uint8Array];",
            'return [Buffer.name, Buffer.isBuffer(Buffer.from("")), Buffer.from([257])];',
            'return ["a", "b"].map(Buffer.from).join();',
        ]
    )


def test_mistakes_throw_as_in_node(agrees_with_node):
    agrees_with_node(
        [
            'btoa("€");',
            'atob("a-_b");',
            'new TextDecoder("klingon");',
            'new TextDecoder("iso-2022-kr");',
            'new TextDecoder().decode("text");',
            'new TextDecoder("utf-8", { fatal: true }).decode(Uint8Array.of(0xff));',
            'const d = new TextDecoder("utf-8", { fatal: true });'
            "d.decode(Uint8Array.of(0xe2), { stream: true }); d.decode();",
            'Buffer.from("a", "klingon");',
            'Buffer.from("a").toString("klingon");',
            "Buffer.from(undefined);",
        ],
        throwing=True,
    )
