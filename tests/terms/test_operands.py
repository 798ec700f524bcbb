from math import inf

import pytest

from lsqwork import terms as t
from lsqwork.notation import Scope, parse

SCOPE = Scope().declare("A: matrix m x n; u, y: vector n; a: scalar; W: matrix n x n")
U, Y, W = (SCOPE.names[name] for name in "uyW")
INDEX, SIGMA = t.make_index_symbol("i"), t.Symbol("sigma")
NOISE = (t.make_white_noise(Y, SIGMA),)


@pytest.mark.parametrize(("text", "degree"), [("||A u||^2", 2), ("a u^T y", 1), ("exp(a)", 0), ("||u||", inf)])
def test_degree(text, degree):
    assert t.compute_degree(parse(text, SCOPE), [U]) == degree


@pytest.mark.parametrize(
    ("term", "unknown", "degree"),
    [
        (t.Hadamard((U, Y, U)), U, 2),
        (t.Block((U, Y)), U, 1),
        (t.WeightedNorm(U, W) ** 2, U, 2),
        (t.WeightedNorm(U, W) ** 4, W, 2),
        (t.WeightedNorm(U, W), U, inf),
        (t.Product(t.Element(U, (INDEX,)), INDEX, t.ZERO, t.TWO), U, 3),
        (t.Product(t.Element(U, (INDEX,)), INDEX, t.ONE, t.make_size_symbol("n")), U, inf),
        (t.NormalDensity(U, Y, W), U, inf),
        (t.Call("rank", W), W, inf),
        (t.Moment("E", U.T * Y, NOISE), U, 1),
        (t.Moment("E", U.T * Y, NOISE), Y, 0),
        (t.Moment("Var", U.T * Y, NOISE), U, 2),
        (t.Moment("Var", Y, NOISE), SIGMA, inf),
        (t.Covariance(W * Y, Y, NOISE), W, 1),
    ],
)
def test_constructed_degree(term, unknown, degree):
    assert t.compute_degree(term, [unknown]) == degree
