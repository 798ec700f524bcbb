"""The built-in lessons. Each is the function `lesson` in the module of its name; its text is in the wording."""

from collections.abc import Callable
from difflib import get_close_matches
from importlib import import_module

from lsqwork.errors import InputError
lazy from lsqwork.derivation import Derivation  # listing the lessons must not load SymPy

LESSONS = (
    "line", "variance", "gradient", "complex", "multiple", "polynomial", "projection", "pseudo-inverse",
    "ridge", "lasso", "bayes", "line-by-squares", "r-squared", "weighted", "estimator", "likelihood", "qr",
    "generalized", "nested-models", "uncertainties", "bias-variance",
    "constrained", "svd", "frisch-waugh", "leave-one-out", "recursive",
)  # fmt: skip


def require_lesson(name: str) -> None:
    """Raise InputError, with the closest match, if `name` is not a built-in lesson."""
    if name not in LESSONS:
        suggestions = get_close_matches(name.lower(), LESSONS, 1)
        raise InputError(
            f"lessons/list.{'near' if suggestions else 'unknown'}", name=name, near=suggestions, lessons=list(LESSONS)
        )


def run_lesson(lesson: str | Callable[[Derivation], None]) -> Derivation:
    """Derive and verify `lesson`: a built-in name, or a function whose docstring is the title."""
    if isinstance(lesson, str):
        require_lesson(lesson)
        d = Derivation(f"lessons/{lesson}")
        d.say("text")
        import_module(f"{__name__}.{lesson.replace('-', '_')}").lesson(d)
    else:
        lesson(d := Derivation(title=(lesson.__doc__ or lesson.__name__).strip().splitlines()[0]))
    return d
