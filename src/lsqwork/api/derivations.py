"""`derive`, `minimize` and `grad`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from msgspec import Struct

from lsqwork import algebra
from lsqwork.api.option_parsing import FitKeywords, ReportKeywords, split_options
from lsqwork.api.result import Result
from lsqwork.derivation import Derivation, Step
from lsqwork.derivation.rendering import DerivationView
from lsqwork.document import Document
from lsqwork.errors import InputError
from lsqwork.lessons import require_lesson, run_lesson
from lsqwork.notation import format_numpy, format_term
from lsqwork.notation.renaming import apply_renaming, resolve_symbols
from lsqwork.options import Options
from lsqwork.terms import SCALAR, Symbol, Term, get_free_symbols, make_equation
lazy from lsqwork.api.fit_json import encode_fit
lazy from lsqwork.derivation.problem.solver import derive_gradient, derive_minimum
lazy from lsqwork.solutions import LessonData, fit_lesson_data
lazy from lsqwork.tables import read_table

# `dataclass` evaluates annotations, which would resolve the lazy import; an alias is evaluated only on demand.
type OptionalLessonData = LessonData | None


class Expression(Struct, frozen=True):
    """A symbolic result."""

    term: Term

    @property
    def text(self) -> str:
        """Plain text, which parses back to the same expression."""
        return format_term(self.term, "plain")

    @property
    def latex(self) -> str:
        """LaTeX math, without delimiters."""
        return format_term(self.term, "latex")

    @property
    def numpy(self) -> str:
        """One Python expression over `np` and the declared names, with vectors as 1-D arrays."""
        return format_numpy(self.term)

    def to_sympy(self) -> Any:
        """Return the SymPy expression. Raises InputError if SymPy has none, as for an expectation."""
        return algebra.to_sympy(self.term)

    def __repr__(self) -> str:
        return format_term(self.term)

    def _repr_latex_(self) -> str:
        return f"${self.latex}$"


@dataclass(frozen=True, repr=False)
class Derived(Result):
    """A derivation whose every step has been checked."""

    derivation: Derivation
    lesson_data: OptionalLessonData = None
    inputs: tuple[Path, ...] = ()

    @property
    def results(self) -> dict[str, Expression]:
        """Each result by name, in terms of the inputs. `derived[name]` is one of them."""
        return {name: Expression(term) for name, term in self.derivation.results.items()}

    @property
    def steps(self) -> list[Step]:
        """The steps as the report shows them."""
        return self._create_view(self.options).steps

    @property
    def outcome(self) -> str | None:
        """The outcome of `minimize`: unique, many, none, depends, infeasible or no-closed-form."""
        return self.derivation.outcome

    def __repr__(self) -> str:
        return f"<Derived {self.results}>"

    def __getitem__(self, name: str) -> Expression:
        return self.results[name]

    def to_sympy(self) -> Any:
        """Return the result as a SymPy expression, or a dictionary of them if there are several."""
        expressions = {name: result.to_sympy() for name, result in self.results.items()}
        return next(iter(expressions.values())) if len(expressions) == 1 else expressions

    def _create_view(self, options: Options) -> DerivationView:
        return DerivationView(self.derivation, options.detail, options.notation)

    def build_document(self, options: Options) -> Document:
        appendix = self.lesson_data.build_blocks(options) if self.lesson_data else ()
        return self._create_view(options).build_document(*appendix)

    def build_json(self, options: Options) -> dict[str, Any]:
        view = self._create_view(options)
        sides = view.rename_symbols([*(step.before, step.after) for step in view.steps])
        symbols = resolve_symbols(options.symbols, sides)

        def rename_symbols[T](value: T) -> T:
            return apply_renaming(view.rename_symbols(value), symbols)

        def serialize_step(step: Step) -> dict[str, Any]:
            before, after = (format_term(rename_symbols(term), "plain") for term in (step.before, step.after))
            return {
                "id": step.id,
                "rule": step.rule,
                "reason": rename_symbols(step.reason),
                "before": before,
                "relation": step.sign,
                "after": after,
                "status": step.status,
            }

        def serialize_expression(result: Expression) -> dict[str, str]:
            displayed = Expression(rename_symbols(result.term))
            return {"text": displayed.text, "latex": displayed.latex, "numpy": result.numpy}

        optional_fields: dict[str, Any] = {"outcome": self.outcome} if self.outcome else {}
        if self.lesson_data:
            optional_fields["fit"] = encode_fit(self.lesson_data.selection)
        return {
            "steps": list(map(serialize_step, view.steps)),
            "results": {name: serialize_expression(result) for name, result in self.results.items()},
            "conditions": rename_symbols(view.conditions),
            **optional_fields,
        }


def derive(
    lesson: str | Callable[[Derivation], None],
    data: Any = None,
    formula: str | None = None,
    **options: Unpack[FitKeywords],
) -> Derived:
    """Return the checked derivation of a lesson.

    Args:
        lesson: The name of a built-in lesson, or a function that writes a derivation.
        data: Data to which a built-in lesson is then applied, with `formula` and `options` as in `fit`.

    Raises:
        InputError: The lesson is unknown, or the data or an option is invalid.
        DerivationError: A rule does not apply, or a step failed its check.
    """
    if data is None:
        keywords: dict[str, Any] = dict(options)
        if data_options := [name for name in keywords if not hasattr(Options, name)]:
            raise InputError("lessons/list.needs-data", option=data_options[0].replace("_", "-"))
        return Derived(run_lesson(lesson)).using(**keywords)
    if not isinstance(lesson, str):
        raise InputError("lessons/list.own-data")
    require_lesson(lesson)
    model_options, read_options, report_options = split_options(options)
    lesson_data = fit_lesson_data(lesson, read_table(data, read_options), formula, model_options)
    inputs = (Path(data).expanduser().resolve(),) if isinstance(data, str | PathLike) else ()
    return Derived(run_lesson(lesson), lesson_data, inputs).using(**report_options)


def minimize(loss: Any, wrt: Any, let: str = "", subject_to: Any = (), **options: Unpack[ReportKeywords]) -> Derived:
    """Return the checked derivation of the minimiser of `loss`, with one result for each variable.

    Args:
        loss: A real scalar, as text or a SymPy expression. `wrt` and `let` are as in `grad`.
        subject_to: A linear equation, as text or a SymPy `Eq`, or a list of them.

    Raises:
        InputError: The loss, a constraint, a declaration or an option is invalid.
        DerivationError: No rule applies, or a step failed its check.
    """
    (text, *constraints), declarations = convert_to_text(loss, subject_to, let)
    return Derived(derive_minimum(text, _split_names(wrt), declarations, constraints)).using(**options)


def grad(expr: Any, wrt: Any, let: str = "", **options: Unpack[ReportKeywords]) -> Derived:
    """Return the checked derivation of the gradient of a scalar.

    Args:
        expr: Text or a SymPy expression.
        wrt: The variables: a name, names separated by commas, or a list of names or SymPy symbols.
        let: Declarations, such as `"A: matrix m x n"`. The shapes of undeclared names are inferred.

    Raises:
        InputError: The expression, a declaration or an option is invalid.
        DerivationError: No rule applies, or a step failed its check.
    """
    [text], declarations = convert_to_text(expr, (), let)
    return Derived(derive_gradient(text, _split_names(wrt), declarations)).using(**options)


def _split_names(wrt: Any) -> list[str]:
    return list(map(str, wrt)) if isinstance(wrt, list | tuple) else re.split("[,，、]", str(wrt))


def convert_to_text(subject: Any, relations: Any, let: str | None) -> tuple[list[str], str]:
    """Return `subject` and any `relations` as text, and `let` after the declarations of their SymPy symbols."""
    relations = relations if isinstance(relations, list | tuple) else [] if relations is None else [relations]
    texts, declarations = [], []
    for expression in [subject, *relations]:
        if not isinstance(expression, str):
            if getattr(expression, "is_Equality", False):
                term: Term = make_equation(*map(algebra.from_sympy, expression.args))
            else:
                term = algebra.from_sympy(expression)
            declarations += [_format_declaration(s) for s in get_free_symbols(term) if s.shape != SCALAR or s.traits]
            expression = format_term(term, "plain")
        texts.append(expression)
    return texts, "; ".join([*declarations, let or ""])


def _format_declaration(symbol: Symbol) -> str:
    rows, columns = symbol.shape
    kind = "scalar" if rows == columns == 1 else f"vector {rows}" if columns == 1 else f"matrix {rows} x {columns}"
    return f"{symbol.name}: {' '.join(symbol.traits)} {kind}"
