import json

from tests.support.shared import shared_file

ROOMY = {"limits": {"cpuMs": 5000, "timeoutMs": 30000}}
PARTS = "href origin protocol username password host hostname port pathname search hash"


def read_suite(name):
    return json.loads(shared_file(f"suites/wpt/{name}").read_text("utf-8"))


def test_every_url_parse_of_the_web_platform_tests(evaluate):
    cases = [case for case in read_suite("urltestdata.json") if isinstance(case, dict)]
    inputs = [[case["input"], case["base"]] for case in cases]
    parsed = evaluate(
        f"""return {json.dumps(inputs)}.map(([input, base]) => {{
          try {{
            const url = new URL(input, base ?? undefined);
            const parts = "{PARTS} searchParams".split(" ").map((name) => [name, `${{url[name]}}`]);
            return Object.fromEntries(parts);
          }} catch (error) {{
            return {{ failure: error instanceof TypeError }};
          }}
        }});""",
        ROOMY,
    )
    compared = [*PARTS.split(), "searchParams", "failure"]
    wrong = [
        (case, got)
        for case, got in zip(cases, parsed, strict=True)
        if any(got.get(name) != case[name] for name in compared if name in case)
    ]
    assert (len(cases), wrong) == (891, [])


def test_every_setter_of_the_web_platform_tests(evaluate):
    suite = read_suite("setters_tests.json")
    cases = [(part, case) for part in suite if part != "comment" for case in suite[part]]
    inputs = [[case["href"], part, case["new_value"], [*case["expected"]]] for part, case in cases]
    changed = evaluate(
        f"""return {json.dumps(inputs)}.map(([href, part, value, wanted]) => {{
          const url = new URL(href);
          url[part] = value;
          return Object.fromEntries(wanted.map((name) => [name, url[name]]));
        }});""",
        ROOMY,
    )
    assert len(cases) == 278
    assert changed == [case["expected"] for _, case in cases]


def test_urls_behave_as_in_node(agrees_with_node):
    start = 'const u = new URL("https://example.com/p?b=%7e+1&a=2#h"), p = u.searchParams;'
    agrees_with_node(
        [
            f"{start} return [u.href, [...p], JSON.stringify(u), `${{u}}`, p === u.searchParams];",
            f'{start} p.append("c", "é &"); return [u.search, u.href];',
            f'{start} p.delete("a"); p.delete("b"); return u.href;',
            f"{start} p.sort(); return u.href;",
            f'{start} p.set("z", "1"); u.hash = ""; u.pathname = "a b"; return u.href;',
            f'{start} p.set("z", "1"); u.search = "??x=1"; return [u.href, [...p]];',
            f'{start} p.set("z", "1"); u.href = "http://b.example/?k=v"; return [u.href, [...p]];',
            f'{start} u.port = "x"; u.protocol = "1"; return u.href;',
            'return new URL("../c", new URL("https://bücher.example/a/b/")).href;',
            r'return new URL("https://example.com/\ud800?\udc00").href;',
            'return [URL.canParse("/a"), URL.canParse("/a", "https://example.com")];',
            'return [URL.name, Object.prototype.toString.call(new URL("a:b"))];',
            'class Mine extends URL {} return new Mine("a:b") instanceof Mine;',
        ]
    )


def test_search_params_behave_as_in_node(agrees_with_node):
    start = 'const p = new URLSearchParams("?a=1&b=2&a=3&&c&=d&e==");'
    agrees_with_node(
        [
            f"{start} return [[...p], p.size, [...p.keys()], [...p.values()], `${{p}}`];",
            f'{start} return [p.get("a"), p.get("x"), p.getAll("a"), p.has("a", 3), '
            'p.has("a", 4)];',
            f'{start} p.set("a", 9); p.set("n", null); p.delete("b", "no"); return `${{p}}`;',
            f'{start} p.delete("a", "3"); p.sort(); return `${{p}}`;',
            f"{start} const seen = []; p.forEach((v, k) => {{ seen.push(k); p.delete(k); }});"
            "return seen;",
            f'{start} const copy = new URLSearchParams(p); p.delete("a"); return `${{copy}}`;',
            'return `${new URLSearchParams({ a: [1, 2], b: undefined, "c d": "!\'()*~-._" })}`;',
            r'return `${new URLSearchParams(new Map([["é", "😀\ud800\n"]]))}`;',
            'return [...new URLSearchParams("a=100%&b=%ff%C3%A9&c=%zz+%2B&%EF%BB%BF=%E2%82")];',
            "return [`${new URLSearchParams()}`, `${new URLSearchParams(5)}`];",
        ]
    )


def test_mistakes_throw_as_in_node(agrees_with_node):
    agrees_with_node(
        [
            'new URL("example.com");',
            'new URL("/a", "not a base");',
            "new URL(undefined);",
            'new URL("a:b").href = "";',
            'new URLSearchParams([["a"]]);',
            'new URLSearchParams(["ab"]);',
        ],
        throwing=True,
    )


def test_an_invalid_url_is_named_with_its_line(run):
    error = run("const path = '/customers';\nnew URL(path);").error
    assert (error.line, 'Invalid URL "/customers"' in error.message) == (2, True)


def test_parse_gives_null_for_what_is_not_a_url(evaluate):
    assert evaluate('return [URL.parse("x"), URL.parse("x", "a:/")];') == [None, "a:/x"]
