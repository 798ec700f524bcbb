"""A formula bound to a table: the columns of the design matrix, and their values in given rows."""

import re
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from functools import reduce
from itertools import combinations, product
from math import prod
from typing import Any

import numpy as np
from flint import fmpq
from msgspec import Struct

from lsqwork import limits
from lsqwork.errors import InputError, LimitError
from lsqwork.fitting.column_evaluation import UndefinedRowError, evaluate_column, make_constant, multiply_columns
from lsqwork.fitting.formula import CATEGORY, Effect, get_column_names
from lsqwork.notation import format_term
from lsqwork.tables import RationalColumn, Table
from lsqwork.terms import Call, Symbol, Term, make_label, make_product
lazy from lsqwork.fitting.approximation import approximate_column

type Level = str | fmpq
type _Coding = dict[Term, bool]  # for each categorical factor of a block of columns, whether it keeps its first level


class Indicator(Struct, frozen=True):
    """1 where `column` equals `level`, and 0 elsewhere."""

    column: str
    level: Level


class Regressor(Struct, frozen=True):
    """One column of the design matrix: the product of its factors. The intercept has none."""

    factors: tuple[Term | Indicator, ...]

    @property
    def term(self) -> Term:
        return make_product(map(_to_term, self.factors))

    @property
    def name(self) -> str:
        return ":".join(format_model_term(_to_term(factor)) for factor in self.factors) or "intercept"


def _to_term(factor: Term | Indicator) -> Term:
    return make_label(f"{factor.column}[{factor.level}]") if isinstance(factor, Indicator) else factor


def format_model_term(term: Term) -> str:
    """Format `term` in formula syntax, with backticks only where a name inside an expression needs them."""
    return term.name[1:-1] if isinstance(term, Symbol) else re.sub(r"`(\w+)`", r"\1", format_term(term, "plain"))


def get_categorical_column(factor: Term, table: Table) -> str | None:
    """Return the column whose levels `factor` stands for, or None if the factor is numeric."""
    match factor:
        case Call(function, Symbol(name)) if function == CATEGORY:
            return name[1:-1]
        case Symbol(name) if not table.is_numeric(name[1:-1]):
            return name[1:-1]
    return None


def build_regressors(effects: Sequence[Effect], levels: Mapping[Term, Sequence[Level]]) -> list[Regressor]:
    """Expand `effects` into columns, coding each factor in `levels` so that no column is structurally redundant."""
    spanned: set[frozenset[Term]] = set()
    codings = {effect: _choose_codings(effect, levels, spanned) for effect in sorted(effects, key=len)}
    regressors: list[Regressor] = []
    for effect in effects:
        for coding in codings[effect]:
            indicators: dict[Term, list[Term | Indicator]] = {
                factor: [Indicator(get_column_names(factor)[0], level) for level in levels[factor][not is_full :]]
                for factor, is_full in coding.items()
            }
            choices = [indicators.get(f, [f]) for f in effect if f in coding or f not in levels]
            regressors += map(Regressor, product(*choices))
            _check_coefficient_count(len(regressors))
    return regressors


def _choose_codings(
    effect: Effect, levels: Mapping[Term, Sequence[Level]], spanned: set[frozenset[Term]]
) -> list[_Coding]:
    """Code the margins of `effect` that are not yet in `spanned`, and add them to it.

    An effect spans one block of baseline contrasts for each subset of its categorical factors. Two blocks that
    differ by one factor are equivalent to a single block in which that factor keeps all of its levels.
    """
    categorical = [factor for factor in effect if factor in levels]
    _check_coefficient_count(prod(len(levels[factor]) for factor in categorical))
    codings: list[_Coding] = []
    for subset in (*combinations(categorical, size) for size in range(len(categorical) + 1)):
        if (margin := frozenset(effect).difference(categorical).union(subset)) not in spanned:
            spanned.add(margin)
            codings.append(dict.fromkeys(subset, False))
    for factor in reversed(categorical):
        for coding in [coding for coding in codings if factor not in coding]:
            if (extended := coding | {factor: False}) in codings:
                codings[codings.index(extended)][factor] = True
                codings.remove(coding)
    return codings


def _check_coefficient_count(count: int) -> None:
    if count > limits.COEFFICIENTS:
        raise LimitError("fitting.coefficient-limit", limit=limits.COEFFICIENTS)


class ColumnEvaluator:
    """Evaluates factors and regressors on a block of rows, each factor once. `lines` and `file` locate errors."""

    def __init__(
        self,
        data: Mapping[str, RationalColumn | list[str]],
        lines: Any,
        file: str | None = None,
        approximable: Collection[Term] = (),
    ) -> None:
        self.data, self.lines, self.file, self._approximable = data, lines, file, approximable
        self.approximated: set[Term] = set()  # the terms in `approximable` that were not computed at full precision
        self.numeric = {name: column for name, column in data.items() if isinstance(column, RationalColumn)}
        self.exact = True
        self._cache: dict[Term | Indicator, RationalColumn] = {}

    def evaluate_regressor(self, regressor: Regressor) -> RationalColumn:
        factors = list(map(self.evaluate_factor, regressor.factors))
        try:
            return reduce(multiply_columns, factors) if factors else make_constant(1, len(self.lines))
        except UndefinedRowError as error:
            raise self._convert_error(regressor.term, error) from None

    def evaluate_factor(self, factor: Term | Indicator) -> RationalColumn:
        if factor not in self._cache:
            column = self._evaluate_indicator(factor) if isinstance(factor, Indicator) else self._evaluate_term(factor)
            self._cache[factor] = column
        return self._cache[factor]

    def _evaluate_indicator(self, indicator: Indicator) -> RationalColumn:
        column, level = self.data[indicator.column], indicator.level
        if isinstance(column, list):
            return RationalColumn((np.array(column, object) == level).astype(np.int64))
        scaled = fmpq(column.denominator) * level
        return RationalColumn(((column.integers == int(scaled.p)) & (scaled.q == 1)).astype(np.int64))

    def _evaluate_term(self, term: Term) -> RationalColumn:
        if term in self._approximable and (column := approximate_column(term, self.numeric)):
            self.approximated.add(term)
            self.exact = False
            return column
        try:
            column, exact = evaluate_column(term, self.numeric, len(self.lines))
        except UndefinedRowError as error:
            raise self._convert_error(term, error) from None
        self.exact &= exact
        return column

    def _convert_error(self, term: Term, error: UndefinedRowError) -> InputError:
        kind, key = (LimitError, "fitting.too-large") if error.is_overflow else (InputError, "fitting.undefined")
        row = {n: self.numeric[n].to_fractions()[error.row_index] for n in get_column_names(term) if n in self.numeric}
        values = [f"{name} = {Decimal(value.numerator) / value.denominator:.6g}" for name, value in row.items()]
        line = self.lines[error.row_index]
        return kind(key, term=format_model_term(term), values=values).with_location(
            file=self.file, line=line and int(line)
        )
