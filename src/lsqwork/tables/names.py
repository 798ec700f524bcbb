"""Column names and aliases, built from any number of header rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
lazy from difflib import get_close_matches

from msgspec import Struct

from lsqwork.errors import InputError
from lsqwork.tables.cells import CURRENCY, UNIT, truncate_text

_BRACKETED = r"[(\[（［【〔].*[)\]）］】〕]"
_UNIT = (
    rf"{_BRACKETED}|(?:{UNIT}|[{CURRENCY}ACFJKLN-]|deg ?[CF]?"
    r"|years?|days?|units?|単位.*|％|\d\)|1,?00+ ?[^\W\dOo]+)(?:/\S+)?"
)
_UNNAMED = re.compile(r"Unnamed: \d+|\.\.\.\d+|rownames")  # placeholders written by pandas and R
_MAX_LISTED_NAMES = 12


class ColumnNames(Struct, frozen=True):
    columns: tuple[str, ...]
    aliases: tuple[tuple[str, ...], ...]  # per column
    unnamed: frozenset[int] = frozenset()

    def find_matches(self, name: str) -> list[int]:
        """Return the indices of the columns that match `name` under the strictest comparison that has a match."""
        if name in self.columns:
            return [self.columns.index(name)]
        key = _normalize_name(name)
        return (
            [j for j, column in enumerate(self.columns) if _normalize_name(column) == key]
            or [j for j, aliases in enumerate(self.aliases) if key in map(_normalize_name, aliases)]
            or [
                j for j, aliases in enumerate(self.aliases) if key in (_normalize_name(_strip_unit(a)) for a in aliases)
            ]
        )

    def get_unit(self, index: int) -> str | None:
        """Return the unit in the name of a column, as in `T (s)` or `T / s`, or else in a header row of units."""
        name, *header_cells = self.aliases[index] or ("",)
        others = Counter(header_cells) - Counter([name])  # a column V may have the unit V
        candidates = (name.removeprefix(_strip_unit(name)), *(cell for cell in others if is_unit_row([cell])))
        unit = next(filter(None, candidates), "").strip().removeprefix("/ ")
        return (unit[1:-1] if re.fullmatch(_BRACKETED, unit) else unit) or None

    def get_index(self, name: str) -> int:
        """Return the index of the column `name`. Raises InputError unless exactly one column matches."""
        indices = self.find_matches(name)
        if len(indices) == 1:
            return indices[0]
        if indices:
            raise InputError(
                "tables.name.ambiguous", name=name, names=_truncate_names([self.columns[j] for j in indices])
            )
        columns_by_alias = {
            _normalize_name(alias).casefold(): column
            for column in self.columns
            for alias in (column, _strip_unit(column))
        }
        close_matches = get_close_matches(_normalize_name(name).casefold()[:200], columns_by_alias, n=1, cutoff=0.5)
        key, nearest = ("near", columns_by_alias[close_matches[0]]) if close_matches else ("unknown", "")
        raise InputError(f"tables.name.{key}", name=name, nearest=nearest, names=_truncate_names(self.columns))


def create_positional_names(width: int, numeric_columns: Sequence[int]) -> list[str]:
    """Return the names x, y or x1 … xk, y, where y is the last numeric column."""
    last = max(numeric_columns, default=width - 1)
    return ["y" if j == last else "x" if width == 2 else f"x{j + (j < last)}" for j in range(width)]


def is_unit_row(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(bool(re.fullmatch(_UNIT, cell)) for cell in filled) > len(filled)


def find_main_row(rows: Sequence[Sequence[str]], numeric_columns: Sequence[int]) -> int:
    """Return the index of the last header row among those with the most distinct names."""

    def score_row(i: int) -> tuple[bool, int, int]:
        names = [rows[i][j] for j in numeric_columns]
        return not is_unit_row(names) or i == 0, len(set(names) - {""}), i

    return max(range(len(rows)), key=score_row)


def name_columns(rows: Sequence[Sequence[str]], main: int = 0) -> ColumnNames:
    """Return unique names from header row `main`. The other rows qualify names that are empty or repeated."""
    rows = [["" if _UNNAMED.fullmatch(cell) else " ".join(cell.split()) for cell in row] for row in rows]
    header_columns = list(zip(*rows))
    merged = [_forward_fill(row) for row in rows[:main]]
    names = [
        header_cells[main] or next(filter(None, header_cells[:main][::-1] + header_cells[main:]), "")
        for header_cells in header_columns
    ]
    unnamed = frozenset(j for j, name in enumerate(names) if not name)
    original_names = list(names)
    for level, row in [*enumerate(merged)][::-1] + [*enumerate(rows)][main + 1 :]:
        qualifiers: dict[str, set[str]] = {}
        for name, cell in zip(names, row):
            qualifiers.setdefault(name, set()).add(cell)
        for j, (name, cell) in enumerate(zip(names, row)):
            if name and cell and cell != name and len(qualifiers[name]) > 1:
                names[j] = f"{cell} {name}" if level < main else f"{name} {cell}"
    names = [name or f"column{j + 1}" for j, name in enumerate(names)]
    aliases = tuple(
        tuple(filter(None, (name, *header_cells, " ".join(header_cells))))
        for name, header_cells in zip(original_names, header_columns)
    )
    return ColumnNames(_deduplicate_names(names), aliases, unnamed)


def _forward_fill(row: Sequence[str]) -> list[str]:
    """Repeat each merged heading over the empty cells to its right."""
    return [*accumulate(row, lambda left, cell: cell or left, initial="")][1:]


def _deduplicate_names(names: list[str]) -> tuple[str, ...]:
    """Number every occurrence of a repeated name, so that the name alone selects none of them."""
    counts, used_names, numbers = Counter(names), set(names), Counter[str]()
    for j, name in enumerate(names):
        while counts[name] > 1 and names[j] in used_names:
            numbers[name] += 1
            names[j] = f"{name}_{numbers[name]}"
        used_names.add(names[j])
    return tuple(names)


def _normalize_name(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).split())


def _strip_unit(name: str) -> str:
    return re.split(r"(?<=.)[(\[（［【〔]| / ", name, maxsplit=1)[0].strip()


def _truncate_names(names: Sequence[str]) -> list[str]:
    return [*map(truncate_text, names[:_MAX_LISTED_NAMES]), *["…"] * (len(names) > _MAX_LISTED_NAMES)]
