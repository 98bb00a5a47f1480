import os
from pathlib import Path

import pytest
from hypothesis import settings

# Each module of tests/support may bring fixtures, but for its programs.
pytest.register_assert_rewrite("tests.support")  # also those that another imports first
pytest_plugins = [
    f"tests.{folder.replace('/', '.')}.{path.stem}"
    for folder in ("support", "support/scenarios", "support/servers")
    for path in sorted((Path(__file__).parent / folder).glob("[!_]*.py"))
]

LONGEST_FIRST = ["upgrade", "manual", "acceptance", "console"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# The developer's own settings must not steer a test to their Redis, model or collector.
for name in [name for name in os.environ if name.startswith(("FLOWCALL_", "OTEL_"))]:
    del os.environ[name]


def pytest_addoption(parser):
    parser.addoption(
        "--fresh-isolates", action="store_true", help="run with FLOWCALL_ISOLATE_CALLS=1"
    )


def pytest_configure(config):
    if config.getoption("--fresh-isolates"):
        os.environ["FLOWCALL_ISOLATE_CALLS"] = "1"


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no tester is left to run one alone at the end."""

    def place(item):
        folder = item.nodeid.removeprefix("tests/").partition("/")[0]
        return LONGEST_FIRST.index(folder) if folder in LONGEST_FIRST else len(LONGEST_FIRST)

    items.sort(key=place)


@pytest.fixture(scope="session", autouse=True)
def _private_data_folder(tmp_path_factory):
    os.environ["FLOWCALL_DATA_DIR"] = str(tmp_path_factory.mktemp("data"))
