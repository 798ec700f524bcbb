from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lsqwork.errors import InputError
from lsqwork.exercises.roster import Student, read_roster
from lsqwork.grading.moodle import Worksheet


@pytest.mark.parametrize(
    "content",
    [
        "student_id,name\n007,山田 太郎\n".encode("utf-8-sig"),
        "統計学の履修者名簿\r\n\r\n氏名,学籍番号\r\n山田 太郎,007\r\n,\r\n".encode("cp932"),
        "Student ID\tName\tVariant\n 007\t山田 太郎\n".encode("utf-16"),
        "Full name;ID number\n山田 太郎;007".encode(),
    ],
)
def test_a_roster_is_read_as_text(tmp_path, content):
    (path := tmp_path / "roster.csv").write_bytes(content)
    assert read_roster(path) == [Student("007", "山田 太郎")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("name\nAnn", "needs a header"),
        ("student_id,name\n,Ann", "has no student_id"),
        ("student_id\n1\n1", "more than once"),
        ("student_id,variant\n1,A", "not a number"),
    ],
)
def test_an_invalid_roster_is_rejected(tmp_path, text, message):
    (path := tmp_path / "roster.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_roster(path)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["student_id", "variant", "Maximum grade", *',,;"\n\n\r\t1²０-'])))
def test_any_table_is_read_or_rejected_with_an_input_error(tmp_path_factory, tokens):
    (path := tmp_path_factory.getbasetemp() / "table.csv").write_text("".join(tokens), "utf-8")
    with suppress(InputError):
        assert all(student.student_id for student in read_roster(path))
    with suppress(InputError):
        assert Worksheet.read(path).encode({"1": 0.5})
