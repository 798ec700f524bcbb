"""The design: one pass over a table computes the Gram matrix and keeps the rows that a report needs."""

from collections.abc import Callable, Collection, Iterator, Mapping
from copy import replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from lsqwork import limits
from lsqwork.errors import InputError, LimitError, attach_option
from lsqwork.fitting.column_evaluation import evaluate_column, from_rationals, to_rationals
from lsqwork.fitting.data_source import DataSource, Progress, read_decimal_places
from lsqwork.fitting.design_rows import Observation, Rows
from lsqwork.fitting.formula import Formula, get_column_names
from lsqwork.fitting.gram import Gram
from lsqwork.fitting.model import (
    ColumnEvaluator,
    Indicator,
    Level,
    build_regressors,
    format_model_term,
    get_categorical_column,
)
from lsqwork.fitting.normal_equations import NormalEquations
from lsqwork.fitting.options import Point, parse_number, to_halfwidth
from lsqwork.fitting.weighting import Weighting
from lsqwork.numeric.conversions import RELATIVE_TOLERANCE, from_fraction
from lsqwork.tables import Block, RationalColumn, Table
from lsqwork.terms import Term
lazy from lsqwork.fitting import approximation

EDGE_ROWS = 12  # rows that are always kept at each end of a large table
APPROXIMATION_TOLERANCE = fmpq(1, 2**64)  # far above the error of an approximated value
MAX_TYPED_CELLS = 5_000  # in a table whose cells are read again for their trailing zeros


