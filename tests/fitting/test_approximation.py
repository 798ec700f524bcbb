import json
import pickle
from random import Random

import numpy as np
import pytest
from flint import fmpq

import lsqwork
from lsqwork.fitting.approximation import VALUE_ERROR, approximate_column
from lsqwork.fitting.column_evaluation import evaluate_column, to_rationals
from lsqwork.fitting.formula import parse_formula
from lsqwork.tables import RationalColumn, reader


def parse_term(text):
    return parse_formula(f"I({text}) ~ z", ["x", "z"], str).response


def make_column(low, high, places):
    """Return random decimals that include both ends. Places past 15 give a WideColumn."""
    random = Random(places)
    values = np.array([low, high, *(random.uniform(low, high) for _ in range(300))])
    digits = np.array([round(abs(value) * 10 ** min(places, 15)) for value in values], np.uint64)
    cell_places = np.full(len(values), min(places, 15))
    cell_places[-1] = places
    return RationalColumn.from_decimals(np.sign(values).astype(np.int8), digits, cell_places)


@pytest.mark.parametrize("places", [0, 3, 15, 20])
@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("log(x)", 1, 900),
        ("log10(x + 1)", 0, 50),
        ("sqrt(x)", 0, 50),
        ("exp(-x^2/2)", -5, 5),
        ("sin(2*pi*x/7) + cos(x)", -9, 9),
        ("x^-1.5", 1, 9),
        ("2^x/(1 + sqrt(2)*x^2)", -9, 9),
    ],
)
def test_values_are_within_the_stated_error(text, low, high, places):
    term, data = parse_term(text), {"x": make_column(low, high, places)}
    expected = to_rationals(evaluate_column(term, data, len(data["x"]))[0])
    actual = to_rationals(approximate_column(term, data))
    bound = max(map(abs, expected)) * fmpq(*VALUE_ERROR.as_integer_ratio())
    assert max(abs(a - b) for a, b in zip(actual, expected, strict=True)) < bound


@pytest.mark.parametrize("text", ["x^2", "sqrt(x^2)", "log(x - 3)", "log(x*z)", "exp(x^3)"])
def test_exact_undefined_and_unsupported_terms_are_not_approximated(text):
    assert approximate_column(parse_term(text), dict.fromkeys("xz", make_column(1, 20, 3))) is None


@pytest.fixture
def make_large_file(monkeypatch):
    monkeypatch.setattr(reader, "LARGE_FILE_BYTES", 1000)

    def make_file(get_row):
        random = Random(0)
        return ("x,y,g\n" + "".join("{},{},{}\n".format(*get_row(k, random)) for k in range(1, 1001))).encode()

    return make_file


def get_noisy_row(k, random):
    return k, round(3 * k**1.5 * random.lognormvariate(0, 0.2), 3), "c" if k == 2 else "ab"[k % 2]


@pytest.mark.parametrize("formula", ["log(y) ~ log(x)", "sqrt(y) ~ log(x) + g", "log(y) ~ 0 + log(x) + log(x):g"])
def test_an_approximated_fit_displays_the_same_digits(make_large_file, formula):
    data = make_large_file(get_noisy_row)
    fast, precise = lsqwork.fit(data, formula), lsqwork.fit(data, formula, digits=13)
    assert fast.selection.fit.design.approximated and not precise.selection.fit.design.approximated
    assert json.loads(fast.render("json")) == json.loads(precise.render("json"))
    actual, expected = (result.render(digits=12).rpartition("Values that")[0] for result in (fast, precise))
    assert expected and actual == expected
    assert pickle.loads(pickle.dumps(fast)).render(digits=30) == fast.render(digits=12)
    assert "27 digits" in " ".join(fast.render().split())


@pytest.mark.parametrize(
    ("formula", "get_row"),
    [
        ("log(y) ~ log(x)", lambda k, _: (k, 3 * k * k, "a")),
        ("log(y) ~ log(x) + log(2*x)", get_noisy_row),
        ("y ~ sin(x)", lambda k, random: ((k - 500.5) / 8, random.randrange(99), "a")),
    ],
    ids=["perfect", "dependent", "zero-sum"],
)
def test_a_fit_that_needs_full_precision_gets_it(make_large_file, formula, get_row):
    data = make_large_file(get_row)
    assert lsqwork.fit(data, formula).render(digits=30) == lsqwork.fit(data, formula, digits=30).render()


def test_a_function_that_oscillates_too_fast_is_not_approximated():
    assert approximate_column(parse_term("sin(10^9*x)"), {"x": make_column(1, 20, 9)}) is None


def test_the_first_undefined_row_is_reported(make_large_file):
    with pytest.raises(lsqwork.InputError) as raised:
        lsqwork.fit(make_large_file(lambda k, _: (k, 700 - k, "a")), "log(y) ~ log(x)")
    assert raised.value.line == 701
