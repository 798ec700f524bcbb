"""Entries of matrix expressions: index notation for symbolic sizes, explicit matrices for small numeric sizes."""

from collections.abc import Callable, Sequence
from typing import assert_never

from lsqwork.algebra.atoms import UnsupportedTermError
from lsqwork.algebra.blocks import Partition
from lsqwork.terms import (
    ONE,
    SCALAR,
    ZERO,
    Add,
    Adjoint,
    Apply,
    Array,
    Block,
    Call,
    Covariance,
    Derivative,
    Differential,
    Dimension,
    Distribution,
    Div,
    Element,
    Filled,
    Hadamard,
    Highlight,
    Identity,
    Inverse,
    Matrix,
    Mean,
    Moment,
    Mul,
    Neg,
    Norm,
    NormalDensity,
    Number,
    Pow,
    Product,
    Relation,
    Shape,
    Special,
    Sum,
    Symbol,
    System,
    Term,
    Trait,
    Transpose,
    WeightedNorm,
    as_node,
    depends_on,
    expand_definition,
    get_factors,
    get_index_bounds,
    get_shape,
    is_scalar,
    make_adjoint,
    make_fresh_index,
    make_matrix,
    make_number,
    make_product,
    make_sum,
    split_product,
    substitute,
)
from lsqwork.terms.shapes import SHAPELESS

MAX_INVERSE_SIZE = 3


def to_index_notation(term: Term) -> Term:
    """Return the scalar `term` with each matrix product written as a sum. Raises UnsupportedTermError."""
    return get_entry(term, ONE, ONE)


def to_explicit_matrix(term: Term) -> Term:
    """Return `term` as an explicit matrix. Raises UnsupportedTermError unless its sizes are numbers."""
    rows, columns = get_shape(term)
    if not (isinstance(rows, int) and isinstance(columns, int)):
        raise UnsupportedTermError
    entries = [
        [get_entry(term, make_number(r), make_number(c)) for c in range(1, columns + 1)] for r in range(1, rows + 1)
    ]
    return entries[0][0] if rows == columns == 1 else make_matrix(entries)


def get_entry(term: Term, row: Term, column: Term) -> Term:
    """Return the entry of `term` at (`row`, `column`) as a scalar term. Raises UnsupportedTermError."""
    shape = get_shape(term)
    positions = tuple(index for index, size in zip((row, column), shape) if size != 1)
    match term := as_node(term):
        case Symbol():
            return Element(term, positions) if positions else term
        case Element(base, indices):
            remaining = iter((*indices, *positions))
            return get_entry(base, *(ONE if size == 1 else next(remaining) for size in get_shape(base)))
        case Array(body, indices):
            return to_index_notation(substitute(body, dict(zip(indices, positions))))
        case Matrix(entries, width) if isinstance(row, Number) and isinstance(column, Number):
            if not (1 <= row.value <= len(term.rows) and 1 <= column.value <= width):
                raise UnsupportedTermError
            return to_index_notation(entries[int(row.value - 1) * width + int(column.value - 1)])
        case Block():
            (r, row), (c, column) = map(_locate_block, get_block_sizes(term.rows), (row, column))
            return get_entry(term.rows[r][c], row, column)
        case Filled(value):
            return make_number(value)
        case Hadamard(operands):
            return make_product(get_entry(operand, row, column) for operand in operands)
        case WeightedNorm() | NormalDensity():
            return to_index_notation(expand_definition(term))
        case Moment("E", body):
            return term.replace(body=get_entry(body, row, column))
        case Moment(_, body, distributions):
            return get_entry(Covariance(body, body, distributions), row, column)
        case Covariance(left, right) if get_shape(left).columns == get_shape(right).columns == 1:
            return term.replace(left=get_entry(left, row, ONE), right=get_entry(right, column, ONE))
        case Mul() | Pow() | Inverse() if is_diagonal(term):
            entry: Term = term.map(lambda child: get_entry(child, row, row))
            entry = ONE / entry.body if isinstance(entry, Inverse) else entry
            return entry if row == column else Mul((entry, get_entry(Identity(shape.rows), row, column)))
        case Identity() if row == column or (isinstance(row, Number) and isinstance(column, Number)):
            return ONE if row == column else ZERO
        case Identity(size):  # δᵢⱼ = ∂uᵢ/∂uⱼ
            coordinates = Symbol("δ", Shape(size, 1))
            return Derivative(Element(coordinates, (row,)), Element(coordinates, (column,)))
        case Transpose(body):
            return get_entry(body, column, row)
        case Adjoint(body):
            return Call("conj", get_entry(body, column, row))
        case Mul():
            scalars, chain = split_product(term)
            entry = _get_product_entry(chain, row, column) if chain else ONE
            return make_product([*map(to_index_notation, scalars), *get_factors(entry)])
        case Div(numerator, denominator):
            return get_entry(numerator, row, column) / to_index_notation(denominator)
        case Pow(base, Number(power)) if shape != SCALAR and power in (2, 3):
            return _get_product_entry([base] * int(power), row, column)
        case Norm(body, kind) if kind in ("", "F") or (kind == "2" and 1 in get_shape(body)):
            return Call("sqrt", to_index_notation(Call("tr", make_adjoint(body) * body)))
        case Call("tr", body):
            return _make_sum(get_shape(body).rows, make_fresh_index(term), lambda k: get_entry(body, k, k))
        case Call("det", body) if is_diagonal(body):
            k = make_fresh_index(term)
            return Product(get_entry(body, k, k), k, *get_index_bounds(get_shape(body).rows))
        case Call("det", body):
            return compute_determinant(_expand_small_matrix(body))
        case Call("diag", body) if shape.columns != 1:
            return get_entry(body, row, ONE) * get_entry(Identity(shape.rows), row, column)
        case Inverse(body) if shape != SCALAR:
            square = _expand_small_matrix(body)
            return get_entry(compute_adjugate(square), row, column) / compute_determinant(square)
        case Derivative(body, Symbol() as variable) if variable.shape != SCALAR:
            return Derivative(to_index_notation(body), Element(variable, positions))
        case Derivative(body, variable) | Differential(body, variable):
            return type(term)(get_entry(body, row, column), variable)
        case Sum(body, index, lower, upper):
            if any(depends_on(position, [index]) for position in positions):
                fresh = make_fresh_index(term, row, column)
                body, index = substitute(body, {index: fresh}), fresh
            return Sum(get_entry(body, row, column), index, lower, upper)
        case Add() | Neg() | Call("Re" | "Im" | "conj"):
            return term.map(lambda child: get_entry(child, row, column))
        case Apply(_, arguments):
            return term.replace(arguments=tuple(to_index_notation(a) if is_scalar(a) else a for a in arguments))
        case Number() | Special() | Pow() | Inverse() | Mean() | Product() | Call():
            if shape != SCALAR or not all(map(is_scalar, term.children)):
                raise UnsupportedTermError
            return term.map(to_index_notation)
        case Matrix() | Norm() | Covariance() | Distribution() | Relation() | System() | Highlight():
            raise UnsupportedTermError
        case _:
            assert_never(term)


