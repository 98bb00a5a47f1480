"""The sandbox's CPU for a call that imports modules or a package, in kept and in fresh isolates."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import psutil

import flowcall
from benchmarks.support.cpu import cpu_ms
from benchmarks.support.figures import Figure, interleaved
from benchmarks.support.rig import Rig

_EXAMPLE = Path(__file__).parents[2] / "examples" / "typescript"
_ALONE = "a source alone"
_KEPT, _FRESH = "", ", in fresh isolates"
_USE = "const value = z.object({ a: z.number() }).parse({ a: 1 }).a;"
_HEADS = {
    _ALONE: "const value = 1;",
    "one small module": 'import { value } from "./m0.js";',
    "ten small modules": 'import { value } from "./m9.js";',
    "lodash and luxon": """
        import _ from "lodash"; import { DateTime } from "luxon";
        const value = _.size([DateTime.now().setZone("Europe/Paris").toISO()]);""",
    "zod, as `import * as z`": f'import * as z from "zod"; {_USE}',
    "zod, as `import { z }`": f'import {{ z }} from "zod"; {_USE}',
}


def measure(rig: Rig) -> Iterator[Figure]:
    folder = Path(rig.stack.enter_context(tempfile.TemporaryDirectory()))
    shutil.copy(_EXAMPLE / "package.json", folder)
    (folder / "node_modules").symlink_to(_EXAMPLE / "node_modules")
    (folder / "m0.js").write_text("export const value = 1;")
    for number in range(1, 10):
        (folder / f"m{number}.js").write_text(f'export * from "./m{number - 1}.js";')
    (folder / "use.yaml").write_text("name: Use\nsourceFile: use.js")
    runners = {_KEPT: _start(rig), _FRESH: _start(rig, isolate_calls=1)}

    def turn(kind: str, definition: flowcall.Definition, count: int) -> float:
        runner, sandboxes = runners[kind]
        before = cpu_ms(sandboxes)
        for _ in range(count):
            result = runner.call({"function": definition})
            if result.response != 1:
                raise RuntimeError(f"A call went wrong, so there is no figure: {result.error}")
        time.sleep(0.03)  # the next context is prepared after the result has left
        return (cpu_ms(sandboxes) - before) / count

    turns = {}
    for name, head in _HEADS.items():
        (folder / "use.js").write_text(f"{head} export default () => ({{ response: value }});")
        definition = flowcall.load_definition(folder / "use.yaml")
        if definition.packages:
            yield Figure(f"the bundle of {name}", len(definition.packages.code) / 1024, "KB")
        for kind in runners:
            turn(kind, definition, 1)  # a source is compiled once
            turns[name + kind] = partial(turn, kind, definition, rig.size(10, quick=2))
    for name, times in interleaved(turns, rig.size(15, quick=1)).items():
        yield Figure(name, median(times), "ms")


def _start(rig: Rig, **settings: int) -> tuple[flowcall.Runner, set[psutil.Process]]:
    others = set(psutil.Process().children(recursive=True))
    runner = flowcall.Runner(settings=flowcall.Settings(sandbox_processes=1, **settings))
    rig.stack.enter_context(runner)
    return runner, set(psutil.Process().children(recursive=True)) - others
