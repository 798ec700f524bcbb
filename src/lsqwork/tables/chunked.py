"""Reading a large file in chunks, with the same result as reading it whole."""

import re
import threading
from collections.abc import Callable, Iterator
from copy import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lsqwork import limits
from lsqwork.errors import LimitError
from lsqwork.tables.batches import Batch, ColumnStyles
from lsqwork.tables.cells import get_decimal_separators
from lsqwork.tables.detection.dialect import WHITESPACE, Dialect, Row, detect_dialect, parse_assignments, unwrap_lines
from lsqwork.tables.detection.table import LAYOUT_ROW_COUNT, find_table
from lsqwork.tables.fast_reader import read_regular_chunk
from lsqwork.tables.options import ReadOptions
from lsqwork.tables.totals import SummaryFilter
from lsqwork.textio import Source

HEAD_CHUNK_BYTES = 1 << 12
HEAD_LINE_COUNT = LAYOUT_ROW_COUNT + 20
READ_BYTES = 8 << 20
MAX_CHUNK_BYTES = 2 << 20
MAX_CHUNK_CELLS = 220_000  # memory use is proportional to the cell count
TAIL_LENGTH = 8_192  # characters withheld until the end of the file, because they may contain a footer
_PROBE_COUNT = 16
_DATA_LINE = re.compile(r"\n(?!#+[^\d#])[^\d\n]*+\d")


class _Chunk(NamedTuple):
    data: bytes
    lines: range
    progress: float = 1.0
    has_regular_quotes: bool = False
    is_tail: bool = False


def read_head(source: Source, encoding: str, options: ReadOptions) -> str | None:
    """Return enough complete lines to detect the layout, or None if the file must be read whole."""
    head, missing_count = "", max(options.line_range.start, options.header or 0) + HEAD_LINE_COUNT
    for text, progress in source.decode_chunks(encoding, HEAD_CHUNK_BYTES):
        if progress == 1:
            return None
        head += text
        missing_count -= len(_DATA_LINE.findall(text))
        if missing_count < 0 or (len(head) > MAX_CHUNK_BYTES and missing_count < HEAD_LINE_COUNT - 20):
            break
        _check_length(head)
    head = head[: head.rfind("\n") + 1]
    stripped = head.rstrip(",\n") + "\n"
    return head if unwrap_lines(stripped) == stripped and not parse_assignments(head) else None


