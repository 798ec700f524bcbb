"""The commands `exercises` and `mark`."""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict

from lsqwork.cli.options import FORMATS, add_model_options, add_read_options, add_report_options
from lsqwork.cli.output import Report, print_message, show_progress, write_stdout
from lsqwork.errors import InputError
from lsqwork.options import Options
lazy from lsqwork.api.exercises import make_exercises
lazy from lsqwork.api.grading import mark_class
lazy from lsqwork.grading.documents import format_totals
lazy from lsqwork.grading.gradebook import get_output_paths
lazy from lsqwork.report import format_plain_text, infer_format


@click.command(epilog="\b\nExample:\n  lsqwork exercises line -n 40 --seed 7 -o week3")
@click.argument("kind")
@click.option("-n", "count", type=int, help="The number of variants.  [default: one for each student, or 10]")
@click.option("--roster", metavar="FILE", help="A table with student_id and name. Each student is assigned a variant.")
@click.option("--seed", type=int, default=1, show_default=True, help="The same seed gives the same set.")
@click.option("-o", "--output", metavar="DIR", required=True, help="A new or empty directory.")
@click.option("--format", type=click.Choice(FORMATS), default="pdf", help="The format of the sheets.  [default: pdf]")
@add_report_options("lang", "notation", "symbols", "vectors", "detail", "digits", "templates")
def exercises(
    options: Options, kind: str, count: int | None, roster: str | None, seed: int, output: str, format: str
) -> None:
    """Write variants of an exercise: question sheets, worked keys, model answers and a Moodle quiz.

    KIND is line, origin, quadratic, plane, projection, ridge, weighted, inference, gradient or find-the-mistake.
    """
    with show_progress() as progress:
        entries = make_exercises(kind, output, count, seed, format, roster=roster, progress=progress, **asdict(options))
    print_message(options, "exercises.written", count=len(entries), kind=kind, seed=seed, folder=output)


@click.command(
    epilog="\b\nExamples:\n  lsqwork mark submissions --exercises week3 -o marks.csv\n"
    '  lsqwork mark submissions --data heights.csv --model "weight ~ height" -o marks.csv'
)
@click.argument("directory")
@click.option("--exercises", metavar="DIR", help="A set of variants. Each sheet says: # variant 07")
@click.option("--roster", metavar="FILE", help="A table with student_id and name.  [default: that of the set]")
@click.option("--rubric", metavar="FILE", help="A TOML file with the points for each answer.")
@click.option("--worksheet", metavar="FILE", help="Moodle's offline grading worksheet, to fill in as a copy.")
@click.option("--data", metavar="FILE", help="The data for every sheet.")
@click.option("--model", metavar="FORMULA", help='The model that they fit, such as "y ~ x".')
@click.option("--let", metavar="TEXT", multiple=True, help='Declarations, such as "A: matrix m x n".')
@click.option("-o", "--output", metavar="FILE", help="The marks as .csv, or the summary alone as a report.")
@click.option("--format", type=click.Choice(FORMATS), help="The format of the pages.  [default: html beside a .csv]")
@add_model_options
@add_read_options
@add_report_options("lang", "notation", "detail", "digits", "templates")
def mark(options: Options, directory: str, output: str | None, format: str | None, **keywords: Any) -> Report | None:
    """Mark every sheet in DIRECTORY.

    With -o marks.csv, a page for each student goes into marks-feedback/, and the class summary into
    marks-summary.html. Without -o, the summary is printed.
    """
    path = None if output is None or output == "-" else Path(output)
    is_csv = path is not None and path.suffix.lower() == ".csv"
    if keywords["worksheet"] and not is_csv:
        raise InputError("classroom.error.worksheet-output")
    format = (format or "html") if is_csv else infer_format(path, format) if path else format
    with show_progress() as progress:
        pages = format if is_csv else None
        marks = mark_class(directory, pages=pages, progress=progress, **keywords, **asdict(options))
    if not (path and is_csv):
        return Report(marks, marks.inputs, path, format)
    marks.save(path)
    write_stdout(format_plain_text(format_totals(marks.gradebook), options) + "\n")
    paths = get_output_paths(path)
    print_message(options, "classroom.written", marks=path, feedback=paths.feedback_directory)
    if marks.worksheet:
        print_message(options, "classroom.worksheet-written", path=paths.worksheet)
    return None
