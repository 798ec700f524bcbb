"""Matching the path of a submission to a student."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from lsqwork.errors import InputError
from lsqwork.exercises.manifest import Entry
from lsqwork.exercises.roster import Student, read_roster
from lsqwork.grading.course_sites import BLACKBOARD_ATTEMPT
from lsqwork.grading.grade import Grade, create_message
from lsqwork.grading.moodle import Worksheet

MAX_KEY_TOKENS = 8  # in an id or a name
MIN_EMBEDDED_DIGITS = 4  # a shorter numeric id must start a file name, so that "week 3" is not student 3
_START = "^"  # a token before the first

# `owner` is the part that the course site wrote. The rest has the site's own numbers, which are no student ids.
_MOODLE_PATTERN = re.compile(r"(?P<owner>[^/]*)_(?P<participant>\d+)_assignsubmission_")
_SITE_PATTERNS = (
    _MOODLE_PATTERN,
    re.compile(rf"_(?P<owner>[^_/]+){BLACKBOARD_ATTEMPT}"),
    re.compile(r"(?:^|/)(?P<owner>[^\W\d_]+)_(?:(?i:late)_)?\d+_\d+_"),  # Canvas
)


def list_students(entries: Sequence[Entry], roster: Path | None) -> list[Student]:
    """Return the students of `roster`, or else of the set. A variant in `roster` overrides that in the set."""
    recorded = [student for entry in entries for student in entry.students or ()]
    variants = {student.student_id: student.variant for student in recorded}
    students = read_roster(roster) if roster else recorded
    return [replace(student, variant=student.variant or variants.get(student.student_id)) for student in students]


def identify_submissions(files: Sequence[str], students: Sequence[Student], worksheet: Worksheet | None) -> list[Grade]:
    """Return an unchecked grade with the student of each file.

    Raises InputError if no file belongs to a participant of `worksheet`.
    """
    index, participants = StudentIndex(students), list(map(extract_participant, files))
    if worksheet and set(participants).isdisjoint(worksheet.rows):
        raise InputError("classroom.error.worksheet-mismatch").with_option("worksheet")
    owners = [
        index.find_student(file, worksheet.get_id_number(participant) if worksheet else "")
        for file, participant in zip(files, participants)
    ]
    file_counts = Counter(filter(None, [*owners, *participants]))
    grades = []
    for file, student, participant in zip(files, owners, participants):
        warning = None
        if (students and not student) or (worksheet and participant not in worksheet.rows):
            warning = create_message("no-participant" if student or not students else "no-student")
        elif (count := max(file_counts[key] for key in (student or "", participant or ""))) > 1:
            warning = create_message("several-files", count=count)
        grades.append(Grade(file, student=student, ownership_warning=warning))
    return grades


def extract_participant(file: str) -> str | None:
    """Return Moodle's participant number in the path `file`."""
    return match["participant"] if (match := _MOODLE_PATTERN.search(file)) else None


def _tokenize_name(text: str) -> list[str]:
    """Split into numbers and words, without case or accents."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", text).casefold() if not "\u0300" <= c <= "\u036f")
    return re.findall(r"[0-9]+|[a-z]+|[^\W0-9a-z_]+", unicodedata.normalize("NFC", letters))


class StudentIndex:
    """Finds a student by id, or by name with the family name first or last."""

    def __init__(self, students: Iterable[Student]) -> None:
        self._by_id: dict[str, set[Student]] = {}
        self._by_name: dict[str, set[Student]] = {}
        for student in students:
            is_short = student.student_id.isdecimal() and len(student.student_id) < MIN_EMBEDDED_DIGITS
            self._by_id.setdefault(" ".join([_START] * is_short + _tokenize_name(student.student_id)), set()).add(
                student
            )
            tokens = _tokenize_name(student.name)
            for index in range(len(tokens)):
                self._by_name.setdefault("".join(tokens[index:] + tokens[:index]), set()).add(student)

    def find_student(self, file: str, id_number: str = "") -> Student | None:
        """Return the one student that `id_number`, or else the path `file`, identifies.

        The outermost part of the path that names anyone decides, since students choose only the inner parts.
        """
        parts = file.split("/")
        if match := next(filter(None, (pattern.search(file) for pattern in _SITE_PATTERNS)), None):
            parts = [match["owner"], *file[match.end() :].split("/")]
        candidates: set[Student] = set()
        for tokens in map(_tokenize_name, [id_number, *parts]):
            by_id = _find_longest([_START, *tokens], self._by_id, " ")
            for matches in (_find_longest(tokens, self._by_name, ""), by_id):
                if matches and candidates and not matches & candidates:
                    return None
                candidates = matches & candidates or matches or candidates
            if len(candidates) == 1:
                return candidates.pop()
        return None


def _find_longest(tokens: list[str], index: Mapping[str, set[Student]], separator: str) -> set[Student]:
    """Return the students whose key is a run of `tokens`, unless it is part of another key: Ann Lee in Jo Ann Lee."""
    runs = (tokens[start : start + count] for start in range(len(tokens)) for count in range(1, MAX_KEY_TOKENS + 1))
    keys = index.keys() & set(map(separator.join, runs))
    return {*index[key] for key in keys if not any(key in other for other in keys - {key})}
