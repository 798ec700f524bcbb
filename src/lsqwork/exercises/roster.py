"""The students of a class, and the variant that each is assigned."""

from collections import Counter
from pathlib import Path

from msgspec import Struct

from lsqwork.errors import InputError
from lsqwork.exercises.spreadsheets import find_column, read_rows

ID_COLUMNS = ("studentid", "studentnumber", "idnumber", "学籍番号", "学生番号", "idナンバー")
NAME_COLUMNS = ("name", "fullname", "氏名", "名前")
VARIANT_COLUMNS = ("variant", "問題番号")


class Student(Struct, frozen=True):
    student_id: str
    name: str = ""
    variant: int | None = None


def read_roster(path: Path) -> list[Student]:
    """Return the students in `path`. Raises InputError unless the ids are distinct and any variants are numbers."""

    def create_error(key: str, **values: object) -> InputError:
        return InputError(f"exercises.error.{key}", **values).with_location(file=str(path)).with_option("roster")

    if len(table := read_rows(path, ID_COLUMNS)) < 2:
        raise create_error("roster")
    indices = [find_column(table[0], names) for names in (ID_COLUMNS, NAME_COLUMNS, VARIANT_COLUMNS)]
    students = []
    for row in table[1:]:
        student_id, name, variant = ("" if index is None else row[index].strip() for index in indices)
        if not student_id:
            raise create_error("student-id", row=", ".join(filter(None, row)))
        if variant and not (variant.isdecimal() and len(variant) < 10):
            raise create_error("student-variant", student=student_id, variant=variant)
        students.append(Student(student_id, name, int(variant) if variant else None))
    [(student_id, count)] = Counter(student.student_id for student in students).most_common(1)
    if count > 1:
        raise create_error("duplicate-student", student=student_id)
    return students
