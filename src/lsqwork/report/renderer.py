"""Traverses a Document, translating text and breaking lines, and passes each block to a layout macro."""

import re
from base64 import b64encode
from copy import replace
from functools import cached_property
from zlib import crc32

from msgspec import Struct
from msgspec.structs import asdict

from lsqwork.document import (
    AlignedTex,
    Block,
    Box,
    Chain,
    Code,
    Document,
    Figure,
    Group,
    Image,
    Inline,
    InlineSequence,
    ItemList,
    Paragraph,
    RawLatex,
    Ref,
    Section,
    Sheet,
    Space,
    Table,
    Tex,
)
from lsqwork.i18n import Message
from lsqwork.options import Options
from lsqwork.report import tables, terminal
from lsqwork.report.equation_layout import ChainLayout, Line, lay_out_chain
from lsqwork.report.escapes import JAPANESE, replace_unprintable
from lsqwork.report.filters import Blocks, apply_filters, apply_notation
from lsqwork.report.formats import Format
from lsqwork.report.jinja import Layout
from lsqwork.report.line_breaking import MathFormatter
from lsqwork.report.messages import Atom, flatten_inline, format_plain_text, join_sentences, unwrap_japanese_label
from lsqwork.report.numbering import HOST_REFERENCE, Numbering
from lsqwork.report.symbols import reject_unused_symbols
from lsqwork.report.term_printer import Blank
from lsqwork.report.width_estimation import estimate_latex_width, estimate_text_width
from lsqwork.terms import Term, get_free_symbols
lazy from lsqwork.markup.cells import find_body, split_cells, split_sides
lazy from lsqwork.report.images import encode_image
lazy from lsqwork.report.latex_conversion import check_raw_latex, convert_latex, split_formula

_JAPANESE_LETTER = "[\u3040-\u30ff\u3400-\u9fff]"
_WORD = f"[{JAPANESE}][、。，．）」]*| *[^ {JAPANESE}]+| +"
_MEDIA_TYPES = {"png": "image/png", "jpg": "image/jpeg", "svg": "image/svg+xml"}


