"""The released flowcall, which benchmarks compare with and the upgrade test upgrades from."""

import fcntl
import subprocess
from pathlib import Path

RELEASED = "7fd95e0"
_ROOT = Path(__file__).parents[2]


class ReleaseMissingError(RuntimeError):
    """The checkout's history does not reach the release, as in a shallow clone."""


def install_release() -> Path:
    """An interpreter that runs the released flowcall, which is installed on first use."""
    folder = _ROOT / ".releases" / RELEASED
    look_up = ["git", "-C", _ROOT, "cat-file", "-e", f"{RELEASED}^{{commit}}"]
    if subprocess.run(look_up, capture_output=True, check=False).returncode:
        raise ReleaseMissingError(
            f"needs the commit {RELEASED}, which this checkout's git history lacks"
        )
    folder.parent.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # several testers may ask at once
        subprocess.run([_ROOT / "scripts/install_release.sh", RELEASED, folder], check=True)
    python = folder / ".venv/bin/python"
    script = "import flowcall; print(flowcall.__file__)"
    if str(folder) not in subprocess.check_output([python, "-c", script], cwd=_ROOT, text=True):
        raise RuntimeError(f"{python} runs another flowcall than its own")
    return python
