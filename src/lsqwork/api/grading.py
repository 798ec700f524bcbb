"""`mark_class`, and its result."""

import os
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from msgspec import Struct
from msgspec.structs import replace

from lsqwork import limits, report
from lsqwork.api.checks import build_problem, get_sheet_kind, join_declarations
from lsqwork.api.option_parsing import FitKeywords, ReportKeywords
from lsqwork.api.process_pool import MAX_WORKERS, ProcessPool
from lsqwork.api.result import Result
from lsqwork.checker import Problem, check_sheet
from lsqwork.document import Document
from lsqwork.errors import InputError, LsqworkError
from lsqwork.exercises.manifest import MANIFEST_NAME, ROSTER_NAME, Entry, read_entries
from lsqwork.exercises.roster import Student
from lsqwork.grading.answers import find_copied_variant, grade_answers, list_answer_names
from lsqwork.grading.documents import build_feedback, build_summary
from lsqwork.grading.grade import Grade
from lsqwork.grading.gradebook import Gradebook, build_row, get_output_paths
from lsqwork.grading.matching import extract_participant, identify_submissions, list_students
from lsqwork.grading.moodle import Worksheet
from lsqwork.grading.rubric import Rubric
from lsqwork.grading.submissions import extract_variant, find_sheets, read_sheet
from lsqwork.notation import Scope
from lsqwork.options import Options
from lsqwork.report.formats import get_suffix
from lsqwork.textio import Source

SHEETS_PER_WORKER = 10  # for fewer, starting another worker process costs more than it saves


class Page(NamedTuple):
    suffix: str
    content: bytes


class Assignment(Struct, frozen=True):
    """The arguments that a sheet is checked with, in a form that can be sent to a worker process."""

    data: Path | bytes | None = None
    model: str | None = None
    options: frozendict[str, Any] = frozendict()
    let: str = ""
    entry: Entry | None = None

    def __hash__(self) -> int:
        return hash((self.data, self.model, self.let))  # option values and entries may be unhashable


