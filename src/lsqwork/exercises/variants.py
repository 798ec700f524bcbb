"""The types and helpers that all kinds of exercise share."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from lsqwork.document import Block, Chain, Inline, Row, walk_document
from lsqwork.i18n import Message
from lsqwork.notation import format_term
from lsqwork.notation.renaming import Renaming, apply_renaming, resolve_symbols
from lsqwork.options import Options
from lsqwork.terms import Term


def create_message(key: str, /, **values: object) -> Message:
    return Message(f"exercises.{key}", **values)


class Exercise(Struct, frozen=True):
    """The question, key and answers of one variant."""

    question: tuple[Block, ...]
    key: tuple[Block, ...]
    answers: tuple[tuple[Inline, float], ...]  # pairs of a name and a value
    solution: str  # a model answer, in sheet syntax
    entry: dict[str, Any]  # fields of its `manifest.Entry`
    data: str | None = None  # as CSV
    erroneous_sheet: str | None = None  # the derivation of a find-the-mistake exercise
    header_comment: str = ""  # a comment that an answer sheet starts with
    renaming: Renaming = frozendict()  # of `--symbols`; the text fields have it, and blocks get it when rendered

    @property
    def renamed_answers(self) -> tuple[tuple[Inline, float], ...]:
        return apply_renaming(self.answers, self.renaming)


class Variant(Struct, frozen=True):
    """The parameters of one variant. They are cheap to generate; `build_exercise` does the calculation."""

    @abstractmethod
    def build_exercise(self, options: Options) -> Exercise: ...


def resolve_renaming(blocks: Iterable[Block], options: Options) -> Renaming:
    """Return the renaming that `options.symbols` specifies for `blocks`. Raises InputError for a clash."""
    terms = (node for node in walk_document(tuple(blocks)) if isinstance(node, Term))
    return resolve_symbols(options.symbols, terms) if options.symbols else {}


def collect_rows(blocks: Iterable[Block]) -> list[Row]:
    return [row for block in walk_document(tuple(blocks)) if isinstance(block, Chain) for row in block.rows]


def format_row(row: Row, renaming: Renaming = frozendict()) -> str:
    """Return `row` in sheet syntax."""
    row = apply_renaming(row, renaming)
    left = " " if row.left is None else format_term(row.left, "plain")
    return f"{left} {row.sign} {format_term(row.right, 'plain')}".replace("`", "")
