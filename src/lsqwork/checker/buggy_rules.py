"""Buggy rules of algebra, one function each. A function's name is the id of its mistake."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count, islice, pairwise

from lsqwork.terms import (
    ONE,
    SCALAR,
    TWO,
    Add,
    Adjoint,
    Apply,
    Array,
    Call,
    Derivative,
    Div,
    Element,
    Identity,
    Inverse,
    Matrix,
    Mean,
    Moment,
    Mul,
    Neg,
    Norm,
    Number,
    Pow,
    Product,
    ShapeError,
    Sum,
    Symbol,
    Term,
    Transpose,
    depends_on,
    get_factors,
    get_shape,
    get_summands,
    is_scalar,
    make_number,
    make_product,
    make_sum,
    negate_term,
)

type Rule = Callable[[Term], Iterable[Term]]
ERRORS: list[tuple[str, Rule]] = []  # from a right term to what a student writes
CORRECTIONS: list[tuple[str, Rule]] = []  # the reverse, for mistakes that are easier to undo than to predict
MAX_SITES = 24  # for one rule in one term


def register_rule(*tables: list[tuple[str, Rule]]) -> Callable[[Rule], Rule]:
    """Add a rule to `tables`. A trailing underscore lets two rules share an id."""

    def register(function: Rule) -> Rule:
        for table in tables:
            table.append((function.__name__.rstrip("_"), function))
        return function

    return register


def inject_errors(term: Term) -> Iterator[tuple[str, Term]]:
    """Yield (mistake id, result) for each buggy rule that applies. A result may be ill-shaped, or equal to `term`."""
    return _apply_rules(ERRORS, term)


def list_corrections(term: Term, n: Term | None) -> Iterator[tuple[str, Term]]:
    """Yield (mistake id, corrected term) for each single edit of `term`. `n` is the number of terms in a sum."""
    yield from _apply_rules(
        [("sum_of_constant", lambda part: _scale_each_summand(part, n))] if n else [], term, is_repeated=False
    )
    yield from _apply_rules(CORRECTIONS, term)
    yield "dropped_factor_2", TWO * term
    yield "extra_factor_2", term / TWO
    yield "sign", negate_term(term)


def _apply_rules(table: list[tuple[str, Rule]], term: Term, is_repeated: bool = True) -> Iterator[tuple[str, Term]]:
    for name, change in table:
        results = list(islice(_apply_at_each_site(change, term), MAX_SITES))
        if is_repeated and len(results) > 1:
            results.append(_apply_everywhere(change, term))
        yield from ((name, new) for new in dict.fromkeys(results) if new != term and _has_scalar_entries(new))


def _has_scalar_entries(term: Term) -> bool:
    with suppress(ShapeError):
        return all(get_shape(part.body) == SCALAR for part in term.walk() if isinstance(part, Array))
    return False


def _apply_rule(change: Rule, term: Term) -> list[Term]:
    with suppress(ShapeError):
        return list(change(term))
    return []


def _map_operands(term: Term, change: Callable[[int, Term], Term]) -> Term:
    """The term with its operands changed, but not its limits, indices or exponent."""
    positions, has_one_operand = (
        count(),
        isinstance(term, Sum | Product | Mean | Array | Element | Derivative | Pow | Moment),
    )
    return term.map(
        lambda part: (
            part if ((k := next(positions)) and has_one_operand) or isinstance(term, Apply) else change(k, part)
        )
    )


def _apply_at_each_site(change: Rule, term: Term) -> Iterator[Term]:
    yield from _apply_rule(change, term)
    for position, child in enumerate(term.children):
        for changed in _apply_at_each_site(change, child):
            if (results := _map_operands(term, lambda k, part: changed if k == position else part)) != term:  # noqa: B023
                yield results


def _apply_everywhere(change: Rule, term: Term) -> Term:
    return next(iter(_apply_rule(change, term)), None) or _map_operands(
        term, lambda _, part: _apply_everywhere(change, part)
    )


def _change_each_summand(term: Term, change: Callable[[Term], Term | None]) -> Iterator[Term]:
    parts = term.terms if isinstance(term, Add) else ()
    for k, part in enumerate(parts):
        yield make_sum(filter(None, (*parts[:k], change(part), *parts[k + 1 :])))


def _scale_each_summand(term: Term, factor: Term) -> Iterator[Term]:
    return _change_each_summand(
        term,
        lambda part: (
            Neg(make_product([factor, *get_factors(part.body)]))
            if isinstance(part, Neg)
            else make_product([factor, *get_factors(part)])
        ),
    )


def _replace_body(total: Sum | Mean, body: Term) -> Term:
    return (
        Sum(body, total.index, total.lower, total.upper)
        if isinstance(total, Sum)
        else Mean(body, total.index, total.count)
    )


# Sums


@register_rule(ERRORS)
def square_of_sum(term: Term) -> Iterator[Term]:
    match term:
        case Sum(Pow(base, power)) | Mean(Pow(base, power)):
            yield Pow(_replace_body(term, base), power)
        case Sum(Mul((u, v))) if u == v:
            yield _replace_body(term, u) ** 2
        case Pow(Sum(body) | Mean(body) as total, power):
            yield _replace_body(total, Pow(body, power))


@register_rule(ERRORS)
def sum_of_product(term: Term) -> Iterator[Term]:
    if isinstance(term, Sum | Mean) and sum(depends_on(f, [term.index]) for f in get_factors(term.body)) > 1:
        yield make_product(_replace_body(term, f) if depends_on(f, [term.index]) else f for f in get_factors(term.body))


@register_rule(ERRORS)
def sum_of_constant(term: Term) -> Iterator[Term]:
    if isinstance(term, Sum) and not all(depends_on(part, [term.index]) for part in get_summands(term.body)):
        yield make_sum(
            _replace_body(term, part) if depends_on(part, [term.index]) else part for part in get_summands(term.body)
        )


@register_rule(ERRORS)
def cancel_inside_sum(term: Term) -> Iterator[Term]:
    def list_factors(body: Term) -> list[Term]:
        return [
            g for f in get_factors(body) for g in ([f.base] * 2 if isinstance(f, Pow) and f.exponent == TWO else [f])
        ]

    match term:
        case Div(Sum() as numerator, Sum() as denominator):
            above, below = list_factors(numerator.body), list_factors(denominator.body)
            for common in [f for f in above if f in below][:1]:
                above.remove(common)
                below.remove(common)
                yield _replace_body(numerator, make_product(above)) / _replace_body(denominator, make_product(below))


# Squares and fractions


@register_rule(ERRORS)
def negative_square(term: Term) -> Iterator[Term]:
    match term:
        case Pow(Neg(body), power) if power == TWO:
            yield Neg(body**2)
        case Pow(base, power) if power == TWO and not isinstance(base, Number) and is_scalar(base):
            yield Mul((base, Call("abs", base)))
        case Mul((u, v)) if u == v and is_scalar(u):
            yield Mul((u, Call("abs", u)))


@register_rule(ERRORS)
def lost_cross_term(term: Term) -> Iterator[Term]:
    match term:
        case Pow(Add(parts), power) if power == TWO:
            yield make_sum((part.body if isinstance(part, Neg) else part) ** 2 for part in parts)
            yield make_sum(Neg(part.body**2) if isinstance(part, Neg) else part**2 for part in parts)
        case Pow(Norm(Add((u, Neg(v) | v))), power) if power == TWO:
            yield from (Norm(u) ** 2 + Norm(v) ** 2, Norm(u) ** 2 - Norm(v) ** 2)


@register_rule(ERRORS)
def dropped_term(term: Term) -> Iterator[Term]:
    match term:
        case Pow(Add((u, v)), power) if power == TWO:
            yield from (u**2 + Mul((TWO, u, v)), Mul((TWO, u, v)) + v**2)
    yield from _change_each_summand(term, lambda _: None)


@register_rule(ERRORS)
def root_of_sum(term: Term) -> Iterator[Term]:
    match term:
        case Call("sqrt", Add(parts)):
            yield make_sum(Neg(Call("sqrt", p.body)) if isinstance(p, Neg) else Call("sqrt", p) for p in parts)


@register_rule(CORRECTIONS)
def missing_root_(term: Term) -> Iterator[Term]:
    if isinstance(term, Div) and is_scalar(term):
        yield from (Call("sqrt", term), term.numerator / Call("sqrt", term.denominator))


@register_rule(ERRORS)
def missing_root(term: Term) -> Iterator[Term]:
    match term:
        case Call("sqrt", Div(numerator, denominator) as body):
            yield from (body, Call("sqrt", numerator) / denominator)
        case Call("sqrt", body):
            yield body


@register_rule(CORRECTIONS)
def missing_square_(term: Term) -> Iterator[Term]:
    if isinstance(term, Symbol | Number | Sum | Mean) and is_scalar(term):
        yield term**2


@register_rule(ERRORS)
def missing_square(term: Term) -> Iterator[Term]:
    if isinstance(term, Pow) and term.exponent == TWO:
        yield term.base


@register_rule(ERRORS, CORRECTIONS)
def inverted_fraction(term: Term) -> Iterator[Term]:
    if isinstance(term, Div):
        yield term.denominator / term.numerator


# Derivatives


@register_rule(ERRORS)
def chain_rule(term: Term) -> Iterator[Term]:
    def differentiate_outer(part: Term) -> Term:
        match part:
            case Pow(Norm(body) | body, power) if power == TWO and depends_on(body, [term.children[1]]):
                return TWO * body
        return part.map(differentiate_outer)

    if isinstance(term, Derivative) and (changed := differentiate_outer(term.body)) != term.body:
        yield from (changed, Neg(changed))


@register_rule(ERRORS)
def assumed_symmetric(term: Term) -> Iterator[Term]:
    match term:
        case Derivative(Mul((Transpose(x), *middle, last)), variable) if x == last == variable and middle:
            yield Mul((TWO, *middle, x))


# Matrices


@register_rule(ERRORS)
def transpose_order(term: Term) -> Iterator[Term]:
    if isinstance(term, Transpose | Adjoint) and isinstance(term.body, Mul):
        yield make_product(f if is_scalar(f) else type(term)(f) for f in term.body.factors)


@register_rule(ERRORS)
def inverse_order(term: Term) -> Iterator[Term]:
    if isinstance(term, Inverse) and isinstance(term.body, Mul):
        yield make_product(map(Inverse, term.body.factors))


@register_rule(ERRORS)
def inverse_of_sum(term: Term) -> Iterator[Term]:
    if isinstance(term, Inverse) and isinstance(term.body, Add):
        yield make_sum(map(Inverse, term.body.terms))


@register_rule(ERRORS, CORRECTIONS)
def gram_order(term: Term) -> Iterator[Term]:
    parts = get_factors(term)
    for k, (u, v) in enumerate(pairwise(parts)):
        if u == Transpose(v) or v == Transpose(u):
            yield make_product([*parts[:k], v, u, *parts[k + 2 :]])


@register_rule(ERRORS, CORRECTIONS)
def missing_transpose(term: Term) -> Iterator[Term]:
    if isinstance(term, Transpose):
        yield term.body


@register_rule(CORRECTIONS)
def missing_transpose_(term: Term) -> Iterator[Term]:
    if isinstance(term, Symbol) and not is_scalar(term):
        yield term.T
    for k, factor in enumerate(parts := get_factors(term)):
        if parts[1:] and isinstance(factor, Add | Mul | Element) and not is_scalar(factor):
            yield Mul((*parts[:k], factor.T, *parts[k + 1 :]))


@register_rule(ERRORS, CORRECTIONS)
def commuted_product(term: Term) -> Iterator[Term]:
    parts = get_factors(term)
    for k, (u, v) in enumerate(pairwise(parts)):
        if not (is_scalar(u) or is_scalar(v)):
            yield make_product([*parts[:k], v, u, *parts[k + 2 :]])


@register_rule(ERRORS)
def missing_conjugate(term: Term) -> Iterator[Term]:
    if isinstance(term, Adjoint):
        yield term.body.T


@register_rule(CORRECTIONS)
def missing_conjugate_(term: Term) -> Iterator[Term]:
    match term:
        case Transpose(body):
            yield Adjoint(body)
        case Mul((Number(), _, _, *_)) if is_scalar(term):
            yield Call("Re", term)


@register_rule(CORRECTIONS)
def missing_identity(term: Term) -> Iterator[Term]:
    if isinstance(term, Add) and (size := next((s for s, _ in map(get_shape, term.terms) if s != 1), None)):
        yield make_sum(Mul((part, Identity(size))) if is_scalar(part) else part for part in term.terms)


@register_rule(CORRECTIONS)
def missing_inverse_(term: Term) -> Iterator[Term]:
    if not is_scalar(term) and isinstance(term, Symbol | Mul | Add):
        yield Inverse(term)


@register_rule(ERRORS, CORRECTIONS)
def missing_inverse(term: Term) -> Iterator[Term]:
    if isinstance(term, Inverse):
        yield term.body


@register_rule(ERRORS)
def inverse_2x2(term: Term) -> Iterator[Term]:
    if isinstance(term, Inverse) and get_shape(term) == (2, 2):
        a, b, c, d = (Element(term.body, (make_number(j), make_number(k))) for j in (1, 2) for k in (1, 2))
        for cells in ((a, -b, -c, d), (d, b, c, a), (-a, c, b, -d)):
            yield Matrix(cells, 2) / Call("det", term.body)
        yield from (Matrix((d, -b, -c, a), 2), Matrix((ONE / a, ONE / b, ONE / c, ONE / d), 2))


# Signs and factors, which are tried last


@register_rule(ERRORS)
def dropped_factor_2(term: Term) -> Iterator[Term]:
    if isinstance(term, Mul) and TWO in term.factors:
        yield make_product(f for k, f in enumerate(term.factors) if k != term.factors.index(TWO))


@register_rule(CORRECTIONS)
def dropped_factor_2_(term: Term) -> Iterator[Term]:
    return _scale_each_summand(term, TWO)


@register_rule(CORRECTIONS)
def extra_factor_2(term: Term) -> Iterator[Term]:
    yield from dropped_factor_2(term)


@register_rule(ERRORS, CORRECTIONS)
def sign(term: Term) -> Iterator[Term]:
    yield from _change_each_summand(term, negate_term)
    match term:
        case Neg(Add((first, *others))):
            yield make_sum([negate_term(first), *others])
        case Neg(body):
            yield body
        case Matrix(cells, width):
            yield from (Matrix((*cells[:k], negate_term(cell), *cells[k + 1 :]), width) for k, cell in enumerate(cells))
