import csv

import pytest
from click.testing import CliRunner

import lsqwork
from lsqwork.cli import main
from lsqwork.grading.moodle import Worksheet

NAMES = ["Ann Lee", "Bo Chen", "Cy Diaz", "Di Evans", "=Ed Fox"]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_a_class_is_assigned_variants_and_graded_into_moodle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "class.csv").write_text("student_id,name\n" + "".join(f"s{k},{n}\n" for k, n in enumerate(NAMES)))
    first, second = lsqwork.make_exercises("line", "set", 2, format="text", roster="class.csv")
    assigned = {row["name"]: row["variant"] for row in read_csv(tmp_path / "set/roster.csv")}
    assert assigned == {"Ann Lee": "01", "Bo Chen": "02", "Cy Diaz": "01", "Di Evans": "02", "'=Ed Fox": "01"}
    assert "s1, s3" in (tmp_path / "set" / second.question).read_text("utf-8")

    solution = (tmp_path / "set" / first.solution).read_text("utf-8")
    untagged = solution.partition("\n")[2]
    for index, text in enumerate([untagged, solution, solution.partition("RSS")[0], untagged]):
        (directory := tmp_path / f"in/{NAMES[index]}_{90 + index}_assignsubmission_file").mkdir(parents=True)
        (directory / "work.txt").write_text(text, "utf-8")
    (tmp_path / "in/grades.csv").write_text(
        "Identifier,Full name,Grade,Maximum Grade,Last modified (grade)\n"
        + "".join(f"Participant {90 + k},{name},,100.00,-\n" for k, name in enumerate(NAMES))
    )
    result = CliRunner().invoke(main, "mark in --exercises set --worksheet in/grades.csv -o marks.csv")
    assert result.exit_code == 0 and "No submission: s4" in result.output, result.output

    rows = read_csv(tmp_path / "marks.csv")
    assert list(rows[0])[8:] == ["student_id", "points", "max_points", "a", "b", "RSS"]
    assert [(row["student_id"], row["verdict"], row["points"], row["RSS"]) for row in rows] == [
        ("s0", "right", "3", "right"),
        ("s1", "wrong", "0", "wrong"),
        ("s2", "incomplete", "2", "missing"),
        ("s3", "wrong", "0", "wrong"),
        ("s4", "missing", "", ""),
    ]
    assert ["answers variant 01" in row["note"] for row in rows] == [False, True, False, True, False]
    rows = read_csv(tmp_path / "marks-moodle.csv")
    assert [row["Grade"] for row in rows] == ["100", "", "66.67", "", ""]
    assert list(rows[4].values()) == ["Participant 94", "'=Ed Fox", "", "100.00", "-"]


def test_a_japanese_worksheet_keeps_its_grades_and_decimal_separator(tmp_path):
    (path := tmp_path / "grades.csv").write_text('ID,評点,最大評点\n参加者1,,"10,00"\n参加者2,7,"10,00"\n', "utf-8-sig")
    path.write_bytes(Worksheet.read(path).encode({"1": 0.25, "2": 1}))
    assert [row["評点"] for row in read_csv(path)] == ["2,5", "7"]


@pytest.mark.parametrize("text", ["Identifier,Grade,Scale\nParticipant 1,,A", "Name,Grade,Maximum grade\nAnn,,10"])
def test_another_table_is_no_worksheet(tmp_path, text):
    (path := tmp_path / "grades.csv").write_text(text)
    with pytest.raises(lsqwork.InputError, match="not a Moodle grading worksheet"):
        Worksheet.read(path)
