import pytest
from flint import fmpq

import lsqwork
from lsqwork.notation import format_term
from lsqwork.numeric import evaluate
from lsqwork.options import Options
from lsqwork.solutions.number_format import Surd, format_rounded, format_value


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [
        (fmpq(125, 1000), 2, "0.13"),
        (fmpq(-125, 1000), 2, "-0.13"),
        (fmpq(99996, 10000), 4, "10.00"),
        (fmpq(1, 3 * 10**9), 3, "3.33e-10"),
        (fmpq(10**6, 3), 3, "333333"),
        (fmpq(10**20, 3), 3, "3.33e19"),
        (fmpq(1249, 10000), 2, "0.12"),
        (fmpq(5, 2), 4, "2.5"),
    ],
)
def test_rounding(value, digits, text):
    assert format_term(format_rounded(value, digits).term, "plain") == text


@pytest.mark.parametrize(
    ("value", "text", "exact"),
    [
        (fmpq(-36313, 461), "-36313/461", True),
        (fmpq(1, 64), "0.015625", True),
        (fmpq(10**9, 7**9), "24.78", False),
        (Surd(fmpq(6), fmpq(3)), "2 sqrt(3)", True),
    ],
)
def test_exact_while_short(value, text, exact):
    formatted = format_value(value, 4)
    assert (format_term(formatted.term, "plain"), formatted.exact) == (text, exact)


def test_a_fitted_equation_in_years_reproduces_the_fitted_values():
    years = list(range(2020, 2026))
    result = lsqwork.fit({"x": years, "y": [2.9, 3.0, 3.4, 4.1, 4.0, 4.8]})
    (section,) = (block for block in result.build_document(Options(digits=3)).blocks if block.id == "result")
    (row,) = section.blocks[1].rows
    for year, fitted in zip(years, result.fitted_values):
        recomputed = evaluate(row.right, {"x": fmpq(year)})
        assert float(recomputed) == pytest.approx(float(fitted), abs=0.005)
