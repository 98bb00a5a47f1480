"""Shared modules: stored once, copied into versions, and republished with their users."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from flowcall.contract.definition import parse_definition
from flowcall.contract.shared_modules import SharedModule, copies_in, shared_imports, with_copies
from flowcall.exceptions import ConflictError
from flowcall.store.registry.publisher import NewFunction
from tests.support.authoring import Function, Module, changes_of, new_id, written
from tests.support.http import ok, problem


def giving(value):
    return f"export const value = {value};"


def user_of(*modules, plus=0):
    """Source that answers with the sum of the modules' values."""
    lines = [f'import {{ value as v{n} }} from "@shared/{m.name}";' for n, m in enumerate(modules)]
    total = " + ".join(f"v{n}" for n in range(len(modules)))
    return "\n".join([*lines, f"export default () => ({{ response: {total} + {plus} }});"])


def published_user(api, *modules, **declare):
    function = Function(api, user_of(*modules), **declare)
    function.publish()
    return function


def test_a_version_keeps_its_copy_and_a_draft_follows_the_module(api):
    module = Module(api, "export const value: number = 1;", "typescript")
    function = published_user(api, module)
    draft = function.read()
    assert "modules" not in draft["definition"]
    assert (draft["unpublished"], draft["outdatedModules"]) == (False, [])
    assert [*function.read("/versions/1")["definition"]["modules"]] == [f"@shared/{module.name}.ts"]
    job = function.test(parameters={})["result"]["id"]

    ok(module.put(giving(2)))
    assert function.call()["response"] == 1
    assert function.test(parameters={})["result"]["response"] == 2
    assert function.test(parameters={}, version=1)["result"]["response"] == 1
    replays = [
        ok(api.author.post(f"/v1/jobs/{job}/replay", json=on)) for on in ({}, {"draft": True})
    ]
    assert [one["result"]["response"] for one in replays] == [1, 2]
    draft = function.read()
    assert (draft["unpublished"], draft["outdatedModules"]) == (False, [module.name])
    assert module.read()["users"] == [
        {"id": function.id, "published": 1, "outdated": True, "draft": False}
    ]

    assert function.publish()["version"] == 2
    assert not function.publish()["changed"]
    assert (function.call()["response"], function.read()["outdatedModules"]) == (2, [])
    ok(function.post("rollback"))
    assert (function.call()["response"], function.read()["outdatedModules"]) == (1, [module.name])
    assert [one["action"] for one in changes_of(api, module.name)] == ["save-module"] * 2
    assert changes_of(api, function.id)[1]["detail"]["modules"] == [module.name]


def test_modules_import_each_other_and_errors_name_them(api):
    data = Module(api, '{"rate": 4}', "json")
    inner = Module(api, f'import data from "@shared/{data.name}";\n{giving("data.rate")}')
    outer = Module(api, f'export {{ value }} from "./{inner.name}";')
    function = published_user(api, outer)
    assert function.call()["response"] == 4
    assert [user["id"] for user in data.read()["users"]] == [function.id]
    assert (inner.read()["imports"], inner.read()["importedBy"]) == ([data.name], [outer.name])

    [mistake] = ok(inner.put("\n\nexport const value = ;"))["problems"]
    assert (mistake["file"], mistake["line"]) == (f"@shared/{inner.name}.js", 3)
    assert outer.read()["users"][0]["outdated"]
    assert problem(function.post("publish"), 422)["code"] == "syntax_error"
    assert ok(inner.post("check", definition={"source": giving(1)}))["problems"] == []


def test_a_missing_module_is_a_problem_at_its_import(api):
    function = Function(api, '\nimport { a } from "@shared/nowhere";\nexport default () => a;')
    [missing] = function.saved["problems"]
    assert (missing["code"], missing["line"]) == ("unknown_module", 2)
    assert problem(function.post("publish"), 422)["code"] == "unknown_module"


def test_a_save_is_guarded(api):
    module = Module(api, giving(0))
    guard = {"if-match": module.read()["etag"]}
    with ThreadPoolExecutor(3) as threads:
        answers = threads.map(lambda n: module.put(giving(n), headers=guard).status_code, (1, 2, 3))
    assert sorted(answers) == [200, 412, 412]
    problem(module.put(giving(9), headers={"if-none-match": "*"}), 412)
    problem(api.author.delete(module.url, headers=guard), 412)
    problem(api.author.post(f"{module.url}/republish", headers=guard), 412)
    problem(module.put(giving(9), "python"), 422)
    problem(api.author.put("/v1/modules/a.b", json={"source": ""}), 422)


def test_a_module_in_use_cannot_be_deleted(api):
    module = Module(api, giving(1))

    def refusal():
        return problem(api.author.delete(module.url), 409)["detail"]

    function = Function(api, user_of(module))
    assert function.id in refusal()
    function.publish()
    ok(function.put(f'// import "@shared/{module.name}";\nreturn {{}}'))
    assert function.id in refusal()
    function.publish()
    other = Module(api, f'import "@shared/{module.name}";')
    assert other.name in refusal()
    assert api.author.delete(other.url).status_code == 204
    assert api.author.delete(module.url).status_code == 204
    problem(api.author.get(module.url), 404)
    ok(function.post("rollback"))
    assert (function.call()["response"], function.read()["outdatedModules"]) == (1, [])


