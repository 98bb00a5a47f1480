"""What a function returns or throws, as the caller gets it."""

import pytest


def codes(result):
    return [warning.code for warning in result.warnings]


def test_all_three_outputs_arrive(run):
    result = run(
        'return { response: 1, contextAdditions: { a: "x" }, event: "Found" };',
        {
            "emittedContextAdditions": {"properties": {"a": {"type": "string"}}},
            "emittedEvents": ["Found"],
        },
    )
    assert (result.status, result.response, result.event) == ("ok", 1, "Found")
    assert (result.context_additions, result.warnings) == ({"a": "x"}, [])


def test_inputs_live_in_an_outer_scope(run):
    result = run(
        "const context = 1, parameters = 2; return { response: [context, parameters, call] };",
        id="outer-scope",
        conversationId="conv",
        flowId="flow",
    )
    context, parameters, call = result.response
    assert (context, parameters) == (1, 2)
    assert len(call.pop("idempotencyKey")) == 36
    assert call == {"id": "outer-scope", "conversationId": "conv", "flowId": "flow"}


def test_each_call_has_its_own_idempotency_key(evaluate):
    assert evaluate("return call.idempotencyKey") != evaluate("return call.idempotencyKey")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("new Date(0)", "1970-01-01T00:00:00.000Z"),
        ("2n ** 64n", "18446744073709551616"),
        ("-5e9", -5_000_000_000),
        ("{ a: null, b: undefined }", {"a": None}),
        ("[undefined]", [None]),
        ('"hi😀".slice(0, 3)', "hi\ufffd"),
        ('{ ["😀".slice(1)]: 1 }', {"\ufffd": 1}),
        (r'"\\ud83d"', r"\ud83d"),
        ("new (class Row { a = 1 })()", {"a": 1}),
        ("(same => [same, same])({ a: 1 })", [{"a": 1}, {"a": 1}]),
        ("{ toJSON: () => 7 }", 7),
    ],
)
def test_values_that_json_can_hold(run, expression, expected):
    result = run(f"return {{ response: {expression} }};")
    assert (result.response, result.warnings) == (expected, [])


@pytest.mark.parametrize(
    ("expression", "kind"),
    [
        ("NaN", "NaN"),
        ("-1 / 0", "-Infinity"),
        ("new Date('soon')", "an invalid Date"),
        ("new Map([[1, 2]])", "a Map"),
        ("new Set([1])", "a Set"),
        ("new Error('x')", "an Error"),
        ("Promise.resolve(1)", "a Promise"),
        ("() => 1", "a function"),
    ],
)
def test_a_lossy_value_is_named_by_its_path(run, expression, kind):
    result = run(
        f"return {{ response: {{ first: {{ a: 1 }}, rows: [0, {{ x: {expression} }}] }} }};"
    )
    assert codes(result) == ["lossy_value"]
    assert f"response.rows[1].x is {kind}" in result.warnings[0].message


def test_a_cycle_is_refused_by_its_path(run):
    result = run("const a = { b: [{}] }; a.b[0].up = a; return { response: a, event: 'E' };")
    assert result.error.code == "invalid_output"
    assert "response.b[0].up" in result.error.message
    assert result.event is None


@pytest.mark.parametrize("returned", ['"hello"', "[1]", "() => 1", "{ found: true }"])
def test_the_wrong_shape_is_refused(run, returned):
    assert run(f"return {returned};").error.code == "invalid_output"


@pytest.mark.parametrize("text", ['"x".repeat(1_100_000)', '"é".repeat(600_000)'])
def test_oversize_output_is_refused_not_cut(run, text):
    error = run(f"return {{ response: {text} }};").error
    assert error.code == "limit_exceeded"
    assert "1 MB" in error.message


@pytest.mark.parametrize(
    ("depth", "code"), [(99, None), (150, "limit_exceeded"), (50_000, "limit_exceeded")]
)
def test_output_depth(run, depth, code):
    result = run(f"let a = 1; for (let i = 0; i < {depth}; i++) a = [a]; return {{ response: a }};")
    assert (result.error and result.error.code) == code


@pytest.mark.parametrize(
    ("source", "line", "column"),
    [
        ("null.x;", 1, 6),
        ("const a = 1;\n  null.x;", 2, 8),
        ("await sleep(1);\r\n\r\nthrow new Error('late');", 3, 7),
        ("\nJSON.parse('{');", 2, 6),
        ("setTimeout(() => {\n throw new Error('x');\n}); await sleep(5000);", 2, 8),
        ("setTimeout(async () => {\n throw new Error('x');\n}); await sleep(5000);", 2, 8),
        ("queueMicrotask(() => {\n throw new Error('x');\n}); await sleep(5000);", 2, 8),
    ],
)
def test_an_exception_is_placed_in_the_authors_source(run, source, line, column):
    error = run(source).error
    assert (error.code, error.line, error.column) == ("exception", line, column)


def test_the_stack_has_only_the_authors_frames(run):
    error = run("function inner() {\n  throw new RangeError('far');\n}\n[1].map(inner);").error
    assert error.stack == "RangeError: far\n    at inner (function.js:2:9)\n    at function.js:4:5"


@pytest.mark.parametrize(
    ("thrown", "message"),
    [
        ('"no such account"', "no such account"),
        ("{ status: 404 }", "{ status: 404 }"),
        ("undefined", "undefined"),
        (
            "new Error('outer', { cause: new TypeError('inner') })",
            "outer (caused by: TypeError: inner)",
        ),
        (
            "new Proxy({}, { getPrototypeOf() { throw 1; } })",
            "The function threw a value that cannot be read.",
        ),
    ],
)
def test_anything_may_be_thrown(run, thrown, message):
    assert run(f"throw {thrown};").error.message == message


def test_a_missing_node_global_says_what_to_use(run):
    assert "staticParameters" in run("process.env.KEY").error.message


def test_overwritten_built_ins_do_not_break_the_result(run):
    source = "JSON.stringify = JSON.parse = Promise = null; await sleep(1); return { response: 1 };"
    assert run(source).response == 1


def test_logs_are_cut_at_their_limit(run):
    result = run(
        'for (let i = 0; i < 400; i++) console.log("x".repeat(1000)); return { response: 1 };'
    )
    assert (result.response, codes(result)) == (1, ["logs_truncated"])
    assert 250_000 < sum(len(line.message) for line in result.logs) <= 256 * 1024


def test_mask_covers_lines_that_were_logged_before_it(run):
    result = run(
        'console.log("is tok-123456789"); mask("tok-123456789"); for (;;) {}',
        {"limits": {"cpuMs": 50}},
    )
    assert result.error.code == "cpu_limit"
    assert [line.message for line in result.logs] == ["is [secret]"]


def test_a_secret_context_addition_is_masked_everywhere_else(run):
    result = run(
        'const t = "session-12345"; console.log(t); return { response: t, contextAdditions: { t } };',
        {"emittedContextAdditions": {"properties": {"t": {"type": "string", "secret": True}}}},
    )
    assert (result.response, result.logs[0].message) == ("[secret]", "[secret]")
    assert result.context_additions == {"t": "session-12345"}
