import json

import pytest
from click.testing import CliRunner, _NamedTextIOWrapper

import lsqwork
from lsqwork.cli import main


def run_cli(*arguments, **keywords):
    return CliRunner().invoke(main, ["check", *map(str, arguments)], **keywords)


@pytest.mark.parametrize(("line", "status"), [("1 + 1 = 2", 0), ("1 + 1 = 3", 1), ("1 + = 2", 3), ("# no maths", 3)])
def test_exit_status(line, status):
    assert run_cli("-e", line).exit_code == status


@pytest.mark.parametrize("arguments", [["--model", "y ~ x"], ["--let", "A: blob"], ["missing.txt"]])
def test_bad_input(arguments):
    result = run_cli("-e", "1 = 1", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")


def test_one_json_object_for_each_sheet(tmp_path):
    (data := tmp_path / "data.csv").write_text("x,y\n0,6\n1,0\n2,0\n")
    (first := tmp_path / "a.txt").write_bytes("傾きは次のとおりである\n傾き = -3\n".encode("utf-8-sig"))
    (second := tmp_path / "b.md").write_text("Text.\n\n$$ Sxx = 3 $$\n")
    result = run_cli(first, second, "--data", data, "--format", "json")
    sheets = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(s["file"], s["verdict"], s["first_wrong_line"]) for s in sheets] == [
        (str(first), "right", None),
        (str(second), "wrong", 3),
    ]
    assert sheets[0]["answers"][1] == {"name": "slope", "right": "-3", "written": "-3"}


def test_a_counterexample_and_a_caret_are_shown():
    output = run_cli("-e", "(a + b)^2 = a^2 + b^2", "-e", "a = ?").stdout
    assert "Try a = " in output and "cross term" in output and "    ^" in output


def test_lines_are_checked_interactively(monkeypatch):
    monkeypatch.setattr(_NamedTextIOWrapper, "isatty", lambda self: self.name == "<stdin>")
    result = run_cli(input="2 + 2 = 5\nundo\n2 + 2 = 4\n")
    assert result.exit_code == 0
    assert result.stdout.index("wrong") < result.stdout.index("Every line is right")


@pytest.mark.parametrize("format", ["markdown", "latex", "typst", "html"])
def test_every_format_in_japanese(format):
    result = lsqwork.check("b = 2 # 50% <b>", {"x": [0, 1, 2], "y": [6, 0, 0]}, lang="ja")
    assert "1 行目が誤りである" in result.render(format)
