"""The node types of the immutable expression tree. Operand order is preserved, and nesting implies brackets."""

from annotationlib import Format, get_annotations
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import wraps
from itertools import batched, islice
from threading import Lock
from types import UnionType
from typing import Any, ClassVar, Literal, Self, cast, dataclass_transform
from weakref import WeakValueDictionary

from lsqwork.terms.dimensions import SCALAR, Dimension, Shape
from lsqwork.terms.traits import Trait


def memoize[T](compute: Callable[[Any], T]) -> Callable[[Term], T]:
    """Cache the result of `compute` on its argument, so that it is freed with the term."""
    key = f"_{compute.__name__}"

    @wraps(compute)
    def get_cached(term: Term) -> T:
        try:
            return term.__dict__[key]
        except KeyError:
            return term.__dict__.setdefault(key, compute(term))

    return get_cached


_interned_terms: WeakValueDictionary[tuple[object, ...], Any] = WeakValueDictionary()
_intern_lock = Lock()


@dataclass_transform(frozen_default=True, eq_default=False)
class Term:
    """The base of the frozen node classes. Arithmetic operators build nodes and simplify nothing.

    Terms are interned: equal terms are one object, so they compare and hash by identity and share memoized results.
    """

    __match_args__: ClassVar[tuple[str, ...]] = ()
    _fields: tuple[Any, ...]
    children: tuple[Term, ...]
    node_count: int  # of the entire tree

    def __init_subclass__(cls) -> None:
        cls.__match_args__ += tuple(get_annotations(cls, format=Format.FORWARDREF))  # type: ignore[misc]

    def __new__(cls, *fields: Any, **kwargs: Any) -> Self:
        if missing := cls.__match_args__[len(fields) :]:
            fields += tuple(kwargs[name] if name in kwargs else getattr(cls, name) for name in missing)
        if (term := _interned_terms.get(key := (cls, fields))) is not None:
            return term
        children: tuple[Term, ...] = ()
        for field in fields:
            children += field if type(field) is tuple else (field,) if isinstance(field, Term) else ()
        term, node_count = super().__new__(cls), 1 + sum([child.node_count for child in children])
        vars(term).update(zip(cls.__match_args__, fields), _fields=fields, children=children, node_count=node_count)
        with _intern_lock:
            return _interned_terms.setdefault(key, term)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"cannot assign to field {name!r} of an immutable term")

    def __reduce__(self) -> tuple[type[Term], tuple[object, ...]]:
        return type(self), self._fields

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._fields))})"

    def replace(self, **changes: Any) -> Self:
        """Return this node with the fields in `changes` replaced."""
        return type(self)(*(dict(zip(self.__match_args__, self._fields)) | changes).values())

    def map(self, function: Callable[[Term], Term]) -> Self:
        """Return this node with `function` applied to each child."""
        if not self.children or (children := tuple(map(function, self.children))) == self.children:
            return self
        new = iter(children)
        fields = [
            next(new) if isinstance(old, Term) else tuple(islice(new, len(old))) if type(old) is tuple else old
            for old in self._fields
        ]
        return type(self)(*fields)

    def walk(self) -> Iterator[Term]:
        """Yield every subterm in preorder."""
        stack = [self]
        while stack:
            yield (term := stack.pop())
            stack += term.children[::-1]

    def find_all[T](self, kind: type[T]) -> Iterator[T]:
        """Yield the subterms of class `kind` in preorder."""
        return (subterm for subterm in self.walk() if isinstance(subterm, kind))

    def contains(self, kind: type[Term] | UnionType) -> bool:
        """Whether this term or any subterm is an instance of `kind`."""
        return any(isinstance(subterm, kind) for subterm in self.walk())

    def __add__(self, other: Term) -> Term:
        return Add((*(self.terms if isinstance(self, Add) else [self]), other))

    def __sub__(self, other: Term) -> Term:
        return self + Neg(other)

    def __neg__(self) -> Term:
        return Neg(self)

    def __mul__(self, other: Term) -> Term:
        return Mul((*(self.factors if isinstance(self, Mul) else [self]), other))

    def __truediv__(self, other: Term) -> Term:
        return Div(self, other)

    def __pow__(self, exponent: int) -> Term:
        return Pow(self, make_number(exponent))

    @property
    def T(self) -> Term:
        return Transpose(self)


class Leaf(Term):
    """A term with no children."""


class Number(Leaf):
    """A nonnegative integer or decimal. `text` keeps a decimal's digits: "0.80", "1.5e-7"."""

    value: Fraction
    text: str = ""


class Symbol(Leaf):
    """A name with its declaration.

    A name is a base, an accent and a subscript, such as `beta_hat_1` or `S_xx`. One in backticks is a
    label, which is printed verbatim.
    """

    name: str
    shape: Shape = SCALAR
    traits: frozenset[Trait] = frozenset()

    @property
    def is_integer(self) -> bool:
        """Whether this is a size or an index, as opposed to a variable."""
        return Trait.SIZE in self.traits or Trait.INDEX in self.traits


class StyledSymbol(Symbol):
    """For display only: a symbol whose base letter is in the dialect form `style`: bold, bold-italic or arrow."""

    style: str = "bold"


class Special(Leaf):
    """A built-in symbol: `pi`, the imaginary `i`, `const` for an arbitrary constant, or `dots`."""

    name: str


