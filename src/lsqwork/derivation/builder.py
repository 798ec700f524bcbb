"""The builder interface that lessons use to record a derivation."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

from msgspec.structs import replace

from lsqwork import quantities
from lsqwork.derivation.definitions import declare_defined_symbol, parse_defined_name
from lsqwork.derivation.sections import Citation, DerivationSection, Item, Statement
from lsqwork.derivation.steps import Calc, Step, StepStatus
from lsqwork.document import Inline, Paragraph
from lsqwork.errors import DerivationError, UndecidedError
from lsqwork.i18n import Message, has_wording
from lsqwork.notation import Scope, format_term, parse_with_inference
from lsqwork.notation.shape_inference import resolve_identity_sizes
from lsqwork.rules.rewriting import Rule
from lsqwork.terms import (
    DOTS,
    Call,
    Identity,
    Pow,
    Relation,
    Shape,
    Symbol,
    Term,
    UnknownDimension,
    add_accent,
    get_defined_symbol,
    get_free_symbols,
    get_relations,
    make_equation,
    substitute,
    unfold_definitions,
)
from lsqwork.verification import Context, Status, verify_step


class Outcome(StrEnum):
    """The result of a minimization. docs/derive.md defines each value."""

    UNIQUE = "unique"
    MANY = "many"
    NONE = "none"
    DEPENDS = "depends"
    INFEASIBLE = "infeasible"
    NO_CLOSED_FORM = "no-closed-form"


class Derivation:
    """Records premises and rule applications. Every later line is computed and then verified.

    A term parameter also accepts text in any notation. Messages are looked up in the wording under `namespace`,
    then under `derivation`. A step that is false or undecided raises DerivationError.
    """

    def __init__(self, namespace: str = "derivation", title: Inline | None = None) -> None:
        self.namespace = namespace
        self.title = title or Message(f"{namespace}.title")
        self.scope = Scope()
        self.context = Context()
        self.definitions: list[Relation] = []
        self.sections = [DerivationSection("opening", None)]
        self.results: dict[str, Term] = {}
        self.side_conditions: list[Relation] = []  # in addition to those of denominators and inverses
        self.hidden_divisors: list[Term] = []  # that a solution depends on although it does not contain them
        self.unknowns: list[Symbol] = []
        self.roles: dict[str, Symbol] = {}
        self.default_notation: str | None = None  # the profile that applies without `--notation`
        self.outcome: Outcome | None = None

    # Symbols

    def __call__(self, text: str | Term) -> Term:
        """Parse `text` in the current scope. A term is returned unchanged."""
        return text if isinstance(text, Term) else parse_with_inference(text, self.scope).term

    def parse_symbol(self, name: str | Term) -> Symbol:
        """Parse `name`. Raise DerivationError if it is not a single symbol."""
        if not isinstance(term := self(name), Symbol):
            raise DerivationError("derivation.error.name", term=format_term(term))
        return term

    def let(self, declarations: str, **roles: str) -> None:
        """Declare symbols and distributions. `roles`, such as `design="A"`, are those that `--notation` renames."""
        self.scope = self.scope.declare(declarations)
        self.context = replace(self.context, distributions=self.scope.distributions)
        self.roles |= {role: self.parse_symbol(name) for role, name in roles.items()}

    def vary(self, *unknowns: str | Term) -> list[Symbol]:
        """Declare and return the unknowns: hypotheses are solved for them, and `const` does not depend on them."""
        self.unknowns = variables = [self.parse_symbol(unknown) for unknown in unknowns]
        estimates = (add_accent(symbol, "hat") for symbol in variables)
        self.context = replace(self.context, unknowns=(*variables, *estimates))
        return variables

    # Text

    @contextmanager
    def section(self, id: str, title: Inline | None = None) -> Iterator[None]:
        """Open a section. Without `title`, its title and text come from the wording. Its hypotheses end with it."""
        self.sections.append(DerivationSection(id, title or self.get_message(f"{id}.title")))
        if not title and self._find_wording_key(f"{id}.text"):
            self.say("text")
        hypotheses = self.context.hypotheses
        yield
        self.context = replace(self.context, hypotheses=hypotheses)

    def _find_wording_key(self, key: str) -> str | None:
        return next(filter(has_wording, (f"{self.namespace}.{key}", f"derivation.{key}")), None)

    def get_message(self, key: str, /, **values: object) -> Message:
        """Return the message for `key`. Raise DerivationError if the wording has no such key."""
        if not (full_key := self._find_wording_key(key)):
            raise DerivationError("derivation.error.wording", key=f"{self.namespace}.{key}")
        return Message(full_key, **values)

    def say(self, key: str, /, **values: object) -> None:
        """Add the paragraph `key` from the wording of the current section."""
        self.write(self.get_message(f"{self.sections[-1].id}.{key}", **values))

    def write(self, *fragments: Inline) -> None:
        """Add a paragraph of literal text and terms."""
        self.add_item(Paragraph(fragments))

    def add_item(self, item: Item) -> None:
        """Append `item` to the current section."""
        self.sections[-1].items.append(item)

    # Premises

    def define(
        self, name: str | Term, meaning: str | Term, shape: Shape | None = None, boxed: bool = False
    ) -> Relation:
        """Define `name` (`D`, `e_i`, `s_x^2`) and return the equation. Pass `shape` if the indices do not imply it."""
        left, right = name if isinstance(name, Term) else parse_defined_name(name, self.scope), self(meaning)
        symbol = declare_defined_symbol(left, right, self.context, shape)
        displayed = make_equation(substitute(left, {get_defined_symbol(make_equation(left, right)): symbol}), right)
        resolved = make_equation(symbol, Call("sqrt", right)) if isinstance(left, Pow) else displayed
        self.scope = self.scope.with_symbols(symbol)
        self.context = replace(self.context, definitions=(*self.context.definitions, resolved))
        self.definitions.append(displayed)
        self.sections[-1].add_statement([self._make_statement_step("define", displayed)], boxed)
        return displayed

    def assume(self, *hypotheses: str | Term, shown: bool = True) -> list[Relation]:
        """Assume `hypotheses` until the section ends, and return them. They are displayed if `shown` is true."""
        assumed = [*get_relations(self(hypothesis)) for hypothesis in hypotheses]
        self.context = self.context.with_hypotheses(*assumed)
        if shown:
            steps = [self._make_statement_step("assume", relation) for relation in assumed]
            self.sections[-1].add_statement(steps)
        return assumed

    @contextmanager
    def assuming(self, *hypotheses: str | Term) -> Iterator[list[Relation]]:
        """Assume `hypotheses` within a `with` block, without displaying them."""
        outer_hypotheses = self.context.hypotheses
        yield self.assume(*hypotheses, shown=False)
        self.context = replace(self.context, hypotheses=outer_hypotheses)

    def require(self, term: str | Term) -> None:
        """Assume from now on that the scalar `term` is nonzero, or that the matrix `term` is invertible."""
        self.context = replace(self.context, conditions=(*self.context.conditions, self(term)))

    def quote(self, key: str, /, **values: object) -> None:
        """Cite the theorem `key` from the wording of the current section."""
        self.cite(self.get_message(f"{self.sections[-1].id}.{key}", **values))

    def cite(self, theorem: Inline) -> None:
        """Add `theorem` without verification. The report marks it as quoted."""
        self.add_item(Citation(self._make_step("cite", theorem, DOTS, "", DOTS, StepStatus.CITED)))

    # Verified steps

    def calc(self, start: str | Term, because: str | None = None) -> Calc:
        """Start a chain of equal expressions or equivalent equations. `because` is the reason key for `start`."""
        self.add_item(calc := Calc(self(start), self._verify_rewrite))
        if because:
            reason = Message(f"rules.{because}")
            calc.opening_step = self._make_step(because, reason, calc.start, "⇔", calc.start, StepStatus.DEFINED)
        return calc

    def conclude(self, *claims: str | Term | Calc, boxed: bool = True) -> None:
        """Verify `claims` under the current hypotheses and display them as results."""
        for claim in claims:
            context = self.context
            if isinstance(claim, Calc) and claim.steps and claim.steps[-1].sign == "≥":
                verified = make_equation(claim.start, claim.steps[-1].before)
                context = context.with_hypotheses(verified)
            for relation in get_relations(claim.relation if isinstance(claim, Calc) else self(claim)):
                status = _require_valid_step(relation.left, relation.sign, relation.right, context)
                step = self._make_statement_step("conclude", relation, status)
                self.sections[-1].add_statement([replace(step, context=context)], boxed)

    def result(self, name: str, value: Term, quantity: str | None = None, **aliases: str | Term) -> None:
        """Store `value` as the result `name`, and verify it against the formula of `quantity` if that is given.

        `aliases` maps the formula's symbol names to this derivation's terms, where they differ.
        """
        self.results[name] = unfold_definitions(value, self.context.definitions)
        if quantity:
            formula = quantities.expand_formula(quantity)
            replacements: dict[Term, Term] = {
                symbol: self(aliases.get(symbol.name, symbol.name)) for symbol in get_free_symbols(formula)
            }
            replacements |= dict.fromkeys(formula.find_all(Identity), Identity(UnknownDimension()))
            expected = resolve_identity_sizes(substitute(formula, replacements))
            _require_valid_step(value, "=", expected, replace(self.context, hypotheses=()), prove=False)

    @property
    def steps(self) -> list[Step]:
        """Every step of the calculations and statements, unfolded."""
        items = (*section.items for section in self.sections)
        return [*item.steps for item in items if isinstance(item, Calc | Statement)]

    def _verify_rewrite(self, before: Term, rule: Rule, after: Term) -> Step:
        sign = rule.sign or ("⇔" if get_relations(before) else "=")
        status = _require_valid_step(before, sign, after, self.context)
        step = self._make_step(rule.name, rule.get_reason(before, after), before, sign, after, status)
        return replace(step, folding=rule.folding)

    def _make_statement_step(self, rule: str, relation: Relation, status: StepStatus = StepStatus.DEFINED) -> Step:
        return self._make_step(rule, Message(f"rules.{rule}"), relation.left, relation.sign, relation.right, status)

    def _make_step(self, rule: str, reason: Inline, before: Term, sign: str, after: Term, status: StepStatus) -> Step:
        return Step(self.sections[-1].allocate_step_id(), rule, reason, before, sign, after, status, self.context)


def _require_valid_step(before: Term, sign: str, after: Term, context: Context, prove: bool = True) -> StepStatus:
    """Return PROVED or TESTED. Raise DerivationError for any other verdict."""
    verdict = verify_step(before, sign, after, context, prove)
    if verdict.holds:
        return StepStatus(verdict.status.value)
    error, key = (UndecidedError, "undecided") if verdict.status is Status.UNDECIDED else (DerivationError, "false")
    raise error(f"derivation.error.{key}", before=format_term(before), sign=sign, after=format_term(after))
