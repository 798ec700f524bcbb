"""Ellipses: the general term of `x₁, x₂, …, xₙ`, checked against every written term."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations, count
from math import prod

from msgspec import Struct

from lsqwork.errors import InputError
from lsqwork.notation.parser.names import NameParser
from lsqwork.notation.printer import format_term
from lsqwork.terms import (
    DOTS,
    ONE,
    SCALAR,
    ZERO,
    Add,
    Array,
    Distribution,
    Div,
    Element,
    Matrix,
    Mean,
    Mul,
    Neg,
    Pow,
    Symbol,
    Term,
    Trait,
    depends_on,
    find_index_dimension,
    get_factors,
    get_free_indices,
    get_free_symbols,
    get_index_bounds,
    get_rational_value,
    get_summands,
    join_name,
    make_fresh_name,
    make_index_symbol,
    make_number,
    make_product,
    make_sum,
    split_name,
    substitute,
)

MAX_OCCURRENCES = 4  # of the last index, up to which each subset of them is tried as the running index
_SUBSCRIPT = re.compile(r"([A-Za-z]|[0-9]+)([-+][0-9]+)?")


class Progression(Struct, frozen=True):
    """The terms `body` for `index` from `lower` to `upper`."""

    body: Term
    index: Symbol
    lower: Term
    upper: Term


def _is_dots(term: Term) -> bool:
    return term in (DOTS, Neg(DOTS))


def make_running_index(parser: NameParser, *terms: Term) -> Symbol:
    """Return an index that is not declared, and does not occur in `terms`, even inside a name such as xᵢₚ."""
    symbols = get_free_symbols(*terms) + [*array.indices for term in terms for array in term.find_all(Array)]
    used_names = {*(symbol.name, *split_name(symbol.name)[2]) for symbol in symbols}
    return make_index_symbol(make_fresh_name("ijklrs", {*used_names, *parser.scope.names}))


def collapse_dots(
    parser: NameParser, terms: Sequence[Term], combine: Callable[[Progression], Term], index: Symbol | None = None
) -> list[Term]:
    """Replace each run of `terms` around dots with `combine` of its progression, over `index` or a fresh one.

    Dots between unindexed terms remain. Raises InputError, naming the term, if a written term does not fit.
    """
    terms = list(terms)
    position = len(terms) - 2
    while position > 0:
        if _is_dots(terms[position]) and (
            run := _find_run(parser, terms, position, index or make_running_index(parser, *terms))
        ):
            progression, position, end = run
            terms[position:end] = [combine(progression)]
        position -= 1
    return terms


def _find_run(
    parser: NameParser, terms: list[Term], position: int, index: Symbol
) -> tuple[Progression, int, int] | None:
    """Return the progression around the dots at `position`, and the start and end of its slice of `terms`."""
    before, last = terms[position - 1], _expose_indices(parser, terms[position + 1], terms[position - 1])
    if isinstance(terms[position], Neg) != isinstance(last, Neg):
        return None
    subscripts = _get_subscripts(last)
    scalars = (s for s in get_free_symbols(last) if s.shape == SCALAR and Trait.FUNCTION not in s.traits)
    new_symbols = [s for s in scalars if not depends_on(before, [s])]
    mismatch = position - 1
    for upper in dict.fromkeys([*subscripts, *new_symbols]):
        for body in _generalize_term(last, upper, index):
            start, lower = _match_leading_terms(parser, terms, position, body, index)
            if lower is None:
                mismatch = min(mismatch, start)
                continue
            end = position + 2
            while end < len(terms) and _is_instance(terms[end], body, index, _fold_numbers(upper + ONE)):
                end, upper = end + 1, _fold_numbers(upper + ONE)
            if end < len(terms) and _get_skeleton(terms[end]) == _get_skeleton(terms[end - 1]):
                raise _make_mismatch_error(terms[end], last)
            unbound: dict[Term, Term] = {
                s: Symbol(s.name) for s in get_free_indices(upper) if s not in parser.sum_indices
            }
            return Progression(body, index, lower, substitute(upper, unbound)), start, end
    if subscripts:
        raise _make_mismatch_error(terms[mismatch], last)
    return None


def _match_leading_terms(
    parser: NameParser, terms: list[Term], position: int, body: Term, index: Symbol
) -> tuple[int, Term | None]:
    """Return the start and first index of the run before the dots at `position`, or a mismatch's position and None."""
    start = position - 1
    candidates = [*_get_subscripts(_expose_indices(parser, terms[start], body)), *map(make_number, range(10))]
    lower = next((k for k in candidates if _is_instance(terms[start], body, index, k)), None)
    if lower is None:
        return start, None
    dimension = find_index_dimension(body, index)
    minimum = get_index_bounds(dimension)[0] if dimension else ZERO
    while start and lower != minimum and _is_instance(terms[start - 1], body, index, _fold_numbers(lower - ONE)):
        start, lower = start - 1, _fold_numbers(lower - ONE)
    if start > 1 and _is_dots(terms[start - 1]) and get_free_symbols(lower):  # x₁, …, xᵢ, …, xₙ
        return _match_leading_terms(parser, terms, start - 1, body, index)
    is_similar = start and _get_skeleton(terms[start - 1]) == _get_skeleton(terms[start])
    if is_similar and not _is_instance(terms[start - 1], body, index, lower - ONE):
        return start - 1, None
    return start, lower


