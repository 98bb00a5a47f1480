"""A call changes all that it can reach, and the next call in its isolate sees none of that."""

import itertools
import json
import random

import pytest

from flowcall.sandbox.child.v8.interface import IS_EXPORTED
from flowcall.sandbox.host.needs import Needs
from flowcall_helpers import read_bundles
from tests.support.sandbox import COARSE, ISOLATE_FACTS, settle

pytestmark = pytest.mark.skipif(not IS_EXPORTED, reason="this build of V8 keeps no isolate")

# The real kernel, which also tells its isolate's number in each output.
TELLING = """
from flowcall.sandbox.child.guest import Guest
usual_output = Guest.on_output
Guest.on_output = lambda self, text: usual_output(self, b"[%d,%b]" % (facts()["number"], text))
"""
# V8 gives an isolate up when a call changes certain built-ins. Without that, it must hold too.
NEVER_SPOILT = """
usual_limit = embedded.EmbeddedIsolate.limit_heap
def limit_heap(self, *limits):
    self._on_use = self.spoil = lambda *_: None
    usual_limit(self, *limits)
embedded.EmbeddedIsolate.limit_heap = limit_heap
"""
# Every object that can be reached, with each of its properties, and a name for the way there.
REACH = """
const early = [RegExp.input, RegExp.lastMatch, RegExp.$1, Error.stackTraceLimit];
const roots = { globalThis, libraries: LIBRARIES.map((name) => require(name)), hidden: [
  async () => {}, function* () {}, async function* () {}, [].values(), new Map().keys(),
  new Set().keys(), ""[Symbol.iterator](), "".matchAll(/./g), [].values().map(() => {}),
  (function () { return arguments })(), new Intl.Segmenter().segment(""), ((text) => text)`a`,
] };
for (const name of Object.getOwnPropertyNames(globalThis)) globalThis[name];
const paths = new Map([[roots, ""]]), properties = [];
const meet = (value, path) => Object(value) !== value || paths.has(value) || paths.set(value, path);
for (const [owner, path] of paths) {
  meet(Object.getPrototypeOf(owner), `${path}.__proto__`);
  for (const key of Reflect.ownKeys(owner).sort((a, b) => (String(a) < String(b) ? -1 : 1))) {
    const described = Reflect.getOwnPropertyDescriptor(owner, key);
    for (const part in described) meet(described[part], `${path}.${String(key)}:${part}`);
    properties.push({ owner, key, described });
  }
}
"""
LOOK = """
const numbers = new Map([...paths.keys()].map((one, at) => [one, at]));
const show = (value) => numbers.get(value) ?? `${typeof value} ${String(value)}`;
const lines = properties.map(({ owner, key, described }) =>
  [show(owner), String(key), ...Object.values(described).map(show)].join());
for (const one of paths.keys()) lines.push([show(Object.getPrototypeOf(one)), Object.isExtensible(one)]);
const [_, { DateTime, Settings }] = roots.libraries;
await 0;
return {
  count: properties.length,
  digest: require("crypto").createHash("sha1").update(lines.join("\\n")).digest("hex"),
  uses: [early, _.uniqueId(), Settings.defaultLocale, DateTime.now().toISO(), Math.random(),
    crypto.randomUUID(), new Date(0).toLocaleString("de"), (1e3).toLocaleString(), performance.now(),
    setTimeout(() => {}), new Error().stack, Symbol.keyFor(Symbol.for("key")), [...[1, , 3]]],
};
"""
VANDALISE = """
const [_, { Settings }] = roots.libraries;
_.uniqueId(), crypto.randomUUID(), Math.random(), Symbol.for("key"), /(secret)/.exec("a secret");
Settings.defaultLocale = "fr", Settings.now = () => 5, Error.stackTraceLimit = 0;
new Date(0).toLocaleString("de"), console.log("secret"), mask("secret"), tag("a", "b");
Promise.reject(new Error("lost")), setInterval(() => { globalThis.late = 1 }, 1);
fetch("http://a.invalid").then(() => { globalThis.late = 1 });
const { defineProperty, deleteProperty, setPrototypeOf, preventExtensions } = Reflect;
const owners = [...paths.keys()], say = tag;
let state = SEED;
const draw = (below) => (state = (state * 48271) % 2147483647) % below;
for (let at = 0; at < properties.length; at++) {
  const { owner, key } = properties[at], how = draw(3 * ONE_IN);
  try {
    if (how === 0) deleteProperty(owner, key);
    if (how === 1) defineProperty(owner, key, { __proto__: null, value: "secret" });
    if (how === 2) defineProperty(owner, key, { __proto__: null, get: () => "secret" });
  } catch {}
}
for (let at = 0; at < owners.length; at++) {
  const how = draw(4 * ONE_IN);
  try {
    if (how < 4) defineProperty(owners[at], how ? "secret" : 0, { __proto__: null, value: at });
    if (how === 1) setPrototypeOf(owners[at], null);
    if (how === 2) preventExtensions(owners[at]);
  } catch {}
}
say("damage", "done");
"""
LIBRARIES = ["lodash", "luxon", "fast-xml-parser", "crypto", "url", "buffer"]
PRELOADED = ("lodash", "luxon")


