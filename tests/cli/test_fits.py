import json
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from lsqwork.cli import main
from lsqwork.options import CHOICES

ROOT = Path(__file__).parents[2]
PAGES = "".join((ROOT / page).read_text("utf-8") for page in ("examples/README.md", "docs/fit.md"))
HEIGHTS = "fit examples/height-weight.csv --predict height=175"


@pytest.fixture
def run(monkeypatch):
    monkeypatch.chdir(ROOT)

    def run(command, status=0, **keywords):
        done = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False, **keywords)
        assert done.exit_code == status, done.output
        return done.output

    return run


@pytest.mark.parametrize("command", re.findall(r"^    lsqwork ((?:fit|solve) .*)", PAGES, re.MULTILINE))
def test_each_documented_command_runs_in_both_languages(run, command):
    assert "NumPy, working in floating point, agrees" in " ".join(run(f"{command} --lang en").split())
    assert "検算" in run(f"{command} --lang ja")


def test_height_and_weight(run):
    page = run(HEIGHTS)
    assert all(text in page for text in ("−36313/461", "369/461", "28262/461", "extrapolation"))


@pytest.mark.parametrize("method", ["deviations", "matrix"])
@pytest.mark.parametrize("notation", CHOICES["notation"])
def test_a_notation_changes_letters_and_no_number(run, notation, method):
    plain, lettered = (run(f"{HEIGHTS} --method {method} {more}") for more in ("", f"--notation {notation}"))
    assert plain != lettered
    assert sorted(re.findall(r"[0-9.]*[0-9]", plain)) == sorted(re.findall(r"[0-9.]*[0-9]", lettered))


def test_standard_input_with_a_gap_and_a_weightless_row(run):
    found = json.loads(run("fit - --weights w --format json", input="x,y,w\n0,1,1\n1,,1\n2,5,2\n3,0,0\n"))
    assert (found["n"], found["lines_dropped"]) == (2, [3, 5])
    assert [number["exact"] for number in found["coefficients"]] == ["1", "2"]
    assert found["std_errors"] is None


@pytest.mark.parametrize("option", ["--ridge 1", "--lasso 1", "--bayes 1,1"])
def test_no_classical_standard_errors_with_a_penalty(run, option):
    assert json.loads(run(f"{HEIGHTS} {option} --format json"))["std_errors"] is None
    assert "Std. error" not in run(f"{HEIGHTS} {option}")


def test_a_singular_design_names_its_dependent_column(run):
    page = run("fit - --predict a=1,b=1", input="a,b,y\n1,0,1\n1,0,3\n0,1,6\n0,1,8\n")
    assert "b = 1 − a" in page and "do not determine this prediction" in " ".join(page.split())


def test_a_complex_system(run):
    found = json.loads(run('solve "[[1], [i]]" "[1, 1]" --format json'))
    assert found["solution"] == [{"value": [0.5, -0.5], "exact": "1/2-1/2*i"}]


@pytest.mark.parametrize("sides", ['"[[1,2],[3,4]]" "[1,2,3]"', '"[[1,a]]" "[1]"', '"[[1/0]]" "[1]"', "none.csv [1]"])
def test_a_bad_system_is_refused(run, sides):
    run(f"solve {sides}", status=2)


def test_no_letter_stands_for_two_things(run):
    page = run('fit examples/overfitting.csv "y ~ poly(x, 2)" --lasso 1 --notation strang')
    assert "t for the column “x”" in page and "x₀ + x₁ t + x₂ t²" in page
    assert "sign(xⱼ)" in page and "wⱼ" not in page
