"""Lays out a chain: breaks and aligns its lines, and positions the reasons next to them."""

from collections.abc import Sequence
from copy import replace

from msgspec import Struct

from lsqwork.document import Inline, Row
from lsqwork.report.line_breaking import EMPTY, MathFormatter, Segment
from lsqwork.terms import Highlight, Relation, System, Term, get_relations

# As fractions of the text width
MIN_TAB, MAX_TAB = 0.58, 0.72  # where the reasons start
MAX_LEFT_WIDTH = 0.36  # a wider left side gets its own line
# In ems
INDENT, GAP, NUMBER_WIDTH, FRAME_WIDTH = 1.5, 1.5, 2.8, 1.6


class Line(Struct, frozen=True):
    """One output line. Layouts read its fields by name."""

    left: str  # right-aligned at the signs
    right: str
    width: float  # of the right part
    reason: Inline | None = None
    number: str = ""
    below: bool = False  # the reason goes under the line, which is too long to share
    broken: bool = False  # the next line continues this one
    squeezed: float = 0  # the width to shrink it to, if it cannot break and does not fit


class ChainLayout(Struct, frozen=True):
    """The lines and column widths of a chain. Layouts read its fields by name."""

    lines: Sequence[Line]
    left: float  # the width of the left parts
    right: float
    tab: float  # where the reasons start
    reasons: float  # and their width


def lay_out_chain(rows: Sequence[Row], numbers: Sequence[str], math: MathFormatter, boxed: bool) -> ChainLayout:
    """Lay out `rows`, whose equation numbers are `numbers`, in the width of the format."""
    em, page_width = math.em, math.format.width
    end = page_width - (NUMBER_WIDTH * em if any(numbers) else 0)
    start = (INDENT + (FRAME_WIDTH if boxed else 0)) * em
    has_reason_column = not math.format.has_tab_stops and not boxed and any(row.reason for row in rows)
    max_width = (min(end, MAX_TAB * page_width - GAP * em) if has_reason_column else end) - start

    if not boxed:
        rows, numbers = zip(*_merge_systems(rows, numbers))
    left, row_lines = _align_at_signs(rows, math, max_width) or _align_left(rows, math, max_width)
    lines = []
    for row, number, (*leading_lines, last) in zip(rows, numbers, row_lines):
        lines += [*leading_lines, replace(last, reason=row.reason, number=number)]
    lines = [replace(line, squeezed=max_width - left) if line.width > max_width - left else line for line in lines]

    right = max(line.squeezed or line.width for line in lines)
    ends = [start + left + (right if boxed else line.width) + GAP * em for line in lines]
    max_tab = MAX_TAB * page_width - (page_width - end)
    tab = max([MIN_TAB * page_width, *(x for x, line in zip(ends, lines) if line.reason and x <= max_tab)])
    if has_reason_column:
        tab = min(max(ends), MAX_TAB * page_width)
    else:
        lines = [replace(line, below=bool(line.reason) and x > tab) for x, line in zip(ends, lines)]
    return ChainLayout(lines, left, right, round(tab, 2), round(end - tab, 2))


def _merge_systems(rows: Sequence[Row], numbers: Sequence[str]) -> list[tuple[Row, str]]:
    """Merge the equations of one step into a single braced row, and likewise the restated starting equations."""
    start = next((index for index, row in enumerate(rows) if row.id), 0)
    restated = start if rows[start].arrow else 0
    merged: list[tuple[Row, str]] = []
    for index, (row, number) in enumerate(zip(rows, numbers)):
        same_step = index and (index < restated or (row.id and row.id == rows[index - 1].id)) and not row.arrow
        if same_step and rows[index - 1].left and row.left and row.reason in (None, merged[-1][0].reason):
            first = merged.pop()[0]
            earlier = get_relations(Relation(first.left, first.sign, first.right) if first.left else first.right)
            system = System((*earlier, Relation(row.left, row.sign, row.right)))
            row = replace(first, left=None, sign="", right=system)
        merged.append((row, number))
    return merged


type RowLines = tuple[float, list[list[Line]]]  # the width of the left parts, and the lines of each row


def _align_at_signs(rows: Sequence[Row], math: MathFormatter, max_width: float) -> RowLines | None:
    """Align the rows at their signs. Return None if a row has an arrow, no sign, or too wide a left side."""
    widths = [math.measure_term(row.left) for row in rows if row.left is not None]
    left = max(widths, default=0)
    if any(row.arrow or not row.sign for row in rows) or left > MAX_LEFT_WIDTH * math.format.width:
        return None
    return left, [
        _break_row(
            EMPTY.text if row.left is None else math.printer.format_term(row.left),
            math.format_sign(row.sign),
            _strip_outer_highlight(row.right),
            math,
            max_width - left,
        )
        for row in rows
    ]


def _align_left(rows: Sequence[Row], math: MathFormatter, max_width: float) -> RowLines:
    """Start each equation at the margin, after its arrow. Continuation rows are indented."""
    left = max(math.format_sign(row.arrow).width + math.em if row.arrow else 0 for row in rows)
    max_width, lines = max_width - left, []
    for row, next_row in zip(rows, [*rows[1:], None]):
        lead, sign = math.format_sign(row.arrow).text, math.format_sign(row.sign)
        lead = lead and lead + (" " + math.format_sign("space").text if math.format.dialect.is_2d_layout else " ")
        indent = math.indent if row.sign else EMPTY
        continuation = Segment(indent.text + sign.text, indent.width + sign.width)
        if row.left is None:
            lines.append(_break_row(lead, continuation, _strip_outer_highlight(row.right), math, max_width))
        elif next_row is not None and next_row.left is None and next_row.sign:
            first = _break_row(lead, EMPTY, row.left, math, max_width)
            rest = _break_row("", continuation, _strip_outer_highlight(row.right), math, max_width)
            lines.append([*(replace(line, broken=True) for line in first), *rest])
        else:
            lines.append(_break_row(lead, EMPTY, Relation(row.left, row.sign, row.right), math, max_width))
    return left, lines


def _break_row(left: str, sign: Segment, term: Term, math: MathFormatter, max_width: float) -> list[Line]:
    first, *others = math.break_lines(term, max_width - sign.width)
    text = f"{sign.text} {first.text}" if sign.text else math.printer.format_unary(first.text)
    indent = math.indent if sign.text else EMPTY
    segments = [
        Segment(text, sign.width + first.width),
        *(Segment(indent.text + other.text, indent.width + other.width) for other in others),
    ]
    return [
        Line("" if index else left, segment.text, segment.width, broken=index < len(others))
        for index, segment in enumerate(segments)
    ]


def _strip_outer_highlight(term: Term) -> Term:
    """Remove a highlight of the entire term, since it distinguishes nothing."""
    return term.body if isinstance(term, Highlight) else term
