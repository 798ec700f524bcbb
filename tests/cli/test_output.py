import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import pytest
from click.testing import CliRunner

from lsqwork.cli import COMMANDS, main

DATA = "身長,y\n0,1\n1,3\n2,4\n"


@pytest.fixture
def directory(tmp_path, monkeypatch):
    (directory := tmp_path / "第 3 回").mkdir()
    (directory / "data.txt").write_text(DATA, "utf-8")
    monkeypatch.chdir(directory)
    return directory


def run_cli(*arguments, charset="utf-8"):
    return CliRunner(charset).invoke(main, arguments, catch_exceptions=False)


def run_process(*arguments, prelude="", **settings):
    code = f"import sys; from lsqwork.cli import main; {prelude}main()"
    return subprocess.run([sys.executable, "-c", code, *arguments], stderr=subprocess.PIPE, check=False, **settings)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_an_example(directory, command):
    examples = run_cli(command, "--help").stdout.partition("Example")[2]
    assert f"lsqwork {command}" in examples
    shutil.copytree(Path(__file__).parents[2] / "examples", "examples")
    for line in examples.splitlines():
        if "examples/" in line:  # any other file is plainly the user's own
            assert run_cli(*shlex.split(line)[1:], "--format", "json").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "unused_modules"),
    [
        (["--help"], "jinja2 numpy lsqwork.terms"),
        (["fit", "data.txt"], "matplotlib typst sympy math_core"),
        (["derive", "line"], "lsqwork.fitting lsqwork.tables lsqwork.solutions"),
        (["check", "-e", "(a + b)^2 = a^2 + b^2"], "sympy lsqwork.fitting.fit lsqwork.tables"),
    ],
)
def test_heavy_libraries_stay_unloaded(directory, arguments, unused_modules):
    prelude = "import atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); "
    loaded = run_process(*arguments, prelude=prelude, stdout=subprocess.DEVNULL).stderr.decode().split()
    assert "click" in loaded
    assert not set(unused_modules.split()) & set(loaded)


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.md", b"# "), ("a.TEX", b"% !TeX"), ("a.pdf", b"%PDF"), ("new/a.json", b"{"), ("a.typ", b"#let")],
)
def test_the_suffix_picks_the_format(directory, name, start):
    assert run_cli("fit", "data.txt", "--only", "means", "-o", name).exit_code == 0
    assert (directory / name).read_bytes().startswith(start)


