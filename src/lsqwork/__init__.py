"""A least-squares workbench that derives, checks and typesets every step."""

lazy from lsqwork.api.checks import Checked, check
lazy from lsqwork.api.derivations import Derived, Expression, derive, grad, minimize
lazy from lsqwork.api.exercises import make_exercises
lazy from lsqwork.api.fits import FitResult, SolveResult, fit, solve
lazy from lsqwork.api.grading import ClassMarks, mark_class
lazy from lsqwork.api.handouts import build_handout, watch_handout
lazy from lsqwork.api.proofs import Proved, prove
lazy from lsqwork.api.result import Result
lazy from lsqwork.errors import DerivationError, InputError, LimitError, LsqworkError

__all__ = [
    "Checked", "ClassMarks", "DerivationError", "Derived", "Expression", "FitResult", "InputError", "LimitError",
    "LsqworkError", "Proved", "Result", "SolveResult", "build_handout", "check", "derive", "fit", "grad",
    "make_exercises", "mark_class", "minimize", "prove", "solve", "watch_handout",
]  # fmt: skip
