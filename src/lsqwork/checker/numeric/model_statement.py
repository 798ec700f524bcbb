"""Equations that state the model: `y = a + bx` names the coefficients, and `y = 1.5 + 2x` gives their values."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from lsqwork.checker.numeric.fit_quantities import ROW, FitQuantities, get_entry
from lsqwork.errors import InputError
from lsqwork.notation import Scope, parse
from lsqwork.terms import (
    ONE,
    ZERO,
    Add,
    Adjoint,
    Apply,
    Array,
    Call,
    Div,
    Element,
    Matrix,
    Mean,
    Mul,
    Neg,
    Norm,
    Number,
    Pow,
    Shape,
    ShapeError,
    Sum,
    Symbol,
    Term,
    Trait,
    Transpose,
    depends_on,
    get_factors,
    get_free_symbols,
    get_shape,
    get_summands,
    make_product,
    make_sum,
)

_RIGHT_SIDE = re.compile(r"(?<=[=≈])([^=≈,;、。]{2,200})")
_NOISE = re.compile(r"\+\s*(?:[eεϵu]|\\(?:var)?epsilon)(?:_\w|ᵢ)?(?![\w^]).*")
_WORD_BOUNDARY = re.compile(r"(?<=\S)(?:[\s.(:)]|[ぁ-ゖ]|$)")
MAX_TRAILING_WORDS = 14


def match_coefficients(
    quantities: FitQuantities, right: Term, columns: Mapping[str, Term], is_untransformed: bool
) -> list[tuple[Term, Term]] | None:
    """Pair each coefficient of the fit with the term that stands for it in `right`, going by form alone.

    `columns` maps the names of predictors to their columns. With `is_untransformed`, `right` gives the response in the
    units of the data, as A·exp(bx) does, and A is paired with the exponential of the intercept.
    """
    entries = _substitute_entries(right, columns)
    parts = _split_logarithm(entries) if is_untransformed else [(part, False) for part in get_summands(entries)]
    monomials = [_count_powers(get_entry(column)) for column in quantities.columns]
    written: list[list[Term]] = [[] for _ in monomials]
    targets: list[Term] = list(quantities.coefficients)
    for part, is_exponentiated in parts:
        coefficient, entry = _split_coefficient(part)
        if (monomial := _count_powers(entry)) not in monomials:
            return None
        written[index := monomials.index(monomial)].append(coefficient)
        if is_exponentiated:
            targets[index] = quantities.untransform(quantities.coefficients[index]) or ZERO
    if not any(written[quantities.first_slope :]) or any(len(terms) > 1 for terms in written):
        return None
    return list(zip(targets, map(make_sum, written)))


def list_model_terms(right: Term, columns: Mapping[str, Term]) -> list[tuple[Term, Term]]:
    """Return the coefficient and the regressor of each summand of `right`."""
    return [_split_coefficient(part) for part in get_summands(_substitute_entries(right, columns))]


def _substitute_entries(term: Term, columns: Mapping[str, Term]) -> Term:
    match term:
        case Symbol(name) | Element(Symbol(name), (Symbol(),)) if name in columns:
            return get_entry(columns[name])
        case Mean():
            return term
    return term.map(lambda child: _substitute_entries(child, columns))


def _split_coefficient(term: Term) -> tuple[Term, Term]:
    """Split a summand into the factor that is the same in every row, and the rest."""
    match term:
        case Neg(body):
            coefficient, entry = _split_coefficient(body)
            return Neg(coefficient), entry
        case Div(numerator, Number() as denominator):
            coefficient, entry = _split_coefficient(numerator)
            return coefficient / denominator, entry
        case Div(numerator, denominator) if not depends_on(numerator, [ROW]) and depends_on(denominator, [ROW]):
            return numerator, ONE / denominator
    parts = get_factors(term)
    return make_product(f for f in parts if not depends_on(f, [ROW])), make_product(
        f for f in parts if depends_on(f, [ROW])
    )


def _count_powers(entry: Term) -> Counter[Term]:
    """`x·x` and `x²` have the same count, and a logarithm has the same in any base."""
    powers = Counter[Term]()
    for factor in get_factors(entry):
        match factor:
            case Pow(base, Number(exponent)) if exponent.denominator == 1:
                powers[base] += int(exponent)
            case Div(Call("log") as logarithm, Call("log", Number())):
                powers[logarithm] += 1
            case _:
                powers[factor] += 1
    return powers


def _split_logarithm(product: Term) -> list[tuple[Term, bool]]:
    """The summands of the logarithm of `product`, each with whether it is still exponentiated."""
    parts: list[tuple[Term, bool]] = []
    for factor in get_factors(product):
        match factor:
            case Call("exp", exponent) | Pow(Symbol("e"), exponent):
                parts += [(part, False) for part in get_summands(exponent)]
            case Pow(Number(base), exponent) if base == 10:
                parts += [(part, False) for part in get_summands(exponent)]
            case Pow(base, exponent) if depends_on(base, [ROW]):
                parts.append((exponent * Call("log", base), False))
            case Pow(base, exponent) if depends_on(exponent, [ROW]):
                parts.append((base * exponent, True))
            case _:
                parts.append((factor, True))
    return parts


def find_stated_letters(quantities: FitQuantities, texts: list[str], columns: Mapping[str, Term]) -> dict[str, Term]:
    """Return the term for each letter of the model that `texts` state.

    Of several statements, the first whose letters are used again is taken, with those that agree with it.
    """
    candidates = list(dict.fromkeys(tuple(letters.items()) for letters in _list_statements(quantities, texts, columns)))
    used = (c for c in candidates if all(sum(name in text for text in texts) > 1 for name, _ in c if len(name) == 1))
    letters = dict(next(used, candidates[0] if candidates else ()))
    for other in map(dict, candidates):  # Y = A + bx, after y = a·exp(bx)
        shared = other.keys() & letters.keys()
        if shared and all(other[name] == letters[name] for name in shared):
            letters |= other
    return letters


def _list_statements(q: FitQuantities, texts: Iterable[str], columns: Mapping[str, Term]) -> Iterator[dict[str, Term]]:
    for right in (_NOISE.sub("", match) for text in texts for match in _RIGHT_SIDE.findall(text)):
        mentions_column = any(name.strip("`")[0] in right for name in columns)
        if not mentions_column or not re.search(r"[^\W\d].*[^\W\d]", right) or re.search(r"[Σ∑]|sum|\d\.\d", right):
            continue
        ends = [match.start() for match in _WORD_BOUNDARY.finditer(right)][:MAX_TRAILING_WORDS]
        # In x₀ + x₁t the letter x is a coefficient, and in mx + t the letter t is.
        exclusions = ("", "x", "t") if "t" in right else ("",)
        attempts = ((right[:end], excluded) for end in reversed(ends) for excluded in exclusions)
        matches = (
            _match_letters(q, text, {k: v for k, v in columns.items() if k != other}) for text, other in attempts
        )
        if letters := next(filter(None, matches), None):
            yield letters


def _match_letters(q: FitQuantities, text: str, columns: Mapping[str, Term]) -> dict[str, Term] | None:
    with suppress(InputError):
        right = parse(text, Scope({name: Symbol(name, Shape(q.n, 1), frozenset({Trait.SEQUENCE})) for name in columns}))
        match _substitute_entries(right, columns):
            case Add((Symbol(a), Mul((Symbol(b), Add((x, Neg(Mean() | Number() as centre))))))) if q.p == 2:
                if q.first_slope and x == get_entry(q.columns[1]):  # y = a + b(x − x̄)
                    offset = q.build_mean(q.columns[1], q.w) if get_free_symbols(centre) else centre
                    return {a: q.coefficients[0] + q.coefficients[1] * offset, b: q.coefficients[1]}
        for is_untransformed in (False, True)[: 1 + bool(q.untransform(ONE))]:
            pairs = match_coefficients(q, right, columns, is_untransformed) or []
            letters = dict(filter(None, (_bind_letter(q, written, target) for target, written in pairs)))
            if len(letters) == q.p and not (q.p == 1 and letters.keys() & q.data.keys()):
                return letters
    return None


def _bind_letter(q: FitQuantities, written: Term, target: Term) -> tuple[str, Term] | None:
    match written:
        case Call("log", Symbol(name)) | Div(Call("log", Symbol(name))):  # ln y = ln A + bx
            return name, q.untransform(target) or Call("exp", target)
        case Neg(Symbol(name)):
            return name, Neg(target)
        case Symbol(name):
            return name, target
    return None


def index_columns(term: Term, row_count: int) -> Term:
    """Return `term` with each column replaced by its entry in row `ROW`, as `x − x̄` and `xy` are meant."""
    if isinstance(term, Sum | Mean | Element | Norm | Transpose | Adjoint | Apply):
        return term
    with suppress(ShapeError):
        has_matrix = isinstance(term, Mul) and any(get_shape(factor).columns != 1 for factor in term.factors)
        if has_matrix or isinstance(term, Symbol | Array | Matrix):
            return get_entry(term) if get_shape(term) == Shape(row_count, 1) else term
    return term.map(lambda child: index_columns(child, row_count))
