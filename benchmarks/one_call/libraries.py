"""The round trip of a published function that uses libraries, beside the released flowcall's."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.support.editions import RELEASE, TODAY, start_editions
from benchmarks.support.figures import Figure, interleaved, medians_of
from benchmarks.support.rig import Rig

_EXAMPLE = Path(__file__).parents[2] / "examples" / "typescript"
_BUILT_IN = """
const _ = require("lodash"), { DateTime } = require("luxon");
return { response: _.size([DateTime.now().setZone("Europe/Paris").toISO()]) };
"""
_WITH_ZOD = """
import { z } from "zod";
export default () => ({ response: z.object({ a: z.number() }).parse({ a: 1 }).a });
"""


def measure(rig: Rig) -> Iterator[Figure]:
    editions = start_editions(rig)
    built_in = _write(rig.folder / "built_in.json", _BUILT_IN)
    files = {"lodash and luxon": dict.fromkeys(editions, built_in), "zod": _bundle_zod(rig.folder)}
    for kind, file in files.items():
        for name, edition in editions.items():
            edition.deploy(file[name])
        turns = {
            name: partial(edition.call_in_turn, {"function": "use"}, 10, 1)
            for name, edition in editions.items()
        }
        interleaved(turns, rig.size(3, quick=1))  # a source is compiled once
        medians = medians_of(turns, rig.size(30, quick=1))
        for name, value in medians.items():
            yield Figure(f"{kind}: {name}", value, "ms")
        ratio = medians[TODAY] / medians[RELEASE]
        yield Figure(f"{kind}: today / the release", ratio, "times", at_most=0.35, aim=0.15)


def _write(path: Path, source: str) -> Path:
    path.write_text(json.dumps({"name": "Use", "source": source}))
    return path


def _bundle_zod(folder: Path) -> dict[str, Path]:
    """The release knows no packages, so its source is the bundle that an author would make."""
    shutil.copy(_EXAMPLE / "package.json", folder)
    (folder / "node_modules").symlink_to(_EXAMPLE / "node_modules")
    (folder / "use.js").write_text(_WITH_ZOD)
    (folder / "use.yaml").write_text("name: Use\nsourceFile: use.js")
    command = [folder / "node_modules/.bin/esbuild", folder / "use.js", "--bundle", "--minify"]
    bundle = subprocess.check_output(
        [*command, "--global-name=bundled", "--log-level=error"], text=True
    )
    return {
        TODAY: folder / "use.yaml",
        RELEASE: _write(folder / "bundled.json", f"{bundle}\nreturn bundled.default();"),
    }
