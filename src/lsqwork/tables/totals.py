"""Detection of summary rows by their labels and values, in one streaming pass over the whole table."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import groupby, pairwise
from operator import add
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from lsqwork.errors import InputError, LimitError
from lsqwork.tables.batches import Batch
from lsqwork.tables.cells import WORD, classify_cells, parse_number, truncate_text
from lsqwork.tables.column_conversion import EncodedColumn, RawColumn, to_cells
from lsqwork.tables.detection.body import Body, SkippedRow, find_summary_label
from lsqwork.tables.detection.dialect import Row
from lsqwork.tables.detection.summary_labels import SUBTOTAL, UNAMBIGUOUS, Statistic, classify_label
from lsqwork.tables.options import ReadOptions

type Floats = NDArray[np.float64]

_MAX_COLUMNS = 8  # numeric columns compared
_MAX_TESTED_ROWS = 20  # per label; its other rows follow the majority
_NEIGHBOR_COUNT = 20


class _Aggregate(Struct, frozen=True):
    """Per-column statistics of a set of rows."""

    sums: Floats  # of the powers 0, 1 and 2
    minimum: Floats
    maximum: Floats

    @classmethod
    def from_values(cls, values: Floats) -> _Aggregate:
        sums = np.array([np.isfinite(values).sum(axis=0), np.nansum(values, axis=0), np.nansum(values**2, axis=0)])
        return cls(sums, np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf))

    def __add__(self, other: _Aggregate) -> _Aggregate:
        minimum, maximum = np.fmin(self.minimum, other.minimum), np.fmax(self.maximum, other.maximum)
        return _Aggregate(self.sums + other.sums, minimum, maximum)

    def compute(self, statistic: Statistic) -> list[Floats]:
        """Return the values of `statistic` under each of its conventions."""
        count, total, squares = self.sums
        variances = [(squares - total**2 / count) / (count - ddof) for ddof in (0, 1)]
        return {
            Statistic.TOTAL: [total, total / count],  # an "All" row often holds means
            Statistic.MEAN: [total / count],
            Statistic.STANDARD_DEVIATION: list(np.sqrt(variances)),
            Statistic.VARIANCE: variances,
            Statistic.MINIMUM: [self.minimum],
            Statistic.MAXIMUM: [self.maximum],
            Statistic.COUNT: [count],
            Statistic.OTHER: [],
        }[statistic]


class _Candidate(Struct):
    """A row whose label names a statistic."""

    row: Row
    label: str
    statistic: Statistic
    aggregate: _Aggregate
    is_after_blank_line: bool
    is_summary: bool = False


class _Scan(NamedTuple):
    summary_lines: frozenset[int]
    data: _Aggregate  # of all other rows


class SummaryFilter:
    """Removes summary rows from batches. The table is scanned only if a batch has a row that may be one."""

    def __init__(self, body: Body, read_batches: Callable[[], Iterable[Batch]], options: ReadOptions) -> None:
        self.edge_lines: frozenset[int] = frozenset()  # a first or last row that is a total by its values alone
        self._body, self._read_batches, self._has_explicit_range = body, read_batches, options.rows is not None
        self._columns = body.numeric_columns[-_MAX_COLUMNS:]
        self._lock = threading.Lock()
        self._scan: _Scan | None = None

    def apply(self, batch: Batch, *, is_first: bool = False, is_last: bool = False) -> Batch:
        """Return `batch` without its summary rows. Raises InputError if a row may be either a summary or data."""
        with np.errstate(all="ignore"):
            unlabeled = [row for row in batch.rows if not find_summary_label(row)]
            lines = self._get_scan().summary_lines if len(unlabeled) < len(batch.rows) else frozenset()
            for is_edge, rows in (is_last, unlabeled[::-1]), (is_first, unlabeled):
                if is_edge and len(rows) > 2 and not self._has_explicit_range and self._is_total_by_value(rows):
                    self.edge_lines |= {rows[0].line}
        lines |= self.edge_lines
        if not (skipped := [SkippedRow.from_row("total", row) for row in batch.rows if row.line in lines]):
            return batch
        return Batch.from_rows([row for row in batch.rows if row.line not in lines], [*batch.skipped, *skipped])

    def _is_total_by_value(self, rows: Sequence[Row]) -> bool:
        """Whether `rows[0]`, the first or last row of the table, is the sum of all other rows."""
        row, *neighbors = rows[: _NEIGHBOR_COUNT + 1]
        values, tolerances = self._parse_row(row)
        others = np.array([self._parse_row(other)[0] for other in neighbors])
        lacks_label = any(
            not cell and all(other.cells[j] for other in neighbors) for j, cell in enumerate(row.cells[:2])
        )
        is_outlier = (abs(values) > 1.5 * np.fmax.reduce(abs(others))).any()
        if not (is_filled := np.isfinite(values)).any() or not (lacks_label or is_outlier):
            return False
        counts, totals, _ = self._get_scan().data.sums
        if not (abs(totals - 2 * values) <= tolerances)[is_filled].all() or not values[is_filled].any():
            return False
        row_count, column_count = int(counts.max()) - 1, int(is_filled.sum())
        is_first = row.line < neighbors[0].line
        min_cell_count = 6 if is_first else 10  # in ascending data, the last row can be a sum by coincidence
        if lacks_label or (
            WORD in classify_cells(row.cells) and column_count > 1 and row_count * column_count >= min_cell_count
        ):
            return True
        if row_count >= 4 and (column_count > 1 or row_count >= 10):
            raise _create_ambiguity_error("bare-total", row, is_first=is_first)
        return False

    def _get_scan(self) -> _Scan:
        with self._lock:
            if self._scan is None:
                items = list(self._read_items())
                self._classify_candidates(items)
                lines = frozenset(item.row.line for item in items if isinstance(item, _Candidate) and item.is_summary)
                data = [_get_aggregate(i) for i in items if not (isinstance(i, _Candidate) and i.is_summary)]
                self._scan = _Scan(lines, reduce(add, data, self._create_empty_aggregate()))
            return self._scan

    def _read_items(self) -> Iterator[_Aggregate | _Candidate]:
        """Yield the candidates, and an aggregate for each run of rows between them."""
        for batch in self._read_batches():
            values, start = np.column_stack([_to_floats(batch.get_column(j)) for j in self._columns]), 0
            for index, row in enumerate(batch.rows):
                if (label := find_summary_label(row)) and (statistic := classify_label(label)):
                    if start < index:
                        yield _Aggregate.from_values(values[start:index])
                    is_apart = index > 0 and row.line > batch.rows[index - 1].line + self._body.line_step
                    start = index + 1
                    yield _Candidate(row, label, statistic, _Aggregate.from_values(values[index:start]), is_apart)
            if start < len(values):
                yield _Aggregate.from_values(values[start:])

    def _classify_candidates(self, items: list[_Aggregate | _Candidate]) -> None:
        """Set `is_summary` on each candidate."""
        candidates = [item for item in items if isinstance(item, _Candidate)]
        label_counts = Counter(candidate.label for candidate in candidates)
        matched = self._match_values(items, label_counts) | self._match_values(items[::-1], label_counts)
        runs = [[*run] for _, run in groupby(items, type)]
        for run in runs:  # a median, say, belongs to the verified rows next to it
            for pair in pairwise(item for item in run if isinstance(item, _Candidate)):
                for verified, other in pair, pair[::-1]:
                    may_follow = run is runs[-1] or other.statistic is Statistic.OTHER
                    is_plausible = (may_follow and other is pair[1]) or UNAMBIGUOUS.search(other.label)
                    if verified.row.line in matched and verified.label != other.label and is_plausible:
                        matched.add(other.row.line)
        match_counts = Counter(candidate.label for candidate in candidates if candidate.row.line in matched)
        data = reduce(add, (item for item in items if isinstance(item, _Aggregate)), self._create_empty_aggregate())
        has_categories = any(a.label == b.label and b.row.line == a.row.line + 1 for a, b in pairwise(candidates))
        mixed_columns = {j for j, count in zip(self._columns, data.sums[0]) if count < 0.9 * data.sums[0].max()}
        number_columns = set(self._body.numeric_columns) - mixed_columns
        for candidate in candidates:
            label, is_unique = candidate.label, label_counts[candidate.label] == 1
            candidate.is_summary = bool(
                2 * match_counts[label] > min(label_counts[label], _MAX_TESTED_ROWS)
                or (candidate.row.cells.index(label) in number_columns and not has_categories)
                or (is_unique and candidate.statistic is Statistic.TOTAL and UNAMBIGUOUS.search(label))
                or SUBTOTAL.search(label)
            )
        for run in (runs[0], runs[-1]) if len(runs) > 1 else ():
            for item in run:
                if isinstance(item, _Candidate) and not item.is_summary and label_counts[item.label] == 1:
                    item.is_summary = self._is_unverified_summary(item, data, is_first=run is runs[0])

    def _is_unverified_summary(self, candidate: _Candidate, data: _Aggregate, *, is_first: bool) -> bool:
        """Classify a row at either end of the table whose label is unique and whose values match no statistic."""
        if candidate.is_after_blank_line or UNAMBIGUOUS.search(candidate.label):
            return True
        if candidate.statistic is Statistic.TOTAL:
            values = candidate.aggregate.maximum
            if ((values >= 0.9 * data.sums[1]) & (values > data.maximum)).any():  # the table lists only some parts
                return True
        elif candidate.statistic is not Statistic.MEAN or data.sums[0].max() < 10:
            return False
        if not self._has_explicit_range:
            raise _create_ambiguity_error("summary-or-data", candidate.row, is_first=is_first, label=candidate.label)
        return False

    def _match_values(self, items: list[_Aggregate | _Candidate], label_counts: Counter[str]) -> set[int]:
        """Return the lines of the candidates that summarize the rows before them in `items`."""
        empty = self._create_empty_aggregate()
        # The current group and all rows so far, each without and with the candidates that seem to be data
        scopes, is_group_closed = [empty] * 4, False
        lines, tested_counts, match_counts = set[int](), Counter[str](), Counter[str]()
        for item in items:
            if isinstance(item, _Aggregate):
                scopes = [scope + item for scope in ([empty, empty, *scopes[2:]] if is_group_closed else scopes)]
                is_group_closed = False
                continue
            if tested_counts[item.label] < _MAX_TESTED_ROWS:
                tested_counts[item.label] += 1
                may_be_name = len(label_counts) == label_counts[item.label] == 1 and len(item.label) <= 3
                is_match = any(self._is_match(item, scope, needs_two_columns=may_be_name) for scope in scopes)
                match_counts[item.label] += is_match
            else:
                is_match = 2 * match_counts[item.label] > _MAX_TESTED_ROWS
            if is_match:
                lines.add(item.row.line)
                is_group_closed = True
            else:
                scopes[1::2] = [scope + item.aggregate for scope in scopes[1::2]]
        return lines

    def _is_match(self, candidate: _Candidate, scope: _Aggregate, *, needs_two_columns: bool) -> bool:
        values, tolerances = self._parse_row(candidate.row)
        is_filled = np.isfinite(values) & (scope.sums[0] > 0)
        matches = [abs(expected - values) <= tolerances for expected in scope.compute(candidate.statistic)]
        if not matches or not is_filled.any():
            return False
        if scope.sums[0].max() == 1:
            return bool(is_filled.sum() > 1 and matches[0][is_filled].all())
        is_informative = is_filled & (scope.minimum < scope.maximum)  # a constant column equals its own mean
        if candidate.statistic is Statistic.TOTAL and matches[0][is_informative].any():
            return True
        match_count = np.any(matches, axis=0)[is_informative].sum()
        is_weak = needs_two_columns and candidate.statistic is Statistic.MAXIMUM and candidate.label.isascii()
        return bool(2 * match_count > is_informative.sum() and match_count > is_weak)

    def _parse_row(self, row: Row) -> tuple[Floats, Floats]:
        """Return the values of the compared columns, and their rounding tolerances."""
        values, last_digits = np.array([_parse_float(row.cells[j]) for j in self._columns]).T
        return values, last_digits / 2 + abs(values) * 1e-10

    def _create_empty_aggregate(self) -> _Aggregate:
        return _Aggregate.from_values(np.empty((0, len(self._columns))))


def _get_aggregate(item: _Aggregate | _Candidate) -> _Aggregate:
    return item.aggregate if isinstance(item, _Candidate) else item


def _create_ambiguity_error(key: str, row: Row, *, is_first: bool, label: str = "") -> InputError:
    without, including = (f"{row.line + 1}-", f"{row.line}-") if is_first else (f"1-{row.line - 1}", f"1-{row.line}")
    values = {"label": truncate_text(label), "without": without, "including": including}
    error = InputError(f"tables.row.{key}", before=row.line - 1, line=row.line, **values)
    return error.with_option("rows").with_location(line=row.line)


def _parse_float(cell: str) -> tuple[float, float]:
    """Return the approximate value of `cell` and of one unit in its last digit, or NaNs."""
    with suppress(LimitError, OverflowError):
        if number := parse_number(cell, ".") or parse_number(cell, ","):
            return number.integer * 10.0**-number.places, 10.0**-number.places
    return np.nan, np.nan


def _to_floats(raw: RawColumn) -> Floats:
    if not isinstance(raw, EncodedColumn) or not (decimals := raw.decimals):
        return np.array([_parse_float(cell)[0] for cell in to_cells(raw)])
    values = decimals.signs * (decimals.digits * 10.0 ** -decimals.places.astype(np.float64))
    values[~decimals.is_valid] = [_parse_float(cell)[0] for cell in raw.decode(~decimals.is_valid)]
    return values
