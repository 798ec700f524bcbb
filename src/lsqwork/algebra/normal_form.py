"""Normal forms of terms. Terms with the same normal form are equal for all values and sizes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Literal, NamedTuple, assert_never

import sympy as sp

from lsqwork.algebra.atoms import Delta, Expr, UnsupportedTermError, expand, make_square_root, normalize_sum
from lsqwork.algebra.determinants import DeterminantAlgebra
from lsqwork.algebra.exponentials import make_exponential, make_logarithm, normalize_product
from lsqwork.algebra.index_notation import get_block_sizes, get_entry
from lsqwork.algebra.noncommutative import MatrixFactor, adjoint_word, size_to_sympy
from lsqwork.terms import (
    ONE,
    SCALAR,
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
    Leaf,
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
    get_free_indices,
    get_index_bounds,
    get_shape,
    is_complex,
    is_scalar,
    make_index_symbol,
    split_product,
    substitute,
)

FUNCTIONS = {
    **{name: getattr(sp, name) for name in "sqrt exp log sin cos tan sinh cosh tanh sign".split()},
    "arctan": sp.atan,
    "abs": sp.Abs,
}
MAX_MATRIX_POWER = 64
_make_function = lru_cache(sp.Function)  # creating the class is slow
SCALAR_FUNCTIONS = {*FUNCTIONS, "ramp"}


class ScalarLeaf(NamedTuple):
    """What a commutative SymPy symbol or undefined function stands for."""

    name: str
    component: Literal["", "re", "im"] = ""  # of a complex value
    is_call: bool = False  # a user-defined function, as opposed to an array element

    def __str__(self) -> str:
        return f"{self.name}{'()' * self.is_call} {self.component}".rstrip()


class AlgebraicNormalizer(DeterminantAlgebra):
    """Normalizes terms that contain no calculus. `signs` are hypotheses such as w > 0, which resolve `abs`.

    An explicit matrix is opaque unless `has_blocks`, in which case it may have to be multiplied by a block matrix.
    """

    def __init__(self, signs: Sequence[Relation] = (), has_blocks: bool = False) -> None:
        super().__init__()
        self.has_blocks = has_blocks
        self.bound_indices: dict[Symbol, Expr] = {}
        self.depth = 0  # of nested sums
        self.scalar_leaves: dict[Expr, ScalarLeaf] = {}  # keyed by SymPy symbol or function class
        self.opaque: dict[str, Term] = {}
        self.diagonals: dict[tuple[Expr, Shape], Term] = {}  # by general entry
        self.cache: dict[Term, Expr] = {}
        self.signs: dict[Expr, bool] = {}  # nonnegative expressions; True if also nonzero
        for r in signs:
            margin = r.left - r.right if r.sign in ">≥" else r.right - r.left
            self.signs[expand(self.normalize(margin))] = r.sign in "<>"
        self.cache.clear()

    def normalize(self, term: Term) -> Expr:
        """Return the normal form of `term`, or raise UnsupportedTermError."""
        if isinstance(term, Leaf) or depends_on(term, self.bound_indices):
            return self._normalize_uncached(term)
        if term not in self.cache:
            self.cache[term] = self._normalize_uncached(term)
        return self.cache[term]

    def _normalize_uncached(self, term: Term) -> Expr:
        match term := as_node(term):
            case Symbol() if term in self.bound_indices:
                return self.bound_indices[term]
            case Symbol(name, shape):
                return self.make_scalar(term, ScalarLeaf(name)) if shape == SCALAR else self.make_factor(term)
            case Element(Symbol(name) as base, indices) if is_scalar(term):
                return self.make_scalar(base, ScalarLeaf(name), *map(self.normalize, indices))
            case Element():
                return self.select_entry(term)
            case Filled(value, (rows, columns)):
                return value * self.multiply(self.make_ones(rows), self.transpose(self.make_ones(columns)))
            case Block() | Matrix() if isinstance(term, Block) or self.has_blocks:
                blocks = [list(map(self.normalize, row)) for row in term.rows]
                return self.join_blocks(blocks, *get_block_sizes(term.rows))
            case Hadamard(operands) if is_scalar(term):
                return sp.Mul(*map(self.normalize, operands))
            case Hadamard((*weights, last)) if get_shape(term).columns == 1:
                return self.multiply(*(self.normalize(Call("diag", w)) for w in weights), self.normalize(last))
            case WeightedNorm() | NormalDensity():
                return self.normalize(expand_definition(term))
            case Number(value):
                return sp.Rational(value.numerator, value.denominator)
            case Add(terms):
                return sp.Add(*map(self.normalize, terms))
            case Neg(body):
                return -self.normalize(body)
            case Mul():
                scalars, chain = split_product(term)
                matrix = self.multiply(*map(self.normalize, chain))
                return sp.Mul(*map(self.normalize, scalars), matrix) if scalars else matrix
            case Div(numerator, denominator):
                return self.normalize(numerator) * self.invert_scalar(self.normalize(denominator))
            case Pow(base, exponent):
                return self._normalize_power(base, self.normalize(exponent))
            case Sum(body, i, lower, upper) if is_scalar(body):
                return self._normalize_indexed(normalize_sum, body, i, lower, upper)
            case Mean(body, i, count) if is_scalar(body):
                return self.normalize(Sum(body, i, ONE, count) / count)
            case Product(body, i, lower, upper) if is_scalar(body):
                return self._normalize_indexed(self.normalize_product, body, i, lower, upper)
            case Transpose(body) | Adjoint(body):
                return self.apply_involution(self.normalize(body), True, isinstance(term, Adjoint))
            case Inverse(body) if is_scalar(body):
                return self.invert_scalar(self.normalize(body))
            case Inverse(body) if not depends_on(body, self.bound_indices):  # a factor would hide the index
                return self.invert_matrix(self.normalize(body), get_shape(body).rows)
            case Identity():
                return sp.S.One
            case Norm(body, kind) if kind in ("", "F") or (kind == "2" and 1 in get_shape(body)):
                inner = self.normalize(body)
                return make_square_root(self.trace(self.multiply(self.adjoint(inner), inner), get_shape(body).columns))
            case Call("diag", body) if is_scalar(body):
                return self.normalize(body)
            case Call("diag", body) if get_shape(body).columns == 1 and _can_be_opaque(term):
                return self._normalize_diagonal(term)
            case Call("rank", body) if not depends_on(body, self.bound_indices):
                return self._normalize_rank(body)
            case Call(function, body) if function in ("tr", "det", "conj", "Re", "Im") or (
                function in SCALAR_FUNCTIONS and is_scalar(body)
            ):
                return self._normalize_call(function, body)
            case Apply(function, arguments):
                leaf = ScalarLeaf(function.name, is_call=True)
                return self.make_scalar(function, leaf, *map(self._normalize_argument, arguments))
            case Special("pi" | "i" as name):
                return sp.pi if name == "pi" else sp.I
            case Norm() | Call() | Sum() | Array() | Matrix() | Hadamard() if _can_be_opaque(term):
                return self.normalize(Symbol(self._name_opaque(term), get_shape(term)))
            case Sum() | Mean() | Product() | Inverse() | Norm() | Call() | Special():
                pass  # the forms that the guards above exclude
            case Array() | Matrix() | Block() | Hadamard():
                pass
            case Derivative() | Differential() | Moment() | Covariance():
                pass  # left to `calculus.Normalizer`
            case Distribution() | Relation() | System() | Highlight():
                pass  # not expressions
            case _:
                assert_never(term)
        raise UnsupportedTermError

    def _name_opaque(self, term: Term) -> str:
        name = next((name for name, other in self.opaque.items() if other == term), f"?{len(self.opaque)}")
        self.opaque[name] = term
        return name

    def _normalize_diagonal(self, term: Term) -> Expr:
        """diag(v) is opaque, but has the same factor for every v with the same general entry."""
        with suppress(UnsupportedTermError):
            i = sp.Symbol("#entry", integer=True)
            term = self.diagonals.setdefault((expand(self.normalize_entry(term, i, i)), get_shape(term)), term)
        traits = frozenset({Trait.SYMMETRIC, Trait.DIAGONAL})
        return self.make_factor(Symbol(self._name_opaque(term), get_shape(term), traits))

    def _normalize_argument(self, argument: Term) -> Expr:
        """Normalize an argument of a user-defined function. A matrix becomes an unknown function of its indices."""
        if is_scalar(argument):
            return expand(self.normalize(argument))
        indices = get_free_indices(argument)
        name = self._name_opaque(substitute(argument, {i: make_index_symbol(f"#{k}") for k, i in enumerate(indices)}))
        return self.make_scalar(Symbol(name), ScalarLeaf(name, is_call=True), *map(self.normalize, indices))

    def select_entry(self, element: Element) -> Expr:
        """Return `element` as a product with unit vectors: eᵢᵀMeⱼ for an entry, or Mᵀeᵢ for a row."""
        sizes = get_shape(element.base).axes
        units = [self.make_free_unit_vector(self.normalize(i), size) for i, size in zip(element.indices, sizes)]
        matrix = self.apply_involution(self.normalize(element.base), get_shape(element.base).rows != 1, False)
        row = self.multiply(matrix, self.factor_to_expr(units[0]))
        return self.multiply(self.factor_to_expr(units[1].T), row) if units[1:] else row

    def make_free_unit_vector(self, index: Expr, size: Dimension) -> MatrixFactor:
        if index.has(sp.Dummy, *self.bound_indices.values()):
            raise UnsupportedTermError
        return self.make_unit_vector(expand(index), size)

    def normalize_entry(self, matrix: Term, row: Expr, column: Expr) -> Expr:
        """Return the normal form of one entry of `matrix`, in index notation."""
        i, j = make_index_symbol("#row"), make_index_symbol("#column")
        entry = get_entry(matrix, i, i if row == column else j)
        return self._normalize_with_indices(entry, {i: row, j: column})

    def make_scalar(self, declaration: Symbol, leaf: ScalarLeaf, *arguments: Expr) -> Expr:
        """Return a scalar, element or call. A complex one is split into its real and imaginary parts."""
        traits = declaration.traits
        if Trait.COMPLEX in traits:
            real = self.make_scalar(Symbol(leaf.name), leaf._replace(component="re"), *arguments)
            return real + sp.I * self.make_scalar(Symbol(leaf.name), leaf._replace(component="im"), *arguments)
        if declaration.is_integer:
            return sp.Symbol(str(leaf), integer=True, positive=Trait.SIZE in traits or None)
        assumptions = {"real": True} | dict.fromkeys(traits & {Trait.POSITIVE, Trait.NONNEGATIVE}, True)
        head = (_make_function if arguments else sp.Symbol)(str(leaf), **assumptions)
        self.scalar_leaves[head] = leaf
        if len(arguments) == 2 and Trait.SYMMETRIC in traits:
            if Trait.DIAGONAL in traits:
                return self.make_delta(*arguments, declaration.shape.rows) * head(arguments[0])
            return (head(*arguments) + head(*arguments[::-1])) / 2
        return head(*arguments) if arguments else head

    def get_scalar_leaf(self, expr: Expr) -> ScalarLeaf:
        """Return what the leaf `expr` stands for. A size or an index is identified by its name alone."""
        return self.scalar_leaves.get(expr.func if expr.args else expr) or ScalarLeaf(getattr(expr, "name", ""))

    def make_delta(self, i: Expr, j: Expr, size: Dimension) -> Expr:
        return Delta(i, j, *map(self.normalize, get_index_bounds(size)))

    def _normalize_with_indices(self, term: Term, indices: Mapping[Symbol, Expr]) -> Expr:
        outer = self.bound_indices
        self.bound_indices, self.depth = {**outer, **indices}, self.depth + 1
        try:
            return self.normalize(term)
        finally:
            self.bound_indices, self.depth = outer, self.depth - 1

    def _normalize_indexed(self, combine: Callable[..., Expr], body: Term, i: Symbol, *bounds: Term) -> Expr:
        fresh = sp.Symbol(f"%{self.depth}", integer=True)
        return combine(self._normalize_with_indices(body, {i: fresh}), fresh, *map(self.normalize, bounds))

    def normalize_product(self, body: Expr, i: Expr, lower: Expr, upper: Expr) -> Expr:
        """Return the product of `body` for `i` from `lower` to `upper`."""
        constant, varying = body.as_independent(i, as_Add=False)
        return self.raise_to_power(constant, upper - lower + 1) * normalize_product(varying, i, lower, upper)

    def _normalize_power(self, base: Term, exponent: Expr) -> Expr:
        if not exponent.is_Integer and (is_complex(base) or not is_scalar(base) or exponent.has(sp.I)):
            raise UnsupportedTermError
        if is_scalar(base):
            return self.raise_to_power(self.normalize(base), exponent)
        if abs(exponent) > MAX_MATRIX_POWER:
            raise UnsupportedTermError
        return self.multiply(*[self.normalize(base if exponent >= 0 else Inverse(base))] * abs(exponent))

    def _normalize_rank(self, body: Term) -> Expr:
        """rank(A†A) = rank(Aᵀ) = rank(A), and an invertible matrix has full rank."""
        if len(terms := self.get_coefficients(matrix := self.normalize(body))) == 1:
            [(word, coefficient)] = terms.items()
            if coefficient.is_nonzero and all(
                f.traits & {Trait.INVERTIBLE, Trait.POSITIVE_DEFINITE} and f.shape.is_square for f in word
            ):
                return size_to_sympy(get_shape(body).rows)
            is_gram = len(word) % 2 == 0 and word == adjoint_word(word)
            matrix = coefficient * self.word_to_expr(word[: len(word) // 2] if is_gram else word)
        key = min(str(expand(self.apply_involution(matrix, transpose, False))) for transpose in (False, True))
        name = f"rank({key}; {get_shape(body) if () in terms else ''})"
        self.opaque[name] = Call("rank", body)
        return self.make_scalar(Symbol(name), ScalarLeaf(name))

    def _normalize_call(self, function: str, body: Term) -> Expr:
        inner = self.normalize(body)
        match function:
            case "tr":
                return self.trace(inner, get_shape(body).rows)
            case "det" if is_scalar(body) or not (is_complex(body) or depends_on(body, self.bound_indices)):
                return self.compute_determinant(inner, get_shape(body).rows)
            case "det":
                raise UnsupportedTermError
            case "conj":
                return self.conjugate(inner)
            case "Re":
                return (inner + self.conjugate(inner)) / 2
            case "Im":
                return (inner - self.conjugate(inner)) / (2 * sp.I)
            case "abs" if is_complex(body):
                return make_square_root(inner * self.conjugate(inner))
            case "ramp":
                return (inner + self._normalize_call("abs", body)) / 2
            case "abs" | "sign":
                for sign in (1, -1):
                    if self.signs.get(expand(sign * inner)) in (True, function == "sign"):
                        return sign * inner if function == "abs" else sp.Integer(sign)
        if is_complex(body):
            raise UnsupportedTermError
        if function == "abs":
            return sp.Mul(*map(sp.Abs, sp.Mul.make_args(expand(inner))))
        if function in ("log", "exp"):
            return make_logarithm(inner) if function == "log" else make_exponential(inner)
        return make_square_root(inner) if function == "sqrt" else FUNCTIONS[function](expand(inner))


def _can_be_opaque(term: Term) -> bool:
    """Whether a new real symbol can stand for `term` without hiding an index."""
    return not (get_free_indices(term) or is_complex(term))
