"""Hypotheses that are satisfied by construction: orthonormal columns, symmetry, idempotence and a given rank.

Each construction ranges over all solutions of its equation, so a claim cannot hold by an accident of the method.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from random import Random

import numpy as np
from flint import fmpq
from msgspec import Struct

from lsqwork.numeric import linalg
from lsqwork.numeric.evaluator import Evaluator
from lsqwork.numeric.linalg import Value, Values, as_2d_array, unwrap_scalar
from lsqwork.numeric.sampling import draw_orthonormal
from lsqwork.numeric.scalars import Undefined
from lsqwork.terms import (
    ONE,
    TWO,
    ZERO,
    Add,
    Adjoint,
    Block,
    Call,
    Element,
    Filled,
    Identity,
    Inverse,
    Mul,
    Neg,
    Norm,
    Pow,
    Relation,
    Sum,
    Symbol,
    Term,
    Trait,
    Transpose,
    get_free_symbols,
    get_index_bounds,
    get_shape,
    is_complex,
)


class Structure(Struct):
    """The properties that equations give their symbols."""

    orthonormal: dict[Symbol, bool] = {}  # true for the columns, false for the rows
    orthogonal_pairs: set[frozenset[Symbol]] = set()
    symmetric: dict[Symbol, Trait] = {}  # or Hermitian
    idempotent: list[Symbol] = []
    ranks: dict[Symbol, Term] = {}
    traces: dict[Symbol, Term] = {}

    def add_equation(self, left: Term, right: Term) -> None:
        """Record `left = right` if it has one of the known forms."""
        is_identity = right == ONE or isinstance(right, Identity)
        match left:
            case Transpose(Symbol() as symbol) | Adjoint(Symbol() as symbol) if right == symbol:
                is_hermitian = isinstance(left, Adjoint) and is_complex(symbol)
                self.symmetric[symbol] = Trait.HERMITIAN if is_hermitian else Trait.SYMMETRIC
            case Inverse(body) if _is_adjoint(right, body):
                self._add_orthonormal(body)
            case Mul((first, body)) if is_identity and _is_adjoint(first, body):
                self._add_orthonormal(body)
            case Mul((body, last)) if is_identity and _is_adjoint(last, body):
                rows, columns = get_shape(body)
                if rows == columns:
                    self._add_orthonormal(body)
                elif isinstance(body, Symbol):
                    self.orthonormal[body] = False
            case Norm(Symbol(shape=(_, 1)) as vector, "" | "2") if is_identity:
                self._add_orthonormal(vector)
            case Pow(Norm() as norm, exponent) if is_identity and exponent == TWO:
                self.add_equation(norm, right)
            case Sum(_, index, lower, upper) if is_identity:
                for vector in get_free_symbols(left):
                    square = Pow(Element(vector, (index,)), TWO)
                    if (left.body, (lower, upper)) == (square, get_index_bounds(vector.shape.rows)):
                        self.add_equation(Mul((vector.T, vector)), right)
            case Mul((first, Symbol() as symbol)) if right == symbol and _is_adjoint(first, symbol):
                self.add_equation(first, symbol)
                self.idempotent.append(symbol)
            case Pow(Symbol() as symbol) | Mul((Symbol() as symbol, _)) if right == symbol:
                if left in (symbol**2, symbol * symbol) and symbol.shape.rows != 1:
                    self.idempotent.append(symbol)
            case Mul((Transpose(Symbol() as a) | Adjoint(Symbol() as a) as first, Symbol() as b)) if _is_zero(right):
                if _is_adjoint(first, a):
                    self.orthogonal_pairs.add(frozenset({a, b}))
            case Call("rank" | "tr" as function, Symbol() as symbol):
                if all(Trait.SIZE in s.traits for s in get_free_symbols(right)):
                    (self.ranks if function == "rank" else self.traces)[symbol] = right
            case Add((first, Neg(second))) if _is_zero(right):
                self.add_equation(first, second)
                self.add_equation(second, first)

    def _add_orthonormal(self, matrix: Term) -> None:
        blocks = matrix.entries if isinstance(matrix, Block) and len(matrix.entries) == matrix.width else (matrix,)
        symbols = [block for block in blocks if isinstance(block, Symbol)]
        if len(symbols) == len(blocks):
            self.orthonormal |= dict.fromkeys(symbols, True)
            self.orthogonal_pairs.update(map(frozenset, combinations(symbols, 2)))

    def construct(self, sample: Evaluator) -> Values:
        """Return values with these properties for the symbols that `sample` does not fix, or raise Undefined."""
        arrays: dict[Symbol, Value] = {}

        def get_array(symbol: Symbol) -> Value:
            return arrays.get(symbol, as_2d_array(sample.evaluate(symbol)))

        for symbol, trait in self.symmetric.items():
            arrays[symbol] = linalg.project_onto_traits(frozenset({trait}), get_array(symbol))
        for symbol in dict.fromkeys([*self.ranks, *self.idempotent]):
            array, is_idempotent = get_array(symbol), symbol in self.idempotent
            if rank_term := self.ranks.get(symbol, self.traces.get(symbol)):
                rank = sample.evaluate_integer(rank_term)
            else:  # the extreme ranks are among the degenerate samples
                rank = Random(str(array.tolist())).randint(1, max(1, len(array) - 1))
            if symbol.name not in sample.fixed_names:
                arrays[symbol] = _reduce_to_rank(array, rank, is_idempotent)
        for frame in self._find_frames():
            if sample.fixed_names.isdisjoint(symbol.name for symbol in frame):
                arrays |= zip(frame, self._draw_frame(frame, list(map(get_array, frame))))
        if not all(linalg.has_traits(symbol.traits, array) for symbol, array in arrays.items()):
            raise Undefined
        return {s.name: unwrap_scalar(array) for s, array in arrays.items() if s.name not in sample.fixed_names}

    def _find_frames(self) -> Iterator[list[Symbol]]:
        """Yield the groups of orthonormal symbols, which are orthogonal to each other and to no other group."""
        declared = [s for pair in self.orthogonal_pairs for s in pair if Trait.ORTHONORMAL in s.traits]
        symbols = sorted({*self.orthonormal, *declared}, key=lambda symbol: symbol.name)
        candidates = [s for s in symbols if self.orthonormal.get(s, True)]
        groups = {s: [r for r in candidates if r == s or {r, s} in self.orthogonal_pairs] for s in candidates}
        for symbol in symbols:
            group = groups.get(symbol, [symbol])
            is_clique = len(group) > 1 and all(groups[member] == group for member in group)
            if symbol == group[0] if is_clique else symbol in self.orthonormal:
                yield group if is_clique else [symbol]

    def _draw_frame(self, frame: Sequence[Symbol], arrays: Sequence[Value]) -> list[Value]:
        first, joined = frame[0], np.hstack(arrays)
        random, traits = Random(str(joined.tolist())), frozenset.intersection(*(s.traits for s in frame))
        traits |= {self.symmetric[first]} if first in self.symmetric else set()
        rows, columns = joined.shape
        if not self.orthonormal.get(first, True):
            return [draw_orthonormal(random, columns, rows, traits).T]
        boundaries = np.cumsum([array.shape[1] for array in arrays[:-1]], dtype=int)
        return np.hsplit(draw_orthonormal(random, rows, columns, traits), boundaries)


@lru_cache(1024)
def find_structure(equations: tuple[Relation, ...]) -> Structure:
    """Return the properties that `equations` state in a recognised form."""
    structure = Structure()
    for equation in equations:
        structure.add_equation(equation.left, equation.right)
        structure.add_equation(equation.right, equation.left)
    return structure


def _is_adjoint(candidate: Term, term: Term) -> bool:
    return candidate == Adjoint(term) or (candidate == term.T and not is_complex(term))


def _is_zero(term: Term) -> bool:
    return term == ZERO or (isinstance(term, Filled) and not term.value)


def _reduce_to_rank(array: Value, rank: int, is_idempotent: bool) -> Value:
    """Return the matrix spanned by the first `rank` rows and columns of `array`. It is symmetric if `array` is."""
    if not 0 <= rank <= min(array.shape):
        raise Undefined
    if not rank:
        return array * fmpq(0)
    columns, rows = array[:, :rank], array[:rank]
    return columns @ as_2d_array(linalg.inverse(rows @ columns if is_idempotent else array[:rank, :rank])) @ rows
