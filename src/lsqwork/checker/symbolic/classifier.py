"""What each relation of a derivation does: define, assume or claim. This pass never sees whether a claim is true."""

from collections.abc import Iterator
from copy import replace

from lsqwork.checker.conventions import UNCOMMON, Conventions, Option
from lsqwork.checker.numeric.expressions import find_shape
from lsqwork.checker.parser import Chain
from lsqwork.checker.segmenter import Keyword
from lsqwork.checker.symbolic.builtins import get_label_id
from lsqwork.checker.symbolic.definition_classifier import COEFFICIENT_LETTER, DefinitionClassifier
from lsqwork.checker.symbolic.definitions import find_derivatives, list_derivative_variables
from lsqwork.checker.symbolic.objective import Objective, find_unknowns, find_usual_objective, list_variables
from lsqwork.checker.symbolic.random_model import has_moment
from lsqwork.checker.symbolic.roles import Assumption, Claim, Definition, Remark, Role, StationaryPoint, Step
from lsqwork.checker.symbolic.shape_inference import (
    Section,
    is_line_model,
    list_relation_texts,
    settle_shapes,
    transpose_gradients,
    transposes_scalar,
)
from lsqwork.errors import InputError
from lsqwork.i18n import Message
from lsqwork.notation import parse
from lsqwork.terms import (
    TWO,
    ZERO,
    Apply,
    Call,
    Derivative,
    Distribution,
    Inverse,
    Moment,
    Mul,
    Pow,
    Relation,
    ShapeError,
    Symbol,
    Term,
    Transpose,
    compute_degree,
    depends_on,
    get_defined_symbol,
    get_free_symbols,
    get_relations,
    is_scalar,
    make_equation,
    split_name,
)


