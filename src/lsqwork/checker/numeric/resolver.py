"""Resolution and classification of the chains of a sheet on data. This pass never sees whether a claim is true."""

import re
from collections.abc import Sequence
from contextlib import suppress
from copy import replace
from enum import Enum, auto
from fractions import Fraction
from math import inf

from msgspec import Struct

from lsqwork.checker.conventions import UNCOMMON, Conventions, Option
from lsqwork.checker.labels import get_label_formula
from lsqwork.checker.numeric.expressions import UNKNOWN_COLUMN, ExpressionResolver, find_shape
from lsqwork.checker.numeric.fit_quantities import MAX_MANUAL_COEFFICIENTS, PENALTY, FitQuantities, get_entry
from lsqwork.checker.numeric.fitted_equation import Component, FittedEquation, read_response_as_fitted
from lsqwork.checker.numeric.overloads import Resolution, ResolvedSide, parse_side, resolve_sides
from lsqwork.checker.numeric.quantity_context import QuantityContext
from lsqwork.checker.numeric.settings import (
    SheetFacts,
    apply_setting,
    find_level,
    find_observed_row,
    find_subject,
    is_legend,
)
from lsqwork.checker.numeric.spellings import Strength
from lsqwork.checker.numeric.symbol_table import SymbolTable
from lsqwork.checker.parser import Chain, find_point_in_words, parse_name
from lsqwork.checker.patterns import get_pattern
from lsqwork.checker.segmenter import Keyword
from lsqwork.errors import InputError
from lsqwork.numeric.conversions import to_fraction
from lsqwork.terms import (
    SCALAR,
    ZERO,
    Add,
    Derivative,
    Div,
    Element,
    Matrix,
    Mul,
    Neg,
    Number,
    Sum,
    Symbol,
    Term,
    Transpose,
    compute_degree,
    depends_on,
    get_free_symbols,
    get_rational_value,
    get_shape,
    make_label,
    make_number,
    split_name,
    substitute,
)

OBJECTIVE = "`objective`"  # the name that "minimise …" gives the loss
_YEAR = re.compile(r"(?<![\d.])(?:19|20)\d\d(?![\d.]?\d)")
_SHORT_WORD = re.compile(r"[c-w]{2,3}")  # the cm of "slope per cm = 0.96"
_COEFFICIENT_VECTORS = ("w", "beta", "theta", "x", "b")


class Role(Enum):
    CLAIM = auto()
    WEAK_CLAIM = auto()  # about a name that may well mean something else
    FORMULA = auto()  # for the loss or a derivative, so that its sides in the coefficients are identities
    DEFINITION = auto()  # of a fresh name, by its first side; the later relations are claims
    GIVEN = auto()  # the model in letters, a point at which to predict, or a significance level


class ResolvedChain(Struct, frozen=True):
    """A chain over the quantities of the fit. `components` has the coefficients of each fitted equation in it."""

    role: Role
    sides: Sequence[ResolvedSide]
    components: dict[int, list[Component]] = {}


def _is_label(term: Term) -> bool:
    return isinstance(term, Symbol) and term.name[0] == "`" and bool(get_label_formula(term.name[1:-1]))


def _is_slope_formula(term: Term, q: FitQuantities) -> bool:
    """Whether `term` has the form of Sxy/Sxx: the predictor on both sides of a quotient, the response on one."""
    x, y = ([s for s in get_free_symbols(column) if s in q.data.values()] for column in (q.columns[-1], q.y))
    counts = [sum(depends_on(part, symbols) for part in term.children) for symbols in (x, y)]
    return isinstance(term, Div) and counts == [2, 1]


