"""Rules that expand, collect and factor while preserving the order of operands."""

from collections.abc import Callable, Collection, Hashable, Sequence
from fractions import Fraction
from itertools import product
from math import prod

from lsqwork import algebra, limits
from lsqwork.errors import LimitError
from lsqwork.rules.canonical_order import scale_term, sort_by_sign, sort_factors, sort_operands, split_coefficient
from lsqwork.rules.normalization import normalize_term
from lsqwork.rules.rewriting import Folding, Rule, rule
from lsqwork.rules.strategies import EXHAUSTIVE
from lsqwork.terms import (
    ONE,
    TWO,
    Add,
    Call,
    Covariance,
    Derivative,
    Div,
    Identity,
    Matrix,
    Moment,
    Mul,
    Neg,
    Number,
    Pow,
    Product,
    Relation,
    Sum,
    System,
    Term,
    compute_degree,
    depends_on,
    get_factors,
    get_free_indices,
    get_free_symbols,
    get_rational_value,
    get_shape,
    get_summands,
    is_scalar,
    make_product,
    make_sum,
    negate_term,
    replace_first,
)


def _distribute_products(term: Term, should_expand: Callable[[Term], bool]) -> list[Term]:
    """Return the summands of the expanded `term`. Function arguments, inverses and denominators are not expanded."""
    match term:
        case _ if not should_expand(term):
            return [term]
        case Add(terms):
            indices = [i for i, summand in enumerate(terms) if not should_expand(summand)]
            unexpanded = make_sum(terms[i] for i in indices)
            regrouped = [unexpanded if i in indices else term for i, term in enumerate(terms) if i not in indices[1:]]
            return [*_distribute_products(summand, should_expand) for summand in regrouped]
        case Neg(body):
            return [negate_term(operand) for operand in _distribute_products(body, should_expand)]
        case Mul(operands):
            expansions = [_distribute_products(operand, should_expand) for operand in operands]
            if prod(map(len, expansions)) > limits.EXPANSION:
                raise LimitError("maths.too-large", limit=limits.EXPANSION)
            return [sort_factors(Mul(combination)) for combination in product(*expansions)]
        case Div(numerator, denominator):
            return [sort_factors(operand / denominator) for operand in _distribute_products(numerator, should_expand)]
        case Pow(Add() | Mul() | Neg() | Div() as base, Number(power)) if power in (2, 3, 4):
            summands = _distribute_products(Mul((base,) * int(power)), should_expand)
            return get_summands(combine_like_terms(make_sum(summands)))
        case Sum(body, index, lower, upper):
            return [Sum(make_sum(_distribute_products(body, should_expand)), index, lower, upper)]
        case Call("tr", body):
            return [Call("tr", make_sum(_distribute_products(body, should_expand)))]
    return [term]


def combine_like_terms(term: Term, get_keys: Callable[[Sequence[Term]], Sequence[Hashable]] = list) -> Term:
    """Add the summands that have equal keys, at the position of the first of them."""
    pairs = [split_coefficient(summand) for summand in get_summands(term)]
    groups: dict[Hashable, list[tuple[Fraction, Term]]] = {}
    for key, pair in zip(get_keys([rest for _, rest in pairs]), pairs):
        groups.setdefault(key, []).append(pair)
    if len(groups) == len(pairs):
        return term
    totals = (scale_term(sum((c for c, _ in group), Fraction()), group[-1][1]) for group in groups.values())
    return normalize_term(make_sum(map(sort_factors, totals)))


def _make_expansion_rule(should_expand: Callable[[Term], bool]) -> Rule:
    def rewrite(term: Term) -> Term | None:
        if isinstance(term, Relation | System | Moment | Covariance | Derivative | Call | Matrix):
            return None
        return make_sum(_distribute_products(term, should_expand))

    return Rule("expand", rewrite)


expand = _make_expansion_rule(lambda _: True)


def expand_in(*unknowns: Term) -> Rule:
    """Return a rule that expands only the subterms that depend on `unknowns`, so that (xᵢ − x̄) is preserved."""
    return _make_expansion_rule(lambda term: depends_on(term, unknowns))


@rule(EXHAUSTIVE)
def collect(term: Term) -> Term | None:
    return combine_like_terms(term, lambda rests: list(map(sort_factors, rests))) if isinstance(term, Add) else None


@rule(EXHAUSTIVE, Folding.INTO_PREVIOUS)
def arrange(term: Term) -> Term | None:
    return sort_factors(term) if isinstance(term, Mul | Div) else None


@rule()
def simplify(term: Term) -> Term | None:
    return sort_operands(algebra.expand_scalar(term)) if _is_arithmetic(term) else None


@rule()
def factor(term: Term) -> Term | None:
    return sort_operands(algebra.factor_scalar(term)) if _is_arithmetic(term) else None


@rule()
def numbers(term: Term) -> Term | None:
    return sort_operands(term) if _is_arithmetic(term) and not get_free_symbols(term) else None


@rule()
def combine_fractions(term: Term) -> Term | None:
    """Write a scalar that contains a fraction as one fraction in lowest terms."""
    return factor.rewrite(term) if term.contains(Div) else None


def _is_arithmetic(term: Term) -> bool:
    return isinstance(term, Add | Neg | Mul | Div | Pow) and is_scalar(term)


