"""Numbers theorem-like boxes, and decides which of Quarto's other divs are shown."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct, field

from lsqwork.document import Block, Box, Inline, InlineSequence, Paragraph, Section, Space
from lsqwork.handout.references import References, Target
from lsqwork.i18n import Message

_UNNUMBERED = ("proof", "solution", "remark")


class BoxStart(Struct, frozen=True):
    kind: str
    name: Inline  # with its number


class BoxCounter(Struct):
    references: References
    counts: Counter[Inline] = field(default_factory=Counter)

    def start_box(self, kind: str, label: str, is_numbered: bool = True, name: Inline = "") -> BoxStart:
        """Give the next box its number, and register `label`. `name` replaces the standard word for `kind`."""
        is_numbered = is_numbered and (kind not in _UNNUMBERED or (kind == "remark" and bool(name or label)))
        name = number = name or Message(f"handout.box.{kind}")
        if is_numbered:
            self.counts[name] += 1
            number = str(self.counts[name])
            name = Message("handout.box.numbered", name=name, number=number)
        if label:
            self.references.targets[label] = Target(name, number)
        return BoxStart(kind, name)


def build_box(start: BoxStart, title: Inline, blocks: tuple[Block, ...], is_blank: bool = False) -> Box:
    heading = Message("handout.box.titled", name=start.name, title=title) if title else start.name
    return Box(
        tuple(_flatten_pages(blocks)), kind=start.kind, heading=heading, is_blank=is_blank or start.kind == "solution"
    )


def _flatten_pages(blocks: Sequence[Block]) -> Iterator[Block]:
    """Drop page breaks, which cannot be inside a box, and turn headings into bold lines."""
    for block in blocks:
        if isinstance(block, Section):
            yield Paragraph((InlineSequence((block.title,), "strong"),))
            yield from _flatten_pages(block.blocks)
        elif block != Space():
            yield block


def is_hidden(attributes: str) -> bool:
    """Return whether Quarto would omit a div from a PDF."""
    condition = re.search(r"""(when|unless)-format\s*=\s*["']?(\w+)""", attributes)
    applies = not condition or (condition[2] in ("pdf", "latex", "typst")) == (condition[1] == "when")
    if re.search(r"content-visible\b", attributes):
        return not applies
    return applies and re.search(r"(?:^|\.)(?:content-hidden|hidden|notes)\b", attributes) is not None
