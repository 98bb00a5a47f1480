import re

import pytest

from flowcall.settings import Settings
from tests.support.shared import ROOT

PAGE = (ROOT / "docs" / "deployment.md").read_text()
DOCUMENTED = re.findall(r"^\| `(FLOWCALL_\w+)` \| (.+?) \|", PAGE, re.MULTILINE)


def test_the_tables_list_every_setting_once():
    names = [f"FLOWCALL_{name.upper()}" for name in Settings.model_fields]
    assert sorted(name for name, _ in DOCUMENTED) == sorted(names)


@pytest.mark.parametrize(("variable", "shown"), DOCUMENTED)
def test_a_documented_default_is_the_real_one(variable, shown, monkeypatch):
    name = variable.removeprefix("FLOWCALL_").lower()
    default = Settings.model_fields[name].default
    if shown == "none":
        assert default in (None, ())
    else:
        monkeypatch.setenv(variable, shown.strip("`"))
        assert getattr(Settings(), name) == default
