"""Outside test data, which lives beside the checkout."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def shared_file(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}, outside data that is not part of the repository")
    return path
