"""Options of a fit: the objective, the points to predict and the method to show."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import combinations, product
from typing import Any, Literal

from msgspec import Struct

from lsqwork import limits
from lsqwork.errors import InputError, LimitError, attach_option

METHODS = ("deviations", "sums", "matrix", "elimination", "qr", "pseudo-inverse", "svd")
ROBUST_KINDS = ("hc0", "hc1", "hc2", "hc3")
type Penalties = tuple[Fraction, ...] | Literal["cv"]  # one λ, several to compare, or a search
type Point = tuple[tuple[str, str], ...]  # (column name, value) pairs as typed; a single value has an empty name

_PENALTIES = ("ridge", "lasso", "bayes")
_CONFLICTS = (
    *combinations(_PENALTIES, 2),
    *product(_PENALTIES, ("sigma", "robust", "compare", "anova", "diagnostics", "derived")),
    ("sigma", "weights"),
    ("sigma", "robust"),
    ("degrees", "compare"),
    ("degrees", "derived"),
)
_NUMBER = re.compile(r"[+-]?(?:\d+/0*[1-9]\d*|(?:\d+\.?\d*|\.\d+)(?:[eE](?P<exponent>[+-]?\d+))?)")


class ModelOptions(Struct, frozen=True):
    """Validated options. The constructor raises InputError for invalid values or combinations."""

    ridge: Penalties = ()
    lasso: Penalties = ()
    penalize_intercept: bool = False
    weights: str | None = None
    bayes: tuple[Fraction, ...] = ()  # α and β
    predict: tuple[Point, ...] = ()
    method: str | None = None
    degrees: tuple[int, ...] = ()
    confidence: Fraction = Fraction(95, 100)
    seed: int = 0
    sigma: str | None = None  # the known uncertainty of each response: a column, a number or an expression
    robust: str | None = None
    compare: str | None = None  # the formula of a nested model
    anova: bool = False
    diagnostics: bool = False
    derived: tuple[str, ...] = ()  # definitions such as "g = 4 pi^2 / slope"
    true_curve: str | None = None  # an expression in the predictor, which the figures show

    def __post_init__(self) -> None:
        penalty_options = [f"--{name}" for name in _PENALTIES if getattr(self, name)]
        for first, second in _CONFLICTS:
            if getattr(self, first) and getattr(self, second):
                raise InputError("fitting.conflict", first=f"--{first}", second=f"--{second}")
        if self.robust not in (None, *ROBUST_KINDS):
            raise InputError("fitting.robust", kind=self.robust, choices=list(ROBUST_KINDS)).with_option("robust")
        if len(self.derived) > limits.CANDIDATES:
            raise LimitError("fitting.derived-limit", limit=limits.CANDIDATES).with_option("derived")
        if self.degrees and (self.penalties == "cv" or len(self.penalties) > 1):
            raise InputError("fitting.two-comparisons").with_option("degrees")
        if self.penalize_intercept and not penalty_options:
            raise InputError("fitting.no-penalty").with_option("penalize_intercept")
        if self.penalties != "cv" and any(value < 0 for value in self.penalties):
            raise InputError("fitting.negative-penalty", option=penalty_options[0]).with_option(penalty_options[0][2:])
        if self.bayes and (len(self.bayes) != 2 or min(self.bayes) <= 0):
            raise InputError("fitting.bayes").with_option("bayes")
        if self.method not in (None, *METHODS):
            raise InputError("fitting.method", method=self.method, choices=list(METHODS)).with_option("method")
        if not Fraction(1, 1000) <= self.confidence <= 1 - Fraction(1, 10**9):
            raise InputError("fitting.confidence").with_option("confidence")
        if max(self.degrees, default=0) > limits.DEGREE:
            raise LimitError("fitting.degree-limit", limit=limits.DEGREE).with_option("degrees")
        if max(len(self.penalties), len(self.degrees)) > limits.CANDIDATES:
            raise LimitError("fitting.candidate-limit", limit=limits.CANDIDATES)

    @property
    def penalties(self) -> Penalties:
        return self.ridge or self.lasso

    @property
    def allows_approximation(self) -> bool:
        """Whether the fit is ordinary and has no analysis that the error bounds of `approximation` do not cover."""
        return not (self.penalties or self.bayes or self.degrees or self.robust or self.compare or self.diagnostics)

    @property
    def needs_every_row(self) -> bool:
        """Whether an option needs more than the Gram matrix: leave-one-out errors, robust errors or diagnostics."""
        is_comparison = self.ridge == "cv" or max(len(self.ridge), len(self.degrees)) > 1
        return (is_comparison and not self.lasso) or bool(self.robust) or self.diagnostics

    def check_design_size(self, row_count: int, column_count: int) -> None:
        """Raise LimitError if a design is too large for options that need every row."""
        limit = limits.HELD_OUT_CELLS
        is_too_large = row_count * column_count > limit
        if self.diagnostics and (is_too_large or row_count > limits.DIAGNOSTIC_ROWS):
            error = LimitError("fitting.diagnostics-limit", rows=limits.DIAGNOSTIC_ROWS, limit=limit)
            raise error.with_option("diagnostics")
        if is_too_large and self.robust:
            raise LimitError("fitting.row-wise-limit", option="--robust", limit=limit).with_option("robust")
        if is_too_large:
            raise LimitError("fitting.hold-out-limit", limit=limit)

    @classmethod
    def parse(
        cls,
        *,
        ridge: Any = None,
        lasso: Any = None,
        bayes: Any = None,
        predict: Any = None,
        degrees: Any = None,
        confidence: Any = None,
        sigma: Any = None,
        robust: Any = None,
        derived: Any = None,
        **other_options: Any,
    ) -> ModelOptions:
        """Convert user input to options. A number may be a string, and a list may be a comma-separated string."""
        degree_values = _parse_numbers(degrees, "--degrees")
        if any(degree < 0 or degree.denominator != 1 for degree in degree_values):
            raise InputError("fitting.degrees").with_option("degrees")
        with attach_option("confidence"):
            level = Fraction(95) if confidence is None else parse_number(str(confidence).rstrip("%"), "--confidence")
        return cls(
            ridge=_parse_penalties(ridge, "--ridge"),
            lasso=_parse_penalties(lasso, "--lasso"),
            bayes=_parse_numbers(bayes, "--bayes"),
            predict=tuple(map(_parse_point, _to_list(predict))),
            degrees=tuple(dict.fromkeys(map(int, degree_values))),
            confidence=level / 100 if level > 1 else level,
            sigma=None if sigma is None else str(sigma),
            robust=None if robust is None else to_halfwidth(str(robust)).lower(),
            derived=tuple(map(str, _to_list(derived))),
            **other_options,
        )


def to_halfwidth(text: str) -> str:
    """Convert full-width digits and operators to ASCII."""
    return "".join(unicodedata.normalize("NFKC", c) if c >= "！" else c for c in text).replace("−", "-")


def parse_number(value: object, context: str) -> Fraction:
    """Parse `value`, a float as its shortest decimal. `context` names the source in an InputError."""
    text = to_halfwidth(str(value)).strip().replace("ー", "-")
    if not (match := _NUMBER.fullmatch(text)):
        raise InputError("fitting.number", text=str(value), place=context)
    if len(text) > limits.DIGITS or abs(int(match["exponent"] or 0)) > limits.EXPONENT:
        raise LimitError("fitting.number-limit", place=context, limit=limits.EXPONENT)
    return Fraction(text)


def _to_list(value: Any) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        return list(value)
    return [] if value is None else [value]


def _parse_numbers(value: Any, option: str) -> tuple[Fraction, ...]:
    parts = re.split("[,，、]", value) if isinstance(value, str) else _to_list(value)
    with attach_option(option.removeprefix("--")):
        return tuple(parse_number(part, option) for part in parts)


def _parse_penalties(value: Any, option: str) -> Penalties:
    is_search = isinstance(value, str) and to_halfwidth(value).strip().lower() == "cv"
    return "cv" if is_search else tuple(dict.fromkeys(_parse_numbers(value, option)))


def _parse_point(value: Any) -> Point:
    if isinstance(value, Mapping):
        return tuple((str(name), str(entry)) for name, entry in value.items())
    # A comma starts a new pair only if an equals sign follows, so a level may have commas in it.
    pairs = [re.split("[=＝]", pair, maxsplit=1) for pair in re.split("[,，、](?=[^,，、]*[=＝])", str(value))]
    return tuple(("".join(pair[:-1]).strip().strip("`"), pair[-1].strip()) for pair in pairs)
