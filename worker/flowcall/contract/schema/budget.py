"""The work that checking one value may take. It is counted, so a busy machine changes nothing."""

from flowcall.exceptions import CallError

# A unit is roughly 10 ns of CPU.
UNITS_PER_CHECK = 80_000_000
UNITS_PER_STEP = 20


class OverBudgetError(CallError):
    def __init__(self, subject: str) -> None:
        super().__init__(
            "limit_exceeded",
            f"{subject}: checking this value against its schema would take too long; send less, "
            "or simplify the schema's patterns and nested anyOf/oneOf",
        )


class Budget:
    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._left = UNITS_PER_CHECK
        self._paid_for: set[object] = set()

    def spend(self, units: int) -> None:
        self._left -= units
        if self._left < 0:
            raise OverBudgetError(self._subject)

    def spend_once(self, thing: object, units: int) -> None:
        if thing not in self._paid_for:
            self._paid_for.add(thing)
            self.spend(units)
