"""A definition that is valid but hardly meant loads everywhere, and is warned of everywhere."""

import json
import re
import uuid

import pytest
import structlog.testing

import flowcall
from flowcall_engine import load_flow
from tests.support.http import ok
from tests.support.scenarios.incident import reaching
from tests.support.waiting import wait_for

PLACE = "f.yaml:4: parameters.properties.prefix.default"
WHAT = "breaks its own schema, so it is ignored: put it in quotes to make it text"


@pytest.fixture
def name(tmp_path):
    name = f"f{uuid.uuid4().hex[:8]}"
    (tmp_path / "f.yaml").write_text(
        f"name: {name}\nparameters:\n  properties:\n    prefix: {{type: string, default: +44}}\n"
        "source: 'return { response: 1 }'\ntests: [{name: t}]\n"
    )
    (tmp_path / "flow.yaml").write_text(
        f"name: {name}\nstart: a\nstates: {{a: {{functions: [{name}]}}}}\nfunctions: [f.yaml]\n"
    )
    return name


@pytest.mark.parametrize(
    "command", [("run", "f.yaml", "--json"), ("test",), ("chat", "flow.yaml", "--json")]
)
def test_a_command_warns_once_and_goes_on(name, cli, command):
    done = cli(*command)
    assert (done.returncode, (done.stdout + done.stderr).count(f"{PLACE}: {WHAT}")) == (0, 1)
    if command[0] == "run":
        assert json.loads(done.stdout)["response"] == 1


def test_deploy_warns_once_whether_or_not_the_file_has_changed(name, api, flowcall_here):
    for published in (2, 0):
        done = flowcall_here("deploy", ".", **reaching(api, "author"))
        assert (done.returncode, done.stdout.count(WHAT)) == (0, 1)
        assert done.stdout.count("published") == published


def test_deploy_shows_the_warnings_about_the_source_too(name, api, flowcall_here, tmp_path):
    (tmp_path / "f.yaml").write_text(f"name: {name}\nsource: 'return {{ event: \"Paid\" }}'\n")
    done = flowcall_here("deploy", "f.yaml", **reaching(api, "author"))
    assert (done.returncode, done.stdout.count('"Paid" is not in emittedEvents')) == (0, 1)


def test_the_python_loaders_warn(name, tmp_path):
    with structlog.testing.capture_logs() as lines:
        assert flowcall.load_definition(tmp_path / "f.yaml").id == name
    expected = f"{tmp_path}/{PLACE}: {WHAT}"
    assert lines == [{"event": expected, "log_level": "warning"}]
    assert [*map(str, load_flow(tmp_path / "flow.yaml").warnings)] == [expected]


@pytest.mark.parametrize(
    ("schema", "advice"),
    [
        ({"type": "string", "default": 1.5}, WHAT),
        ({"type": "string", "default": True}, WHAT),
        ({"type": "integer", "default": "two"}, "breaks its own schema, so it is ignored"),
        ({"type": "string", "default": "+44"}, None),
    ],
)
def test_the_apis_check_warns(api, schema, advice):
    definition = {"name": "f", "source": "", "staticParameters": {"properties": {"a": schema}}}
    answer = ok(api.author.post("/v1/functions/f/check", json={"definition": definition}))
    expected = [f"staticParameters.properties.a.default {advice}"] if advice else []
    assert [one["message"] for one in answer["problems"]] == expected


def test_a_flow_warns_once_of_text_that_yaml_cut(tmp_path):
    (tmp_path / "flow.yaml").write_text(
        "name: F\nstart: a\nstates:\n  a:\n    response: Your order #12 is ready\n"
        "functions:\n  - name: f\n    source: >\n      // one\n      f()\n"
    )
    warnings = load_flow(tmp_path / "flow.yaml").warnings
    assert [(one.line, one.path) for one in warnings] == [
        (5, ("states", "a", "response")),
        (8, ("functions", 0, "source")),
    ]


