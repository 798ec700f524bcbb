"""Conversion between terms and SymPy expressions, for the Python API."""

import operator
from fractions import Fraction
from functools import reduce
from typing import assert_never

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from lsqwork.algebra.atoms import Expr
from lsqwork.algebra.index_notation import get_block_sizes
from lsqwork.algebra.noncommutative import size_to_sympy
from lsqwork.algebra.normal_form import FUNCTIONS
from lsqwork.errors import InputError
from lsqwork.terms import (
    IMAGINARY,
    ONE,
    PI,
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
    add_dimensions,
    as_node,
    expand_definition,
    get_factors,
    get_index_bounds,
    get_shape,
    is_inner_product,
    is_scalar,
    make_adjoint,
    make_dimension,
    make_number,
    make_product,
    make_sum,
    split_product,
)

CALLS = FUNCTIONS | {"Re": sp.re, "Im": sp.im, "conj": sp.conjugate, "tr": sp.Trace, "det": sp.Determinant}
RELATIONS = frozendict({"=": "==", "≠": "!=", "≤": "<=", "≥": ">="})
FUNCTION_NAMES = {function: name for name, function in CALLS.items()}


def to_sympy(term: Term) -> Expr:
    """Convert `term`: sequences become IndexedBase, vectors and matrices MatrixSymbol. Raises InputError."""
    match term := as_node(term):
        case Number(value):
            return sp.Rational(value.numerator, value.denominator)
        case Symbol(name, shape, traits) if shape == SCALAR:
            assumptions = {"integer": True} if term.is_integer else {} if Trait.COMPLEX in traits else {"real": True}
            return sp.Symbol(name, **assumptions, **dict.fromkeys(traits & {Trait.POSITIVE, Trait.NONNEGATIVE}, True))
        case Symbol(name, shape):
            return sp.MatrixSymbol(name, *map(size_to_sympy, shape))
        case Element(Symbol(name) as base, indices) if is_scalar(term):
            return sp.IndexedBase(name, real=Trait.COMPLEX not in base.traits or None)[tuple(map(to_sympy, indices))]
        case Element(base, (index,)):
            product, position = sp.MatMul(*map(to_sympy, get_factors(base))), to_sympy(index) - 1
            return MatrixElement(product, position, 0) if is_scalar(term) else to_sympy(base)[position, :].T
        case Special("pi" | "i" as name):
            return sp.pi if name == "pi" else sp.I
        case Identity(size):
            return sp.Identity(size_to_sympy(size))
        case Filled(value, shape):
            return (sp.OneMatrix if value else sp.ZeroMatrix)(*map(size_to_sympy, shape))
        case Block():
            heights, widths = get_block_sizes(term.rows)
            rows = zip(term.rows, heights)
            return sp.BlockMatrix([[_convert_block(b, h, w) for b, w in zip(row, widths)] for row, h in rows])
        case Hadamard(operands):
            return (sp.Mul if is_scalar(term) else sp.HadamardProduct)(*map(to_sympy, operands))
        case WeightedNorm() | NormalDensity():
            return to_sympy(expand_definition(term))
        case Add(terms):
            return reduce(operator.add, [to_sympy(t) for t in terms if t != ZERO] or [sp.S.Zero])
        case Neg(body):
            return -to_sympy(body)
        case Mul():
            scalars, chain = split_product(term)
            product = reduce(operator.mul, map(to_sympy, [*scalars, *chain]))
            return sp.trace(product) if is_inner_product(term) else product
        case Div(numerator, denominator):
            return to_sympy(numerator) / to_sympy(denominator)
        case Pow(base, exponent):
            return to_sympy(base) ** to_sympy(exponent)
        case Inverse(body):
            return to_sympy(body) ** -1 if is_scalar(body) else sp.Inverse(to_sympy(body))
        case Transpose(body):
            return to_sympy(body) if is_scalar(body) else to_sympy(body).T
        case Adjoint(body):
            return to_sympy(body).adjoint()
        case Norm(body, kind) if kind != "1":
            return sp.sqrt(to_sympy(Call("tr", make_adjoint(body) * body)))
        case Call("tr" | "det", body) if is_scalar(body):
            return to_sympy(body)
        case Call("ramp", body):
            return sp.Max(to_sympy(body), 0)
        case Call("diag", body) if get_shape(body).columns == 1:
            return sp.DiagMatrix(to_sympy(body))
        case Call(function, body) if function in CALLS:
            return CALLS[function](to_sympy(body))
        case Apply(function, arguments):
            return sp.Function(function.name)(*map(to_sympy, arguments))
        case Matrix():
            return sp.ImmutableMatrix([[to_sympy(entry) for entry in row] for row in term.rows])
        case Array(body, indices, shape):
            row, column = sp.symbols("r c", cls=sp.Dummy)
            positions = {
                to_sympy(i): position + to_sympy(get_index_bounds(size)[0])
                for i, position, size in zip(indices, (row, column), shape)
            }
            entry = sp.Lambda((row, column), to_sympy(body).xreplace(positions))
            return sp.FunctionMatrix(*map(size_to_sympy, shape), entry)
        case Sum(body, index, lower, upper) | Product(body, index, lower, upper):
            reduction = sp.Sum if isinstance(term, Sum) else sp.Product
            return reduction(to_sympy(body), tuple(map(to_sympy, (index, lower, upper))))
        case Mean(body, index, count):
            return to_sympy(Sum(body, index, ONE, count) / count)
        case Relation(left, sign, right):
            return sp.Rel(to_sympy(left), to_sympy(right), RELATIONS.get(sign, sign), evaluate=False)
        case Element() | Special() | Norm() | Call() | Derivative() | Differential() | System() | Highlight():
            pass
        case Moment() | Covariance() | Distribution():
            pass
        case _:
            assert_never(term)
    raise InputError("maths.no-sympy", kind=type(term).__name__)


