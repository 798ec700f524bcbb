"""Moodle's offline grading worksheet, as the English and Japanese interfaces write it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from msgspec import Struct

from lsqwork.errors import InputError
from lsqwork.exercises.roster import ID_COLUMNS
from lsqwork.exercises.spreadsheets import encode_rows, find_column, read_rows

_MAXIMUM_COLUMNS = ("maximumgrade", "最大評点")  # it follows the grade column, whose Japanese name varies by release
_PARTICIPANT_PATTERN = re.compile(r"\D*(\d+)")  # the first cell of a row: "Participant 123"
_MAXIMUM_PATTERN = re.compile(r"\d+([.,]\d+)?")


class Worksheet(Struct, frozen=True):
    header: list[str]
    rows: dict[str, list[str]]  # by participant number
    maximum_index: int

    @classmethod
    def read(cls, path: Path) -> Self:
        """Raises InputError unless `path` is the worksheet of an assignment that is graded in points."""
        header, *rows = read_rows(path, _MAXIMUM_COLUMNS) or [[]]
        index = find_column(header, _MAXIMUM_COLUMNS)
        by_participant = {match[1]: row for row in rows if (match := _PARTICIPANT_PATTERN.fullmatch(row[0]))}
        if not (
            index and len(by_participant) == len(rows) and all(_MAXIMUM_PATTERN.fullmatch(row[index]) for row in rows)
        ):
            raise InputError("classroom.error.worksheet").with_location(file=str(path)).with_option("worksheet")
        return cls(header, by_participant, index)

    def get_id_number(self, participant: str | None) -> str:
        """Return the student id of a participant, or "" if the worksheet has none."""
        index = find_column(self.header, ID_COLUMNS)
        return self.rows[participant][index] if index and participant in self.rows else ""

    def encode(self, fractions: Mapping[str | None, float]) -> bytes:
        """Return the CSV with each participant's fraction of the maximum grade. An existing grade is kept."""
        rows = {participant: list(row) for participant, row in self.rows.items()}
        index = self.maximum_index
        for participant, row in rows.items():
            if row[index - 1] or participant not in fractions:
                continue
            maximum = float(row[index].replace(",", "."))
            grade = f"{min(maximum, round(fractions[participant] * maximum, 2)):.10g}"
            row[index - 1] = grade.replace(".", ",") if "," in row[index] else grade
        return encode_rows([self.header, *rows.values()])