MAIN = "async function main() { return { response: 1 }; }\n"
DROPPED = ("warning", "dropped_result", 1)
MISSING, MAYBE_MISSING = ("error", "unknown_module", 1), ("warning", "unknown_module", 1)


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        (MAIN + "main();", DROPPED),
        (MAIN + "console.log(await main());", DROPPED),
        (MAIN + "export default async function () { await main(); }", DROPPED),
        ("(async () => { const out = { event: null }; return out; })();", DROPPED),
        ("await sleep(1).then(() => ({ response: 1 }));", DROPPED),
        ("return; { response: 1 }", DROPPED),
        (MAIN + "return main();", None),
        (MAIN + "export default main;", None),
        (MAIN + "const wrap = (f) => f; export default wrap(main);", None),
        ("const body = () => ({ event: 'paid', id: 1 }); console.log(body());", None),
        ('import axios from "axios"; return {};', MISSING),
        ('const { join } = require("node:path"); return {};', MISSING),
        ('export default async () => { await import("./utils.js"); };', MISSING),
        ('require("lodash/nothing"); return {};', MISSING),
        ('if (parameters.a) require("fs"); return {};', MAYBE_MISSING),
        ('const later = () => require("fs"); return {};', MAYBE_MISSING),
        ('try { const fs = require("fs"); fs.rm(); } catch {}', MAYBE_MISSING),
        ('let fs; try { fs = require("fs"); } catch {}', None),
        ('await import("fs").catch(() => null);', None),
        ('const require = (name) => name; require("fs");', None),
        ('import get from "lodash/get"; require("node:crypto"); require(parameters.a);', None),
    ],
)
def test_the_apis_check_finds_mistakes_in_source_that_compiles(api, source, problem):
    definition = {"name": "f", "source": source}
    answer = ok(api.author.post("/v1/functions/f/check", json={"definition": definition}))
    found = [(one["severity"], one["code"], one["line"]) for one in answer["problems"]]
    assert found == ([problem] if problem else [])


def test_a_dropped_result_is_warned_of_once_by_each_command(name, api, flowcall_here, tmp_path):
    (tmp_path / "f.yaml").write_text(f"name: {name}\nsourceFile: f.js\ntests: [{{name: t}}]\n")
    (tmp_path / "f.js").write_text(f"\n{MAIN}main();")
    for command, place in (("run", "Line 2"), ("test", "f.js:2"), ("deploy", "f.js:2")):
        done = flowcall_here(command, "f.yaml", **reaching(api, "author"))
        assert (done.returncode, done.stdout.count("This result is dropped")) == (0, 1)
        assert f"{place}: This result" in done.stdout


def test_a_missing_module_fails_the_tests_and_is_not_published(name, api, flowcall_here, tmp_path):
    definition = {"name": name, "source": '\nimport axios from "axios";'}
    (tmp_path / "f.yaml").write_text(json.dumps(definition))
    done = flowcall_here("test", "f.yaml")
    assert (done.returncode, 'unknown_module: Cannot find module "axios"' in done.stdout) == (
        1,
        True,
    )
    ok(api.author.put(f"/v1/functions/{name}", json=definition), 201)
    refused = api.author.post(f"/v1/functions/{name}/publish")
    assert (refused.status_code, refused.json()["code"]) == (422, "unknown_module")
    assert "on line 2" in refused.json()["detail"]


def test_a_stored_function_with_a_missing_module_still_opens_and_runs(name, api):
    source = 'if (parameters.early) return { response: 1 };\nrequire("axios");'
    declared = {"properties": {"early": {"type": "boolean"}}}
    api.deployment.publish({"name": name, "parameters": declared, "source": source})
    stored = ok(api.author.get(f"/v1/functions/{name}/versions/1"))
    assert stored["definition"]["source"] == source
    call = {"function": name, "parameters": {"early": True}}
    assert ok(api.engine.post("/v1/calls", json=call))["response"] == 1


def test_a_steps_warnings_reach_its_answer_the_job_list_and_the_log(
    name, api, flowcall_here, tmp_path
):
    source = 'return { event: "Paid", contextAdditions: { tier: 1, rank: 2 }, response: NaN }'
    (tmp_path / "f.yaml").write_text(json.dumps({"name": name, "source": source}))
    call = {"call": name}
    with (tmp_path / "flow.yaml").open("a") as flow:
        flow.write(f"tests: [{{name: t, steps: [{json.dumps(call)}]}}]")
    done = flowcall_here("deploy", ".", **reaching(api, "author"))
    assert f"{name}: undeclared_context_addition" in done.stdout, done.stdout
    route = f"/v1/conversations/{name}/steps"
    ok(api.engine.post(route, json={"start": {"flow": name}}))
    answer = ok(api.engine.post(route, json=call))
    direct = ok(api.engine.post("/v1/calls", json={"function": name}))["warnings"]
    assert answer["warnings"] == [f"{name}: {one['code']}: {one['message']}" for one in direct]

    codes = ["lossy_value", "undeclared_context_addition", "undeclared_event"]
    listed = flowcall_here("jobs", "list", "--conversation", name, **reaching(api, "oncall"))
    assert re.findall("|".join(codes), listed.stdout) == codes
    workers = api.deployment.workers
    lines = wait_for(
        lambda: [line for one in workers for line in one.events("call", conversation=name)]
    )
    assert [line["warnings"] for line in lines] == [codes]
