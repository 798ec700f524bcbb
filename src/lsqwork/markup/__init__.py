"""Reads lecture notes in LaTeX, Markdown and notebooks. The checker and handouts share it."""

from lsqwork.markup.items import ItemKind, NotesItem
from lsqwork.markup.reader import KINDS_BY_SUFFIX, read_notes

__all__ = ["KINDS_BY_SUFFIX", "ItemKind", "NotesItem", "read_notes"]
