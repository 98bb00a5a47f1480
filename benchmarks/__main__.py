"""Prints each figure by its target. Exits with 1 if a benchmark fails or a full run misses one."""

import argparse
import os
import platform
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

from benchmarks.support.figures import Figure
from benchmarks.support.rig import open_rig

# Each is a module in one of this package's folders, with a docstring and `measure(rig)`.
HEADLINE = ["round_trip", "throughput", "waiting", "libraries", "distance", "redis_cpu", "rows"]
BENCHMARKS = [
    "floor",
    *HEADLINE,
    "burst",
    "embedded",
    "helpers",
    "packages",
    "runaways",
    "large",
    "fairness",
    "floods",
    "projects",
    "parked",
    "replies",
    "interrupts",
    "rehearsal",
    "records",
    "stop_rule",
    "tracing",
    "redis_cost",
    "memory",
    "endurance",
]


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    choices = f"{', '.join(BENCHMARKS)}; or headline, for {HEADLINE[0]} to {HEADLINE[-1]}"
    parser.add_argument("names", nargs="*", metavar="NAME", help=choices)
    parser.add_argument("--quick", action="store_true", help="few calls: only see that it works")
    arguments = parser.parse_args()
    names = [
        one for name in arguments.names for one in (HEADLINE if name == "headline" else [name])
    ]
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"there is no {unknown[0]}; choose from {choices}")

    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} at the start"
    )
    if arguments.quick:
        print("A quick run has too few calls for its figures to count.")
    return run(names or BENCHMARKS, quick=arguments.quick)


def run(names: list[str], *, quick: bool) -> int:
    start = time.monotonic()
    targets: list[tuple[str, Figure]] = []
    failed = []
    for name in names:
        began = time.monotonic()
        try:
            benchmark = import_module(f"benchmarks.{_folder_of(name)}.{name}")
            print(f"\n{name}: {benchmark.__doc__.splitlines()[0]}", flush=True)
            with open_rig(quick=quick) as rig:
                for figure in benchmark.measure(rig):
                    print(figure, flush=True)
                    if figure.judged:
                        targets.append((name, figure))
        except Exception:  # the others still give their figures
            traceback.print_exc()
            failed.append(name)
        print(f"  (took {time.monotonic() - began:.0f} s)", flush=True)

    print("\nEvery target:")
    for name, figure in targets:
        print(f"  {name:<12}{figure}")
    for name in failed:
        print(f"  {name:<12}  FAILED before its end")
    missed = sum(figure.missed for _, figure in targets)
    minutes = (time.monotonic() - start) / 60
    print(f"\nTargets missed: {missed}. Benchmarks failed: {len(failed)}. {minutes:.1f} minutes.")
    return 1 if failed or (missed and not quick) else 0


def _folder_of(name: str) -> str:
    (path,) = Path(__file__).parent.glob(f"*/{name}.py")
    return path.parent.name


if __name__ == "__main__":
    sys.exit(main())
