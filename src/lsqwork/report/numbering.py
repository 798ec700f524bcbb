"""Numbers the figures, the results, and the equations that the text references."""

import re
from collections.abc import Iterator
from itertools import count

from lsqwork.document import Block, Chain, Figure, Group, Image, Inline, ItemList, Ref, Row, Section, Tex, walk_document
from lsqwork.errors import InputError
from lsqwork.i18n import Message
from lsqwork.report.filters import Blocks
from lsqwork.report.highlights import strip_highlights
from lsqwork.terms import Relation, Term, get_relations, make_system

type Label = tuple[int, str]  # the identity of the enclosing nested report (0 if none), and an id in it

# Letters and digits only, so that it passes unchanged through text, wording and a user's formulas.
HOST_REFERENCE = re.compile(r"LSQ(equation|figure)(\d+)QSL")


class Numbering:
    def __init__(self, blocks: Blocks, unfiltered: Blocks, uses_host_numbers: bool = False) -> None:
        """With `uses_host_numbers`, a reference is a placeholder that matches HOST_REFERENCE."""
        self.format_reference = _format_placeholder if uses_host_numbers else lambda kind, number: number
        self.numbers: dict[tuple[int, int], str] = {}  # by the identity of a block and the index of a row in it
        self._targets: dict[Label, Inline] = {}
        self._unfiltered = unfiltered
        located_blocks = list(_flatten_blocks(blocks, 0))
        referenced_ids = {part.id for part in walk_document(blocks) if isinstance(part, Ref)}
        equations, figures = count(1), count(1)
        for report_id, block in located_blocks:
            if isinstance(block, Figure | Image) and block.caption:
                self.numbers[id(block), 0] = number = str(next(figures))
                self._targets[report_id, block.id] = Message(
                    "report.figure", number=self.format_reference("figure", number)
                )
            elif isinstance(block, Tex) and block.id:
                self.numbers[id(block), 0] = number = str(next(equations))
                self._targets[report_id, block.id] = f"({self.format_reference('equation', number)})"
            elif isinstance(block, Chain):
                for indices in _group_by_step(block):
                    ids = [block.rows[index].id for index in indices]
                    is_numbered = block.boxed or block.rows[indices[0]].is_numbered
                    if is_numbered or (ids[0] in referenced_ids and (report_id, ids[0]) not in self._targets):
                        self.numbers[id(block), indices[-1]] = number = str(next(equations))
                        for name in ids:
                            self._targets.setdefault(
                                (report_id, name), f"({self.format_reference('equation', number)})"
                            )

    def resolve_reference(self, ref: Ref, report_id: int) -> Inline:
        """Return the text of a reference. One in a handout's own text may point into any nested report."""
        if ref.is_bare:
            match target := self.resolve_reference(Ref(ref.id), report_id):
                case Message(values={"number": str(number)}) | str(number):
                    return number.strip("()")
            return target
        if (report_id, ref.id) in self._targets:
            return self._targets[report_id, ref.id]
        matches = [target for (_, name), target in self._targets.items() if name == ref.id]
        return matches[0] if matches and not report_id else self._describe_omitted(ref.id)

    def _describe_omitted(self, name: str) -> Inline:
        """Return a replacement for a reference whose target was filtered out."""
        equations: list[Relation] = []
        left: Term | None = None
        for part in walk_document(self._unfiltered):
            if isinstance(part, Figure | Image) and part.id == name:
                return Message("report.figure-left-out")
            if isinstance(part, Tex) and part.id == name:
                return part
            if isinstance(part, Row):
                if equations and part.id != name:
                    break
                left = left if part.left is None else part.left
                if part.id == name and left is not None and part.sign:
                    equations[len(equations) - (part.left is None) :] = get_relations(
                        strip_highlights(Relation(left, part.sign, part.right))
                    )
        if not equations:
            raise InputError("report.error.reference", id=name)
        return make_system(equations)


def _format_placeholder(kind: str, number: str) -> str:
    return f"LSQ{kind}{number}QSL"


def _flatten_blocks(blocks: tuple[Block | Inline, ...], report_id: int) -> Iterator[tuple[int, Block | Inline]]:
    for block in blocks:
        if isinstance(block, Section | Group):
            yield from _flatten_blocks(
                block.blocks, id(block) if isinstance(block, Group) and block.options else report_id
            )
        elif isinstance(block, ItemList):
            yield from _flatten_blocks(block.items, report_id)
        else:
            yield report_id, block


def _group_by_step(chain: Chain) -> list[list[int]]:
    """Return the row indices, grouped by step. A boxed chain is one step."""
    steps: list[list[int]] = []
    for index, row in enumerate(chain.rows):
        if index and (chain.boxed or (row.id and row.id == chain.rows[index - 1].id)):
            steps[-1].append(index)
        else:
            steps.append([index])
    return steps
