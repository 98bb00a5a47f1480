import pytest

from benchmarks.support.release import ReleaseMissingError, install_release


@pytest.fixture(scope="session")
def released_python():
    try:
        return install_release()
    except ReleaseMissingError as missing:
        pytest.skip(str(missing))


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.timeout(600))  # the first run installs the release
