"""`make_exercises`: writes the question sheets, keys and Moodle quiz of an exercise set."""

from collections.abc import Callable, Generator
from contextlib import closing
from io import StringIO
from itertools import starmap
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from msgspec import Struct
from msgspec.structs import replace

from lsqwork import limits, report
from lsqwork.api.checks import build_problem
from lsqwork.api.option_parsing import ReportKeywords
from lsqwork.api.process_pool import ProcessPool
from lsqwork.checker import check_sheet
from lsqwork.document import Block, Document
from lsqwork.errors import InputError, attach_option
from lsqwork.exercises import Variant, generate_variants
from lsqwork.exercises.documents import VariantDocuments, join_pages
from lsqwork.exercises.manifest import (
    MANIFEST_NAME,
    ROSTER_NAME,
    Entry,
    check_directory_available,
    encode_manifest,
    remove_temporary_files,
)
from lsqwork.exercises.roster import read_roster
from lsqwork.exercises.spreadsheets import encode_rows
from lsqwork.exercises.variants import Exercise
from lsqwork.options import Options
from lsqwork.report.formats import FORMATS, get_suffix
from lsqwork.report.jinja import Layout
from lsqwork.report.renderer import Renderer
from lsqwork.report.symbols import list_names_if_unmentioned

MOODLE = FORMATS["moodle"]
DEFAULT_VARIANT_COUNT = 10
MAX_SERIAL_VARIANTS = 8  # for up to this many, starting worker processes costs more than it saves


class RenderedVariant(Struct, frozen=True):
    entry: Entry
    files: dict[str, bytes]
    page: tuple[Block, ...]  # its part of the combined question file
    moodle_question: str


def make_exercises(
    kind: str,
    folder: str | PathLike[str],
    n: int | None = None,
    seed: int = 1,
    format: str = "pdf",
    *,
    roster: str | PathLike[str] | None = None,
    progress: Callable[[float], None] | None = None,
    **options: Unpack[ReportKeywords],
) -> list[Entry]:
    """Write `n` variants of an exercise atomically, and return the entries of their `exercises.json`.

    Args:
        kind: The kind of exercise, such as `"line"` or `"gradient"`.
        folder: The output directory. It must be new or empty, or contain only this same set.
        n: The default is one variant for each student of `roster`, or 10 without one.
        roster: A table with `student_id` and `name`. Its students are assigned the variants in turn.
        progress: Called with the completed fraction of the work.

    Raises:
        InputError: An argument is invalid, or `folder` contains other files.
    """
    directory, report_options, suffix = Path(folder), Options().with_changes(**options), get_suffix(format)
    check_directory_available(directory)
    students = read_roster(Path(roster)) if roster else []
    n = (len(students) or DEFAULT_VARIANT_COUNT) if n is None else n
    tasks = []
    for number, variant in enumerate(generate_variants(kind, n, seed), 1):
        assigned = [replace(student, variant=number) for student in students[number - 1 :: n]]
        entry = Entry(id=f"{number:02}", kind=kind, seed=seed, students=assigned or None)
        tasks.append((variant, entry, format, report_options))
    variants: list[RenderedVariant] = []
    with closing(_render_variants(tasks)) as results:
        for result in results:
            variants.append(result)
            if progress:
                progress(len(variants) / (n + 1))
    entries = [variant.entry for variant in variants]
    category = f"{kind}-{seed}-{report_options.lang}"
    quiz = Layout(MOODLE, report_options).quiz(category, [variant.moodle_question for variant in variants])
    contents = {
        MANIFEST_NAME: encode_manifest(entries),  # first, so that an interrupted run is recognised as a set
        **{**variant.files for variant in variants},
        f"questions{suffix}": _render_question(join_pages([v.page for v in variants]), format, report_options),
        "moodle.xml": f"{quiz}\n".encode(),
    }
    if students:
        rows = [(s.student_id, s.name, entry.id, entry.question) for entry in entries for s in entry.students or ()]
        contents[ROSTER_NAME] = encode_rows([("student_id", "name", "variant", "question"), *rows])
    files = {directory / name: content for name, content in contents.items()}
    check_directory_available(directory, files)
    remove_temporary_files(directory)
    report.write_files(files)
    return entries


