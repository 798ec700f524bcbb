"""Restores the bold letters that an author typed. The parser reads `\\mathbf{x}` and `x` as one symbol."""

import re
from copy import replace

from msgspec import Struct

from lsqwork.document import Row
from lsqwork.markup.displays import CONTENT
from lsqwork.notation.token_tables import GREEK
from lsqwork.terms import ZERO, Element, Identity, Mean, StyledSymbol, Symbol, Term, split_name

_BOLD = re.compile(
    rf"(?:\\(?P<command>mathbf|boldsymbol|bm|pmb|textbf)\s*(?:\{{(?P<group>{CONTENT})\}}|(?P<token>\\[A-Za-z]+|\w))"
    rf"|\{{\s*\\bf\b(?P<scope>{CONTENT})\}})(?=(?P<subscript>\}}*\s*_)?)"
)
_LETTER = re.compile(r"_(?:\{[^{}]*\}|\\?\w)|\^(?:\{[^{}]*\}|\\[A-Za-z]+|\w)|(?:\\(?:var)?([A-Za-z]+)|(\w))(?=(\}*_)?)")
_GREEK_NAMES = {letter: name for name, letter in GREEK.items()}


class Typefaces(Struct, frozen=True):
    """The style of each bold letter, by its name and whether it has a subscript: w may be bold while w₀ is not."""

    styles: dict[tuple[str, bool], str]

    @classmethod
    def from_source(cls, text: str) -> Typefaces:
        styles = {}
        for bold in _BOLD.finditer(text):
            content = (bold["group"] or bold["token"] or bold["scope"] or "") + "_" * bool(bold["subscript"])
            for letter in _LETTER.finditer(content):
                if name := letter[1] or _GREEK_NAMES.get(letter[2], letter[2]):
                    is_italic = name in GREEK or bold["command"] in ("boldsymbol", "bm", "pmb")
                    styles[name, bool(letter[3])] = "bold-italic" if is_italic else "bold"
        return cls(styles)

    def style_row(self, row: Row, line: str) -> Row:
        """Return `row`, which was read from `line`, with its bold letters."""

        def style_side(side: Term) -> Term:
            is_bold_zero = side == ZERO and ("0", False) in Typefaces.from_source(line).styles
            return StyledSymbol("0", style="bold") if is_bold_zero else self._style_term(side)

        row = replace(row, left=row.left and style_side(row.left), right=style_side(row.right))
        if not row.fill_in_sides:
            return row
        left, right = row.fill_in_sides
        return replace(row, fill_in_sides=(left and style_side(left), style_side(right)))

    def _style_term(self, term: Term) -> Term:
        match term:
            case Mean(Element(Symbol() as base)):  # printed as x̄, without the subscript
                return term.replace(body=term.body.replace(base=self._style_symbol(base, is_indexed=False)))
            case Element(Symbol() as base, _):
                return term.replace(base=self._style_symbol(base, is_indexed=True))
            case Symbol():
                return self._style_symbol(term, is_indexed=False)
            case Identity() if style := self.styles.get(("I", False)) or self.styles.get(("I", True)):
                return StyledSymbol("I", style=style)
        return term.map(self._style_term)

    def _style_symbol(self, symbol: Symbol, is_indexed: bool) -> Symbol:
        base, _, subscript = split_name(symbol.name)
        style = self.styles.get((base, is_indexed or bool(subscript)))
        return StyledSymbol(symbol.name, symbol.shape, symbol.traits, style) if style else symbol
