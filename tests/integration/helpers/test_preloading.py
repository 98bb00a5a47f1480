"""A function cannot tell whether a library came from a snapshot."""

import json

import pytest

# Only a name that is written out has its library preloaded.
PRELOADED, LOADED = "'{}'".format, lambda name: f"'{name[:2]}' + '{name[2:]}'"
# Counts each read of a global, and each call of a method, that `watches` names.
WATCH = """
const { apply, defineProperty, getOwnPropertyDescriptor, ownKeys } = Reflect, seen = { __proto__: null };
const load = require, owners = [], all = globalThis;
for (const name of [...Object.getOwnPropertyNames(all), "process", "define", "_"]) {
  const { value, configurable = true } = getOwnPropertyDescriptor(all, name) ?? {};
  if (!configurable || (name in all && !value)) continue;
  if (Object(value) === value && value !== all) owners.push([name, value], [`${name}.prototype`, value.prototype]);
  if (watches(name)) owners.push([name, all, { __proto__: null, get: () => (seen[name] = true, value) }]);
}
const spies = owners.flatMap(([path, owner, spy]) => spy ? [[owner, path, spy]] : ownKeys(owner ?? {}).flatMap((key) => {
  const { value, writable } = getOwnPropertyDescriptor(owner, key), name = `${path}.${String(key)}`;
  if (typeof value !== "function" || !writable || key === "constructor" || !watches(name)) return [];
  return [[owner, key, { __proto__: null, value: new Proxy(value, { apply: (...call) => (seen[name] = true, apply(call[0], call[1], call[2])) }) }]];
}));
for (let at = 0; at < spies.length; at++) defineProperty(spies[at][0], spies[at][1], spies[at][2]);
for (const name in seen) delete seen[name];
load(LIBRARY);
return ownKeys(seen);
"""


@pytest.mark.parametrize("library", ["lodash", "luxon"])
def test_all_that_a_library_uses_as_it_loads_is_still_used(evaluate, library):
    def used(watches, spelling):
        return evaluate(f"const watches = {watches}, LIBRARY = {spelling(library)};{WATCH}")

    names = used("() => true", LOADED)
    assert len(names) > 8
    of_the_call = {"Date.now", "Math.random", "performance"} & {*names}
    assert of_the_call == ({"Date.now"} if library == "lodash" else set())  # see preloading.ts
    for name in names:
        watches = f"(name) => name === {json.dumps(name)}"
        assert used(watches, PRELOADED) == [name] or used(watches, LOADED) == [], name


@pytest.mark.parametrize(
    ("before", "use", "expected"),
    [
        ("", "_.isBuffer(Buffer.from('a')) && _.isBuffer === Buffer.isBuffer", True),
        ("const made = Buffer.from('a')", "_.isBuffer(made)", True),
        ("Math.random = () => 0.5", "_.random(0, 100)", 50),
        ("Date.now = () => 7", "_.now()", 7),
        ("Object.keys = () => ['mine']", "_.keys({})", ["mine"]),
        ("globalThis.Buffer = { isBuffer: () => 'mine' }", "_.isBuffer()", "mine"),
        ("Buffer.isBuffer = () => 'mine'", "_.isBuffer()", "mine"),
        ("globalThis._ = 'mine'", "_.noConflict() && globalThis._", "mine"),
        ("new TextEncoder(); Math.floor = () => 3", "_.floor(1.5) + _.random(0, 9)", 6),
    ],
)
def test_lodash_keeps_what_the_function_had_put_in_place(evaluate, before, use, expected):
    for spelling in (PRELOADED, LOADED):
        body = f"{before}; const _ = require({spelling('lodash')}); return {use};"
        assert evaluate(body) == expected


@pytest.mark.parametrize("spelling", [PRELOADED, LOADED])
@pytest.mark.parametrize("service", ["DateTimeFormat", "DurationFormat"])
def test_intl_beside_luxon_has_the_calls_clock_and_warns(run, spelling, service):
    result = run(f"""require({spelling("luxon")}); new Intl.{service}("cy");
        return {{ response: Intl.DateTimeFormat("en", {{ year: "numeric" }}).format() > "2020" }}""")
    assert (result.response, [one.code for one in result.warnings]) == (True, ["unknown_locale"])
