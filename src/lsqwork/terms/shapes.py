"""The shape of a term, and the index ranges of its dimensions."""

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from operator import add, eq
from typing import assert_never

from lsqwork.errors import InputError
from lsqwork.terms.dimensions import SCALAR, Dimension, Shape, SymbolicDimension, UnknownDimension, add_dimensions
from lsqwork.terms.nodes import (
    DOTS,
    ONE,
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
    Special,
    Sum,
    Symbol,
    System,
    Term,
    Transpose,
    WeightedNorm,
    as_node,
    make_number,
    memoize,
)
from lsqwork.terms.traits import Trait

type DimensionMatcher = Callable[[Dimension, Dimension], bool]
SHAPELESS = (ZERO, Neg(ZERO), DOTS)  # these take the shape of their neighbours
ENTRYWISE_FUNCTIONS = {"Re", "Im", "conj", "sign"}


class ShapeError(InputError):
    """The operands of `term` have incompatible shapes."""

    def __init__(self, term: Term, key: str, /, **values: object) -> None:
        super().__init__(f"maths.shape.{key}", **values)
        self.term = term


def get_shape(term: Term, matches: DimensionMatcher = eq) -> Shape:
    """Return the shape of `term`. Raises ShapeError if `matches` rejects two dimensions that must be equal."""
    return _get_exact_shape(term) if matches is eq else _compute_shape(term, matches)


@memoize
def _get_exact_shape(term: Term) -> Shape:
    return _compute_shape(term, eq)


