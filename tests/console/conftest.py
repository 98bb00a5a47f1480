from contextlib import ExitStack, closing

import pytest

from tests.console.browser import Visits, launch_chromium


# Not for the session: Playwright's event loop must be gone before other tests start theirs.
@pytest.fixture(scope="package")
def chromium():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def visits_to(chromium):
    """The test fails on any error in the browser's console, or request to another host."""
    made = []
    with ExitStack() as stack:

        def visit(url):
            made.append(stack.enter_context(closing(Visits(chromium, url))))
            return made[-1]

        yield visit
    assert [complaint for each in made for complaint in each.complaints] == []


@pytest.fixture
def visits(api, visits_to):
    return visits_to(api.url)
