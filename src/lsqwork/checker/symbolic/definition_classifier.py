"""Which equations of a derivation define a name, and which of those state its loss or its model."""

import re
from contextlib import suppress

from lsqwork.checker.conventions import Conventions
from lsqwork.checker.segmenter import Keyword
from lsqwork.checker.symbolic.builtins import Statistics, get_label_id
from lsqwork.checker.symbolic.definitions import DefinitionTable, unfold_fully
from lsqwork.checker.symbolic.objective import (
    LOSS_NAME,
    NOISES,
    RESPONSES,
    Objective,
    build_model_objective,
    find_unknowns,
    find_usual_objective,
    is_loss_name,
    list_variables,
)
from lsqwork.checker.symbolic.random_model import RandomModel, has_moment
from lsqwork.checker.symbolic.roles import Claim, Definition, Model, Remark, Role
from lsqwork.checker.symbolic.shape_inference import Section
from lsqwork.terms import (
    SCALAR,
    TWO,
    Add,
    Apply,
    Call,
    Derivative,
    Element,
    Inverse,
    Mean,
    Neg,
    Pow,
    Relation,
    ShapeError,
    Symbol,
    Term,
    Trait,
    Transpose,
    depends_on,
    get_defined_symbol,
    get_free_indices,
    get_free_symbols,
    is_scalar,
    make_equation,
    split_name,
    substitute,
)

_SLOPE_LETTER = re.compile(r"(?:[abm]|alpha|beta)(?:_hat)?|(?:[abw]|beta|theta)(?:_hat)?_1")
COEFFICIENT_LETTER = re.compile(r"(?:[abcmw]|alpha|beta|theta)(?:_hat)?(?:_[01])?")