def is_diagonal(term: Term) -> bool:
    """Whether `term` is a square diagonal matrix, judged syntactically."""
    rows, columns = get_shape(term)
    match term:
        case _ if rows != columns or rows == 1:
            return False
        case Add() | Neg() | Mul() | Div() | Pow() | Inverse() | Transpose():
            return all(is_scalar(child) or is_diagonal(child) for child in term.children)
        case Identity() | Call("diag"):
            return True
    return isinstance(term, Symbol) and Trait.DIAGONAL in term.traits


def get_block_sizes(rows: Sequence[Sequence[Term]]) -> tuple[Partition, Partition]:
    """Return the heights and the widths of the blocks in `rows`. A bare 0 takes its size from its neighbours."""

    def get_size(blocks: Sequence[Term], axis: int) -> Dimension:
        return next((get_shape(block)[axis] for block in blocks if block not in SHAPELESS), 1)

    return tuple(get_size(row, 0) for row in rows), tuple(get_size(column, 1) for column in zip(*rows))


def _locate_block(sizes: Partition, index: Term) -> tuple[int, Term]:
    """Return which of the blocks of `sizes` contains `index`, and the index within that block."""
    if len(sizes) == 1:
        return 0, index
    offset = 0
    for k, size in enumerate(sizes):
        if not (isinstance(index, Number) and isinstance(size, int)):
            break
        if offset < index.value <= offset + size:
            return k, make_number(index.value - offset)
        offset += size
    raise UnsupportedTermError


def _get_product_entry(chain: list[Term], row: Term, column: Term) -> Term:
    first, *rest = chain
    if not rest:
        return get_entry(first, row, column)

    def make_summand(k: Term) -> Term:
        return make_product([*get_factors(get_entry(first, row, k)), *get_factors(_get_product_entry(rest, k, column))])

    return _make_sum(get_shape(first).columns, make_fresh_index(*chain, row, column), make_summand)


def _make_sum(size: Dimension, index: Symbol, summand: Callable[[Term], Term]) -> Term:
    if isinstance(size, int):
        return make_sum(summand(make_number(k)) for k in range(1, size + 1))
    return Sum(summand(index), index, *get_index_bounds(size))


def _expand_small_matrix(term: Term) -> Matrix:
    size = get_shape(term).rows
    if not isinstance(size, int) or size > MAX_INVERSE_SIZE:
        raise UnsupportedTermError
    expanded = to_explicit_matrix(term)
    return expanded if isinstance(expanded, Matrix) else Matrix((expanded,))


def _compute_minor(square: Matrix, row: int, column: int) -> Term:
    rows = [[x for c, x in enumerate(entries) if c != column] for r, entries in enumerate(square.rows) if r != row]
    return compute_determinant(make_matrix(rows))


def _apply_cofactor_sign(term: Term, position: int) -> Term:
    return Neg(term) if position % 2 else term


def compute_determinant(square: Matrix) -> Term:
    """Return the determinant of `square`, by cofactor expansion along the first row."""
    if square.width == 1:
        return square.entries[0]
    return make_sum(
        _apply_cofactor_sign(Mul((x, _compute_minor(square, 0, c))), c) for c, x in enumerate(square.rows[0])
    )


def compute_adjugate(square: Matrix) -> Matrix:
    """Return the transposed cofactor matrix of `square`."""
    indices = range(square.width)
    return make_matrix([[_apply_cofactor_sign(_compute_minor(square, c, r), r + c) for c in indices] for r in indices])