class ChunkedFile:
    """A large text file whose dialect and header are detected from `head`, the result of `read_head`."""

    def __init__(self, source: Source, encoding: str, head: str, options: ReadOptions) -> None:
        self._source, self._encoding, self._stop_line = source, encoding, options.line_range.stop
        self._source_lock = threading.Lock()  # a worker may scan for summary rows while chunks are being read
        self.dialect = detect_dialect(head, options.delimiter_character)
        end, _ = _find_record_boundary(head, len(head), self.dialect)
        self.layout = find_table(self.dialect.parse_rows(head[:end]), self.dialect, options, is_complete=False)
        cells = [*row.cells for row in self.layout.rows[-20:]]
        self._cell_size = sum(map(len, cells)) // len(cells) + 1
        self._separator = "," if any(get_decimal_separators(cell) == "," for cell in cells) else "."
        self._summaries = SummaryFilter(self.layout.body, lambda: map(self._parse_chunk, self._split_chunks()), options)
        self.sample = self._summaries.apply(Batch.from_rows(self.layout.rows, self.layout.skipped), is_first=True)

    def iterate_loaders(self, _: ColumnStyles) -> Iterator[Callable[[], Batch]]:
        """Yield a thread-safe function for each chunk that returns its data rows."""
        return (partial(self._load_chunk, chunk) for chunk in self._split_chunks())

    def read_probe(self) -> Batch:
        """Return a few rows from evenly spaced offsets. Their line numbers are meaningless."""
        body, rows = self.layout.body, list[Row]()
        size = max(512, 8 * body.width * self._cell_size)
        for index in range(1, _PROBE_COUNT + 1):
            offset = max(self._source.size * index // _PROBE_COUNT - size, 0) // 4 * 4
            lines = self._source.read(size, offset).decode(self._encoding, "replace").splitlines()[1:-1]
            records = self.dialect.parse_records("\n".join(lines), is_complete=False)
            rows += [r for r in map(body.restore_identifier, records) if len(r.cells) >= body.width and not r.comment]
        return Batch.from_rows(rows)

    def _read_text(self) -> Iterator[tuple[str, float]]:
        """Yield the text in pieces of about one chunk, each with the fraction of the file read."""
        size = min(MAX_CHUNK_BYTES, MAX_CHUNK_CELLS * self._cell_size)
        buffers, start = self._source.decode_chunks(self._encoding, READ_BYTES), 0.0
        while start < 1:
            with self._source_lock:
                text, stop = next(buffers)
            for offset in range(0, len(text), size):
                yield text[offset : offset + size], start + (stop - start) * offset / len(text)
            start = stop

    def _split_chunks(self) -> Iterator[_Chunk]:
        line, buffer = 1, ""
        for text, progress in self._read_text():
            buffer += text
            if line < self.layout.start_line:
                *preamble, buffer = buffer.split("\n", self.layout.start_line - line)
                line += len(preamble)
            end, has_regular_quotes = _find_record_boundary(buffer, len(buffer) - TAIL_LENGTH, self.dialect)
            data = buffer[:end].encode()
            line_count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            if line + line_count >= self._stop_line:
                break
            if data:
                yield _Chunk(data, range(line, line + line_count), progress, has_regular_quotes)
            line, buffer = line + line_count, buffer[end:]
            _check_length(buffer)
        tail = buffer.split("\n")[: self._stop_line - line]
        yield _Chunk("\n".join(tail).encode(), range(line, line + len(tail)), is_tail=True)

    def _load_chunk(self, chunk: _Chunk) -> Batch:
        batch = self._parse_chunk(chunk)
        return replace(self._summaries.apply(batch, is_last=chunk.is_tail), progress=chunk.progress)

    def _parse_chunk(self, chunk: _Chunk) -> Batch:
        """Return the rows of `chunk`, including summary rows."""
        body = self.layout.body
        is_eligible = chunk.has_regular_quotes and not any(line in chunk.lines for line in self._summaries.edge_lines)
        if is_eligible and (batch := read_regular_chunk(chunk.data, chunk.lines, self.dialect, body, self._separator)):
            return batch
        rows = self.dialect.parse_rows(chunk.data.decode(), chunk.lines.start)
        rows, footer = body.split_footer(rows) if chunk.is_tail else (rows, [])
        rows, skipped = body.filter_rows(rows, chunk.lines.start)
        return Batch.from_rows(rows, skipped + footer)


def _check_length(text: str) -> None:
    if len(text) > limits.TEXT_BYTES:
        raise LimitError("tables.limit.row", limit=limits.TEXT_BYTES)


def _find_record_boundary(text: str, limit: int, dialect: Dialect) -> tuple[int, bool]:
    """Return the last record boundary before `limit`, and whether all quotes before it enclose whole cells."""
    end = text.rfind("\n", 0, max(limit, 0)) + 1
    if not end or '"' not in text:
        return end, True
    terminators = re.escape(dialect.delimiter) + r"\n"
    content = r'[^"\n]*+' if dialect.delimiter == WHITESPACE else r'[^"]*+(?:""[^"]*+)*+'
    regular = re.compile(rf'(?:[^"]*+(?<![^{terminators}])"{content}"(?=[{terminators}]))*+[^"]*+')
    if regular.fullmatch(text, 0, end):
        return end, True
    *_, last = dialect.parse_records(text[:end], is_complete=False)
    end = len(text) - len(text.split("\n", last.line - 1)[-1])
    return end, bool(regular.fullmatch(text, 0, end))
