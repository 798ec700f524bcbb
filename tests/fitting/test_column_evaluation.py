from random import Random

import pytest
from flint import arb, ctx

from lsqwork.fitting.column_evaluation import evaluate_column, to_rationals
from lsqwork.tables import RationalColumn
from lsqwork.terms import Call, Symbol


@pytest.mark.parametrize(("function", "base"), [("log", None), ("ln", None), ("log2", 2), ("log10", 10)])
@pytest.mark.parametrize("denominator", [1, 1000, 10**40])
def test_logarithms_have_256_correct_bits(function, base, denominator):
    random = Random(0)
    numerators = [
        denominator,
        denominator + 1,
        1,
        *(random.randrange(1, 10 ** random.randint(1, 50)) for _ in range(50)),
    ]
    column = RationalColumn.from_ratios([(numerator, denominator) for numerator in numerators])
    actual, exact = evaluate_column(Call(function, Symbol("`x`")), {"x": column}, len(column))
    assert not exact
    with ctx.workprec(1000):
        for value, argument in zip(to_rationals(actual), to_rationals(column), strict=True):
            expected = arb(argument).log() / (arb(base).log() if base else 1)
            assert abs(value - expected) <= abs(expected) / 2**256


@pytest.mark.parametrize(("magnitude", "is_exact"), [(9, True), (10**9, False), (10**30, False)])
def test_quotients_are_exact_or_have_256_correct_bits(magnitude, is_exact):
    random = Random(0)
    data = {
        name: RationalColumn.from_ratios(
            [(random.choice([-1, 1]) * random.randint(1, magnitude), scale) for _ in range(200)]
        )
        for name, scale in [("x", 100), ("z", 7)]
    }
    actual, exact = evaluate_column(Symbol("`x`") / Symbol("`z`"), data, 200)
    assert exact == is_exact
    for value, x, z in zip(*map(to_rationals, [actual, *data.values()]), strict=True):
        assert abs(value - x / z) <= (0 if is_exact else abs(x / z) / 2**256)
