"""Extends the notation printer with blanks, multi-line matrices and line break opportunities."""

from collections.abc import Callable, Iterable, Iterator
from copy import replace
from enum import Enum, auto
from functools import cached_property

from lsqwork.notation.dialects import PLAIN
from lsqwork.notation.printer import Precedence, Printer
from lsqwork.report import terminal
from lsqwork.report.escapes import replace_unprintable
from lsqwork.terms import (
    DOTS,
    Add,
    Adjoint,
    Block,
    Call,
    Covariance,
    Derivative,
    Distribution,
    Div,
    Hadamard,
    Highlight,
    Inverse,
    Matrix,
    Mean,
    Moment,
    Mul,
    Neg,
    Norm,
    NormalDensity,
    Pow,
    Product,
    Relation,
    Special,
    Sum,
    Symbol,
    Term,
    Transpose,
    WeightedNorm,
)

_VERTICAL_DOTS = Special("downwards")
_BREAKABLE_TYPES = (
    Relation | Add | Neg | Mul | Hadamard | Sum | Product | Norm | Transpose | Adjoint | Inverse | Derivative
    | NormalDensity | Distribution | Moment | Covariance
)  # fmt: skip


class Blank(Special):
    """A box to fill in, with its width in ems."""

    ems: int = 5


class Break(Enum):
    """A position at which a line may break."""

    BEFORE_SIGN = auto()
    BEFORE_FACTOR = auto()  # the next line must start with a multiplication sign


class ReportPrinter(Printer, frozen=True, dict=True):
    """Prints a term without line breaks, caching subterms, since consecutive rows share most of them."""

    multiline_matrices: bool = False  # applies to plain text only

    @cached_property
    def _cache(self) -> dict[Term, str]:
        return {}

    def format_term(self, term: Term) -> str:
        if term not in self._cache:
            self._cache[term] = self._print_uncached(term)
        return self._cache[term]

    def _print_uncached(self, term: Term) -> str:
        match term:
            case Blank(ems=ems):
                return self.format_construct("blank", str(ems)) if self.dialect.is_2d_layout else "_" * (2 * ems)
            case Symbol(name) if not name.isprintable():
                return self.format_name(replace_unprintable(name))
            case Matrix() if (DOTS,) * term.width in term.rows and self.dialect is not PLAIN:
                entries = (_VERTICAL_DOTS if set(row) == {DOTS} else entry for row in term.rows for entry in row)
                return self.format_term(Matrix(tuple(entries), term.width))
            case Special("downwards"):
                return self.dialect.forms.get("downwards", "⋮")
            case Matrix() | Block() if self.multiline_matrices and not self.dialect.is_2d_layout:
                return self._print_multiline(term)
        return super().format_term(term)

    def format_reduction(self, term: Sum | Product) -> str:
        """Group the operand if the dialect has a form for it, since Word needs to know where it ends."""
        text = super().format_reduction(term)
        if "operand" not in self.dialect.forms:
            return text
        operand = self.format_operand(term.body, Precedence.OPERATOR)
        return text.removesuffix(operand) + self.format_construct("operand", operand)

    def format_unary(self, text: str) -> str:
        """Mark a leading minus sign as unary, since after an alignment point it would be spaced as binary."""
        return self.format_construct("unary") + text[1:] if self.dialect.is_2d_layout and text.startswith("-") else text

    def get_factor_separator(self, left: Term, before: str, right: Term, after: str) -> str:
        """Separate the bars of adjacent means, so that x̄ ȳ differs from the mean of xy."""
        separator = super().get_factor_separator(left, before, right, after)
        bases = (next(part for part in side.walk() if not isinstance(part, Highlight | Pow)) for side in (left, right))
        are_means = all(isinstance(base, Mean) for base in bases)
        return self.format_construct("thin") + separator if are_means and self.dialect.is_2d_layout else separator

    def _print_multiline(self, matrix: Matrix | Block) -> str:
        printer = replace(self, multiline_matrices=False)
        cells = [list(map(printer.format_term, row)) for row in matrix.rows]
        widths = [max(map(terminal.measure_width, column)) for column in zip(*cells)]
        rows = ["  ".join(terminal.pad_text(cell, width, "right") for cell, width in zip(row, widths)) for row in cells]
        brackets = ["[]"] if len(rows) == 1 else ["⎡⎤", *["⎢⎥"] * (len(rows) - 2), "⎣⎦"]
        return terminal.stack_lines([f"{pair[0]} {row} {pair[1]}" for row, pair in zip(rows, brackets)])


