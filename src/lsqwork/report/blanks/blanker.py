"""The first pass of a fill-in copy, which blanks what each row or table computes."""

from msgspec import Struct
from msgspec.structs import replace

from lsqwork.document import Block, Chain, Group, ItemList, Row, Section, Table
from lsqwork.options import Options
from lsqwork.report.blanks.answers import Answers, is_numeric
from lsqwork.report.highlights import lift_highlights, map_sides, strip_highlights
from lsqwork.report.term_printer import Blank
from lsqwork.terms import Add, Highlight, Leaf, Matrix, Mul, Neg, Pow, Relation, Term

type Blocks = tuple[Block, ...]


class Blanker(Struct):
    answers: Answers
    has_computed_number: bool = False  # the numbers that a report states before its first calculation are its data

    def blank_blocks(self, blocks: Blocks, options: Options) -> Blocks:
        return tuple(self.blank_block(block, options) for block in blocks)

    def blank_block(self, block: Block, options: Options) -> Block:
        match block:
            case Group(blocks, options=Options() as nested_options):
                return replace(block, blocks=Blanker(self.answers).blank_blocks(blocks, nested_options))
            case Section() | Group():
                return replace(block, blocks=self.blank_blocks(block.blocks, options))
            case ItemList(items):
                items = tuple(
                    replace(i, blocks=self.blank_blocks(i.blocks, options)) if isinstance(i, Group) else i
                    for i in items
                )
                return replace(block, items=items)
            case Chain(rows, boxed) if options.blanks:
                derived_ids = {row.id for row in rows if row.arrow and row.id}
                blanked = [self.blank_row(row, boxed, bool(row.arrow) or row.id in derived_ids) for row in rows]
                self.record_equations(rows, blanked)
                return replace(block, rows=tuple(blanked))
            case Table(rows=rows, footer=footer, given_column_count=int(given)) if options.blanks:
                blank_cell = Blank("blank", 4 if len(block.header) <= 6 else 2)  # as wide as the page allows
                for cell in (*row[:given] for row in rows):
                    if isinstance(cell, Term):
                        self.answers.add_premise(cell)
                for cell in (*row[given:] for row in (*rows, footer)):
                    if isinstance(cell, Term):
                        self.answers.hide(cell, is_in_table=True)
                self.has_computed_number = True
                *body, last = [
                    (*row[:given], *(cell and blank_cell for cell in row[given:])) for row in (*rows, footer)
                ]
                return replace(block, rows=tuple(body), footer=last)
        return block

    def record_equations(self, rows: tuple[Row, ...], blanked_rows: list[Row]) -> None:
        """Record each blanked right side with its left side, since an answer such as 0 or P is one only there."""
        left = None
        for row, blanked in zip(rows, blanked_rows):
            left = row.left or left
            if left and any(isinstance(part, Blank) for part in blanked.right.walk()):
                right = row.right.right if isinstance(row.right, Relation) else row.right
                self.answers.equations.setdefault(self.answers.get_key(left), set()).add(self.answers.get_key(right))

    def blank_row(self, row: Row, is_result: bool, is_derived: bool) -> Row:
        """Blank the parts of `row` that its author chose or its step changed, or else all that it derives."""
        hide = self.answers.hide
        if row.fill_in_sides:
            left, right = row.fill_in_sides
            row = map_sides(replace(row, left=left or row.left, right=right), lift_highlights)
            return map_sides(row, self.blank_highlights)
        if not is_result and row != map_sides(row, strip_highlights):
            self.answers.add_formula(row.right)
            return map_sides(row, self.blank_highlights)
        if is_derived and not isinstance(row.left, Leaf):
            return map_sides(row, lambda side: side if isinstance(side, Leaf) else hide(side))
        if is_result or is_derived or row.is_answer or (row.sign and row.left is None):
            return replace(row, right=self.blank_sides(row.right, keeps_first=False))
        is_data = not row.reason and not self.has_computed_number
        if isinstance(row.right, Relation):  # formula = numbers = value, of which the formula stays
            return replace(row, right=self.blank_sides(row.right, keeps_first=row.left is not None))
        if row.left and is_numeric(row.right) and not is_data and not _is_premise(row):
            return replace(row, left=self.blank_coefficients(row.left), right=self.blank_sides(row.right, False))
        for side in filter(None, (row.left, row.right)):
            self.answers.add_premise(side)
        return row

    def blank_sides(self, term: Term, keeps_first: bool) -> Term:
        """Blank each side of a relation, except that a first side with symbols or only given matrices may stay."""
        if isinstance(term, Relation):
            return Relation(self.blank_sides(term.left, keeps_first), term.sign, self.blank_sides(term.right, False))
        if not is_numeric(term):
            return term if keeps_first else self.answers.hide(term)
        self.has_computed_number = True
        if isinstance(term, Matrix) or not any(isinstance(part, Matrix) for part in term.walk()):
            return self.answers.hide(term)
        return self.blank_matrices(term)

    def blank_matrices(self, term: Term) -> Term:
        """Blank the operands of a matrix expression, except for the given matrices."""
        if isinstance(term, Matrix):
            return term if self.answers.is_given_matrix(term) else self.answers.hide(term)
        if isinstance(term, Pow) or not any(isinstance(part, Matrix) for part in term.walk()):
            return self.answers.hide(term)
        return term.map(self.blank_matrices)

    def blank_coefficients(self, term: Term) -> Term:
        """Blank the computed numbers on the left side of an equation such as 3a + 7b = 16."""
        if is_numeric(term):
            return self.answers.hide(term)
        return term.map(self.blank_coefficients) if isinstance(term, Add | Neg | Mul) else term

    def blank_highlights(self, term: Term) -> Term:
        match term:
            case Highlight(Neg(body)):
                return Neg(self.answers.hide(body))
            case Highlight():
                return self.answers.hide(term)
            case Add(terms) if all(isinstance(part, Highlight) for part in terms):
                return self.answers.hide(term)
        return term.map(self.blank_highlights)


def _is_premise(row: Row) -> bool:
    """Whether `row` is given, or is an equation of a derivation such as ∂J/∂a = 0, rather than a computed value."""
    return row.is_answer is False or bool(row.id) or row.sign not in "=≈"