def test_republishing_is_all_or_none_and_takes_no_unrelated_edit(api):
    module, other = Module(api, giving(1)), Module(api, giving(10))
    edited = published_user(api, module, other)
    strict = published_user(api, module, tests=[{"name": "one", "expect": {"response": 1}}])
    drafted = Function(api, user_of(module))
    ok(edited.put(user_of(module, other, plus=100)))
    ok(other.put(giving(20)))

    assert ok(module.post("test"))["passed"]
    tested = ok(module.post("test", definition={"source": giving(2)}))
    assert {(one["id"], one["version"]): one["passed"] for one in tested["users"]} == {
        (edited.id, 1): True,
        (edited.id, None): True,
        (strict.id, 1): False,
        (drafted.id, None): True,
    }
    ok(module.put(giving(2)))
    assert strict.id in problem(module.post("republish"), 422)["detail"]
    assert edited.call()["response"] == 11

    ok(module.put(giving("2 - 1")))
    done = ok(module.post("republish"))["functions"]
    assert {one["id"]: one["version"] for one in done} == {edited.id: 2, strict.id: 2}
    assert edited.call()["response"] == 11
    assert edited.test(parameters={})["result"]["response"] == 121
    assert (edited.read()["unpublished"], edited.read()["outdatedModules"]) == (True, [other.name])
    assert (strict.read()["unpublished"], drafted.read()["published"]) == (False, None)
    assert ok(module.post("republish"))["functions"] == []


def test_what_changes_during_the_tests_stops_a_publish(api):
    module = Module(api, giving(1))
    function = published_user(api, module)
    tested = {module.name: module.read()["etag"].strip('"')}
    new = parse_definition(written("return {}", id=function.id))
    function.publish(user_of(module, plus=1))
    with pytest.raises(ConflictError, match="published version of"):
        api.deployment.publish(new, replacing=1)
    ok(module.put(giving(2)))
    with pytest.raises(ConflictError, match="shared module"):
        api.deployment._publish(functions=[NewFunction(new)], copied=tested)
    with ThreadPoolExecutor(2) as threads:
        answers = [*threads.map(lambda _: module.post("republish").status_code, range(2))]
    assert sorted(answers) in ([200, 200], [200, 409])
    assert (function.read()["latest"], function.call()["response"]) == (3, 3)


def test_one_publish_takes_a_module_and_its_users(api):
    module, name = Module(api), new_id()
    functions = {name: {"definition": written(user_of(module))}}

    def publish(source):
        modules = {module.name: {"definition": {"source": source}}}
        return api.author.post("/v1/publish", json={"modules": modules, "functions": functions})

    assert module.name in problem(publish("export const value = ;"), 422)["detail"]
    problem(publish("export const other = 1;"), 422)
    problem(api.author.get(module.url), 404)
    ok(publish(giving(5)))
    assert ok(api.engine.post("/v1/calls", json={"function": name}))["response"] == 5
    assert "modules" not in ok(api.author.get(f"/v1/functions/{name}"))["definition"]


def test_a_function_that_a_flow_carries_gets_its_copy_and_a_bare_draft(api):
    module, function = Module(api, giving(7)), Function(api)
    state = {"response": "hi", "functions": [function.id]}
    flow = {"name": "n", "start": "a", "states": {"a": state}}
    flow["functions"] = [written(user_of(module), id=function.id)]
    ok(api.author.put(f"/v1/flows/{new_id()}", json=flow), 201)
    draft = function.read()
    assert (function.call()["response"], draft["unpublished"]) == (7, False)
    assert "modules" not in draft["definition"]
    copy = {f"@shared/{module.name}.js": giving(8)}
    saved = ok(function.put(user_of(module), {"if-match": draft["etag"]}, modules=copy))
    assert [one["code"] for one in saved["problems"]] == ["dropped_copy"]
    assert (saved["etag"], saved["unpublished"]) == (draft["etag"], False)


@pytest.mark.parametrize("seed", range(20))
def test_copies_come_and_go_without_a_trace(seed):
    chance = random.Random(seed)
    names = chance.sample(["a", "b-c", "D_1", "json"], chance.randint(0, 4))
    forms = ['import "{}";', "require('{}')", "await import(`{}.js`)", 'export * from\n"{}"']
    lines = [chance.choice(forms).format(f"@shared/{name}") for name in names]
    source = "\n".join([*lines, '  // import "@shared/gone"', 'import "./own";'])
    own = chance.choice([{}, {"modules": {"own.js": ""}}])
    draft = parse_definition({"name": "f", "source": source, **own})
    copies = {
        name: SharedModule(name, chance.choice(["javascript", "typescript", "json"]), "1")
        for name in names
    }
    version = with_copies(draft, copies.values())
    assert (shared_imports(version), copies_in(version)) == ({*names}, copies)
    assert with_copies(version).to_wire() == draft.to_wire()
