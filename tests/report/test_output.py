import os
from functools import partial

import pytest

import lsqwork
from lsqwork.errors import InputError
from lsqwork.i18n import BUILTIN_TEMPLATES
from lsqwork.report import Output, write_files


def save_report(path, figure):
    write_files(Output(rb"\includegraphics{line-figure-1.pdf}", {"line-figure-1.pdf": figure}).plan_files(path))


@pytest.mark.parametrize("has_previous_report", [False, True])
def test_unrelated_figure_file_is_not_overwritten(tmp_path, has_previous_report):
    (figure := tmp_path / "line-figure-1.pdf").write_bytes(b"unrelated")
    if has_previous_report:
        (tmp_path / "line.tex").write_text("No figures.")
    contents = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=r"line-figure-1\.pdf” exists"):
        save_report(tmp_path / "line.tex", b"new")
    assert figure.read_bytes() == b"unrelated"
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == contents


def test_rebuild_replaces_its_own_figure(tmp_path):
    save_report(tmp_path / "line.tex", b"old")
    save_report(tmp_path / "line.tex", b"new")
    (tmp_path / "line.tex").unlink()
    save_report(tmp_path / "line.tex", b"new")
    assert (tmp_path / "line-figure-1.pdf").read_bytes() == b"new"


def test_figure_edited_since_the_last_build_is_not_overwritten(tmp_path):
    save_report(tmp_path / "line.tex", b"old")
    os.utime(tmp_path / "line.tex", (0, 0))
    (tmp_path / "line-figure-1.pdf").write_bytes(b"edited")
    with pytest.raises(InputError, match="exists"):
        save_report(tmp_path / "line.tex", b"old")


@pytest.mark.parametrize(("name", "format"), [("layout/latex.tex", "latex"), ("wording/en/report.toml", "json")])
def test_template_in_use_is_not_overwritten(tmp_path, name, format):
    (template := tmp_path / name).parent.mkdir(parents=True)
    template.touch()
    with pytest.raises(InputError, match="is an input"):
        lsqwork.check("1 = 1").save(template, format, templates=tmp_path)
    assert template.read_text() == ""


def test_built_in_template_is_not_overwritten():
    with pytest.raises(InputError, match="is an input"):
        Output(b"").plan_files(BUILTIN_TEMPLATES / "layout/latex.tex")


@pytest.mark.parametrize("function", [lsqwork.fit, partial(lsqwork.derive, "line"), partial(lsqwork.check, "n = 3")])
def test_input_named_with_a_tilde_is_not_overwritten(tmp_path, monkeypatch, function):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "data.txt").write_text("x,y\n0,1\n1,3\n2,4\n")
    with pytest.raises(InputError, match="is an input"):
        function("~/data.txt").save(tmp_path / "data.txt")