class SheetResolver:
    """Resolves the chains of one sheet in order, under one assignment of conventions."""

    def __init__(self, quantities: FitQuantities, facts: SheetFacts, conventions: Conventions) -> None:
        self.quantities = quantities
        self.context = QuantityContext(quantities, conventions, facts.text)
        self.table = SymbolTable(self.context, facts.letters, facts.names_in_use, facts.aliases)
        self.losses: set[str] = set()
        for prediction in quantities.fit.predictions[:1]:
            self.context.row = tuple(make_number(to_fraction(value)) for value in prediction.row)

    def resolve(self, chain: Chain, line: str) -> ResolvedChain:
        """Return `chain` with its role, and bind the name that it defines. `line` is the text of its first line."""
        table, context = self.table, self.context
        context.conventions.line_index = chain.line_index
        sides = [parse_side(side, table) for side in chain.sides]
        context.previous_subject = context.previous_subject if context.subject is None else context.subject
        context.subject, context.level = find_subject(chain, sides, table), find_level(line) or context.level
        name, point = self._get_head_name(sides[0]), self._apply_point_in_words(chain)
        if name and (recoded := self._resolve_recoded_year(chain, name, sides)):
            return recoded
        if name and sides[1].written and not point and apply_setting(chain, name, sides[1].written, table):
            if sides[2:]:  # w = 1/σ² = [4, 4, 1]
                head, *values = resolve_sides([sides[0], *sides[2:]], table).sides
                return ResolvedChain(Role.CLAIM, [head, replace(sides[1], term=head.term), *values])
            return ResolvedChain(Role.GIVEN, sides)
        if name and is_legend(name, sides, chain.segment.remark, table):
            return ResolvedChain(Role.GIVEN, sides)
        if name and (inverse := self._resolve_inverse_prediction(name, sides)):
            return inverse
        if name and name[0] == "`" and get_label_formula(name[1:-1]) == "`residual`" and not context.row:
            context.row = find_observed_row(self.quantities, sides[1].written)
        if name and chain.segment.label:
            self._bind_label(name, chain.segment.label)
        if equation := self._resolve_fitted_equation(name, sides, point):
            return equation
        claim = resolve_sides(sides, table)
        if name and chain.segment.keyword is not Keyword.GUESS and self._is_definition(chain, name, claim):
            return self._resolve_definition(chain, name, sides)
        if all(side.term for side in claim.sides):
            table.note_overloads(claim.overloads, claim.selection)
        role = self._get_role(name or "", claim)
        is_recoded_point = table.recoded_columns and context.row and not context.point  # it may be in either unit
        is_guess = (
            point or is_recoded_point or chain.segment.keyword is Keyword.GUESS or UNKNOWN_COLUMN in claim.overloads
        )
        if role is Role.CLAIM and (is_guess or self._has_unread_qualifier(chain, name)):
            role = Role.WEAK_CLAIM
        return ResolvedChain(role, read_response_as_fitted(claim.sides, table))

    def _apply_point_in_words(self, chain: Chain) -> bool:
        """Predict at the point in the words before `chain`, and return whether there is one."""
        q = self.quantities
        point = find_point_in_words(chain.segment, q.response_name)
        if not point or len(q.fit.design.formula.predictors) != len(point) or q.indicators:
            return False
        self.context.row = q.build_row([make_number(Fraction(text)) for text in point])
        return True

    def _resolve_recoded_year(self, chain: Chain, name: str, sides: list[ResolvedSide]) -> ResolvedChain | None:
        """After u = year − 2021, "for 2025, u = 4" is a claim, and gives the point at which to predict."""
        q, column, year = self.quantities, self.table.recoded_columns.get(name), _YEAR.search(chain.segment.lead)
        predictors = [q.data.get(heading) for heading in q.fit.design.formula.predictors]
        if not (column and year and len(predictors) == 1 and predictors[0]) or q.indicators:
            return None
        value = make_number(int(year[0]))
        term = substitute(get_entry(column), {get_entry(predictors[0]): value})
        others = resolve_sides(sides[1:], self.table, is_scalar=True).sides
        if get_free_symbols(term) or any(not side.term or find_shape(side.term) != SCALAR for side in others):
            return None
        self.context.point[predictors[0]], self.context.row = value, q.build_row([value])
        return ResolvedChain(Role.CLAIM, [replace(sides[0], term=term), *others])

    def _get_head_name(self, head: ResolvedSide) -> str | None:
        """The name on the left of `D = …`, `uᵢ = …` or `num = …`."""
        match head.written:
            case Symbol(name) | Element(Symbol(name), (Symbol(),)):
                return name
            case Element(Symbol(name), (Number(index),)):
                return f"{name}_{index}"
            case Mul(parts) if not all(self.table.list_overloads(p.name) for p in parts if isinstance(p, Symbol)):
                return parse_name(head.source.text)
            case Mul() if re.fullmatch(r"[A-Za-z]+\d\w*", head.source.text):  # a digit after letters is no factor
                return parse_name(head.source.text)
            case None:
                return parse_name(head.source.text)
        return None

    def _get_role(self, name: str, claim: Resolution) -> Role:
        head, meanings, table = claim.sides[0].term or ZERO, claim.get_selected(name), self.table
        if name in self.losses or any(isinstance(part, Derivative) for part in head.walk()):
            return Role.FORMULA
        if _is_slope_formula(claim.sides[1].term or ZERO, self.quantities):
            return Role.CLAIM
        is_product = isinstance(written := claim.sides[0].written, Mul)
        if (
            is_product
            and written
            and (any(map(_is_label, written.children)) or _SHORT_WORD.fullmatch(claim.sides[0].source.text))
        ):
            return Role.WEAK_CLAIM  # more likely a phrase than a product
        if meanings:
            return Role.WEAK_CLAIM if table.get_strength(meanings) is Strength.WEAK else Role.CLAIM
        is_label = name[:1] == "`" and not claim.overloads.get(name)  # then its formula has the names
        names = claim.overloads if is_label else (s.name for s in get_free_symbols(written or ZERO))
        selected = filter(None, map(claim.get_selected, names))
        is_guessed = any(
            table.get_strength(m) is Strength.WEAK
            or (m[0].strength is Strength.LOOSE and m[0].quantity in ("entry", "response") and is_label)
            for m in selected
        )
        return Role.WEAK_CLAIM if is_guessed else Role.CLAIM

    def _has_unread_qualifier(self, chain: Chain, name: str | None) -> bool:
        """Whether the word before a short first side may be part of its name, as in "Control mean = 16"."""
        head, table = chain.sides[0].text, self.table
        is_bound = name in (*table.letters, *table.labelled, *table.definitions)
        is_specific = is_bound or re.search(r"[Σ∑]|sum|S_?\{?[xy]{2}|[A-Z]{3}|[a-zβ].?_?\{?[0-2₀-₂]", head)
        return not is_specific and not get_pattern("words", "neutral").search(chain.segment.lead)

    def _resolve_inverse_prediction(self, name: str, sides: list[ResolvedSide]) -> ResolvedChain | None:
        """`x = (0.40 − 0.02)/0.0775` reads a calibration line backwards."""
        q, table, context, base = self.quantities, self.table, self.context, split_name(name)[0]
        is_predictor = q.columns[-1] in (table.columns.get(base) or table.initials.get(base) or ())
        is_predictor |= bool(
            context.observation
            and context.observation in (sides[1].written or ZERO).walk()
            and not table.list_overloads(name)
        )
        is_coefficient = base in table.letters or (not context.observation and name in ("a", "b", "c", "m"))
        is_estimate = "hat" in name and table.find_coefficient(name, context.copy_unrecorded())
        if (
            not is_predictor
            or is_estimate
            or (is_coefficient and base not in table.headings)
            or split_name(name)[1] == "bar"
        ):
            return None
        match sides[1].written:
            case Div(Add((Number() as response, _)), Number() | Symbol() | Neg()):
                context.observation = context.observation or response
            case working if not isinstance(working, Div):
                return None
        if not (term := context.build_inverse_prediction()):
            return None
        context.observation, table.labelled[name] = None, term
        others = resolve_sides(sides[1:], table, is_scalar=True).sides
        is_scalar = all(side.term and find_shape(side.term) == SCALAR for side in others)
        return (
            ResolvedChain(Role.WEAK_CLAIM, [replace(sides[0], term=term, error=None), *others]) if is_scalar else None
        )

    def _bind_label(self, name: str, words: str) -> None:
        """A label fixes the meaning of the name after it, unless that name firmly means something of another kind."""
        table, scratch = self.table, self.context.copy_unrecorded()
        with suppress(InputError):
            term = ExpressionResolver(table, self.context, {}, {}).resolve_side(make_label(words))
            table.labelled.pop(name, None)
            groups = table.list_overloads(name)
            rivals = next((g for g in groups if find_shape(g[0].build(scratch) or ZERO) == get_shape(term)), [])
            is_letter = term in self.quantities.coefficients and table.find_coefficient(name, scratch)
            is_free = not rivals or table.get_strength(rivals) is not Strength.FIRM
            is_compatible = is_free or is_letter or any(meaning.build(scratch) == term for meaning in rivals)
            is_specific = not re.fullmatch(r"`\w+`(?:\^.*)?", get_label_formula(words) or "")
            if is_compatible and is_specific and name not in table.columns:
                table.labelled[name] = term

    def _resolve_fitted_equation(
        self, name: str | None, sides: list[ResolvedSide], has_point: bool
    ) -> ResolvedChain | None:
        q, equation = self.quantities, FittedEquation(self.table, sides[0].written, name)
        if not sides[2:] and equation.is_in_letters(sides[1]):
            return ResolvedChain(Role.GIVEN, sides)
        if not sides[2:] and (letters := equation.solve_recoded_model(sides[1].written)):
            self.table.labelled |= letters
            return ResolvedChain(Role.GIVEN, sides)
        if not (has_point or self.context.point or q.fit.predictions) and (
            point := equation.find_point(sides[1].written)
        ):
            self.context.row = q.build_row([point])
        components: dict[int, list[Component]] = {}
        for index, side in enumerate(sides[1:], 1):
            if not (own := equation.list_components(side)):
                break
            components[index] = own
        if not components:
            return None
        others = [resolve_sides([side], self.table).sides[0] for side in sides[len(components) + 1 :]]
        fitted = [replace(side, term=q.fitted) for side in sides[: len(components) + 1]]
        return ResolvedChain(Role.CLAIM, fitted + others, components)

    def _is_definition(self, chain: Chain, name: str, claim: Resolution) -> bool:
        """Only a fresh name is defined, or one whose built-in meaning yields to a formula or to `let`."""
        q, table, (head, first, *_) = self.quantities, self.table, claim.sides
        groups = claim.overloads.get(name) or []
        if not groups and name[0] == "`" and name != OBJECTIVE and (name[1] == "#" or get_label_formula(name[1:-1])):
            return False
        is_formula = bool(first.written and get_free_symbols(first.written))
        is_bound = name in (*table.definitions, *table.labelled, *table.letters, *self.losses)
        if first.source.sign != "=":
            return not groups and first.source.sign == "≈"
        if is_formula and chain.segment.keyword in (Keyword.DEFINE, Keyword.ASSUME):
            return True
        if name in q.data:
            return False
        if isinstance(first.written, Sum) and not is_bound and head.term in q.coefficients and len(name) == 1:
            return True  # A = Σx² abbreviates a sum
        if (
            name == "m"
            and not is_bound
            and first.term
            and len(set(get_free_symbols(first.term)) & {*q.data.values()}) == 1
        ):
            return not depends_on(first.term, q.coefficients)  # a formula in one column makes m a mean
        if not (head.term and first.term):  # no meaning of the name has the right shape
            is_firm = groups and all(table.get_strength(meanings) is Strength.FIRM for meanings in groups)
            return not is_firm and (is_formula or not is_bound)
        if (
            name == "D"
            and is_formula
            and not is_bound
            and isinstance(first.written, Add)
            and isinstance(first.written.terms[0], Mul)
        ):
            return self.context.conventions.choose("own determinant", [Option(False), Option(True, cost=UNCOMMON)])
        responses = [*table.columns.get("y", []), *get_free_symbols(q.y)]
        is_fitted_equation = name in ("y", "Y") and not depends_on(first.term, responses)
        if head.term == q.coefficients[-1] and _is_slope_formula(first.term, q):
            return False
        is_loose = not groups or table.get_strength(claim.get_selected(name)) is not Strength.FIRM
        return is_formula and is_loose and not (is_bound or is_fitted_equation)

    def _resolve_definition(self, chain: Chain, name: str, sides: list[ResolvedSide]) -> ResolvedChain:
        head, formulas = replace(sides[0], error=None), resolve_sides(sides[1:], self.table).sides
        written, term = formulas[0].written, formulas[0].term
        if not (written and term):
            self.table.unresolved.add(name)
            return ResolvedChain(Role.DEFINITION, [head, *formulas])
        if quantity := self._recognize_quantity(name, written, term):
            self.table.labelled[name] = quantity
            role = Role.FORMULA if name in self.losses else Role.CLAIM
            return ResolvedChain(role, [replace(head, term=quantity), *formulas])
        is_value = get_rational_value(written) is not None or (
            isinstance(written, Matrix) and not get_free_symbols(written)
        )
        is_bare = is_value and not sides[2:] and chain.segment.keyword is Keyword.NONE
        if is_bare and isinstance(written, Matrix) and len(written.entries) == (q := self.quantities).n > 2:
            columns = dict.fromkeys([q.y, *q.columns[:MAX_MANUAL_COEFFICIENTS], q.fitted, q.residuals])
            column = self.context.conventions.choose(f"column {name}", [Option(column) for column in columns])
            self.table.definitions[name] = column  # a list as long as the data is likely one of its columns
            return ResolvedChain(Role.WEAK_CLAIM, [replace(head, term=column), *formulas])
        if is_bare:
            self.table.unresolved.add(name)
            error = InputError("marking.undecided.bare", name=Symbol(name))
            return ResolvedChain(Role.CLAIM, [replace(head, error=error), *formulas])
        self.table.definitions[name] = term
        return ResolvedChain(Role.DEFINITION, [replace(head, term=term), *formulas])

    def _recognize_quantity(self, name: str, written: Term, term: Term) -> Term | None:
        """A formula with the form of the loss, or of XᵀX + λI, is a claim about that, whatever it is called."""
        q, table = self.quantities, self.table
        quantities = {meaning.quantity for meanings in table.list_overloads(name) for meaning in meanings}
        names = (symbol.name for symbol in get_free_symbols(written))
        has_coefficient = any(n in _COEFFICIENT_VECTORS or table.find_coefficient(n, self.context) for n in names)
        is_quadratic = find_shape(term) == SCALAR and compute_degree(term, q.coefficients) in (
            2,
            inf if q.fit.kind == "lasso" else 2,
        )
        if (name == OBJECTIVE or "loss" in quantities) and has_coefficient and is_quadratic:
            self.losses.add(name)
            return self.context.build_loss()
        has_gram = any(isinstance(part, Transpose) for part in written.walk())
        if isinstance(term, Add) and has_gram and depends_on(term, [PENALTY]) and find_shape(term) == (q.p, q.p):
            return q.build_penalised_gram(self.context.layout)
        return None
