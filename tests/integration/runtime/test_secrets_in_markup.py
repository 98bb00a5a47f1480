"""A SOAP envelope holds its password escaped, and envelopes get logged."""

import html
from xml.sax import saxutils

import pytest

from flowcall.runtime.masking.masker import Masker
from tests.support.queue import inline

PASSWORD = "p&ss<w>\"or'd-123"


@pytest.mark.parametrize("escape", [html.escape, saxutils.escape])
def test_as_a_server_quotes_it(escape):
    masker = Masker()
    masker.add(PASSWORD)
    assert masker.text(f"<p>{escape(PASSWORD)}</p>") == "<p>[secret]</p>"


def test_as_the_bundled_libraries_write_it(runner):
    source = """
        const { XMLBuilder } = require("fast-xml-parser");
        const body = new XMLBuilder().build({ p: parameters.password });
        console.log(body);
        console.log({ body });
        console.log(require("lodash").escape(parameters.password));
    """
    declare = {"parameters": {"properties": {"password": {"secret": True}}}}
    result = runner.call(inline(source, declare, parameters={"password": PASSWORD}))
    assert [line.message for line in result.logs] == [
        "<p>[secret]</p>",
        "{ body: '<p>[secret]</p>' }",
        "[secret]",
    ]