def _convert_block(block: Term, height: Dimension, width: Dimension) -> Expr:
    if block == ZERO:
        return to_sympy(Filled(0, Shape(height, width)))
    return sp.ImmutableMatrix([[to_sympy(block)]]) if is_scalar(block) else to_sympy(block)


def from_sympy(expr: Expr) -> Term:
    """Convert `expr`. Matrix symbols keep their shapes; indexed names are left to inference. Raises InputError."""
    if expr.is_Rational or expr.is_Float:
        return make_number(Fraction(repr(float(expr))) if expr.is_Float else Fraction(int(expr.p), int(expr.q)))
    if isinstance(expr, sp.MatrixSymbol):
        return Symbol(expr.name, Shape(*map(_convert_size, expr.shape)))
    if isinstance(expr, sp.Identity):
        return Identity(_convert_size(expr.rows))
    if isinstance(expr, sp.Symbol | sp.Idx):
        return Symbol(str(expr), traits=frozenset({Trait.POSITIVE} if expr.is_positive and not expr.is_integer else ()))
    if isinstance(expr, sp.Indexed):
        return Element(Symbol(str(expr.base)), tuple(map(from_sympy, expr.indices)))
    if isinstance(expr, MatrixElement) and expr.parent.shape == (1, 1):
        return from_sympy(expr.parent)
    if isinstance(expr, sp.Sum | sp.Product):
        term, node = from_sympy(expr.function), Sum if isinstance(expr, sp.Sum) else Product
        for index, lower, upper in expr.limits:
            term = node(term, Symbol(str(index)), from_sympy(lower), from_sympy(upper))
        return term
    if isinstance(expr, sp.OneMatrix | sp.ZeroMatrix):
        return Filled(1 if isinstance(expr, sp.OneMatrix) else 0, Shape(*map(_convert_size, expr.shape)))
    if isinstance(expr, sp.BlockMatrix):
        return Block(tuple(map(from_sympy, expr.blocks)), expr.blocks.cols)
    if isinstance(expr, sp.MatrixBase):
        return Matrix(tuple(map(from_sympy, expr)), expr.cols)
    return _convert_compound(expr, [from_sympy(argument) for argument in expr.args])


def _convert_compound(expr: Expr, operands: list[Term]) -> Term:
    if expr in (sp.pi, sp.I):
        return PI if expr == sp.pi else IMAGINARY
    if isinstance(expr, sp.Add):
        return make_sum(sorted(operands, key=lambda operand: isinstance(operand, Neg)))
    if isinstance(expr, sp.Mul):
        if isinstance(operands[0], Neg):
            return Neg(make_product(get_factors(operands[0].body) + operands[1:]))
        return make_product(operands)
    if isinstance(expr, sp.HadamardProduct):
        return Hadamard(tuple(operands))
    if isinstance(expr, sp.Inverse):
        return Inverse(operands[0])
    if isinstance(expr, sp.Pow | sp.MatPow):
        return Pow(*operands)
    if isinstance(expr, sp.Transpose | sp.Adjoint):
        return Transpose(operands[0]) if isinstance(expr, sp.Transpose) else Adjoint(operands[0])
    if expr.func in FUNCTION_NAMES:
        return Call(FUNCTION_NAMES[expr.func], operands[0])
    raise InputError("maths.from-sympy", kind=type(expr).__name__)


def _convert_size(size: Expr) -> Dimension:
    if size.is_Add:
        return add_dimensions(list(map(_convert_size, size.args)))
    return int(size) if size.is_Integer else make_dimension(str(size))
