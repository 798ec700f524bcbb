"""Why a refuted claim may still be what its writer meant. `wrong` needs a closed context or a single edit."""

import re
from collections.abc import Sequence
from contextlib import suppress
from copy import replace

from lsqwork.checker.numeric.rounding import parse_literals
from lsqwork.checker.patterns import get_pattern
from lsqwork.checker.results import Diagnostic, build_undecided
from lsqwork.checker.source import SourceLine
from lsqwork.checker.symbolic.classifier import Classifier
from lsqwork.checker.symbolic.definitions import find_derivatives
from lsqwork.checker.symbolic.diagnosis import Diagnosis, assume_symmetry
from lsqwork.checker.symbolic.environment import Environment, is_confirmed, verify_claim
from lsqwork.checker.symbolic.objective import list_variables
from lsqwork.checker.symbolic.propagation import FalseRelation
from lsqwork.checker.symbolic.random_model import has_arbitrary_moment, has_guessed_independence
from lsqwork.checker.symbolic.roles import Claim, Step
from lsqwork.checker.symbolic.shape_inference import Section, settle_shapes
from lsqwork.notation.frontend import parse_interpretations
from lsqwork.notation.token_tables import FUNCTIONS, KEYWORDS
from lsqwork.terms import (
    ZERO,
    Add,
    Derivative,
    Inverse,
    Relation,
    ShapeError,
    Sum,
    Symbol,
    Term,
    depends_on,
    find_index_dimension,
    get_free_symbols,
    get_relations,
    get_size_symbols,
    split_name,
)
from lsqwork.verification import Context

_WEIGHT_MATRICES = ("W", "Omega", "Sigma")  # which writers seldom trouble to call symmetric
_DIFFERENTIAL = re.compile(r"d[A-Zf] =")  # which was read as a product with d
_LETTER = re.compile(r"(?<![A-Za-z])(?![aI] [a-z]{2})[A-Za-z](?![A-Za-z])")
_UPRIGHT_CALL = re.compile(r"\\(?:mathrm|operatorname|text)\{(\w{2,})\}\s*(?:\\left)?[(\[]")


