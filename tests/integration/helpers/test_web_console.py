import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.node_oracle import run_in_node

ROOMY = {"limits": {"cpuMs": 5000, "timeoutMs": 30000}}


@pytest.fixture(scope="module")
def logged(run):
    def messages(source, declare=ROOMY, **call):
        result = run(source, declare, **call)
        assert result.error is None, result.error
        return [line.message for line in result.logs]

    return messages


AS_IN_NODE = r"""
console.log();
console.log("text", 1, -0, 2n, null, undefined, true, Symbol("s"), ["it's", 'a"b\'', "\0\n\ud800"]);
console.log({ a: { b: { c: { d: 1 }, e: [] } }, "a-b": [[[[1]]]], $: new Date(0) });
console.log(Array.from({ length: 120 }, (_, i) => i * i), [..."abcdefghijklmnopqrstuvwxyz"]);
console.log(new Map([["k", 1n]]), new Set([{}]), /a/g, [1, , 3], Object.create(null),
  new Date(NaN));
console.log(function named() {}, class A {}, new (class Point { x = 1; })(), { get a() {} });
{ const a = { tag: "ring" }; a.me = a; console.log(a); }
console.log(Uint8Array.of(1, 2), Buffer.from("hi"), { b: Buffer.alloc(52) }, Buffer.alloc(0));
console.log("%s is %d years, %i%% %f %j %O%c!", "Ada", "36", 9.5, "1.5", { a: 1 }, [1], "css", 7);
console.log("%s %s %s %d", null, [1, [2]], 5n, -0);
console.log("100% %x %s"); console.log("50% off %s %s", "$&"); console.log(1, "%s", 2);
console.log(new URL("https://u:p@example.com:8/a?b=1#c"), new URLSearchParams("a=1&a=2"));
console.log(new Headers({ a: "1" }), new Blob(["x"], { type: "a/b" }), new AbortController());
console.log({ [Symbol.for("nodejs.util.inspect.custom")]: () => "mine" }.constructor.name);
console.dir({ a: { b: { c: { d: "deep" } } } }, { depth: null }); console.dir("text");
console.group("outer"); console.log({ a: "x".repeat(50), b: "y".repeat(50) }); console.group();
console.log("inner"); console.table([1]); console.groupEnd(); console.groupEnd();
console.groupEnd();
console.count(); console.count("a"); console.count(); console.countReset(); console.count();
console.table([{ a: 1, b: "日本" }, { a: [1, 2, 3, 4], c: { x: 1, y: 2, z: 3 } }, 5]);
console.table({ r: { a: 1, b: 2 } }, ["b"]); console.table(new Map([["k", 1]])); console.table("x");
console.table(new Set(["a"])); console.table([]);
[1].forEach(console.log);
"""


def test_output_is_as_in_node(logged):
    assert "\n".join(logged(AS_IN_NODE)).split("\n") == run_in_node(AS_IN_NODE).split("\n")[:-1]


def as_array(items):
    return f"[{','.join(items)}]"


def as_object(entries):
    return f"({{{','.join(f'[{key}]:{value}' for key, value in entries)}}})"


TEXTS = (
    st.text("azAZ_09 @[{/:", max_size=4)
    | st.text("ab_1 ", max_size=8)
    | st.text("a'\"`${\\\n\t\x00\x7f\x9fé日😀\u0301\u2028", max_size=6)
    | st.text("ab \n'\"`\\", min_size=60, max_size=100)
    | st.sampled_from(["\ud800", "a\udc00", "__proto__", "constructor", "x" * 21, "x" * 24])
).map(json.dumps)
NUMBERS = (st.integers(-9, 999) | st.integers() | st.floats()).map(json.dumps)
OTHERS = ["null", "undefined", "true", "5n", "new Date(0)", "Symbol('s')", "[,1]", "[]", "{}"]
ERRORS = ["new Error('a\\nb')", "new TypeError()", "new Error('a', { cause: 1 })"]
LONG_LISTS = st.builds(
    lambda items, length: as_array((items * length)[:length]),
    st.lists(NUMBERS, min_size=1, max_size=4) | st.lists(TEXTS | NUMBERS, min_size=1, max_size=4),
    st.integers(5, 30) | st.integers(98, 103) | st.just(1001),
)
VALUES = st.recursive(
    TEXTS | NUMBERS | LONG_LISTS | st.sampled_from(OTHERS + ERRORS),
    lambda inner: (
        st.lists(inner, max_size=9).map(as_array)
        | st.lists(st.tuples(TEXTS, inner), max_size=6).map(as_object)
    ),
    max_leaves=12,
)


