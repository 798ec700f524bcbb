"""F tests of a least-squares fit: against a nested model, and for lack of fit."""

from typing import NamedTuple

from flint import fmpq
from msgspec.structs import replace

from lsqwork import limits
from lsqwork.errors import InputError
from lsqwork.fitting.design import Design
from lsqwork.fitting.design_rows import Observation
from lsqwork.fitting.distributions import compute_f_p_value
from lsqwork.fitting.fit import Fit, FitKind
from lsqwork.fitting.formula import Formula
from lsqwork.fitting.model import format_model_term
from lsqwork.fitting.options import ModelOptions
from lsqwork.numeric.conversions import Real
from lsqwork.tables import Table


class FTest(NamedTuple):
    """A sum of squares, tested against an error sum of squares. There is no statistic if that is 0."""

    sum_of_squares: fmpq
    degrees_of_freedom: int
    error_ss: fmpq
    error_degrees_of_freedom: int
    statistic: fmpq | None

    @property
    def p_value(self) -> Real | None:
        if self.statistic is None:
            return None
        return compute_f_p_value(self.statistic, self.degrees_of_freedom, self.error_degrees_of_freedom)


def fit_nested_model(table: Table, fit: Fit, formula: Formula) -> Fit:
    """Fit `formula` to the rows of `fit`. Raises InputError unless its columns span a proper subspace of the fit's."""
    full, weighting = fit.design.formula, fit.design.weighting
    if formula.response != full.response:
        raise InputError("fitting.compare-response", response=format_model_term(full.response))

    def fit_formula(model: Formula) -> Fit:
        design = Design(table, replace(model, retained_columns=tuple(full.predictors)), weighting)
        return Fit(design, ModelOptions(), fmpq(0))

    effects = sorted(dict.fromkeys([*full.effects, *formula.effects]), key=bool)
    nested, union = fit_formula(formula), fit_formula(Formula(full.response, tuple(effects)))
    if union.rank > fit.rank or union.design.n != fit.design.n:
        raise InputError("fitting.compare-larger" if union.rank == nested.rank > fit.rank else "fitting.not-nested")
    if nested.rank == fit.rank:
        raise InputError("fitting.compare-same")
    return nested


def compute_partial_f(fit: Fit, nested: Fit) -> FTest:
    count = fit.rank - nested.rank
    extra = fit.remove_rounding_error(fit.evaluate_statistic("extra_ss", RSS_0=nested.rss))
    statistic = fit.evaluate_statistic("partial_f", Delta=extra, q=fmpq(count)) if fit.rss else None
    return FTest(extra, count, fit.rss, fit.degrees_of_freedom, statistic)


def compute_lack_of_fit(fit: Fit) -> tuple[FTest, list[fmpq]] | None:
    """Return the test and, for each row, the mean response of the rows with the same predictors.

    Returns None if no row repeats, if the model fits every mean, or if the data are too large.
    """
    design = fit.design
    if fit.kind != FitKind.ORDINARY or design.n * design.p > limits.HELD_OUT_CELLS:
        return None
    groups: dict[tuple[fmpq, ...], list[Observation]] = {}
    for row in design.observations:
        groups.setdefault(tuple(row.x), []).append(row)
    if not fit.rank < len(groups) < design.n:
        return None
    means = {x: sum(r.weight * r.y for r in rows) / sum(r.weight for r in rows) for x, rows in groups.items()}
    pure = sum(row.weight * (row.y - means[x]) ** 2 for x, rows in groups.items() for row in rows)
    lack = fit.remove_rounding_error(fit.evaluate_statistic("lack_of_fit_ss", SSPE=pure))
    values = {"SSLF": lack, "SSPE": pure, "c": fmpq(len(groups))}
    statistic = fit.evaluate_statistic("lack_of_fit_f", **values) if pure else None
    test = FTest(lack, len(groups) - fit.rank, pure, design.n - len(groups), statistic)
    return test, [means[tuple(row.x)] for row in design.observations]
