"""A handout reads files only inside its root, and resolves paths without changing the working directory."""

import os
from io import BytesIO
from zipfile import ZipFile

import pytest
from PIL import Image

from lsqwork import InputError, build_handout

FILES = {
    "data.csv": "x,y\n0,1\n1,3\n2,4\n",
    "vector.txt": "1\n2\n4\n",
    "sheet.txt": "1 + 1 = 2\n",
    "theme/layout/text.txt": "",
    "theme/wording/en/report.toml": 'figure = "Plate {number}"',
    "theme/wording/en/lessons/line.toml": "",
}
SOURCES = [
    "```lsqwork\nfit DIR/data.csv --only means\n```",
    "```lsqwork\nderive line DIR/data.csv\n```",
    "```lsqwork\ncheck DIR/sheet.txt\n```",
    "```lsqwork\nsolve DIR/vector.txt [1,2,3]\n```",
    "```lsqwork\nsolve [1,2,3] DIR/vector.txt\n```",
    "```lsqwork\nlessons --templates=DIR/theme\n```",
    "```checked --data DIR/data.csv\nxbar = 1\n```",
    "```checked DIR/sheet.txt\n1 = 1\n```",
    "---\ntemplates: DIR/theme\n---\nText.",
    "![](DIR/image.png)",
]


@pytest.fixture
def handout(tmp_path, monkeypatch):
    """Return the path of a handout in the working directory `course`, which has a sibling `course-private`."""
    for directory in (tmp_path / "course/week", tmp_path / "course-private"):
        for name, text in FILES.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text)
        Image.new("RGB", (4, 4)).save(directory / "image.png")
    (tmp_path / "course/week/link").symlink_to(tmp_path / "course-private")
    monkeypatch.chdir(tmp_path / "course")
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / "course/week/a.md"


@pytest.mark.parametrize("source", SOURCES)
def test_file_outside_the_root_is_readable_only_with_a_wider_root(handout, tmp_path, source):
    for directory in (tmp_path / "course-private", "~/course-private", "link", "../../course-private"):
        handout.write_text(source.replace("DIR", str(directory)))
        with pytest.raises(InputError, match=r"a\.md:\d: .* is outside the root"):
            build_handout(handout)
    assert build_handout(handout, root=tmp_path).render()


@pytest.mark.parametrize("name", ["layout", "layout/text.txt", "wording/en", "wording/en/lessons"])
def test_symlink_inside_a_template_directory_is_confined(handout, tmp_path, name):
    (link := handout.parent / "theme" / name).rename(tmp_path / "moved")
    link.symlink_to(tmp_path / "course-private/theme" / name)
    handout.write_text("---\ntemplates: theme\n---\n")
    with pytest.raises(InputError, match="outside the root"):
        build_handout(handout)


def test_templates_passed_by_the_caller_are_not_confined(handout, tmp_path):
    handout.write_text("See @fig-a.\n\n![A](image.png){#fig-a}\n\n```lsqwork\nlessons\n```")
    assert "See Plate 1." in build_handout(handout, templates=tmp_path / "course-private/theme").render()


def test_default_root_is_the_handout_directory_from_an_unrelated_working_directory(handout, tmp_path, monkeypatch):
    handout.with_name("data.csv").rename(tmp_path / "course/data.csv")
    handout.write_text(SOURCES[0].replace("DIR", ".."))
    assert "2.667" in build_handout(handout).render()
    monkeypatch.chdir(tmp_path / "course-private")
    with pytest.raises(InputError, match="outside the root"):
        build_handout(handout)


@pytest.mark.parametrize(("root", "message"), [("../course-private", "does not contain"), ("none", "no directory")])
def test_invalid_root_is_rejected(handout, root, message):
    handout.write_text("Text.")
    with pytest.raises(InputError, match=message):
        build_handout(handout, root=root)


def test_reports_show_paths_as_written_and_the_working_directory_is_unchanged(handout, tmp_path, monkeypatch):
    handout.write_text("```lsqwork\ncheck sheet.txt ./sheet.txt\nfit data.csv\n```")
    with monkeypatch.context() as patch:
        patch.delattr(os, "chdir")
        result = build_handout(handout)
    assert "sheet.txt" in result.render()
    assert str(tmp_path) not in result.render() + result.render("json")


@pytest.mark.parametrize("name", ["a.md", "sheet.txt", "vector.txt", "theme/layout/text.txt"])
def test_save_does_not_overwrite_an_input(handout, name):
    handout.write_text("```lsqwork\ncheck sheet.txt\nsolve vector.txt [1,2,3] --templates theme\n```")
    with pytest.raises(InputError, match="is an input"):
        build_handout(handout).save(handout.parent / name)


def test_word_file_embeds_only_confined_images(handout, tmp_path):
    Image.new("RGB", (9, 9)).save(private_image := tmp_path / "private.png")
    handout.write_text(f"![](image.png)\n\n\\![text]({private_image})")
    archive = ZipFile(BytesIO(build_handout(handout).output("docx").content))
    images = [archive.read(name) for name in archive.namelist() if "media/" in name]
    assert images == [handout.with_name("image.png").read_bytes()]
