from math import exp, pi, sqrt
from statistics import NormalDist

import pytest

from lsqwork import terms as t
from lsqwork.notation import parse
from lsqwork.numeric.evaluator import evaluate

X, MEAN, W = parse("[1; 2]"), parse("[0; 3]"), parse("[[2, 1], [1, 3]]")


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (t.WeightedNorm(X, W), sqrt(18)),
        (t.NormalDensity(t.ONE, parse("1 + 2"), parse("4")), NormalDist(3, 2).pdf(1)),
        (t.NormalDensity(X, MEAN, W), exp(-7 / 10) / (2 * pi * sqrt(5))),
        (t.NormalDensity(X, t.ZERO, W), exp(-7 / 10) / (2 * pi * sqrt(5))),
    ],
)
def test_expanded_definition_has_the_expected_value(term, expected):
    assert float(evaluate(t.expand_definition(term), {})) == pytest.approx(expected)
