"""The command `prove`."""

import click

from lsqwork.api.expression_command import ExpressionCommand
from lsqwork.cli.derivations import let_option
from lsqwork.cli.output import add_report_output
from lsqwork.options import Options
lazy from lsqwork.api import proofs
lazy from lsqwork.api.result import Result


@click.command(
    epilog='\b\nExample:\n  lsqwork prove "sum((x_i - xbar)^2) = sum(x_i^2) - n xbar^2"', cls=ExpressionCommand
)
@click.argument("claim")
@let_option
@click.option(
    "--assume", multiple=True, metavar="EQUATION", help='A hypothesis or definition, such as "A x = b". Repeatable.'
)
@add_report_output
def prove(options: Options, claim: str, let: tuple[str, ...], assume: tuple[str, ...]) -> Result:
    """Fill in the steps of an identity, an inequality, or "A => B" between equations.

    The exit status is 0 if it is proved, 1 if it is false, and 3 if no steps are found.
    """
    return proofs.prove(claim, "; ".join(let), assume)
