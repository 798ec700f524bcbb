"""The relations of a derivation that are about numbers alone, such as AᵀA = [[3, 3], [3, 5]] after A = […]."""

from collections.abc import Sequence
from contextlib import suppress

from lsqwork.checker.numeric.chains import ChainChecker, Operand
from lsqwork.checker.numeric.messages import explain_link
from lsqwork.checker.numeric.values import Values
from lsqwork.checker.numeric.verdicts import to_diagnostic
from lsqwork.checker.results import Diagnostic, LineStatus, build_undecided
from lsqwork.checker.symbolic.definitions import find_derivatives, unfold_fully
from lsqwork.checker.symbolic.environment import Environment
from lsqwork.numeric import Undefined
from lsqwork.terms import DOTS, Relation, Symbol, Term, get_free_symbols


class ArithmeticChecker:
    """Checks numbers with the rounding and follow-through of work on data. Names that are given values are the data."""

    def __init__(self, environment: Environment, is_explained: bool) -> None:
        self.environment, self.is_explained = environment, is_explained
        self.chains = ChainChecker(Values())

    def bind_definition(self, definition: Relation) -> bool:
        """Treat the defined name as data if its definition is in numbers alone, and return whether it is."""
        with suppress(Undefined):
            if isinstance(definition.left, Symbol) and not get_free_symbols(definition.right):
                self.chains.values.bind(definition.left, self.chains.values.evaluate(definition.right))
                return True
        return False

    def _unfold_term(self, term: Term) -> Term:
        given = self.chains.values.true
        return unfold_fully(
            term, [d for d in self.environment.definitions if getattr(d.left, "name", None) not in given]
        )

    def is_closed(self, relation: Relation) -> bool:
        term = self._unfold_term(relation)
        return not find_derivatives(term) and all(
            symbol.name in self.chains.values.true for symbol in get_free_symbols(term)
        )

    def check_chain(self, relations: Sequence[Relation], line_numbers: Sequence[int]) -> list[Diagnostic]:
        """Return a verdict on each of some consecutive relations, for which `is_closed` holds."""
        operands = [Operand(self._unfold_term(relations[0].left), relations[0].left, "=", line_numbers[0])]
        operands += [
            Operand(self._unfold_term(r.right), r.right, r.sign, number) for r, number in zip(relations, line_numbers)
        ]
        try:
            links = self.chains.check_chain(operands)
        except Undefined:
            return [build_undecided("dots" if any(DOTS in r.walk() for r in relations) else "undefined")] * len(
                relations
            )
        diagnostics = [
            to_diagnostic(link)
            if link.holds
            else explain_link(self.chains, operands[: index + 2], links[:index], None)
            if self.is_explained
            else Diagnostic(LineStatus.WRONG)
            for index, link in enumerate(links)
        ]
        self.chains.record_chain(operands, links)
        return diagnostics
