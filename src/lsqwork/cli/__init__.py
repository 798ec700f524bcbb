"""The `lsqwork` command group. A command's module is imported only when the command runs."""

import io
import sys
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import click

lazy from lsqwork.api.usage_errors import convert_usage_error
lazy from lsqwork.cli.checks import check
lazy from lsqwork.cli.classroom import exercises, mark
lazy from lsqwork.cli.derivations import derive, grad, lessons, minimize
lazy from lsqwork.cli.fits import fit, solve
lazy from lsqwork.cli.handouts import handout, templates
lazy from lsqwork.cli.options import get_options
lazy from lsqwork.cli.output import Report, discard_stdout, print_error
lazy from lsqwork.cli.proofs import prove
lazy from lsqwork.cli.server import serve
lazy from lsqwork.errors import InputError, InternalError, LsqworkError
lazy from lsqwork.options import Options

# Each command's loader, and its summary in `lsqwork --help`.
COMMANDS: dict[str, tuple[Callable[[], click.Command], str]] = {
    "lessons": (lambda: lessons, "List the built-in derivations."),
    "derive": (lambda: derive, "Show a built-in derivation, and apply it to your data."),
    "minimize": (lambda: minimize, "Derive the minimiser of a loss that you type."),
    "grad": (lambda: grad, "Derive the gradient of an expression that you type."),
    "prove": (lambda: prove, "Fill in the steps between the two sides of an identity."),
    "fit": (lambda: fit, "Fit a model to a data file, step by step."),
    "solve": (lambda: solve, "Compute the least-squares solution of Ax = b, step by step."),
    "check": (lambda: check, "Check hand calculations line by line."),
    "handout": (lambda: handout, "Build a handout from your own Markdown."),
    "exercises": (lambda: exercises, "Write exercise variants with worked keys."),
    "mark": (lambda: mark, "Mark a class's sheets."),
    "serve": (lambda: serve, "Serve the workbench as a web page, to yourself or a class."),
    "templates": (lambda: templates, "Copy the built-in layouts and wording, to edit them."),
}
EXIT_BAD_INPUT, EXIT_INTERRUPTED = 2, 130


class CommandGroup(click.Group):
    """Loads commands lazily, and converts every exception to one message and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return COMMANDS[cmd_name][0]() if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def main(self, *args: Any, **kwargs: Any) -> Any:
        kwargs["windows_expand_args"] = False  # or click would replace the expression `x*x` with file names
        try:
            return super().main(*args, **kwargs)
        except OSError as error:  # for example, standard output is on a full disk
            click.echo(f"lsqwork: {error}", err=True)
            discard_stdout()
            sys.exit(EXIT_BAD_INPUT)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if "--lang=ja" in args or ("--lang", "ja") in pairwise(args):  # so that a parse error is translated too
            ctx.meta["options"] = Options(lang="ja")
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            raise InputError("usage.command", name=args[0], known=list(COMMANDS))
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        error: LsqworkError
        try:
            if isinstance(report := super().invoke(ctx), Report):
                report.write()
                ctx.exit(report.result.exit_status)
            return
        except KeyboardInterrupt, click.Abort:
            ctx.exit(EXIT_INTERRUPTED)  # click's status 1 would mean that a line is wrong
        except click.exceptions.Exit, OSError:
            raise
        except click.UsageError as usage_error:
            error = convert_usage_error(usage_error)
        except LsqworkError as raised:
            error = raised
        except Exception as unexpected:
            error = InternalError.from_exception(unexpected)
        print_error(error, get_options(ctx))
        ctx.exit(EXIT_BAD_INPUT if isinstance(error, InputError) else getattr(error, "exit_status", 1))


@click.group(
    "lsqwork",
    cls=CommandGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog='\b\nExample:\n  lsqwork derive line examples/height-weight.csv "weight ~ height" -o line.pdf',
)
@click.version_option(package_name="lsqwork")
def main() -> None:
    """Derive, check and typeset least squares, one step at a time."""
