import itertools
import random

import numpy as np
import patsy
import pytest

import lsqwork
from lsqwork import InputError, LimitError, limits

DATA = {
    "a": [1, 2, 3, 5],
    "b": [2, 1, 4, 4],
    "g": ["q", "p", "r", "p"],
    "J-D": [1, 0, -2, 3],
    "speed (m/s)": [3, 1, 4, 1],
    "身長": [5, 9, 2, 6],
    "y": [1, 3, 2, 7],
}


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("y ~ a + b + a", "intercept, a, b"),
        ("y ~ b + 1 + a", "intercept, b, a"),
        ("y ~ a - 1", "a"),
        ("y ~ -1 + a", "a"),
        ("y ~ 0 + a", "a"),
        ("y ~ poly(a, 2) + a^2", "intercept, a, a^2"),
        ("y ~ poly(a, degree=2, raw=TRUE)", "intercept, a, a^2"),
        ("y ~ a + I(a**2) + a³", "intercept, a, a^2, a^3"),
        ("y ~ a*b + b:a", "intercept, a, b, a:b"),
        ("y ~ (a + b):身長", "intercept, a:身長, b:身長"),
        ("y ~ (a - 2)^2", "intercept, (a - 2)^2"),
        ("y ~ . - g - `J-D` - speed (m/s)", "intercept, a, b, 身長"),
        ("`J-D` ~ speed (m/s)", "intercept, speed (m/s)"),
        ("J-D ~ a", "intercept, a"),
        ("ｙ　～　身長 ＋ ａ", "intercept, 身長, a"),
        ("y ~ g", "intercept, g[q], g[r]"),
        ("y ~ g - 1", "g[p], g[q], g[r]"),
        ("y ~ a + a:g", "intercept, a, a:g[q], a:g[r]"),
        ("y ~ (a + b - 1)", "a, b"),
        ("y ~ a + (b - 1)", "a, b"),
        ("y ~ (0 + a) + b", "a, b"),
        ("y ~ a + -1", "a"),
        ("y ~ a - (1 + b)", "a"),
        ("y ~ a - 1 + 1", "intercept, a"),
        ("y ~ 1/a + b/2 + (a + b - 3)^2", "intercept, 1/a, b/2, (a + b - 3)^2"),
        ("y ~ (a - 1)^2 + I(a/b)", "intercept, (a - 1)^2, a/b"),
        ("y ~ C(b)", "intercept, b[2], b[4]"),
    ],
)
def test_terms(formula, terms):
    assert ", ".join(lsqwork.fit(DATA, formula).terms) == terms


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y = a", {}, "has no ~"),
        ("y ~", {}, "Syntax error"),
        ("y ~ a +", {}, "Syntax error"),
        ("y ~ `a", {}, "Syntax error"),
        ("y ~ 0", {}, "at least one term"),
        ("y ~ 2*a", {}, "I\\(2\\*x\\)"),
        ("y ~ (a + b)^2", {}, "could mean"),
        *[
            (f"y ~ {right}", {}, r"I\(\(a")
            for right in ("(a + b - 1)^2", "(a - b)**2", "(a + b)^1", "(a + log(a))^2", ".^2")
        ],
        *[(f"y ~ {right}", {}, r"I\(a/b") for right in ("a/b", "g/a", "C(a)/b", "(a + b)/g", "a/(b + g)", "a/log(b)")],
        *[(f"y ~ {right}", {}, "part of an interaction") for right in ("a*(b - 1)", "(0 + a):b", "a:1")],
        *[(formula, {}, "response is also") for formula in ("y ~ a + y", "y ~ a*y", "log(y) ~ log(y)")],
        ("y ~ exec(a)", {}, "Unknown function"),
        ("y ~ 身丈", {}, "身長"),
        ("g ~ a", {}, "holds text"),
        ("y ~ log(`J-D`)", {}, "no real value at J-D = 0"),
        ("y ~ a", {"weights": "J-D"}, "negative"),
        ("y ~ a", {"ridge": 1, "lasso": 1}, "together"),
        ("y ~ a", {"ridge": -1}, "negative"),
        ("y ~ a", {"ridge": "big"}, "not a number"),
        ("y ~ a", {"bayes": 1}, "two positive"),
        ("y ~ a + b", {"degrees": "1,2"}, "one numeric predictor"),
        ("y ~ a + b", {"predict": "a=1"}, "a=…,b=…"),
        ("y ~ g", {"predict": "g=z"}, "no level"),
    ],
)
def test_invalid_input_is_rejected(formula, options, message):
    with pytest.raises(InputError, match=message) as caught:
        lsqwork.fit(DATA, formula, **options)
    assert caught.value.message("ja") != caught.value.message("en")


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ poly(a, 999999)",
        "y ~ a^1e999999",
        "y ~ exp(exp(exp(a)))",
        "y ~ (((a^50)^50)^50)^50",
        "y ~ " + "(" * 500 + "a" + ")" * 500,
        "y ~ I(" + "a*" * 3000 + "a)",
        "y ~ 1" + "/a" * 3000,
        "y ~ poly(a, 50) * poly(b, 50)",
    ],
)
def test_limits(formula):
    with pytest.raises(LimitError):
        lsqwork.fit(DATA, formula)


