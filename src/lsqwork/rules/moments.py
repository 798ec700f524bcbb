"""Rules for the means and covariances of independent random vectors."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from lsqwork import algebra
from lsqwork.rules.arithmetic import expand_in, find_cofactor
from lsqwork.rules.canonical_order import sort_factors
from lsqwork.rules.normalization import is_zero, normalize_term
from lsqwork.rules.rewriting import rule
from lsqwork.rules.strategies import EXHAUSTIVE
from lsqwork.terms import (
    ONE,
    TWO,
    ZERO,
    Add,
    Block,
    Call,
    Covariance,
    Distribution,
    Div,
    Element,
    Matrix,
    Mean,
    Moment,
    Mul,
    Neg,
    Norm,
    Pow,
    ShapeError,
    Sum,
    Symbol,
    Term,
    Trait,
    Transpose,
    depends_on,
    get_factors,
    get_free_symbols,
    get_index_bounds,
    get_shape,
    get_summands,
    is_scalar,
    make_fresh_index,
    make_product,
    make_sum,
    split_scalar_factors,
    substitute,
)


def _is_random(term: Term, distributions: Sequence[Distribution]) -> bool:
    if isinstance(term, Symbol):
        return Trait.RANDOM in term.traits or any(d.variable == term for d in distributions)
    return not isinstance(term, Moment | Covariance) and any(_is_random(c, distributions) for c in term.children)


@rule(EXHAUSTIVE)
def linear_expectation(term: Term) -> Term | None:
    if not (isinstance(term, Moment) and term.kind == "E"):
        return None

    def take_expectation(operand: Term) -> Term:
        return term.replace(body=operand)

    is_random = partial(_is_random, distributions=term.distributions)
    match body := term.body:
        case _ if not is_random(body):
            return body
        case Add() | Neg() | Transpose() | Block() | Matrix() | Call("tr"):
            return body.map(take_expectation)
        case Mean(inner, index, count):
            return Mul((ONE / count, Sum(take_expectation(inner), index, ONE, count)))
        case Sum(inner):
            return body.replace(body=take_expectation(inner))
        case Div(numerator, denominator) if not is_random(denominator):
            return take_expectation(numerator) / denominator
        case Mul(operands):
            constants = [operand for operand in operands if is_scalar(operand) and not is_random(operand)]
            others = [operand for operand in operands if operand not in constants]
            indices = [i for i, operand in enumerate(others) if is_random(operand)]
            start, stop = indices[0], indices[-1] + 1
            with suppress(ShapeError):  # as in A cᵀu u, where u u is no product
                get_shape(span := make_product(others[start:stop]))
                return make_product([*constants, *others[:start], take_expectation(span), *others[stop:]])
    return None


@rule()
def noise_moments(term: Term) -> Term | None:
    """E[u] = μ, E[uuᵀ] = V + μμᵀ and E[uᵀMu] = tr(MV) + μᵀMμ, and the same for entries and for E[(Σuᵢ)²]"""
    if not (isinstance(term, Moment) and term.kind == "E"):
        return None
    distributions: dict[Term, Distribution] = {d.variable: d for d in term.distributions}

    def get_mean(variable: Term) -> Term:
        return distributions[variable].mean

    match term.body:
        case u if u in distributions:
            return get_mean(u)
        case Element(u, (i,)) if u in distributions:
            return algebra.get_entry(get_mean(u), i, ONE)
        case Pow(Element(u) | (Symbol() as u) as entry, power) if u in distributions and power == TWO:
            i = entry.indices[0] if isinstance(entry, Element) else ONE
            mean = normalize_term(algebra.get_entry(get_mean(u), i, ONE))
            return algebra.get_entry(distributions[u].covariance, i, i) + (mean if mean == ZERO else mean**2)
        case Pow(Sum(Element(u, (i,)), index) as total, power) if u in distributions and (i, power) == (index, TWO):
            if is_zero(get_mean(u)) and algebra.is_diagonal(distributions[u].covariance):
                return total.replace(body=algebra.get_entry(distributions[u].covariance, i, i))
        case Mul((u, Transpose(v))) if {u, v} <= distributions.keys():
            return (distributions[u].covariance if u == v else ZERO) + Mul((get_mean(u), get_mean(v).T))
        case Mul((Transpose(u), *middle, v)) if {u, v} <= distributions.keys() and not _is_random(
            make_product(middle), term.distributions
        ):
            scalars, chain = split_scalar_factors(get_factors(distributions[u].covariance))
            trace = Mul((*scalars, Call("tr", make_product([*middle, *chain])))) if u == v else ZERO
            return trace + Mul((get_mean(u).T, *middle, get_mean(v)))
    return None


@rule()
def linear_variance(term: Term) -> Term | None:
    """Var[c + Mu] = MVMᵀ and Cov[Mu, Nu] = MVNᵀ, summed over the independent variables"""
    match term:
        case Moment("Var", body, distributions):
            return _compute_covariance(body, body, distributions)
        case Covariance(left, right, distributions):
            return _compute_covariance(left, right, distributions)
    return None


def _compute_covariance(left: Term, right: Term, distributions: Sequence[Distribution]) -> Term | None:
    variables = [distribution.variable for distribution in distributions]
    if any(Trait.RANDOM in s.traits and s not in variables for s in get_free_symbols(left, right)):
        return None  # a defined name hides its dependence on the variables
    summands: list[Term] = []
    for distribution in distributions:
        u, covariance = distribution.variable, distribution.covariance
        if not (depends_on(left, [u]) and depends_on(right, [u])):
            continue
        i = make_fresh_index(left, right, covariance)
        if isinstance(left, Element) and isinstance(right, Element) and left.base == right.base == u:
            return algebra.get_entry(covariance, left.indices[0], right.indices[0])
        if (m := _find_coefficient(left, u)) and (n := _find_coefficient(right, u)):
            product = Mul((m, covariance, n if is_scalar(n) else n.T))
            summands.append(sort_factors(product) if is_scalar(u) else product)
        elif (m := _find_entry_coefficient(left, u, i)) and (n := _find_entry_coefficient(right, u, i)):
            if not algebra.is_diagonal(covariance):
                return None
            entry = Mul((algebra.get_entry(covariance, i, i), m**2 if m == n else Mul((m, n))))
            summands.append(Sum(entry, i, *get_index_bounds(u.shape.rows)))
        else:
            return None
    return make_sum(summands)


def _find_coefficient(term: Term, variable: Symbol) -> Term | None:
    """Return M if `term` is M·`variable` plus summands without `variable`."""
    summands = get_summands(expand_in(variable)(term))
    cofactors = [find_cofactor(summand, variable) for summand in summands if depends_on(summand, [variable])]
    return make_sum(filter(None, cofactors)) if all(cofactors) else None


def _find_entry_coefficient(term: Term, variable: Symbol, i: Symbol) -> Term | None:
    """Return cᵢ if the scalar `term` is Σ cᵢuᵢ plus summands without u = `variable`."""
    dependents = [child for child in term.children if depends_on(child, [variable])]
    match term:
        case Mean(body, index, count):
            return _find_entry_coefficient(Sum(body, index, ONE, count) / count, variable, i)
        case Sum(body, index, lower, upper) if (lower, upper) == get_index_bounds(variable.shape.rows):
            entry = Element(variable, (i,))
            summands = get_summands(substitute(body, {index: i}))
            cofactors = [find_cofactor(summand, entry) for summand in summands if depends_on(summand, [variable])]
            coefficient = make_sum(filter(None, cofactors))
            return coefficient if all(cofactors) and not depends_on(coefficient, [variable]) else None
        case Add():
            coefficients = [_find_entry_coefficient(summand, variable, i) for summand in dependents]
            return make_sum(filter(None, coefficients)) if all(coefficients) else None
        case Neg() | Mul() | Div() if len(dependents) == 1 and all(map(is_scalar, term.children)):
            is_linear = not isinstance(term, Div) or dependents == [term.numerator]
            if is_linear and (inner := _find_entry_coefficient(dependents[0], variable, i)):
                return term.map(lambda child: inner if child == dependents[0] else child)
    return None


@rule()
def expand_variance(term: Term) -> Term | None:
    """Cov[u, v] = E[(u − E[u])(v − E[v])ᵀ]"""
    match term:
        case Moment("Var", body, distributions):
            operands = body, body
        case Covariance(left, right, distributions):
            operands = left, right
        case _:
            return None
    u, v = (Add((operand, Neg(Moment("E", operand, distributions)))) for operand in operands)
    return Moment("E", Mul((u, v.T)) if not is_scalar(v) else u**2 if u == v else Mul((u, v)), distributions)


@rule()
def split_mean_square(term: Term) -> Term | None:
    """E[u²] = E[u]² + Var[u] and E[‖u‖²] = ‖E[u]‖² + tr Var[u]"""
    match term:
        case Moment("E", Pow(base, power)) if power == TWO and is_scalar(base):
            if isinstance(base, Norm) and base.kind in ("", "2") and get_shape(base.body).columns == 1:
                mean = term.replace(body=base.body)
                return base.replace(body=mean) ** 2 + Call("tr", mean.replace(kind="Var"))
            return term.replace(body=base) ** 2 + term.replace(kind="Var", body=base)
    return None