class Renderer(Struct, frozen=True, dict=True):
    """Renders one document in one format, collecting the figure files that it references."""

    document: Document
    format: Format
    options: Options
    layout: Layout
    numbering: Numbering
    stem: str | None
    figure_files: dict[str, bytes] = {}
    level: int = 1  # of the next heading
    report_id: int = 0  # the identity of the enclosing nested report

    @classmethod
    def for_document(cls, document: Document, format: Format, options: Options, stem: str | None) -> Renderer:
        """Create a renderer for `document`, with filters applied. `stem` starts the names of figure files."""
        if not document.is_authored:
            reject_unused_symbols(document.blocks, options)
        unfiltered = apply_notation(document.blocks, options, document.is_authored)
        blocks, layout = apply_filters(unfiltered, options, document.is_authored), Layout(format, options)
        numbering = Numbering(blocks, unfiltered, layout.uses_host_numbers)
        return cls(replace(document, blocks=blocks), layout.format, options, layout, numbering, stem)

    @cached_property
    def math(self) -> MathFormatter:
        return MathFormatter(self.format, self.options.notation == "school")

    def with_indent(self, ems: float) -> Renderer:
        width = max(self.format.width - ems * self.math.em, 20 * self.math.em)
        return replace(self, format=replace(self.format, width=width))

    def render_page(self) -> str:
        """Return the source of the entire document."""
        title, body = self.render_inline(self.document.title), self.render_blocks(self.document.blocks, is_last=True)
        byline = [self.render_inline(part) for part in self.document.byline]
        page = self.layout.page(title, format_plain_text(self.document.title, self.options), byline, body) + "\n"
        if not self.layout.uses_host_numbers:
            return page
        page = HOST_REFERENCE.sub(lambda match: self.layout.reference(*match.groups()), page)
        # A host may input several fragments, so each needs its own labels.
        return re.sub(r'(?<=[{"]lsqwork)(?=:)', f"{crc32(body.encode()):x}", page)

    # Inline elements

    def resolve_atoms(self, inline: Inline) -> list[Atom]:
        """Flatten `inline`, resolving references and adding spaces between math and Japanese."""
        parts = (
            self.numbering.resolve_reference(a, self.report_id) if isinstance(a, Ref) else unwrap_japanese_label(a)
            for a in flatten_inline(inline, self.options)
        )
        atoms = flatten_inline(InlineSequence(tuple(parts)), self.options)
        needs_space = r"[^\s(),.;:?!-]" if self.format.pads_math else _JAPANESE_LETTER
        for index, atom in enumerate(atoms):
            if isinstance(atom, str):
                before, after = (
                    0 <= j < len(atoms) and isinstance(atoms[j], Term | Tex) for j in (index - 1, index + 1)
                )
                left, right = before and re.match(needs_space, atom[0]), after and re.match(needs_space, atom[-1])
                atoms[index] = " " * bool(left) + atom + " " * bool(right)
        return atoms

    def render_inline(self, inline: Inline | None) -> str:
        """Return inline content as escaped source, or an empty string for None."""
        return "" if inline is None else "".join(map(self.render_atom, self.resolve_atoms(inline)))

    def render_atom(self, atom: Atom) -> str:
        match atom:
            case str():
                return self.format.escape(atom)
            case Term():
                return self.layout.formula(self.math.format_inline(atom))
            case Tex():
                return self.layout.formula(self.render_tex(atom))
            case InlineSequence(parts, "code"):
                text = format_plain_text(InlineSequence(parts), self.options)
                return self.layout.typed(text, _make_fence(text, 1))
            case InlineSequence(parts, "link", target):
                return self.layout.link(self.render_inline(InlineSequence(parts)), target)
            case InlineSequence(parts, "blank") if self.options.blanks:
                ems = self.measure_width(InlineSequence(parts)) / self.math.em
                return self.render_atom(Blank("blank", min(20, round(1.3 * ems) + 2)))
            case InlineSequence(parts, "blank"):
                return self.render_inline(InlineSequence(parts))
            case InlineSequence(style="break"):
                return self.layout.line_break() + "\n"
            case InlineSequence(parts, style):
                return getattr(self.layout, style)(self.render_inline(InlineSequence(parts)))
        raise TypeError(atom)

    def render_tex(self, formula: Tex) -> str:
        references = [self.resolve_atoms(reference) for reference in formula.references]
        numbers = [atoms[0] if len(atoms) == 1 and isinstance(atoms[0], str) else "(*)" for atoms in references]
        return convert_latex(formula, self.format, numbers, self.options.blanks)

    def measure_width(self, inline: Inline) -> float:
        if not self.format.dialect.is_2d_layout:
            return terminal.measure_width(self.render_inline(inline))
        return sum(
            self.math.measure_term(atom)
            if isinstance(atom, Term)
            else estimate_latex_width(atom.source)
            if isinstance(atom, Tex)
            else estimate_text_width(format_plain_text(atom, self.options))
            for atom in self.resolve_atoms(inline)
        )

    def render_reason(self, reason: Inline | None, max_width: float) -> str | list[str]:
        """Render a reason as text or, if the format has no tab stops, as a list of lines of math."""
        if self.format.has_tab_stops:
            return self.render_inline(reason)
        lines: list[list[Inline]] = [[]]
        for atom in self.resolve_atoms(reason or ""):
            for part in re.findall(_WORD, atom) if isinstance(atom, str) else [atom]:
                if lines[-1] and self.measure_width(InlineSequence((*lines[-1], part))) > max_width:
                    lines.append([part.lstrip() if isinstance(part, str) else part])
                else:
                    lines[-1].append(part)
        return [
            " ".join(map(self.render_as_math, flatten_inline(InlineSequence(tuple(line)), self.options)))
            for line in lines
            if line
        ]

    def render_as_math(self, atom: Atom) -> str:
        if isinstance(atom, Term):
            return self.math.format_inline(atom)
        return (
            self.render_tex(atom)
            if isinstance(atom, Tex)
            else self.format.dialect.format_label(format_plain_text(atom, self.options))
        )

    # Blocks

    def render_blocks(self, blocks: Blocks, is_last: bool = False, keeps_next: bool = False) -> str:
        """Render `blocks`, which end the report if `is_last`. `keeps_next` forbids a page break after them.

        A boxed result stays on the page of its chain, a closing paragraph on that of the block before it, and an
        opening line on that of the next paragraph.
        """
        texts = []
        for index, (block, next_block) in enumerate(zip(blocks, [*blocks[1:], None])):
            match block, next_block:
                case _, None:
                    is_kept = keeps_next
                case Paragraph(parts), Paragraph() if index == 0 and not is_last:
                    is_kept = self.measure_width(InlineSequence(parts)) < self.format.width
                case Chain(), Chain(boxed=True):
                    is_kept = True
                case _:
                    is_kept = is_last and index == len(blocks) - 2 and isinstance(next_block, Paragraph)
            text = self.render_block(block, next_block, is_kept)
            is_container = isinstance(block, Section) or (isinstance(block, Group) and block.options)
            if text:
                texts.append(self.layout.keep_with_next(text) if is_kept and not is_container else text)
        return "\n\n".join(texts)

    def render_block(self, block: Block, next_block: Block | None, keeps_next: bool = False) -> str:
        layout, width = self.layout, self.format.width
        match block:
            case Paragraph(parts):
                text = self.render_inline(join_sentences(parts, self.options))
                leads_in = isinstance(next_block, Chain | Tex | Table | ItemList) and len(text) < 600
                return layout.paragraph(text, width, leads_in)
            case ItemList(items, start):
                inner = self.with_indent(2.5)
                groups = [item.blocks if isinstance(item, Group) else (Paragraph((item,)),) for item in items]
                return layout.items([inner.render_blocks(group) for group in groups], start) if items else ""
            case Chain(rows):
                return self.render_chain(block, keeps_next) if rows else ""
            case Tex():
                return self.render_display(block)
            case Table():
                return self.render_table(block)
            case Code(text, language):
                text = "\n".join(map(replace_unprintable, text.expandtabs(4).rstrip("\n").split("\n")))
                return layout.code(text, re.sub(r"[^A-Za-z0-9]", "", language), _make_fence(text, 3), width)
            case Sheet():
                return self.render_sheet(block)
            case Space(lines):
                return layout.space(lines)
            case Figure() | Image():
                return self.render_figure(block)
            case Section(name, title, blocks):
                body = replace(self, level=self.level + 1).render_blocks(blocks, keeps_next=keeps_next)
                return layout.section(self.render_inline(title), self.level, self.format.escape(name), body)
            case RawLatex() if self.format.name == "latex":
                return check_raw_latex(block)
            case RawLatex(fallback=fallback):
                return self.render_block(fallback, None) if fallback else ""
            case AlignedTex():
                return self.render_aligned_rows(
                    [self.split_row(*pair) for pair in zip(block.blocks, block.left_lengths)]
                )
            case Box(blocks, kind=kind, heading=heading):
                if block.is_blank and self.options.blanks:
                    blocks = (Space(min(12, 2 + sum(len(b.rows) if isinstance(b, Chain) else 1 for b in blocks))),)
                inner = replace(
                    self.with_indent(2), level=max(self.level, 2)
                )  # a top-level heading would start a slide
                return layout.box(kind, self.render_inline(heading), inner.render_blocks(blocks))
            case Group(blocks, True):
                return layout.quotation(self.with_indent(5).render_blocks(blocks))
            case Group(blocks, _, Options() as options):
                return replace(self, options=options, report_id=id(block)).render_blocks(blocks, True, keeps_next)
            case Group(blocks):
                return self.render_blocks(blocks)

    def render_chain(self, chain: Chain, keeps_next: bool) -> str:
        numbers = [self.numbering.numbers.get((id(chain), index), "") for index in range(len(chain.rows))]
        chain_layout = lay_out_chain(chain.rows, numbers, self.math, chain.boxed)
        lines = [
            asdict(line) | {"reason": self.render_reason(line.reason, chain_layout.reasons)}
            for line in chain_layout.lines
        ]
        if self.format.name == "docx":  # a table, whose reasons are text
            lines = [line | {"text": self.render_inline(old.reason)} for line, old in zip(lines, chain_layout.lines)]
        lines[-1]["broken"] = keeps_next  # which forbids a page break after it
        if not chain.boxed:
            return self.layout.chain(lines, chain_layout)
        reasons = [line.reason for line in chain_layout.lines if line.reason]
        reason = Message("report.several", items=list(dict.fromkeys(reasons))) if reasons else None
        below = any(line.below for line in chain_layout.lines)
        return self.layout.result(
            lines, chain_layout, self.render_reason(reason, chain_layout.reasons), below, numbers[-1]
        )

    def render_display(self, formula: Tex) -> str:
        number = self.numbering.numbers.get((id(formula), 0), "")
        if self.format.name == "docx" and (body := find_body(formula.source)):  # LibreOffice aligns only a table
            sides = [split_sides(cells) for cells in split_cells(body)]
            parts = split_formula(formula, [*pair for pair in sides])
            numbers = [""] * (len(sides) - 1) + [number]
            return self.render_aligned_rows(list(zip(parts[::2], parts[1::2], numbers)))
        text, max_width = self.render_tex(formula), round(self.format.width - 4 * self.math.em, 2)
        return self.layout.display(text, number, max_width if estimate_latex_width(formula.source) > max_width else 0)

    def split_row(self, row: Block, left_length: int) -> tuple[Tex, Tex, str]:
        assert isinstance(row, Tex)
        left, right = split_formula(row, [row.source[:left_length], row.source[left_length:]])
        return left, right, self.numbering.numbers.get((id(row), 0), "")

    def render_aligned_rows(self, rows: list[tuple[Tex, Tex, str]]) -> str:
        """Render a user's rows, each given as its two sides and its number."""
        lines = [
            Line(self.render_tex(left), self.render_tex(replace(right, source="{}" + right.source)), 0, number=number)
            for left, right, number in rows
        ]
        left_width = max(self.measure_width(left) for left, _, _ in rows)
        layout = ChainLayout(lines, left_width, 0, self.format.width - 5 * self.math.em, 0)
        return self.layout.chain([asdict(line) | {"reason": "", "text": ""} for line in lines], layout)

    def render_table(self, table: Table) -> str:
        rows = [table.header, *table.rows, *filter(None, [table.footer])]
        column_count = max(map(len, rows))
        if not column_count:
            return ""
        cells = [
            [self.make_wrappable(row[index]) if index < len(row) else "" for row in rows]
            for index in range(column_count)
        ]
        paddings = [["", *tables.compute_paddings(column[1:])] for column in cells]
        texts = [[self.render_cell(cell, padding) for cell, padding in zip(*pair)] for pair in zip(cells, paddings)]
        em = self.math.em
        widths = [
            max(self.measure_width(c) + len(padding) * em / 2 for c, padding in zip(*pair))
            for pair in zip(cells, paddings)
        ]
        wraps = [width > tables.MIN_WRAPPED_WIDTH * em for width in widths]
        min_widths = [
            max(map(self.measure_longest_word, column)) if is_wide else 0 for column, is_wide in zip(cells, wraps)
        ]
        tall = any(tables.is_tall(cell) or isinstance(cell, Blank) for column in cells for cell in column[1:])
        parts: list[str] = []
        for columns in tables.split_columns(cells, widths, min_widths, self.format.width, em):
            header, *body = zip(*(texts[column.index] for column in columns))
            footer = body.pop() if table.footer else ()
            caption = "" if parts else self.render_inline(table.caption)
            parts.append(self.layout.table(columns, header if table.header else (), body, footer, caption, tall))
        return "\n\n".join(parts)

    def make_wrappable(self, cell: Inline) -> Inline:
        """Convert a formula that long column names make too wide to text, which can wrap."""
        named = isinstance(cell, Term) and any(symbol.name[0] == "`" for symbol in get_free_symbols(cell))
        return (
            format_plain_text(cell, self.options)
            if named and self.measure_width(cell) > tables.MAX_UNBROKEN_FRACTION * self.format.width
            else cell
        )

    def measure_longest_word(self, cell: Inline) -> float:
        parts = (re.findall(_WORD, atom) if isinstance(atom, str) else [atom] for atom in self.resolve_atoms(cell))
        return max((self.measure_width(word) for part in parts for word in part), default=0)

    def render_cell(self, cell: Inline, padding: str) -> str:
        text = self.layout.entry(self.math.format_inline(cell)) if isinstance(cell, Term) else self.render_inline(cell)
        return text + (self.layout.unseen(padding) if padding else "")

    def render_sheet(self, sheet: Sheet) -> str:
        lines = [
            {
                "number": line.number,
                "source": (source := replace_unprintable(line.source).strip()),
                "fence": _make_fence(source, 1),
                "status": line.status,
                "verdict": line.status and self.render_inline(Message(f"report.status.{line.status}")),
                "reading": self.render_inline(line.interpretation),
                "message": self.render_inline(line.message),
                "caret": line.caret and self.render_block(Code(terminal.crop_to_caret(line.caret)), None),
            }
            for line in sheet.lines
        ]
        return self.layout.sheet(lines, self.render_inline(Message("report.read-as"))) if lines else ""

    def render_figure(self, figure: Figure | Image) -> str:
        parts = [figure.caption]
        if isinstance(figure, Figure) and figure.sampled_row_counts:
            parts.append(
                Message("report.thinned", shown=figure.sampled_row_counts[0], total=figure.sampled_row_counts[1])
            )
        number = self.numbering.numbers.get((id(figure), 0))
        sentences = join_sentences(parts, self.options)
        caption = ""
        if number:
            reference = self.numbering.format_reference("figure", number)
            caption = self.render_inline(Message("report.caption", number=reference, caption=sentences))
            caption = (self.layout.figure_label(number) if reference != number else "") + caption
        if isinstance(figure, Image) and not figure.content:
            return self.layout.paragraph(caption, self.format.width)
        if not self.format.figure_suffix or not (self.format.embeds_figures or self.stem):
            return self.layout.paragraph(self.render_inline(Message("report.no-picture")) + caption, self.format.width)

        content, suffix, width_fraction = encode_image(figure, self.format, self.options)
        if self.format.embeds_figures:
            source = f"data:{_MEDIA_TYPES[suffix]};base64,{b64encode(content).decode()}"
        else:
            stem = re.sub(r"[^\w-]", "-", self.stem or "")
            self.figure_files[source := f"{stem}-figure-{len(self.figure_files) + 1}.{suffix}"] = content
        return self.layout.figure(source, width_fraction, caption, format_plain_text(figure.caption, self.options))


def _make_fence(text: str, min_length: int) -> str:
    """Return a run of backticks that is longer than any in `text`."""
    return "`" * max([min_length, *(len(run) + 1 for run in re.findall("`+", text))])
