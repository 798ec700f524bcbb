"""Which names of a derivation are random, and what the sheet has said about their means and variances."""

from lsqwork.checker.conventions import Conventions
from lsqwork.checker.symbolic.objective import NOISES, list_variables
from lsqwork.notation import Scope
from lsqwork.terms import (
    SCALAR,
    TWO,
    ZERO,
    Array,
    Call,
    Covariance,
    Distribution,
    Element,
    Filled,
    Identity,
    Moment,
    Mul,
    Pow,
    Relation,
    Shape,
    Symbol,
    Term,
    Trait,
    Transpose,
    get_free_indices,
    get_shape,
    make_index_symbol,
    make_label,
    split_name,
    unfold_definitions,
)

_NEW_OBSERVATIONS = ("y_0", "Y_0", "y_new", "epsilon_0", "u_0")
_LINE_PARAMETERS = (("beta_0", "beta_1"), ("alpha", "beta"), ("beta_1", "beta_2"))


def has_moment(term: Term) -> bool:
    return any(isinstance(part, Moment | Covariance) for part in term.walk())


def has_arbitrary_moment(term: Term) -> bool:
    """Whether a bound moment in `term` depends on a mean or covariance that nothing states."""
    moments = (part for part in term.walk() if isinstance(part, Moment | Covariance))
    needed = (d.mean if getattr(m, "kind", "") == "E" else d.covariance for m in moments for d in m.distributions)
    return any(isinstance(part, Symbol) and part.name[0] == "`" for part in needed)


def has_guessed_independence(term: Term) -> bool:
    """Whether `term` has a covariance between an estimator with no formula and names that it may depend on."""
    for part in term.walk():
        if isinstance(part, Covariance):
            variables = set(list_variables(part.left)) ^ set(list_variables(part.right))
            if any(split_name(symbol.name)[1] == "hat" for symbol in variables):
                return True
    return False


class RandomModel:
    """The random variables of one section. `models` are the equations such as y = Xβ + ε."""

    def __init__(self, scope: Scope, conventions: Conventions) -> None:
        self.scope, self.conventions = scope, conventions
        self.models: list[Relation] = []
        self.means: dict[Symbol, Term] = {}
        self.covariances: dict[Symbol, Term] = {}
        self.normal: set[Symbol] = set()
        for distribution in scope.distributions:
            self.declare_distribution(distribution)

    def declare_distribution(self, distribution: Distribution) -> None:
        self.means[distribution.variable] = distribution.mean
        self.covariances[distribution.variable] = distribution.covariance
        self.normal.update([distribution.variable] * distribution.is_normal)

    def is_modelled(self, symbol: Symbol) -> bool:
        return any(list_variables(model.left)[0] == symbol for model in self.models)

    def declare_moment(self, relation: Relation) -> bool:
        """Assume `E[u] = 0` or `Var(uᵢ) = σ²` if nothing has given that moment, and return whether it was assumed."""
        match relation.left:
            case Moment("E", Mul((u, Transpose(v)))) | Covariance(u, v) if u == v:
                operand, moments = u, self.covariances
            case Moment("E", Pow(Element() as operand, exponent)) if exponent == TWO:
                moments = self.covariances
            case Covariance(Element(u), Element(v)) | Moment("E", Mul((Element(u), Element(v)))) if u == v:
                return (
                    relation.right == ZERO and isinstance(u, Symbol) and not self.is_modelled(u)
                )  # entries are uncorrelated
            case Moment(kind, operand):
                moments = self.means if kind == "E" else self.covariances
            case _:
                return False
        variable = operand.base if isinstance(operand, Element) else operand
        if (
            not isinstance(variable, Symbol)
            or variable in moments
            or self.is_modelled(variable)
            or has_moment(relation.right)
        ):
            return False
        indices, value = tuple(get_free_indices(operand)), relation.right
        entries = Array(value, indices, variable.shape) if indices and variable.shape.columns == 1 else value
        if moments is self.means:
            moments[variable] = Filled(0, variable.shape) if value == ZERO and variable.shape != SCALAR else entries
        else:
            moments[variable] = Call("diag", entries) if entries != value else value
        return relation.sign == "="

    def bind_distributions(self, term: Term) -> Term:
        """Attach distributions to each moment in `term`, whose definitions are written out."""
        if not isinstance(term, Moment | Covariance):
            return term.map(self.bind_distributions)
        term = term.replace(distributions=()).map(
            lambda operand: self.bind_distributions(unfold_definitions(operand, self.models))
        )
        variables = list_variables(term)
        random = [s for s in variables if s in self.means or s in self.covariances or s.name in NOISES]
        random = random or [s for s in variables if s.name in ("y", "t", "Y")] or variables[-1:]
        random += [s for s in variables if s.name in _NEW_OBSERVATIONS and s not in random]
        return term.replace(distributions=tuple(map(self._build_distribution, random)))

    def _build_distribution(self, variable: Symbol) -> Distribution:
        """What is left unsaid follows the standard linear model if the sheet has its letters, or is arbitrary."""
        rows = variable.shape.rows
        mean = (
            self.means.get(variable)
            or self._find_standard_mean(variable)
            or make_label(f"E({variable.name})", variable.shape)
        )
        arbitrary = make_label(f"Var({variable.name})", Shape(rows, rows))
        traits = frozenset({Trait.POSITIVE} if rows == 1 else {Trait.POSITIVE_DEFINITE, Trait.SYMMETRIC})
        sigma = self.scope.names.get("sigma")
        standard = sigma and (sigma**2 if rows == 1 else sigma**2 * Identity(rows))
        if standard and variable not in self.covariances:
            self.conventions.note("standard-variance", name=variable)
        covariance = self.covariances.get(variable) or standard or arbitrary.replace(traits=traits)
        get_shape(mean), get_shape(covariance)  # each raises ShapeError if a name has since changed its shape
        return Distribution(variable, mean, covariance, variable in self.normal)

    def _find_standard_mean(self, variable: Symbol) -> Term | None:
        names, index = self.scope.names, make_index_symbol("i")
        mean: Term | None = None
        if variable.name in NOISES:
            mean = ZERO if variable.shape == SCALAR else Filled(0, variable.shape)
        elif isinstance(design := names.get("X"), Symbol) and design.shape.rows == variable.shape.rows != 1:
            mean = design * (names.get("beta") or Symbol("beta", Shape(design.shape.columns, 1)))
        elif (x := names.get("x")) and getattr(x, "shape", None) == variable.shape != SCALAR and x != variable:
            pair = next((pair for pair in _LINE_PARAMETERS if names.keys() >= set(pair)), None)
            mean = pair and Array(names[pair[0]] + names[pair[1]] * Element(x, (index,)), (index,), variable.shape)
        if mean:
            self.conventions.note("standard-mean", name=variable, mean=mean.body if isinstance(mean, Array) else mean)
        return mean
