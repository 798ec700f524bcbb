import random
import re

import pytest

import lsqwork
from lsqwork.document import Chain, Figure, walk_document
from lsqwork.notation import format_term
from lsqwork.report.filters import apply_filters


def find_decimals(text):
    return set(re.findall(r"\d+\.\d{2,}|\d+/\d{2,}", text.partition("\nCheck\n")[0]))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", ["matrix", "elimination", "qr"])
def test_solve_shows_no_computed_number(seed, method):
    generator = random.Random(seed)
    a, b = [[1, x] for x in generator.sample(range(20), 4)], generator.sample(range(50), 4)
    result = lsqwork.solve(a, b, method=method)
    assert find_decimals(result.render())
    assert find_decimals(result.render(blanks=True)) == set()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", ["deviations", "sums", "matrix"])
def test_fit_shows_no_result_at_any_precision(seed, method):
    generator = random.Random(seed)
    data = {"x": generator.sample(range(20), 7), "y": generator.sample(range(50), 7)}
    result = lsqwork.fit(data, "y ~ x", method=method)
    answers = [abs(float(value)) for value in (*result.coefficients, result.rss, result.r_squared)]
    for number in find_decimals(result.render(blanks=True)):
        numerator, _, denominator = number.partition("/")
        assert all(float(numerator) / float(denominator or 1) != pytest.approx(answer, rel=2e-3) for answer in answers)


@pytest.mark.parametrize("lesson", ["line", "gradient", "ridge", "multiple"])
def test_lesson_and_its_example_show_no_boxed_formula(lesson):
    result = lsqwork.derive(lesson, {"x": [1, 2, 4, 5], "y": [3, 4, 9, 9]}, "y ~ x")
    chains = [node for node in walk_document(result.build_document(result.options)) if isinstance(node, Chain)]
    formulas = [format_term(row.right) for chain in chains if chain.boxed for row in chain.rows]
    key, fill_in_copy = (" ".join(result.render(blanks=blanks).split()) for blanks in (False, True))
    answers = [formula for formula in formulas if len(formula) > 7 and formula in key]
    assert answers
    assert [answer for answer in answers if answer in fill_in_copy] == []


def test_handout_hides_its_own_results_in_prose_too(tmp_path):
    source = "It is $r = 0.8125$, or about 0.81.\n\n```{checked}\nq = 13\nr = q/16 = 0.8125\n```\n"
    (tmp_path / "a.md").write_text(source)
    handout = lsqwork.build_handout(tmp_path / "a.md")
    assert handout.render().count("0.81") == 3
    assert "0.81" not in handout.render(blanks=True)
    assert "q = 13" in handout.render(blanks=True)


CALCULATION = """
```{checked}
let x: sequence n
sum (x_i - xbar)^2 = sum x_i^2 - n xbar^2
```
```{checked}
q = 1^2 + 2^2 + 9^2 = 86
r = q/128 = 0.671875
2 sqrt(2) = sqrt(8)
```
```{lsqwork}
fit a.csv "y ~ x" --only coefficients,result
```
"""


def render_sentence(directory, sentence):
    """Return `sentence` as the fill-in copy shows it after calculations that give 86 and the line 7 + 2x."""
    (directory / "a.csv").write_text("x,y\n1,10\n2,10\n3,13\n4,14\n5,18\n")
    (directory / "a.md").write_text(f"{CALCULATION}\nSTART\n\n{sentence}\n")
    text = lsqwork.build_handout(directory / "a.md").render(blanks=True)
    return re.sub("__+", "?", " ".join(text.partition("START")[2].split()))


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        (r"$\sum (x_i - \bar x)^2 = -n \bar x^2 + \sum_{i=1}^n x_i^2$", "∑ (xᵢ − x̄)² = ?"),
        (r"$v = \frac{1}{n} \left(\sum x_i^2 - \bar x^2 n\right)$", "v = ?"),
        (r"In all **86**, or $2 \cdot 43$: 平方和は86だ。", "In all ?, or ?: 平方和は ? だ。"),
        ("about 67% or 67.2 percent, or 2.83", "about ?% or ? percent, or ?"),
        (r"The slope is 2, so $y = 2x + 7$.", "The slope is ?, so y = ?."),
        (r"$w = \begin{bmatrix} 7 \\ 2 \end{bmatrix}$, $\boxed{b = 2}$", "w = ?, ?"),
    ],
)
def test_answer_is_blanked_in_any_form(tmp_path, sentence, expected):
    assert render_sentence(tmp_path, sentence) == expected


@pytest.mark.parametrize(
    "sentence",
    ["In Week 7 we take 1, 7 and 9.", "a line has 2 parameters", "$y = a + b x^2$", "::: {#exr-a}\ntake 7 points\n:::"],
)
def test_labels_data_and_models_stay(tmp_path, sentence):
    assert "?" not in render_sentence(tmp_path, sentence)


def test_named_value_in_a_sentence_is_blanked():
    result = lsqwork.fit({"x": [1, 2, 3, 4, 5], "y": [10, 10, 13, 14, 18]}, "y ~ x")
    assert "44" in result.render()
    assert not re.search(r"\b44\b", result.render(blanks=True))


def test_data_of_an_omitted_section_stay_visible():
    result = lsqwork.solve([[1, 13], [1, 17], [1, 19]], [23, 29, 31])
    text = result.render(blanks=True, only="normal-equations")
    assert set(re.findall(r"\d\d+", text)) == {"13", "17", "19", "23", "29", "31"}


def test_figures_keep_only_the_data():
    result = lsqwork.derive("line", {"x": [1, 2, 4, 5], "y": [3, 4, 9, 9]}, "y ~ x").using(blanks=True)
    blocks = apply_filters(result.build_document(result.options).blocks, result.options)
    [figure] = [node for node in walk_document(blocks) if isinstance(node, Figure)]
    [series] = [series for panel in figure.panels for series in panel.series if len(series.points)]
    assert [tuple(point) for point in series.points] == [(1, 3), (2, 4), (4, 9), (5, 9)]


def test_assumption_is_a_reason(tmp_path):
    (tmp_path / "a.md").write_text("```{checked}\nassume a = 2 b\na^2 = 4 b^2\n```\n")
    assert re.search(r"a = 2 b +assumption", lsqwork.build_handout(tmp_path / "a.md").render())


def test_github_has_no_phantom():
    assert r"\phantom" not in lsqwork.solve([[1], [2]], [1, 3]).render("github", blanks=True)
