"""Computes the width and alignment of table columns, and splits a table that is too wide."""

import re
from collections.abc import Sequence

from msgspec import Struct

from lsqwork.document import Inline
from lsqwork.terms import Div, Matrix, Neg, Number, Sum, Term

COLUMN_GAP = 1.2  # ems between columns
MIN_WRAPPED_WIDTH = 9  # ems, of a column whose text is wrapped
MAX_UNBROKEN_FRACTION = 0.45  # of the page, for a formula or a word that is not broken


class Column(Struct, frozen=True):
    """A table column. Layouts read its fields by name."""

    index: int
    width: float
    align: str
    wrapped: bool


def split_columns(
    cells: Sequence[Sequence[Inline]],
    widths: Sequence[float],
    min_widths: Sequence[float],
    page_width: float,
    em: float,
) -> list[list[Column]]:
    """Wrap the widest columns, down to `min_widths`. If that is not enough, split into tables that repeat column 0."""
    gap, wrap_width = COLUMN_GAP * em, max(widths)
    lower_bounds = [max(MIN_WRAPPED_WIDTH * em, min(width, MAX_UNBROKEN_FRACTION * page_width)) for width in min_widths]

    def get_wrapped_width(index: int) -> float:
        return min(widths[index], max(wrap_width, lower_bounds[index]))

    while (
        wrap_width > MIN_WRAPPED_WIDTH * em
        and sum(get_wrapped_width(index) + gap for index in range(len(widths))) > page_width
    ):
        wrap_width -= em / 2
    columns = []
    for index, (column, width) in enumerate(zip(cells, widths)):
        max_width = page_width - get_wrapped_width(0) - 2 * gap if all(map(_is_numeric, column[1:])) else wrap_width
        max_width = max(max_width, lower_bounds[index])
        align = "right" if any(map(_is_numeric, column[1:])) and width <= max_width else "left"
        columns.append(Column(index, round(min(width, max_width), 2), align, width > max_width))
    tables = [columns[:2]]
    for next_column in columns[2:]:
        if sum(column.width + gap for column in (*tables[-1], next_column)) > page_width:
            tables.append([columns[0]])
        tables[-1].append(next_column)
    if len(tables) > 1 and len(tables[-1]) == 2 and len(tables[-2]) > 3:  # avoid a last table of one data column
        balanced = [columns[0], *columns[-2:]]
        if sum(column.width + gap for column in balanced) <= page_width:
            tables[-2:] = tables[-2][:-1], balanced
    return tables


def compute_paddings(column: Sequence[Inline]) -> list[str]:
    """Return the invisible digits that align the decimal points of a column."""
    fractions = [_mask_decimals(cell) for cell in column]
    longest = max((fraction or "" for fraction in fractions), key=len, default="")
    return ["" if fraction is None else longest[len(fraction) :] for fraction in fractions]


def is_tall(cell: Inline) -> bool:
    return isinstance(cell, Term) and any(isinstance(part, Div | Sum | Matrix) for part in cell.walk())


def _is_numeric(cell: Inline) -> bool:
    if isinstance(cell, str):
        return bool(re.fullmatch(r"[-−+]?[\d.,/%]+", cell))
    return isinstance(cell, Term) and all(isinstance(part, Number | Neg | Div) for part in cell.walk())


def _mask_decimals(cell: Inline) -> str | None:
    match cell:
        case Number(_, text) | Neg(Number(_, text)) if "e" not in text.lower():
            return re.sub(r"\d", "0", text.lstrip("0123456789"))
    return None