class Design:
    """X, y and the weights that `formula` makes of `table`. Raises InputError if the data do not fit the formula."""

    def __init__(
        self,
        table: Table,
        formula: Formula,
        weighting: Weighting | None,
        progress: Progress = None,
        levels: dict[str, list[Level]] | None = None,
        may_approximate: bool = False,
        check_size: Callable[[int, int], None] | None = None,
    ) -> None:
        """`levels` are those of the training data, if `table` holds test data.

        With `may_approximate`, the Gram matrix of a large unweighted table may come from `approximate_column`.
        `check_size` receives the numbers of rows and columns before any is evaluated, so that it can refuse quickly.
        """
        self.formula, self.weighting = formula, weighting
        self.weights = format_model_term(weighting.term) if weighting else None
        self.weight_columns = weighting.columns if weighting else []
        factors = dict.fromkeys([*effect for effect in formula.effects])
        categorical = {factor: name for factor in factors if (name := get_categorical_column(factor, table))}
        weight_terms = [weighting.term] if weighting else []
        for term in (formula.response, *weight_terms, *(factor for factor in factors if factor not in categorical)):
            for name in get_column_names(term):
                if not table.is_numeric(name):
                    raise InputError("fitting.text", column=name).with_location(file=table.name)
        used = [*formula.predictors, *get_column_names(formula.response), *self.weight_columns]
        self.table = DataSource(table, list(dict.fromkeys(used)))
        self.levels = self._collect_levels(set(categorical.values()), levels)
        self.regressors = build_regressors(formula.effects, {f: self.levels[name] for f, name in categorical.items()})

        if check_size:
            for row_count in accumulate(map(len, self.table.read_blocks())):
                check_size(row_count, len(self.regressors))
        may_approximate &= table.is_large and not weighting
        self._scan_table(progress, self._list_approximable_terms() if may_approximate else [])
        if self.approximated and not approximation.is_accurate(self.gram, [j + 1 for j in self._approximated_columns]):
            self._scan_table(progress, [])
        self.n: int = self.gram.n
        self.p: int = self.gram.p
        self.units = {name: table.get_unit(name) for name in self.table.numeric_columns}
        is_small = not table.is_large and self.n * len(self.units) <= MAX_TYPED_CELLS
        self.decimal_places = read_decimal_places(table, self.table.numeric_columns) if is_small else {}
        self.dropped_note = table.create_dropped_note(self.dropped_lines) if self.dropped_lines else None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in vars(Design)}  # omit the caches

    @property
    def response(self) -> Term:
        return self.formula.response

    @property
    def has_intercept(self) -> bool:
        return self.formula.has_intercept

    @property
    def tolerance(self) -> fmpq:
        """A residual below this fraction of the response's norm is rounding error."""
        return fmpq(0) if self.exact else APPROXIMATION_TOLERANCE if self.approximated else RELATIVE_TOLERANCE

    @property
    def _column_factors(self) -> list[tuple[Term | Indicator, ...]]:
        return [*(regressor.factors for regressor in self.regressors), (self.response,)]

    @property
    def _approximated_columns(self) -> dict[int, Term]:
        """The term of each approximated column of [X y], by index."""
        return {
            j: term for j, factors in enumerate(self._column_factors) for term in self.approximated if term in factors
        }

    def _list_approximable_terms(self) -> list[Term]:
        """Return the functions that are not factors of a product, whose error would be unbounded."""
        multiplied = {*factors for factors in self._column_factors if len(factors) > 1}
        terms = {*factors for factors in self._column_factors} - multiplied
        return [term for term in terms if isinstance(term, Term) and term.children]

    def _scan_table(self, progress: Progress, approximable: list[Term]) -> None:
        self.exact: bool = True
        self.approximated: set[Term] = set()
        self.dropped_lines: list[int] = []  # line numbers of rows with a missing value
        self.zero_weight_lines: list[int] = []  # line numbers of rows with weight 0
        self.ranges: dict[str, tuple[fmpq, fmpq]] = {}  # of each numeric predictor
        self.retained_rows: list[Rows] = []  # every row, unless the table is large
        self._stride, gram = 1, None
        for rows in self._read_rows(progress, approximable, is_first_pass=True):
            gram = rows.compute_gram() if gram is None else gram + rows.compute_gram()
            self._record_rows(rows)
        if gram is None:
            raise InputError("fitting.no-rows", columns=self.table.columns).with_location(file=self.table.name)
        self.gram: Gram = gram
        self.retained_rows = list(map(self._refine_rows, self.retained_rows))

    def _refine_rows(self, rows: Rows) -> Rows:
        """Recompute the approximated columns at full precision, for a report to display."""
        columns = [*rows.x, rows.y]
        for j, term in self._approximated_columns.items():
            columns[j], _ = evaluate_column(term, rows.inputs, len(rows))
        return replace(rows, x=columns[:-1], y=columns[-1])

    def _collect_levels(self, names: set[str], training: dict[str, list[Level]] | None) -> dict[str, list[Level]]:
        levels: dict[str, set[Any]] = {name: set() for name in self.table.columns if name in names}
        for block in self.table.read_blocks() if names else ():
            for name, seen in levels.items():
                if isinstance(column := block[name], RationalColumn):
                    column = to_rationals(RationalColumn(np.unique(column.integers), column.denominator))
                seen.update(column)
                if len(seen) > limits.LEVELS:
                    raise LimitError("fitting.level-limit", column=name, limit=limits.LEVELS)
        if training is not None:
            for name in training.keys() | levels.keys():
                if unknown := levels.get(name, {"…"}).difference(training.get(name, ())):
                    error = InputError("fitting.test-level", column=name, level=str(min(unknown)))
                    raise error.with_location(file=self.table.name)
            return training
        for name, seen in levels.items():
            if len(seen) == 1:
                raise InputError("fitting.one-level", column=name).with_location(file=self.table.name)
            if not seen:
                raise InputError("fitting.no-rows", columns=self.table.columns).with_location(file=self.table.name)
        return {name: sorted(seen) for name, seen in levels.items()}

    def _read_rows(
        self, progress: Progress = None, approximable: Collection[Term] = (), is_first_pass: bool = False
    ) -> Iterator[Rows]:
        row_count = 0
        for block in self.table.read_blocks(progress):
            if is_first_pass:
                self.dropped_lines += block.dropped_lines.tolist()
            if not len(block):
                continue
            rows = self._evaluate_block(block, approximable)
            if rows.weights is not None and not (positive := rows.weights.integers > 0).all():
                if is_first_pass:
                    self.zero_weight_lines += block.lines[~positive].tolist()
                rows = rows[positive]
            rows.indices[:] = np.arange(row_count, row_count + len(rows))
            row_count += len(rows)
            if len(rows):
                yield rows

    def _evaluate_block(self, block: Block, approximable: Collection[Term]) -> Rows:
        evaluator = ColumnEvaluator(block.columns, block.lines, self.table.name, approximable)
        x, y = list(map(evaluator.evaluate_regressor, self.regressors)), evaluator.evaluate_factor(self.response)
        weights = self.weighting.evaluate(evaluator) if self.weighting else None
        self.approximated |= evaluator.approximated
        return Rows(np.empty(len(block), np.int64), x, y, weights, evaluator.numeric, evaluator.exact)

    def _record_rows(self, rows: Rows) -> None:
        self.exact &= rows.exact
        for name in filter(rows.inputs.__contains__, self.formula.predictors):
            column = rows.inputs[name]
            bounds = [*(fmpq(bound, column.denominator) for bound in column.integer_bounds), *self.ranges.get(name, ())]
            self.ranges[name] = min(bounds), max(bounds)
        if not self.table.is_large:
            self.retained_rows.append(rows)
            return
        last_index, previous_stride = int(rows.indices[-1]), self._stride
        while last_index // self._stride > limits.FIGURE_POINTS:
            self._stride *= 2

        def subsample_rows(chunk: Rows) -> Rows:
            is_edge = (chunk.indices < EDGE_ROWS) | (chunk.indices > last_index - EDGE_ROWS)
            return chunk[np.flatnonzero(is_edge | (chunk.indices & (self._stride - 1) == 0))]

        self.retained_rows = [
            *(self.retained_rows if self._stride == previous_stride else map(subsample_rows, self.retained_rows)),
            subsample_rows(rows),
        ]

    def iterate_rows(self) -> Iterator[Rows]:
        """Yield every row, in blocks. A large table is read again, and raises InputError if it has changed."""
        return self._read_rows() if self.table.is_large else iter(self.retained_rows)

    @cached_property
    def equations(self) -> NormalEquations:
        """XᵀX, for its rank and the dependences among the columns."""
        return NormalEquations(self.gram.xtx, self.exact)

    @cached_property
    def observations(self) -> list[Observation]:
        return [*rows.to_observations() for rows in self.iterate_rows()]

    @cached_property
    def matrix(self) -> fmpq_mat:
        return fmpq_mat([row.x for row in self.observations])

    def get_observations(self, indices: Any) -> list[Observation]:
        """Return those rows at `indices` that were kept. The first and last EDGE_ROWS always are."""
        return [
            *rows[mask].to_observations()
            for rows in self.retained_rows
            if (mask := np.isin(rows.indices, indices)).any()
        ]

    @cached_property
    def sample(self) -> list[Rows]:
        """Evenly spaced rows, few enough to plot."""
        stride = self._stride * -(-self.n // (self._stride * limits.FIGURE_POINTS))
        return [chunk for rows in self.retained_rows if len(chunk := rows[rows.indices % stride == 0])]

    def read_numeric_columns(self) -> dict[str, list[fmpq]]:
        """Read the untransformed values of the model's numeric columns, in the fitted rows."""
        columns: dict[str, list[fmpq]] = {name: [] for name in self.table.numeric_columns}
        for block in self.table.read_blocks():
            mask = ~np.isin(block.lines, self.zero_weight_lines)
            for name, values in columns.items():
                values += to_rationals(block[name][mask])
        return columns

    @attach_option("predict")
    def parse_point(self, point: Point) -> dict[str, Level]:
        """Convert a `--predict` point to a value for each predictor. Raises InputError if one is missing or invalid."""
        predictors = self.formula.predictors
        texts = {self._resolve_predictor(name): text for name, text in point}
        if len(texts) != len(point) or set(texts) not in (set(predictors), {*predictors, *self.weight_columns}):
            raise InputError("fitting.point", example=",".join(f"{name}=…" for name in predictors))
        return {
            name: self._parse_value(name, texts[name]) for name in [*predictors, *self.weight_columns] if name in texts
        }

    def _resolve_predictor(self, name: str) -> str:
        predictors = self.formula.predictors
        if len(predictors) == 1 and (not name or (name == "x" and not self.table.has_x)):
            return predictors[0]
        return name and self.table.resolve_column(name)

    def _parse_value(self, name: str, text: str) -> Level:
        value: Level = text
        if name in self.table.numeric_columns:
            value = from_fraction(parse_number(text, f"--predict {name}"))
        elif text not in self.levels[name]:
            value = next((level for level in self.levels[name] if to_halfwidth(level) == to_halfwidth(text)), text)
        if name in self.levels and value not in self.levels[name]:
            raise InputError("fitting.level", column=name, level=text, levels=list(map(str, self.levels[name])))
        return value

    def compute_design_rows(self, points: Mapping[str, list[Level]]) -> tuple[list[list[fmpq]], bool]:
        """Return the rows of X for new values of the predictors, and whether they are exact."""
        data: dict[str, RationalColumn | list[str]] = {
            name: from_rationals(values) if name in self.table.numeric_columns else values
            for name, values in points.items()
        }
        evaluator = ColumnEvaluator(data, [None] * max(map(len, points.values()), default=1))
        x = [to_rationals(evaluator.evaluate_regressor(regressor)) for regressor in self.regressors]
        return list(map(list, zip(*x))), evaluator.exact

    def compute_weight(self, point: Mapping[str, Level]) -> tuple[fmpq | None, bool]:
        """Return the weight of a new observation, and whether it is exact. It is None if `point` lacks a column."""
        if not self.weighting or not set(self.weight_columns) <= set(point):
            return None, True
        evaluator = ColumnEvaluator({name: from_rationals([point[name]]) for name in self.weight_columns}, [None])
        return to_rationals(self.weighting.evaluate(evaluator))[0], evaluator.exact
