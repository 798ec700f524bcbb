"""Naming mistakes, the documented tables, limits, and text that is no sheet at all."""

from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

import lsqwork
from lsqwork import limits, report
from lsqwork.api.checks import build_problem
from lsqwork.checker import MISTAKES, build_sheet_blocks, check_sheet, list_distinguishable_mistakes
from lsqwork.checker.numeric.fit_quantities import T_QUANTILE
from lsqwork.checker.numeric.spellings import load_builtin_names
from lsqwork.errors import InputError, LimitError
from lsqwork.i18n import LANGUAGES, Message
from lsqwork.numeric import Undefined
from lsqwork.options import Options
from lsqwork.terms import Apply, make_number
from support.tiers import sample_cases

DATA = {"x": [1, 2, 4, 5, 8], "y": [9, 4, 8, 19, 23]}
LINE, _ = build_problem(DATA, "y ~ x", {})
LET = "x, y: sequence n; A, B: matrix n x n; v: vector n; a, b: scalar; z, c: complex vector n"
MANUAL = Path(__file__).parents[2] / "docs" / "check-names.md"


def check_last_line(text, *arguments, **keywords):
    return check_sheet(text, *arguments, **keywords).lines[-1]


@pytest.mark.parametrize(
    ("mistake", "text"),
    [
        ("square_of_sum", "Σx² = (Σx)²"),
        ("sum_of_product", "Σxy = ΣxΣy"),
        ("sum_of_constant", "Σ(a + x) = a + Σx"),
        ("cancel_inside_sum", "Σxy/Σx² = Σy/Σx"),
        ("lost_cross_term", "(a + b)² = a² + b²"),
        ("root_of_sum", "√(9 + 16) = 7"),
        ("negative_square", "(-2)² + 3² = 5"),
        ("chain_rule", "d/db (a - 3b)² = 2(a - 3b)"),
        ("dropped_factor_2", "d/da a² = a"),
        ("assumed_symmetric", "grad_v (v'Bv) = 2Bv"),
        ("transpose_order", "(AB)' = A'B'"),
        ("inverse_order", "inv(AB) = inv(A) inv(B)"),
        ("inverse_of_sum", "inv(A + B) = inv(A) + inv(B)"),
        ("gram_order", "A'A = AA'"),
        ("commuted_product", "AB = BA"),
        ("missing_identity", "Av + av = (A + a)v"),
        ("missing_conjugate", "z†c + c†z = 2 z†c"),
        ("inverse_2x2", "[[1,2],[3,5]]^-1 = [[-1,2],[3,-5]]"),
        ("truncation", "2/3 = 0.66"),
        ("arithmetic_slip", "17 + 25 = 43"),
        (None, "(a + b)² = 7a"),
    ],
)
def test_a_wrong_rule_is_named_only_when_it_gives_the_line(mistake, text):
    line = check_last_line(text, let=LET)
    assert (line.status, line.mistake) == ("wrong", mistake)


@pytest.mark.parametrize(
    ("mistake", "text"),
    [
        ("slope_inverted", "slope = 0.3947"),
        ("x_on_y", "slope = 0.2955"),
        ("sign", "# y = a + bx\na = 22.73"),
        ("missing_n_in_shortcut", "Sxy = 277.6"),
        ("wrong_count", "x̄ = 5"),
        ("r2_complement", "R² = 0.251"),
        ("residual_dof", "s² = SSE/(n - 1)"),
        ("mixed_divisors", "s_x² = 6\ns_xy = 19"),
        ("data_miscopied", "y = [9, 4, 8, 19, 32]"),
        ("one_term", "Σx² = 1 + 4 + 19 + 25 + 64"),
        ("decimal_point", "slope = 25.33"),
        ("digits_transposed", "Σxy = 382"),
    ],
)
def test_a_wrong_formula_is_named(mistake, text):
    line = check_last_line(text, LINE)
    assert (line.status, line.mistake) == ("wrong", mistake)


@pytest.mark.parametrize(
    ("mistake", "text"),
    [
        ("dropped_factor", "d/db Σ w_i (y_i - b x_i)² = -2Σ x_i (y_i - b x_i)"),
        ("extra_factor", "Σ (a x_i + c x_i) = (a + c) a Σ x_i"),
    ],
)
def test_a_factor_is_named_and_corrected(mistake, text):
    line = check_last_line(text)
    assert (line.status, line.mistake) == ("wrong", mistake)
    assert check_last_line(line.suggestion).status == "right"


@pytest.mark.parametrize(
    ("mistake", "options", "text"),
    [
        ("wrong_weights", {"weights": "w"}, "Σwx² = 16 + 4 + 9"),
        ("ridge_lambda_squared", {"ridge": 3}, "slope = 5/(2 + 9)"),
    ],
)
def test_a_misused_weight_or_penalty_is_named(mistake, options, text):
    problem, _ = build_problem({"x": [1, 2, 3], "y": [1, 2, 6], "w": [4, 1, 1]}, "y ~ x", options)
    assert check_last_line(text, problem).mistake == mistake


@pytest.mark.parametrize("lang", LANGUAGES)
def test_every_mistake_has_its_words_and_its_place_in_the_manual(lang):
    for mistake in MISTAKES:
        assert all(
            report.format_plain_text(Message(f"mistakes.{mistake}.{k}"), Options(lang=lang)) for k in ("name", "advice")
        )
        assert f"`{mistake}`" in MANUAL.read_text("utf-8")


