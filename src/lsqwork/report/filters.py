"""Filters applied to a Document before rendering: `--symbols`, `--vectors`, `--only`, `--skip` and `--blanks`."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from lsqwork.document import Block, Chain, Figure, Group, ItemList, Row, Section, walk_document
from lsqwork.errors import InputError
from lsqwork.options import Options
from lsqwork.report.highlights import lift_highlights, map_sides, strip_highlights
from lsqwork.report.symbols import rename_symbols, style_vectors, unstyle_scalar_equation
from lsqwork.terms import Term
lazy from lsqwork.report.blanks import blank_answers

type Blocks = tuple[Block, ...]

_INHERITED_OPTIONS = ("blanks", "symbols", "vectors")  # which can be passed after a handout has been built


def apply_notation(blocks: Blocks, options: Options, is_authored: bool = False) -> Blocks:
    """Apply the symbols and vector style of `options`. Raises InputError for an invalid symbol or a clash.

    Blocks that are `is_authored` keep their symbols, except in their nested reports.
    """

    def prepare_block(block: Block) -> Block:
        if isinstance(block, Chain):
            return replace(block, rows=tuple(map(unstyle_scalar_equation, block.rows)))
        if not isinstance(block, Group) or not block.options:
            return block
        inherited = {name: getattr(block.options, name) or getattr(options, name) for name in _INHERITED_OPTIONS}
        nested_options = replace(block.options, **inherited)
        return replace(block, blocks=apply_notation(block.blocks, nested_options), options=nested_options)

    blocks = _map_blocks(blocks, prepare_block)
    return style_vectors(blocks if is_authored else rename_symbols(blocks, options), options)


def apply_filters(blocks: Blocks, options: Options, is_authored: bool = False) -> Blocks:
    """Select and blank `blocks` as `options` specify. Raises InputError for an unknown id."""
    selected = _select_blocks(blocks, options)
    nested_options = (node.options for node in walk_document(blocks) if isinstance(node, Group) and node.options)
    has_blanks = options.blanks or any(nested.blanks for nested in nested_options)
    return blank_answers(selected, blocks, options, is_authored) if has_blanks else selected


def _select_blocks(blocks: Blocks, options: Options) -> Blocks:
    def filter_block(block: Block) -> Block:
        match block:
            case Group(blocks, options=Options() as nested_options):
                return replace(block, blocks=_select_blocks(blocks, nested_options))
            case Chain(rows):
                return replace(block, rows=tuple(map_sides(row, lift_highlights) for row in rows))
        return block

    if options.only or options.skip:
        ids = dict.fromkeys(
            part.id for part in walk_document(blocks) if isinstance(part, Section | Row | Figure) and part.id
        )
        if unknown := [id for id in (*options.only, *options.skip) if id not in ids]:
            raise InputError("report.error.id", id=unknown[0], known=list(ids))
        blocks = _Selector(options).select_blocks(blocks, not options.only)
    return _map_blocks(blocks, filter_block)


def _map_blocks(blocks: Blocks, function: Callable[[Block], Block]) -> Blocks:
    """Apply `function` to each nested report, and to each block outside them that contains no others."""

    def visit(block: Block) -> Block:
        match block:
            case Section() | Group(options=None):
                return replace(block, blocks=tuple(map(visit, block.blocks)))
            case ItemList(items):
                return replace(block, items=tuple(visit(i) if isinstance(i, Group) else i for i in items))
        return function(block)

    return tuple(map(visit, blocks))


class _Selector(Struct):
    """Applies `--only` and `--skip`. A row whose predecessor is dropped gets a left side, so it remains true."""

    options: Options
    previous: Row | None = None
    head: Term | None = None  # the left side of the chain, if no row of it has been kept and all are equalities
    dropped_signs: str = ""  # the signs of the rows dropped since the last one kept

    def select_blocks(self, blocks: Blocks, is_selected: bool) -> Blocks:
        kept: list[Block] = []
        for block in blocks:
            id = block.id if isinstance(block, Section | Figure) else ""
            keep_block = is_selected or id in self.options.only
            if isinstance(block, Section | Group):
                if id in self.options.skip:
                    for part in walk_document(block):
                        if isinstance(part, Row):
                            self.drop_row(part)
                elif (inner := self.select_blocks(block.blocks, keep_block)) or (keep_block and not block.blocks):
                    kept.append(replace(block, blocks=inner))
            elif isinstance(block, Chain):
                if rows := tuple(row for row in (self.select_row(row, is_selected) for row in block.rows) if row):
                    kept.append(replace(block, rows=rows))
            elif keep_block and id not in self.options.skip:
                kept.append(block)
        return tuple(kept)

    def drop_row(self, row: Row) -> None:
        if row.left is not None:
            self.head, self.dropped_signs = row.left, ""
        self.dropped_signs += row.sign
        self.previous = row

    def select_row(self, row: Row, is_selected: bool) -> Row | None:
        if row.id in self.options.skip or not (is_selected or row.id in self.options.only):
            self.drop_row(row)
            return None
        previous, self.previous = self.previous, row
        dropped_signs, head, self.dropped_signs, self.head = self.dropped_signs, self.head, "", None
        if not dropped_signs or not previous:
            return row
        if row.left is not None or not row.sign:
            return replace(row, arrow="")
        return replace(
            row, left=head if is_selected and set(dropped_signs) == {"="} else strip_highlights(previous.right)
        )
