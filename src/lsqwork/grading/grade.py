"""The grade of one submission."""

from enum import StrEnum
from zlib import crc32

from msgspec import Struct

from lsqwork.checker import CheckedSheet, LineStatus
from lsqwork.document import Inline, InlineSequence
from lsqwork.exercises.manifest import Entry
from lsqwork.exercises.roster import Student
from lsqwork.grading.answers import GRADIENT, AnswerStatus, GradedAnswer, list_answer_names, list_undecided_attempts
from lsqwork.grading.rubric import Rubric
from lsqwork.i18n import Message

MAX_NAME_LENGTH = 240  # bytes


def create_message(key: str, /, **values: object) -> Message:
    return Message(f"classroom.{key}", **values)


class Verdict(StrEnum):
    RIGHT = "right"
    INCOMPLETE = "incomplete"
    WRONG = "wrong"
    UNDECIDED = "undecided"


class Grade(Struct, frozen=True):
    """The result for one submitted file."""

    file: str  # relative to the directory of submissions
    entry: Entry | None = None  # of the variant that it is checked against
    sheet: CheckedSheet | None = None
    failure: Inline | None = None  # why it could not be checked
    student: Student | None = None
    answers: tuple[GradedAnswer, ...] = ()
    rubric: Rubric = Rubric()
    other_variant: str | None = None  # the variant that it names or answers in place of its own
    ownership_warning: Message | None = None  # it has no student, or its student has other files

    @property
    def variant(self) -> str | None:
        return self.entry.id if self.entry else None

    @property
    def student_id(self) -> str | None:
        return self.student.student_id if self.student else None

    @property
    def page_name(self) -> str:
        """The file name with its suffix, so that a.txt and a.tex get separate pages; shortened if too long."""
        if all(len(part.encode()) <= MAX_NAME_LENGTH for part in self.file.split("/")):
            return self.file
        return f"{self.file.replace('/', '-')[:50]}-{crc32(self.file.encode()):08x}"

    @property
    def verdict(self) -> Verdict:
        if self.first_wrong_line or self.list_answers(AnswerStatus.WRONG):
            return Verdict.WRONG
        if self.list_answers(AnswerStatus.MISSING):
            return Verdict.INCOMPLETE
        if not self.sheet or self.list_answers(AnswerStatus.UNDECIDED):
            return Verdict.UNDECIDED
        return Verdict(self.sheet.verdict)

    @property
    def first_wrong_line(self) -> int | None:
        return self.sheet.first_wrong_line if self.sheet else None

    @property
    def mistakes(self) -> list[str | None]:
        """The mistake id of each wrong line, or None if no known mistake explains it."""
        return [line.mistake for line in (self.sheet.lines if self.sheet else ()) if line.status == "wrong"]

    def count_lines(self, status: str) -> int:
        return sum(line.status == status for line in self.sheet.lines) if self.sheet else 0

    def list_answers(self, status: AnswerStatus) -> list[str]:
        return [answer.name for answer in self.answers if answer.status == status]

    @property
    def max_points(self) -> float | None:
        return _round_points(sum(map(self.rubric.get_weight, list_answer_names(self.entry)))) if self.entry else None

    @property
    def points(self) -> float | None:
        """None if the sheet was not checked against an exercise."""
        if not (self.answers and self.max_points):
            return None
        cap = self.max_points * (self.rubric.wrong_line_cap if self.first_wrong_line else 1)
        return _round_points(min(cap, sum(map(self.compute_points, self.answers))))

    def compute_points(self, answer: GradedAnswer) -> float:
        """Work that follows from another variant's data earns nothing."""
        is_void = self.other_variant and answer.status is AnswerStatus.FOLLOWS
        return 0 if is_void else self.rubric.compute_points(answer.name, answer.status)

    @property
    def is_final(self) -> bool:
        """Whether the points need no manual review."""
        return not (self.points is None or self.other_variant or self.ownership_warning or self._describe_undecided())

    @property
    def variant_warning(self) -> Message | None:
        return (
            create_message("other-variant", other=self.other_variant, own=self.variant) if self.other_variant else None
        )

    @property
    def review_reason(self) -> Inline | None:
        """Why the sheet needs manual review, if it does."""
        undecided = self._describe_undecided()
        shortfall = None if undecided and self.verdict is Verdict.UNDECIDED else self.describe_shortfall()
        reasons = filter(None, (self.ownership_warning, self.variant_warning, self.failure, shortfall, undecided))
        parts = [*(Message("marking.gap"), reason) for reason in reasons][1:]
        return InlineSequence(tuple(parts)) if parts else None

    def _describe_undecided(self) -> Inline | None:
        """The undecided lines of a wrong or incomplete sheet matter only if they may state a missing answer."""
        lines = []
        if self.sheet and self.verdict is Verdict.UNDECIDED:
            lines = [line for line in self.sheet.lines if line.status is LineStatus.UNDECIDED]
        elif self.sheet and self.list_answers(AnswerStatus.MISSING):
            lines = list_undecided_attempts(self.sheet)
        if lines:
            return create_message("at-line", line=lines[0].number, message=lines[0].message or "")
        names = self.list_answers(AnswerStatus.UNDECIDED)
        return create_message("undecided-answers", names=names) if names else None

    def describe_shortfall(self) -> Message | None:
        """What a sheet with no wrong line lacks for full marks, unless the verdict on its lines says so."""
        if not self.sheet or self.first_wrong_line:
            return None
        has_undecided_lines = self.count_lines(LineStatus.UNDECIDED) > 0
        if self.verdict is not Verdict.INCOMPLETE:
            if has_undecided_lines:
                return None
            for status in (AnswerStatus.WRONG, AnswerStatus.UNDECIDED):
                if names := self.list_answers(status):
                    return create_message(f"{status}-answers", names=names)
        if not (has_undecided_lines or self.count_lines(LineStatus.RIGHT)):
            return create_message("no-working")
        unstated = [answer.name for answer in self.sheet.answers if answer.written is None]
        missing = self.list_answers(AnswerStatus.MISSING) or unstated
        names_in_words = [create_message("gradient") if name == GRADIENT else name for name in missing]
        return create_message("unfinished", missing=names_in_words) if missing else None


def _round_points(points: float) -> float:
    """Return an int if possible, so that it is written as 3 and not as 3.0."""
    return int(rounded) if (rounded := round(points, 4)) == int(rounded) else rounded
