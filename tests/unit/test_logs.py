import json

import pytest
import structlog

from flowcall import Settings
from flowcall.logs import configure_logging, embedded_log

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


def test_an_embedded_runner_leaves_its_hosts_output_alone(capsys, caplog):
    structlog.reset_defaults()
    embedded_log().warning("sandbox_lost", cause=AWKWARD)
    assert capsys.readouterr().out == ""
    [record] = caplog.records
    assert (record.name, record.levelname) == ("flowcall", "WARNING")
    assert json.loads(record.getMessage()) == {"event": "sandbox_lost", "cause": AWKWARD}


def test_in_a_worker_the_same_lines_join_its_log(log_line, capsys):
    log_line("json")
    embedded_log().warning("sandbox_lost")
    assert json.loads(capsys.readouterr().err)["level"] == "warning"
