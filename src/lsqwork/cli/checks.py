"""The command `check`."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any
lazy from glob import glob

import click

from lsqwork.cli.options import add_model_options, add_read_options, omit_unset
from lsqwork.cli.output import add_report_output
from lsqwork.i18n import Message
from lsqwork.options import Options
lazy from lsqwork import report
lazy from lsqwork.api import checks
lazy from lsqwork.api.result import Result
lazy from lsqwork.checker import annotate_line
lazy from lsqwork.document import Document, Sheet
lazy from lsqwork.textio import read_text

SHELL_EXPANDS_WILDCARDS = os.name != "nt"


def _expand_wildcards(_ctx: click.Context, _parameter: click.Parameter, patterns: tuple[str, ...]) -> tuple[str, ...]:
    if SHELL_EXPANDS_WILDCARDS:
        return patterns
    return tuple(*([name] if os.path.exists(name) else sorted(glob(name)) or [name]) for name in patterns)


@click.command(
    epilog='\b\nExamples:\n  lsqwork check work.txt --data heights.csv --model "weight ~ height"\n'
    '  lsqwork check -e "(AB)^T = B^T A^T"\n  lsqwork check notes.tex'
)
@click.argument("sheets", metavar="[SHEET]...", nargs=-1, callback=_expand_wildcards)
@click.option("-e", "lines", metavar="LINE", multiple=True, help="A line to check. Together they are one sheet.")
@click.option("--data", metavar="FILE", help="The data that the sheet works on.")
@click.option("--model", metavar="FORMULA", help='The model that it fits, such as "y ~ x".')
@click.option("--let", metavar="TEXT", multiple=True, help='Declarations, such as "A: matrix m x n; x: vector n".')
@click.option("--root", metavar="DIRECTORY", help="The directory to which the files that notes include are confined.")
@click.option("--allow-undecided", is_flag=True, help="Exit with status 0 unless a line is wrong.")
@add_model_options
@add_read_options
@add_report_output
def check(
    options: Options,
    sheets: tuple[str, ...],
    lines: tuple[str, ...],
    root: str | None,
    allow_undecided: bool,
    **keywords: Any,
) -> Result:
    """Check hand calculations line by line: find the first wrong line, and name the mistake.

    A SHEET is a text file with one statement a line, a file or directory of notes (.tex, .md, .qmd, .Rmd, .ipynb),
    or - for standard input. With none, each line is checked as you type it. The exit status is 0 if all is right,
    1 if a line is wrong, and 3 if a line could not be decided.
    """
    if not (sheets or lines) and sys.stdin.isatty():
        return _check_interactively(options, **keywords)
    sources = [read_text("-") if name == "-" else Path(name) for name in sheets or ("-",) * (not lines)]
    return checks.check(
        [*sources, *["\n".join(lines)] * bool(lines)],
        root=root,
        allow_undecided=allow_undecided,
        **omit_unset(keywords),
    )


def _check_interactively(
    options: Options, data: str | None, model: str | None, let: tuple[str, ...], **keywords: Any
) -> Result:
    """Check each line as it is entered, in the context of the previous lines, until the input ends."""
    with suppress(ImportError):
        import_module("readline")  # enables line editing in `input`
    problem, _ = checks.build_problem(data, model, keywords)
    lines: list[str] = []
    result = checks.check("", problem, let=let)
    click.echo(report.format_plain_text(Message("marking.prompt"), options))
    with suppress(EOFError, KeyboardInterrupt):
        while (line := input(f"{len(lines) + 1:>4}> ")).strip() not in ("quit", "exit"):
            lines = lines[:-1] if line.strip() == "undo" else [*lines, line]
            result = checks.check("\n".join(lines), problem, let=let)
            if line.strip() not in ("", "undo") and result.lines[-1].status:
                page = Document("", (Sheet((annotate_line(result.lines[-1], options),)),))
                click.echo(
                    report.render_document(page, report.select_text_format(sys.stdout), options)
                    .content.decode()
                    .strip("\n")
                )
    click.echo()
    return result
