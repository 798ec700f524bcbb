import pytest

from lsqwork.exercises.roster import Student
from lsqwork.grading.matching import StudentIndex, identify_submissions

NAMES = {
    "007": "Ann Lee",
    "12": "Jo Ann Lee",
    "s1": "José Núñez",
    "s12": "山田 太郎",
    "A-5": "Kim Park",
    "A-6": "Kim Park",
}
STUDENTS = [Student(*item) for item in NAMES.items()]


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("007.txt", "007"),
        ("week3_S1.txt", "s1"),
        ("s12.txt", "s12"),
        ("ｓ１２山田太郎.txt", "s12"),
        ("s123.txt", None),
        ("x007.txt", None),
        ("Ann Lee_12_assignsubmission_file/s1.txt", "007"),
        ("Jo Ann Lee_99_assignsubmission_file_work.txt", "12"),
        ("Al Doe_12_assignsubmission_file/work.txt", None),
        ("Al Doe_99_assignsubmission_file/hw 12.txt", None),
        ("太郎　山田_98_assignsubmission_file_/答案.txt", "s12"),
        ("nunezjose_LATE_12_3456_work.txt", "s1"),
        ("Week 12_s1_attempt_2026-12-01-10-12-12_work.txt", "s1"),
        ("s12@u100/report.txt", "s12"),
        ("week 12/Lee, Ann.txt", "007"),
        ("Kim Park.txt", None),
        ("Kim Park_97_assignsubmission_file/a-6.txt", "A-6"),
        ("007 José Núñez.txt", None),
    ],
)
def test_a_path_identifies_at_most_one_student(file, expected):
    student = StudentIndex(STUDENTS).find_student(file)
    assert (student and student.student_id) == expected


def test_unmatched_and_repeated_submissions_have_a_warning():
    grades = identify_submissions(["007.txt", "007 (1).txt", "s1.txt", "work.txt"], STUDENTS, None)
    keys = [grade.ownership_warning and grade.ownership_warning.key.partition(".")[2] for grade in grades]
    assert keys == ["several-files", "several-files", None, "no-student"]