def factor_out(*unknowns: Term) -> Rule:
    """Return a rule that factors out each unknown on the right, or else on the left: (AᵀA + λI)x."""

    def rewrite(term: Term) -> Term | None:
        if not isinstance(term, Add):
            return None
        operands = list(term.terms)
        for unknown, on_right in product(unknowns, (True, False)):
            group = [operand for operand in operands if unknown in operand.walk()]
            cofactors = [result for operand in group if (result := find_cofactor(operand, unknown, on_right))]
            if len(cofactors) == len(group) > 1:
                total = sort_by_sign(make_sum(cofactors))
                factored = Mul((total, unknown) if on_right else (unknown, total))
                operands = [operand for operand in replace_first(operands, group[0], factored) if operand not in group]
        return make_sum(operands)

    return Rule("factor_out", rewrite, values={"unknowns": list(unknowns)})


def by_unknowns(*unknowns: Term) -> Rule:
    """Return a rule that collects a residual by unknown: yᵢ − t xᵢ − (1 − t)zᵢ = yᵢ − zᵢ + (zᵢ − xᵢ)t."""

    def rewrite(term: Term) -> Term | None:
        subterms = list(term.walk())
        is_residual = isinstance(term, Add) and get_free_indices(term) and compute_degree(term, unknowns) == 1
        if is_residual and any(subterms.count(unknown) > 1 for unknown in unknowns):
            return factor_out(*unknowns)(expand_in(*unknowns)(term))
        return None

    return Rule("by_unknowns", rewrite)


def factor_left(common: Term) -> Rule:
    """Return a rule for Mu + Mv = M(u + v), where M is `common`."""
    scale, chain = split_coefficient(common)
    head = get_factors(chain)

    def rewrite(term: Term) -> Term | None:
        pairs = [(c, get_factors(rest)) for c, rest in map(split_coefficient, get_summands(term))]
        if not isinstance(term, Add) or any(rest[: len(head)] != head for _, rest in pairs):
            return None
        return Mul((common, make_sum(scale_term(c / scale, make_product(rest[len(head) :])) for c, rest in pairs)))

    return Rule("factor_out", rewrite, values={"unknowns": [common]})


def find_cofactor(term: Term, unknown: Term, on_right: bool = True) -> Term | None:
    """Return M if `term` is M·unknown (unknown·M unless `on_right`) and M does not contain `unknown`, else None."""
    if isinstance(term, Neg):
        inner = find_cofactor(term.body, unknown, on_right)
        return inner and negate_term(inner)
    if isinstance(term, Div) and unknown not in term.denominator.walk():
        inner = find_cofactor(term.numerator, unknown, on_right)
        return inner and inner / term.denominator
    operands = get_factors(term)
    dependent_factors = [operand for operand in operands if unknown in operand.walk()]
    if len(dependent_factors) != 1:
        return None
    if isinstance(dependent_factors[0], Div) and dependent_factors != operands:  # (k/2) Σ xᵢ²
        inner = find_cofactor(dependent_factors[0], unknown)
        return inner and make_product(replace_first(operands, dependent_factors[0], inner))
    matrices = [operand for operand in operands if not is_scalar(operand)]
    is_at_end = is_scalar(unknown) or matrices[-1:] == [unknown] if on_right else matrices[:1] == [unknown]
    if unknown not in operands or not is_at_end:
        return None
    rest = [operand for operand in operands if operand != unknown]
    if not is_scalar(unknown) and len(matrices) == 1:
        rest.append(Identity(get_shape(unknown)[not on_right]))
    return make_product(rest)


def split_linear_terms(term: Term, unknowns: Sequence[Term]) -> tuple[list[Term], Term]:
    """Return the coefficient of each of `unknowns` in the expanded linear `term`, and the remainder."""
    coefficients: list[list[Term]] = [[] for _ in unknowns]
    remainder = []
    for summand in get_summands(term):
        matches = [(i, inner) for i, unknown in enumerate(unknowns) if (inner := find_cofactor(summand, unknown))]
        if matches:
            coefficients[matches[0][0]].append(matches[0][1])
        else:
            remainder.append(summand)
    return [normalize_term(make_sum(operands)) for operands in coefficients], make_sum(remainder)


def keep_leading_terms(term: Term, unknowns: Collection[Term]) -> Term:
    """Remove from every sum in `term` the summands that have less than its highest degree in `unknowns`."""
    if not depends_on(term, unknowns):
        return term
    if isinstance(term, Add):
        max_degree = compute_degree(term, unknowns)
        term = make_sum(summand for summand in term.terms if compute_degree(summand, unknowns) == max_degree)
        if not isinstance(term, Add):
            return keep_leading_terms(term, unknowns)
    return term.map(lambda child: keep_leading_terms(child, unknowns))


@rule(EXHAUSTIVE)
def logarithms(term: Term) -> Term | None:
    match term:
        case Call("log", Call("exp", body)):
            return body
        case Call("log", Product(body, index, lower, upper)):
            return Sum(Call("log", body), index, lower, upper)
        case Call("log", Pow(base, exponent)) if get_rational_value(exponent) is None:
            return Mul((exponent, Call("log", base)))
        case Call("log", Call("sqrt", body)):
            return Mul((ONE / TWO, Call("log", body)))
        case Call("log", Div(numerator, denominator)):
            log_denominator = Call("log", denominator)
            return Neg(log_denominator) if numerator == ONE else Call("log", numerator) - log_denominator
        case Call("log", Mul(operands)) if any(isinstance(operand, Call | Product) for operand in operands):
            return make_sum(Call("log", operand) for operand in operands)
    return None
