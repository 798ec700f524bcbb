"""Keep an excerpt of a solution readable when `--only` or `--skip` drops the sections that define its symbols."""

from collections.abc import Sequence

from msgspec.structs import replace

from lsqwork.document import Block, Inline, Row, Section, walk_document
from lsqwork.options import Options
from lsqwork.solutions.builder import build_paragraph, translate
from lsqwork.solutions.display_precision import find_operands
from lsqwork.terms import Term


def restate_symbols(blocks: Sequence[Block], options: Options) -> list[Block]:
    """Start each selected section with the names of the quantities that it takes from the dropped sections."""
    if options.detail == "brief" or not (options.only or options.skip):
        return list(blocks)
    dropped_names: dict[Term, Inline] = {}
    result = list(blocks)
    for index, block in enumerate(blocks):
        if not isinstance(block, Section):
            continue
        rows = [row for row in walk_document(block) if isinstance(row, Row)]
        if block.id in options.skip or (options.only and not {block.id, "data"} & set(options.only)):
            dropped_names |= {row.left: row.reason for row in rows if row.left and row.reason}
            continue
        used_names: dict[Term, Inline] = {}
        for row in rows:
            used_names |= find_operands(row.right, dropped_names)
            if row.left:
                dropped_names.pop(row.left, None)
        if used_names:
            names = [translate("excerpt.name", symbol=symbol, name=name) for symbol, name in used_names.items()]
            legend = build_paragraph(translate("excerpt.legend", names=names))
            result[index] = replace(block, blocks=(legend, *block.blocks))
            dropped_names = {symbol: name for symbol, name in dropped_names.items() if symbol not in used_names}
    return result