def _make_mismatch_error(term: Term, last: Term) -> InputError:
    term, last = (u.entries[0] if isinstance(u, Matrix) and not u.entries[1:] else u for u in (term, last))
    return InputError("maths.dots-mismatch", term=format_term(term, "plain"), last=format_term(last, "plain"))


def _get_subscripts(term: Term) -> list[Term]:
    if isinstance(term, Mean | Distribution):
        return []
    if isinstance(term, Element):
        return [*reversed(term.indices)]
    return [*_get_subscripts(child) for child in term.children]


def _expose_indices(parser: NameParser, term: Term, other: Term) -> Term:
    """Turn the undeclared subscripted names of `term` that `other` lacks, such as xₙ and aₘₙ, into elements."""

    def convert_subscript(match: re.Match[str]) -> Term:
        is_size = match[1].isalpha() and match[1] not in parser.scope.names and not parser.is_index(match[1])
        value = Symbol(match[1]) if is_size else parser.resolve_index(match[1])
        return value + make_number(int(match[2])) if match[2] else value

    elements: dict[Term, Term] = {}
    for symbol in get_free_symbols(term):
        base, accent, subscript = split_name(symbol.name)
        indices = tuple(map(convert_subscript, _SUBSCRIPT.finditer(subscript)))
        if 0 < len(indices) <= 2 and parser.is_undeclared(symbol) and not depends_on(other, [symbol]):
            name = join_name(base, accent)
            array = parser.scope.resolve_name(name) or (len(indices) == 2 and parser.get_matrix(name)) or Symbol(name)
            elements[symbol] = Element(array, indices)
    return _merge_indices(substitute(term, elements))


def _merge_indices(term: Term) -> Term:
    match term := term.map(_merge_indices):
        case Element(Element(base, outer), inner):
            return Element(base, (*outer, *inner))
    return term


def _generalize_term(term: Term, upper: Term, index: Symbol) -> Iterator[Term]:
    """Yield `term` with `index` for subsets of the occurrences of `upper`: in xₙ/n, only one of them varies."""

    def replace_occurrences(subterm: Term, numbers: Iterator[int], is_selected: Callable[[int], bool]) -> Term:
        if subterm == upper:
            return index if is_selected(next(numbers)) else subterm
        if isinstance(subterm, Mean | Distribution):  # their operands are not written
            return subterm
        return subterm.map(lambda child: replace_occurrences(child, numbers, is_selected))

    yield replace_occurrences(term, numbers := count(), lambda _: True)
    if (total := next(numbers)) <= MAX_OCCURRENCES:
        for subset in (*combinations(range(total), size) for size in range(total - 1, 0, -1)):
            yield replace_occurrences(term, count(), subset.__contains__)


@lru_cache(4096)  # shape inference parses a statement many times
def _is_instance(term: Term, body: Term, index: Symbol, value: Term) -> bool:
    return _get_spelling(term) == _get_spelling(substitute(body, {index: value}))


@lru_cache(4096)
def _get_spelling(term: Term) -> str:
    """Return a canonical text, which is the same for the undeclared name x₁ and the first element of x."""
    text = re.sub(r"(?<=_)\{([^{}]*)\}", lambda m: re.sub("[ ,]", "", m[1]), format_term(_fold_numbers(term), "plain"))
    return text + "".join(str(array.shape) for array in term.find_all(Array))


def _get_skeleton(term: Term) -> str:
    """Return the spelling of `term` without its numbers and subscripts."""
    return re.sub(r"_[A-Za-z0-9+-]+|[0-9]+", "#", _get_spelling(term))


def _fold_numbers(term: Term) -> Term:
    """Fold the numbers that an index value leaves behind, as in x⁰, 1·x and n − 1 + 1."""
    match term := term.map(_fold_numbers):
        case Pow(base, exponent) if exponent in (ZERO, ONE):
            return base if exponent == ONE else ONE
        case Div(numerator, denominator) if denominator == ONE:
            return numerator
        case Add(operands) | Mul(operands):
            operands = tuple(*(o.children if type(o) is type(term) else [o]) for o in operands)
            values = [value for value in map(get_rational_value, operands) if value is not None]
            others = [operand for operand in operands if get_rational_value(operand) is None]
            if isinstance(term, Add):
                return make_sum([*others, *get_summands(make_number(sum(values)))])
            return make_product([*get_factors(make_number(prod(values))), *others])
    return term
