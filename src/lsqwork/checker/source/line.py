"""The record that every source format is read into."""

from msgspec import Struct

from lsqwork.markup.items import ItemKind, NotesItem


class SourceLine(Struct, frozen=True):
    """One line of a sheet, or one row of a display.

    `source` is what the file holds. `texts` is what is checked: usually one string, none for a comment, and one for
    each cell of a table row. A statement that spans several lines belongs to the first. In notes, `item` is what the
    line was read from, and `is_ignored` says that a comment suppresses its verdict.
    """

    number: int
    source: str
    texts: tuple[str, ...] = ()
    comment: str = ""
    item: NotesItem | None = None
    is_ignored: bool = False

    @property
    def is_prose(self) -> bool:
        return self.item is not None and self.item.kind in (ItemKind.PROSE, ItemKind.HEADING)

    @property
    def text(self) -> str:
        return "".join(self.texts)
