"""Tactics that derive a partial derivative or a gradient."""

from contextlib import suppress
from functools import partial

from lsqwork.algebra import UnsupportedTermError, to_index_notation
from lsqwork.derivation.builder import Derivation
from lsqwork.derivation.steps import Calc, quietly
from lsqwork.errors import DerivationError
from lsqwork.notation import format_term
from lsqwork.rules.arithmetic import arrange, collect, expand, logarithms
from lsqwork.rules.blocks import multiply_blocks
from lsqwork.rules.calculus import NONLINEAR_RULES, build_inner_product, linear_parts, termwise
from lsqwork.rules.factorizations import invert_product, split_determinants
from lsqwork.rules.gradients import differential_last, extract_gradient, gradient_formulas, gradient_termwise
from lsqwork.rules.indexing import convert_to_matrix
from lsqwork.rules.matrices import cancel_inverse, scalar_transpose, squared_norm, transposes
from lsqwork.rules.products import expand_density, split_products
from lsqwork.rules.rewriting import Rule, apply_rules, make_root_rule
from lsqwork.rules.strategies import choose_first, repeat_rewrite
from lsqwork.rules.substitution import definition, using
from lsqwork.rules.sums import constants_out, own_term, split_sums, zero_sums
from lsqwork.terms import (
    Array,
    Derivative,
    Differential,
    Element,
    NormalDensity,
    Product,
    Relation,
    Shape,
    Symbol,
    Term,
    Trait,
    compute_degree,
    depends_on,
    get_free_symbols,
    get_summands,
    is_complex,
    is_scalar,
    make_equation,
    make_fresh_index,
    make_fresh_name,
)

EXPANSION_RULES = (squared_norm, transposes, expand, collect, scalar_transpose)
MAX_EXPANDED_SUMMANDS = 7  # with more summands, the differential is shorter


def gradient(d: Derivation, loss: Relation, variable: str | Term) -> Relation:
    """Derive and return the derivative of the defined `loss` by `variable`: a scalar, entry, vector or matrix."""
    x = d(variable)
    if isinstance(x, Element) and is_scalar(x) and _occurs_unindexed(loss.right, x.base):
        return _differentiate_by_entry(d, loss, x)
    if is_scalar(x) and not is_complex(x):
        return differentiate(d.calc(Derivative(loss.left, x)).by(make_loss_rule(d, loss))).relation
    x = d.parse_symbol(x)
    if any(depends_on(entry, [x]) for entry in loss.right.find_all(Element)):
        return _differentiate_by_entries(d, loss, x)
    if _can_use_formulas(loss.right, x):
        earlier = [item for item in d.sections[-1].items if isinstance(item, Calc) and item.start == loss.right]
        if earlier and earlier[0].steps:  # expanded for another variable
            return differentiate_by_formulas(d, make_equation(loss.left, earlier[0].term), x, explained=False)
        return differentiate_by_formulas(d, expand_loss(d, loss), x)
    return differentiate_by_differential(d, loss, x)


def make_loss_rule(d: Derivation, loss: Relation, because: str = "above") -> Rule:
    """Return a rule that substitutes `loss`, which is either a definition or a derived equation."""
    return definition(loss) if loss in d.definitions else using(loss, because=because)


def differentiate(calc: Calc) -> Calc:
    """Evaluate every scalar derivative and differential in `calc`. Raise DerivationError if no rule applies."""
    if calc.term.contains(NormalDensity | Product):
        calc.tries(expand_density, invert_product, split_determinants, logarithms, split_products)
    tactics = [partial(Calc.apply_rule, rule=rule) for rule in (termwise, *NONLINEAR_RULES)]
    repeat_rewrite(choose_first(*tactics, _apply_linear_parts))(calc)
    if calc.term.contains(Derivative):
        calc.tries(split_sums, own_term)
    if calc.term.contains(Derivative):
        calc.tries(expand, split_sums, own_term)
    derivatives = (subterm for subterm in calc.term.walk() if isinstance(subterm, Derivative | Differential))
    if any(derivative.body != derivative.variable for derivative in derivatives):
        raise DerivationError("derivation.error.derivative", term=format_term(calc.term))
    return calc.tries(multiply_blocks, constants_out, quietly(arrange), cancel_inverse, zero_sums, collect)


def _apply_linear_parts(calc: Calc) -> Calc | None:
    """Differentiate the linear subterms. After a nonlinear rule, the step is folded into the line of that rule."""
    is_inner = any(step.rule == rule.name for step in calc.steps[-1:] for rule in NONLINEAR_RULES)
    return calc.apply_rule(quietly(linear_parts) if is_inner else linear_parts)


def expand_loss(d: Derivation, loss: Relation) -> Relation:
    """Derive and return `loss` with its norms and products expanded."""
    calc = d.calc(loss.right).tries(*EXPANSION_RULES)
    return make_equation(loss.left, calc.term) if calc.steps else loss


