"""The sections of a derivation and the items in them."""

from msgspec import Struct

from lsqwork.derivation.steps import Calc, Step
from lsqwork.document import Figure, Inline, ItemList, Paragraph


class Statement(Struct, frozen=True):
    """Relations outside a calculation: definitions, hypotheses, or results (boxed)."""

    steps: tuple[Step, ...]
    boxed: bool = False


class Citation(Struct, frozen=True):
    step: Step  # its `reason` is the theorem


type Item = Paragraph | ItemList | Figure | Calc | Statement | Citation


class DerivationSection(Struct):
    id: str
    title: Inline | None
    items: list[Item] = []
    step_count: int = 0

    def allocate_step_id(self) -> str:
        self.step_count += 1
        return f"{self.id}.{self.step_count}"

    def add_statement(self, steps: list[Step], boxed: bool = False) -> None:
        """Append a statement, merging it with a directly preceding one of the same kind."""
        if self.items and isinstance(last := self.items[-1], Statement) and last.boxed == boxed:
            self.items[-1] = Statement((*last.steps, *steps), boxed)
        else:
            self.items.append(Statement(tuple(steps), boxed))
