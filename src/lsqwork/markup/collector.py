"""Collects the items of one document. It holds the state that the LaTeX and Markdown readers share."""

import re
from typing import Any

from lsqwork.markup.displays import GROUP, remove_layout, split_rows
from lsqwork.markup.includes import IncludeLoader
from lsqwork.markup.items import ItemKind, NotesItem
from lsqwork.markup.paths import PathResolver
from lsqwork.markup.source_map import MappedText


class ItemCollector(IncludeLoader):
    def __init__(self, paths: PathResolver | None) -> None:
        super().__init__(paths)
        self.items: list[NotesItem] = []

    def add_item(self, kind: ItemKind, source: MappedText, text: str, **fields: Any) -> None:
        """Append an item at the position of `source`, which is not empty."""
        file = self.sources.find_file(source.offsets[0])
        line, column = file.locate_offset(source.offsets[0])
        last_line, _ = file.locate_offset(max(offset for offset in source.offsets if offset < file.line_offsets[-1]))
        lines = "\n".join(file.lines[line - 1 : last_line])
        self.items.append(NotesItem(kind, text, lines, file.name, line, column, file.cell, **fields))

    def add_text(self, kind: ItemKind, source: MappedText, **fields: Any) -> None:
        """Append an item that has the words of `source`, unless there are none."""
        if (source := source.strip()).text:
            self.add_item(kind, source, join_words(source.text), **fields)

    def add_display(self, display: MappedText, label: str = "") -> None:
        """Append the rows of a display and its comments."""
        start, row_index = len(self.items), 0
        for match in re.finditer(r"\\.|%+(.*)", display.text):
            if match[1]:
                self.add_text(ItemKind.COMMENT, display.get_group(match, 1))
        for row in split_rows(remove_comments(display)):
            if row.is_prose:
                self.add_text(ItemKind.PROSE, row.formula)
            else:
                row_label = row.label or ("" if row_index else label)
                self.add_item(ItemKind.DISPLAY_ROW, row.formula, row.formula.text, label=row_label, row_index=row_index)
                row_index += 1
        self.sort_items(start)

    def sort_items(self, start: int) -> None:
        """Put the items from index `start` in source order, unless some are from an included file."""
        if len({item.file for item in self.items[start:]}) == 1:
            self.items[start:] = sorted(self.items[start:], key=lambda item: (item.line, item.column))


def remove_comments(formula: MappedText) -> MappedText:
    return formula.substitute(r"(?<!(?<!\\)\\)%.*", "")


def format_inline_formula(formula: MappedText) -> MappedText:
    """Return `formula` without layout, between dollar signs. An empty formula stays empty."""
    body = remove_layout(remove_comments(formula)).substitute(rf"\\label{GROUP}|(?<!\\)\$", "").strip()
    return MappedText.join([body.insert_at(0, "$"), body, body.insert_at(-1, "$")]) if body.text else body


def join_words(text: str) -> str:
    """Collapse white space. A line break between two Japanese characters produces no space."""
    return " ".join(re.sub(r"(?<=[\u2e80-\uffef])[ \t]*\n\s*(?=[\u2e80-\uffef])", "", text).split())
