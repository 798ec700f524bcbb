"""The function that generated simulated data, sampled for the figures."""

from flint import fmpq

from lsqwork.errors import InputError
from lsqwork.fitting.column_evaluation import from_rationals, to_rationals
from lsqwork.fitting.design import Design
from lsqwork.fitting.formula import get_column_names, parse_expression
from lsqwork.fitting.model import ColumnEvaluator
from lsqwork.tables import Table

INTERVAL_COUNT = 120


def sample_true_curve(table: Table, design: Design, text: str) -> list[tuple[fmpq, fmpq]]:
    """Return points of the expression `text` over the range of the predictor.

    Raises InputError unless `design` has one numeric predictor, and `text` is a function of it on that range.
    """
    term = parse_expression(text, table.variables, table.resolve_column)
    if design.levels or len(design.ranges) != 1 or not set(get_column_names(term)) <= set(design.ranges):
        raise InputError("fitting.true-curve")
    [(name, (low, high))] = design.ranges.items()
    x = [low + (high - low) * k / INTERVAL_COUNT for k in range(INTERVAL_COUNT + 1)]
    evaluator = ColumnEvaluator({name: from_rationals(x)}, [None] * len(x))
    return list(zip(x, to_rationals(evaluator.evaluate_factor(term))))
