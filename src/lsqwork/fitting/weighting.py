"""The weights of a fit, from `--weights` or from the known uncertainties of `--sigma`."""

import numpy as np
from msgspec import Struct

from lsqwork.errors import InputError
from lsqwork.fitting.default_model import is_named_variable
from lsqwork.fitting.formula import get_column_names, parse_expression
from lsqwork.fitting.model import ColumnEvaluator, format_model_term
from lsqwork.fitting.options import ModelOptions
from lsqwork.tables import RationalColumn, Table
from lsqwork.terms import ONE, Call, Div, Mul, Symbol, Term, make_label


class Weighting(Struct, frozen=True):
    """An expression in the columns: the weight of a row, or its uncertainty σ, which gives the weight 1/σ²."""

    term: Term
    is_sigma: bool

    @classmethod
    def parse(cls, table: Table, options: ModelOptions) -> Weighting | None:
        """Return None for an unweighted fit. Raises InputError for an invalid expression or an unknown column."""
        if (text := options.weights if options.sigma is None else options.sigma) is None:
            return None
        if text in table:
            return cls(make_label(table.resolve_column(text)), options.sigma is not None)
        try:
            return cls(parse_expression(text, table.variables, table.resolve_column), options.sigma is not None)
        except InputError as error:
            option = "weights" if options.sigma is None else "sigma"
            if error.detail.key == "fitting.formula":
                raise InputError("fitting.weight-syntax").with_option(option).with_location(error.span) from None
            raise error.with_option(option) from None

    @property
    def columns(self) -> list[str]:
        return get_column_names(self.term)

    @property
    def reserved_columns(self) -> list[str]:
        """The columns that `.` and the default model omit. The x of an expression such as 1/x² is not one."""
        return [name for name in self.columns if isinstance(self.term, Symbol) or not is_named_variable(name)]

    def evaluate(self, evaluator: ColumnEvaluator) -> RationalColumn:
        """Return the weight of each row. Raises InputError for a negative weight, or unless σ is positive."""
        was_exact, values = evaluator.exact, evaluator.evaluate_factor(self.term)
        if (invalid := np.flatnonzero(values.integers <= 0 if self.is_sigma else values.integers < 0)).size:
            key = "sigma" if self.is_sigma else "weight" if isinstance(self.term, Symbol) else "weight-expression"
            line = evaluator.lines[invalid[0]] if self.columns else None
            error = InputError(f"fitting.{key}", column=format_model_term(self.term))
            error.with_option("sigma" if self.is_sigma else "weights")
            raise error.with_location(file=line and evaluator.file, line=line and int(line))
        if not self.is_sigma:
            return values
        evaluator.exact = was_exact  # σ = √N is irrational, but its weight is not
        return evaluator.evaluate_factor(ONE / _square_term(self.term))


def _square_term(term: Term) -> Term:
    """Return the square of `term`, with no square root left among its factors."""
    if isinstance(term, Mul | Div):
        return term.map(_square_term)
    return term.body if isinstance(term, Call) and term.function == "sqrt" else term**2
