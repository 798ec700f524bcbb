"""From one expression in the student's names to a term over the columns and coefficients of the fit."""

import re
from collections.abc import Sequence
from contextlib import suppress
from copy import replace
from fractions import Fraction

from msgspec import Struct

from lsqwork.checker.conventions import Option
from lsqwork.checker.labels import get_label_formula
from lsqwork.checker.numeric.builtins import OF_COEFFICIENT, OF_ONE_COLUMN, OF_TWO_COLUMNS
from lsqwork.checker.numeric.fit_quantities import ROW, get_entry
from lsqwork.checker.numeric.model_statement import index_columns
from lsqwork.checker.numeric.quantity_context import QuantityContext
from lsqwork.checker.numeric.spellings import Meaning
from lsqwork.checker.numeric.symbol_table import SymbolTable
from lsqwork.errors import InputError
from lsqwork.notation import parse
from lsqwork.notation.shape_inference import resolve_identity_sizes
from lsqwork.terms import (
    ONE,
    SCALAR,
    TWO,
    Add,
    Apply,
    Array,
    Call,
    Derivative,
    Element,
    Identity,
    Inverse,
    Matrix,
    Mean,
    Mul,
    Neg,
    Norm,
    Number,
    Pow,
    Shape,
    ShapeError,
    Special,
    Sum,
    Symbol,
    Term,
    Trait,
    Transpose,
    UnknownDimension,
    depends_on,
    get_free_indices,
    get_rational_value,
    get_shape,
    is_scalar,
    make_number,
    substitute,
)

UNKNOWN_COLUMN = "#unknown column"  # a key of `overloads` which says that a column was guessed


_COLUMN_WORD = re.compile(r"(?<=\()(?:[A-Za-z]{3,}|[A-Z]{2}|[^\W\x00-\u3000]+)(?=[),])")


class UnknownNameError(InputError):
    """A name has no meaning on this sheet, or none that suits its use."""

    def __init__(self, name: Term) -> None:
        super().__init__("marking.undecided.unexplained", name=name)
        self.name = name


def find_shape(term: Term) -> Shape | None:
    """Return the shape of `term`, or None if it is ill-shaped."""
    with suppress(ShapeError):
        return get_shape(term)
    return None


