"""The console fills in `%s` and the like before the host masks a line."""

import pytest

SECRET = {"staticParameters": {"properties": {"key": {"type": "string", "secret": True}}}}


def logged(run, source, key):
    result = run(
        f"const {{ key }} = staticParameters; {source}", SECRET, staticParameters={"key": key}
    )
    assert result.error is None
    return [line.message for line in result.logs]


@pytest.mark.parametrize("key", ["first%dsecond", "first%ssecond", "first%%second", "firstsecond%"])
@pytest.mark.parametrize(
    "source",
    [
        "console.log(`${key}s is used`, 7)",
        "console.group(); console.error(`using ${key}s`, 7)",
        "console.assert(false, `${key}s`, 7)",
        "console.trace(`${key}s`, 7)",
        "console.log(`${key}s ${'x'.repeat(300000)}`, 7)",
    ],
)
def test_a_secret_that_reads_as_a_format_is_masked(run, source, key):
    [line] = logged(run, source, key)
    assert "[secret]" in line
    assert "first" not in line
    assert "second" not in line


def test_other_lines_keep_their_values(run):
    source = "console.log(`${encodeURIComponent(key)} got %d`, 404); console.log('%s!', key);"
    assert logged(run, source, "first/second") == ["[secret] got 404", "[secret]!"]
    assert logged(run, "console.log('%s!', key)", "first%dsecond") == ["[secret]!"]
