"""Equations between the response and the predictors with no residual. They state the fitted model."""

import re
from collections.abc import Iterator, Sequence
from copy import replace
from fractions import Fraction
from typing import NamedTuple

from lsqwork.checker.labels import get_label_formula
from lsqwork.checker.numeric.expressions import find_shape
from lsqwork.checker.numeric.fit_quantities import ROW, FitQuantities, get_entry
from lsqwork.checker.numeric.model_statement import index_columns, list_model_terms, match_coefficients
from lsqwork.checker.numeric.overloads import ResolvedSide, resolve_sides
from lsqwork.checker.numeric.symbol_table import SymbolTable
from lsqwork.i18n import Message
from lsqwork.terms import (
    ONE,
    SCALAR,
    Add,
    Call,
    Div,
    Element,
    Matrix,
    Mul,
    Neg,
    Symbol,
    Term,
    depends_on,
    get_free_symbols,
    get_rational_value,
    get_summands,
    make_sum,
)

_RESPONSE_NAMES = ("y", "y_hat", "Y", "Y_hat", "b_hat", "t_hat", "p", "f", "y_pred", "y_fit", "Y_c")
_FIT_COLUMN = re.compile(r"`|(?:[eprfdu]|epsilon|res\w*)(?:_|$)|(?!(?:beta|[abw]|theta|alpha)_hat)\w+_(?:hat|pred|fit)")


class Component(NamedTuple):
    """One coefficient of a fitted equation: its `name` in words, the `quantity`, and the `value` written for it."""

    name: Message
    quantity: Term
    value: Term


def describe_coefficient(q: FitQuantities, index: int) -> Message:
    """Return the name of a coefficient in words."""
    regressor = q.fit.design.regressors[index]
    role = "intercept" if not regressor.factors else "slope" if q.p <= 2 else "coefficient"
    return Message(f"marking.answer.{role}", term=regressor.term)


def list_predictor_names(q: FitQuantities, columns: dict[str, list[Term]]) -> dict[str, Term]:
    """Return the names that may stand for predictors in a model, each with its untransformed column."""
    others = {q.y, q.w, *columns.get("y", [])}
    names = {name: candidates[0] for name, candidates in columns.items() if others.isdisjoint(candidates)}
    words = (name for name in names if name.isalpha() and len(name) > 2 and name[0] not in "abcmkw")
    aliases = {initial: names[word] for word in words for initial in (word[0], word[0].upper())}
    if len(q.fit.design.formula.predictors) == 1 and "x" in names:
        aliases |= {"t": names["x"], "X": q.columns[-1] if q.p <= 2 else names["x"]}
    return aliases | names


