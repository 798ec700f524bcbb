"""Output of commands: reports, messages, errors and progress."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
lazy import traceback

import click
from msgspec import Struct
from msgspec.structs import asdict

from lsqwork.cli.options import FORMATS, add_report_options, get_options
from lsqwork.errors import InputError, LsqworkError
from lsqwork.i18n import get_wording
from lsqwork.options import Options
lazy from lsqwork import report
lazy from lsqwork.api.result import Result


class Report(Struct, frozen=True):
    """A command's result and its destination. `output` is None for standard output."""

    result: Result
    inputs: tuple[Path, ...]
    output: Path | None
    format: str | None

    def write(self) -> None:
        if self.output and self.format:
            report.write_files(self.result.output(self.format, self.output.stem).plan_files(self.output), self.inputs)
        elif self.format in (None, "text"):
            write_stdout(self.result.render(report.select_text_format(sys.stdout)))
        elif self.format in report.BINARY_FORMATS and sys.stdout.isatty():
            raise InputError("report.error.binary", format=self.format)
        else:  # these formats are UTF-8 by definition, whatever the terminal's encoding
            write_stdout(self.result.output(self.format).content)


def add_report_output(callback: Callable[..., Result]) -> Callable[..., Report]:
    """Add `--output`, `--format` and the report options to a command whose callback returns a Result."""

    @click.option("-o", "--output", metavar="FILE", help="Write to .pdf .html .md .tex .typ .docx .json or .txt.")
    @click.option("--format", type=click.Choice(FORMATS), help="[default: by the suffix of FILE, or text]")
    @add_report_options()
    def invoke(options: Options, output: str | None, format: str | None, **arguments: Any) -> Report:
        path = None if output is None or output == "-" else Path(output)
        format = report.infer_format(path, format) if path else format
        input_files = list(_find_input_files(arguments.values()))
        result = callback(options=options, **arguments).using(**asdict(get_options(click.get_current_context())))
        inputs = tuple(Path(file).absolute() for file in (*result.inputs, *input_files))
        return Report(result, inputs, path, format)

    invoke.__name__, invoke.__doc__ = callback.__name__, callback.__doc__
    return invoke


def _find_input_files(arguments: Iterable[object]) -> Iterator[str | Path]:
    """Yield every existing file that an argument names, since the command may have read it."""
    for argument in arguments:
        if isinstance(argument, tuple):
            yield from _find_input_files(argument)
        elif argument == "-":
            yield "/dev/stdin"
        elif isinstance(argument, str | Path) and os.path.isfile(argument):
            yield argument


def print_message(options: Options, key: str, **values: object) -> None:
    """Print the message with the wording key `key` in the language of `options`."""
    write_stdout(get_wording(key, options.lang).format(**values) + "\n")


def print_error(error: LsqworkError, options: Options) -> None:
    """Print the message of `error` to standard error, after its traceback in Python's development mode."""
    if sys.flags.dev_mode:
        traceback.print_exception(error)
    message = error.message(options.lang)
    with suppress(LookupError, ValueError, AttributeError):  # the user's wording may have invalid placeholders
        message = error.message(options.lang, options.templates)
    click.echo(f"lsqwork: {message}", err=True)


def write_stdout(content: str | bytes) -> None:
    """Write to standard output. A closed pipe is ignored; any other failure raises InputError."""
    try:
        click.echo(content, nl=False)
    except OSError as error:
        discard_stdout()
        if not isinstance(error, BrokenPipeError):
            raise InputError("report.error.cannot-write", path="<stdout>", cause=error.strerror) from error


def discard_stdout() -> None:
    """Redirect standard output to the null device, so that the flush at exit does not fail again."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def show_progress() -> Iterator[Callable[[float], None] | None]:
    """Yield a callback that shows a percentage, which is erased on exit; or None if there is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    try:
        yield lambda fraction: click.echo(f"\r{fraction:4.0%}" if fraction < 1 else "", err=True, nl=False)
    finally:
        click.echo("\r    \r", err=True, nl=False)
