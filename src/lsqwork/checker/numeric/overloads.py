"""Resolving the sides of one chain together. Shapes select among the meanings of a name; values never do."""

import re
from collections.abc import Sequence
from copy import replace
from itertools import islice, product
from typing import NamedTuple

from msgspec import Struct

from lsqwork.checker.numeric.expressions import ExpressionResolver, UnknownNameError, find_shape
from lsqwork.checker.numeric.quantity_context import QuantityContext, build_interval
from lsqwork.checker.numeric.spellings import Meaning
from lsqwork.checker.numeric.symbol_table import SymbolTable
from lsqwork.checker.parser import Side
from lsqwork.checker.patterns import apply_rewrites
from lsqwork.checker.segmenter import is_english_word
from lsqwork.errors import InputError
from lsqwork.notation import parse
from lsqwork.notation.parser.core import is_interval
from lsqwork.notation.shape_inference import resolve_identity_sizes
from lsqwork.terms import (
    DEFAULT_DIMENSION,
    SCALAR,
    ZERO,
    Identity,
    Matrix,
    Mul,
    Relation,
    ShapeError,
    Symbol,
    Term,
    depends_on,
    get_free_symbols,
    get_relations,
    make_equation,
    substitute,
)

MAX_SELECTIONS = 32  # of overloads, tried for one chain
_WORD = re.compile(r"(?<![\\\w{])[a-z]{5,}(?![\w(])")
_DOT = re.compile(r"[·⋅・]|\\cdot")
_TIMES_AS_X = re.compile(r"(?:[^\w]|\d)*(?:\dx\d(?:[^\w]|\d)*){2,}")  # 1x3 + 2x4


class ResolvedSide(Struct, frozen=True):
    """A side as the student wrote it, and as a term of the fit. Either is None after an `error`."""

    source: Side
    written: Term | None = None
    term: Term | None = None
    error: InputError | None = None


class Resolution(NamedTuple):
    """The resolved `sides`, with the `overloads` of each name in them and the index of the one selected."""

    sides: list[ResolvedSide]
    overloads: dict[str, list[list[Meaning]]]
    selection: dict[str, int]

    def get_selected(self, name: str) -> list[Meaning]:
        groups = self.overloads.get(name)
        return groups[self.selection.get(name, 0)] if groups else []


def parse_side(side: Side, table: SymbolTable) -> ResolvedSide:
    """Return `side` as it is written, or with the parser's error."""
    text = apply_rewrites(side.text, "fit_names")
    if side.sign and "x_1" not in table.columns and _TIMES_AS_X.fullmatch(text):
        text = text.replace("x", "×")
    scope = table.scope
    words = (word for word in _WORD.findall(re.sub("`[^`]*`", "", text)) if word not in scope.names)
    if word := next((w for w in words if is_english_word(w) and not w.endswith(tuple(table.headings - {*w}))), None):
        return ResolvedSide(side, error=UnknownNameError(Symbol(word)))  # not a product of its letters
    try:
        return ResolvedSide(side, parse(text, scope))
    except InputError as error:
        return ResolvedSide(side, error=error)


def resolve_sides(sides: Sequence[ResolvedSide], table: SymbolTable, is_scalar: bool = False) -> Resolution:
    """Resolve `sides` under the first overloads with which the most of them fit each other, or are scalars."""
    overloads: dict[str, list[list[Meaning]]] = {}
    has_dot = any(_DOT.search(side.source.text) for side in sides) and not isinstance(sides[-1].written, Matrix)

    def try_selection(selection: dict[str, int]) -> tuple[int, Resolution, QuantityContext]:
        """Return the number of sides that do not fit, the resolution, and the context after it."""
        context = table.context.copy_unrecorded()
        resolved = _resolve_in_order(sides, ExpressionResolver(table, context, selection, overloads, has_dot))
        terms = (side.term for side in resolved if side.written)
        misfit_count = sum(not term or (is_scalar and find_shape(term) != SCALAR) for term in terms)
        return misfit_count, Resolution(resolved, overloads, selection), context

    names: list[str] = []
    least, best, context = try_selection({})
    while least and names != (names := [name for name, groups in overloads.items() if groups[1:]]):
        combinations = islice(product(*(range(len(overloads[name])) for name in names)), 8 * MAX_SELECTIONS)
        for indices in sorted(combinations, key=sum)[1:MAX_SELECTIONS]:
            if least and (trial := try_selection(dict(zip(names, indices))))[0] < least:
                least, best, context = trial
    table.context.conventions.include_consulted(context.conventions)
    table.context.row = context.row
    return best


def _resolve_in_order(sides: Sequence[ResolvedSide], resolver: ExpressionResolver) -> list[ResolvedSide]:
    resolved: list[ResolvedSide] = []
    for side in sides:
        previous = next((index for index in reversed(range(len(resolved))) if resolved[index].term), None)
        try:
            term = side.written and resolver.resolve_side(side.written)
            if term and side.written and previous is not None and (left := resolved[previous].term):
                left, term = _fit_together(left, term, is_interval(side.written), resolver.context)
                resolved[previous] = replace(resolved[previous], term=left)
            resolved.append(replace(side, term=term))
        except InputError as error:
            # A number given for a name that is usually a vector or a matrix is about another quantity.
            is_number = (
                isinstance(error, ShapeError)
                and isinstance(error.term, Relation)
                and find_shape(error.term.right) == SCALAR
            )
            is_other = is_number and isinstance(sides[0].written, Symbol)
            resolved.append(replace(side, error=InputError("marking.undecided.misfit") if is_other else error))
    return resolved


def _fit_together(left: Term, right: Term, has_plus_minus: bool, context: QuantityContext) -> tuple[Term, Term]:
    """Size the identities of two sides. A flat list is a row or a column; `b = 1.47 ± 0.09` is an interval."""
    q = context.quantities
    if has_plus_minus and isinstance(left, Symbol) and left in q.coefficients and q.has_classical_errors:
        left = build_interval(left, context.build_uncertainty(q.coefficients.index(left)))
    shape = find_shape(left)
    if right == ZERO and isinstance(left, Mul) and left.factors[0] in q.coefficients and shape == (q.n, 1):
        raise UnknownNameError(left.factors[0])  # the a₁ of a₁·e = 0 is a column
    if isinstance(right, Matrix) and shape and 1 in shape and shape[::-1] == find_shape(right):
        right = Matrix(right.entries, len(right.entries) if shape.rows == 1 else 1)
    sized = resolve_identity_sizes(equation := make_equation(left, right))
    if sized != equation or depends_on(sized, get_free_symbols(Identity(DEFAULT_DIMENSION))):
        sized = substitute(sized, {Identity(DEFAULT_DIMENSION): Identity(q.p)})
    [relation] = get_relations(sized)
    return relation.left, relation.right
