"""The feedback page for each student, and the summary of the class."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from lsqwork.checker import build_sheet_blocks
from lsqwork.document import Block, Document, Inline, InlineSequence, Paragraph, Section, Table
from lsqwork.grading.answers import GRADIENT
from lsqwork.grading.grade import Grade, Verdict, create_message
from lsqwork.grading.gradebook import Gradebook
from lsqwork.i18n import Message
from lsqwork.options import Options

MAX_SUMMARY_MISTAKES = 10


def build_feedback(grade: Grade, options: Options) -> Document:
    """Build the page that is returned to the student."""
    blocks: list[Block] = [Paragraph((grade.variant_warning,))] if grade.variant_warning else []
    if grade.sheet:
        shortfall = grade.describe_shortfall()
        sheet = replace(grade.sheet, answers=()) if grade.answers else grade.sheet
        blocks += build_sheet_blocks(sheet, options, shortfall and InlineSequence((shortfall,), "strong"))
    else:
        blocks += [Paragraph((create_message("not-marked"),)), Paragraph((grade.failure or "",))]
    if grade.answers:
        key = "points" if grade.is_final else "provisional-points"
        total = create_message(key, points=str(grade.points), maximum=str(grade.max_points))
        blocks += [_build_answer_table(grade), Paragraph((total,))]
    byline: tuple[Inline, ...] = (grade.file, *[Message("exercises.variant", id=grade.variant)] * bool(grade.variant))
    return Document(create_message("feedback"), tuple(blocks), byline)


def _build_answer_table(grade: Grade) -> Table:
    header = [Message(f"marking.answer.{key}") for key in ("quantity", "right", "written")]
    rows = tuple(
        (
            create_message("gradient") if answer.name == GRADIENT else answer.name,
            answer.expected or "",
            answer.written or "–",
            _get_status_name(answer.status),
            f"{grade.compute_points(answer):g} / {grade.rubric.get_weight(answer.name):g}",
        )
        for answer in grade.answers
    )
    return Table((*header, create_message("column.verdict"), create_message("column.points")), rows)


def _get_status_name(status: str) -> Message:
    return create_message(status) if status in ("incomplete", "missing") else Message(f"report.status.{status}")


def format_totals(gradebook: Gradebook) -> Inline:
    grades = gradebook.grades
    counts = {verdict.value: sum(grade.verdict is verdict for grade in grades) for verdict in Verdict}
    parts = [create_message("tally", sheets=len(grades), doubts=sum(bool(g.review_reason) for g in grades), **counts)]
    if students := [student.student_id for student in gradebook.missing_students]:
        parts += [Message("marking.gap"), create_message("missing-students", students=students)]
    return InlineSequence(tuple(parts))


def build_summary(gradebook: Gradebook) -> Document:
    grades = gradebook.grades
    blocks: list[Block] = [Paragraph((format_totals(gradebook),))]

    def add_section(id: str, title: str, columns: Sequence[str], rows: Sequence[tuple[Inline, ...]]) -> None:
        if rows:
            table = Table(tuple(create_message(f"column.{name}") for name in columns), tuple(rows))
            blocks.append(Section(id, create_message(title), (table,)))

    review_rows = [(grade.file, reason) for grade in grades if (reason := grade.review_reason)]
    add_section("please-look", "please-look", ["file", "why"], review_rows)
    missing_rows = [(student.student_id, student.name) for student in gradebook.missing_students]
    add_section("missing", "no-submission", ["student", "name"], missing_rows)
    add_section("mistakes", "commonest", ["mistake", "sheets", "advice"], _build_mistake_rows(grades))
    cells = list(map(_build_summary_cells, grades))
    names = [name for name in cells[0] if name in ("line", "mistake") or any(row[name] for row in cells)]
    add_section("sheets", "sheets", names, [tuple(row[name] for name in names) for row in cells])
    return Document(create_message("summary"), tuple(blocks))


def _build_mistake_rows(grades: Sequence[Grade]) -> list[tuple[Inline, ...]]:
    """A mistake counts once for each sheet that makes it. Another variant's numbers are no mistake to teach."""
    counts = Counter(
        mistake for grade in grades if not grade.other_variant for mistake in dict.fromkeys(grade.mistakes)
    )
    return [
        (_get_mistake_name(mistake), str(count), Message(f"mistakes.{mistake}.advice") if mistake else "")
        for mistake, count in counts.most_common(MAX_SUMMARY_MISTAKES)
    ]


def _get_mistake_name(mistake: str | None) -> Inline:
    return Message(f"mistakes.{mistake}.name") if mistake else create_message("unnamed")


def _build_summary_cells(grade: Grade) -> dict[str, Inline]:
    verdict = _get_status_name(grade.verdict)
    owner_name = grade.student.name if grade.student and not grade.ownership_warning else ""
    return {
        "submission": owner_name or grade.file,  # the paths that course sites write are too wide for this table
        "student": grade.student_id or "",
        "variant": grade.variant or "",
        "verdict": verdict if grade.verdict is Verdict.RIGHT else InlineSequence((verdict,), "strong"),
        "points": "" if grade.points is None else f"{grade.points}/{grade.max_points}",
        "line": str(grade.first_wrong_line or ""),
        "mistake": _get_mistake_name(grade.mistakes[0]) if grade.mistakes else "",
    }
