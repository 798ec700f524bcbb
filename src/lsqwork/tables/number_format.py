"""The type of a column and the format of its numbers: decimal separator, unit and missing values."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from msgspec import Struct

from lsqwork import limits
from lsqwork.errors import InputError
from lsqwork.i18n import Message
from lsqwork.tables import cells
from lsqwork.tables.cells import BLANK, CURRENCY, MALFORMED, MISSING, NUMBER, WORD, classify_cell, truncate_text
from lsqwork.tables.rational_column import Lines

_FRACTION = re.compile(rf"([-+]?[0-9]{{1,{limits.DIGITS}}}) ?/ ?([1-9][0-9]{{0,{limits.DIGITS}}})")
_DATE = re.compile(cells.ERA + r"|\d+(?:[-/:]|\.\d+\.|[年月時]|[- ][A-Za-z]{3}[- ])\d")
_UNCERTAINTY = re.compile(r"\d ?(?:±|\+/?-) ?\.?\d")
_OPTIONAL_UNITS = frozenset([*CURRENCY, "円", "年", "年度", "月"])  # printed tables give these on the first row only
_SEPARATOR = re.compile("[.,．，]")
_MAX_DISTINCT = 5_000  # distinct cells retained per cell type


class NumberLocale(Struct, frozen=True):
    """The table-wide conventions for numbers."""

    decimal_separator: str | None = None  # set by the user
    delimiter: str = ""
    is_japanese: bool = False  # Japanese official statistics write x for a suppressed value


class ColumnStyle(Struct):
    """Parses the cells of one numeric column, and collects notes for the report."""

    column: str
    decimal_separator: str = "."  # empty if undetermined, so that a cell with a separator is an error
    unit: str = ""
    is_x_missing: bool = False
    allows_fractions: bool = False
    has_minus_signs: bool = False  # if so, brackets do not mean a negative number
    notes: dict[str, Message] = {}

    def parse_ratio(self, cell: str) -> tuple[int, int] | None:
        """Return the numerator and denominator of `cell`, or None if it is missing. Raises InputError if invalid."""
        if not self.decimal_separator and _SEPARATOR.search(cell) and classify_cell(cell) == NUMBER:
            raise self._create_error("ambiguous", cell)
        if number := cells.parse_number(cell, self.decimal_separator or "."):
            integer, places, unit, is_bracketed, has_footnote = number
            if unit or self.unit or is_bracketed or has_footnote:
                self._check_affixes(cell, number)
            return (integer, 10**places) if places >= 0 else (integer * 10**-places, 1)
        if cell == cells.UNCALCULATED:
            raise InputError("tables.workbook.uncalculated")
        if classify_cell(cell) in (BLANK, MISSING) or (self.is_x_missing and cells.normalize_cell(cell) in ("x", "X")):
            return None
        if self.allows_fractions and (match := _FRACTION.fullmatch(cells.normalize_cell(cell))):
            return int(match[1]), int(match[2])
        key = "mixed-marks" if classify_cell(cell) == NUMBER else "uncertainty" if _UNCERTAINTY.search(cell) else "typo"
        raise self._create_error(key, cell)

    def _check_affixes(self, cell: str, number: cells.ParsedNumber) -> None:
        """Accept a unit, brackets or a footnote mark only if it cannot change the value's meaning."""
        may_omit_unit = not number.unit and (self.unit in _OPTIONAL_UNITS or not number.integer)
        if number.unit != self.unit and not may_omit_unit:
            raise self._create_error("mixed-units" if self.unit else "typo", cell)
        if number.is_bracketed and self.has_minus_signs:
            raise self._create_error("typo", cell)
        for key, affix in ("unit", number.unit), ("bracketed", number.is_bracketed), ("flagged", number.has_footnote):
            if affix and key not in self.notes:
                text = truncate_text(cell)
                self.notes[key] = Message(f"tables.note.{key}", column=self.column, cell=text, unit=self.unit)

    def _create_error(self, key: str, cell: str) -> InputError:
        error = InputError(f"tables.cell.{key}", column=self.column, cell=truncate_text(cell), unit=self.unit)
        return error.with_option("decimal" if key in ("ambiguous", "mixed-marks") else None)


