"""The grades of a class as a table."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from lsqwork.document import Inline
from lsqwork.exercises.roster import Student
from lsqwork.exercises.spreadsheets import encode_rows
from lsqwork.grading.grade import Grade

COLUMNS = ("file", "verdict", "first_wrong_line", "variant", "mistake", "wrong_lines", "undecided_lines", "note")


class Gradebook(Struct, frozen=True):
    grades: tuple[Grade, ...]
    missing_students: tuple[Student, ...] = ()
    answer_names: Sequence[str] = ()  # of the exercise set, if there is one

    def build_missing_rows(self) -> list[dict[str, object]]:
        return [
            dict.fromkeys(COLUMNS)
            | {"verdict": "missing", "variant": s.variant and f"{s.variant:02}", "student_id": s.student_id}
            for s in self.missing_students
        ]

    def encode_csv(self, format_inline: Callable[[Inline], str]) -> bytes:
        has_students = self.missing_students or any(grade.student for grade in self.grades)
        columns = [*COLUMNS, *["student_id"] * bool(self.answer_names or has_students)]
        columns += ["points", "max_points", *self.answer_names] if self.answer_names else []
        rows = [*map(build_row, self.grades), *self.build_missing_rows()]
        cells = [[format_inline(x) if isinstance(x, Inline) else x for x in map(row.get, columns)] for row in rows]
        return encode_rows([columns, *cells])


def build_row(grade: Grade) -> dict[str, object]:
    messages = (line.message for line in (grade.sheet.lines if grade.sheet else ()) if line.status == "wrong")
    values = (
        *(grade.file, grade.verdict, grade.first_wrong_line, grade.variant, next(iter(grade.mistakes), None)),
        *(grade.count_lines("wrong"), grade.count_lines("undecided"), grade.review_reason or next(messages, None)),
    )
    return (
        dict(zip(COLUMNS, values, strict=True))
        | {"student_id": grade.student_id, "points": grade.points, "max_points": grade.max_points}
        | {answer.name: answer.status for answer in grade.answers}
    )


def is_gradebook(path: Path) -> bool:
    with suppress(OSError):
        if path.suffix.lower() == ".csv" and os.path.isfile(path):
            with path.open("rb") as file:
                return ",".join(COLUMNS[:3]).encode() in file.read(64)
    return False


class OutputPaths(NamedTuple):
    feedback_directory: Path
    summary_stem: Path
    worksheet: Path


def get_output_paths(csv_path: Path) -> OutputPaths:
    """Return the paths of what is written next to the CSV."""
    return OutputPaths(*(csv_path.with_name(f"{csv_path.stem}-{end}") for end in ("feedback", "summary", "moodle.csv")))
