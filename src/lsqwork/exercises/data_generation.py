"""Generation of data with integer answers: y = Xw + e, where e satisfies the normal equations."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from random import Random

import numpy as np
from msgspec import Struct

from lsqwork.numeric import Value

type Columns = Sequence[Sequence[int]]
MAX_RESIDUAL = 3


def list_signed_values(min_magnitude: int, max_magnitude: int) -> tuple[int, ...]:
    return (*range(-max_magnitude, 1 - min_magnitude), *range(min_magnitude, max_magnitude + 1))


class Recipe(Struct, frozen=True):
    """The size and value ranges of one kind of exercise, which make its variants equally difficult."""

    model: str
    names: tuple[str, ...]  # the column names, with the response last
    predictors: Callable[[Random], Columns]
    design: Callable[[Columns], Columns]  # the columns of X
    coefficients: tuple[Sequence[int], ...]  # the candidate values of each
    response: range
    method: str
    penalties: Sequence[int] = (0,)  # the candidate values of λ; the intercept is not penalised
    weights: str | None = None  # the name of the column of weights, which `predictors` returns last


class Sample(Struct, frozen=True):
    columns: tuple[tuple[int, ...], ...]
    coefficients: tuple[int, ...]
    penalty: int


def generate_sample(recipe: Recipe, random: Random) -> Sample:
    """Return data whose least-squares coefficients and residuals are integers, by rejection sampling."""
    while True:
        predictors, penalty = recipe.predictors(random), random.choice(recipe.penalties)
        x = np.array(recipe.design(predictors)).T
        w = np.array([random.choice(choices) for choices in recipe.coefficients])
        if len(set(abs(w))) < len(w) or np.linalg.matrix_rank(x) < len(w):
            continue  # swapping two coefficients of equal magnitude would go undetected
        residuals = _list_residual_vectors(len(x))
        weights = predictors[-1] if recipe.weights else 1
        residuals = residuals[(residuals * weights @ x == [0, *penalty * w[1:]]).all(axis=1)]
        responses = [y for y in (x @ w + residuals).tolist() if all(value in recipe.response for value in y)]
        if responses:
            columns = tuple(map(tuple, (*predictors, random.choice(responses))))
            return Sample(columns, tuple(w.tolist()), penalty)


@cache
def _list_residual_vectors(n: int) -> Value:
    """Return the vectors with at most one zero, whose ends differ so that the end points do not give the slope."""
    values = range(-MAX_RESIDUAL, MAX_RESIDUAL + 1)
    return np.array([e for e in product(values, repeat=n) if e.count(0) <= 1 and e[0] != e[-1]])


def _create_column_generator(count: int, values: range) -> Callable[[Random], Columns]:
    """Return a generator of one sorted column of distinct values with an integer mean."""

    def generate_column(random: Random) -> Columns:
        while sum(x := sorted(random.sample(values, count))) % count:
            pass
        return [x]

    return generate_column


def _generate_correlated_columns(random: Random) -> Columns:
    """Two moderately correlated columns with integer means, so that elimination starts with integers."""
    while True:
        columns = np.array([sorted(random.choices(range(6), k=5)), random.choices(range(6), k=5)])
        if not (columns.sum(axis=1) % 5).any() and len(set(zip(*columns))) == 5:
            deviations = columns - columns.sum(axis=1, keepdims=True) // 5
            (first, cross_product), (_, second) = deviations @ deviations.T
            if 4 <= first <= 14 and 4 <= second <= 14 and 2 <= abs(cross_product) <= 6:
                return columns.tolist()


def _generate_oblique_vectors(random: Random) -> Columns:
    """Two non-orthogonal, non-constant 3-vectors with exactly one zero entry in total."""
    while True:
        u, v = (random.choices(range(-1, 3), k=3) for _ in range(2))
        if [*u, *v].count(0) == 1 and np.dot(u, v) and len(set(u)) > 1 < len(set(v)):
            return [u, v]


def _generate_weighted_column(random: Random) -> Columns:
    """A column and its weights. The weighted mean is an integer, and differs from the plain mean."""
    while True:
        x, weights = sorted(random.sample(range(1, 9), 4)), random.choices(range(1, 5), k=4)
        total = int(np.dot(x, weights))
        if len(set(weights)) > 2 and total % sum(weights) == 0 and total * len(x) != sum(x) * sum(weights):
            return [x, weights]


def _add_intercept(columns: Columns) -> Columns:
    return [[1] * len(columns[0]), *columns]


RECIPES = {
    "line": Recipe(
        model="y ~ x",
        names=("x", "y"),
        predictors=_create_column_generator(5, range(1, 10)),
        design=_add_intercept,
        coefficients=([a for a in range(-9, 36) if a], list_signed_values(2, 4)),
        response=range(1, 33),
        method="deviations",
    ),
    "origin": Recipe(
        model="y ~ x - 1",
        names=("x", "y"),
        predictors=lambda random: [sorted(random.sample(range(1, 8), 4))],
        design=list,
        coefficients=(range(2, 8),),
        response=range(1, 46),
        method="sums",
    ),
    "quadratic": Recipe(
        model="y ~ x + x^2",
        names=("x", "y"),
        predictors=lambda _: [range(-2, 3)],
        design=lambda columns: [[x**k for x in columns[0]] for k in range(3)],
        coefficients=(list_signed_values(1, 9), list_signed_values(1, 5), list_signed_values(1, 3)),
        response=range(-20, 21),
        method="elimination",
    ),
    "plane": Recipe(
        model="y ~ x1 + x2",
        names=("x1", "x2", "y"),
        predictors=_generate_correlated_columns,
        design=_add_intercept,
        coefficients=(range(1, 16), list_signed_values(2, 4), list_signed_values(2, 4)),
        response=range(1, 31),
        method="elimination",
    ),
    "projection": Recipe(
        model="b ~ a1 + a2 - 1",
        names=("a1", "a2", "b"),
        predictors=_generate_oblique_vectors,
        design=list,
        coefficients=(list_signed_values(2, 5), list_signed_values(1, 5)),
        response=range(-12, 13),
        method="matrix",
    ),
    "ridge": Recipe(
        model="y ~ x",
        names=("x", "y"),
        predictors=_create_column_generator(4, range(7)),
        design=_add_intercept,
        coefficients=([a for a in range(-6, 22) if a], list_signed_values(2, 4)),
        response=range(1, 25),
        method="matrix",
        penalties=(2, 3, 4, 5),
    ),
    "weighted": Recipe(
        model="y ~ x",
        names=("x", "w", "y"),
        predictors=_generate_weighted_column,
        design=lambda columns: _add_intercept(columns[:1]),
        coefficients=([a for a in range(-9, 30) if a], list_signed_values(2, 4)),
        response=range(1, 31),
        method="deviations",
        weights="w",
    ),
}
RECIPES["inference"] = RECIPES["line"]
