"""Each conditional sentence appears exactly when its condition holds."""

import re

import pytest

import lsqwork

DATA = {"a": [1, 2, 3, 5], "b": [2, 1, 4, 4], "twice": [2, 4, 6, 10], "y": [1, 3, 2, 7]}


def render_text(result):
    return " ".join(result.render().split())


@pytest.mark.parametrize(
    ("sentence", "formula", "options"),
    [
        ("minimise the weighted sum", "y ~ a", {"weights": "b"}),
        ("condition number infinite", "y ~ a + twice", {}),
        ("leaves out the columns whose coefficients are 0", "y ~ a + b", {"lasso": 15}),
    ],
)
def test_conditional_sentences_of_a_fit(sentence, formula, options):
    assert sentence in render_text(lsqwork.fit(DATA, formula, **options))
    assert sentence not in render_text(lsqwork.fit(DATA, "y ~ a + b"))


def test_a_singular_system_is_not_called_well_conditioned():
    assert "condition number infinite" in render_text(lsqwork.solve([[1, 2], [2, 4]], [1, 0]))
    assert "infinite" not in render_text(lsqwork.solve([[1, 2], [2, 5]], [1, 0]))


@pytest.mark.parametrize(
    ("formula", "sentence"),
    [("y ~ a", "With x for “a”, the"), ("twice ~ x", "With y for twice, the"), ("y ~ x", "The model is")],
)
def test_no_symbol_is_defined_as_itself(formula, sentence):
    assert sentence in render_text(lsqwork.fit({**DATA, "x": DATA["b"]}, formula))


def test_one_row_is_singular():
    assert "uses 1 row." in render_text(lsqwork.fit({"y": [1]}, "y ~ 1"))


def test_a_line_in_matrix_form_has_the_symbols_and_fractions_of_linear_algebra():
    page = render_text(lsqwork.fit({"t": [1, 2, 3], "b": [1, 2, 2]}, "b ~ t", method="matrix", notation="strang"))
    assert "p = C + D t" in page and "p = 2/3 + (1/2) t" in page and "0.5 ⎦" not in page


def test_a_single_unknown_needs_no_matrix():
    assert "x̂ = Aᵀb/(AᵀA) = 5/9" in render_text(lsqwork.solve([[1], [2], [2]], [1, 1, 1]))


def test_a_line_does_not_mix_fractions_with_decimals():
    page = render_text(lsqwork.fit({"x": [1, 2, 4], "y": [1, 3, 4]}, predict="0.123"))
    assert "a + b x₀ ≈ 0.5 + 0.9286 × 0.123" in page


def test_a_plain_report_has_no_analysis_of_variance():
    result = lsqwork.fit(DATA, "y ~ a")
    assert "Analysis of variance" not in result.render() and "Analysis of variance" in result.render(detail="full")


@pytest.mark.parametrize(("y", "has_fraction"), [([1, 3, 4], True), ([0.1, 0.3, 0.4], False)])
def test_only_integer_data_give_fractions(y, has_fraction):
    page = lsqwork.fit({"x": [1, 2, 4], "y": y}).render(only="coefficients")
    assert bool(re.search(r"= 13/140?\b", page)) == has_fraction


def test_large_integers_with_a_repeating_mean_give_decimals():
    page = render_text(lsqwork.fit({"x": [2, 3, 6], "y": [52, 55, 69]}))
    assert "S_xx = Σ (xᵢ − x̄)² ≈ 8.667" in page


def test_a_residual_table_has_few_decimals():
    data = {"x": [1, 2, 3, 4, 5, 6], "y": [12.4, 14.9, 17.1, 19.7, 21.7, 24.4], "s": [0.1] * 3 + [0.2] * 3}
    assert "12.4363 " in lsqwork.fit(data, "y ~ x", sigma="s").render(only="residuals")


def test_an_excerpt_names_the_quantities_of_dropped_sections():
    result = lsqwork.fit(DATA, "y ~ a")
    assert "S_xy (sum of products of deviations)" in " ".join(result.render(only="coefficients").split())
    assert "S_xy (" not in result.render(only="deviations,coefficients")
    assert "This step uses" not in result.render(skip="check")


@pytest.mark.parametrize(
    ("confidence", "decision"), [(95, "is not rejected at the 5%"), (80, "is rejected at the 20%")]
)
def test_an_f_test_ends_with_its_decision(confidence, decision):
    page = render_text(lsqwork.fit(DATA, "y ~ a", anova=True, confidence=confidence))  # p = 0.0964
    assert decision in page and page.count("F statistic") == 1


def test_the_svd_gives_the_pseudo_inverse():
    page = lsqwork.solve([[1, 1], [1, 1], [0, 0]], [3, 1, 2], method="svd").render("latex", only="svd")
    assert "0.25 & 0.25 & 0" in page


def test_a_japanese_column_name_has_no_spaces_in_japanese_text():
    page = lsqwork.fit({"時間": [1, 2, 4], "得点": [1, 3, 4]}, "得点 ~ 時間", predict=3).render(lang="ja")
    assert "時間を x、得点を y" in page and "のときの得点を予測" in page
