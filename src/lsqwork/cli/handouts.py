"""The `handout` and `templates` commands."""

from pathlib import Path

import click

from lsqwork.cli.options import add_report_options
from lsqwork.cli.output import add_report_output, print_error, print_message
from lsqwork.errors import InputError
from lsqwork.options import Options
lazy from lsqwork import report
lazy from lsqwork.api.handouts import Handout, copy_templates, watch_handout
lazy from lsqwork.api.result import Result
lazy from lsqwork.handout import read_source


@click.command(epilog="\b\nExample:\n  lsqwork handout examples/lecture.en.md -o lecture.pdf")
@click.argument("source")
@click.option(
    "--root",
    metavar="DIRECTORY",
    help="The directory that the handout may read files from.  "
    "[default: the working directory if it contains SOURCE, else the directory of SOURCE]",
)
@click.option("--lessons", metavar="FILE.py", help="Run this file, and let `derive` blocks name its lessons.")
@click.option("--watch", is_flag=True, help="Rebuild the output file whenever SOURCE or a file that it reads is saved.")
@add_report_output
def handout(options: Options, source: str, root: str | None, lessons: str | None, watch: bool) -> Result:
    """Build a handout from your own Markdown.

    A fenced block tagged {lsqwork} holds a command, and is replaced by its report. One tagged {checked}
    holds your own lines: they are typeset, and a wrong one stops the build.
    """
    context = click.get_current_context()
    if watch:
        if (output := context.params["output"]) in (None, "-"):
            raise InputError("handout.watch-output")
        format = report.infer_format(Path(output), context.params["format"])
        for build in watch_handout(source, output, format, root=root, lessons=lessons, **context.meta["given"]):
            if build.error:
                print_error(build.error, build.options)
            else:
                print_message(build.options, "handout.built", path=output, seconds=build.seconds)
    handout_source = read_source(source, root, context.meta["given"])
    context.meta["options"] = handout_source.options  # errors use the language of the front matter
    return Handout(handout_source, lessons)


@click.command(epilog="\b\nExample:\n  lsqwork templates mine\n  lsqwork derive line --templates mine -o line.pdf")
@click.argument("directory", type=click.Path(path_type=Path))
@add_report_options("lang")
def templates(options: Options, directory: Path) -> None:
    """Copy the built-in layouts and wording into DIRECTORY.

    Edit any of the files, delete the rest, and pass the directory to --templates.
    """
    print_message(options, "handout.copied", count=len(copy_templates(directory)), folder=directory)
