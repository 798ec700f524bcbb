"""Verdicts on the steps of a derivation. `wrong` needs a counterexample, and a closed context or a single edit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import replace
from math import inf

from lsqwork.budget import limit_budget
from lsqwork.checker.conventions import Conventions
from lsqwork.checker.numeric.messages import format_exactly, format_suggestion
from lsqwork.checker.numeric.rounding import list_entries, parse_literals
from lsqwork.checker.parser import Chain, Declaration, Statement
from lsqwork.checker.patterns import get_pattern
from lsqwork.checker.results import (
    GIVEN,
    Diagnostic,
    Evidence,
    Finding,
    LineStatus,
    build_follows,
    build_undecided,
    build_wrong,
)
from lsqwork.checker.source import SourceLine
from lsqwork.checker.symbolic.arithmetic import ArithmeticChecker
from lsqwork.checker.symbolic.classifier import Classifier
from lsqwork.checker.symbolic.definitions import find_derivatives, find_undefined_function
from lsqwork.checker.symbolic.diagnosis import Diagnosis, diagnose_relation
from lsqwork.checker.symbolic.doubts import Doubts
from lsqwork.checker.symbolic.environment import Environment, is_confirmed, verify_claim
from lsqwork.checker.symbolic.objective import list_variables
from lsqwork.checker.symbolic.propagation import FalseRelation, find_source_line, list_rescalings
from lsqwork.checker.symbolic.random_model import has_moment
from lsqwork.checker.symbolic.roles import Assumption, Claim, Definition, Model, StationaryPoint, Step
from lsqwork.checker.symbolic.shape_inference import Section, settle_shapes
from lsqwork.document import Row
from lsqwork.errors import InputError
from lsqwork.i18n import Message
from lsqwork.notation.frontend import parse_interpretations
from lsqwork.numeric import Counterexample
from lsqwork.terms import (
    CONSTANT,
    DOTS,
    ZERO,
    Apply,
    Derivative,
    Element,
    Mul,
    Relation,
    ShapeError,
    Symbol,
    Term,
    Trait,
    get_defined_symbol,
    get_free_indices,
    get_free_symbols,
    make_equation,
    make_product,
)
from lsqwork.verification import Context, Status, Verdict

# Operations for one step of notes, so that it cannot use up the budget of its section. Solving hypotheses is slower.
MAX_STEP_WORK, MAX_IDENTITY_WORK = 150_000, 400_000


class DerivationChecker:
    """Checks the statements of one section in order.

    With `prove`, each claim that the samples confirm is also proved where possible. Without `is_explained`, wrong
    lines of numbers get no message.
    """

    def __init__(
        self,
        section: Section,
        lines: Sequence[SourceLine],
        conventions: Conventions,
        *,
        prove: bool,
        is_explained: bool,
    ) -> None:
        self.section, self.lines, self.prove = section, lines, prove
        self.prose = section.prose
        self.classifier = Classifier(section, conventions)
        self.environment = Environment(self.classifier.inverses, self.classifier.random_model)
        self.arithmetic = ArithmeticChecker(self.environment, is_explained)
        self.doubts = Doubts(section, lines, self.classifier, self.environment)
        self.verified_sides: dict[Term, Term] = {}  # the last side shown to equal each first side
        self.previous_step: Step | None = None  # of the current chain
        self.error_step: Step | None = None  # whose right side has the latest mistake
        self.unused_values: dict[Symbol, int] = {}  # names that were given a bare number, by line index
        self.lines_scanned = self.prose.start_index if self.prose else 0

    def check_statement(self, statement: Statement) -> Iterator[Finding]:
        """Yield a finding for each relation of `statement`."""
        self._read_prose(statement.line_index)
        if isinstance(statement, Declaration):
            error = self.section.errors.get(statement)
            yield Finding(statement.line_index, build_undecided(error) if error else GIVEN)
        elif isinstance(statement, Chain):
            yield from self._check_chain(statement)
        else:
            self.doubts.note_unread(statement.text, statement.line_index)

    def _read_prose(self, line_index: int) -> None:
        texts = [line.source for line in self.lines[self.lines_scanned : line_index + 1]]
        self.doubts.note_restrictions(texts)
        if self.classifier.objective or not self.prose:  # an introduction sets nothing to zero
            self.classifier.is_stationary |= any(map(get_pattern("words", "stationary").search, texts))
        self.lines_scanned = max(self.lines_scanned, line_index + 1)

    def _check_chain(self, chain: Chain) -> Iterator[Finding]:
        steps = self.classifier.classify_chain(chain)
        head = next((step.written.left for step in steps if step.written), ZERO)
        error_line = None  # of an earlier relation of this chain
        for step in steps:
            for builtin in step.builtins:
                self.environment.definitions.define(builtin)
        pending = list(steps)
        while pending:
            count = next((k for k, step in enumerate(pending) if not self._is_arithmetic(step)), len(pending))
            group, pending = pending[: count or 1], pending[count or 1 :]
            numbers = [self.lines[step.line_index].number for step in group]
            claims = [step.role.relation for step in group if isinstance(step.role, Claim)]
            diagnostics = (
                self.arithmetic.check_chain(claims, numbers) if count else [self._check_step(group[0], head, chain)]
            )
            for step, number, diagnostic in zip(group, numbers, diagnostics):
                if count and diagnostic.status is LineStatus.WRONG and self.doubts.is_qualified(step):
                    diagnostic = build_undecided("open-context")
                previous = self.previous_step
                if diagnostic.status is LineStatus.WRONG and previous and previous is self.error_step and not count:
                    yield Finding(previous.line_index, diagnostic)
                    diagnostic = build_follows(self.lines[previous.line_index].number)
                self.previous_step = None if step is steps[-1] else step
                self.doubts.is_left_verified = diagnostic.status is LineStatus.RIGHT and step is not steps[-1]
                if diagnostic.status is LineStatus.RIGHT and error_line is not None:
                    diagnostic = build_follows(error_line)
                    self._note_false(step, head, error_line)
                elif diagnostic.status is LineStatus.UNDECIDED:
                    is_value = step.written and not list_variables(step.written.right)
                    if step is steps[0] and isinstance(head, Symbol | Apply | Element) and not is_value:
                        self.doubts.doubted_names.add(get_free_symbols(head)[0])
                    self.doubts.note_unread(
                        " ".join(symbol.name.partition("_")[0] for symbol in get_free_symbols(step.written))
                        if step.written
                        else step.text,
                        step.line_index,
                    )
                error_line = (
                    number
                    if diagnostic.status is LineStatus.WRONG
                    else diagnostic.source_line
                    if diagnostic.status is LineStatus.FOLLOWS
                    else error_line
                )
                for symbol in (
                    get_free_symbols(step.written.right if isinstance(step.role, Definition) else step.written)
                    if step.written
                    else ()
                ):
                    self.unused_values.pop(symbol, None)
                row = step.written and Row(
                    step.written.left if step is steps[0] else None, step.written.sign, step.written.right
                )
                yield Finding(step.line_index, diagnostic, row if isinstance(row, Row) else None)

    def _is_arithmetic(self, step: Step) -> bool:
        return isinstance(step.role, Claim) and not step.role.defines and self.arithmetic.is_closed(step.role.relation)

    def _check_step(self, step: Step, head: Term, chain: Chain) -> Diagnostic:
        environment = self.environment
        match step.role:
            case ShapeError() as error if step.written:
                return self._explain_shape_error(step, error)
            case InputError() as error:
                return build_undecided(error)
            case Claim() as claim:
                try:
                    has_hypotheses = self.prose and environment.list_hypotheses(claim)
                    with limit_budget(MAX_STEP_WORK if has_hypotheses else MAX_IDENTITY_WORK if self.prose else inf):
                        return self._check_claim(step, claim, head)
                except InputError as error:
                    return build_undecided("misfit" if isinstance(error, ShapeError) else error)
            case Definition(relation):
                name = get_defined_symbol(relation)
                if (
                    self.arithmetic.bind_definition(relation)
                    and not self.prose
                    and not chain.sides[2:]
                    and chain.segment.keyword.name not in ("DEFINE", "ASSUME")
                ):
                    self.unused_values[name] = step.line_index
                if Trait.SIZE not in name.traits:
                    environment.definitions.define(relation)
            case Model(relation):
                environment.models.append(relation)
            case Assumption(relation):
                environment.add_assumption(relation)
            case StationaryPoint(derivative):
                environment.add_stationary_point(derivative)
        return GIVEN

    def _check_claim(self, step: Step, claim: Claim, head: Term) -> Diagnostic:
        environment = self.environment
        if claim.defines:
            environment.definitions.define(make_equation(claim.relation.left, claim.defines))
        if self.prose and self.environment.is_plain_identity(claim.relation):
            is_proved = verify_claim(claim.relation, Context(), self.prove, may_prove=False).status is Status.PROVED
            evidence = Evidence.PROVED if is_proved else Evidence.TESTED
            return Diagnostic(LineStatus.RIGHT, evidence=evidence, claim=(claim.relation, Context()))
        relation = environment.unfold_term(claim.relation)
        if name := find_undefined_function(relation):
            return build_undecided("unexplained", name=name)
        context = environment.build_context(claim, environment.list_hypotheses(claim))
        if self.prose and context.hypotheses and is_confirmed(relation, replace(context, hypotheses=())):
            context = replace(context, hypotheses=())  # which may have no sample
        verdict = verify_claim(relation, context, self.prove, may_prove=not self.prose)
        if verdict.status is Status.UNDECIDED and relation.sign not in "=≈":  # a certificate goes by the written form
            verdict = verify_claim(claim.relation, replace(context, definitions=tuple(environment.definitions)), True)
        if verdict.status is Status.UNDECIDED and context.hypotheses and not self.prose:  # no sample meets them
            identities = (relation, *(r for premise in context.hypotheses for r in list_rescalings(relation, premise)))
            verdict = (
                Verdict(Status.TESTED) if any(is_confirmed(identity, Context()) for identity in identities) else verdict
            )
        if verdict.holds:
            is_news = (
                claim.is_at_minimum and not environment.stationary_derivatives and not environment.solved_equations
            )
            written = relation if has_moment(relation) else claim.relation  # a moment needs its distributions
            verified = written, replace(context, definitions=tuple(environment.definitions))
            environment.accept_claim(claim)
            self.verified_sides |= {head: claim.relation.right} if claim.relation.sign == "=" else {}
            evidence = Evidence.PROVED if verdict.status is Status.PROVED else Evidence.TESTED
            message = Message("marking.at-minimum") if is_news else None
            return Diagnostic(LineStatus.RIGHT, message, evidence=evidence, claim=verified)
        if verdict.error:
            return build_undecided("misfit")
        if not verdict.refutation:
            reason = (
                "dots"
                if DOTS in relation.walk()
                else "constant"
                if CONSTANT in relation.walk()
                else "no-sample"
                if relation.sign in "=≈"
                else "inequality"
            )
            return build_undecided(reason)
        counterexample = verdict.refutation[1]
        if _is_rounded(claim.relation, counterexample, context):
            return Diagnostic(LineStatus.RIGHT, evidence=Evidence.TESTED)
        left = claim.relation.left
        for side in dict.fromkeys([left, self.verified_sides.get(left, left)]):
            restated = replace(claim, relation=claim.relation.replace(left=side))
            if (error_line := find_source_line(restated, self.doubts.false_relations, environment)) is not None:
                self._note_false(step, head, error_line)
                return build_follows(error_line)
        if doubt := self.doubts.find_prose_doubt(step):
            return doubt
        diagnosis = self._diagnose_claim(claim, context, counterexample)
        if doubt := self.doubts.find_doubt(step, claim, head, context, diagnosis):
            return doubt
        self._note_false(step, head, self._locate_error(step, diagnosis))
        self.doubts.mistakes.add(diagnosis.mistake)
        return _explain_refutation(relation, verdict, bool(context.hypotheses), diagnosis)

    def _diagnose_claim(self, claim: Claim, context: Context, counterexample: Counterexample) -> Diagnosis:
        """In the open context of notes only a single edit matters, so no work is spent where there can be none."""
        written, environment = claim.relation, self.environment
        if not (self.prose and self.doubts.is_open(written)):
            return diagnose_relation(written, environment, context, counterexample)
        left, right = (set(list_variables(side)) for side in environment.unfold_term(written).children)
        if left and right - left and not context.hypotheses and not has_moment(written):
            return Diagnosis()  # no edit removes a name
        if not self.doubts.doubted_names.isdisjoint(get_free_symbols(written)):
            is_testable = self.environment.is_self_contained(written)
            if not (is_testable and (refutation := verify_claim(written, Context(), may_prove=False).refutation)):
                return Diagnosis()
            environment, context = Environment((), environment.random_model), Context()
            counterexample = refutation[1]
        return diagnose_relation(written, environment, context, counterexample, needs_correction=True)

    def _locate_error(self, step: Step, diagnosis: Diagnosis) -> int:
        """Return the number of the wrong line. In notes, a mistake on the left of `step` is on the row before it."""
        correction, previous = diagnosis.correction, self.previous_step
        is_left = self.prose and correction and step.written and correction.right == step.written.right
        self.error_step = previous if is_left and previous and not self.doubts.is_qualified(previous) else step
        return self.lines[self.error_step.line_index].number

    def _note_false(self, step: Step, head: Term, error_line: int) -> None:
        if isinstance(step.role, Claim):
            relation = step.role.relation
            if isinstance(head, Mul) and isinstance(head.factors[-1], Derivative):  # (1/2) ∂F/∂b = …
                scale, head = make_product(head.factors[:-1]), head.factors[-1]
                relation = make_equation(head, relation.right / scale)
            self.doubts.false_relations.append(
                FalseRelation(self.environment.unfold_term(relation), self.environment.unfold_term(head), error_line)
            )

    def _explain_shape_error(self, step: Step, error: ShapeError) -> Diagnostic:
        assert step.written
        variables = set(list_variables(step.written))
        if self.doubts.shape_error and self.doubts.shape_error[0] & variables:
            return build_follows(self.doubts.shape_error[1], "rests")
        for reading in parse_interpretations(step.text, self.section.scope)[1:]:
            with suppress(ShapeError):
                return build_undecided("other-way", reading=settle_shapes(reading))
        if name := find_undefined_function(self.environment.unfold_term(step.written)):
            return build_undecided("unexplained", name=name)
        if self.doubts.find_prose_doubt(step):
            return build_undecided("misfit")
        claim = Claim(
            step.written,
            self.classifier.objective,
            is_at_minimum=bool(self.classifier.objective) and not find_derivatives(step.written),
        )
        diagnosis = Diagnosis()
        with suppress(InputError):
            context = self.environment.build_context(claim, self.environment.list_hypotheses(claim))
            diagnosis = diagnose_relation(step.written, self.environment, context, None)
        if not self.doubts.is_conclusive(diagnosis, step.written) and self.doubts.is_open(step.written):
            return build_undecided("misfit")
        self.doubts.shape_error = variables, self._locate_error(step, diagnosis)
        return build_wrong(error.detail, diagnosis.mistake, format_suggestion(diagnosis.correction))


def _is_rounded(relation: Relation, counterexample: Counterexample, context: Context) -> bool:
    """`b = 1.482`, after equations that fix b, is false only by its rounding."""
    literals, values = parse_literals(relation.right, relation.sign == "≈") or [], list_entries(counterexample.left)
    is_precise = (
        context.hypotheses and len(literals) == len(values) and all(x.digit_count > 1 or not x.unit for x in literals)
    )
    return (
        bool(is_precise)
        and relation.sign in "=≈"
        and all(x.is_rounding_of(value) for x, value in zip(literals, values))
    )


def _explain_refutation(relation: Relation, verdict: Verdict, is_conditional: bool, diagnosis: Diagnosis) -> Diagnostic:
    counterexample = verdict.counterexample
    assert counterexample
    shown = (s for s in counterexample.values if Trait.INDEX not in s.traits or s in get_free_indices(relation))
    message = Message(
        f"marking.wrong.{'under-conditions' if is_conditional else 'counterexample'}",
        values=[make_equation(symbol, format_exactly(counterexample.values[symbol])) for symbol in shown],
        left=format_exactly(counterexample.left),
        right=format_exactly(counterexample.right),
    )
    return build_wrong(message, diagnosis.mistake, format_suggestion(diagnosis.correction))
