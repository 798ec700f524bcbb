"""`prove`, and the filled-in steps of sheets and handouts."""

import json

import pytest

import lsqwork

SHORTCUT = "sum((x_i - xbar)^2) = sum(x_i^2) - n xbar^2"


def render_handout(tmp_path, block, tag="checked"):
    (path := tmp_path / "handout.md").write_text(f"```{{{tag}}}\n{block}\n```\n", encoding="utf-8")
    return lsqwork.build_handout(path).render()


def test_a_false_claim_gets_a_counterexample_and_a_correction():
    result = lsqwork.prove("(A B)^T = A^T B^T", "A, B: matrix n x n")
    report = json.loads(result.render("json"))
    assert (result.exit_status, report["outcome"], report["steps"]) == (1, "refuted", [])
    assert report["suggestion"] == "(A B)^T = B^T A^T"
    assert "the left side is" in report["counterexample"]
    assert "成り立たない" in result.render(lang="ja")


@pytest.mark.parametrize(("arrow", "expected"), [("=>", "proved"), ("<=>", "refuted")])
def test_an_equivalence_needs_the_converse(arrow, expected):
    assert lsqwork.prove(f"A x = b {arrow} A^T A x = A^T b", "A: matrix 3 x 2").outcome == expected


def test_a_notation_renames_every_role():
    result = lsqwork.prove("||A x - b||^2 = x^T A^T A x - 2 b^T A x + b^T b", notation="statistics")
    assert "‖Xβ − y‖²" in result.render()


def test_the_conditions_are_listed():
    assert "XᵀX is invertible" in lsqwork.prove("tr(X (X^T X)^-1 X^T) = p", "X: matrix n x p").render()


@pytest.mark.parametrize(("claim", "assume"), [("x + y", ()), ("x = x", "y"), ("x = x =>", ()), ("", ())])
def test_invalid_input_is_rejected(claim, assume):
    with pytest.raises(lsqwork.InputError):
        lsqwork.prove(claim, assume=assume)


def test_full_detail_explains_a_right_line():
    result = lsqwork.check(SHORTCUT)
    assert "split the sum" in result.render(detail="full")
    assert "split the sum" not in result.render()


@pytest.mark.parametrize("gap", ["= ... =", "= \\cdots\n=", "\n= ...\n="])
def test_a_checked_block_fills_its_dots(tmp_path, gap):
    text = render_handout(tmp_path, SHORTCUT.replace("=", gap))
    assert "= Σ xᵢ² − 2 x̄ Σ xᵢ + n x̄²" in text
    assert text.count("Σ (xᵢ − x̄)²") == 1


def test_a_handout_is_not_built_with_a_false_claim(tmp_path):
    with pytest.raises(lsqwork.LsqworkError, match="left side is"):
        render_handout(tmp_path, "(a + b)^2 = ... = a^2 + b^2")
    with pytest.raises(lsqwork.LsqworkError, match="This claim is false"):
        render_handout(tmp_path, 'prove "(a + b)^2 = a^2 + b^2"', "lsqwork")
