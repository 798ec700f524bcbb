import click
import pytest
from click.testing import CliRunner

from lsqwork.api.handout_commands import build_parameters
from lsqwork.cli import main
from lsqwork.handout import COMMANDS


@pytest.fixture
def build_handout(tmp_path, monkeypatch):
    """Return a function that builds a handout located, with its data, below the working directory."""
    (directory := tmp_path / "week 3").mkdir()
    (directory / "data.txt").write_text("x,y\n0,1\n1,3\n2,4\n")
    monkeypatch.chdir(tmp_path)

    def run(text, *arguments, encoding="utf-8"):
        (directory / "a.md").write_text(text, encoding)
        return CliRunner().invoke(main, ["handout", "week 3/a.md", *arguments], catch_exceptions=False)

    return run


def make_block(text, tag="{lsqwork}"):
    return f"```{tag}\n{text}\n```\n"


MEANS_BLOCK = make_block("fit data.txt --only means")


def test_a_block_is_replaced_by_the_report_of_its_command(build_handout):
    standalone_output = CliRunner().invoke(main, ["fit", "week 3/data.txt", "--only", "means"]).stdout
    assert (
        build_handout(f"Before.\n\n{MEANS_BLOCK}\nAfter.").stdout
        == f"Before.\n\n{standalone_output.split(chr(10), 3)[3]}\nAfter.\n"
    )


def test_a_block_overrides_the_command_line_which_overrides_the_front_matter(build_handout):
    source = f"---\nlang: ja\n---\n{MEANS_BLOCK}"
    assert "平均" in build_handout(source).stdout
    assert "平均" not in build_handout(source, "--lang", "en").stdout
    assert "平均" in build_handout(make_block("fit data.txt --only means --lang ja"), "--lang", "en").stdout


def test_the_fill_in_copy_comes_from_the_same_source(build_handout):
    assert "2.667" in build_handout(MEANS_BLOCK).stdout
    assert "2.667" not in build_handout(MEANS_BLOCK, "--blanks").stdout


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_source_with_windows_encoding_and_line_endings(build_handout, encoding):
    source = f"---\ntitle: 最小二乗法の第三回\n---\n\n残差の二乗和を最小にする直線を求める。\n\n{MEANS_BLOCK}"
    assert build_handout(source.replace("\n", "\r\n"), encoding=encoding).stdout == build_handout(source).stdout


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit missing.csv", "missing.csv: "),
        ("fit data.txt --only nothing", "no section or step"),
        ("fit data.txt --nonsense", "--nonsense"),
        ("fit data.txt -o b.pdf", "neither -o nor --format"),
        ("check", "needs a SHEET"),
        ("handout a.md", "not a command for a handout"),
        ("", "not a command for a handout"),
    ],
)
def test_block_error_has_its_line_number(build_handout, command, message):
    result = build_handout(f"---\ntitle: A\n---\n\nText.\n\n{make_block(command)}")
    assert result.exit_code == 2
    assert result.stderr.startswith("lsqwork: week 3/a.md:7: ")
    assert message in result.stderr


@pytest.mark.parametrize("name", ["a.md", "data.txt"])
def test_neither_the_source_nor_its_data_is_overwritten(build_handout, name):
    assert "is an input" in build_handout(MEANS_BLOCK, "-o", f"week 3/{name}").stderr


def test_checked_lines_are_typeset_with_their_comments_as_reasons(build_handout):
    result = build_handout(
        make_block("let a, b: scalar\n(a + b)^2 = (a + b)(a + b)\n= a^2 + 2ab + b^2  # expand", "{checked}")
    )
    assert " ".join(result.stdout.split()) == "(a + b)² = (a + b)(a + b) = a² + 2 a b + b² expand"


def test_checked_lines_can_use_data(build_handout):
    assert build_handout(make_block("xbar = 1", '{checked} --data data.txt --model "y ~ x"')).stdout.strip() == "x̄ = 1"


@pytest.mark.parametrize(("line", "status"), [("(a + b)^2 = a^2 + b^2", 1), ("a = = (", 3)])
def test_wrong_or_undecided_line_stops_the_build(build_handout, tmp_path, line, status):
    result = build_handout("Text.\n\n" + make_block(f"a + a = 2a\n\n{line}", "{checked}"), "-o", "out.md")
    assert result.exit_code == status
    assert result.stderr.startswith("lsqwork: week 3/a.md:6: ")
    assert not (tmp_path / "out.md").exists()


def test_copied_templates_work_unchanged_and_edits_survive(build_handout, tmp_path):
    assert CliRunner().invoke(main, ["templates", "mine"]).exit_code == 0
    assert (tmp_path / "mine/wording/ja/lessons/line.toml").is_file()
    for format in ("text", "markdown", "latex", "typst", "html"):
        arguments = "--format", format, "--fragment"
        assert (
            build_handout(MEANS_BLOCK, *arguments, "--templates", "mine").stdout
            == build_handout(MEANS_BLOCK, *arguments).stdout
            != ""
        )
    (edited := tmp_path / "mine/layout/text.txt").write_text("edited")
    assert CliRunner().invoke(main, ["templates", "mine"]).exit_code == 2
    assert edited.read_text() == "edited"


def test_root_option_allows_files_above_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "data.csv").write_text("x,y\n0,1\n1,3\n2,4\n")
    (tmp_path / "week").mkdir()
    (tmp_path / "week/a.md").write_text("---\nlang: ja\n---\n" + make_block("fit ../data.csv --only means"))
    monkeypatch.chdir(tmp_path / "week")
    rejected = CliRunner().invoke(main, ["handout", "a.md"])
    assert rejected.exit_code == 2
    assert rejected.stderr.startswith("lsqwork: a.md:4: 「../data.csv」はルートフォルダ")
    assert "2.667" in CliRunner().invoke(main, ["handout", "a.md", "--root", ".."]).stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_blocks_accept_the_same_parameters_as_the_command_line(name):
    def describe(parameters):
        return {(tuple(p.opts), p.required, p.multiple, p.nargs, getattr(p, "is_flag", False)) for p in parameters}

    # A block has no exit status of its own, and must not widen the handout's root directory.
    parameters = main.get_command(click.Context(main), name).params
    expected = describe(p for p in parameters if p.name not in ("allow_undecided", "root"))
    assert describe(build_parameters(name)) == expected
