"""Exact moments of polynomials in random vectors, by cubature with rational points and weights.

A moment that the declared means and covariances determine is the same under every distribution that has them,
so it is computed under the normal distribution.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations, product
from math import prod

import numpy as np
from flint import fmpq

from lsqwork.budget import consume_budget
from lsqwork.numeric.linalg import Value, Values, adjoint, as_2d_array, multiply_matrices, unwrap_scalar
from lsqwork.numeric.scalars import Scalar, Undefined
from lsqwork.terms import (
    Covariance,
    Distribution,
    Moment,
    Symbol,
    Term,
    Trait,
    compute_degree,
    depends_on,
    get_free_symbols,
    memoize,
)

type Offset = tuple[tuple[int, int], ...]  # the nonzero coordinates of a point, as (axis, value)

MAX_DEGREE = 4  # in all variables together
MAX_NONNORMAL_DEGREE = 2  # in each variable of which only the mean and covariance are declared


def get_operands(term: Moment | Covariance) -> tuple[Term, ...]:
    """Return the factors of the product whose expectation `term` needs."""
    if isinstance(term, Covariance):
        return term.left, term.right
    return (term.body,) if term.kind == "E" else (term.body, term.body)


def _find_distributions(operands: Sequence[Term], declared: Sequence[Distribution]) -> Iterator[Distribution]:
    """Yield the distribution of each random variable in `operands`.

    Raises Undefined if one is missing, declared twice, complex, or conditional on another random variable.
    """
    variables = [d.variable for d in declared if isinstance(d.variable, Symbol)]
    # Where a defined name was unfolded to a term without such a variable, any of its symbols may be the random one.
    unresolved = [*get_free_symbols(d.variable) for d in declared if not depends_on(d.variable, variables)]

    def is_random(symbol: Symbol) -> bool:
        return Trait.RANDOM in symbol.traits or symbol in variables or symbol in unresolved

    for symbol in dict.fromkeys([*get_free_symbols(operand) for operand in operands]):
        if is_random(symbol) and any(compute_degree(operand, [symbol]) for operand in operands):
            matches = {d for d in declared if d.variable == symbol}
            parameters = [*get_free_symbols(d.mean + d.covariance) for d in matches]
            if len(matches) != 1 or Trait.COMPLEX in symbol.traits or any(map(is_random, parameters)):
                raise Undefined
            yield from matches


@memoize
def plan_cubature(term: Moment | Covariance) -> tuple[tuple[Distribution, ...], int]:
    """Return the distributions and the degree of the integrand. Raises Undefined if they do not determine `term`."""
    operands = get_operands(term)
    distributions = tuple(_find_distributions(operands, term.distributions))

    def compute_total_degree(*selected: Distribution) -> float:
        return sum(compute_degree(operand, [d.variable for d in selected]) for operand in operands)

    degree = compute_total_degree(*distributions)
    if degree > MAX_DEGREE or any(
        compute_total_degree(d) > MAX_NONNORMAL_DEGREE for d in distributions if not d.is_normal
    ):
        raise Undefined
    return distributions, int(degree)


def is_distribution_decidable(mean: Term, is_normal: bool) -> bool:
    """Whether the operand of the expectation `mean` is random and, if `is_normal`, affine in normal variables."""
    with suppress(Undefined):
        distributions, degree = plan_cubature(mean)
        return degree == 1 and all(d.is_normal for d in distributions) if is_normal else degree > 0
    return False


def build_cubature(
    means: Values, factors: Mapping[str, Sequence[tuple[Scalar, Value]]], degree: int
) -> list[tuple[Scalar, dict[str, Value]]]:
    """Return the weights and points of a rule that is exact up to `degree` for independent normal vectors.

    Each name has a mean, and a covariance Σ d v vᵀ that `factors` gives as pairs (d, v).
    """
    axes = [(name, variance, direction) for name, pairs in factors.items() for variance, direction in pairs]
    consume_budget(len(axes) ** (1 + degree // 2))
    weights: dict[Offset, Scalar] = {(): fmpq(1)}
    for offset, weight in _generate_differences([variance for _, variance, _ in axes], degree):
        weights[offset] = weights.get(offset, 0) + weight

    def get_point(offset: Offset) -> dict[str, Value]:
        point = dict(means)
        for axis, step in offset:
            name, _, direction = axes[axis]
            point[name] = point[name] + direction * step
        return {name: unwrap_scalar(array) for name, array in point.items()}

    return [(weight, get_point(offset)) for offset, weight in weights.items()]


def combine_values(weights: Sequence[Scalar], left: Sequence[Value], right: Sequence[Value] | None = None) -> Value:
    """Return the mean of `left`, or its covariance with `right`, from their values at the points of a rule."""
    weighted = [value * weight for weight, value in zip(weights, left)]
    if right is None:
        return sum(weighted)
    mean = combine_values(weights, right)
    return multiply_matrices(np.hstack(weighted), as_2d_array(adjoint(np.hstack([value - mean for value in right]))))


def _generate_differences(variances: Sequence[Scalar], degree: int) -> Iterator[tuple[Offset, Value]]:
    """Yield the terms of central differences, which extract the coefficients of z², z⁴ and z²w² exactly."""
    second, fourth = {-1: 1, 0: -2, 1: 1}, {-2: 1, -1: -4, 0: 6, 1: -4, 2: 1}
    stencils: list[tuple[dict[int, dict[int, int]], Scalar]] = []
    if degree >= 2:
        stencils += [({k: second}, v * fmpq(1, 2)) for k, v in enumerate(variances)]
    if degree >= 4:  # the second difference counts z⁴ with weight v, but E z⁴ = 3v²
        stencils += [({k: fourth}, (3 * v * v - v) * fmpq(1, 24)) for k, v in enumerate(variances)]
        pairs = combinations(enumerate(variances), 2)
        stencils += [({j: second, k: second}, v * w * fmpq(1, 4)) for (j, v), (k, w) in pairs]
    for axes, scale in stencils:
        for point in product(*axes.values()):
            coefficient = prod(stencil[step] for stencil, step in zip(axes.values(), point))
            yield tuple((axis, step) for axis, step in zip(axes, point) if step), scale * coefficient
