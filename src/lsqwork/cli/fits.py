"""The commands `fit` and `solve`."""

from typing import Any

import click

from lsqwork.api.command_options import SOLVE_OPTIONS, TEST_DATA_OPTION
from lsqwork.cli.options import add_model_options, add_read_options
from lsqwork.cli.output import add_report_output, show_progress
from lsqwork.options import Options
lazy from lsqwork.api import fits
lazy from lsqwork.api.result import Result


@click.command(
    epilog='\b\nExamples:\n  lsqwork fit examples/height-weight.csv "weight ~ height" --predict height=175\n'
    '  lsqwork fit examples/overfitting.csv "y ~ poly(x, 5)" --ridge cv -o ridge.pdf'
)
@click.argument("data")
@click.argument("formula", required=False)
@add_model_options
@click.option("--test-data", **TEST_DATA_OPTION)
@add_read_options
@add_report_output
def fit(options: Options, data: str, formula: str | None, **keywords: Any) -> Result:
    """Fit a model to a data file by least squares, step by step, in exact arithmetic.

    DATA is a CSV, text or spreadsheet file, or - for standard input. Without a FORMULA, the column y,
    or else the last numeric column, is fitted on the other numeric ones.
    """
    with show_progress() as progress:
        return fits.fit(data, formula, progress=progress, digits=options.digits, **keywords)


@click.command(epilog='\b\nExample:\n  lsqwork solve "[[1,0],[1,1],[1,2]]" "[6,0,0]"')
@click.argument("a", metavar="A")
@click.argument("b", metavar="B")
@click.option("--method", **SOLVE_OPTIONS["method"])
@click.option("--subject-to", **SOLVE_OPTIONS["subject-to"])
@add_read_options
@add_report_output
def solve(options: Options, a: str, b: str, **keywords: Any) -> Result:
    """Compute the least-squares solution of Ax = b, step by step.

    The matrices are typed, or are files. A may be tall, wide, rank-deficient or complex.
    """
    return fits.solve(a, b, **keywords)