class FittedEquation:
    """A chain whose first side, `head`, may be the response. `name` is that side's name, if it is one."""

    def __init__(self, table: SymbolTable, head: Term | None, name: str | None) -> None:
        self.table, q = table, table.quantities
        own = {key: u for key, u in table.definitions.items() if find_shape(u) == (q.n, 1) and not depends_on(u, [q.y])}
        self.predictors = list_predictor_names(q, table.columns) | own
        self.is_transformed = isinstance(head, Call | Div) and bool(q.untransform(ONE))
        names = {symbol.name for symbol in get_free_symbols(head)} - {"i"} if head and self.is_transformed else {name}
        if name and name[0] == "`" and get_label_formula(name[1:-1]) == "`y_hat`":
            names = {"y_hat"}
        responses = {q.y, *table.columns.get("y", [])}
        columns = (key for key, candidates in (table.initials | table.columns).items() if responses & set(candidates))
        spellings = (*(key, f"{key}_hat") for key in columns)
        self.is_response = len(names) == 1 and names <= {*_RESPONSE_NAMES, *spellings} - {
            *table.letters,
            *self.predictors,
        }

    def match(self, side: ResolvedSide) -> list[tuple[Term, Term]]:
        """Return (quantity, term as written) for each coefficient, if `side` has the form of the model."""
        q, right = self.table.quantities, side.written
        match right:
            case Add((*terms, Symbol("e" | "epsilon" | "u") | Element(Symbol("e" | "epsilon" | "u")))) if (
                len(terms) >= q.p
            ):
                right = make_sum(terms)
            case Mul((Symbol("X"), *_)) if q.p > 1:  # ŷ = Xw
                return []
        if not (right and self.is_response and side.source.sign in "=≈"):
            return []
        forms = (False, True) if q.untransform(ONE) and not self.is_transformed else (False,)
        return next(filter(None, (match_coefficients(q, right, self.predictors, form) for form in forms)), [])

    def is_in_letters(self, side: ResolvedSide) -> bool:
        """Whether `side` only names the coefficients, as in y = a + bx."""
        values = [value for _, value in self.match(side)]
        return bool(values) and all(isinstance(v, Symbol | Neg | Call) and get_free_symbols(v) for v in values)

    def solve_recoded_model(self, right: Term | None) -> dict[str, Term]:
        """Return the least-squares value of each letter of `y = A + Bu + Cu²`, where u is the sheet's own column."""
        q = self.table.quantities
        if not (right and self.is_response and q.fit.kind != "lasso" and not q.fit.penalty):
            return {}
        parts = list_model_terms(right, self.predictors)
        letters = [letter.name for letter, _ in parts if isinstance(letter, Symbol)]
        is_recoded = any(symbol.name in self.table.definitions for symbol in get_free_symbols(right))
        if not (is_recoded and len(set(letters)) == len(parts) == q.p > 1):
            return {}
        return dict(zip(letters, q.solve_on_columns([q.build_column(entry) for _, entry in parts])))

    def list_components(self, side: ResolvedSide) -> list[Component]:
        components = []
        for index, (quantity, written) in enumerate(self.match(side)):
            value = resolve_sides([replace(side, written=written)], self.table, is_scalar=True).sides[0].term
            if not value or find_shape(value) != SCALAR:
                return []
            components.append(Component(describe_coefficient(self.table.quantities, index), quantity, value))
        return components

    def find_point(self, right: Term | None) -> Term | None:
        """Return the 10 of `ŷ = 1.53 + 1.47 × 10`: of two factors, the one with fewer decimals."""
        q = self.table.quantities
        if not (
            right and self.is_response and q.p <= 2 and len(q.fit.design.formula.predictors) == 1
        ) or get_free_symbols(right):
            return None
        parts = [part.body if isinstance(part, Neg) else part for part in get_summands(right)]
        pairs = [part.factors for part in parts if isinstance(part, Mul) and len(part.factors) == 2]
        if len(pairs) != 1 or len(parts) != q.p:
            return None
        return min(reversed(pairs[0]), key=lambda factor: (get_rational_value(factor) or Fraction(1, 999)).denominator)


def read_response_as_fitted(sides: Sequence[ResolvedSide], table: SymbolTable) -> Sequence[ResolvedSide]:
    """In `y − ȳ = b(x − x̄)`, which relates y to x row by row and has no residual, y is the fitted value."""
    q = table.quantities
    terms = [side.term for side in sides if side.term]
    row_parts = {part for term in terms for part in _list_row_parts(index_columns(term, q.n))}
    has_both = get_entry(q.y) in row_parts and not row_parts.isdisjoint(map(get_entry, q.columns[q.first_slope :]))
    names = {symbol.name for side in sides if side.written for symbol in get_free_symbols(side.written)}
    is_table_column = any(isinstance(term, Matrix) for term in terms)
    recoded = {name for name, term in table.definitions.items() if not depends_on(term, get_free_symbols(q.y))}
    names -= {*table.letters, *recoded}  # u = x − 2021 is no residual
    if not has_both or not terms[1:] or is_table_column or any(map(_FIT_COLUMN.match, names)):
        return sides

    def replace_response(entry: Term) -> Term:
        if entry == get_entry(q.y):
            return get_entry(q.fitted)
        return entry.map(replace_response) if depends_on(entry, [ROW]) else entry

    return [
        replace(side, term=q.build_column(replace_response(index_columns(side.term, q.n))))
        if side.term and find_shape(side.term) == (q.n, 1)
        else side
        for side in sides
    ]


def _list_row_parts(entry: Term) -> Iterator[Term]:
    """The subterms that vary with the row, outside any sum."""
    if depends_on(entry, [ROW]):
        yield entry
        yield from (part for child in entry.children for part in _list_row_parts(child))
