"""Tactics for linear equality constraints: the Lagrangian, the KKT system, and minimality on the feasible set."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from msgspec import Struct

from lsqwork.derivation.builder import Derivation
from lsqwork.derivation.minimum import (
    Expansion,
    distribute_indices,
    expand_around_estimates,
    index_gradients,
    name_estimates,
)
from lsqwork.derivation.solving import get_standard_form_rules, set_to_zero
from lsqwork.derivation.steps import Calc
from lsqwork.rules.arithmetic import keep_leading_terms, split_linear_terms
from lsqwork.rules.calculus import build_inner_product
from lsqwork.rules.canonical_order import scale_term, split_coefficient
from lsqwork.rules.matrices import as_norms
from lsqwork.rules.normalization import make_zero, normalize_term
from lsqwork.rules.quadratic_forms import drop, get_quadratic_part
from lsqwork.rules.rewriting import make_root_rule
from lsqwork.terms import (
    ZERO,
    Block,
    Dimension,
    Element,
    Matrix,
    Relation,
    Shape,
    Symbol,
    Term,
    Trait,
    get_relations,
    get_shape,
    get_summands,
    is_complex,
    is_scalar,
    make_equation,
    make_fresh_name,
    make_sum,
    negate_term,
    substitute,
    unfold_definitions,
)


class Lagrangian(Struct, frozen=True):
    """A loss plus `scale` times the inner product of each multiplier with the residual of its constraint."""

    definition: Relation
    loss: Relation
    constraints: dict[Symbol, Relation]  # by multiplier
    scale: int

    @property
    def multipliers(self) -> list[Symbol]:
        return list(self.constraints)


def define_lagrangian(d: Derivation, loss: Relation, constraints: Sequence[Relation]) -> Lagrangian:
    """Declare one multiplier per constraint, and define the Lagrangian of `loss`. Call `d.vary` first.

    The multiplier terms have the factor 2 if the gradient of the loss has it, so that the KKT system has none.
    """
    unknowns = list(d.unknowns)
    base = make_fresh_name(["lambda", "mu", "nu", "eta"], d.scope.reserved_names)
    by_multiplier = {}
    for i, constraint in enumerate(constraints, 1):
        name = f"{base}_{i}" if constraints[1:] else base
        traits = frozenset({Trait.COMPLEX} if is_complex(constraint) else ())
        by_multiplier[Symbol(name, get_shape(get_residual(constraint)), traits)] = constraint
    d.scope = d.scope.with_symbols(*by_multiplier)
    d.vary(*unknowns, *by_multiplier)
    quadratic_terms = get_summands(get_quadratic_part(loss.right, name_estimates(d, unknowns)))
    scale = 2 if quadratic_terms and all(split_coefficient(term)[0].denominator % 2 for term in quadratic_terms) else 1
    d.write(
        d.get_message("lagrangian.multipliers", multipliers=list(by_multiplier)),
        *([d.get_message("lagrangian.scale")] if scale == 2 else []),
    )
    products = (_make_multiplier_term(scale, z, get_residual(constraint)) for z, constraint in by_multiplier.items())
    name = make_fresh_name("LFG", d.scope.reserved_names)
    definition = d.define(Symbol(name), make_sum([*get_summands(loss.right), *products]))
    return Lagrangian(definition, loss, by_multiplier, scale)


def get_residual(constraint: Relation) -> Term:
    """Return the left side of `constraint` minus its right side."""
    return make_sum([*get_summands(constraint.left), *map(negate_term, get_summands(constraint.right))])


def _make_multiplier_term(scale: int, multiplier: Term, residual: Term) -> Term:
    return normalize_term(scale_term(Fraction(scale), build_inner_product(multiplier, residual)))


def derive_kkt_system(d: Derivation, lagrangian: Lagrangian, *gradients: Relation) -> Calc:
    """Derive the KKT system from the `gradients` of the Lagrangian, and display it with one matrix if possible."""
    calc = set_to_zero(d, *gradients, constraints=list(lagrangian.constraints.values()))
    calc.tries(*get_standard_form_rules(d.unknowns))
    if block_form := _build_block_form(get_relations(calc.term), d.unknowns):
        d.write(d.get_message("kkt.blocks"))
        with d.assuming(calc.term):
            d.conclude(block_form, boxed=False)
    return calc


def _build_block_form(equations: Sequence[Relation], unknowns: Sequence[Symbol]) -> Relation | None:
    """Return `equations` as one equation Kz = r, or None if one of them is not a sum of matrices times `unknowns`."""
    rows, remainders = zip(*(split_linear_terms(equation.left, unknowns) for equation in equations))
    if any(remainder != ZERO for remainder in remainders) or any(x.shape.columns != 1 for x in unknowns):
        return None

    def join_blocks(blocks: Iterable[Sequence[Term]], widths: Sequence[Dimension]) -> Term:
        entries = tuple(
            make_zero(Shape(x.shape.rows, width)) if block == ZERO else block
            for x, row in zip(unknowns, blocks)
            for width, block in zip(widths, row)
        )
        return (Matrix if all(map(is_scalar, entries)) else Block)(entries, len(widths))

    matrix = join_blocks(rows, [x.shape.rows for x in unknowns])
    right = join_blocks(([equation.right] for equation in equations), [1])
    return make_equation(matrix * join_blocks(([x] for x in unknowns), [1]), right)


def expand_on_feasible_set(d: Derivation, lagrangian: Lagrangian, *gradients: Relation) -> Expansion:
    """Derive that the loss at a feasible point is its value at a solution of the KKT system plus its quadratic part.

    `gradients` are those of the Lagrangian. The constraints, at both points, stay assumed until the section ends.
    """
    derivatives = index_gradients(gradients)
    no_multipliers: dict[Term, Term] = dict.fromkeys(lagrangian.multipliers, ZERO)
    of_loss = (normalize_term(substitute(derivative, no_multipliers)) for derivative in derivatives.values())
    loss_gradients = dict(map(_stack_derivative, derivatives, of_loss))
    expansion = expand_around_estimates(d, lagrangian.loss, loss_gradients)
    estimates = expansion.point | name_estimates(d, lagrangian.multipliers)
    value, *quadratic_terms = get_summands(expansion.without_linear_terms)

    def compute_increment(constraint: Relation) -> Term:
        linear_part = keep_leading_terms(get_residual(constraint), expansion.point)
        increments = {x: x - estimate for x, estimate in expansion.point.items()}
        return normalize_term(distribute_indices(substitute(linear_part, increments)))

    linear_terms = [
        _make_multiplier_term(-lagrangian.scale, estimates[multiplier], compute_increment(constraint))
        for multiplier, constraint in lagrangian.constraints.items()
    ]
    with d.assuming(*(make_equation(substitute(derivative, estimates), ZERO) for derivative in derivatives.values())):
        expansion.calc.tries(make_root_rule("kkt_system", lambda _: make_sum([value, *linear_terms, *quadratic_terms])))
    constraints = lagrangian.constraints.values()
    d.assume(*constraints, *(substitute(constraint, estimates) for constraint in constraints), shown=False)
    expansion.calc.tries(make_root_rule("feasible", lambda _: expansion.without_linear_terms), as_norms)
    return expansion


def _stack_derivative(variable: Term, derivative: Term) -> tuple[Term, Term]:
    """Return the vector w and its gradient if `variable` is the entry wⱼ, else the arguments."""
    if isinstance(variable, Element):
        return variable.base, unfold_definitions(variable.base, [make_equation(variable, derivative)])
    return variable, derivative


def show_constrained_minimum(d: Derivation, lagrangian: Lagrangian, *gradients: Relation) -> Calc:
    """Derive that the convex quadratic loss is least, among feasible points, at a solution of the KKT system."""
    expansion = expand_on_feasible_set(d, lagrangian, *gradients)
    return expansion.calc.by(drop(lambda summand: summand != expansion.value.left))