def _compute_shape(term: Term, matches: DimensionMatcher) -> Shape:
    def get_common_shape(operands: Sequence[Term], key: str) -> Shape:
        shapes = [get_shape(operand, matches) for operand in operands if operand not in SHAPELESS] or [SCALAR]
        for shape in shapes[1:]:
            if not (matches(shapes[0].rows, shape.rows) and matches(shapes[0].columns, shape.columns)):
                raise ShapeError(term, key, left=shapes[0], right=shape)
        return shapes[0]

    def require_scalar(*operands: Term) -> Shape:
        for operand in operands:
            if (shape := get_shape(operand, matches)) != SCALAR:
                raise ShapeError(term, "scalar", shape=shape)
        return SCALAR

    def require_square(operand: Term) -> Shape:
        shape = get_shape(operand, matches)
        if not matches(*shape):
            raise ShapeError(term, "square", shape=shape)
        return shape

    def require_column(operand: Term) -> Dimension:
        if (shape := get_shape(operand, matches)).columns != 1:
            raise ShapeError(term, "column", shape=shape)
        return shape.rows

    def require_shape(operand: Term, rows: Dimension, columns: Dimension) -> None:
        shape, expected = get_shape(operand, matches), Shape(rows, columns)
        if operand not in SHAPELESS and not all(map(matches, expected, shape)):
            raise ShapeError(term, "parameter", left=expected, right=shape)

    match term := as_node(term):
        case Symbol(shape=shape) | Array(shape=shape) | Filled(shape=shape):
            return shape
        case Identity(size):
            return Shape(size, size)
        case Number() | Special():
            return SCALAR
        case Add(terms):
            return get_common_shape(terms, "sum")
        case Relation(left, _, right):
            return get_common_shape((left, right), "sides")
        case Mul(factors):
            return _multiply_shapes(term, [get_shape(factor, matches) for factor in factors], matches)
        case Hadamard(factors):
            return get_common_shape(factors, "entrywise")
        case Div(numerator, denominator):
            require_scalar(denominator)
            return get_shape(numerator, matches)
        case Pow(base, exponent):
            require_scalar(exponent)
            return require_square(base)
        case Transpose(body) | Adjoint(body) | Call("pinv", body):
            rows, columns = get_shape(body, matches)
            return Shape(columns, rows)
        case Inverse(body):
            return require_square(body)
        case Call("tr" | "det", body):
            require_square(body)
            return SCALAR
        case Call("rank", body):
            get_shape(body, matches)
            return SCALAR
        case Call("diag", body):
            rows, columns = get_shape(body, matches)
            return Shape(rows, rows) if columns == 1 else Shape(require_square(body).rows, 1)
        case Call(function, body):
            return get_shape(body, matches) if function in ENTRYWISE_FUNCTIONS else require_scalar(body)
        case Product(body):
            return require_scalar(body)
        case WeightedNorm(body, weight):
            length = require_column(body)
            require_shape(weight, length, length)
            return SCALAR
        case NormalDensity(value, mean, covariance) | Distribution(value, mean, covariance):
            length = require_column(value)
            require_shape(mean, length, 1)
            require_shape(covariance, length, length)
            return SCALAR
        case Covariance(left, right):
            return Shape(require_column(left), require_column(right))
        case Moment("Var", body):
            rows, _ = get_shape(body, matches)
            return Shape(rows, rows)
        case Neg(body) | Sum(body) | Mean(body) | Differential(body) | Moment(body=body) | Highlight(body):
            return get_shape(body, matches)
        case Element(base, indices):
            shape = get_shape(base, matches)
            if shape == SCALAR or len(indices) > 2 - (1 in shape):
                raise ShapeError(term, "index", shape=shape)
            return SCALAR if len(indices) == 2 or 1 in shape else Shape(shape.columns, 1)
        case Matrix(entries, width):
            require_scalar(*entries)
            return Shape(len(entries) // width, width)
        case Block():
            return _get_block_shape(term, matches)
        case Derivative(body, variable):
            if (shape := get_shape(variable, matches)) == SCALAR:
                return get_shape(body, matches)
            require_scalar(body)
            return shape
        case Norm() | Apply() | System():
            for child in term.children:
                get_shape(child, matches)
            return SCALAR
        case _:
            assert_never(term)


def _get_block_shape(block: Block, matches: DimensionMatcher) -> Shape:
    def get_common_dimension(entries: Sequence[Term], axis: int) -> Dimension:
        shapes = [get_shape(entry, matches) for entry in entries if entry not in SHAPELESS] or [SCALAR]
        first, *others = sorted(shapes, key=lambda shape: isinstance(shape[axis], UnknownDimension))
        for other in others:
            if not matches(first[axis], other[axis]):
                raise ShapeError(block, "block", left=first, right=other)
        return first[axis]

    heights = [get_common_dimension(row, 0) for row in block.rows]
    widths = [get_common_dimension(column, 1) for column in zip(*block.rows)]
    return Shape(add_dimensions(heights), add_dimensions(widths))


def _multiply_shapes(term: Term, shapes: list[Shape], matches: DimensionMatcher) -> Shape:
    chains: list[Shape] = []  # a row starts a new chain and a column reduces it to a scalar, so A xᵀx is valid
    for shape in shapes:
        if shape == SCALAR:
            continue
        if not chains or (shape.rows == 1 and chains[-1].columns != 1):
            chains.append(shape)
        elif matches(chains[-1].columns, shape.rows):
            chains[-1] = Shape(chains[-1].rows, shape.columns)
        else:
            raise ShapeError(term, "product", left=chains[-1], right=shape)
        if chains[-1] == SCALAR:
            chains.pop()
    if len(chains) > 1:
        raise ShapeError(term, "product", left=chains[0], right=chains[1])
    return chains[0] if chains else SCALAR


def is_scalar(term: Term) -> bool:
    return get_shape(term) == SCALAR


def split_scalar_factors(factors: Sequence[Term]) -> tuple[list[Term], list[Term]]:
    """Return the scalar factors, with each inner product such as xᵀAx as one, and the remaining matrix chain."""
    scalars: list[Term] = []
    chain: list[Term] = []
    row_indices: list[int] = []
    for factor in factors:
        shape = get_shape(factor)
        if shape == SCALAR:
            scalars.append(factor)
            continue
        if shape.rows == 1:
            row_indices.append(len(chain))
        chain.append(factor)
        if shape.columns == 1 and row_indices:
            start = row_indices.pop()
            scalars.append(Mul(tuple(chain[start:])))
            del chain[start:]
    return scalars, chain


def split_product(product: Mul) -> tuple[list[Term], list[Term]]:
    """Like `split_scalar_factors`, except that a `product` that is one inner product is returned as the chain."""
    scalars, chain = split_scalar_factors(product.factors)
    return ([], list(product.factors)) if scalars == [product] else (scalars, chain)


def is_inner_product(term: Term) -> bool:
    """Whether `term` is one product of a row, any matrices and a column, such as xᵀAx."""
    return isinstance(term, Mul) and split_scalar_factors(term.factors)[0] == [term]


def make_size_symbol(name: str) -> Symbol:
    return Symbol(name, traits=frozenset({Trait.SIZE, Trait.POSITIVE}))


@lru_cache(1024)
def make_index_symbol(name: str) -> Symbol:
    return Symbol(name, traits=frozenset({Trait.INDEX}))


def get_size_symbols(dimension: Dimension) -> list[Symbol]:
    """Return the sizes that the length of `dimension` depends on."""
    return list(get_index_bounds(dimension)[1].find_all(Symbol))


@lru_cache(1024)
def get_index_bounds(dimension: Dimension) -> tuple[Term, Term]:
    """Return the first and last index along `dimension`."""
    match dimension:
        case int():
            return ONE, make_number(dimension)
        case UnknownDimension():
            return ONE, make_size_symbol(str(dimension))
        case SymbolicDimension(names, offset, first):
            constant = offset + first - 1
            summands = [*map(make_size_symbol, names), *[make_number(constant)] * bool(constant)]
            return make_number(first), reduce(add, summands)


def get_length(dimension: Dimension) -> Term:
    """Return the number of indices along `dimension`."""
    first, last = get_index_bounds(dimension)
    return last if first == ONE else last + ONE


def find_index_dimension(term: Term, index: Symbol) -> Dimension | None:
    """Return the dimension that `index` ranges over at its first use as a subscript in `term`, or None."""
    for element in term.find_all(Element):
        if index in element.indices:
            dimensions = get_shape(element.base, lambda *_: True).axes
            if (axis := element.indices.index(index)) < len(dimensions):
                return dimensions[axis]
    return None
