"""The document model: a report as a tree of blocks, independent of format and language."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from lsqwork.i18n import Message
from lsqwork.options import Options
from lsqwork.terms import Term

# Inline elements


class Ref(Struct, frozen=True):
    """A reference to the row or figure with this id, rendered as its number, such as "(3)".

    A referenced row gets a number. If the row is filtered out, the reference renders as its equation.
    """

    id: str
    is_bare: bool = False  # the number alone, without parentheses or "Figure"


class InlineSequence(Struct, frozen=True):
    """Inline parts concatenated without a separator, in an optional style."""

    parts: tuple[Inline, ...]
    style: Literal["", "strong", "emphasis", "code", "link", "break", "blank"] = ""
    target: str = ""  # of a link


class Tex(Struct, frozen=True):
    """A user's LaTeX formula and its source location. As a block, it is a display formula."""

    source: str
    file: str | None = None
    line: int | None = None
    id: str = ""
    references: tuple[Inline, ...] = ()  # one for each \eqref or \ref in `source`


Inline = Message | Term | str | Ref | InlineSequence | Tex  # a str is literal text in every format

# Text and mathematics


class Paragraph(Struct, frozen=True):
    """Sentences, joined by the separator of the language."""

    parts: tuple[Inline, ...]


class ItemList(Struct, frozen=True):
    """A bulleted or numbered list."""

    items: tuple[Inline | Group, ...]
    start: int | None = None  # the first number of a numbered list


class Row(Struct, frozen=True):
    """One line of a chain. `left` is None if the row continues the previous one."""

    left: Term | None
    sign: str
    right: Term
    reason: Inline | None = None
    arrow: str = ""  # ⇔ or ⇒ before an equation that is derived from the previous one
    id: str = ""  # the stable id of its step; the equations of one system share it
    is_numbered: bool = False  # even if nothing references it
    fill_in_sides: tuple[Term | None, Term] | None = None  # if an author chose the blanks: each is a Highlight
    is_answer: bool | None = None  # whether it is a result or is given; None if its form decides


class Chain(Struct, frozen=True):
    """Rows aligned at their relation signs. A boxed chain is a result."""

    rows: tuple[Row, ...]
    boxed: bool = False


class Table(Struct, frozen=True):
    header: tuple[Inline, ...]
    rows: tuple[tuple[Inline, ...], ...]
    footer: tuple[Inline, ...] = ()
    caption: Inline | None = None
    given_column_count: int | None = None  # the number of leading columns that a fill-in copy keeps; None keeps all


class Code(Struct, frozen=True):
    text: str
    language: str = ""


class RawLatex(Struct, frozen=True):
    """A user's LaTeX that only a LaTeX document contains. Other formats show `fallback`."""

    source: str
    file: str | None
    line: int
    fallback: Code | None = None


class SheetLine(Struct, frozen=True):
    number: int
    source: str
    status: str  # right, wrong, follows, given or undecided; empty for a comment
    interpretation: Inline | None = None
    message: Inline | None = None
    caret: str = ""  # the two lines of `Span.format_caret`, for a line that could not be parsed


class Sheet(Struct, frozen=True):
    """A student's lines, each with its status."""

    lines: tuple[SheetLine, ...]


class Space(Struct, frozen=True):
    """Vertical space to write in, or a page break if `lines` is None."""

    lines: int | None = None


# Figures

Point = Sequence[float]  # two coordinates, or three in a plot that has a z axis


class PlotSeries(Struct, frozen=True):
    """One data series of a plot. A series with a label appears in the legend.

    points    a marker at each point           line     a curve, with its own dash pattern
    segments  a segment per pair of points,    guide    a thin grey curve, such as y = 0 or y = x
              such as residuals                spot     one emphasised point, such as a minimum
    band      points (x, low, high)            surface  points (x, y, z) of a square grid in row-major order,
                                                        drawn as contours if the plot has no z axis
    circles   a hollow marker at each point    trace    a line with a marker at each point
    bars      error bars at points (x, y, half-length)
    reference a wide grey curve behind the others, such as the true function
    """

    kind: Literal[
        "points", "line", "segments", "guide", "spot", "band", "surface", "circles", "trace", "bars", "reference"
    ]
    points: Sequence[Point]
    label: Inline | None = None


class Plot(Struct, frozen=True):
    """A panel of series. `x`, `y` and `z` are the axis labels."""

    x: Inline
    y: Inline
    series: tuple[PlotSeries, ...]
    z: Inline | None = None
    log_x: bool = False
    y_range: tuple[float, float] | None = None  # prevents a diverging curve from determining the scale


class ColumnSpace(Struct, frozen=True):
    """One or two columns and b, in three orthonormal coordinates. It is drawn from above and edge-on."""

    columns: tuple[Point, ...]
    b: Point
    names: tuple[Inline, ...]  # of the columns, then of b, its projection p and the residual e


class Figure(Struct, frozen=True):
    caption: Inline
    panels: tuple[Plot | ColumnSpace, ...]  # side by side
    id: str = ""
    sampled_row_counts: tuple[int, int] | None = None  # the drawn and total row counts, if the rows were sampled


class Image(Struct, frozen=True):
    """A user's image file. Without `content`, only the caption appears."""

    content: bytes
    suffix: str  # png, jpg or svg
    caption: Inline = ""
    id: str = ""
    width_fraction: float | None = None  # of the text width


# Structure


class Section(Struct, frozen=True):
    id: str
    title: Inline
    blocks: tuple[Block, ...]


class Group(Struct, frozen=True):
    """A list item, a quotation, or a nested report.

    A nested report has its own `options`, and its references resolve only within it.
    """

    blocks: tuple[Block, ...]
    quoted: bool = False
    options: Options | None = None


class Box(Group, frozen=True, kw_only=True):
    """A theorem, definition, example, exercise or proof."""

    kind: str
    heading: Inline
    is_blank: bool = False  # a fill-in copy has empty space instead of the blocks


class AlignedTex(Group, frozen=True, kw_only=True):
    """A display whose rows are numbered separately. Each block is the Tex of one row."""

    left_lengths: tuple[int, ...]  # of the source of each row before its alignment point


Block = RawLatex | Paragraph | ItemList | Chain | Tex | Table | Code | Sheet | Space | Figure | Image | Section | Group


class Document(Struct, frozen=True):
    title: Inline
    blocks: tuple[Block, ...]
    byline: tuple[Inline, ...] = ()  # under the title: an author, a date, a variant
    is_authored: bool = False  # a user wrote it, so `--symbols` applies only to its nested reports


def walk_document(node: object) -> Iterator[object]:
    """Yield `node` and all its descendants in reading order, without entering terms."""
    yield node
    if isinstance(node, Message):
        node = tuple(node.values.values())
    elif isinstance(node, Struct) and not isinstance(node, PlotSeries | Options):
        node = astuple(node)
    if isinstance(node, tuple | list):
        for part in node:
            yield from walk_document(part)