class BreakingPrinter(ReportPrinter, frozen=True):
    """Prints a term as strings and Breaks. Only the subterms that `fits` rejects are split."""

    fits: Callable[[Term], bool] = bool

    def split_term(self, term: Term) -> Iterator[str | Break]:
        """Yield the text of `term` in parts, with a Break wherever a line may end."""
        text = self.format_term(term)
        match term:
            case _ if not self._is_breakable(term):
                yield text
            case Matrix() | Block():
                first, *others = text.split(", ")
                yield first
                yield from (*(",", Break.BEFORE_SIGN, f" {entry}") for entry in others)
            case Relation(left, sign, right):
                yield from (*self.split_term(left), " ", Break.BEFORE_SIGN, f"{self.format_construct(sign)} ")
                yield from self.split_term(right)
            case Add((first_term, *other_terms)):
                yield from self._split_within(self.format_first_summand(first_term), [first_term])
                for summand in other_terms:
                    yield from (" ", Break.BEFORE_SIGN)
                    operand = summand.body if isinstance(summand, Neg) else summand
                    yield from self._split_within(self.format_signed_summand(summand), [operand])
            case Hadamard((first_factor, *other_factors)):
                yield from self._split_within(self.format_entrywise_factor(first_factor), [first_factor])
                for factor in other_factors:
                    yield from (Break.BEFORE_SIGN, self.format_construct("entrywise"))
                    yield from self._split_within(self.format_entrywise_factor(factor), [factor])
            case Mul(factors):
                texts = list(map(self.format_factor, factors, [*factors[1:], None]))
                yield from self._split_within(texts[0], factors[:1])
                for left, left_text, right, right_text in zip(factors, texts, factors[1:], texts[1:]):
                    separator = self.get_factor_separator(left, left_text, right, right_text)
                    yield Break.BEFORE_SIGN if separator == self.format_construct("times") else Break.BEFORE_FACTOR
                    yield from self._split_within(separator + right_text, [right])
            case _:
                yield from self._split_within(text, term.children)

    def _split_within(self, text: str, children: Iterable[Term]) -> Iterator[str | Break]:
        """Split `children` where they occur in `text`, leaving the surrounding brackets to the printer."""
        for child in filter(self._is_breakable, children):
            prefix, child_text, suffix = text.partition(self.format_term(child))
            if child_text:
                yield from (prefix, *self.split_term(child))
                text = suffix
        yield text

    def _is_breakable(self, term: Term) -> bool:
        match term:
            case _ if self.fits(term):
                return False
            case Matrix() | Block() | Div():
                return not self.dialect.is_2d_layout
            case Pow(_, exponent) | WeightedNorm(_, exponent):
                return self.fits(exponent)
            case Call(function):
                return function not in ("sqrt", "conj", "ramp")
        return isinstance(term, _BREAKABLE_TYPES)

    def _print_uncached(self, term: Term) -> str:
        if not self._is_breakable(term):
            return ReportPrinter(self.dialect, self.use_school_notation, self.multiline_matrices).format_term(term)
        if isinstance(term, Matrix | Block):
            return ReportPrinter(self.dialect, self.use_school_notation).format_term(term)
        return super()._print_uncached(term)

    def format_construct(self, name: str, *parts: str) -> str:
        return super().format_construct(
            f"breakable-{name}" if f"breakable-{name}" in self.dialect.forms else name, *parts
        )
