"""Conversion of a derivation to a document: step folding, symbol renaming and change highlighting."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from lsqwork.derivation.builder import Derivation
from lsqwork.derivation.sections import Citation, Item, Statement
from lsqwork.derivation.side_conditions import (
    DivisorRegistry,
    describe_condition,
    find_declared_conditions,
    find_domain_conditions,
    remove_implied_divisors,
)
from lsqwork.derivation.steps import Calc, Step, StepStatus
from lsqwork.document import Block, Chain, Document, Inline, Paragraph, Row, Section
from lsqwork.i18n import Message
from lsqwork.notation import apply_renaming, build_symbol_renaming
from lsqwork.rules.rewriting import Folding
from lsqwork.terms import (
    Add,
    Derivative,
    Highlight,
    Inverse,
    Mul,
    Neg,
    Relation,
    Sum,
    Symbol,
    System,
    Term,
    get_relations,
)


class DerivationView:
    """A view of `derivation` at one level of `detail` and in one `notation` profile."""

    def __init__(self, derivation: Derivation, detail: str = "normal", notation: str | None = None) -> None:
        self.derivation, self.detail = derivation, detail
        self._terms = [*(step.before, step.after) for step in derivation.steps]
        used_symbols = (*term.find_all(Symbol) for term in [*derivation.scope.names.values(), *self._terms])
        self.symbol_map = build_symbol_renaming(notation or derivation.default_notation, derivation.roles, used_symbols)
        self._divisors = DivisorRegistry(derivation.context.definitions)

    def rename_symbols[T](self, value: T) -> T:
        """Return `value`, a term or a structure of terms, with the symbols of the notation profile."""
        return apply_renaming(value, self.symbol_map)

    @cached_property
    def steps(self) -> list[Step]:
        """The displayed steps, after folding."""
        return [*self._get_steps(item) for section in self.derivation.sections for item in section.items]

    @cached_property
    def conditions(self) -> list[Message | Relation]:
        """Every condition that the report depends on, including those that its declarations and formulas imply."""
        context = self.derivation.context
        conditions = [
            *find_declared_conditions(self._terms, context.definitions),
            *find_domain_conditions(self._terms, context.definitions),
            *self._listed_conditions,
            *(describe_condition(term) for term in context.conditions if term not in self.derivation.hidden_divisors),
        ]
        return [condition for index, condition in enumerate(conditions) if condition not in conditions[:index]]

    @cached_property
    def _listed_conditions(self) -> list[Message | Relation]:
        for step in self.steps:
            self._divisors.collect_conditions(Relation(step.before, step.sign, step.after))
        for divisor in self.derivation.hidden_divisors:
            self._divisors.collect_conditions(Inverse(divisor))
        inequalities = list(dict.fromkeys(self.derivation.side_conditions))
        return [*self._describe_divisors(self._divisors.distinct, inequalities), *inequalities]

    def _describe_divisors(self, divisors: list[Term], inequalities: Sequence[Relation]) -> list[Message | Relation]:
        definitions = self.derivation.context.definitions
        return list(map(describe_condition, remove_implied_divisors(divisors, inequalities, definitions)))

    def _get_steps(self, item: Item) -> list[Step]:
        if isinstance(item, Calc):
            return [*([item.opening_step] if item.opening_step else []), *_fold_steps(item.steps, self.detail)]
        if isinstance(item, Citation):
            return [replace(item.step, reason=self._bind_names(item.step.reason))]
        return list(item.steps) if isinstance(item, Statement) else []

    def build_document(self, *appendix: Block) -> Document:
        """Return the document, with the `appendix` blocks before the summary of conditions and step counts."""
        blocks: list[Block] = []
        for section in self.derivation.sections:
            windows = zip([None, *section.items], section.items, [*section.items[1:], None])
            section_blocks = _merge_chains([*self._build_blocks(*window) for window in windows])
            blocks += [Section(section.id, section.title, section_blocks)] if section.title else section_blocks
        counts = Counter(step.status for step in self.steps)
        conditions = self._listed_conditions
        summary = [Message("derivation.conditions", conditions=conditions)] if conditions else []
        summary.append(Message("derivation.tally", **{status: counts[status] for status in StepStatus}))
        title, body, footer = self.rename_symbols((self.derivation.title, tuple(blocks), Paragraph(tuple(summary))))
        return Document(title, (*body, *appendix, footer))

    def _build_blocks(self, previous_item: Item | None, item: Item, next_item: Item | None) -> Iterator[Block]:
        if isinstance(item, Calc):
            previous = previous_item if isinstance(previous_item, Calc) and previous_item.steps else None
            is_continuation = previous is not None and item.start in (previous.term, previous.relation)
            if rows := tuple(_build_rows(item, _fold_steps(item.steps, self.detail), is_continuation)):
                yield Chain(rows)
        elif isinstance(item, Statement):
            following = self._get_steps(next_item)[:1] if isinstance(next_item, Calc) and not item.boxed else []
            repeated = [(step.before, step.after) for step in following]  # the next chain starts with these
            if steps := [step for step in item.steps if (step.before, step.after) not in repeated]:
                yield Chain(tuple(map(_build_statement_row, steps)), item.boxed)
            statement = System(tuple(Relation(step.before, step.sign, step.after) for step in item.steps))
            divisors = self._divisors.collect_conditions(statement) if item.boxed and self._listed_conditions else []
            if conditions := self._describe_divisors(divisors, item.steps[0].context.hypotheses):
                yield Paragraph((Message("derivation.provided", conditions=conditions),))
        elif isinstance(item, Citation):
            yield Paragraph((self._bind_names(item.step.reason), Message("derivation.quoted")))
        else:
            yield Paragraph(tuple(map(self._bind_names, item.parts))) if isinstance(item, Paragraph) else item

    def _bind_names(self, message: Inline) -> Inline:
        """Make every symbol of the derivation available to `message`, including those defined after it."""
        names = self.derivation.scope.names
        return Message(message.key, **{**names, **message.values}) if isinstance(message, Message) else message


def _merge_chains(blocks: Iterable[Block]) -> tuple[Block, ...]:
    """Merge each chain that starts with ⇔ into the preceding chain."""
    merged: list[Block] = []
    for block in blocks:
        if isinstance(block, Chain) and block.rows[0].arrow and isinstance(previous := merged[-1], Chain):
            merged[-1] = Chain(previous.rows + block.rows)
        else:
            merged.append(block)
    return tuple(merged)


def _fold_steps(steps: list[Step], detail: str) -> list[Step]:
    """Merge each minor step into a neighbor at normal detail, and all steps with the same sign at brief detail."""
    groups: list[list[Step]] = []
    for step in steps:
        group = groups[-1] if groups and groups[-1][-1].sign == step.sign and detail != "full" else []
        is_open = group and (group[-1].folding is Folding.INTO_NEXT or all(other.is_minor for other in group))
        if group and (detail == "brief" or is_open or step.folding is Folding.INTO_PREVIOUS):
            group.append(step)
        else:
            groups.append([step])
    return [_merge_steps(group) for group in groups]


def _merge_steps(group: list[Step]) -> Step:
    major = [step for step in group if not step.is_minor] or group[:1]
    rule, reason = ("several", Message("rules.several")) if major[1:] else (major[0].rule, major[0].reason)
    if group[0].folding is Folding.INTO_NEXT and len(major) == 1 and not major[0].is_minor:
        reason = Message("rules.joined", reason=reason, first=group[0].reason)
    status = StepStatus.PROVED if all(step.status is StepStatus.PROVED for step in group) else StepStatus.TESTED
    return replace(group[-1], rule=rule, reason=reason, before=group[0].before, status=status)


def _build_statement_row(step: Step) -> Row:
    reason = step.reason if step.rule == "assume" else None
    return Row(step.before, step.sign, step.after, reason, id=step.id, is_answer=step.rule == "conclude")


def _build_rows(calc: Calc, steps: list[Step], is_continuation: bool) -> Iterator[Row]:
    """Yield the rows of `calc`. A continuation does not repeat the last equation of the preceding chain."""
    if not get_relations(calc.start):
        for i, step in enumerate(steps):
            right = _highlight_changes(step.before, step.after)
            yield Row(None if i else calc.start, step.sign, right, step.reason, id=step.id)
        return
    opening = calc.opening_step
    reason, step_id = (opening.reason, opening.id) if opening else (None, "")
    for i, line in enumerate(get_relations(calc.start) if opening or (steps and not is_continuation) else ()):
        yield Row(line.left, line.sign, line.right, None if i else reason, id=step_id)
    for step in steps:
        for i, line in enumerate(get_relations(step.after)):
            yield Row(line.left, line.sign, line.right, None if i else step.reason, "" if i else step.sign, step.id)


def _highlight_changes(before: Term, after: Term, is_nested: bool = False) -> Term:
    """Return `after` with the subterms that differ from `before` highlighted, unless the entire term differs."""
    if before == after:
        return after
    old, new = before.children, after.children
    if isinstance(after, Add) and isinstance(before, Add) and 0 < len(set(new) - set(old)) < len(new):
        return after.map(lambda child: child if child in old else Highlight(child))
    changed = [(a, b) for a, b in zip(old, new) if a != b]
    has_one_change = type(after) is type(before) and len(old) == len(new) and len(changed) == 1
    if has_one_change and isinstance(after, Neg | Sum | Mul | Derivative) and not isinstance(changed[0][1], Symbol):
        old_child, new_child = changed[0]
        inner = _highlight_changes(old_child, new_child, is_nested or isinstance(after, Mul | Derivative))
        old_children = iter(old)
        return after.map(lambda child: child if child == next(old_children) else inner)
    return Highlight(after) if is_nested else after
