"""The example flow of examples/utility, and its company."""

import re
import runpy
import shutil
import threading
import uuid

import pytest

from tests.support.command_line import run_flowcall
from tests.support.http import ok
from tests.support.shared import ROOT

EXAMPLE = ROOT / "examples" / "utility"
CARD = "4012 8888 8888 1881"  # not the one in the flow's own tests, which are stored with it
API_KEY = "demo-utility-key"


def patient_copy(folder):
    """With time to spare for each function, since the machine may be busy."""
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    for path in folder.glob("functions/*.yaml"):
        text = re.sub(r"(?m)^limits:.*\n", "", path.read_text())
        if "background: true" not in text:
            path.write_text(text + "limits: {timeoutMs: 60000}\n")
    return folder


def copy_for(company, folder):
    """A patient copy whose static.yaml leads to this company."""
    static = patient_copy(folder) / "static.yaml"
    static.write_text(static.read_text().replace("http://127.0.0.1:8100", company.url))
    return folder


def deploy_example(api, folder):
    command = ["deploy", folder, "--static", folder / "static.yaml"]
    done = run_flowcall(command, api.deployment.environment())
    assert (done.returncode, "flow utility@1" in done.stdout) == (0, True), done.stderr


def hold_checks(company, monkeypatch):
    """The company finds a plan for everyone, and calls back once the event is set."""
    found = threading.Event()
    monkeypatch.setattr(company, "find_plan", lambda _: found.wait(90) and "HomeCare")
    return found


@pytest.fixture(scope="module")
def company():
    with runpy.run_path(str(EXAMPLE / "company.py"))["Company"]() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class Caller:
    """A new customer of the company, on the line."""

    def __init__(self, company, client, conversation=None):
        self.company, self.client = company, client
        self.id = conversation or f"c-{uuid.uuid4().hex}"
        self.account = str(30_000_000 + len(company.accounts))
        self.number = f"+1555{self.account}"
        company.accounts[self.account] = {
            "name": "Ada",
            "phone": self.number,
            "zip": "01234",
            "dueCents": 8420,
        }

    def send(self, via=None, **step):
        return (via or self.client).post(f"/v1/conversations/{self.id}/steps", json=step)

    def step(self, via=None, **step):
        return ok(self.send(via, **step))

    def start(self, flow="utility"):
        return self.step(start={"flow": flow, "context": {"callerNumber": self.number}})

    def verify(self):
        parameters = {"zip": "01234", "account": self.account[-4:]}
        return self.step(call="verify_caller", parameters=parameters)

    def get_as_far_as_yes(self):
        self.start()
        self.verify()
        self.step(call="start_billing")
        assert self.step(call="pay_bill", parameters={"dollars": 20})["result"]["reply"]["secret"]
        assert "Shall I charge $20.00" in self.step(text=CARD)["response"]

    def made(self, kind):
        mine = {("account", self.account), ("number", self.number)}
        return [each for each in self.company.made[kind] if mine & set(each.items())]
