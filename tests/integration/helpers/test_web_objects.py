"""Events, aborting, blobs, forms and structuredClone."""

import pytest


def test_events_and_signals_behave_as_in_node(agrees_with_node):
    target = "const t = new EventTarget(), seen = [], note = (e) => seen.push(e.type);"
    fire = 't.dispatchEvent(new Event("a"));'
    controller = "const c = new AbortController(), s = c.signal, seen = [];"
    agrees_with_node(
        [
            f'{target} t.addEventListener("a", note); t.addEventListener("a", note);'
            f'{fire} t.removeEventListener("a", note); {fire} return seen;',
            f'{target} t.addEventListener("a", {{ handleEvent: note }}, {{ once: true }});'
            f'{fire} {fire} t.dispatchEvent(new Event("b")); return seen;',
            f'{target} t.addEventListener("a", (e) => e.stopImmediatePropagation());'
            f't.addEventListener("a", note); {fire} return seen;',
            f"{target} const c = new AbortController();"
            f't.addEventListener("a", note, {{ signal: c.signal }}); {fire} c.abort(); {fire}'
            "return seen;",
            f'{target} t.addEventListener("a", (e) => e.preventDefault());'
            "return [true, "
            'false].map((cancelable) => t.dispatchEvent(new Event("a", {cancelable})));',
            f"{controller} s.onabort = (e) => seen.push(e.target === s); c.abort(); c.abort(1);"
            "return [seen, s.aborted, s.reason.name, s.reason.code, s.reason.message];",
            f"{controller} const any = AbortSignal.any([s]); c.abort(null);"
            'return [any.aborted, any.reason, AbortSignal.any([AbortSignal.abort("x")]).reason];',
            "const s = AbortSignal.timeout(1); await new Promise((r) => setTimeout(r, 20));"
            "return [s.reason.name, s.reason.code, s.reason instanceof DOMException];",
            'const e = new DOMException("m", "AbortError");'
            "return [`${e}`, e instanceof Error, Object.keys(e), new DOMException().name];",
        ]
    )


def test_blobs_and_forms_behave_as_in_node(agrees_with_node):
    form = """const f = new FormData();
        f.append("a", 1); f.append("b", new Blob(["é"], { type: "A/B" })); f.append("a", "x\\ny");
        const shown = (form) => Promise.all([...form].map(async ([name, value]) =>
          [name, value.name, value.type, value.text ? await value.text() : value]));"""
    agrees_with_node(
        [
            'const b = new Blob(["é", Uint8Array.of(65), new Blob([1])], { type: "Text/X" });'
            'return [b.size, b.type, await b.text(), await b.slice(-2, 3, "a/b").text()];',
            "const bytes = Uint8Array.of(1), b = new Blob([bytes]); bytes[0] = 2;"
            "new Uint8Array(await b.arrayBuffer())[0] = 3;"
            "return [...new Uint8Array(await b.arrayBuffer())];",
            'const f = new File(["x"], "a.txt", { lastModified: 5 });'
            "return [f.name, f.lastModified, f.size, f instanceof Blob, `${f}`];",
            f'{form} return [await shown(f), f.get("a"), f.getAll("a"), f.has("z"), f.get("z")];',
            f'{form} f.set("a", new Blob([]), "n.bin"); f.delete("b"); return shown(f);',
            f'{form} f.append("é", new File(["\\r\\n--"], "ü.txt"));'
            "return shown(await new Response(f).formData());",
            f'{form} f.append("q\\"\\n", new File([], "a\\"b")); const r = new Response(f);'
            'const boundary = r.headers.get("content-type").split("=")[1];'
            'return (await r.text()).replaceAll(boundary, "B").trim();',
            'return [...await new Response(new URLSearchParams("a=é+1&a=2")).formData()];',
        ]
    )


def test_structured_clone_behaves_as_in_node(agrees_with_node):
    agrees_with_node(
        [
            "const a = { list: [1, , "
            "3] }; a.me = a; a.again = a.list; const b = structuredClone(a);"
            "return [b.me === b, b.again === b.list, b.list !== a.list, 1 in b.list];",
            "const k = {}, b = structuredClone([new Map([[k, new Set([k])]]), k]);"
            "return [b[0].get(b[1]).has(b[1]), b[1] !== k];",
            "const b = structuredClone([new Date(5), /a/gi, Object(1), 2n, undefined]);"
            "return b.map((value) => [typeof value, value?.constructor.name, "
            "`${value?.valueOf()}`]);",
            "const bytes = Uint8Array.of(1, 2, 3, 4);"
            "const [a, b] = structuredClone([bytes.subarray(1), new DataView(bytes.buffer, 2)]);"
            "bytes.fill(0); return [[...a], b.getUint8(0), a.buffer === b.buffer];",
            'const e = structuredClone(new RangeError("m", { cause: [1] }));'
            "return [e instanceof RangeError, e.message, e.cause];",
            "class A { x = 1; get y() { return 2; } } const b = structuredClone(new A());"
            "return [b, b instanceof A, structuredClone({ get z() { return 3; } })];",
            'const b = structuredClone(JSON.parse(\'{"__proto__": {"x": 1}}\'));'
            "return [b.x, Object.keys(b)];",
            "const a = new ArrayBuffer(4), b = structuredClone(a, { transfer: [a] });"
            "return [a.byteLength, b.byteLength];",
            'const b = structuredClone(new Blob(["x"], { type: "a/b" }));'
            "return [b.type, await b.text()];",
        ]
    )


def test_mistakes_throw_as_in_node(agrees_with_node):
    agrees_with_node(
        [
            "structuredClone({ f() {} });",
            "structuredClone(Symbol());",
            "structuredClone([new WeakMap()]);",
            "structuredClone(Promise.resolve());",
            "new AbortSignal();",
            'AbortSignal.timeout("5");',
            "AbortSignal.abort().throwIfAborted();",
            "new EventTarget().dispatchEvent({});",
            'new Blob("text");',
            'new FormData().append("a", "text", "name.txt");',
            'await new Response("text").formData();',
        ],
        throwing=True,
    )


@pytest.mark.parametrize("kind", ["", "async"])
def test_an_error_in_a_listener_fails_the_call(run, kind):
    error = run(
        f"""const controller = new AbortController();
        controller.signal.onabort = {kind} () => {{ throw new Error("in a listener"); }};
        controller.abort();
        await sleep(1);"""
    ).error
    assert (error.code, error.line) == ("exception", 2)
    assert "in a listener" in error.message