class DefinitionClassifier:
    """The names that one section has defined or constrained so far, and its objective."""

    def __init__(self, section: Section, conventions: Conventions) -> None:
        self.section, self.conventions = section, conventions
        self.statistics = Statistics(section.scope, conventions)
        self.random_model = RandomModel(section.scope, conventions)
        self.definitions = DefinitionTable()
        self.builtins: list[Relation] = []  # the implicit definitions, in the order of their first use
        self.constrained: set[Symbol] = set()  # by an assumption or a claim, so no longer fresh
        self.assumed: set[Symbol] = set()
        self.objective: Objective | None = None
        self.is_objective_stated = False
        self.is_stationary = False  # the prose has set the derivatives to zero
        self.derivatives: list[Derivative] = []  # anywhere in the section

    def _unfold_term(self, term: Term) -> Term:
        return unfold_fully(term, self.definitions)

    def _define_builtin(self, symbol: Symbol, formula: Term) -> None:
        self.builtins.append(make_equation(symbol, formula))
        self.definitions.define(self.builtins[-1])

    def _recall_builtins(self, term: Term) -> None:
        for symbol in get_free_symbols(self._unfold_term(term)) if has_moment(term) else ():
            is_open = symbol not in self.random_model.means and symbol not in self.definitions
            if is_open and (formula := self.statistics.find_estimator(symbol)):
                self._define_builtin(symbol, formula)
        for symbol in get_free_symbols(term):
            if any(builtin.left == symbol for builtin in self.builtins) and self.statistics.is_builtin(symbol.name):
                self.statistics.build_formula(symbol.name)  # so that this line too depends on its conventions
            if symbol.shape != SCALAR or symbol in self.definitions:
                continue
            objective = self.objective
            if get_label_id(symbol.name) == "loss" and objective:
                self._define_builtin(symbol, objective.loss)
            elif get_label_id(symbol.name) == "slope" and objective and len(objective.unknowns) == 1:
                self._define_builtin(symbol, objective.unknowns[0])
            elif self.statistics.is_builtin(symbol.name):
                self._define_builtin(symbol, self.statistics.build_formula(symbol.name))

    def _find_definition(self, relation: Relation, keyword: Keyword) -> Relation | None:
        """Return `relation` with a fresh name on its left, if it is a definition."""
        left, right = relation.left, relation.right
        match left:
            case Pow(Symbol() as root, exponent) if (
                exponent == TWO and is_scalar(root) and not depends_on(right, [root])
            ):
                left, right = root, Call("sqrt", right)  # s² = …
            case Inverse(Symbol() as inverse) if inverse in self.section.inferred_symbols and get_free_symbols(right):
                left, right = inverse, Inverse(right)
            case Add((Element(Symbol("y_hat")) as fitted, Neg(Mean() as mean))):  # ŷᵢ − ȳ = b(xᵢ − x̄)
                left, right = fitted, mean + right
            case Apply(_, (Element(Symbol(letter)) as entry, *_)):  # f(x) = ax + b, where x also names the data
                left, right = (substitute(side, {entry: Symbol(letter)}) for side in (left, right))
            case Call("log", Symbol(name=text) | Apply(Symbol(name=text)) as likelihood) if (
                self.section.prose and text[0] in "L`"
            ):
                left, right = likelihood, Call("exp", right)
        name, *arguments = left.children if isinstance(left, Element | Apply) else [left]
        if relation.sign != "=" or not isinstance(name, Symbol) or not all(isinstance(a, Symbol) for a in arguments):
            return None
        is_circular = depends_on(self._unfold_term(right), [name]) or depends_on(right, [name])
        if (
            is_circular
            or (Trait.SIZE in name.traits and get_free_symbols(right))
            or set(get_free_indices(right)) - set(arguments)
        ):
            return None
        is_stated = keyword in (Keyword.DEFINE, Keyword.ASSUME)
        is_unknown = (
            self.objective
            and self.objective.find_unknown(name)
            and (self.is_objective_stated or split_name(name.name)[1])
        )
        is_fresh = not (name in self.definitions or name in self.constrained or name in self.assumed or is_unknown)
        if self.section.prose and not is_unknown and name not in self.assumed:
            is_fresh = is_fresh or self._is_redefinition(name, left, right)
        if is_unknown and self.objective and name not in self.objective.unknowns and name not in self.definitions:
            # An estimate by a formula with names that the loss lacks belongs to another problem.
            may_differ = self.section.prose or not self.is_objective_stated
            is_fresh = bool(may_differ and self._list_new_variables(right, self.objective))
        if self.statistics.is_builtin(name.name) or get_label_id(name.name):
            is_fresh &= not get_free_symbols(right) or (
                bool({s.name for s in list_variables(right) if not self.statistics.is_builtin(s.name)} - {"x", "y"})
                and name.name[0] != "`"
            )
        return (
            make_equation(left, right)
            if is_fresh or (is_stated and not (is_unknown and keyword is Keyword.ASSUME))
            else None
        )

    def _is_redefinition(self, name: Symbol, left: Term, right: Term) -> bool:
        """Whether notes define a name that is not fresh: one that they have only used, or by a formula in new names."""
        if name not in self.definitions:
            return not isinstance(left, Symbol) or name.name[0].isupper()
        known = {*list_variables(self._unfold_term(term)) for term in (left, *self.random_model.models)}
        new = set(list_variables(self._unfold_term(right)))
        return len(new) > 2 and not new <= known | self.assumed and name not in map(get_defined_symbol, self.builtins)

    def _list_new_variables(self, term: Term, objective: Objective) -> list[Symbol]:
        known = [*list_variables(self._unfold_term(term)) for term in (objective.loss, *self.random_model.models)]
        variables = list_variables(self._unfold_term(term))
        return [
            s
            for s in variables
            if s not in known and not objective.find_unknown(s) and not self.statistics.is_builtin(s.name)
        ]

    def _classify_definition(self, definition: Relation, keyword: Keyword) -> Role:
        name, formula = get_defined_symbol(definition), definition.right
        is_other_problem = not self.objective or (self.section.prose and name.shape != SCALAR)
        if keyword is Keyword.NONE and is_other_problem and (claim := self._find_usual_formula(definition)):
            return claim
        if self._is_reparametrisation(name, formula):
            return Remark()
        is_model = name.name in RESPONSES and any(
            s.name in NOISES or s in self.random_model.means for s in get_free_symbols(formula)
        )
        if (
            name.name in RESPONSES
            and isinstance(formula, Add)
            and not is_model
            and isinstance(definition.left, Element)
        ):
            self.objective = self.objective or build_model_objective(definition, self.statistics)
            return Remark()  # yᵢ = a + bxᵢ
        if is_model:
            self.objective = self.objective or build_model_objective(definition, self.statistics)
            self.random_model.models.append(definition)
            return Model(definition)
        self.definitions.define(definition)
        is_differentiated = any(depends_on(derivative.body, [name]) for derivative in self.derivatives)
        is_named_loss = is_loss_name(name.name) if self.section.prose else LOSS_NAME.fullmatch(name.name)
        if (is_named_loss or is_differentiated) and not isinstance(definition.left, Element):
            self._note_loss(definition)
        return Definition(definition)

    def _is_reparametrisation(self, name: Symbol, formula: Term) -> bool:
        """After `c = ln A` or `v = σ²`, a sheet that differentiates by the new name treats it as the unknown."""
        others = list_variables(formula)
        is_variable = any(derivative.variable == name for derivative in self.derivatives)
        is_independent = not any(depends_on(d.variable, others) or d.body == name for d in self.derivatives)
        is_early = not (self.objective or self.section.prose)
        return is_variable and is_independent and is_early and [s.shape for s in (name, *others)] == [SCALAR] * 2

    def _note_loss(self, definition: Relation) -> None:
        name = get_defined_symbol(definition)
        if name.name == "SSR" and any(symbol.name == "y_hat" for symbol in get_free_symbols(definition)):
            return  # it may be the regression's sum of squares, which nothing minimises
        loss = (
            Pow(name, TWO)
            if isinstance(definition.right, Call) and definition.right.function == "sqrt"
            else definition.left
        )
        formula = self._unfold_term(
            definition.right.body if isinstance(loss, Pow) and isinstance(definition.right, Call) else loss
        )
        stated = [*definition.left.children[1:], *(d.variable for d in self.derivatives if depends_on(d.body, [name]))]
        stated_symbols = [symbol for term in stated for symbol in list_variables(term)[:1]]
        with suppress(ShapeError):
            if is_scalar(formula) and (unknowns := find_unknowns(formula, stated_symbols)):
                self.objective, self.is_objective_stated = Objective(self._unfold_term(loss), unknowns), True

    def _find_usual_formula(self, definition: Relation) -> Claim | None:
        """`b = Sxy/Sxx`, `a = ȳ − b x̄` and `w = (XᵀX)⁻¹Xᵀy` are claims even where no loss has been stated."""
        name, formula, statistics = definition.left, definition.right, self.statistics
        if isinstance(name, Symbol) and name.shape != SCALAR and split_name(name.name)[1] == "hat":
            formula = self._unfold_term(formula)  # b̂ = Gy, where G = (XᵀX)⁻¹Xᵀ
        variables = list_variables(formula)
        if not isinstance(name, Symbol) or any(
            s in self.definitions
            and s not in map(get_defined_symbol, self.builtins)
            and not COEFFICIENT_LETTER.fullmatch(s.name)
            for s in variables
        ):
            return None
        if name.shape != SCALAR:
            objective = find_usual_objective(make_equation(name, formula), statistics, self.conventions)
            is_solution = (
                objective
                and objective.unknowns == (name,)
                and any(isinstance(part, Transpose) for part in formula.walk())
            )
            return Claim(definition, objective, is_at_minimum=True) if is_solution else None
        names = {symbol.name for symbol in variables}
        if _SLOPE_LETTER.fullmatch(name.name) and len(names) > 1 and all(map(statistics.is_builtin, names)):
            return self._claim_formula(definition, statistics.build_slope())
        slopes = [symbol for symbol in variables if COEFFICIENT_LETTER.fullmatch(symbol.name)]
        means = {part for part in formula.walk() if isinstance(part, Mean)}
        has_both_means = statistics.is_available and means == {statistics.build_mean("x"), statistics.build_mean("y")}
        if (
            COEFFICIENT_LETTER.fullmatch(name.name)
            and len(slopes) == 1
            and len(variables) == 3
            and has_both_means
            and isinstance(formula, Add)
        ):
            intercept = statistics.build_intercept(slopes[0])
            if slopes[0] not in self.definitions:  # what remains is to minimise over the slope
                residual = statistics.get_entry("y") - intercept - slopes[0] * statistics.get_entry("x")
                self.objective = Objective(statistics.build_sum(residual**2), (slopes[0],))
                self.is_objective_stated = True
            return self._claim_formula(definition, intercept)
        return None

    def _claim_formula(self, relation: Relation, formula: Term) -> Claim:
        self.definitions.define(make_equation(relation.left, formula))
        return Claim(relation, defines=formula)
