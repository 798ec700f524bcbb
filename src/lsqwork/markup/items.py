"""The items that notes are read into."""

from enum import StrEnum, auto

from msgspec import Struct


class ItemKind(StrEnum):
    """The kind of an item, which determines what its `text` is."""

    DISPLAY_ROW = auto()  # LaTeX without user macros, layout or final punctuation; \quad separates equations
    PROSE = auto()  # plain text in which each formula is $…$ and a dollar sign is \$
    HEADING = auto()  # as for PROSE
    ENVIRONMENT_START = auto()  # the title of a theorem, proof or example, as for PROSE; it may be empty
    ENVIRONMENT_END = auto()  # empty
    COMMENT = auto()  # the text without its delimiters
    SHEET = auto()  # the lines of a {checked} block, with macros expanded and without labels or blanks
    UNREAD_INCLUDE = auto()  # the path of an included file that is missing, outside the root or recursive


class NotesItem(Struct, frozen=True):
    """One item of a document. `line` and `column` count from 1; in a notebook, from the start of the cell."""

    kind: ItemKind
    text: str
    source: str  # the entire source lines that the item spans
    file: str | None
    line: int
    column: int
    cell: int | None = None  # counting every cell of the notebook from 1
    level: int = 0  # of a heading: 1 for `#` and \section, 0 for \chapter
    name: str = ""  # of an environment, without abbreviation: "theorem" for `thm`
    label: str = ""  # of a row
    row_index: int = 0  # of a row in its display
    options: str = ""  # of a sheet: the text after {checked}
