"""Breaks terms into lines that fit a maximum width."""

from collections.abc import Callable
from copy import replace
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from lsqwork.notation.dialects import LATEX
from lsqwork.report import terminal
from lsqwork.report.formats import FORMATS, Format
from lsqwork.report.term_printer import Break, BreakingPrinter, ReportPrinter
from lsqwork.report.width_estimation import estimate_latex_width
from lsqwork.terms import ONE, TWO, Add, Call, Div, Highlight, Mul, Neg, Pow, System, Term, get_factors, make_product

SOFT_BREAK = r"\allowbreak{}"  # a position at which the browser may wrap a formula
MAX_BRACED_LINES = 10  # a longer system has no brace, so that it can continue on the next page


class Segment(NamedTuple):
    text: str
    width: float


EMPTY = Segment("", 0)


class MathFormatter(Struct, frozen=True, dict=True):
    """Prints, measures and breaks terms in one format."""

    format: Format
    school: bool = False

    @cached_property
    def printer(self) -> ReportPrinter:
        return ReportPrinter(self.format.dialect, self.school, multiline_matrices=True)

    @cached_property
    def _inline_printer(self) -> ReportPrinter:
        return ReportPrinter(self.format.dialect, self.school)

    @cached_property
    def _measuring_printer(self) -> ReportPrinter:
        """Typeset math is measured from its LaTeX in every format."""
        dialect = replace(FORMATS["latex"].dialect, format_label=LATEX.format_label)
        return ReportPrinter(dialect, self.school, True) if self.format.dialect.is_2d_layout else self.printer

    @cached_property
    def _width_cache(self) -> dict[Term, float]:
        return {}

    @property
    def em(self) -> float:
        return 1 if self.format.dialect.is_2d_layout else 2

    @property
    def indent(self) -> Segment:
        return Segment(self.format.dialect.forms.get("indent", "  "), self.em)

    def measure_term(self, term: Term) -> float:
        if term not in self._width_cache:
            self._width_cache[term] = self._measure_text(self._measuring_printer.format_term(term))
        return self._width_cache[term]

    def format_sign(self, sign: str) -> Segment:
        text, measured = (printer.dialect.forms.get(sign, sign) for printer in (self.printer, self._measuring_printer))
        padding = 0 if self.format.dialect.is_2d_layout else 1
        return Segment(text, self._measure_text(measured) + padding) if sign else EMPTY

    def format_inline(self, term: Term) -> str:
        if self.format.max_segment_width and not isinstance(term, System):
            return self.break_lines(term, float("inf"))[0].text
        return self._inline_printer.format_term(term)

    def break_lines(self, term: Term, max_width: float) -> list[Segment]:
        """Return the lines of `term`; later ones are indented and start with a sign. Unbreakable parts may overflow."""
        if isinstance(term, System):
            return self._add_brace([*self.break_lines(part, max_width - self.em) for part in term.relations])
        segment_width = self.format.max_segment_width or float("inf")
        if self.measure_term(term) <= min(max_width, segment_width):
            return [Segment(self.printer.format_term(term), self.measure_term(term))]
        indent, times = self.indent, self.format_sign("times")
        subterm_width = max_width - indent.width - times.width - 3 * self.em  # allows for a sign and brackets
        term = _make_breakable(term, self._fits_in(subterm_width), self.format.dialect.is_2d_layout)
        fits = self._fits_in(min(subterm_width, segment_width))
        breaks, texts = _split_at_breaks(self.printer, term, fits)
        widths = list(map(self._measure_text, _split_at_breaks(self._measuring_printer, term, fits)[1]))
        separator = SOFT_BREAK if self.format.max_segment_width else ""
        lines = [Segment(texts[0], widths[0])]
        for kind, text, width in zip(breaks, texts[1:], widths[1:]):
            if lines[-1].width + width <= max_width or lines[-1].width <= 2 * self.em:
                lines[-1] = Segment(lines[-1].text + separator + text, lines[-1].width + width)
            else:
                sign = times if kind is Break.BEFORE_FACTOR else EMPTY
                line_text = indent.text + (sign.text.strip() + " " + text.lstrip()).lstrip()
                lines.append(Segment(line_text, indent.width + sign.width + width))
        return lines

    def _measure_text(self, text: str) -> float:
        return estimate_latex_width(text) if self.format.dialect.is_2d_layout else terminal.measure_width(text)

    def _fits_in(self, max_width: float) -> Callable[[Term], bool]:
        return lambda term: self.measure_term(term) <= max_width

    def _add_brace(self, lines: list[Segment]) -> list[Segment]:
        if len(lines) > MAX_BRACED_LINES:
            return lines
        format_construct, width = self.printer.format_construct, max(line.width for line in lines) + self.em
        if self.format.dialect.is_2d_layout:
            texts = [
                line.text.replace(SOFT_BREAK, "") if self.format.max_segment_width else line.text for line in lines
            ]
            return [
                Segment(
                    format_construct(
                        "system", format_construct("next-equation").join(map(self.printer.format_unary, texts))
                    ),
                    width,
                )
            ]
        texts = [*terminal.unstack_line(line.text) for line in lines]
        brace = f"⎧{'⎪' * (len(texts) - 2)}⎩"
        return [Segment(terminal.stack_lines([f"{part} {text}" for part, text in zip(brace, texts)]), width)]


def _split_at_breaks(printer: ReportPrinter, term: Term, fits: Callable[[Term], bool]) -> tuple[list[Break], list[str]]:
    """Return the breaks in `term`, and the texts before, between and after them."""
    breaks, texts = [], [""]
    for part in BreakingPrinter(
        printer.dialect, printer.use_school_notation, printer.multiline_matrices, fits
    ).split_term(term):
        if isinstance(part, Break):
            breaks.append(part)
            texts.append("")
        else:
            texts[-1] += part
    return breaks, texts


def _make_breakable(term: Term, fits: Callable[[Term], bool], is_2d_layout: bool) -> Term:
    """Return an equal term without the fraction bars, roots and highlights that prevent a line break."""

    def rewrite(term: Term) -> Term:
        match term:
            case _ if fits(term):
                return term
            case Highlight(Add() | Mul() | Neg() as body):
                return rewrite(body.map(Highlight))
            case Highlight(body):
                return rewrite(body)
            case Div(numerator, denominator) if is_2d_layout and fits(denominator):
                return make_product([ONE / denominator, *get_factors(rewrite(numerator))])
            case Call("sqrt", body):
                return Pow(rewrite(body), ONE / TWO)
        return term.map(rewrite)

    return rewrite(term)
