"""Construction of a written matrix from its entries, which may be scalars, blocks or dots."""

from collections.abc import Sequence
from copy import replace
from functools import partial

from msgspec.structs import astuple

from lsqwork.errors import InputError
from lsqwork.notation.namespace import parse_dimension
from lsqwork.notation.parser.dots import Progression, collapse_dots, make_running_index
from lsqwork.notation.parser.names import NameParser
from lsqwork.notation.printer import format_term
from lsqwork.notation.shape_inference import get_tentative_shape
from lsqwork.terms import (
    DOTS,
    ONE,
    SCALAR,
    ZERO,
    Array,
    Block,
    Call,
    Dimension,
    Element,
    Filled,
    Shape,
    Symbol,
    Term,
    Transpose,
    UnknownDimension,
    depends_on,
    make_matrix,
)

type Rows = list[list[Term]]


def build_matrix(parser: NameParser, rows: Rows) -> Term:
    """Return the matrix with these `rows`. Raises InputError if they differ in length, or dots have no general term."""
    entries = [*row for row in rows]
    if DOTS in entries:
        if (diagonal := _get_diagonal(rows)) is not None:
            return Call("diag", build_matrix(parser, [[entry] for entry in diagonal]))
        rows = _collapse_rows(parser, rows, make_running_index(parser, *entries))
    if len(set(map(len, rows))) > 1:
        raise InputError("maths.ragged")
    if all(get_tentative_shape(entry) == SCALAR for row in rows for entry in row):
        return make_matrix(rows)
    return rows[0][0] if len(rows) == len(rows[0]) == 1 else _build_block(rows, str(parser.peek().start))


def is_block_row(entries: list[Term]) -> bool:
    """Whether the flat list `entries` is a row of blocks, like [X₁, X₂] and [1, x], and not a column."""
    shapes = [get_tentative_shape(entry) for entry in entries if entry not in (ZERO, ONE, DOTS)]
    heights = {shape.rows for shape in shapes if not isinstance(shape.rows, UnknownDimension)}
    has_ones = any(isinstance(entry, Filled) and entry.value for entry in entries)
    is_stack = len(heights) > 1 and not has_ones and all(shape.columns == 1 for shape in shapes)
    return not is_stack and any(shape != SCALAR for shape in shapes)


def make_range_dimension(lower: Term, upper: Term) -> Dimension:
    """Return the dimension whose indices run from `lower` to `upper`. Raises InputError if there is none."""
    if lower not in (ZERO, ONE):
        raise InputError("maths.first-index", index=format_term(lower, "plain"))
    return parse_dimension(("0.." if lower == ZERO else "") + format_term(upper, "plain"))


def _build_block(rows: Rows, key: str) -> Block:
    """Give each bare 0 and 1 the height of its row and the width of its column."""

    def find_size(entries: Sequence[Term], axis: int, name: str) -> Dimension:
        sizes = [get_tentative_shape(entry)[axis] for entry in entries if entry not in (ZERO, ONE)]
        default: Dimension = 1 if ONE in entries else UnknownDimension(name)
        return min(sizes, key=lambda size: isinstance(size, UnknownDimension), default=default)

    heights = [find_size(row, 0, f"{key} row {k}") for k, row in enumerate(rows)]
    widths = [find_size(column, 1, f"{key} column {k}") for k, column in enumerate(zip(*rows))]
    entries = (
        Filled(1 if entry == ONE else 0, Shape(height, width))
        if entry in (ZERO, ONE) and (height, width) != SCALAR
        else entry
        for row, height in zip(rows, heights)
        for entry, width in zip(row, widths)
    )
    return Block(tuple(entries), len(widths))


def _get_diagonal(rows: Rows) -> list[Term] | None:
    """Return the diagonal of a square grid that has only zeros and dots elsewhere, or None."""
    if len(rows) < 3 or any(len(row) != len(rows) for row in rows):
        return None
    others = {entry for i, row in enumerate(rows) for j, entry in enumerate(row) if i != j}
    diagonal = [row[i] for i, row in enumerate(rows)]
    return diagonal if others <= {ZERO, DOTS, Symbol("O")} and DOTS in diagonal else None


def _collapse_rows(parser: NameParser, rows: Rows, column_index: Symbol) -> Rows:
    """Replace the dots within each row, and then the rows of dots."""
    key = str(parser.peek().start)

    def collapse_row(row: list[Term]) -> Term:
        if DOTS in row and len(values := {*row} - {DOTS}) == 1:  # c, …, c is one block of an unknown length
            return make_matrix([[_fill_block(values.pop(), Shape(1, UnknownDimension(f"{key} columns")))]])
        return make_matrix([collapse_dots(parser, row, partial(_build_array, parser, is_row=True), column_index)])

    lines = [DOTS if set(row) == {DOTS} else collapse_row(row) for row in rows]
    if DOTS in lines and len(constant := {*lines} - {DOTS}) == 1:
        return [[_fill_block(entry, Shape(UnknownDimension(f"{key} rows"), 1)) for entry in constant.pop().children]]

    def stack_rows(progression: Progression) -> Term:
        return make_matrix([[_build_array(parser, replace(progression, body=u)) for u in progression.body.children]])

    lines = collapse_dots(parser, lines, stack_rows)
    if any(DOTS in (line, *line.children) for line in lines):
        raise InputError("maths.dots")
    return [list(line.children) for line in lines]


def _fill_block(entry: Term, shape: Shape) -> Term:
    """Return the block of `shape` that repeats `entry`, a scalar or a row."""
    if isinstance(entry, Filled):
        return Filled(entry.value, Shape(shape.rows, entry.shape.columns))
    if entry in (ZERO, ONE):
        return Filled(1 if entry == ONE else 0, shape)
    if get_tentative_shape(entry) != SCALAR and shape.rows == 1:
        raise InputError("maths.dots")
    return entry * Filled(1, shape) if get_tentative_shape(entry) == SCALAR else Filled(1, shape) * entry


def _build_array(parser: NameParser, progression: Progression, is_row: bool = False) -> Term:
    """Return the terms of `progression` one below the other, or side by side if `is_row`."""
    body, index, lower, upper = astuple(progression)
    length = make_range_dimension(lower, upper)
    if not depends_on(body, [index]):
        return _fill_block(body, Shape(1, length) if is_row else Shape(length, 1))
    if (shape := get_tentative_shape(body)) == SCALAR:
        column = _make_array(body, (index,), Shape(length, 1))
        return column.T if is_row else column
    if shape[is_row] != 1:
        raise InputError("maths.dots")
    vector = body if is_row else body.body if isinstance(body, Transpose) else body.T
    other = vector.indices[0] if isinstance(vector, Array) else make_running_index(parser, body)
    match vector:
        case Array():
            entry = vector.body
        case Element(base, (row,)):
            entry = Element(base, (row, other))
        case _:
            entry = Element(vector, (other,))
    matrix = _make_array(entry, (index, other), Shape(length, shape[not is_row]))
    return matrix.T if is_row else matrix


def _make_array(body: Term, indices: tuple[Symbol, ...], shape: Shape) -> Term:
    """Return the array of `body`, or x itself if it lists all the entries of x."""
    is_whole = isinstance(body, Element) and body.indices == indices and get_tentative_shape(body.base) == shape
    return body.base if isinstance(body, Element) and is_whole else Array(body, indices, shape)
