"""Lecture notes: context from sentences, scopes, ordering, evidence for `wrong`, and the linter's output."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lsqwork
from lsqwork.checker import check_sheet
from lsqwork.checker.notes.sentences import read_sentences
from lsqwork.errors import InputError

WRONG_TRANSPOSE = "$A$ and $B$ are $n \\times n$ matrices.\n\n$$(AB)^T = A^T B^T$$\n"
QUADRATIC_GRADIENT = r"$$\frac{\partial}{\partial u} (u^T W u) = 2 W u$$"
LOSS = r"$$Q = \sum_{i=1}^n (y_i - c)^2$$"


def get_statuses(*paragraphs, kind="md"):
    return "".join(line.status[:1] for line in check_sheet("\n\n".join(paragraphs), kind=kind).lines)


@pytest.mark.parametrize(
    ("text", "shapes", "properties"),
    [
        (r"Let $X$ be $n \times p$, and $W$ a symmetric $n \times n$ matrix.", {"X": "n×p", "W": "n×n"}, {"W"}),
        (r"Take an $m$-by-$k$ matrix $A$ and $b \in \mathbb{R}^m$.", {"A": "m×k", "b": "m×1"}, set()),
        (r"$u$ and $v$ are vectors of length $n$.", {"u": "n×1", "v": "n×1"}, set()),
        (r"$A$ を $m \times n$ 行列、$W$ を $m$ 次対称行列とする。", {"A": "m×n", "W": "m×m"}, {"W"}),
        ("$A$ は正則とする。", {}, {"A"}),
        ("$W$ is not symmetric.", {}, set()),
        ("$W$ は対称とは限らない。", {}, set()),
        ("The inverse of $W$ is diagonal.", {}, set()),
    ],
)
def test_a_sentence_declares_shapes_and_properties(text, shapes, properties):
    (sentence,) = read_sentences(text)
    assert {name: str(shape) for name, shape in sentence.shapes.items()} == shapes
    assert sentence.properties.keys() == properties


@pytest.mark.parametrize(
    ("paragraphs", "expected"),
    [
        (["$W$ is symmetric.", QUADRATIC_GRADIENT], "r"),
        (["$W$ は対称行列とする。", QUADRATIC_GRADIENT], "r"),
        (["We weight the residuals by $W$.", QUADRATIC_GRADIENT], "u"),
        (["If $W$ is symmetric, then", QUADRATIC_GRADIENT, "In general we have", QUADRATIC_GRADIENT], "ru"),
        ([r"Take $Q = \sum_i (y_i - c)^2$.", r"$$\frac{dQ}{dc} = 2 \sum_i (y_i - c)$$"], "w"),
        ([LOSS, "## Derivative", r"$$\frac{dQ}{dc} = -2 \sum_i (y_i - c)$$"], "gr"),
        ([LOSS, "## Slope", r"$$Q = \sum_i (y_i - k x_i)^2$$", r"$$dQ/dk = -2 \sum_i x_i (y_i - k x_i)$$"], "ggr"),
        (
            [
                r"$$F = \frac12 (a - b)^2$$",
                "We drop the factor $1/2$:",
                "$$F = a^2 - 2ab + b^2$$",
                "$$dF/da = 2a - 2b$$",
            ],
            "grr",
        ),
        (["$$H H = H$$", "where", "$$H = X (X^T X)^{-1} X^T$$"], "rg"),
        (["**Theorem.**", "$$P^T = P$$", "**Proof.** Recall", "$$P = X (X^T X)^{-1} X^T$$"], "rg"),
        (["$(a+b)^2 = a^2 + 2ab + b^2$ を示す。", r"$$\text{左辺} = (a+b)(a+b) = \text{右辺}$$"], "r"),
        (["A common mistake is to write", "$$(a-b)^2 = a^2 + 2ab + b^2$$"], "u"),
        (["$A$ and $B$ commute.", "$$(AB)^T = A^T B^T$$"], "u"),
        (["$$k = 2$$", "For the second data set,", "$$k = 3$$"], "gg"),
        (["$$3 + 4 = `r 3 + 4`$$"], "u"),
        ([r"$$(a+b)^2 = a^2 + 2ab + b^2 \quad (\because ab = ba)$$"], "r"),
        (["<!-- lsqwork: ignore -->", "$$(a-b)^2 = a^2 + 2ab + b^2$$", "$$(a-b)^2 = a^2 + 2ab + b^2$$"], "w"),
        (["<!-- lsqwork: let W: symmetric matrix n x n -->", QUADRATIC_GRADIENT], "gr"),
    ],
)
def test_statuses(paragraphs, expected):
    assert get_statuses(*paragraphs) == expected


def write_displays(*parts):
    """A part that starts with `>` is a display."""
    return [f"$${part[1:]}$$" if part[0] == ">" else part for part in parts]


MATRIX_LOSS = r">L(w) = \|y - Xw\|^2"
LINE_LOSS = r">Q = \sum_i (y_i - a - b x_i)^2"
DENSITY = r">p(y \mid x, w) = \exp(-(y - wx)^2/2)"


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([r">\langle u + v, u \rangle = \langle u, u \rangle + \langle u, v \rangle"], "r"),
        ([r">\pdv{(x^\top A x)}{x} = (A + A^{\prime}) x"], "r"),
        ([r">{\bf e} = {\bf y} - {\bf X}{\bf b}", r">{\bf X}^{\rm T}{\bf e} = X^T y - X^T X b"], "gr"),
        ([r">\hat w = \underset{w}{\operatorname{argmin}} \|y - Xw\|^2", r">X^T X \hat w = X^T y"], "gr"),
        ([r">\min_{a, b} \sum_i (y_i - a - b x_i)^2", r">a = \bar y + b \bar x"], "gw"),
        (["We minimise", r">\sum_i (y_i - k x_i)^2", r">k \sum_i x_i^2 = \sum_i x_i y_i"], "gr"),
        ([DENSITY, r">\log p(y \mid x, w) = -(y - wx)^2/2"], "gr"),
        ([DENSITY, r">\log p(y \mid x, w) = (y - wx)^2/2"], "gw"),
        ([r">\sum_{n=1}^N \mathbf{x}_n \mathbf{x}_n^T = \mathbf{X}^T \mathbf{X}"], "r"),
        ([r">H = X (X'X)^{-1} X'. (\#eq:hat)", r">H X = X I_{p \times p} \quad \tiny \text{(by the above)}"], "gr"),
        (["We minimise", r">(Y - X\beta)^T (Y - X\beta)", r">X^T X \hat\beta = X^T Y"], "gr"),
        ([r">\sum_{n=1}^N \phi(x_n) \phi(x_n)^T = \Phi^T \Phi"], "r"),
        ([r">\sum_{j=1}^{n_i} (y_{ij} - m) = \sum_{j=1}^{n_i} y_{ij} - n_i m"], "r"),
        ([r">\text{Loss}(w) = (y - wx)^2", r">\frac{d\,\text{Loss}}{dw} = -2x(y - wx)"], "gr"),
        ([r">J = \|y - Xw\|^2 + \lambda w^T w", r">w^{\text{Ridge}} = (X^T X + \lambda E)^{-1} X^T y"], "gr"),
        ([r">f(x, c) = \sum_{j=0}^M c_j x^j", r">\sum_i f(x_i, c) = \sum_{j=0}^M c_j \sum_i x_i^j"], "gr"),
    ],
)
def test_a_spelling_is_read(parts, expected):
    assert get_statuses(*write_displays(*parts)) == expected


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([r">\hat y = ax + b", r">L = \sum_i (y_i - \hat y_i)^2", r">dL/db = -2 \sum_i (y_i - a x_i - b)"], "ggr"),
        ([r">Q = \sum_i e_i^2 = \sum_i (y_i - k x_i)^2", r">dQ/dk = -2 \sum_i x_i (y_i - k x_i)"], "ur"),
        ([LINE_LOSS, r">Q = \|y - Xw\|^2", r">\nabla_w Q = 2 X^T (Xw - y)"], "ggr"),
        ([LINE_LOSS, "## Notation", r">u_i = 2 x_i", "## Solution", r">\sum_i y_i = na + b \sum_i x_i"], "ggr"),
        ([r">\frac{\partial G}{\partial w} = A^T A w - c = 0", r">A^T A w = c"], "ur"),
        ([r">y = X\beta + e", r">\hat\beta = (X'X)^{-1}X'y", r">\hat\beta = \beta + (X'X)^{-1}X'e"], "grr"),
    ],
)
def test_a_step_uses_the_latest_explicit_definitions(parts, expected):
    assert get_statuses(*write_displays(*parts)) == expected


@pytest.mark.parametrize(
    "parts",
    [
        [r">\hat\beta = (X^T X)^{-1} X y"],
        [MATRIX_LOSS, r">L(w) = (y - Xw)(y - Xw)"],
        [r">e = y - Xb", r">e^T e = y^T y - 2 (Xb)^T y + (Xb)(Xb)"],
        [LINE_LOSS, r">dQ/da = 0", r">dQ/da = -2 \sum_i (y_i - a - b x_i)", r">= 2n (\bar y - a - b \bar x)"],
    ],
)
def test_the_last_step_is_wrong(parts):
    assert get_statuses(*write_displays(*parts)).replace("g", "r").lstrip("r") == "w"


@pytest.mark.parametrize(
    "parts",
    [
        [r">\delta[A^{-1}] = -A^{-1} [\delta A] A^{-1}"],
        [r">X^T X = G", r">X X^T = \sum_i \mathbf{x}_i \mathbf{x}_i^T"],
        [r">Var(\hat b) + Var(Y) - 2 Cov(\hat b, Y) = Var(Y) - Var(\hat b)"],
        [r">\mathbf{r}^T \mathbf{r} = r r"],
        [r">\operatorname{tr}(\boxed{4}) = \operatorname{tr}(\boxed{5})"],
        [r">L(w) = \frac12 \|y - Xw\|^2", "## Descent", r">\nabla L(w) = 2 X^T (Xw - y)"],
        [MATRIX_LOSS, "## Samples in columns", r">w = (X X^T)^{-1} X y"],
    ],
)
def test_a_step_with_another_meaning_is_not_wrong(parts):
    assert "w" not in get_statuses(*write_displays(*parts))


@pytest.mark.parametrize("formula", ["d(A^{-1}) = -A^{-1} dA A^{-1}", "d(AB) = dA B"])
def test_a_differential_is_not_read_as_a_product(formula):
    assert get_statuses(f"$${formula}$$") == "u"


def test_an_update_is_no_assumption():
    update, claim = r">w := w - \eta X^T (Xw - y)", r">\eta \|X^T (Xw - y)\|^2 = 0"
    assert get_statuses(*write_displays(update, claim)) == "gu"


def test_a_mistake_is_reported_on_the_row_that_has_it():
    rows = [r"H X b &= X (X^T X)^{-1} X X b \\", "&= X b"]
    text = "\n".join([r"$X$ is $n \times p$, and $b \in \mathbb{R}^p$.", r"\begin{align}", *rows, r"\end{align}"])
    assert get_statuses(text, kind="tex") == "wf"


def test_an_internal_macro_with_a_conditional_is_left_unexpanded():
    preamble = r"\newcommand{\pair}[1]{\ifx#1*\pair@big\else\pair{#1}\fi}\newcommand{\pair@big}{\Big}"
    assert get_statuses(preamble, r"\[ \pair{a} = a \]", r"\[ a + a = 2a \]", kind="tex") == "ur"


def test_an_example_does_not_redefine_a_name_after_its_end():
    example = r"\begin{example} Let \[ F = a^3 \] \[ dF/da = 3a^2 \] \end{example}"
    assert get_statuses(r"\[ F = a^2 \]", example, r"\[ dF/da = 2a \]", kind="tex") == "ggrr"


def test_a_comment_suppresses_only_its_own_row():
    rows = ["(a-b)^2 &= a^2 + 2ab + b^2 \\\\ % lsqwork: ignore", "(u+v)^2 &= u^2 - 2uv + v^2"]
    sheet = check_sheet("\n".join([r"\begin{align}", *rows, r"\end{align}"]), kind="tex")
    assert [line.number for line in sheet.lines if line.status == "wrong"] == [3]


def test_a_directory_reports_an_included_file_once_with_its_location(tmp_path):
    (tmp_path / "main.tex").write_text("\\newcommand{\\T}{^T}\n\\input{part}\n")
    (tmp_path / "part.tex").write_text("$A$ and $B$ are $n \\times n$.\n\\[ (AB)\\T = A\\T B\\T \\]\n")
    result = lsqwork.check(tmp_path)
    text = "".join(result.render().split())
    assert len(result.sheets) == 1
    assert f"{tmp_path / 'part.tex'}:2:4:wrong[" in text
    assert text.endswith("Verified:0.Undecided:0.Wrong:1.")
    assert "(AB)" in result.render("html")


def test_an_include_outside_the_root_is_reported(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "shared.tex").write_text(r"\[ a + a = 2a \]")
    (path := tmp_path / "notes/main.tex").write_text(r"\input{../shared}")
    assert lsqwork.check(path).verdict == "undecided"
    assert lsqwork.check(path, root=tmp_path).verdict == "right"


def test_a_directory_without_notes_is_an_error(tmp_path):
    with pytest.raises(InputError):
        lsqwork.check(tmp_path)


def test_a_notebook_reports_its_cell():
    cells = [{"cell_type": "code", "source": "x = 1"}, {"cell_type": "markdown", "source": WRONG_TRANSPOSE}]
    (line,) = lsqwork.check(json.dumps({"cells": cells}), kind="ipynb").lines
    assert (line.status, line.cell, line.number) == ("wrong", 2, 3)


@pytest.mark.parametrize(("text", "exit_codes"), [(QUADRATIC_GRADIENT, [3, 0]), (WRONG_TRANSPOSE, [1, 1])])
def test_allow_undecided_fails_only_on_a_wrong_step(tmp_path, text, exit_codes):
    (path := tmp_path / "notes.md").write_text(text)
    assert [lsqwork.check(path, allow_undecided=flag).exit_status for flag in (False, True)] == exit_codes


FRAGMENTS = [
    *("## Heading", "**Theorem.**", "**Proof.**", "**Example.**", "where", "If $a = 0$, then", "とおく。", "Assume"),
    *("$A$ is $2 \\times 3$.", "$A$ is symmetric.", "We drop the factor $2$:", "We show $a = b$.", LOSS),
    *("$$A = a$$", "$$= A^T$$", "$$LHS = A b$$", "$$f(a) = a^2$$", "$$f = f(a, b)$$", "$$b = A^{-1} y$$"),
]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=10))
def test_every_display_gets_a_verdict(paragraphs):
    assert len(get_statuses(*paragraphs)) >= sum(p.startswith("$$") for p in paragraphs)
