"""Deterministic work budgets, so that a computation past its limit fails the same way on any machine.

One unit is about one exact multiplication.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf

from msgspec import Struct

from lsqwork.errors import LimitError


class Budget(Struct):
    remaining: float

    def consume(self, units: float) -> None:
        """Subtract `units`, and raise LimitError if that exceeds the budget."""
        self.remaining -= units
        if self.remaining < 0:
            raise LimitError("maths.too-much-work")


_current_budget: ContextVar[Budget | None] = ContextVar("budget", default=None)


@contextmanager
def limit_budget(units: float) -> Iterator[Budget]:
    """Run a block with at most `units` of work, which are also charged to any enclosing budget."""
    outer = _current_budget.get()
    granted = min(units, outer.remaining if outer else inf)
    token = _current_budget.set(budget := Budget(granted))
    try:
        yield budget
    finally:
        _current_budget.reset(token)
        if outer:
            outer.remaining -= granted - max(budget.remaining, 0)
        budget.remaining = inf  # a KeyboardInterrupt can leave a finished budget as the current one


def consume_budget(units: float) -> None:
    """Charge `units` to the current budget, if there is one. Raises LimitError if that exceeds it."""
    if budget := _current_budget.get():
        budget.consume(units)
