from contextlib import closing

import pytest

from tests.console.browser import Visits, launch_chromium


# Not for the session: Playwright's event loop must be gone before other tests start theirs.
@pytest.fixture(scope="package")
def chromium():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def visits(api, chromium):
    """The test fails on any error in the browser's console, or request to another host."""
    with closing(Visits(chromium, api.url)) as opened:
        yield opened
    assert opened.complaints == []
