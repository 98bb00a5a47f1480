"""A function cannot tell whether a library came from a snapshot."""

import json

import pytest

from flowcall import Settings
from flowcall.contract.definition import parse_definition
from flowcall.keyring import Keyring
from flowcall.runtime.runtime import Runtime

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


PATCH = "Math.floor = () => 7"  # lodash keeps this one as it loads
USE = "return { response: _.random(0, 1e9) }"
PATCHING_BUNDLE = f"{PATCH}; module.exports = {{ imports: {{}}, requires: {{}} }}"


@pytest.mark.parametrize(
    ("source", "declare"),
    [
        (f"{PATCH}; const _ = require('lodash'); {USE}", {}),
        (f"const a = ({PATCH}), _ = require('lodash'); {USE}", {}),
        (f"const {{ a = ({PATCH}) }} = require('luxon'), _ = require('lodash'); {USE}", {}),
        (f"const {{ [({PATCH})]: a }} = require('luxon'), _ = require('lodash'); {USE}", {}),
        (f"const _ = require('lodash', {PATCH}); {USE}", {}),
        (
            "const _ = require('lodash');"
            f"function require(name) {{ {PATCH}; return globalThis.require(name) }} {USE}",
            {},
        ),
        (f"import './a.js'; import _ from 'lodash'; {USE}", {"modules": {"a.js": PATCH}}),
        (f"const _ = require('lodash'); import './a.js'; {USE}", {"modules": {"a.js": PATCH}}),
        (
            f"export * from './a.js'; import _ from 'lodash'; export default () => {{ {USE} }}",
            {"modules": {"a.js": PATCH}},
        ),
        (f"import _ from 'lodash'; {USE}", {"packages": {"code": PATCHING_BUNDLE}}),
    ],
)
def test_code_that_runs_before_the_first_library_is_noticed(run, source, declare):
    result = run(source, declare)
    assert (result.error, result.response) == (None, 7)


async def test_the_compiler_lists_the_libraries_that_need_no_check():
    cases = [
        ("'use strict'; const _ = require('lodash'), { Info: a } = require(`luxon`)", {}),
        ("import _ from 'lodash'; f(); import 'luxon'; require('crypto')", {}),
        ("import 'lodash'; import 'luxon'; import './a.js'; import 'url'", {"a.js": ""}),
    ]
    async with Runtime(Settings(sandbox_processes=1), Keyring.temporary()) as runtime:
        for source, modules in cases:
            definition = parse_definition({"name": "f", "source": source, "modules": modules})
            program = await runtime.compile(definition)
            assert program.runnable["firstLibraries"] == ["lodash", "luxon"], source


def test_a_source_that_begins_with_a_library_may_declare_very_many_names(run):
    source = f"var _ = require('lodash'), {','.join('a' * 130_000)}; return {{ response: 1 }}"
    assert run(source).response == 1