def test_figures_are_written_beside_markdown(directory):
    run_cli("fit", "data.txt", "-o", "week 3.md")
    assert "![](week-3-figure-1.png)" in (directory / "week 3.md").read_text("utf-8")
    assert (directory / "week-3-figure-1.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "./data.txt"], "is an input"),
        (["-o", "old.xyz"], "format cannot be inferred"),
        (["-o", "old.md", "--only", "nothing"], "no section or step"),
        (["-o", "old.md", "--digits", "0", "--lang", "ja"], "桁数"),
        (["-o", "old.md", "--templates", "nowhere"], "nowhere"),
        (["-o", "old.md/a.md"], "could not be written"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(directory, arguments, message):
    (directory / "old.md").write_text("old")
    result = run_cli("fit", "data.txt", *arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert {path.name: path.read_text("utf-8") for path in directory.iterdir()} == {"old.md": "old", "data.txt": DATA}


@pytest.mark.parametrize(("charset", "lang"), [("cp932", "ja"), ("cp1252", "en")])
def test_a_narrow_encoding_gets_readable_text_and_whole_json(directory, charset, lang):
    text = run_cli("solve", "[[1,0],[1,1],[1,2]]", "[6,0,0]", "--lang", lang, charset=charset).stdout
    assert "A^T A" in text
    assert "\\u" not in text
    assert (
        "身長" in json.loads(run_cli("fit", "data.txt", "--format", "json", charset=charset).stdout_bytes)["terms"][1]
    )


def test_the_c_locale(directory):
    completed = run_process("fit", "data.txt", "-o", "図.txt", env=os.environ | {"LC_ALL": "C"})
    assert (completed.returncode, completed.stderr) == (0, b"")
    assert "身長" in (directory / "図.txt").read_text("utf-8")


@pytest.mark.parametrize("arguments", [["templates", "mine"], ["fit", "data.txt"]])
def test_a_closed_pipe_prints_no_error(directory, arguments):
    read_end, write_end = os.pipe()
    os.close(read_end)
    completed = run_process(*arguments, stdout=write_end)
    os.close(write_end)
    assert (completed.returncode, completed.stderr) == (0, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no device that is always full")
@pytest.mark.parametrize("arguments", [["--help"], ["templates", "mine"], ["fit", "data.txt"]])
def test_a_full_disk_gets_one_message(directory, arguments):
    with open("/dev/full", "w") as full:
        completed = run_process(*arguments, stdout=full)
    assert (completed.returncode, completed.stderr.count(b"\n")) == (2, 1)


@pytest.mark.parametrize(
    ("line", "english", "japanese"),
    [
        ("fitt", "The commands are lessons", "コマンドはありません"),
        ("fit", "DATA is missing", "DATA が指定されていません"),
        ("grad x", "--wrt is missing", "--wrt が指定されていません"),
        ("fit data.txt y ~ x", "in quotes", "引用符"),
        ("fit data.txt --rigde 1", "Did you mean --ridge?", "--ridge の誤り"),
        ("fit data.txt --zzz", "no option --zzz", "--zzz というオプション"),
        ("fit data.txt --blanks=1", "takes no value", "値は指定できません"),
        ("fit data.txt --ridge", "needs a value", "値が必要"),
        ("fit data.txt --detail all", "one of brief, normal, full", "どれかを指定"),
        ("fit data.txt --seed x", "--seed has an invalid", "この値は指定できません"),
    ],
)
def test_a_usage_error_gets_one_message_in_the_selected_language(directory, line, english, japanese):
    command, *arguments = line.split()
    for language_arguments, expected in [([], english), (["--lang", "ja"], japanese), (["--lang=ja"], japanese)]:
        result = run_cli(command, *language_arguments, *arguments)
        assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
        assert expected in result.stderr


def test_ctrl_c_exits_with_status_130_and_leaves_no_file(directory, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("pathlib.Path.replace", interrupt)
    assert run_cli("fit", "data.txt", "-o", "new.txt").exit_code == 130
    assert os.listdir() == ["data.txt"]


@pytest.mark.parametrize(("lang", "expected"), [("en", "internal error"), ("ja", "内部でエラー")])
@pytest.mark.parametrize("function", ["lsqwork.api.checks.check", "lsqwork.api.result.Result.render"])
def test_an_internal_error_gets_one_message_and_status_70(monkeypatch, function, lang, expected):
    monkeypatch.setattr(function, lambda *_, **__: 1 / 0)
    result = run_cli("check", "-e", "1 = 1", "--lang", lang)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (70, "", 1)
    assert expected in result.stderr and "ZeroDivisionError" in result.stderr


def test_on_windows_wildcards_expand_only_in_the_names_of_sheets(directory, monkeypatch, capsys):
    (directory / "x.tex").write_text("$$1 + 1 = 2$$")
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr("lsqwork.cli.checks.SHELL_EXPANDS_WILDCARDS", False)
    monkeypatch.setattr(sys, "argv", ["lsqwork", "check", "x*x", "-e", "x*x", "--format", "json"])
    main(standalone_mode=False)
    file_result, line_result = map(json.loads, capsys.readouterr().out.splitlines())
    assert (file_result["file"], file_result["verdict"]) == ("x.tex", "right")
    assert line_result == json.loads(run_cli("check", "-e", "x*x", "--format", "json").stdout)
    assert line_result != json.loads(run_cli("check", "-e", "x.tex", "--format", "json").stdout)