class Doubts:
    """What one section has left unread or got wrong so far, which decides whether a refuted claim is wrong."""

    def __init__(
        self, section: Section, lines: Sequence[SourceLine], classifier: Classifier, environment: Environment
    ) -> None:
        self.section, self.prose, self.lines = section, section.prose, lines
        self.classifier, self.environment = classifier, environment
        self.restricted_names: set[str] = set()  # letters to which words give a property that is not read
        self.unread_lines: dict[str, int] = {}  # by each name that an undecided line mentions
        self.doubted_names: set[Symbol] = set()  # in notes, defined names that an undecided line may redefine
        self.mistakes: set[str | None] = set()  # a later line with one of these may only repeat it
        self.false_relations: list[FalseRelation] = []
        self.shape_error: tuple[set[Symbol], int] | None = None  # the names and line of the first ill-shaped relation
        self.is_left_verified = False  # the previous step of the chain confirmed the left side of this one

    def note_restrictions(self, texts: Sequence[str]) -> None:
        """Record the letters of each line of a sheet that has a word such as "orthogonal"."""
        for text in () if self.prose else filter(get_pattern("words", "restriction").search, texts):
            if not get_pattern("words", "declaration").match(text):
                self.restricted_names.update(_LETTER.findall(text))

    def note_unread(self, text: str, line_index: int) -> None:
        letters = re.findall(r"\\?[^\W\d_]+", text)
        names = {name for word in letters for name in ([word[1:]] if word[0] == "\\" else [word, *word])}
        self.unread_lines = dict.fromkeys(names, self.lines[line_index].number) | self.unread_lines

    def is_qualified(self, step: Step) -> bool:
        return self.prose is not None and step.line_index in self.prose.qualified_lines | self.prose.inherited_lines

    def find_prose_doubt(self, step: Step) -> Diagnostic | None:
        """Return why the words around a failed step make it undecided, even if a single edit would correct it."""
        if not self.prose:
            names = _list_base_names(step.written) if step.written else set()
            free = (name for name in names if self.section.scope.names.get(name) not in self.environment.definitions)
            is_conditional = get_pattern("words", "condition").search(self.lines[step.line_index].text)
            is_doubtful = is_conditional or not self.restricted_names.isdisjoint(free)
            is_differential = "d" in names and _DIFFERENTIAL.match(step.text)
            return build_undecided("open-context") if is_doubtful or is_differential else None
        if self.is_qualified(step):
            return build_undecided("open-context")
        words = (word for word in _UPRIGHT_CALL.findall(step.text) if word not in (*FUNCTIONS, *KEYWORDS))
        if name := next(
            (w for w in words if self.section.scope.names.get(w) not in self.environment.definitions), None
        ):
            return build_undecided("unexplained", name=name)
        return None

    def find_doubt(
        self, step: Step, claim: Claim, head: Term, context: Context, diagnosis: Diagnosis
    ) -> Diagnostic | None:
        """Return why a refuted claim may still be what its writer meant, or None if it is wrong."""
        environment, relation = self.environment, self.environment.unfold_term(claim.relation)
        is_unambiguous = (
            not step.text or claim.is_at_minimum or (context.hypotheses and re.search(r"[Σ∑]|\\sum", step.text))
        )
        for reading in () if is_unambiguous else parse_interpretations(step.text, self.section.scope)[1:]:
            with suppress(ShapeError):
                if is_confirmed(environment.unfold_term(other := get_relations(settle_shapes(reading))[0]), context):
                    return build_undecided("other-way", reading=other)
        if (has_arbitrary_moment(relation) and not diagnosis.correction) or has_guessed_independence(relation):
            return build_undecided("undeclared-moment")
        is_open = self.is_open(claim.relation)
        has_weights = any(
            s.name in _WEIGHT_MATRICES for s in self.section.inferred_symbols if depends_on(relation, [s])
        )
        symmetric = assume_symmetry(relation) if is_open or has_weights else None
        if symmetric and not verify_claim(symmetric[1], context, may_prove=False).refutation:
            return build_undecided("symmetric", names=symmetric[0])
        has_evidence = self.is_conclusive(diagnosis, claim.relation) or not is_open
        copies_error = any(
            isinstance(f.relation.right, Add) and f.relation.right in relation.walk() for f in self.false_relations
        )
        is_repeated = not self.prose and (copies_error or diagnosis.mistake in self.mistakes)
        if diagnosis.mistake and has_evidence and not is_repeated and not _states_property(relation, self.section):
            return None
        if self.shape_error and self.shape_error[0] & set(list_variables(claim.relation)):
            return build_undecided("after-misfit", line=self.shape_error[1])
        at_minimum = replace(claim, is_at_minimum=True)
        is_identity = claim.objective and not claim.is_at_minimum and not find_derivatives(relation)
        if is_identity and is_confirmed(
            relation, environment.build_context(at_minimum, environment.list_hypotheses(at_minimum))
        ):
            return build_undecided("only-at-minimum")
        if free := self._find_free_symbol(claim, relation, is_anchored=head != claim.relation.left):
            return build_undecided("no-identity", name=free)
        related = (f for f in self.false_relations if depends_on(f.relation, list_variables(relation)))
        if not self.prose and (earlier := next(related, None)):
            return build_undecided("after-wrong", line=earlier.error_line)
        if is_open:
            lines = [self.unread_lines[name] for name in _list_base_names(claim.relation) if name in self.unread_lines]
            return build_undecided("rests-on", line=min(lines)) if lines else build_undecided("open-context")
        return None

    def is_conclusive(self, diagnosis: Diagnosis, relation: Relation) -> bool:
        """Whether `diagnosis` has a single edit for which no unread property of a name could account."""
        is_restricted = self.prose and not self.prose.restricted_names.isdisjoint(_list_base_names(relation))
        if not diagnosis.correction or (is_restricted and diagnosis.mistake != "sign"):
            return False
        # A loss from an earlier section may have been rescaled since.
        is_rescaled = self.prose and self.prose.inherited_lines and "factor_2" in (diagnosis.mistake or "")
        is_doubted = is_rescaled or (self.prose and not self.doubted_names.isdisjoint(get_free_symbols(relation)))
        if is_doubted and not self.environment.is_plain_identity(diagnosis.correction):
            return False
        return not (self.prose and self.is_left_verified and diagnosis.correction.left != relation.left)

    def is_open(self, relation: Relation) -> bool:
        """Whether something that was not understood mentions a name of `relation`."""
        names = _list_base_names(relation) | _list_base_names(self.environment.unfold_term(relation))
        prose = self.prose
        is_declared = all(
            symbol.name in self.section.declared.names or (prose and prose.is_understood and _is_data(symbol))
            for symbol in list_variables(self.environment.unfold_term(relation))
        )
        is_prose_open = prose and (prose.is_open or not is_declared or not names.isdisjoint(prose.unread_lines))
        is_size_guessed = prose and _has_foreign_limit(relation)
        return not names.isdisjoint(self.unread_lines) or bool(is_prose_open or is_size_guessed)

    def _find_free_symbol(self, claim: Claim, relation: Relation, is_anchored: bool) -> Symbol | None:
        """An unconstrained name, in an equation that reads as a condition or as data rather than an identity."""
        left, right = set(list_variables(relation.left)), set(list_variables(relation.right))
        is_anchored |= relation.left != claim.relation.left or any(
            isinstance(part, Derivative | Inverse) for part in relation.left.walk()
        )
        is_value = not right and relation.right != ZERO and bool(parse_literals(relation.right)) and not is_anchored
        loose = (
            left | right if _states_property(relation, self.section) else right - left if is_anchored else right ^ left
        )
        if claim.is_at_minimum:
            is_substitution = (
                isinstance(relation.left, Symbol)
                and not right
                and not self.environment.stationary_derivatives
                and not self.classifier.is_stationary
            )
            known = (
                set(list_variables(self.environment.unfold_term(claim.objective.loss))) if claim.objective else set()
            )
            return (
                next(iter(left), None)
                if is_substitution
                else next((s for s in right - known if claim.objective and not claim.objective.find_unknown(s)), None)
            )
        candidates = (s for s in list_variables(relation) if s in loose and not self.environment.is_constrained(s))
        return next((s for s in candidates if is_value or s.name not in self.section.declared.names), None)


def _is_data(symbol: Symbol) -> bool:
    """Whether `symbol` is a lower-case scalar or column, for which the inferred shape is not in doubt."""
    return symbol.name[0].islower() and symbol.shape.columns == 1


def _has_foreign_limit(term: Term) -> bool:
    """Whether a sum in `term` runs to a size other than the one that was inferred for its arrays."""
    for total in (part for part in term.walk() if isinstance(part, Sum)):
        size = find_index_dimension(total.body, total.index)
        if size and set(get_free_symbols(total.upper)) != set(get_size_symbols(size)):
            return True
    return False


def _list_base_names(term: Term) -> set[str]:
    return {split_name(symbol.name)[0] for symbol in list_variables(term)}


def _states_property(relation: Relation, section: Section) -> bool:
    """`P² = P` and `QᵀQ = I`, of one matrix that nothing declares or defines, describe it."""
    variables = list_variables(relation)
    is_lone_matrix = (
        len(variables) == 1 and 1 not in variables[0].shape and variables[0].name not in section.declared.names
    )
    return is_lone_matrix and min(relation.left.node_count, relation.right.node_count) == 1 and relation.node_count <= 7
