"""A measured figure with its target, and a way to take figures that can be compared."""

import time
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from itertools import chain
from statistics import median
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Figure:
    label: str
    value: float
    unit: str
    _: KW_ONLY
    at_most: float | None = None
    at_least: float | None = None
    aim: float | None = None
    """A hope of at most this much, or with `at_least`, of at least. Missing it fails no run."""

    @property
    def judged(self) -> bool:
        return any(bound is not None for bound in (self.at_most, self.at_least, self.aim))

    @property
    def missed(self) -> bool:
        too_high = self.at_most is not None and self.value > self.at_most
        return too_high or (self.at_least is not None and self.value < self.at_least)

    def __str__(self) -> str:
        line = f"  {self.label:<52}{self.value:>9.{2 if self.value < 100 else 0}f} {self.unit:<8}"
        bounds = {"at most": self.at_most, "at least": self.at_least}
        if target := [f"{words} {bound:g}" for words, bound in bounds.items() if bound is not None]:
            line += f" target {', '.join(target)}: {'MISSED' if self.missed else 'met'}"
        if self.aim is not None:
            is_reached = self.value <= self.aim if self.at_least is None else self.value >= self.aim
            verdict = "reached" if is_reached else "not reached"
            line += f"{';' if target else ''} aim {self.aim:g}: {verdict}"
        return line.rstrip()


def interleaved(trials: Mapping[str, Callable[[], T]], rounds: int) -> dict[str, list[T]]:
    """Runs the trials in turn, starting each round with the next, so that noise hits all alike."""
    names = list(trials)
    samples: dict[str, list[T]] = {name: [] for name in names}
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(trials[name]())
    return samples


def medians_of(turns: Mapping[str, Callable[[], list[float]]], rounds: int) -> dict[str, float]:
    """Interleaves turns that each give several times, and gives each contender's median."""
    return {name: median(chain(*times)) for name, times in interleaved(turns, rounds).items()}


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000
