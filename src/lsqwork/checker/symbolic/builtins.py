"""The names that need no definition in a derivation: Sxx, s_xy, r_xy, μ_x, slope and their kin."""

import re

from lsqwork.checker.conventions import COMMON, UNCOMMON, Conventions, Option
from lsqwork.checker.labels import get_label_formula
from lsqwork.i18n import Message
from lsqwork.notation import Scope
from lsqwork.terms import (
    DEFAULT_DIMENSION,
    ONE,
    SCALAR,
    Add,
    Call,
    Element,
    Mean,
    Mul,
    Neg,
    Shape,
    Sum,
    Symbol,
    Term,
    Trait,
    get_index_bounds,
    make_index_symbol,
)

_STATISTIC = re.compile(r"(S|SS|s|sigma|r|mu)_([xy]|[txyzuv]{2})")
_INDEX = make_index_symbol("i")


class Statistics:
    """Sums and means of the sequences x and y of `scope`."""

    def __init__(self, scope: Scope, conventions: Conventions) -> None:
        self.conventions, self.names = conventions, scope.names
        known = {name: s for name in "xy" if isinstance(s := scope.names.get(name), Symbol)}
        shapes = [symbol.shape for symbol in known.values()] or [Shape(DEFAULT_DIMENSION, 1)]
        self.is_available = all(shape == shapes[0] and shape.rows != 1 == shape.columns for shape in shapes)
        self.sequences = {
            name: known.get(name) or Symbol(name, shapes[0], frozenset({Trait.SEQUENCE})) for name in "xy"
        }
        others = (name for name in "tzuv" if isinstance(s := scope.names.get(name), Symbol) and s.shape == shapes[0])
        self.sequences |= {name: scope.names[name] for name in others}  # type: ignore[misc]
        self.count = get_index_bounds(shapes[0].rows)[1]

    def get_entry(self, name: str) -> Term:
        return Element(self.sequences[name], (_INDEX,))

    def build_mean(self, name: str) -> Term:
        return Mean(self.get_entry(name), _INDEX, self.count)

    def build_sum(self, summand: Term) -> Term:
        return Sum(summand, _INDEX, ONE, self.count)

    def build_products(self, u: str, v: str) -> Term:
        return self.build_sum(Mul(tuple(Add((self.get_entry(name), Neg(self.build_mean(name)))) for name in (u, v))))

    def build_covariance(self, u: str, v: str) -> Term:
        divisors = (self.count, self.count - ONE)
        options = [Option(divisor, Message(f"marking.convention.divisor-{k}")) for k, divisor in enumerate(divisors)]
        return self.build_products(u, v) / self.conventions.choose("divisor", options)

    def build_slope(self) -> Term:
        return self.build_products("x", "y") / self.build_products("x", "x")

    def build_intercept(self, slope: Term) -> Term:
        return self.build_mean("y") - slope * self.build_mean("x")

    def find_estimator(self, symbol: Symbol) -> Term | None:
        """Return the formula of a line's estimator, such as β̂₁, on a sheet that mentions the data x."""
        has_data = self.is_available and ("x" in self.names or "S_xx" in self.names)
        if has_data and symbol.shape == SCALAR and symbol.name in ("alpha_hat", "beta_hat") and "alpha" in self.names:
            return self.build_slope() if symbol.name == "beta_hat" else self.build_intercept(self.build_slope())
        if has_data and symbol.name == "b" and symbol.shape == SCALAR and "a" not in self.names:
            return self.build_slope()
        for prefix in ("beta_hat_", "b_") if has_data and symbol.shape == SCALAR else ():
            numbers = [k for k in range(4) if f"{prefix}{k}" in self.names or f"beta_{k}" in self.names]
            first = {(0, 1): 0, (0,): 0, (1,): 0, (1, 2): 1, (2,): 1}.get(tuple(numbers))
            if first is not None and symbol.name in (f"{prefix}{first}", f"{prefix}{first + 1}"):
                slope = self.build_slope()
                return self.build_intercept(slope) if symbol.name == f"{prefix}{first}" else slope
        return None

    def is_builtin(self, name: str) -> bool:
        match = _STATISTIC.fullmatch(name)
        has_formula = (
            match
            and set(match[2]) <= self.sequences.keys()
            and len(match[2]) in {"S": (2,), "SS": (2,), "r": (2,), "mu": (1,)}.get(match[1], (1, 2))
        )
        return self.is_available and bool(has_formula or get_label_id(name) in ("slope", "intercept"))

    def build_formula(self, name: str) -> Term:
        """Return the formula of a name for which `is_builtin` holds."""
        if not (match := _STATISTIC.fullmatch(name)):
            return self.build_slope() if get_label_id(name) == "slope" else self.build_intercept(self.build_slope())
        match match[1], tuple(match[2]):
            case "mu", (u,):
                return self.build_mean(u)
            case _, (u,):
                return Call("sqrt", self.build_covariance(u, u))
            case "r", (u, v):
                return self.build_products(u, v) / Call("sqrt", self.build_products(u, u) * self.build_products(v, v))
            case "S" | "s" as letter, (u, v):
                return self._build_by_convention(letter, u, v)
            case "SS", (u, v):
                return self.build_products(u, v)
        return self.build_covariance(*match[2])

    def _build_by_convention(self, letter: str, u: str, v: str) -> Term:
        senses = ("centred", "covariance", "raw") if letter == "S" else ("covariance", "centred")
        options = [
            Option(
                sense, Message(f"marking.convention.sums-{sense}", name=f"{letter}xy"), 2 * UNCOMMON if k else COMMON
            )
            for k, sense in enumerate(senses)
        ]
        match self.conventions.choose(f"{letter}xy", options):
            case "centred":
                return self.build_products(u, v)
            case "covariance":
                return self.build_covariance(u, v)
        return self.build_sum(self.get_entry(u) * self.get_entry(v))


def get_label_id(name: str) -> str | None:
    """Return the quantity that a label such as `傾き` names."""
    formula = get_label_formula(name[1:-1]) if name[0] == "`" else None
    return formula[2:-1] if formula and formula.startswith("`#") else None