@settings(max_examples=60)
@given(st.lists(VALUES, min_size=5, max_size=5))
def test_the_quick_printer_agrees_with_the_library(logged, values):
    # Options, even none, send a value to the library.
    lines = logged(
        f"""for (const value of {as_array(values)}) {{
          console.log(typeof value === "string" ? [value] : value);
          console.dir(typeof value === "string" ? [value] : value, {{}});
        }}"""
    )
    assert lines[::2] == lines[1::2]


def test_lines_break_at_the_same_width_as_in_the_library(logged):
    lines = logged(
        """for (let width = 0; width < 80; width++) {
          const text = "x".repeat(width);
          for (const value of [{ a: text, b: 1 }, [[[text]]], { a: Array(8).fill(text) }]) {
            console.log(value);
            console.dir(value, {});
          }
        }"""
    )
    assert len(lines) == 480
    assert lines[::2] == lines[1::2]


def test_a_huge_list_is_printed_without_going_through_it(logged):
    lines = logged("console.log(new Uint8Array(2e7)); console.log(Array(4e6).fill(0));")
    assert [line.split("\n")[-2] for line in lines] == [
        "  ... 19999900 more items",
        "  ... 3999900 more items",
    ]


def test_an_iterator_is_neither_used_up_nor_shown_as_empty(logged):
    lines = logged(
        "const keys = new Map([[1, 2]]).keys(); console.log(keys); console.log(...keys);"
    )
    assert lines == ["[Map Iterator] { <items unknown> }", "1"]


def test_levels(run):
    result = run(
        """for (const level of ["log", "info", "debug", "warn", "error"]) console[level](level);
        console.assert(true, "unseen");
        console.assert(false, "%d left", 0);
        console.trace("here");"""
    )
    assert [(line.level, line.message) for line in result.logs] == [
        *((level, level) for level in ["log", "info", "debug", "warn", "error"]),
        ("warn", "Assertion failed: 0 left"),
        ("error", "Trace: here\n    at function.js:4:17"),
    ]


def test_timers_measure_waiting(logged):
    measured, unknown = logged(
        'console.time("t"); await sleep(20); console.timeEnd("t"); console.timeEnd("t");'
    )
    number = measured.removeprefix("t: ")
    assert (float(number[:-2]) if number.endswith("ms") else float(number[:-1]) * 1000) >= 20
    assert unknown == "No such label 't' for console.time()"


def test_errors_and_responses_print_usefully(logged):
    error, aborted, response = logged(
        """console.log(Object.assign(new Error("no", { cause: "why" }), { code: 7 }));
        console.log(AbortSignal.abort().reason);
        console.log(new Response("x", { status: 404 }));"""
    )
    assert error == "Error: no\n    at function.js:1:27 {\n  code: 7,\n  [cause]: 'why'\n}"
    assert "AbortError" in aborted
    assert "This operation was aborted\n    at function.js:2:" in aborted
    assert response.startswith("Response {\n  status: 404,")
    assert "headers: Headers { 'content-type': 'text/plain;charset=UTF-8' }" in response


@pytest.mark.parametrize(
    "value",
    [
        "(({ proxy, revoke }) => (revoke(), proxy))(Proxy.revocable({}, {}))",
        "new Proxy({}, { ownKeys() { throw 1; } })",
        '{ [Symbol.for("nodejs.util.inspect.custom")]() { throw 1; } }',
        "{ toString() { throw 1; }, toJSON() { throw 1; }, get a() { throw 1; } }",
        "Object.create(URL.prototype)",
        "{ get [Symbol.toStringTag]() { return this[Symbol.toStringTag]; } }",
    ],
)
def test_console_never_throws(logged, value):
    lines = logged(
        f"""const value = {value};
        for (const method of Object.values(console)) {{
          method(value, value);
          method("%s %d %j %o", value, value, value, value);
        }}
        console.log("before", value, "after");"""
    )
    assert lines[-1].lstrip().startswith("before ")
    assert lines[-1].endswith(" after")


@pytest.mark.parametrize(
    "statement",
    [
        "console.log({ key })",
        "console.log(new Map([[1, key]]))",
        'console.log(new Set(["x".repeat(9990) + key]))',
        'console.log("%o", { key })',
        "console.dir(key, { maxStringLength: 30, breakLength: 10, colors: true })",
        "console.table([{ key }])",
        "console.group(); console.log(key)",
        "console.log(new URLSearchParams({ key }))",
        "console.log({ error: new Error(key) })",
    ],
)
@pytest.mark.parametrize("quotes", ["", "'", "'\"`"])
def test_printing_leaves_a_secret_whole_for_the_mask(logged, statement, quotes):
    key = f"first-needle{quotes}\n{'y' * 70}\nlast-needle"
    [line] = logged(
        f"const {{ key }} = staticParameters; {statement};",
        {"staticParameters": {"properties": {"key": {"type": "string", "secret": True}}}},
        staticParameters={"key": key},
    )
    assert "[secret]" in line
    assert "needle" not in line