def mark_class(
    folder: str | PathLike[str],
    data: str | PathLike[str] | None = None,
    model: str | None = None,
    let: str | Sequence[str] | None = None,
    *,
    exercises: str | PathLike[str] | None = None,
    roster: str | PathLike[str] | None = None,
    rubric: str | PathLike[str] | None = None,
    worksheet: str | PathLike[str] | None = None,
    pages: str | None = "html",
    progress: Callable[[float], None] | None = None,
    **options: Unpack[FitKeywords],
) -> ClassMarks:
    """Check every sheet in `folder`, and return the grades. `data`, `model` and `let` are as in `check`.

    Args:
        exercises: The directory of an exercise set, in place of `data` and `model`.
        roster: A table with `student_id` and `name`. The default is the roster that the set was made with.
        rubric: A TOML file with the points for each answer.
        worksheet: Moodle's offline grading worksheet. Saving the result as `.csv` writes a copy with the grades.
        pages: The format of the feedback pages, or None for no pages.
        progress: Called with the completed fraction of the work.

    Raises:
        InputError: An argument is invalid. A sheet that cannot be checked is graded `undecided` instead.
    """
    if pages:
        get_suffix(pages)  # rejects an unknown format before any sheet is checked
    if exercises and (data or model):
        raise InputError("classroom.error.both")
    if (rubric or worksheet) and not exercises:
        raise InputError("classroom.error.no-points")
    directory = Path(folder)
    # A pipe can be read only once, and only by this process.
    source = None if data is None else Path(data).resolve() if os.path.isfile(data) else Source(data).read()
    _, report_keywords = build_problem(source, model, options)  # invalid data is the caller's error, not a student's
    report_options, declarations = Options().with_changes(**report_keywords), join_declarations(let)
    Scope().declare(declarations)
    fit_keywords = frozendict({name: value for name, value in options.items() if name not in report_keywords})
    common_assignment = Assignment(source, model, fit_keywords, declarations)
    assignments = _read_assignments(Path(exercises)) if exercises else {}
    entries = [assignment.entry for assignment in assignments.values() if assignment.entry]
    answer_names = list(dict.fromkeys(name for entry in entries for name in list_answer_names(entry)))
    scoring = Rubric.read(Path(rubric), answer_names) if rubric else Rubric()
    students = list_students(entries, Path(roster) if roster else None)
    moodle_worksheet = Worksheet.read(Path(worksheet)) if worksheet else None
    inputs = [Path(path) for path in (exercises, roster, rubric, worksheet) if path]
    inputs += [Path(exercises, name) for name in (MANIFEST_NAME, ROSTER_NAME) if exercises]
    inputs += [a.data for a in (common_assignment, *assignments.values()) if isinstance(a.data, Path)]
    paths = find_sheets(directory, inputs)
    submissions = identify_submissions(
        [_format_path(p.relative_to(directory)) for p in paths], students, moodle_worksheet
    )
    results: list[tuple[Grade, Page | None]] = []
    worker_count = min(MAX_WORKERS, len(paths) // SHEETS_PER_WORKER + 1)
    warm_up = partial(_warm_up_worker, next(iter(assignments.values()), common_assignment), pages, report_options)
    with ProcessPool(limits.SHEET_SECONDS, worker_count, warm_up=warm_up) as pool:

        def grade_file(submission: tuple[Path, Grade]) -> tuple[Grade, Page | None]:
            path, grade = submission[0], replace(submission[1], rubric=scoring)
            try:
                text, assignment = read_sheet(path, directory), common_assignment
                if exercises:
                    grade, text, assignment = _select_assignment(grade, text, assignments)
                kind = get_sheet_kind(path)
                return pool.call(_grade_sheet, grade, text, kind, assignment, entries, pages, report_options)
            except LsqworkError as error:
                return replace(grade, failure=error.detail), None

        for result in pool.map(grade_file, list(zip(paths, submissions))):
            results.append(result)
            if progress:
                progress(len(results) / len(paths))
    feedback = tuple(page or _render_feedback(grade, pages, report_options) for grade, page in results)
    submitters = {grade.student for grade in submissions}
    missing_students = tuple(student for student in students if student not in submitters)
    gradebook = Gradebook(tuple(grade for grade, _ in results), missing_students, answer_names)
    return ClassMarks(gradebook, pages, feedback, (*paths, *inputs), moodle_worksheet).using(**report_keywords)


def _read_assignments(directory: Path) -> dict[int, Assignment]:
    assignments = {}
    for entry in read_entries(directory):
        data = (directory / entry.data).absolute() if entry.data else None
        if data and not data.is_file():
            raise InputError("tables.file.missing").with_location(file=str(data))
        assignments[int(entry.id)] = Assignment(data, entry.model, frozendict(entry.keywords), entry.let or "", entry)
    return assignments


def _select_assignment(grade: Grade, text: str, assignments: Mapping[int, Assignment]) -> tuple[Grade, str, Assignment]:
    """Select the student's assigned variant, or else the one that the sheet names."""
    assigned = grade.student.variant if grade.student else None
    named, text = extract_variant(text, assigned)
    if (number := assigned or named) not in assignments:
        raise InputError("classroom.error.unknown-variant", variant=number)
    other_variant = None if named == number else f"{named:02}"
    return replace(grade, entry=assignments[number].entry, other_variant=other_variant), text, assignments[number]


def _format_path(path: Path) -> str:
    """Escape undecodable bytes, and compose the kana that macOS stores decomposed."""
    return unicodedata.normalize("NFC", os.fsencode(path.as_posix()).decode(errors="backslashreplace"))


@lru_cache(maxsize=limits.VARIANTS)
def _load_problem(assignment: Assignment) -> Problem | None:
    return build_problem(assignment.data, assignment.model, assignment.options)[0]


def _warm_up_worker(assignment: Assignment, page_format: str | None, options: Options) -> None:
    """Import the checker and the renderer and fit the data, which must not count against a sheet's timeout."""
    _grade_sheet(Grade(""), "1 + 1 = 2", "sheet", assignment, [], page_format, options)


def _grade_sheet(
    grade: Grade,
    text: str,
    kind: str,
    assignment: Assignment,
    entries: Sequence[Entry],
    page_format: str | None,
    options: Options,
) -> tuple[Grade, Page | None]:
    """Check `text` and render its feedback page. Both run in a worker, under the timeout of the sheet."""
    entry, problem = assignment.entry, _load_problem(assignment)
    definitions, requested = (entry.given or "", entry.requested) if entry else ("", {})
    sheet = check_sheet(text, problem, assignment.let, kind, grade.file, definitions, requested=requested)
    grade = replace(grade, sheet=sheet)
    if entry:
        other_variant = grade.other_variant or find_copied_variant(sheet, entry, entries)
        grade = replace(grade, answers=grade_answers(sheet, entry), other_variant=other_variant)
    return grade, _render_feedback(grade, page_format, options)


def _render_feedback(grade: Grade, format: str | None, options: Options) -> Page | None:
    if format == "json":
        return Page(".json", report.render_json(_serialize_grade(grade), options).content)
    return _render_page(build_feedback(grade, options), format, options) if format else None


def _render_page(document: Document, format: str, options: Options) -> Page:
    """Falls back to HTML if `format` cannot represent a student's text, such as an emoji in a PDF."""
    if format != "html":
        with suppress(InputError):
            return Page(get_suffix(format), report.render_document(document, format, options).content)
    return Page(".html", report.render_document(document, "light-html", options).content)


def _serialize_grade(grade: Grade) -> dict[str, Any]:
    return {"lines": [], **(grade.sheet.json() if grade.sheet else {}), **build_row(grade)}


@dataclass(frozen=True, repr=False, eq=False)
class ClassMarks(Result):
    """The result of `mark_class`. Its report is the class summary; saving it as `.csv` writes grades and pages."""

    gradebook: Gradebook
    pages: str | None
    feedback: tuple[Page | None, ...]
    inputs: tuple[Path, ...] = ()
    worksheet: Worksheet | None = None

    @property
    def marks(self) -> tuple[Grade, ...]:
        """The grade of each submitted file."""
        return self.gradebook.grades

    @property
    def missing_students(self) -> tuple[Student, ...]:
        """The students of the roster who submitted no file."""
        return self.gradebook.missing_students

    def __repr__(self) -> str:
        return f"<ClassMarks of {len(self.marks)} sheets>"

    def build_document(self, options: Options) -> Document:
        return build_summary(self.gradebook)

    def build_json(self, options: Options) -> list[dict[str, Any]]:
        return [
            *map(_serialize_grade, self.marks),
            *({"lines": []} | row for row in self.gradebook.build_missing_rows()),
        ]

    def save(self, path: str | PathLike[str], format: str | None = None, **options: Unpack[ReportKeywords]) -> Path:
        """Write the summary to `path` or, if it ends in `.csv`, the grades and feedback pages. Return `path`."""
        path = Path(path)
        if path.suffix.lower() != ".csv":
            return super().save(path, format, **options)
        merged_options = self.options.with_changes(**options)
        files: dict[Path, bytes] = {}
        feedback_directory, summary_stem, worksheet_path = get_output_paths(path)
        if self.worksheet:
            fractions = {
                extract_participant(grade.file): (grade.points or 0) / grade.max_points
                for grade in self.marks
                if grade.is_final and grade.max_points
            }
            files[worksheet_path] = self.worksheet.encode(fractions)
        if self.pages:
            for grade, page in zip(self.marks, self.feedback):
                files |= {feedback_directory / (grade.page_name + page.suffix): page.content} if page else {}
            if self.pages == "json":
                summary = Page(".json", self.output("json", **options).content)
            else:
                summary = _render_page(self.build_document(merged_options), self.pages, merged_options)
            files[summary_stem.with_name(summary_stem.name + summary.suffix)] = summary.content
        files[path] = self.gradebook.encode_csv(lambda inline: report.format_plain_text(inline, merged_options))
        report.write_files(files, protected_paths=self.inputs)
        return path