def _render_variants(tasks: list[tuple[Variant, Entry, str, Options]]) -> Generator[RenderedVariant]:
    if len(tasks) <= MAX_SERIAL_VARIANTS:
        yield from starmap(_render_variant, tasks)
        return
    with ProcessPool(limits.REQUEST_SECONDS) as pool:
        yield from pool.map(lambda task: pool.call(_render_variant, *task), tasks)


def _render_variant(variant: Variant, entry: Entry, format: str, options: Options) -> RenderedVariant:
    exercise, id, suffix = variant.build_exercise(options), entry.id, get_suffix(format)
    documents = VariantDocuments(exercise, entry.kind or "", id, [s.student_id for s in entry.students or ()])
    files_by_field = {
        "question": (f"questions/{id}{suffix}", _render_question(documents.build_question(), format, options)),
        "key": (f"keys/{id}{suffix}", _render_document(documents.build_key(), format, options)),
        "solution": (f"solutions/{id}.txt", documents.format_solution().encode()),
        "data": (f"data/{id}.csv", (exercise.data or "").encode()),
        "sheet": (f"questions/{id}-sheet.txt", documents.format_erroneous_sheet().encode()),
    }
    paths: dict[str, Any] = {field: path for field, (path, content) in files_by_field.items() if content}
    answers = {report.format_plain_text(name, options, "plain"): value for name, value in exercise.renamed_answers}
    entry = replace(entry, answers=answers, **exercise.entry | paths)
    if options.symbols:
        _require_markable(exercise, entry)
    return RenderedVariant(
        entry,
        {path: content for path, content in files_by_field.values() if content},
        documents.build_page(),
        _render_moodle_question(documents, options),
    )


def _require_markable(exercise: Exercise, entry: Entry) -> None:
    """Raise InputError unless the model answer is marked right. A new name may have another meaning to the checker."""
    data = StringIO(exercise.data) if exercise.data else None
    problem, _ = build_problem(data, entry.model, entry.keywords)
    sheet = check_sheet(exercise.solution, problem, entry.let or "", given=entry.given or "", requested=entry.requested)
    if line := next((line for line in sheet.lines if line.status in ("wrong", "undecided")), None):
        with attach_option("symbols"):
            raise InputError("report.error.symbols-in-exercises", line=line.source.strip())


def _drop_unused_symbols(blocks: tuple[Block, ...], options: Options) -> Options:
    """A symbol may occur only in the key, whose rendering rejects one that occurs nowhere."""
    return replace(options, symbols=()) if list_names_if_unmentioned(blocks, options) else options


def _render_question(document: Document, format: str, options: Options) -> bytes:
    return _render_document(document, format, _drop_unused_symbols(document.blocks, options))


def _render_document(document: Document, format: str, options: Options) -> bytes:
    if format == "json":
        text = report.render_document(document, "text", options).content.decode()
        return report.render_json({"title": document.title, "text": text}, options).content
    return report.render_document(document, format, options).content


def _render_moodle_question(documents: VariantDocuments, options: Options) -> str:
    """Return a Cloze question with an input box for each answer, and the key as its feedback."""
    exercise = documents.exercise
    question, key = (
        Renderer.for_document(Document("", blocks), MOODLE, _drop_unused_symbols(blocks, options), None)
        for blocks in (exercise.question, exercise.key)
    )
    boxes = [
        question.layout.box(question.render_inline(name), value)
        if isinstance(value, int)
        else question.layout.box(question.render_inline(name), value, round(max(0.01, abs(value) / 500), 4))
        for name, value in exercise.renamed_answers
    ]
    return question.layout.question(
        question.render_inline(documents.heading), question.render_page(), boxes, key.render_page()
    )