def test_level_count_exceeds_limit():
    row_count = limits.LEVELS + 1
    data = {"g": [f"level{i}" for i in range(row_count)], "y": list(range(row_count))}
    with pytest.raises(LimitError, match=f"more than {limits.LEVELS} levels"):
        lsqwork.fit(data, "y ~ g")


def test_function_of_huge_cell_exceeds_limit():
    with pytest.raises(LimitError, match=r"at x = 1.00000e\+900"):
        lsqwork.fit({"x": [10**900, 2, 3], "y": [1, 3, 5]}, "y ~ exp(x)")


OUTER_FORMS = ["#", "# - 1", "(# - 1)", "# + (# - 1)", "(0 + #) + #", "0 + # + 1", "# - (1 + #)", "#*(# - 1)"]
INNER_FORMS = ["# + #", "# + #", "# - #", "#:#", "#:#", "#*#", "(#):(#)", "(# + #)*#", "#/#", "(# + #)**2"]


def generate_terms(rng, depth, forms=INNER_FORMS):
    if not depth:
        return rng.choice(["a", "b", "g", "h", "C(k)", "g", "h", "np.log(a)", "np.sin(a*b)"])
    return "".join(generate_terms(rng, rng.randrange(depth)) if c == "#" else c for c in rng.choice(forms))


def test_generated_formulas_span_the_same_columns_as_patsy_or_are_rejected():
    rng = random.Random(0)
    data = dict(zip("ghk", map(list, zip(*[*itertools.product("pq", "rst", (1, 2))] * 18))))
    data |= {name: np.array([rng.randint(1, 60) for _ in data["g"]]) for name in "aby"}
    compared = 0
    for right in [
        "g:h",
        "g:h - 1",
        "g:h + g",
        "a:g:h",
        "g:h + g:C(k)",
        *(generate_terms(rng, 4, OUTER_FORMS) for _ in range(200)),
    ]:
        try:
            fit = lsqwork.fit(data, f"y ~ {right}").selection.fit
        except InputError as error:
            assert "/" in right or "**" in right or any(cause in str(error) for cause in ("interaction", "one term"))
            continue
        # Unlike R, patsy ignores a -1 in parentheses, so repeat it at the top level.
        expected = patsy.dmatrix(right + " - 1" * right.endswith("- 1)"), data)
        actual = fit.design.retained_rows[0].to_floats()[0]
        assert fit.design.has_intercept == ("Intercept" in expected.design_info.column_names), right
        assert actual.shape == expected.shape and fit.rank == actual.shape[1], right
        basis = np.linalg.qr(expected)[0]
        assert np.allclose(basis @ (basis.T @ actual), actual, atol=1e-9 * abs(actual).max()), right
        compared += 1
    assert compared > 80


def test_fuzzed_formulas_fit_or_raise_input_error():
    atoms = [*"a b g y . 0 1 2 0.5 1e999 pi 身長 `J-D` nothing".split(), "`speed (m/s)`"]
    forms = "#+# #-# #*# #:# #/# #^# -# (#) I(#) C(#) log(#) sqrt(#) exp(#) poly(#,#)".split()
    rng, outcomes = random.Random(1), set()

    def generate(depth):
        form = rng.choice(forms if depth else atoms)
        return "".join(generate(rng.randrange(depth)) if sign == "#" else sign for sign in form)

    for _ in range(600):
        text = f"{rng.choice(['y', generate(1)])} ~ {generate(3)}"
        if rng.random() < 0.4:
            index = rng.randrange(len(text))
            text = text[:index] + rng.choice(["", *"~()`,=²（ \0"]) + text[index + 1 :]
        try:
            outcomes.add(bool(lsqwork.fit(DATA, text).terms))
        except InputError as error:
            outcomes.add(not error.message("ja"))
    assert outcomes == {True, False}


@pytest.mark.parametrize("options", [{"ridge": "cv"}, {"degrees": "1,2"}, {"robust": "hc1"}, {"diagnostics": True}])
def test_a_design_that_is_too_large_is_refused_before_it_is_evaluated(monkeypatch, options):
    monkeypatch.setattr(limits, "HELD_OUT_CELLS", 7)
    with pytest.raises(LimitError, match="7 entries"):
        lsqwork.fit({"x": [-1, 2, 3, 4], "y": [1, 3, 2, 5]}, "y ~ log(x)", **options)
