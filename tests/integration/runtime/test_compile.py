"""Bodies, modules and TypeScript, and where their mistakes are reported."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import flowcall
from flowcall.contract.definition import parse_definition
from flowcall.keyring import Keyring
from flowcall.runtime.runtime import Runtime

TYPESCRIPT = {"language": "typescript"}


@pytest.mark.parametrize(
    "source",
    [
        "return { response: await 7 }; // the end",
        "#!/usr/bin/env node\nreturn { response: 7 };",
        "\ufeffreturn { response: `a\r\nb`.length + 4 };",
        'return { response: "a\u2028b\u2029c".split(/\u2028|\u2029/).length + 4 };',
        "const parameters = 7, require = 0; return { response: parameters };",
        "await using none = null; return { response: 7 };",
        pytest.param(f"return {{ response: {'0 + ' * 1000}7 }};", id="a long sum"),
        "sloppy = 7; return { response: sloppy };",
        'const text = "export default 1"; // export default 2\nreturn { response: 7 };',
        "const module = {}; module.exports = 7; return { response: module.exports };",
        'import { sum as add } from "lodash"\nreturn { response: add([3, 4]) }',
        'return { response: _.sum([3, 4]) }\nimport _ from "lodash"',
        'const n = 3\nimport("lodash")\nreturn { response: (await import("lodash")).add(n, 4) }',
        'import _, * as all from "lodash"; import "luxon"; return { response: _.add(all.add(1, 2), 4) }',
        "export default () => ({ response: 7 }) // the end",
        "export /* the */ default // one\n(async () => ({ response: 7 }))",
        "export default function () { return { response: n }; }\n[n] = [7]; var n;",
        "const n = await f.length + 7; export default function f() { return { response: n }; }",
        "export const n = 7; const f = () => ({ response: n }); export { f as default, n as m };",
        "const exports = 7; export default () => ({ response: exports });",
        "export default ({ call, context }) => ({ response: call.id && context && 7 });",
    ],
)
def test_source_runs(run, source):
    result = run(source)
    assert (result.error, result.response) == (None, 7)


@pytest.mark.parametrize(
    "source",
    [
        "const n: number = await Promise.resolve<number>(7); return { response: n as number };",
        'import type { A } from "nowhere";\nimport { B } from "nowhere";\nlet b: B; return { response: 7 };',
        "enum Size { Small = 6, Large }\nexport default () => ({ response: Size.Large });",
        "export interface A {}\nclass Box { constructor(private n: number) {} }\n"
        "export default (): A => ({ response: new Box(7).n } satisfies A);",
    ],
)
def test_typescript_runs(run, source):
    result = run(source, TYPESCRIPT)
    assert (result.error, result.response) == (None, 7)


def test_an_import_leaves_a_body_as_strict_as_it_was(run):
    body = 'import _ from "lodash"; undeclared = 1;'
    assert run(body).error is None
    assert "undeclared is not defined" in run(f'"use strict"; {body}').error.message


@pytest.mark.parametrize(
    ("source", "place", "words"),
    [
        ("const a = 1;\r\n\r\nconst = 2;", (3, 7), "Unexpected token '='"),
        ("\ufeff#!/bin/node\n// a\u2028b\nlet a, a;", (3, 8), "already been declared"),
        ("if (true) {\n  f();", (2, 7), "bracket left open"),
        ("return 1; });\n(function () {", (1, 11), "Unexpected token '}'"),
        ("/* never closed", (1, 1), "Unterminated comment"),
        ("\nexport function main() {}", (2, 1), "no default export"),
        ("module.exports = async () => ({});", (1, 1), "export default"),
        ("\nexports.handler = () => {};", (2, 1), "`exports.handler` is never called"),
        ("\nasync function main() { return {}; }", (2, 1), "is never called"),
        ("const n = 1;\nconst main = async () => n;", (2, 14), "is never called"),
        ("\nexport default { async fetch() {} };", (2, 16), "must be a function"),
        ("const n: number = 1;", (1, 8), "language: typescript"),
        ("export default () => {};\nreturn 1;", (2, 1), "cannot `return` at the top level"),
        ('if (a) { import b from "lodash"; }', (1, 10), "top level"),
        ("import.meta.url", (1, 1), "staticParameters"),
        ("[1].map((n) => { await f(n); });", (1, 24), "not `async`"),
        ("const a = “hi”;", (1, 11), "typographic quote"),
        ("const a\u200b = 1;", (1, 8), "U+200B"),
        ("```js\nreturn {};\n```", (1, 1), "code fence"),
    ],
)
def test_a_mistake_is_placed_and_explained(run, source, place, words):
    error = run(source).error
    assert (error.code, (error.line, error.column)) == ("syntax_error", place)
    assert words in error.message
    assert ("TypeScript" in error.message) == ("typescript" in words)


@pytest.mark.parametrize(
    ("source", "place"),
    [("let a = 1;\nlet b: = 1;", (2, 8)), ("let a: string;\nlet b: Map<A, B>, a;", (2, 19))],
)
def test_a_mistake_in_typescript_is_placed(run, source, place):
    error = run(source, TYPESCRIPT).error
    assert (error.code, (error.line, error.column)) == ("syntax_error", place)


def test_absurd_nesting_is_a_syntax_error(run):
    assert run("[" * 100_000 + "]" * 100_000).error.code == "syntax_error"


def test_errors_quote_the_names_that_were_imported(run):
    error = run('import { DateTime } from "luxon";\nDateTime.tomorrow();').error
    assert "DateTime.tomorrow is not a function" in error.message


PIECES = [
    "\n",
    "\r\n",
    " ",
    "/* \u2028 */",
    '"é\u2029😀";',
    'import {\n} from "url";',
    'import("url");',
    "export {};",
]
TYPED_PIECES = ["var t: Array<\nstring> = [] as never;", "type A = 1;", "(<T,>(a?: T) => a)();"]


@settings(max_examples=40)
@given(st.data(), st.booleans())
def test_an_exception_is_placed_in_the_authors_own_text(run, data, typed):
    pieces = st.lists(st.sampled_from(PIECES + TYPED_PIECES * typed), max_size=8)
    before = "".join(data.draw(pieces)) + "export default () => { throw "
    error = run(before + 'new Error("here"); }', TYPESCRIPT if typed else None).error
    lines = before.split("\n")
    assert error.message == "here"
    assert (error.line, error.column) == (len(lines), len(lines[-1].encode("utf-16-le")) // 2 + 1)


async def test_events_are_collected_from_outputs_only():
    sources = {
        'await fetch(url, { body: JSON.stringify({ event: "signup" }) });\n'
        'const payload = () => ({ event: "click" });\n'
        "function fail() { return { response: 0, event: `Failed` }; }\n"
        'if (a) return b ? { "event": "A" } : { event: c ?? "B" };\n'
        "return { event: `Not${literal}` };": [("Failed", 3), ("A", 4), ("B", 4)],
        'const main = () =>\n({ event: a ? "A" : null });\nexport default main;': [("A", 2)],
    }
    async with Runtime(flowcall.Settings(sandbox_processes=1), Keyring.temporary()) as runtime:
        for source, expected in sources.items():
            program = await runtime.compile(parse_definition({"name": "f", "source": source}))
            assert [(event["name"], event["line"]) for event in program.events] == expected
