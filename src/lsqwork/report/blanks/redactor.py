"""The second pass of a fill-in copy, which blanks the answers in other formulas, in sentences and in figures."""

import re
from collections.abc import Hashable
from contextlib import suppress
from fractions import Fraction
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from lsqwork.document import (
    Block,
    Box,
    Chain,
    Figure,
    Group,
    Image,
    Inline,
    InlineSequence,
    Plot,
    Row,
    Section,
    Table,
    Tex,
)
from lsqwork.errors import LsqworkError
from lsqwork.i18n import Message
from lsqwork.markup.displays import remove_layout
from lsqwork.markup.source_map import MappedText
from lsqwork.notation import Scope, parse
from lsqwork.options import Options
from lsqwork.report.blanks.answers import (
    MIN_ANSWER_NODES,
    Answers,
    Value,
    count_visible_nodes,
    is_numeric,
    list_values,
    make_blank,
)
from lsqwork.report.term_printer import Blank
from lsqwork.report.traversal import map_atoms
from lsqwork.terms import Element, Pow, Relation, Symbol, Term, Trait, get_free_symbols, get_shape, split_name
lazy from lsqwork.report.blanks.fingerprints import compute_fingerprint, find_column_sizes, is_generic

type Blocks = tuple[Block, ...]

_NUMBER = re.compile(
    r"(?<![\w.\\{/^])(?P<number>\d+\.\d+(?:e-?\d+)?|\d+/\d+|\d+)(?![\d/]|\.\d)"
    r"(?=(?P<percent>\s?(?:\\?%|％| per ?cent))?)",
    re.ASCII,
)
# The text around a small integer that labels or lists things, as in "Week 3" and "1, 2 and 9"
_LABEL_PREFIX = re.compile(r"(?:[A-Z][a-z]+\.?|[第章節週式図表例問題理義系習]|\d,|\d and|\d、)\s?$")
_LABEL_SUFFIX = re.compile(r"\s?(?:,\s?[−-]?\d|、\s?[−-]?\d|and \d|[次個点組つ回行列章節]|-?[A-Za-z](?<!\s.))")
_COPULA = re.compile(r"(?:\b(?:is|are|was|equals|get|gives|obtain)|[=≈はが])\s?[−-]?$")
_ROW_ENVIRONMENT = r"\\(?:begin|end)\{(?:aligned|gathered|cases)\}"
_TEX_TOKEN = re.compile(
    rf"(?P<separator>&?\s*(?:=|\\approx\b|\\simeq\b)\s*&?|\\\\|,?\s*\\q?quad\b|{_ROW_ENVIRONMENT})"
    r"|(?P<opener>\{|\\begin\b|\\left\b)|(?P<closer>\}|\\end\b|\\right\b)|\\."
)
_DATA_SERIES = ("points", "circles", "bars")


