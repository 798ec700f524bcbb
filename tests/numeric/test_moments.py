from math import prod

import pytest
from flint import fmpq

from lsqwork.numeric import linalg, moments
from lsqwork.verification import verify
from support.generators import parse_problem

DECLARATIONS = (
    "u, v, y, m, c: vector n; X: matrix n x p; b, beta: vector p; A, V: matrix n x n; x, e: sequence n;"
    "a, z, w: scalar; sigma: positive scalar"
)
LINEAR_MODEL = "u ~ N(0, V); b = (X^T X)^-1 X^T y; y = X beta + u"


@pytest.mark.parametrize(
    ("exponents", "expected"),
    [((0, 0), 1), ((1, 0), 0), ((1, 1), 0), ((0, 2), 5), ((3, 1), 0), ((2, 1), 0), ((2, 2), 35), ((4, 0), 147)],
)
def test_cubature_gives_the_moments_of_independent_normals(exponents, expected):
    unit = linalg.identity(1)
    factors = {"z": [(fmpq(7), unit)], "w": [(fmpq(5), unit)]}
    rule = moments.build_cubature(dict.fromkeys(factors, 0 * unit), factors, sum(exponents))
    assert sum(weight * prod(map(pow, point.values(), exponents)) for weight, point in rule) == expected


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("u ~ (m, V) => E[u^T A u] = tr(A V) + m^T A m", "tested"),
        ("u ~ (m, V) => E[u^T A u] = tr(A V)", "refuted"),
        ("u ~ (m, V) => Var(A u + c) = A V A^T", "tested"),
        ("u ~ (m, V) => Cov(A u, u) = V A^T", "refuted"),
        ("u ~ (m, V) => E[(u - E[u])(u - E[u])^T] = V", "tested"),
        ("u ~ (m, V) => E[u] = u", "refuted"),
        ("u ~ (m, V) => V^T = V", "tested"),
        ("u ~ (m, V) => grad_c E[||u - c||^2] = 2 (c - m)", "tested"),
        ("u ~ (0, sigma^2 I) => ∂(E[u^T u])/∂sigma = 2 n sigma", "tested"),
        ("u ~ (0, I - 1_n 1_n^T/n) => Var(1_n^T u) = 0", "tested"),  # a singular covariance
        ("e ~ (0, sigma^2 I) => Cov(ebar, ebar) = sigma^2/n", "tested"),
        ("e ~ (0, sigma^2 I) => Cov(ebar, ebar) = 0", "refuted"),
        ("e ~ (0, sigma^2 I) => E[e_i e_j] = sigma^2", "refuted"),
        ("e ~ (0, sigma^2 I) => Cov(e_i, ebar) = sigma^2/n", "tested"),
        ("u ~ (m, V); v ~ (c, I) => E[u^T A v] = m^T A c", "tested"),
        ("u ~ (0, V); v ~ (c, I) => Var(u^T v) = tr(V) + c^T V c", "tested"),
        ("u ~ (0, V); v ~ (c, I) => Var(u - v) = V - I", "refuted"),
        ("u ~ N(m, V) => Var(u^T u) = 2 tr(V^2) + 4 m^T V m", "tested"),
        ("z ~ N(a, sigma^2) => E[z^3] = a^3 + 3 a sigma^2", "tested"),
        ("z ~ N(0, sigma^2) => E[z^4] = sigma^4", "refuted"),
        (f"{LINEAR_MODEL} => Var(b) = (X^T X)^-1 X^T V X (X^T X)^-1", "tested"),
        (f"{LINEAR_MODEL} => Var(b) = (X^T V^-1 X)^-1", "refuted"),
        (f"{LINEAR_MODEL}; X^T X b = X^T y => E[b] = beta", "tested"),  # the last hypothesis is redundant
        ("u ~ (0, V); v = c + u; c = 2 y; y = m + u => Var(v) = 9 V", "tested"),
    ],
)
def test_moment_that_the_distributions_determine(text, status):
    assert verify(*parse_problem(DECLARATIONS, text), prove=False).status == status


@pytest.mark.parametrize(
    "text",
    [
        "z ~ (0, 1) => E[z^3] = 0",
        "u ~ (0, I) => Var(u^T u) = 2 n",
        "z ~ N(0, 1) => E[z^6] = 15",
        "z ~ N(0, 1) => E[exp(z)] = 1",
        "z ~ N(0, 1); w ~ N(z, 1) => Var(w) = 1",
        "z ~ N(0, -1) => E[z^2] = -1",
        "u ~ (0, V); X^T X b = X^T u => Var(b) = 0",
        "u ~ (0, V); X^T X b = X^T u => E[b] = 0",
        "z ~ N(0, 1); z > 0 => E[z] = 0",
        "z ~ N(0, 1); w ~ N(0, 1); w = z => Cov(z, w) = 0",
    ],
)
def test_moment_that_needs_more_than_was_declared_is_undecided(text):
    assert verify(*parse_problem(DECLARATIONS, text)).status == "undecided"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (f"{LINEAR_MODEL} => y ~ N(X beta, V)", "tested"),
        (f"{LINEAR_MODEL} => y ~ N(0, V)", "refuted"),
        (f"{LINEAR_MODEL} => b ~ N(beta, (X^T X)^-1)", "refuted"),
        ("u ~ (m, V); y = A u => y ~ (A m, A V A^T)", "tested"),
        ("u ~ (m, V); y = A u => y ~ N(A m, A V A^T)", "undecided"),
        ("z ~ N(0, 1); w = z^2 => w ~ (1, 2)", "tested"),
        ("z ~ N(0, 1); w = z^2 => w ~ N(1, 2)", "undecided"),
        ("y ~ N(m, V)", "undecided"),  # nothing is known to be random
    ],
)
def test_distribution_claim(text, status):
    assert verify(*parse_problem(DECLARATIONS, text), prove=False).status == status


@pytest.mark.parametrize(("claim", "holds"), [("Var(c^T u) >= 0", True), ("Cov(c^T u, m^T u) >= 0", False)])
def test_variance_is_certified_nonnegative(claim, holds):
    assert verify(*parse_problem(DECLARATIONS, f"u ~ (0, V) => {claim}")).holds == holds