class Identity(Leaf):
    size: Dimension


class Filled(Leaf):
    """The vector or matrix whose entries all equal `value`: 1ₙ or 0ₙₓₚ."""

    value: Literal[0, 1]
    shape: Shape


class Add(Term):
    terms: tuple[Term, ...]


class Neg(Term):
    body: Term


class Mul(Term):
    factors: tuple[Term, ...]


class Hadamard(Term):
    """The entrywise product of `factors`, which have one shape."""

    factors: tuple[Term, ...]


class Div(Term):
    numerator: Term
    denominator: Term


class Pow(Term):
    base: Term
    exponent: Term


class Transpose(Term):
    body: Term


class Adjoint(Term):
    body: Term


class Inverse(Term):
    body: Term


class Norm(Term):
    body: Term
    kind: str = ""  # "", "1", "2" or "F"


class WeightedNorm(Term):
    """‖x‖_W = √(xᵀWx), for a column vector x."""

    body: Term
    weight: Term


class Call(Term):
    """A built-in function of one argument: `sqrt`, `exp`, `abs`, `tr`, `det`, `rank`, `pinv`, `conj`, `diag`, …"""

    function: str
    body: Term


class Apply(Term):
    """A call of a user-defined function, such as E(k) or ŷ(175)."""

    function: Symbol
    arguments: tuple[Term, ...]


class Element(Term):
    """xᵢ or Aᵢⱼ. One index on a matrix selects that row, as a column vector."""

    base: Term
    indices: tuple[Term, ...]


class _Rectangular(Term):
    """A term with `entries` in row-major order."""

    entries: tuple[Term, ...]
    width: int = 1

    @property
    def rows(self) -> list[tuple[Term, ...]]:
        return list(batched(self.entries, self.width, strict=True))


class Matrix(_Rectangular):
    """An explicit matrix of scalars."""


class Block(_Rectangular):
    """A block matrix. At least one of its `entries` is not a scalar."""


class Array(Term):
    """The vector or matrix whose entry at `indices` is `body`."""

    body: Term
    indices: tuple[Symbol, ...]
    shape: Shape


class Sum(Term):
    body: Term
    index: Symbol
    lower: Term
    upper: Term


class Product(Term):
    """The product ∏ of a scalar `body` over an index range."""

    body: Term
    index: Symbol
    lower: Term
    upper: Term


class Mean(Term):
    """x̄ is the mean of xᵢ for i from 1 to `count`."""

    body: Term
    index: Symbol
    count: Term


class Derivative(Term):
    """The derivative by a scalar, or the gradient by a vector or a matrix."""

    body: Term
    variable: Term


class Differential(Term):
    """The first-order change in `body` when `variable` changes by its own differential."""

    body: Term
    variable: Term


class NormalDensity(Term):
    """N(value | mean, covariance), for a scalar or a column vector."""

    value: Term
    mean: Term
    covariance: Term


class Distribution(Term):
    """The statement `variable ~ (mean, covariance)`, or `variable ~ N(mean, covariance)` if `is_normal`."""

    variable: Symbol
    mean: Term
    covariance: Term
    is_normal: bool = False


class Moment(Term):
    """The expectation or variance of `body` over the variables of `distributions`, which are independent."""

    kind: Literal["E", "Var"]
    body: Term
    distributions: tuple[Distribution, ...]


class Covariance(Term):
    """E[(left − E left)(right − E right)ᵀ] over the variables of `distributions`, which are independent."""

    left: Term
    right: Term
    distributions: tuple[Distribution, ...]


class Relation(Term):
    left: Term
    sign: str  # = ≈ ≠ < ≤ > ≥
    right: Term


class System(Term):
    """A conjunction of relations."""

    relations: tuple[Relation, ...]


class Highlight(Term):
    """For display only: the subterm that a step changed."""

    body: Term


type Node = (
    Number | Symbol | Special | Identity | Filled | Add | Neg | Mul | Hadamard | Div | Pow | Transpose | Adjoint
    | Inverse | Norm | WeightedNorm | Call | Apply | Element | Matrix | Block | Array | Sum | Product | Mean
    | Derivative | Differential | NormalDensity | Distribution | Moment | Covariance | Relation | System | Highlight
)  # fmt: skip


def as_node(term: Term) -> Node:
    """Narrow `term` to the closed union, so that mypy checks a `match` that ends in `assert_never` for every type."""
    return cast(Node, term)


def make_number(value: int | Fraction) -> Term:
    """Return the term for a rational `value`: 3, −3 or 369/461."""
    if value < 0:
        return Neg(make_number(-value))
    numerator = Number(Fraction(value.numerator))
    return numerator if value.denominator == 1 else Div(numerator, Number(Fraction(value.denominator)))


def make_label(text: str, shape: Shape = SCALAR) -> Symbol:
    """Return a symbol that is printed verbatim as `text`, such as a column name."""
    return Symbol(f"`{text}`", shape)


def make_matrix(rows: list[list[Term]]) -> Matrix:
    return Matrix(tuple(*row for row in rows), len(rows[0]))


def make_equation(left: Term, right: Term) -> Relation:
    return Relation(left, "=", right)


ZERO, ONE, TWO = make_number(0), make_number(1), make_number(2)
PI, IMAGINARY, CONSTANT, DOTS = Special("pi"), Special("i"), Special("const"), Special("dots")