class Redactor(Struct, frozen=True, dict=True):
    answers: Answers
    options: Options
    is_authored: bool  # the text is a user's, which may state an answer in any form

    def redact_blocks(self, blocks: Blocks) -> Blocks:
        return tuple(map(self.redact_block, blocks))

    def redact_block(self, block: Block) -> Block:
        match block:
            case Group(blocks, options=Options() as options):
                return replace(block, blocks=Redactor(self.answers, options, False).redact_blocks(blocks))
            case Box(blocks, kind="exercise") if self.is_authored:  # it has its own data, and states what to show
                return replace(block, blocks=replace(self, is_authored=False).redact_blocks(blocks))
            case Section() | Group():
                return replace(block, blocks=self.redact_blocks(block.blocks))
            case _ if not self.options.blanks:
                return block
            case Chain(rows):
                return replace(block, rows=tuple(map(self.redact_row, rows)))
            case Figure(panels=panels) if any(isinstance(panel, Plot) for panel in panels):  # the others have no scale
                return _keep_data(block)
            case Table(caption=caption, given_column_count=int()):
                return replace(block, caption=map_atoms(caption, self.redact_atom, self.options))
        return map_atoms(block, self.redact_atom, self.options)

    def redact_row(self, row: Row) -> Row:
        reason = map_atoms(row.reason, self.redact_atom, self.options)
        if row.fill_in_sides:  # its author chose what stays
            return replace(row, reason=reason)
        left = row.left and (self.redact_side if row.id else self.redact_term)(row.left)  # else it names a value
        return replace(row, left=left, right=self.redact_side(row.right), reason=reason)

    def redact_atom(self, atom: Term | Tex | str) -> Inline:
        match atom:
            case str():
                parts = _NUMBER.sub(lambda match: "\0" if self.reveals_number(match) else match[0], atom).split("\0")
                return InlineSequence(tuple(*(Blank("blank", 3), part) for part in parts)[1:]) if parts[1:] else atom
            case Tex(source):
                return replace(atom, source=self.redact_tex(source))
        return self.redact_statement(atom)

    # Terms

    def redact_statement(self, term: Term) -> Term:
        match term:
            case Relation(left, "=" | "≈" as sign, right):
                name = left.right if isinstance(left, Relation) else left
                right = make_blank(right) if self.states_answer(name, right) else self.redact_statement(right)
                return Relation(self.redact_statement(left), sign, right)
        return self.redact_term(term)

    def redact_side(self, side: Term) -> Term:
        """Blank an entire side that restates an answer, however short that is."""
        is_answer = count_visible_nodes(side) > 1 and self.answers.get_key(side) in self.answers.formulas
        return make_blank(side) if is_answer else self.redact_term(side)

    def redact_term(self, term: Term) -> Term:
        if value := Value.from_term(term):
            return make_blank(term) if value.is_distinctive and self.answers.reveals(value) else term
        return make_blank(term) if self.answers.has_formula(term) else term.map(self.redact_term)

    def states_answer(self, left: Term, right: Term) -> bool:
        """Whether `left` = `right` is a blanked equation, or gives a quantity a blanked value, as in TSS = 24."""
        left_key, value = self.answers.get_key(left), Value.from_term(right)
        if self.answers.get_key(right) in self.answers.equations.get(left_key, ()):
            return True
        is_quantity = _names_quantity(left) and left_key not in self.answers.premises
        return is_quantity and value is not None and value.magnitude != 0 and self.answers.has_value(value)

    # Numbers in text

    def reveals_number(self, match: re.Match[str]) -> bool:
        text, prefix, suffix = match["number"], match.string[: match.start()], match.string[match.end() :]
        if len(text) >= 50 or re.search(r"/0+$|e-?\d{4}", text):
            return False
        value = Value.from_text(text)
        if not self.is_authored:
            return not match["percent"] and not (text.isdigit() and len(text) < 3) and self.answers.reveals(value)
        if match["percent"]:
            fraction = Value(value.magnitude / 100, (value.tolerance or Fraction(1, 2)) / 100)
            return self.answers.reveals(fraction) or (value.is_distinctive and self.answers.reveals(value))
        if not text.isdigit() or len(text) >= 3:
            return self.answers.reveals(value) or self.rounds_constant(value)
        is_reference = len(match.string) == 1  # the number of a box, as \ref gives it
        if is_reference or _LABEL_PREFIX.search(prefix[-30:]) or _LABEL_SUFFIX.match(suffix):
            return False
        is_given = value.magnitude in self.answers.given_magnitudes or value.magnitude <= 2
        return value.magnitude in self.answers.results and (not is_given or bool(_COPULA.search(prefix[-30:])))

    def rounds_constant(self, value: Value) -> bool:
        """Whether `value` is a rounding of an answer such as √2/2."""
        return value.magnitude not in self.answers.given_magnitudes and any(
            abs(value.magnitude - constant) <= value.tolerance for constant in self.constants
        )

    # A user's LaTeX

    def redact_tex(self, source: str) -> str:
        """Blank each side of an equation that gives an answer. `\\blank` is its author's command."""
        parts = _split_sides(source)
        left = None
        for index in range(0, len(parts), 2):
            text, is_right_side = parts[index], index > 0 and re.search(r"=|approx|simeq", parts[index - 1])
            term = self.parse_tex(text)
            if term and (self.reveals_formula(term) or (is_right_side and self.reveals_right_side(left, term))):
                side = text.strip().rstrip(".,")
                parts[index] = rf" \blank{{{side}}}{text.strip().removeprefix(side)} "
            else:
                parts[index] = _NUMBER.sub(self.redact_tex_number, text)
            left = left if is_right_side or not text.strip() else term
        return "".join(parts)

    def redact_tex_number(self, match: re.Match[str]) -> str:
        is_small_integer = match[0].isdigit() and len(match[0]) < 3 and not match["percent"]
        return rf"\blank{{{match[0]}}}" if not is_small_integer and self.reveals_number(match) else match[0]

    def parse_tex(self, source: str) -> Term | None:
        text = remove_layout(MappedText(source, range(len(source)))).text.strip().rstrip(".,")
        for scope in (self.scope, None):
            with suppress(LsqworkError):
                get_shape(term := parse(text, scope))
                return term
        return None

    def reveals_formula(self, term: Term) -> bool:
        """Whether `term` is or contains an answer, in any equivalent form."""
        if self.answers.is_stated(term):
            return False
        if isinstance(term, Relation) and self.states_answer(term.left, term.right):
            return True
        if is_numeric(term):
            magnitude = self.compute_magnitude(term)
            values = [Value(magnitude, Fraction(0))] if magnitude else list_values(term)
            is_result = all(value.magnitude in self.answers.results for value in values) and self.is_authored
            is_plain = all(v.magnitude in self.answers.given_magnitudes or v.magnitude <= 2 for v in values)
            return not is_plain and (is_result or self.redact_side(term) == make_blank(term))
        if count_visible_nodes(term) < MIN_ANSWER_NODES:
            return False
        is_equivalent = self.is_authored and compute_fingerprint(term, self.column_sizes) in self.fingerprints
        parts = (part for part in term.children if not is_numeric(part))
        return is_equivalent or self.answers.has_formula(term) or any(map(self.reveals_formula, parts))

    def reveals_right_side(self, left: Term | None, right: Term) -> bool:
        """Whether `right` gives an answer that is too short to be recognised on its own."""
        if left and self.states_answer(left, right):
            return True
        if self.answers.is_stated(right) or count_visible_nodes(right) == 1:
            return False
        magnitudes = [value.magnitude for value in list_values(right)]  # as in y = 1 + 2x
        has_results = len(magnitudes) > 1 and self.answers.results.issuperset(magnitudes)
        return self.redact_side(right) == make_blank(right) or (
            self.is_authored and (has_results or compute_fingerprint(right, self.column_sizes) in self.fingerprints)
        )

    def compute_magnitude(self, term: Term) -> Fraction | None:
        value = compute_fingerprint(term, frozenset())
        return abs(value) if isinstance(value, Fraction) else None

    @cached_property
    def scope(self) -> Scope:
        """The symbols of the answers, with their shapes."""
        parts = (*term.walk() for term in self.answers.formulas.values())
        return Scope({part.name: part for part in parts if isinstance(part, Symbol) and Trait.INDEX not in part.traits})

    @cached_property
    def column_sizes(self) -> frozenset[str]:
        return find_column_sizes(list(self.answers.formulas.values()))

    @cached_property
    def fingerprints(self) -> set[Hashable]:
        formulas = (t for t in self.answers.formulas.values() if count_visible_nodes(t) > 1 and not is_numeric(t))
        return set(filter(is_generic, (compute_fingerprint(term, self.column_sizes) for term in formulas)))

    @cached_property
    def constants(self) -> set[Fraction]:
        """The magnitudes of the answers that are arithmetic expressions."""
        terms = (term for term in self.answers.formulas.values() if is_numeric(term) and not Value.from_term(term))
        return set(filter(None, map(self.compute_magnitude, terms)))


