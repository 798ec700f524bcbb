"""The record of what a fill-in copy hides, and of what it states as given."""

from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from msgspec import Struct, field

from lsqwork.notation.dialects import PLAIN
from lsqwork.report.highlights import strip_highlights
from lsqwork.report.term_printer import Blank, ReportPrinter
from lsqwork.report.width_estimation import estimate_term_width
from lsqwork.terms import Call, Div, Element, Matrix, Mean, Neg, Number, Pow, Sum, Term, get_free_symbols

MIN_ANSWER_NODES = 5  # a smaller formula, such as AᵀA, names a thing rather than gives an answer


def make_blank(term: Term) -> Term:
    """Return a blank that is wider than `term`, to fit handwriting. A matrix gets one for each entry."""
    if isinstance(term, Matrix):
        ems = min(6, round(max(map(estimate_term_width, term.entries))) + 1)  # equal, so that no width gives a hint
        return term.map(lambda _: Blank("blank", ems))
    return Blank("blank", min(20, round(1.3 * estimate_term_width(term)) + 2))


class Value(NamedTuple):
    """A magnitude as it is displayed. `tolerance` is half a unit of its last digit, or 0 if it is no rounding."""

    magnitude: Fraction
    tolerance: Fraction

    @classmethod
    def from_text(cls, text: str) -> Value:
        _, digits, exponent = Decimal(text).as_tuple() if "/" not in text else (0, (), 0)
        if not digits or text.isdigit():
            return cls(Fraction(text), Fraction(0))
        # Half a unit of a single digit, as in 0.8, would match too many numbers.
        return cls(Fraction(text), Fraction(10) ** int(exponent) / (2 if len(digits) > 1 else 20))

    @classmethod
    def from_term(cls, term: Term) -> Value | None:
        match term:
            case Neg(body):
                return cls.from_term(body)
            case Number(value, text):
                return cls.from_text(text or str(value))
            case Div(Number(numerator), Number(denominator)) if denominator:
                return cls(numerator / denominator, Fraction(0))
        return None

    @property
    def is_distinctive(self) -> bool:
        """Whether it is unlikely to be a constant of a formula, such as the 2 in n − 2 or the factor 1/2."""
        return self.magnitude >= 100 or self.magnitude.denominator > 2 or bool(self.tolerance)


class Answers(Struct):
    """What has been blanked, and what was stated before it was blanked."""

    formulas: dict[str, Term] = {}  # by their keys
    premises: set[str] = set()
    equations: dict[str, set[str]] = {}  # from the key of a left side to those of the blanked sides that it equals
    values: set[Value] = set()
    results: set[Fraction] = set()  # the magnitudes among `values` that a chain computes, rather than a table
    given_magnitudes: set[Fraction] = field(default_factory=lambda: {Fraction(0)})
    given_matrices: set[Matrix] = set()
    printer: ReportPrinter = field(default_factory=lambda: ReportPrinter(PLAIN))

    def get_key(self, term: Term) -> str:
        """Identify a formula by its text, since a lesson and its worked example declare their symbols separately."""
        return self.printer.format_term(_strip_limits(strip_highlights(term)))

    def add_formula(self, term: Term) -> None:
        if (key := self.get_key(term)) not in self.premises:
            self.formulas[key] = strip_highlights(term)

    def hide(self, term: Term, is_in_table: bool = False) -> Term:
        """Record `term` as an answer, and return its blank."""
        self.add_formula(term := strip_highlights(term))
        if is_numeric(term):
            values = set(filter(None, map(Value.from_term, _list_entries(term))))
            self.results.update(() if is_in_table else (value.magnitude for value in values))
        else:  # the coefficients of a fitted equation
            values = {value for value in list_values(term) if value.is_distinctive}
        self.values |= values
        return make_blank(term)

    def add_premise(self, term: Term) -> None:
        self.premises |= {self.get_key(part) for part in term.walk()} - self.formulas.keys()
        self.given_matrices |= {part for part in term.walk() if isinstance(part, Matrix)}
        values = map(Value.from_term, term.walk())
        self.given_magnitudes.update(value.magnitude for value in values if value and not self.has_value(value))

    def is_stated(self, term: Term) -> bool:
        """Whether `term` is given, or is the left side that a calculation starts from."""
        key = self.get_key(term)
        return key in self.premises or (key in self.equations and key not in self.formulas)

    def is_given_matrix(self, matrix: Matrix) -> bool:
        """Compare the entries as sets, so that a transpose is given too."""
        return any(set(matrix.entries) == set(given.entries) for given in self.given_matrices)

    def has_formula(self, term: Term) -> bool:
        return count_visible_nodes(term) >= MIN_ANSWER_NODES and self.get_key(term) in self.formulas

    def has_value(self, value: Value) -> bool:
        """Whether `value` is an answer, a rounding of one, or the exact value of a rounded one."""
        return any(abs(value.magnitude - v.magnitude) <= max(value.tolerance, v.tolerance) for v in self.values)

    def reveals(self, value: Value | None) -> bool:
        return value is not None and value.magnitude not in self.given_magnitudes and self.has_value(value)


def list_values(term: Term) -> list[Value]:
    """Return the numbers in `term`, other than exponents and indices."""
    if value := Value.from_term(term):
        return [value]
    operands = term.children[:1] if isinstance(term, Pow | Sum | Element) else term.children
    return [*list_values(operand) for operand in operands]


def count_visible_nodes(term: Term) -> int:
    """Count xᵢ and x̄ as single symbols, and a Σ without its limits."""
    match term:
        case Element() | Mean(Element()):
            return 1
        case Sum(body) | Mean(body):
            return 1 + count_visible_nodes(body)
    return 1 + sum(map(count_visible_nodes, term.children))


def is_numeric(term: Term) -> bool:
    return not get_free_symbols(term) and any(isinstance(part, Number) for part in term.walk())


def _strip_limits(term: Term) -> Term:
    term = term.map(_strip_limits)
    return Call("sum", term.body) if isinstance(term, Sum) else term


def _list_entries(term: Term) -> tuple[Term, ...]:
    return term.entries if isinstance(term, Matrix) else (term,)
