"""`prove`, and its result."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, Unpack

from lsqwork import limits
from lsqwork.api.derivations import Derived, convert_to_text
from lsqwork.api.option_parsing import ReportKeywords
from lsqwork.budget import limit_budget
from lsqwork.derivation.proof.claims import Proof, ProofOutcome, derive_proof
from lsqwork.derivation.proof.explanation import explain_claim
from lsqwork.document import Block, Chain, Document, Inline, Paragraph, Row, Section
from lsqwork.errors import DerivationError
from lsqwork.i18n import Message
from lsqwork.notation import format_term
from lsqwork.options import Options
from lsqwork.terms import Relation, Trait, get_free_indices, get_relations, make_equation
lazy from lsqwork.checker import CheckedSheet, LineStatus
lazy from lsqwork.checker.conventions import Conventions
lazy from lsqwork.checker.numeric.messages import format_exactly
lazy from lsqwork.checker.symbolic.diagnosis import diagnose_relation
lazy from lsqwork.checker.symbolic.environment import Environment
lazy from lsqwork.checker.symbolic.random_model import RandomModel

_EXIT_STATUS_BY_OUTCOME = frozendict({ProofOutcome.PROVED: 0, ProofOutcome.REFUTED: 1})
_EXIT_UNDECIDED = 3


@dataclass(frozen=True, repr=False)
class Proved(Derived):
    """The result of `prove`: the checked steps of a claim, or why there are none."""

    proof: Proof = field(kw_only=True)

    def __repr__(self) -> str:
        return f"<Proved {self.outcome}, {len(self.steps)} steps>"

    @property
    def outcome(self) -> ProofOutcome:
        """proved, refuted, no-steps (true, but no steps were found) or undecided."""
        return self.proof.outcome

    @property
    def exit_status(self) -> int:
        return _EXIT_STATUS_BY_OUTCOME.get(self.outcome, _EXIT_UNDECIDED)

    @property
    def suggestion(self) -> str | None:
        """A false claim after the single edit that makes it true, if there is one."""
        return format_term(self._correction, "plain") if self._correction else None

    def require_steps(self) -> Self:
        """Return this result if the claim was proved. Otherwise raise DerivationError."""
        if self.outcome is not ProofOutcome.PROVED:
            raise DerivationError(f"proof.outcome.{self.outcome}")
        return self

    @cached_property
    def _correction(self) -> Relation | None:
        d, _, verdict, claim, premise = self.proof
        if not (verdict.refutation and isinstance(claim, Relation)):
            return None
        environment = Environment((), RandomModel(d.scope, Conventions()))
        context = d.context.with_hypotheses(*get_relations(premise) if premise else ())
        return diagnose_relation(claim, environment, context, verdict.refutation[1]).correction

    def _describe_counterexample(self) -> Message | None:
        if not (example := self.proof.verdict.counterexample):
            return None
        free_indices = get_free_indices(self.proof.claim)
        symbols = [s for s in example.values if Trait.INDEX not in s.traits or s in free_indices]
        return Message(
            "marking.wrong.counterexample" if symbols else "proof.values",
            values=[make_equation(symbol, format_exactly(example.values[symbol])) for symbol in symbols],
            left=format_exactly(example.left),
            right=format_exactly(example.right),
        )

    def build_document(self, options: Options) -> Document:
        document = super().build_document(options)
        if self.outcome is ProofOutcome.PROVED:
            return document
        premise, claim = self.proof.premise, self.proof.claim
        rows = [Row(r.left, r.sign, r.right) for r in get_relations(premise or claim)]
        rows += [Row(r.left, r.sign, r.right, arrow="⇒") for r in get_relations(claim) if premise]
        sentences: list[Inline | None] = [
            Message(f"proof.outcome.{self.outcome}"),
            self._describe_counterexample(),
            self._correction and Message("proof.correction", claim=self._correction),
        ]
        blocks = (Chain(tuple(rows)), Paragraph(tuple(filter(None, sentences))))
        section = Section("claim", Message("proof.claim"), self._create_view(options).rename_symbols(blocks))
        return Document(document.title, (*document.blocks[:-1], section))  # the last block counts the steps

    def build_json(self, options: Options) -> dict[str, Any]:
        fields = {"counterexample": self._describe_counterexample(), "suggestion": self.suggestion}
        return super().build_json(options) | fields


def prove(claim: Any, let: str = "", assume: Any = (), **options: Unpack[ReportKeywords]) -> Proved:
    """Return the checked steps from the left side of `claim` to its right side, or a counterexample.

    Args:
        claim: An equation or an inequality, or `A => B` between equations. Text, or a SymPy `Eq`.
        let: Declarations, such as `"A: matrix m x n"`. The shapes of undeclared names are inferred.
        assume: An equation or an inequality that the steps may use, or a list of them.

    Raises:
        InputError: The claim, an assumption, a declaration or an option is invalid.
    """
    (text, *texts), declarations = convert_to_text(claim, assume, let)
    proof = derive_proof(text, declarations, [text for text in texts if text.strip()])
    return Proved(proof.derivation, proof=proof).using(**options)


def explain_skipped_steps(sheet: CheckedSheet) -> list[Block]:
    """Return a derivation for each right line of `sheet` that takes more than one step."""
    blocks: list[Block] = []
    previous = None
    with limit_budget(limits.SHEET_WORK) as budget:
        for line in sheet.lines:
            for row, claim in zip(line.rows, line.claims):
                is_explained = line.status is LineStatus.RIGHT and budget.remaining > 0
                rows = explain_claim(*claim, previous) if claim and is_explained else []
                if sum(bool(step.reason) for step in rows) > 1:
                    blocks += [Paragraph((Message("proof.skipped", line=line.number),)), Chain(tuple(rows))]
                previous = claim[0] if claim else Relation(row.left, row.sign, row.right) if row.left else None
    return blocks
