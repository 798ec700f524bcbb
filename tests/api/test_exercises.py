import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from pypdf import PdfReader

import lsqwork
from lsqwork.cli import main
from lsqwork.exercises import KINDS
from lsqwork.exercises.manifest import read_entries
from support.tiers import sample_cases

FORMAT_1 = Path(__file__).parents[1] / "exercises/format-1"  # as the first release wrote it: never regenerate it


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def run_cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_a_set_has_its_sheets_and_each_model_answer_passes_the_command(tmp_path):
    assert run_cli("exercises", "ridge", "-n", 2, "--lang", "ja", "-o", tmp_path).exit_code == 0
    entries = json.loads((tmp_path / "exercises.json").read_bytes())
    assert [(entry["format"], entry["id"]) for entry in entries] == [(1, "01"), (1, "02")]
    for entry in entries:
        solution, data = tmp_path / entry["solution"], tmp_path / entry["data"]
        assert run_cli("check", solution, "--data", data, "--model", entry["model"], *entry["options"]).exit_code == 0
        readers = (PdfReader(tmp_path / entry[part]) for part in ("question", "key"))
        question, key = ("".join(page.extract_text() for page in reader.pages) for reader in readers)
        assert "正規方程式" in key and "正規方程式" not in question
    assert len(PdfReader(tmp_path / "questions.pdf").pages) == 2


@pytest.mark.parametrize(("kind", "lang"), sample_cases(zip(KINDS, ["en", "ja"] * 5), 3, unpack=True))
def test_moodle_gets_a_cloze_question_with_a_box_for_each_answer(tmp_path, kind, lang):
    (entry,) = lsqwork.make_exercises(kind, tmp_path, 1, format="latex", lang=lang)
    assert (tmp_path / "moodle.xml").read_bytes().startswith(b"<?xml")
    category, question = ElementTree.parse(tmp_path / "moodle.xml").getroot()
    assert category.findtext("category/text").startswith("$course$/")
    assert question.get("type") == "cloze" and "01" in question.findtext("name/text")
    boxes = re.findall(r"\{1:NUMERICAL:=(-?[\d.]+):([\d.]+)\}", question.findtext("questiontext/text"))
    assert boxes and [float(value) for value, _ in boxes] == list(entry.answers.values())
    assert all((tolerance == "0") == ("." not in value) for value, tolerance in boxes)
    assert r"\(" in question.findtext("generalfeedback/text")


def test_a_lecturers_wording_stays_text_in_moodle(tmp_path):
    (wording := tmp_path / "own/wording/en").mkdir(parents=True)
    (wording / "exercises.toml").write_text('[line]\ntitle = "A & <b>"\ndata = "]]> <i> {{1:SA:=x}}"')
    lsqwork.make_exercises("line", tmp_path / "set", 1, format="text", templates=tmp_path / "own")
    _, question = ElementTree.parse(tmp_path / "set/moodle.xml").getroot()
    assert question.findtext("name/text") == "A & <b>: variant 01"
    assert not re.search(r"<i>|\{1:SA", question.findtext("questiontext/text"))


def test_a_set_overwrites_only_an_identical_set(tmp_path):
    def generate_set(seed):
        before = read_files(tmp_path)
        status = run_cli("exercises", "origin", "-n", 2, "--seed", seed, "--format", "text", "-o", tmp_path).exit_code
        assert not before or read_files(tmp_path) == before
        return status

    assert [generate_set(1), generate_set(1), generate_set(2)] == [0, 0, 2]
    (tmp_path / "keys/01.txt").write_text("my own notes")
    assert generate_set(1) == 2
    (tmp_path / "exercises.json").unlink()
    assert generate_set(1) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize(
    ("signal_name", "method", "status"),
    sample_cases(
        [("SIGTERM", "replace", 143), ("SIGTERM", "write_bytes", 143), ("SIGKILL", "replace", -9)], 3, unpack=True
    ),
)
def test_a_run_that_is_terminated_while_writing_can_be_repeated(tmp_path, signal_name, method, status):
    script = f"""
import itertools, pathlib, signal
from lsqwork.__main__ import run
original, calls = pathlib.Path.{method}, itertools.count()
def terminate_on_third_call(*arguments):
    if next(calls) == 2:
        signal.raise_signal({getattr(signal, signal_name)})
    return original(*arguments)
pathlib.Path.{method} = terminate_on_third_call
run()
"""
    arguments = ["exercises", "origin", "-n", "1", "--format", "text", "-o", tmp_path]
    assert subprocess.run([sys.executable, "-c", script, *arguments]).returncode == status
    files_after_signal = read_files(tmp_path)
    assert run_cli(*arguments).exit_code == 0
    assert not list(tmp_path.rglob(".*"))
    if signal_name == "SIGTERM":
        assert files_after_signal in ({}, read_files(tmp_path))


@pytest.mark.parametrize("arguments", [["lines"], ["line", "-n", 0], ["line", "-n", 10**9]])
def test_invalid_arguments_write_nothing(tmp_path, arguments):
    result = run_cli("exercises", *arguments, "-o", tmp_path / "set")
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert result.stderr.startswith("lsqwork: ")


def test_a_set_of_the_first_format_still_marks_a_class():
    marks = lsqwork.mark_class(FORMAT_1 / "solutions", exercises=FORMAT_1, pages=None).marks
    assert [(mark.variant, mark.verdict) for mark in marks] == [("01", "right"), ("02", "incomplete")]
    assert [(mark.points, mark.max_points) for mark in marks] == [(3, 3), (1, 2)]  # 02 does not name the wrong line


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "Upgrade"),
        ('"data/01.csv"', '"../01.csv"', "not a valid list of exercises"),
        ('"id": "01"', '"id": [1]', "not a valid list of exercises"),
        ('"id": "01"', '"id": "first"', "is not a number"),
        ('"--ridge",', "", "are not pairs"),
        ("[", "", "not a valid list of exercises"),
    ],
)
def test_an_invalid_manifest_is_rejected(tmp_path, old, new, message):
    manifest = Path(shutil.copy(FORMAT_1 / "exercises.json", tmp_path))
    manifest.write_text(manifest.read_text().replace(old, new, 1))
    with pytest.raises(lsqwork.InputError, match=message):
        read_entries(tmp_path)