def test_every_usual_name_is_in_the_manual():
    manual = MANUAL.read_text("utf-8")
    assert [name for name in load_builtin_names() if name[0] != "#" and f"`{name}`" not in manual] == []


def test_a_wrong_formula_that_happens_to_give_the_right_value_is_reported():
    centred, _ = build_problem({"x": [-1, 0, 1], "y": [1, 2, 6]}, "y ~ x", {})
    assert ("sign", False) in list_distinguishable_mistakes(centred)
    assert ("sign", True) in list_distinguishable_mistakes(LINE)


def test_a_quantile_at_an_impossible_level_is_undefined():
    with pytest.raises(Undefined):
        LINE.evaluate(Apply(T_QUANTILE, (make_number(21), make_number(4))))


def test_given_statements_stand_before_the_sheet():
    assert check_last_line("f = a^2 + 1", given="f = (a + 1)^2").status == "wrong"


def test_what_rests_on_an_unread_line_is_not_blamed():
    assert [line.status for line in check_sheet("Sxy ?= 75\nb = 75/30 = 2.5", LINE).lines] == ["undecided"] * 2


def test_an_imaginary_unit_among_data_is_undecided():
    assert check_last_line("x = a + i", LINE).status == "undecided"


def test_an_entry_of_a_vector_keeps_its_place_when_rounded_numbers_are_traced():
    assert check_last_line("b = 2\nb = 2.1\ne_2 + 1.5 = a + e_1", LINE).status == "wrong"


@pytest.mark.parametrize("model", sample_cases(["y ~ x - 1", "y ~ x + x^2"], 2))
def test_every_usual_name_as_a_label_gets_a_verdict_on_a_fit_that_may_lack_it(model):
    problem, _ = build_problem({"x": [1, 2, 4], "y": [1, 3, 4]}, model, {})
    names = dict.fromkeys(name for name in load_builtin_names() if name[0] != "#")
    assert all(
        check_last_line(f"`{name}` = 123.456", problem).status in ("wrong", "undecided", "given") for name in names
    )


def test_limits():
    assert check_last_line("1 = " + "0 + " * limits.STATEMENT_LENGTH + "1").status == "undecided"
    assert check_last_line("偏差の" * 1000 + " = 1", LINE).status == "undecided"
    assert check_last_line("sum_{i=1}^{999999999} i = 1").status == "undecided"
    with pytest.raises(LimitError):
        check_sheet(r"\newcommand{\a}{\a\a} \[ \a = 1 \]", kind="tex")
    for text in ("\n" * (limits.SHEET_LINES + 1), "1 = 1\n" * (limits.STATEMENTS + 1)):
        with pytest.raises(LimitError):
            check_sheet(text)


def test_the_lines_left_when_the_work_runs_out_are_undecided(monkeypatch):
    monkeypatch.setattr(limits, "SHEET_WORK", 5_000)
    statuses = [line.status for line in check_sheet("n = 5\n" + "slope = 1.234\n" * 20 + "Sxy = 30 + 14", LINE).lines]
    assert statuses[0] == "right" and statuses[-2:] == ["undecided"] * 2


def test_mangled_sheets_get_a_verdict():
    rows = Path(__file__).with_name("sheets").joinpath("lines.txt").read_text("utf-8").split("\n")[3:-1]
    random, seeds, verdicts = Random(2), [row.split(" ", 2)[2][:60] for row in rows], set()
    for k in range(600):
        if k >= 60 and len(verdicts) == 3:  # few mangled sheets are right, and the sample changes with lines.txt
            break
        one, other = random.choices(seeds, k=2)
        text = one[: random.randint(0, len(one))] + other[random.randint(0, len(other)) :]
        with suppress(InputError):
            sheet = check_sheet(text.replace(" // ", "\n"), LINE if k % 2 else None)
            assert build_sheet_blocks(sheet, Options())
            verdicts.add(sheet.verdict)
    assert verdicts == {"right", "wrong", "undecided"}


@pytest.mark.parametrize("text", ["xbar = 20,0/5,0 = 4", "ybar = 63/5 = 12,6", "Xc = [-3, -2, 0, 1, 5]"])
def test_what_may_be_right_in_a_spelling_that_cannot_be_read_is_undecided(text):
    assert check_last_line(text, LINE).status == "undecided"


def test_s_may_be_the_slope():
    assert check_sheet("y = sx + t\ns = 76/30\nt = 12.6 - 4s", LINE).verdict == "right"


def test_a_byte_that_is_no_character_leaves_a_line_undecided():
    assert check_last_line("x\udcff = x").status == "undecided"


def test_notes_in_a_handout_include_files_beside_themselves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (directory := tmp_path / "week").mkdir()
    (directory / "part.tex").write_text(r"\[ (a + b)^2 = a^2 + 2ab + b^2 \]")
    (directory / "notes.tex").write_text(r"\input{part}")
    (directory / "handout.md").write_text("```{lsqwork}\ncheck notes.tex\n```\n")
    text = lsqwork.build_handout("week/handout.md").render("text")
    assert "part.tex" in text
    assert "undecided" not in text.replace("0 undecided", "")
