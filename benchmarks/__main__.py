"""Prints each figure beside its target. Exits with 1 if a full run misses one."""

import argparse
import os
import platform
import sys
from importlib import import_module

from benchmarks.support.rig import open_rig

# Each is a module of this package with a docstring and `measure(rig)`, which yields figures.
BENCHMARKS = [
    "round_trip",
    "throughput",
    "waiting",
    "burst",
    "helpers",
    "runaways",
    "replies",
    "records",
    "memory",
]


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--quick", action="store_true", help="few calls: only see that it works")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"there is no {unknown[0]}; choose from {', '.join(BENCHMARKS)}")

    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} at the start"
    )
    if arguments.quick:
        print("A quick run has too few calls for its figures to count.")
    missed = 0
    for name in arguments.names or BENCHMARKS:
        benchmark = import_module(f"benchmarks.{name}")
        print(f"\n{name}: {benchmark.__doc__.splitlines()[0]}", flush=True)
        with open_rig(quick=arguments.quick) as rig:
            for figure in benchmark.measure(rig):
                print(figure, flush=True)
                missed += figure.missed
    print(f"\nTargets missed: {missed}")
    return 1 if missed and not arguments.quick else 0


if __name__ == "__main__":
    sys.exit(main())