def _can_use_formulas(loss: Term, x: Symbol) -> bool:
    if compute_degree(loss, [x]) > 2 or any(map(is_complex, get_free_symbols(loss))) or x.shape.columns != 1:
        return False
    expanded = apply_rules(loss, *EXPANSION_RULES)
    result = apply_rules(Derivative(expanded, x), gradient_termwise, gradient_formulas)
    return len(get_summands(expanded)) <= MAX_EXPANDED_SUMMANDS and not result.contains(Derivative)


def differentiate_by_formulas(d: Derivation, expanded: Relation, x: Symbol, explained: bool = True) -> Relation:
    """Derive the gradient of the `expanded` quadratic. If `explained`, state the formulas first."""
    if explained:
        d.write(d.get_message("slopes.formulas", x=x, **_choose_formula_symbols(d, x)))
    calc = d.calc(Derivative(expanded.left, x)).by(make_loss_rule(d, expanded, "expansion"))
    return calc.tries(gradient_termwise, gradient_formulas, multiply_blocks, collect).relation


def _choose_formula_symbols(d: Derivation, x: Symbol) -> dict[str, Term]:
    """Return unused symbols with which to state the two gradient formulas."""
    used_names = d.scope.reserved_names
    return {
        "c": Symbol(make_fresh_name("cuvz", used_names), x.shape),
        "B": Symbol(make_fresh_name("BMKG", used_names), Shape(x.shape.rows, x.shape.rows)),
    }


def differentiate_by_differential(d: Derivation, loss: Relation, x: Symbol, explained: bool = True) -> Relation:
    """Derive the gradient of `loss` from its differential. If `explained`, state the convention first."""
    differential, derivative = Differential(loss.left, x), Derivative(loss.left, x)
    if explained:
        kind = "complex" if is_complex(x) else "vector" if x.shape.columns == 1 else "matrix"
        pairing = build_inner_product(derivative, dx := Differential(x, x))
        convention = d.get_message(f"slopes.{kind}", x=x, rule=make_equation(differential, pairing), change=dx)
        structures = [trait for trait in (Trait.DIAGONAL, Trait.HERMITIAN, Trait.SYMMETRIC) if trait in x.traits]
        d.write(convention, *(d.get_message(f"slopes.{trait}", x=x) for trait in structures[:1]))
    calc = differentiate(d.calc(differential).tries(make_loss_rule(d, loss)))
    try:
        result = extract_gradient(calc.term, x)
    except UnsupportedTermError:
        raise DerivationError("derivation.error.derivative", term=format_term(calc.term)) from None
    calc.tries(differential_last(x))
    calc = d.calc(derivative).by(make_root_rule("read_off", lambda _: result))
    return calc.tries(multiply_blocks, quietly(arrange), cancel_inverse, collect).relation


def _occurs_unindexed(term: Term, array: Term) -> bool:
    """Whether `array` occurs in `term` other than as the base of a scalar entry."""
    parents = (subterm for subterm in term.walk() if array in subterm.children)
    return not all(isinstance(parent, Element) and is_scalar(parent) for parent in parents)


def _differentiate_in_index_notation(d: Derivation, loss: Relation, entry: Element) -> Relation:
    rule = Rule("index_notation", lambda term: term.map(to_index_notation) if isinstance(term, Derivative) else None)
    try:
        return differentiate(d.calc(Derivative(loss.left, entry)).by(make_loss_rule(d, loss)).tries(rule)).relation
    except UnsupportedTermError:
        raise DerivationError("derivation.error.derivative", term=format_term(loss.right)) from None


def _differentiate_by_entry(d: Derivation, loss: Relation, entry: Element) -> Relation:
    """Use index notation if `loss` has one, and otherwise take `entry` of the whole gradient."""
    try:
        to_index_notation(loss.right)
    except UnsupportedTermError:
        result = entry.replace(base=gradient(d, loss, entry.base).right)
        return d.calc(Derivative(loss.left, entry)).by(make_root_rule("compare_entries", lambda _: result)).relation
    return _differentiate_in_index_notation(d, loss, entry)


def _differentiate_by_entries(d: Derivation, loss: Relation, x: Symbol) -> Relation:
    """Derive the partial derivative by one entry of `x`, then stack the entries into the gradient."""
    row = make_fresh_index(loss)
    indices = (row,) if x.shape.columns == 1 else (row, make_fresh_index(loss, row))
    d.write(d.get_message("slopes.entries", entry=Element(x, indices)))
    entry = _differentiate_in_index_notation(d, loss, Element(x, indices)).right
    stacked: Term = Array(entry, indices, x.shape)
    with suppress(UnsupportedTermError):
        stacked = convert_to_matrix(entry, row, indices[-1] if indices[1:] else None)
    return d.calc(Derivative(loss.left, x)).by(make_root_rule("stack", lambda _: stacked, index=row)).relation
