"""A table of named columns, typed on first use and read in blocks of rows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice

import numpy as np
from msgspec import Struct, field

from lsqwork.errors import InputError
from lsqwork.i18n import Message
from lsqwork.tables.batches import Batch, Block, ColumnStyles, convert_batch, convert_batches
from lsqwork.tables.cells import MALFORMED, NUMBER, WORD
from lsqwork.tables.column_conversion import to_cells
from lsqwork.tables.detection.body import SkippedRow
from lsqwork.tables.names import ColumnNames
from lsqwork.tables.number_format import ColumnProfile, ColumnStyle, NumberLocale, infer_style
from lsqwork.tables.rational_column import Lines
from lsqwork.textio import attach_filename

_MAX_LINE_RANGES = 12  # in one note


class Table(Struct, eq=False):
    """The result of `read_table`. For data in memory, line numbers are row numbers from 1.

    Types and number formats are properties of whole columns. A large table is first read with provisional styles,
    which reject any cell that needs more evidence; only then are its columns profiled in a separate pass.
    """

    name: str | None
    _names: ColumnNames
    _sample: Batch  # all rows of a small table; the first rows of a large one
    _batches: Callable[[ColumnStyles], Iterable[Callable[[], Batch]]] | None = None  # loaders, for a large table
    _locale: NumberLocale = field(default_factory=NumberLocale)
    _styles: dict[int, ColumnStyle | None] = {}  # final styles
    _remarks: Sequence[Message] = ()
    _probe: Batch | None = None  # rows from evenly spaced offsets of a large file
    _profiles: dict[int, ColumnProfile] = {}  # of whole columns
    _sample_profiles: dict[int, ColumnProfile] = {}
    _is_numeric: dict[int, bool] = {}
    _skipped: set[SkippedRow] = set()
    _notes: dict[tuple[object, str], Message] = {}  # by column and message key

    def __repr__(self) -> str:
        return f"Table({self.name!r}, columns={self.columns})"

    def __contains__(self, name: str) -> bool:
        return len(self._names.find_matches(name)) == 1

    @property
    def columns(self) -> tuple[str, ...]:
        return self._names.columns

    @property
    def is_large(self) -> bool:
        """Whether the rows are streamed in several blocks instead of kept in memory."""
        return self._batches is not None

    @property
    def variables(self) -> tuple[str, ...]:
        """The columns that have a name and at least one value."""
        return tuple(n for j, n in enumerate(self.columns) if j not in self._names.unnamed and not self._is_empty(j))

    @property
    def notes(self) -> list[Message]:
        """Messages about skipped rows and number formats, for the blocks read so far."""
        notes = list(self._remarks)
        skipped = sorted({*self._sample.skipped, *self._skipped}, key=lambda row: row.line)
        for reason in dict.fromkeys(row.reason for row in skipped):
            rows = [row for row in skipped if row.reason == reason]
            location = self._format_lines([row.line for row in rows])
            notes.append(Message(f"tables.skipped.{reason}", place=location, text=rows[0].text))
        return notes + [self._notes[key] for key in sorted(self._notes, key=str)]

    def create_dropped_note(self, lines: Sequence[int] | Lines) -> Message:
        """Return the message that `lines` were dropped for a missing value."""
        return Message("tables.note.dropped", place=self._format_lines(lines))

    def resolve_column(self, name: str) -> str:
        """Return the column that `name` refers to. Raises InputError unless exactly one matches."""
        return self.columns[self._get_index(name)]

    def get_unit(self, name: str) -> str | None:
        """Return the unit that the header gives the column `name`, if any."""
        return self._names.get_unit(self._get_index(name))

    def is_numeric(self, name: str) -> bool:
        index = self._get_index(name)
        if index in self._styles:
            return self._styles[index] is not None
        if index not in self._is_numeric:
            self._is_numeric[index] = self._infer_is_numeric(index)
        return self._is_numeric[index]

    def read_blocks(
        self, names: Iterable[str], *, text: Collection[str] = (), progress: Callable[[float], object] | None = None
    ) -> Iterator[Block]:
        """Yield the columns `names` in blocks of rows. Raises InputError for an invalid cell in one of them.

        Columns in `text` are read as levels whatever their type. `progress` receives the fraction read.
        """
        with attach_filename(self.name):
            for block in self._read_blocks({name: self._get_index(name) for name in names}, text):
                self._skipped.update(block.skipped)
                for note in block.notes:
                    self._notes.setdefault((note.values["column"], note.key), note)
                yield block
                if progress:
                    progress(block.progress)

    def _read_blocks(self, indices: Mapping[str, int], text: Collection[str]) -> Iterator[Block]:
        def get_styles() -> ColumnStyles:
            return {index: None if name in text else self._get_style(index) for name, index in indices.items()}

        styles, block_count = get_styles(), 0
        if not self._batches:
            yield convert_batch(self._sample, indices, styles)
            return
        try:
            for block in convert_batches(self._batches(styles), indices, styles):
                yield block
                block_count += 1
        except InputError:
            provisional = {j: style for j, style in styles.items() if style and j not in self._styles}
            self._get_profiles(provisional)
            styles = get_styles()
            # The blocks already yielded remain valid unless a decimal separator has changed.
            separators = {j: style.decimal_separator for j, style in styles.items() if style}
            if not provisional or any(s.decimal_separator not in ("", separators[j]) for j, s in provisional.items()):
                for _ in convert_batches(self._batches(styles), indices, styles) if provisional else ():
                    pass  # the final styles locate the first invalid cell
                raise
            yield from islice(convert_batches(self._batches(styles), indices, styles), block_count, None)

    def _get_index(self, name: str) -> int:
        with attach_filename(self.name):
            return self._names.get_index(name)

    def _get_style(self, index: int) -> ColumnStyle | None:
        if index in self._styles:
            return self._styles[index]
        name, all_indices = self.columns[index], range(len(self.columns))
        style = None
        if isinstance(self._sample.get_column(index), np.ndarray):
            style = ColumnStyle(name)
        elif not self.is_numeric(name) and not self._get_profiles([index])[0].is_numeric:
            self._profiles[index].check_levels(name)
        elif index in self._profiles:
            style = infer_style(name, self._profiles[index], lambda: self._get_profiles(all_indices), self._locale)
        else:
            profile = self._get_sample_profile
            return infer_style(
                name, profile(index), lambda: [*map(profile, all_indices)], self._locale, is_complete=False
            )
        self._styles[index] = style
        return style

    def _infer_is_numeric(self, index: int) -> bool:
        if isinstance(self._sample.get_column(index), np.ndarray):
            return True
        if self._probe and not (sample := self._get_sample_profile(index)).is_empty:
            probe = ColumnProfile().update(to_cells(self._probe.get_column(index)), self._probe.lines)
            # A full pass is needed only if the samples mix numbers with text.
            counts = [profile.type_counts for profile in (sample, probe)]
            if all(count[NUMBER] > 10 * (count[WORD] + count[MALFORMED]) for count in counts):
                return True
            if not any(profile.is_numeric or profile.type_counts[NUMBER] for profile in (sample, probe)):
                return False
        return self._get_profiles([index])[0].is_numeric

    def _is_empty(self, index: int) -> bool:
        if isinstance(values := self._sample.get_column(index), np.ndarray) and not np.isnan(values).all():
            return False
        return self._get_sample_profile(index).is_empty and self._get_profiles([index])[0].is_empty

    def _get_sample_profile(self, index: int) -> ColumnProfile:
        if index not in self._sample_profiles:
            cells = to_cells(self._sample.get_column(index))
            self._sample_profiles[index] = ColumnProfile().update(cells, self._sample.lines)
        return self._sample_profiles[index]

    def _get_profiles(self, indices: Collection[int]) -> list[ColumnProfile]:
        """Profile whole columns, in at most one pass over the table."""
        if not self._batches:
            self._profiles |= {index: self._get_sample_profile(index) for index in indices}
        elif profiles := {index: ColumnProfile() for index in indices if index not in self._profiles}:
            with attach_filename(self.name):
                for load in self._batches({}):
                    batch = load()
                    for index, profile in profiles.items():
                        profile.update(to_cells(batch.get_column(index)), batch.lines)
            self._profiles |= profiles
        return [self._profiles[index] for index in indices]

    def _format_lines(self, lines: Sequence[int] | Lines) -> Message:
        """Return a message such as "lines 2, 7–9"."""
        ranges: list[str] = []
        for _, run in islice(groupby(enumerate(lines), lambda pair: pair[1] - pair[0]), _MAX_LINE_RANGES + 1):
            first, *rest = (line for _, line in run)
            ranges.append("…" if len(ranges) == _MAX_LINE_RANGES else f"{first}–{rest[-1]}" if rest else str(first))
        unit = "column" if Message("tables.note.turned") in self._remarks else "line" if self.name else "row"
        return Message(f"tables.place.{unit}{'s' * (len(lines) > 1)}", numbers=", ".join(ranges))
