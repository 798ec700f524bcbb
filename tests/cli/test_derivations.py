import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from lsqwork.cli import main
from lsqwork.lessons import LESSONS

HEIGHTS = str(Path(__file__).parents[2] / "examples" / "height-weight.csv")


def run_cli(*arguments):
    return CliRunner().invoke(main, arguments)


def test_lessons_are_listed():
    assert all(name in run_cli("lessons").stdout for name in LESSONS)


def test_a_lesson_is_applied_to_the_data():
    report = json.loads(run_cli("derive", "line", HEIGHTS, "weight ~ height", "--format", "json").stdout)
    assert [number["exact"] for number in report["fit"]["coefficients"]] == ["-36313/461", "369/461"]
    assert report["conditions"] == ["s_x != 0", "s_y != 0"]


@pytest.mark.parametrize(
    ("arguments", "gradient"),
    [
        (["-x^T x", "--wrt", "x"], "-2 x"),
        (["-log(x)", "--wrt", "x"], "-1/x"),
        (["--wrt", "x", "-o", "-", "-h x"], "-h"),
        (["-o x", "--wrt", "x"], "-o"),
    ],
)
def test_an_expression_may_begin_with_a_minus_sign(arguments, gradient):
    assert json.loads(run_cli("grad", *arguments, "--format", "json").stdout)["results"]["gradient"]["text"] == gradient


def test_constraints_are_repeatable():
    constraints = ["--subject-to", "x + y + z = 1", "--subject-to", "-y + x = 2"]
    report = json.loads(
        run_cli("minimize", "x^2 + y^2 + z^2", "--wrt", "x,y,z", *constraints, "--format", "json").stdout
    )
    assert [result["text"] for result in report["results"].values()] == ["4/3", "-2/3", "1/3"]


def test_handout_block_takes_constraints_and_a_leading_minus(tmp_path):
    source = tmp_path / "notes.md"
    source.write_text('```{lsqwork}\nminimize "-log(2) x y" --wrt x,y --subject-to "x + y = 2"\n```\n')
    assert "KKT" in run_cli("handout", str(source), "--format", "text").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["derive", "lien"], "Did you mean 'line'"),
        (["derive", "line", "missing.csv"], "missing.csv"),
        (["derive", "line", HEIGHTS, "weight ~ hieght"], "height"),
        (["derive", "ridge", "--ridge", "1"], "without data"),
        (["minimize", "sum((y_i - a)^2", "--wrt", "a", "--lang", "ja"], "ここに「)」が必要です"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(arguments, message):
    result = run_cli(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
