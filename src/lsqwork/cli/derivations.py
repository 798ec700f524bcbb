"""The commands `lessons`, `derive`, `minimize` and `grad`."""

from typing import Any

import click

from lsqwork.api.expression_command import ExpressionCommand
from lsqwork.cli.options import add_model_options, add_read_options, omit_unset
from lsqwork.cli.output import add_report_output
from lsqwork.options import Options
lazy from lsqwork.api import derivations
lazy from lsqwork.api.lessons import LessonList
lazy from lsqwork.api.result import Result

wrt_option = click.option("--wrt", required=True, metavar="NAMES", help="The variables, such as x or a,b.")
let_option = click.option(
    "--let",
    multiple=True,
    metavar="DECLARATIONS",
    help='Such as "A: matrix m x n; lambda: positive scalar". Undeclared names are inferred.',
)


@click.command(epilog="\b\nExample:\n  lsqwork lessons --lang ja")
@add_report_output
def lessons(options: Options) -> Result:
    """List the built-in derivations."""
    return LessonList()


@click.command(epilog='\b\nExample:\n  lsqwork derive line examples/height-weight.csv "weight ~ height" -o line.pdf')
@click.argument("lesson")
@click.argument("data", required=False)
@click.argument("formula", required=False)
@add_model_options
@add_read_options
@add_report_output
def derive(options: Options, lesson: str, data: str | None, formula: str | None, **keywords: Any) -> Result:
    """Derive a built-in lesson, and apply it to DATA if given."""
    return derivations.derive(lesson, data, formula, **omit_unset(keywords))


@click.command(epilog='\b\nExample:\n  lsqwork minimize "sum((y_i - a - b x_i)^2)" --wrt a,b', cls=ExpressionCommand)
@click.argument("loss")
@wrt_option
@let_option
@click.option(
    "--subject-to", multiple=True, metavar="EQUATION", help='A linear constraint, such as "C x = d". Repeatable.'
)
@add_report_output
def minimize(options: Options, loss: str, wrt: str, let: tuple[str, ...], subject_to: tuple[str, ...]) -> Result:
    """Derive the minimiser of a loss that you type."""
    return derivations.minimize(loss, wrt, "; ".join(let), subject_to)


@click.command(epilog='\b\nExample:\n  lsqwork grad "||Ax - b||^2" --wrt x', cls=ExpressionCommand)
@click.argument("expr")
@wrt_option
@let_option
@add_report_output
def grad(options: Options, expr: str, wrt: str, let: tuple[str, ...]) -> Result:
    """Derive the gradient of a scalar expression that you type."""
    return derivations.grad(expr, wrt, "; ".join(let))
