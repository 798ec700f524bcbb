"""Build the lines and tables of a solution, substituting earlier results into later formulas."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from lsqwork.document import Block, Chain, Inline, Paragraph, Row, Section, Table
from lsqwork.i18n import Message
from lsqwork.numeric import Value, evaluate
from lsqwork.numeric.conversions import Real, with_working_precision
from lsqwork.options import Options
from lsqwork.quantities import QUANTITIES, QuantityFamily
from lsqwork.solutions import number_format
from lsqwork.solutions.display_precision import Link, build_links, find_operands
from lsqwork.solutions.number_format import FIRST_ROWS, FRACTION_DIGITS, STATISTIC_FRACTION_DIGITS
from lsqwork.solutions.table_rounding import Column, format_columns
from lsqwork.terms import DOTS, Relation, Symbol, Term, make_number, substitute

DEFAULT_DIGITS = 4
MAX_DIGITS = 40  # guaranteed for roots, logarithms and probabilities
MAX_ROW_WIDTH = 54  # characters that fit between a line's left side and its reason
MAX_DISPLAYED_ROWS = {"brief": 6, "normal": 12, "full": 100}  # more rows than this are elided
LAST_ROWS = 2
MIN_P_VALUE = 1e-300  # a smaller p value is displayed as a bound
type Symbols = Mapping[Any, Term]  # each key is a term, or its spelling in `quantities`


def translate(key: str, /, **values: object) -> Message:
    """Return the message `key` of worked.toml, with `values` for its placeholders."""
    return Message(f"worked.{key}", **values)


def build_paragraph(*sentences: Inline | None) -> Paragraph:
    return Paragraph(tuple(sentence for sentence in sentences if sentence is not None))


def build_chain(*lines: Iterable[Row], boxed: bool = False) -> Chain:
    return Chain(tuple(row for rows in lines for row in rows), boxed)


def build_section(name: str, blocks: Iterable[Block], title: Inline | None = None) -> list[Block]:
    """Return a list with one section whose id is `name`, or an empty list if there are no `blocks`."""
    children = tuple(blocks)
    return [Section(name, title or translate(f"title.{name}"), children)] if children else []


def instantiate_quantity(key: str, symbols: Symbols = frozendict()) -> tuple[Term, Term]:
    """Return the symbol and the formula of the quantity `key`, with `symbols` replacing parts of both."""
    quantity = QUANTITIES[key]
    replacements = {
        quantity.family.parse_term(old) if isinstance(old, str) else old: new for old, new in symbols.items()
    }
    return substitute(quantity.symbol, replacements), substitute(quantity.formula, replacements)


class SolutionBuilder(Struct):
    """Formats calculations and records their results in `bindings`. Calling it parses a formula."""

    family: QuantityFamily  # the symbols that formulas are parsed in
    options: Options
    n: int  # rows of data
    bindings: dict[Term, Value] = {}
    fraction_digits: int = FRACTION_DIGITS  # a longer fraction is displayed as a decimal

    def restrict_fractions(self) -> SolutionBuilder:
        """Return a builder with the same `bindings` for statistics, which are read as decimals."""
        return replace(self, fraction_digits=min(self.fraction_digits, STATISTIC_FRACTION_DIGITS))

    @property
    def digits(self) -> int:
        return min(self.options.digits or DEFAULT_DIGITS, MAX_DIGITS)

    @property
    def row_indices(self) -> list[int]:
        """The indices of the displayed data rows."""
        if self.n <= MAX_DISPLAYED_ROWS[self.options.detail]:
            return list(range(self.n))
        return [*range(FIRST_ROWS), *range(self.n - LAST_ROWS, self.n)]

    @property
    def shows_all_rows(self) -> bool:
        return len(self.row_indices) == self.n

    def __call__(self, term: str | Term) -> Term:
        return self.family.parse_term(term) if isinstance(term, str) else term

    def bind(self, term: str | Term, value: Value) -> None:
        self.bindings[self(term)] = value

    def format_decimal(self, value: Value) -> Term:
        return number_format.format_rounded(value, self.digits).term

    def format_number(self, value: Value) -> Term:
        return number_format.format_value(value, self.digits, self.fraction_digits).term

    def format_equality(self, term: str | Term, value: Value) -> Term:
        """Return `x = 3` or `x ≈ 0.1234`, for use in a sentence."""
        formatted = number_format.format_value(value, self.digits, self.fraction_digits)
        return Relation(self(term), "=" if formatted.exact else "≈", formatted.term)

    def build_elided_matrix(self, rows: Value) -> Value:
        """Return the displayed `rows` as a matrix, with an ELIDED row in place of the others."""
        array = np.array(rows, dtype=object)
        return array if self.shows_all_rows else np.insert(array, FIRST_ROWS, number_format.ELIDED, axis=0)

    @with_working_precision
    def evaluate(self, formula: Term) -> Value:
        operands = find_operands(formula, self.bindings)
        variables = {operand: Symbol(f"operand_{k}") for k, operand in enumerate(operands)}
        values = {variables[operand].name: number_format.evaluate_surds(value) for operand, value in operands.items()}
        return evaluate(substitute(formula, dict(variables.items())), values)

    def build_quantity(
        self, key: str, value: Value = None, symbols: Symbols = frozendict(), pattern: Term | None = None
    ) -> list[Row]:
        """Return the line of the quantity `key`, with `symbols` replacing parts of its formula."""
        left, formula = instantiate_quantity(key, symbols)
        return self.build_line(left, formula, value, QUANTITIES[key].name, pattern)

    def build_line(
        self,
        left: str | Term,
        formula: str | Term,
        value: Value = None,
        reason: Inline | None = None,
        pattern: Term | None = None,
    ) -> list[Row]:
        """Return `left = formula = substituted formula = value`, and bind `left` to the value.

        `value` is computed if it is None. Operands are substituted into `pattern`, if given, instead of `formula`.
        """
        left, formula = self(left), self(formula)
        value = self.evaluate(formula) if value is None else value
        links = build_links(pattern or formula, self.bindings, value, self.digits, self.fraction_digits)
        self.bindings[left] = value
        return _wrap_links(left, links if formula in (left, links[0][1]) else [("=", formula), *links], reason)

    def build_value_line(self, left: str | Term, value: Value, reason: Inline | None = None) -> list[Row]:
        """Return `left = value`, and bind `left` to `value`."""
        self.bind(left, value)
        return _wrap_links(self(left), build_links(None, {}, value, self.digits, self.fraction_digits), reason)

    def build_table(self, columns: Sequence[Column], input_count: int, caption: Inline | None = None) -> list[Block]:
        """Return the displayed rows, numbered, with totals. The first `input_count` columns are data."""
        if self.options.detail == "brief":
            return []
        cells = format_columns(columns, self.digits, self.shows_all_rows, bool(self.fraction_digits))
        numbers = [make_number(index + 1) for index in self.row_indices]
        body = list(zip(numbers, *([entry.term for entry in entries] for entries, _ in cells.values())))
        if not self.shows_all_rows:
            body.insert(FIRST_ROWS, (DOTS,) * (len(cells) + 1))
        totals: list[Inline] = [total.term if total else "" for _, total in cells.values()]
        footer = (translate("total"), *totals) if any(totals) else ()
        exact = all(entry.exact for entries, total in cells.values() for entry in [*entries, total] if entry)
        notes = [
            None if exact else translate("table-rounded"),
            None if self.shows_all_rows or not footer else translate("table-elided", n=self.n),
        ]
        table = Table((Symbol("i"), *cells), tuple(body), footer, caption, input_count + 1)
        return [table, build_paragraph(*notes)] if any(notes) else [table]

    def format_p_value(self, value: Real) -> Inline:
        return (
            number_format.format_rounded(value, self.digits if self.options.digits else 3).term
            if value > MIN_P_VALUE
            else translate("tiny")
        )


def _wrap_links(left: Term, links: Sequence[Link], reason: Inline | None) -> list[Row]:
    """Distribute `links` over rows of at most MAX_ROW_WIDTH characters."""
    groups: list[list[Link]] = []
    for link in links:
        if groups and sum(number_format.estimate_width(term) + 3 for _, term in [*groups[-1], link]) <= MAX_ROW_WIDTH:
            groups[-1].append(link)
        else:
            groups.append([link])
    if (
        len(groups) > 1
        and len(groups[-1]) == 1 < len(groups[-2])
        and number_format.estimate_width(groups[-1][0][1]) < 12
    ):
        groups[-1].insert(0, groups[-2].pop())  # a short result does not stand alone on a row
    rows: list[Row] = []
    for (sign, right), *rest in groups:
        for link in rest:
            right = Relation(right, *link)
        rows.append(Row(None, sign, right) if rows else Row(left, sign, right, reason))
    return rows
