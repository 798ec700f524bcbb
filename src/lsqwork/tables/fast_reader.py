"""The vectorized reader for chunks of a large file. It accepts a chunk only if every row is an ordinary data row."""

import numpy as np

from lsqwork.tables.batches import Batch
from lsqwork.tables.cells import BLANK, MISSING, NUMBER, classify_cell, group_by_pattern, parse_number
from lsqwork.tables.column_conversion import EncodedColumn
from lsqwork.tables.decimal_parser import Bytes, Decimals, Offsets, parse_decimals
from lsqwork.tables.detection.body import Body
from lsqwork.tables.detection.dialect import COMMENT, WHITESPACE, Dialect
from lsqwork.tables.detection.summary_labels import classify_label
from lsqwork.tables.rational_column import Lines

_NEWLINE, _QUOTE, _SPACE = b'\n" '


def read_regular_chunk(data: bytes, lines: range, dialect: Dialect, body: Body, separator: str) -> Batch | None:
    """Return the rows of `data`, or None if the general reader might treat one of them differently.

    `data` is UTF-8, holds complete records, and has quotation marks only around whole cells. `separator` is the
    expected decimal separator: it affects the speed, not the result.
    """
    if dialect.delimiter not in ",;\t " or b"\x1a" in data:
        return None
    if dialect.delimiter == WHITESPACE:
        if not data.isascii() or any(code in data for code in b"#\\\x0b\x0c\x1c\x1d\x1e\x1f"):
            return None
        data = data if b'"' in data else _collapse_whitespace(data)
    width = max(body.width, dialect.width)
    if not (grid := _split_cells(data, lines, dialect.delimiter, width)):
        return None
    starts, ends, line_numbers = grid
    if (starts[:, body.width :] < ends[:, body.width :]).any():
        return None
    if body.is_whitespace_delimited and (starts == ends).any():
        return None

    count = len(body.numeric_columns)
    numeric_starts, numeric_ends = (o if count == width else o.take(body.numeric_columns, 1) for o in (starts, ends))
    decimals = parse_decimals(data, numeric_starts.ravel(), numeric_ends.ravel(), separator)
    parsed = {index: decimals[position::count] for position, index in enumerate(body.numeric_columns)}
    columns = [EncodedColumn(data, starts[:, j], ends[:, j], parsed.get(j)) for j in range(body.width)]
    are_all_valid = decimals.is_valid.all()
    if not are_all_valid and not decimals.is_valid.reshape(-1, count).any(axis=1).all():
        return None
    if _repeats_header(body, parsed):
        return None
    unchecked = [j for j in range(body.width) if not (are_all_valid and j in parsed)]
    if not all(_is_ordinary_column(columns[j], j) for j in unchecked):
        return None
    return Batch(line_numbers, columns.__getitem__)


def _collapse_whitespace(data: bytes) -> bytes:
    """Leave one space between cells and none at the start or end of a line."""
    codes = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    is_redundant = codes == _SPACE
    is_redundant[:-1] &= (codes[1:] == _SPACE) | (codes[1:] == _NEWLINE)
    return codes[~is_redundant].tobytes().replace(b"\n ", b"\n").lstrip(b" ")


def _split_cells(data: bytes, lines: range, delimiter: str, width: int) -> tuple[Offsets, Offsets, Lines] | None:
    """Return the start and end offsets of the cells, and each row's line, or None if a row has another width."""
    codes = np.frombuffer(data, np.uint8)
    is_terminator = (codes == ord(delimiter)) | (codes == _NEWLINE)
    if has_quotes := b'"' in data:
        is_terminator &= ~np.logical_xor.accumulate(codes == _QUOTE)
    ends = np.flatnonzero(is_terminator)
    starts = np.empty_like(ends)
    starts[:1] = 0
    np.add(ends[:-1], 1, out=starts[1:])
    line_numbers = np.arange(lines.start, lines.stop)
    is_grid = len(ends) == len(lines) * width and width > 1
    if not is_grid:  # blank lines, or line breaks inside quoted cells
        is_blank = (codes[ends] == _NEWLINE) & (codes[starts - 1] == _NEWLINE) & (starts == ends)
        starts, ends = starts[~is_blank], ends[~is_blank]
        line_numbers = line_numbers[np.searchsorted(np.flatnonzero(codes == _NEWLINE), starts[::width])]
        if not len(ends) or len(ends) % width or np.count_nonzero(codes[ends] == _NEWLINE) != len(line_numbers):
            return None
    if (codes[ends[width - 1 :: width]] != _NEWLINE).any():
        return None
    if has_quotes:
        is_quoted = codes.take(starts) == _QUOTE
        starts += is_quoted
        ends -= is_quoted
    if delimiter != WHITESPACE and b" " in data:
        _strip_spaces(codes, starts, ends)
    return starts.reshape(-1, width), ends.reshape(-1, width), line_numbers


def _strip_spaces(codes: Bytes, starts: Offsets, ends: Offsets) -> None:
    for offsets, lookahead, step in (starts, 0, 1), (ends, -1, -1):
        padded = np.flatnonzero(codes.take(offsets + lookahead) == _SPACE)
        while len(padded := padded[starts[padded] < ends[padded]]):
            offsets[padded] += step
            padded = padded[codes[offsets[padded] + lookahead] == _SPACE]


def _repeats_header(body: Body, parsed: dict[int, Decimals]) -> bool:
    """Whether a row may repeat a header that contains numbers, such as years."""
    for header in body.headers:
        numbers = {j: number for j in parsed if j < len(header) and (number := parse_number(header[j]))}
        matches = [(parsed[j].digits == abs(number.integer)) | ~parsed[j].is_valid for j, number in numbers.items()]
        if matches and np.all(matches, axis=0).any():
            return True
    return False


def _is_ordinary_column(column: EncodedColumn, index: int) -> bool:
    """Whether no cell of `column` can make its row a comment or a summary."""
    for cell, *_ in group_by_pattern(
        column.decode_distinct(~column.decimals.is_valid if column.decimals else slice(None))
    ):
        if index == 0 and COMMENT.match(cell):
            return False
        if classify_cell(cell) not in (NUMBER, MISSING, BLANK) and (column.decimals or classify_label(cell)):
            return False
    return True