class ExpressionResolver(Struct):
    """Resolves names under one selection of overloads.

    `selection` maps a name to the index of its overload; any other name takes its first. `overloads` collects those
    of every name that was met.
    """

    table: SymbolTable
    context: QuantityContext
    selection: dict[str, int]
    overloads: dict[str, list[list[Meaning]]]
    has_dot_product: bool = False  # u·v of two columns is their inner product, not entrywise
    is_in_sum: bool = False

    def resolve_side(self, written: Term) -> Term:
        """Return `written` as a scalar, vector or matrix. Arithmetic on columns is read row by row.

        Raises UnknownNameError, or ShapeError if neither reading fits.
        """
        q, term = self.context.quantities, self._resolve(written)
        if not get_free_indices(term):
            try:
                resolve_identity_sizes(term)
            except ShapeError:
                if index_columns(term, q.n) == term or not find_shape(index_columns(term, q.n)):
                    raise
            else:
                return term
        entry = index_columns(substitute(term, dict.fromkeys(get_free_indices(term), ROW)), q.n)
        if not is_scalar(entry):
            get_shape(term)  # raises the error about the term as it was written
            raise UnknownNameError(written)
        return q.build_column(entry)

    def _resolve(self, term: Term) -> Term:
        q = self.context.quantities
        match term:
            case Symbol(traits=traits):
                return term if Trait.INDEX in traits else self._resolve_name(term)
            case Special("i" | "const"):
                raise UnknownNameError(term)
            case Transpose(Identity()) if q.fit.penalty:  # I′ has a zero where the intercept is not penalised
                return q.build_penalty_pattern(self.context.layout)
            case Identity(size) if not isinstance(size, int) or size == q.p:  # a centred design has fewer columns
                return Identity(UnknownDimension("I"))
            case Apply(Symbol(name), arguments):
                return self._resolve_call(name, [self.resolve_side(argument) for argument in arguments])
            case Pow(Symbol("e"), exponent) if (get_rational_value(exponent) or Fraction(1, 2)).denominator != 1:
                return Call("exp", self._resolve(exponent))
            case Pow(base, exponent) if exponent == TWO:  # R² has a value even where it is negative
                resolved = self._resolve(base)
                return resolved.body if isinstance(resolved, Call) and resolved.function == "sqrt" else resolved**2
            case Transpose(Symbol() as name) | Norm(Symbol() as name) if q.p > 1:
                if find_shape(resolved := self._resolve(name)) == SCALAR:  # neither is done to a scalar
                    raise UnknownNameError(name)
                return term.replace(body=resolved)
            case Mean(body, index):
                return q.build_mean(q.build_column(self._resolve_summand(body, index, ROW)), self.context.w)
            case Element(Symbol(name), (Number(k),)) if self.table.list_overloads(whole := f"{name}_{k}"):
                return (
                    term.map(self._resolve)
                    if self.is_in_sum and whole not in self.table.columns
                    else self._resolve_name(Symbol(whole))
                )
            case Element(base, (Number() as row,)) if not isinstance(base, Symbol):  # a cell of a working table
                return Element(self.resolve_side(base), (row,))
            case Element(base, (Symbol() as index,)):
                shape = find_shape(column := self._resolve(base))
                if index == ROW and not (shape and shape.rows == q.n):
                    raise UnknownNameError(base)
                return (
                    substitute(get_entry(column), {ROW: index})
                    if isinstance(column, Array)
                    else Element(column, (index,))
                )
            case Sum(body, index, lower, upper):
                last = make_number(q.n) if isinstance(upper, Symbol) and upper.name in "nNm" else self._resolve(upper)
                return Sum(
                    self._resolve_summand(body, index, ROW if last == make_number(q.n) else index),
                    ROW if last == make_number(q.n) else index,
                    self._resolve(lower),
                    last,
                )
            case Derivative(body, variable):
                return self._build_derivative(self.resolve_side(body), self._resolve(variable), variable)
            case Call("log", body) if self._is_common_logarithm():
                return Call("log", self._resolve(body)) / Call("log", make_number(10))
            case Call("abs", body) if (shape := find_shape(inner := self._resolve(body))) and shape != SCALAR:
                return Call("abs", inner) if self.is_in_sum else Norm(inner) if 1 in shape else Call("det", inner)
            case Mul((Symbol(name), Number() as point)) if q.y in self.table.columns.get(name, []):  # weight(172)
                return self._build_prediction([point])
            case Mul((u, v)) if self.has_dot_product and not self.is_in_sum:
                left, right = self._resolve(u), self._resolve(v)
                return Mul((left.T if find_shape(left) == find_shape(right) == (q.n, 1) else left, right))
        return term.map(self._resolve)

    def _resolve_name(self, symbol: Symbol) -> Term:
        name = symbol.name
        if name not in self.overloads:
            self.overloads[name] = self.table.list_overloads(name)
        if groups := self.overloads[name]:
            meaning = self.table.select_meaning(name, groups[self.selection.get(name, 0)], self.context)
            if term := meaning.build(self.context):
                return term
        elif name[0] == "`" and (formula := get_label_formula(name[1:-1])) and formula != name:
            with suppress(InputError):
                return self._resolve(parse(_COLUMN_WORD.sub(self._guess_column, formula), self.table.scope))
        raise UnknownNameError(symbol)

    def _guess_column(self, word: re.Match[str]) -> str:
        """In "mean income" and 「所得の平均」, a word that heads no column stands for the predictor or the response."""
        names = (word[0], f"`{word[0]}`")
        if (
            any(map(self.table.list_overloads, names))
            or set(word[0]) <= self.table.columns.keys()
            or "x" not in self.table.columns
        ):
            return word[0]
        self.overloads[UNKNOWN_COLUMN] = []
        return self.context.conventions.choose(f"column {word[0]}", [Option("x"), Option("y")])

    def _resolve_summand(self, body: Term, index: Symbol, new_index: Symbol) -> Term:
        q = self.context.quantities
        summand = index_columns(replace(self, is_in_sum=True)._resolve(substitute(body, {index: new_index})), q.n)
        # A single entry is never summed: the x2 of Σx2 is a square without its ^.
        powers: dict[Term, Term] = {
            part: Pow(Element(part.base, (new_index,)), part.indices[0])
            for part in summand.walk()
            if isinstance(part, Element)
            and part.base in q.data.values()
            and get_rational_value(part.indices[0]) in (2, 3, 4)
        }
        summand = substitute(summand, powers)
        if not depends_on(summand, [new_index]) and not isinstance(body, Number) and summand not in q.coefficients:
            raise UnknownNameError(body)
        return summand

    def _is_common_logarithm(self) -> bool:
        formula = self.context.quantities.fit.design.formula
        parts = [formula.response, *(factor for effect in formula.effects for factor in effect)]
        has_log10 = any(isinstance(part, Call) and part.function == "log10" for part in parts)
        return has_log10 and self.context.conventions.choose("logarithm", [Option(True), Option(False)])

    def _resolve_call(self, name: str, arguments: Sequence[Term]) -> Term:
        q, context = self.context.quantities, self.context
        are_columns = all(find_shape(argument) == (q.n, 1) for argument in arguments)
        match name, arguments:
            case "y_hat", [Matrix(entries)] if not are_columns:
                return self._build_prediction(entries)
            case "y_hat", _:
                return q.fitted if are_columns else self._build_prediction(arguments)
            case "adj", [square]:
                return Call("det", square) * Inverse(square)
            case "`#at`", [column, *point] if column == q.y:  # the response is called L or S
                return self._build_prediction(point)
            case "`#at`", [loss, *point] if len(point) == q.p:
                order = context.conventions.choose("arguments", [Option(q.coefficients), Option(q.coefficients[::-1])])
                return substitute(loss, dict(zip(order, point)))
            case _, [u] if are_columns and name in OF_ONE_COLUMN:
                return OF_ONE_COLUMN[name](context, u)
            case _, [u, v] if are_columns and name in OF_TWO_COLUMNS:
                return OF_TWO_COLUMNS[name](context, u, v)
            case _, [Symbol() as coefficient] if (
                coefficient in q.coefficients and name in OF_COEFFICIENT and q.has_classical_errors
            ):
                return OF_COEFFICIENT[name](context, q.coefficients.index(coefficient))
            case "SE" | "se", [argument] if context.row and q.has_classical_errors:
                prediction = q.build_prediction(context.row)
                is_new = isinstance(argument, Add) and argument.terms[1:] == (Neg(prediction),)  # SE(y₀ − ŷ₀)
                if is_new or argument == prediction:
                    return q.build_prediction_error(context.row, is_new, context.is_scaled)
            case "V" | "var" | "Var" | "Cov" | "cov", [Matrix() as vector] if vector == q.build_vector(
                q.coefficients, context.layout
            ):
                return q.variance * Inverse(q.build_gram(context.layout))
        raise UnknownNameError(Symbol(name))

    def _build_prediction(self, point: Sequence[Term]) -> Term:
        q = self.context.quantities
        if len(point) != len(q.fit.design.formula.predictors) or q.indicators:
            raise UnknownNameError(Symbol("y_hat"))
        self.context.row = q.build_row(point)
        return self.context.build_prediction() or ONE

    def _build_derivative(self, body: Term, variable: Term, written: Term) -> Term:
        if isinstance(variable, Matrix):
            return Matrix(tuple(self._build_derivative(body, entry, written) for entry in variable.entries))
        if variable not in self.context.quantities.coefficients:
            raise UnknownNameError(written)
        return Derivative(body, variable)
