"""A checked sheet as report blocks: its lines, what was assumed, its verdict, and the right answers."""

from lsqwork.checker.results import CheckedLine, CheckedSheet, LineStatus
from lsqwork.document import Block, Inline, InlineSequence, Paragraph, Sheet, SheetLine, Table
from lsqwork.i18n import Message
from lsqwork.options import Options
from lsqwork.terms import SCALAR, Symbol, Trait


def build_sheet_blocks(sheet: CheckedSheet, options: Options, summary: Inline | None = None) -> tuple[Block, ...]:
    """Return the report on `sheet`. `summary` replaces the sentences of its verdict."""
    blocks: list[Block] = [Sheet(tuple(annotate_line(line, options) for line in sheet.lines if line.source.strip()))]
    if sheet.assumed:
        blocks.append(Paragraph((Message("marking.assumed", names=list(map(_describe_symbol, sheet.assumed))),)))
    if sheet.conventions:
        blocks.append(Paragraph((Message("marking.conventions", names=list(sheet.conventions)),)))
    blocks.append(Paragraph((summary,) if summary else tuple(summarize_sheet(sheet))))
    if sheet.answers:
        header = tuple(Message(f"marking.answer.{key}") for key in ("quantity", "right", "written"))
        blocks.append(Table(header, tuple((a.name, a.right, a.written or "–") for a in sheet.answers)))
    return tuple(blocks)


def annotate_line(line: CheckedLine, options: Options) -> SheetLine:
    """Return one line of the report. Its reading is shown where it is in question, and everywhere at full detail."""
    is_in_question = line.status in (LineStatus.WRONG, LineStatus.UNDECIDED) and options.detail != "brief"
    notes = [line.message] if line.message else []
    if line.suggestion:
        notes.append(Message("marking.suggestion", line=line.suggestion))
    if line.evidence and options.detail == "full":
        notes.append(Message(f"marking.evidence.{line.evidence}"))
    message = (
        InlineSequence(tuple(part for note in notes for part in (Message("marking.gap"), note))[1:]) if notes else None
    )
    reading = line.reading if is_in_question or options.detail == "full" else None
    return SheetLine(
        line.number, line.source, line.status, reading, message, line.span.format_caret() if line.span else ""
    )


def summarize_sheet(sheet: CheckedSheet) -> list[Inline]:
    """Return the verdict in sentences, the first in bold."""

    def describe_lines(status: LineStatus) -> list[Inline]:
        numbers = list(dict.fromkeys(line.number for line in sheet.lines if line.status is status))
        key = f"marking.summary.{status}{'-many' * (len(numbers) > 1)}"
        return [Message(key, lines=numbers, first=numbers[0])] if numbers else []

    statuses = (LineStatus.WRONG, LineStatus.FOLLOWS, LineStatus.UNDECIDED)
    is_given = any(line.status is LineStatus.GIVEN for line in sheet.lines)
    default = "right" if sheet.verdict is LineStatus.RIGHT else "all-given" if is_given else "empty"
    first, *others = [*describe_lines(status) for status in statuses] or [Message(f"marking.summary.{default}")]
    return [InlineSequence((first,), "strong"), *others]


def _describe_symbol(symbol: Symbol) -> Message:
    rows, columns = symbol.shape
    kind = "sequence" if Trait.SEQUENCE in symbol.traits else "vector" if columns == 1 else "matrix"
    key = f"marking.kind.{'scalar' if symbol.shape == SCALAR else kind}"
    return Message(key, name=symbol, shape=str(symbol.shape), rows=str(rows))
