import json

import pytest
import structlog

from flowcall import Settings
from flowcall.logs import configure_logging

AWKWARD = "two\nlines \x1b[2J \x9b \u2028 \u202e Zoë \ud83d"


@pytest.fixture
def log_line(capsys):
    def write(log_format):
        configure_logging(Settings(log_format=log_format))
        structlog.get_logger().info("call", conversation=AWKWARD)
        return capsys.readouterr().err.removesuffix("\n")

    yield write
    structlog.reset_defaults()


def test_json_keeps_any_text_on_one_printable_line(log_line):
    line = log_line("json")
    assert line.isprintable()
    assert json.loads(line)["conversation"] == AWKWARD


def test_text_cannot_steer_a_terminal(log_line):
    line = log_line("text")
    assert line.isprintable()
    assert "Zoë" in line