class Classifier(DefinitionClassifier):
    """Classifies the chains of one section in order."""

    def __init__(self, section: Section, conventions: Conventions) -> None:
        super().__init__(section, conventions)
        parsed = [
            r
            for s in section.statements
            if isinstance(s, Chain)
            for r in self._parse_chain(s)
            if isinstance(r, Relation)
        ]
        self.derivatives = [derivative for relation in parsed for derivative in find_derivatives(relation)]
        self.inverses = list(
            dict.fromkeys(p.body for r in parsed for p in r.walk() if isinstance(p, Inverse) and find_shape(p))
        )

    def _parse_chain(self, chain: Chain) -> Iterator[Relation | Distribution | InputError]:
        for text in list_relation_texts(chain):
            try:
                term = parse(text, self.section.scope)
                yield term if isinstance(term, Relation | Distribution) else InputError("marking.undecided.several")
            except InputError as error:
                yield error

    def classify_chain(self, chain: Chain) -> list[Step]:
        """Return a step for each relation of `chain`."""
        self.conventions.line_index = chain.line_index
        is_remark = not self.section.prose and is_line_model(chain, self.section.statements)
        steps: list[Step] = []
        head = None
        for side, text, written in zip(chain.sides[1:], list_relation_texts(chain), self._parse_chain(chain)):
            if isinstance(written, InputError):
                steps.append(Step(text, side.line_index, None, Remark() if is_remark else written))
                continue
            if isinstance(written, Distribution):
                steps += self._classify_distribution(text, side.line_index, written)
                continue
            if self.section.prose and transposes_scalar(written):
                steps.append(Step(text, side.line_index, written, InputError("marking.undecided.misfit")))
                continue
            builtin_count = len(self.builtins)
            role: Role | InputError
            try:
                relation = written if is_remark else self._settle_relation(written)
                head = head or relation.left
                role = Remark() if is_remark else self._classify_relation(chain, relation, head, is_first=not steps)
                if (
                    steps
                    and isinstance(role, Claim)
                    and isinstance(previous := steps[-1].role, Claim)
                    and previous.is_at_minimum
                ):
                    role = replace(role, objective=previous.objective, is_at_minimum=True)
            except ShapeError as error:
                role = error
            steps.append(Step(text, side.line_index, written, role, tuple(self.builtins[builtin_count:])))
        return self._define_explicitly(steps) if self.section.prose else steps

    def _define_explicitly(self, steps: list[Step]) -> list[Step]:
        """In `Q = Σeᵢ² = Σ(yᵢ − a − bxᵢ)²`, where nothing defines e, the last side is the definition of Q."""
        if not isinstance(first := steps[0].role, Definition):
            return steps
        definition = first.relation
        for relation in (step.role.relation for step in steps[1:] if isinstance(step.role, Claim)):
            old, new = (set(list_variables(self._unfold_term(side))) for side in (definition.right, relation.right))
            is_substitution = relation.sign == "=" and old - new and new - old and len(new) >= len(old)
            if is_substitution and get_defined_symbol(definition) not in list_variables(relation.right):
                definition = definition.replace(right=relation.right)
        if definition is first.relation:
            return steps
        return [replace(steps[0], role=self._classify_definition(definition, Keyword.DEFINE)), *steps[1:]]

    def _classify_distribution(self, text: str, line_index: int, distribution: Distribution) -> Iterator[Step]:
        """The distribution of a name that depends on random ones is a claim about its mean and its variance."""
        variable, builtin_count = distribution.variable, len(self.builtins)
        if not (
            variable in self.definitions
            or self.random_model.is_modelled(variable)
            or split_name(variable.name)[1] == "hat"
        ):
            self.random_model.declare_distribution(distribution)
            yield Step(text, line_index, None, Remark())
            return
        self._recall_builtins(distribution)
        for moment, value in (
            (Moment("E", variable, ()), distribution.mean),
            (Moment("Var", variable, ()), distribution.covariance),
        ):
            relation = make_equation(moment, value)
            yield Step("", line_index, relation, Claim(relation), tuple(self.builtins[builtin_count:]))

    def _settle_relation(self, written: Relation) -> Relation:
        if any(not is_scalar(derivative.variable) for derivative in find_derivatives(written)):
            options = [Option(False), Option(True, Message("marking.convention.row-gradients"), UNCOMMON)]
            if self.conventions.choose("layout", options):
                return get_relations(settle_shapes(transpose_gradients(written)))[0]
        return get_relations(settle_shapes(written))[0]

    def _classify_relation(self, chain: Chain, relation: Relation, head: Term, is_first: bool) -> Role:
        keyword = chain.segment.keyword if is_first or chain.segment.keyword is Keyword.ASSUME else Keyword.NONE
        label = f"`{chain.segment.label}`"
        is_letter = isinstance(relation.left, Symbol) and COEFFICIENT_LETTER.fullmatch(relation.left.name)
        if is_first and is_letter and not self.objective and self.statistics.is_builtin(label):
            self._recall_builtins(relation.right)
            usual = self._find_usual_formula(relation) if get_label_id(label) == "intercept" else None
            return usual or self._claim_formula(relation, self.statistics.build_formula(label))
        if is_first and keyword is Keyword.NONE and (variance := self._restate_as_variance(relation)):
            return Claim(variance)
        is_free = not any(
            s in self.definitions or split_name(s.name)[1] == "hat" for s in list_variables(relation.left)
        )
        if is_first and is_free and self.random_model.declare_moment(relation):
            return Remark()
        definition = self._find_definition(relation, keyword) if is_first else None
        self._recall_builtins(relation.right if definition else relation)
        if relation.sign == "=" and relation.right == ZERO and self._is_loss_derivative(head):
            self._note_objective(find_derivatives(head)[0])
            return StationaryPoint(head)
        if self.section.prose and relation == make_equation(relation.left, ZERO) and self._is_unread_derivative(head):
            self.is_stationary = True
            if find_derivatives(relation):
                return Remark()
            self.assumed.update(list_variables(relation))
            return StationaryPoint(relation.left)
        if definition:
            return self._classify_definition(definition, keyword)
        is_open_letter = is_first and is_letter and relation.left not in self.definitions and not self.objective
        if is_open_letter and keyword is Keyword.NONE and (usual := self._find_usual_formula(relation)):
            return usual  # "substitute b = Sxy/Sxx", after lines that hold for every b
        if self.section.prose and keyword is Keyword.DEFINE and depends_on(relation.right, list_variables(head)[:1]):
            return Remark()  # the update θ := θ − α∇J
        if keyword in (Keyword.ASSUME, Keyword.DEFINE):
            self.assumed.update(list_variables(self._unfold_term(relation)))
            return Assumption(relation)
        if is_first and _is_overdetermined_system(relation):
            return Remark()
        if (
            relation.sign == ">"
            and relation.right == ZERO
            and (len(find_derivatives(head)) > 1 or head in self.definitions)
        ):
            relation = relation.replace(sign="≥")  # this is meant for data that is not degenerate
        claim = self._classify_claim(relation, head, is_first)
        self.constrained.update(list_variables(relation))
        return claim

    def _restate_as_variance(self, relation: Relation) -> Relation | None:
        """On a sheet with one σ, an equation for the σ_b of an estimate b is a claim about Var(b)."""
        is_squared = isinstance(relation.left, Pow) and relation.left.exponent == TWO
        name, names = relation.left.children[0] if is_squared else relation.left, self.section.scope.names
        if self.section.prose or not isinstance(name, Symbol) or relation.sign != "=":
            return None
        estimate, sigma = names.get(name.name.removeprefix("sigma_")), names.get("sigma")
        if estimate not in self.definitions or not sigma or not depends_on(relation.right, [sigma]):
            return None
        if not (estimate and is_scalar(estimate) and is_scalar(sigma)):
            return None
        self._recall_builtins(relation.right)
        self._define_builtin(name, relation.right if not is_squared else Call("sqrt", relation.right))
        return make_equation(Moment("Var", estimate, ()), relation.right if is_squared else relation.right**2)

    def _is_loss_derivative(self, term: Term) -> bool:
        """Whether `term` is a multiple of the derivative of something that can have a minimum."""
        while isinstance(term, Transpose) or (
            isinstance(term, Mul) and not any(map(list_variables, term.factors[:-1]))
        ):
            term = term.children[-1]
        if not isinstance(term, Derivative):
            return False
        is_named = isinstance(term.body, Symbol | Apply) and get_free_symbols(term.body)[0] not in self.definitions
        return not is_named and compute_degree(self._unfold_term(term.body), list_variables(term.variable)[:1]) >= 2

    def _is_unread_derivative(self, term: Term) -> bool:
        """Whether `term` is a derivative of something that does not have its variable as read, as in ∂Q(β̂)/∂β."""
        if not isinstance(term, Derivative):
            return False
        body = self._unfold_term(term.body)
        return isinstance(body, Apply) or not depends_on(body, list_variables(term.variable)[:1])

    def _note_objective(self, derivative: Derivative) -> None:
        loss = self._unfold_term(derivative.body)
        if not self.objective or self.objective.loss != loss:
            self.objective = Objective(loss, find_unknowns(loss, list_variables(derivative.variable)[:1]))
        self.is_objective_stated = True

    def _classify_claim(self, relation: Relation, head: Term, is_first: bool) -> Claim:
        """The unstated minimum applies to an estimate, or where one side is a bare unknown or free of unknowns."""
        unfolded = get_relations(self._unfold_term(relation))[0]
        objective = self.objective
        for form in (unfolded, relation) if is_first else ():
            if not objective and self.assumed.isdisjoint(list_variables(form)):
                objective = find_usual_objective(form, self.statistics, self.conventions)
        if find_derivatives(head) and relation.right != ZERO:
            return Claim(relation, objective, variables=tuple(list_derivative_variables(head)))
        if not objective or any(find_derivatives(term) or has_moment(term) for term in (head, relation)):
            return Claim(relation, objective)
        left, right = (
            [s for s in list_variables(side) if objective.find_unknown(s)] for side in (unfolded.left, unfolded.right)
        )
        is_bare = any(
            isinstance(side, Symbol) and objective.find_unknown(side) for side in (unfolded.left, unfolded.right)
        )
        is_minimum = isinstance(relation.left, Symbol) and get_label_id(relation.left.name) == "loss"
        is_loss_chain = self._unfold_term(head) == objective.loss and not is_minimum
        has_estimate = any(split_name(s.name)[1] or s not in objective.unknowns for s in (*left, *right))
        has_form = (
            relation.sign == "="
            and (is_bare or bool(left) != bool(right))
            and is_first
            and not (is_loss_chain and right)
        )
        is_applicable = self.is_objective_stated or objective is not self.objective
        is_at_minimum = has_estimate or (
            is_applicable and (has_form or (self.is_stationary and not is_loss_chain and bool(left or right)))
        )
        return Claim(relation, objective if is_applicable or is_at_minimum else None, is_at_minimum)


def _is_overdetermined_system(relation: Relation) -> bool:
    match relation:
        case Relation(Mul((Symbol("A" | "X" | "Phi") as design, Symbol())), "=" | "≈", Symbol("b" | "y" | "t")):
            return 1 not in design.shape
    return False