def _split_sides(source: str) -> list[str]:
    """Return the sides of the equations in `source`, alternating with the separators between them."""
    parts: list[str] = []
    depth = start = 0
    for token in _TEX_TOKEN.finditer(source):
        depth += (token.lastgroup == "opener") - (token.lastgroup == "closer")
        if token.lastgroup == "separator" and not depth:
            parts += [source[start : token.start()], token[0]]
            start = token.end()
    return [*parts, source[start:]]


def _keep_data(figure: Figure) -> Figure | Image:
    """Return the first panel that plots the data, without its fitted curves; or else only a caption."""
    for panel in figure.panels:
        if isinstance(panel, Plot) and _is_observed(panel.z or panel.y):
            series = tuple(series for series in panel.series if series.kind in _DATA_SERIES)
            if any(len(part.points) for part in series):
                return replace(figure, caption=Message("report.figure-data"), panels=(replace(panel, series=series),))
    return Image(b"", "", Message("report.figure-blanked"), figure.id)


def _is_observed(label: Inline) -> bool:
    """Whether an axis shows a column of the data. A computed quantity has a worded label, or an accent."""
    return isinstance(label, Term) and not any(split_name(symbol.name)[1] for symbol in get_free_symbols(label))


def _names_quantity(term: Term) -> bool:
    match term:
        case Pow(base) | Element(base):
            return _names_quantity(base)
    return isinstance(term, Symbol) and Trait.SIZE not in term.traits