async def run(pool, body, preloaded, reach=REACH):
    """The kernel's output and notes, from a call with a fixed time and seed."""
    start = {
        "program": {"form": "body", "code": f"const LIBRARIES = {LIBRARIES};{reach}{body}"},
        "inputs": {},
        "limits": {"bytes": 10**6, "depth": 50},
    }
    given = {"start": start, "time": 10**12, "seed": {"math": [1, 2, 3, 4], "bytes": "seed"}}
    isolate = await pool.open(memory_mb=128, needs=Needs(preloaded=preloaded))
    step = await isolate.step([json.dumps(given).encode()], cpu_ms=60_000)
    await settle(pool, isolate)
    return json.loads(step.output), isolate.take_notes()


@pytest.fixture
def eval_kernel():
    return read_bundles()["kernel"]


@pytest.mark.parametrize("preloaded", [(), PRELOADED], ids=["plain", "preloaded"])
async def test_the_next_call_in_the_isolate_sees_nothing(start_pool, preloaded):
    pool = await start_pool(ISOLATE_FACTS + TELLING + NEVER_SPOILT, isolate_calls=1000)
    untouched = (number, output), _ = await run(pool, LOOK, preloaded)
    assert output["end"]["returned"]["count"] > 8000
    chance = random.Random(21)
    for one_in in (1, 1, 3, 20, 200):
        damage = f"const SEED = {chance.randrange(1, 2**31 - 1)}, ONE_IN = {one_in};{VANDALISE}"
        (vandalised, _), notes = await run(pool, damage, preloaded)
        assert vandalised == number
        assert b'["tag","damage","done"]' in notes
        assert await run(pool, LOOK, preloaded) == untouched


async def test_the_look_would_notice_one_change(start_pool):
    pool = await start_pool()
    change = "properties.at(-1).described.configurable ^= 1;"
    assert await run(pool, change + LOOK, ()) != await run(pool, LOOK, ())


async def test_a_snapshot_gives_what_a_context_that_is_built_from_source_has(start_pool):
    from_source = await run(await start_pool(COARSE), LOOK, ())
    pool = await start_pool()
    for preloaded in ((), ("lodash",), ("luxon",), PRELOADED):
        assert await run(pool, LOOK, preloaded) == from_source


async def test_a_call_that_fills_the_registry_of_symbols_is_its_isolates_last(start_pool):
    pool = await start_pool(ISOLATE_FACTS + TELLING, isolate_calls=1000)
    bodies = ["Symbol.for('few')", "Symbol.for('x'.repeat(1e5))", ""]
    first, second, third = [(await run(pool, body, (), ""))[0][0] for body in bodies]
    assert first == second != third


# Code that V8 had kept would name the first function to make it from that text.
ORIGIN = """
Error.prepareStackTrace = (_, frames) => frames[0].getEvalOrigin();
async function NAME() {
  const text = "new Error().stack", made = MAKE;
  return (await made.next?.())?.value ?? made;
}
return await NAME();
"""
MAKERS = [
    "(0, eval)(text)",
    "eval(text)",
    "Function(`return ${text}`)()",
    "(async () => {}).constructor(`return ${text}`)()",
    "(function* () {}).constructor(`return ${text}`)()",
    "(async function* () {}).constructor(`return ${text}`)()",
]


async def test_code_made_from_text_is_not_kept_for_a_later_call(start_pool):
    pool = await start_pool(ISOLATE_FACTS + TELLING, isolate_calls=1000)
    isolates = []
    for maker, name in itertools.product(MAKERS, ("first", "second", "later")):
        source = ORIGIN.replace("MAKE", maker).replace("NAME", name)
        (isolate, output), _ = await run(pool, source, (), "")
        assert output["end"]["returned"].startswith(f"eval at {name}"), maker
        isolates.append(isolate)
    assert isolates == isolates[:1] * len(isolates)


COUNTING_COMPILES = """
from flowcall.sandbox.child.v8 import interface
compiles, usual_compile = [], interface.compile_script
interface.compile_script = lambda *given: compiles.append(1) or usual_compile(*given)
facts = lambda: {"number": len(compiles)}
"""


async def test_a_program_is_compiled_once_and_keeps_none_of_its_values(start_pool):
    pool = await start_pool(ISOLATE_FACTS + TELLING + COUNTING_COMPILES, isolate_calls=1000)
    source = """const literal = [], tag = (texts) => texts, pattern = /a/g;
    return [literal.push(1), pattern.test("a"), tag`é`[0], NUMBER];"""
    counts = []
    for number in (1, 2, 1, 2):
        (count, output), _ = await run(pool, source.replace("NUMBER", str(number)), (), "")
        assert output["end"]["returned"] == [1, True, "é", number]
        counts.append(count)
    assert [count - counts[0] for count in counts] == [0, 1, 1, 1]


async def test_no_helper_costs_a_call_its_isolate(start_pool):
    pool = await start_pool(ISOLATE_FACTS + TELLING, isolate_calls=1000)
    source = """LIBRARIES.map(require); console.log(new Map([[1, class {}]]));
    for (const name of Object.getOwnPropertyNames(globalThis)) globalThis[name]"""
    (first, output), _ = await run(pool, source, (), "")
    assert output["end"] == {"returned": None}
    assert (await run(pool, "", (), ""))[0][0] == first