class ColumnProfile:
    """Bounded statistics of a column's cells. They do not depend on how the rows are split into batches."""

    def __init__(self) -> None:
        self.type_counts = Counter[str]()
        self.distinct_cells = defaultdict[str, set[str]](set)  # by cell type
        self.separator_counts = Counter[str]()  # cells that are numbers with only this decimal separator
        self.ambiguous_separators = set[str]()  # in cells such as 1,228
        self.unit_counts = Counter[str]()
        self.has_minus_signs = False
        self.uncertainty_count = 0
        self.first_malformed: tuple[str, int] | None = None  # cell and line

    def update(self, column: Sequence[str], lines: Lines) -> ColumnProfile:
        """Add the cells of one batch, and return this profile."""
        counts = Counter(column)
        for group in cells.group_by_pattern(counts):
            cell, count = group[0], sum(map(counts.__getitem__, group))
            self.type_counts[cell_type := classify_cell(cell)] += count
            if len(self.distinct_cells[cell_type]) < _MAX_DISTINCT:
                self.distinct_cells[cell_type].update(group)
            if cell_type == MALFORMED:
                self.uncertainty_count += count * bool(_UNCERTAINTY.search(cell))
                self.first_malformed = self.first_malformed or (cell, int(lines[column.index(cell)]))
            elif cell_type == NUMBER:
                self.unit_counts[cells.get_unit(cell)] += count
                self.has_minus_signs |= cell.startswith(("-", "−"))
                if len(separators := cells.get_decimal_separators(cell)) == 1:
                    self.separator_counts[separators] += count
                elif match := _SEPARATOR.search(cell):
                    self.ambiguous_separators.add(cells.normalize_cell(match[0]))
        return self

    @property
    def is_empty(self) -> bool:
        return all(distinct <= cells.MISSING_VALUES for distinct in self.distinct_cells.values())

    @property
    def is_numeric(self) -> bool:
        """Whether the column is intended as numbers. A few typos do not make it text."""
        counts, count_distinct = self.type_counts, self._count_distinct
        if (
            cells.UNCALCULATED in self.distinct_cells[MISSING]
            or 2 * self.uncertainty_count > counts[WORD] + counts[MALFORMED]
        ):
            return True
        if not counts[NUMBER]:
            missing_markers = (self.distinct_cells[MISSING] | self.distinct_cells[BLANK]) - cells.MISSING_VALUES
            return not counts[WORD] and not counts[MALFORMED] and len(missing_markers) <= 1
        # Varied numbers beside one word such as "absent" are numbers, however often the word occurs.
        is_varied = count_distinct(NUMBER) > count_distinct(WORD, MALFORMED)
        return is_varied or counts[NUMBER] >= counts[WORD] + counts[MALFORMED] / 2

    def check_levels(self, name: str) -> None:
        """Raise InputError if this text column holds dates, or numbers in an unsupported format."""
        filled_count = sum(self.type_counts[cell_type] for cell_type in (NUMBER, MALFORMED, WORD))
        distinct_count = self._count_distinct(NUMBER, MALFORMED, WORD)
        is_varied = distinct_count >= _MAX_DISTINCT or 3 * distinct_count > 2 * filled_count
        if self.first_malformed and is_varied and 2 * self.type_counts[MALFORMED] > filled_count:
            raise create_malformed_error(name, *self.first_malformed)

    def _count_distinct(self, *cell_types: str) -> int:
        return sum(min(len(self.distinct_cells[cell_type]), _MAX_DISTINCT) for cell_type in cell_types)


def create_malformed_error(column: str, cell: str, line: int) -> InputError:
    """Return the error for a column of values that resemble numbers but cannot be parsed."""
    key = (
        "uncertainty" if _UNCERTAINTY.search(cell) else "dates" if _DATE.match(cells.normalize_cell(cell)) else "unread"
    )
    return InputError(f"tables.cell.{key}", column=column, cell=truncate_text(cell)).with_location(line=line)


def infer_style(
    name: str,
    profile: ColumnProfile,
    get_table_profiles: Callable[[], Sequence[ColumnProfile]],
    locale: NumberLocale,
    *,
    is_complete: bool = True,
) -> ColumnStyle:
    """Return the style of a numeric column. The other columns are consulted only if its own cells are ambiguous.

    Unless the profiles are complete, the style rejects every cell whose value later rows could change.
    """
    units = profile.unit_counts
    unit = max(units, key=lambda unit: (unit in _OPTIONAL_UNITS, units[unit], unit), default="")
    separator = locale.decimal_separator or _infer_separator(profile, get_table_profiles, locale, is_complete)
    return ColumnStyle(
        name, separator, unit, locale.is_japanese, has_minus_signs=profile.has_minus_signs or not is_complete
    )


def _infer_separator(
    profile: ColumnProfile,
    get_table_profiles: Callable[[], Sequence[ColumnProfile]],
    locale: NumberLocale,
    is_complete: bool,
) -> str:
    if locale.delimiter == "," and "." in profile.ambiguous_separators:
        return "."
    if locale.delimiter == "," and profile.separator_counts[","] and not is_complete:
        return ""
    if profile.separator_counts or not profile.ambiguous_separators:
        return _get_majority(profile.separator_counts)
    profiles = [other for other in get_table_profiles() if other.is_numeric]
    counts = sum((other.separator_counts for other in profiles), Counter[str]())
    if not is_complete:
        return "." if set(counts) == profile.ambiguous_separators == {"."} else ""
    has_currency = any(unit and unit in "$¥£円" for other in profiles for unit in other.unit_counts)
    is_point_usual = locale.delimiter != ";" and "," not in profile.ambiguous_separators
    uses_point = is_point_usual or has_currency or locale.is_japanese or locale.delimiter == ","
    return _get_majority(counts) or "." * uses_point


def _get_majority(separator_counts: Counter[str]) -> str:
    return max(".,", key=separator_counts.__getitem__) if separator_counts else ""
