"""The rules that the search may apply to a term, in the order in which a person would try them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import replace

from lsqwork import rules
from lsqwork.derivation.proof.keys import KeyFunction, compute_strict_key, compute_weak_key
from lsqwork.rules import Rule
from lsqwork.rules.arithmetic import combine_fractions, combine_like_terms
from lsqwork.rules.calculus import NONLINEAR_RULES
from lsqwork.rules.canonical_order import sort_factors, split_coefficient
from lsqwork.rules.gradients import extract_gradient
from lsqwork.rules.regrouping import (
    cancel_left_factor,
    collect_coefficients,
    distribute_over,
    invert_scalar,
    join_identity,
    reduce_inverse,
    rotate_to_cancel,
    square_root,
    sum_rows,
)
from lsqwork.rules.rewriting import apply_rules, make_equation_rule
from lsqwork.rules.strategies import EXHAUSTIVE, ONCE, choose_first, repeat_rewrite
from lsqwork.terms import (
    Add,
    Adjoint,
    Block,
    Covariance,
    Derivative,
    Differential,
    Div,
    Element,
    Filled,
    Hadamard,
    Inverse,
    Matrix,
    Mean,
    Moment,
    Mul,
    Norm,
    NormalDensity,
    Number,
    Pow,
    Product,
    Relation,
    Sum,
    Symbol,
    Term,
    Trait,
    Transpose,
    WeightedNorm,
    compute_degree,
    depends_on,
    get_factors,
    get_free_indices,
    get_relations,
    get_summands,
    is_scalar,
    make_equation,
    make_sum,
    split_scalar_factors,
)
from lsqwork.verification import verify

type GuardedRule = tuple[Rule, *tuple[Hashable, ...]]  # a rule, and the features of which a term needs one


def _restrict_rule(rule: Rule, predicate: Callable[[Term], object]) -> Rule:
    return replace(rule, rewrite=lambda term: rule.rewrite(term) if predicate(term) else None)


def _make_collection_rule(name: str, get_key: KeyFunction) -> Rule:
    """Unlike `scalar_transpose`, which compares normal forms, this rule adds only summands that look alike."""

    def rewrite(term: Term) -> Term | None:
        return combine_like_terms(term, lambda rests: list(map(get_key, rests))) if isinstance(term, Add) else None

    return Rule(name, rewrite, EXHAUSTIVE)


def _has_entry_body(term: Term) -> bool:
    """Whether `term` is Σxᵢ or x̄."""
    return isinstance(term, Sum | Mean) and isinstance(term.body, Element) and term.body.indices == (term.index,)


def _has_only_entry_sums(term: Term) -> bool:
    return all(map(_has_entry_body, term.find_all(Sum)))


def _has_compound_denominator(term: Term) -> bool:
    return isinstance(term, Div) and isinstance(term.denominator, Add | Sum)


def _is_sum_of_summands(term: Term) -> bool:
    return isinstance(term, Sum) and isinstance(term.body, Add)


def _is_expanded(term: Term) -> bool:
    """Whether nothing in `term` is left to expand or collect, which a step on its fractions would hide."""
    return all(compute_strict_key(rule(term)) == compute_strict_key(term) for rule in (expand, collect))


def _is_deviation_sum(term: Term) -> bool:
    return isinstance(term, Sum) and isinstance(term.body, Add) and len(term.body.terms) == 2


collect = _make_collection_rule("collect", compute_strict_key)
expand = _restrict_rule(rules.expand, lambda term: not _has_compound_denominator(term))
zero_sums = _restrict_rule(rules.zero_sums, _is_deviation_sum)
_POLYNOMIAL_RULES = (rules.squared_norm, rules.transposes, rules.expand, rules.split_traces)
_DERIVATIVES = (Derivative, Differential)

# These only shorten a term, so they come before any substitution.
REDUCTIONS: tuple[GuardedRule, ...] = (
    (rules.cancel_inverse, Inverse),
    (rules.orthonormal, Trait.ORTHONORMAL),
    (rules.trace_of_identity, "tr"),
    (square_root, "sqrt"),
    (invert_scalar, Inverse),
    (zero_sums, Mean),
    (collect, Add),
    (_make_collection_rule("collect_transposes", compute_weak_key), Transpose, "tr"),
)
# Applied in this order until none matches, these bring most equal terms to the same form.
EXPANSIONS: tuple[GuardedRule, ...] = (
    (rules.expand_density, NormalDensity),
    (rules.logarithms, "log"),
    (rules.split_products, Product),
    (rules.split_determinants, "det"),
    (rules.termwise, *_DERIVATIVES),
    *((rule, *_DERIVATIVES) for rule in NONLINEAR_RULES),
    (rules.linear_parts, *_DERIVATIVES),
    (rules.own_term, Derivative),
    (rules.gradient_formulas, Derivative),
    (rules.noise_moments, Moment),
    (rules.linear_variance, Moment, Covariance),
    (rules.linear_expectation, Moment),
    (rules.squared_norm, Norm, WeightedNorm),
    (rules.transposes, Transpose),
    (rules.adjoints, Adjoint, "conj"),
    (rules.power_as_product, Pow),
    (rules.multiply_blocks, Block),
    (rules.add_blocks, Block),
    (join_identity, Block, Matrix),
    (rules.multiply_ones, Filled),
    (rules.invert_product, Inverse),
    (rules.expand_entrywise, Hadamard),
    (_restrict_rule(replace(rules.split_sums, strategy=ONCE), _is_sum_of_summands), Sum),
    (expand, Add, Pow),
    (rules.conjugate_pair, Adjoint, "conj"),
    (rules.gradient_termwise, Derivative),
    (rules.split_traces, "tr"),
    (rotate_to_cancel, "tr"),
    (rules.constants_out, Sum),
    (_restrict_rule(rules.to_means, _has_only_entry_sums), Sum),
    (_restrict_rule(rules.from_means, lambda term: not _has_entry_body(term)), Mean),
    (rules.small_inverse, Matrix),
    (rules.write_out, Matrix),
    (rules.compare_entries, Relation),
    (rules.compare_blocks, Relation),
    (rules.cancel_factor, Relation),
    (rules.expand_variance, Moment, Covariance),
)
# These undo an expansion, so they come last. They bring equal fractions to the same form.
CONTRACTIONS: tuple[GuardedRule, ...] = (
    (collect_coefficients, Div),
    (_restrict_rule(combine_fractions, _is_expanded), Div),
)
INVERSE_THEOREMS = (reduce_inverse, rules.apply_sherman_morrison, rules.push_through)
# These have an opposite, or are a shortcut: the search tries them, but not by default.
ALTERNATIVES: tuple[GuardedRule, ...] = (
    (distribute_over(0), Add),
    (distribute_over(-1), Add),
    (rules.expand, Div),
    (rules.split_sums, Sum),
    (rules.to_means, Sum),
    (rules.from_means, Mean),
    (rules.swap_sums, Sum),
    (rules.matrix_form, Sum),
    (sum_rows, Sum),
    (rules.write_out, Derivative, Transpose, "det", "tr"),
    (rules.rotate_trace, "tr"),
    (rules.split_mean_square, Moment),
    (rules.invert_blocks, Block),
    (rules.factor_orthogonal, Trait.ORTHONORMAL),
    (rules.commute_diagonals, Trait.DIAGONAL, "diag"),
    (rules.expand_diagonal, "tr", "det"),
    *((rule, Inverse) for rule in INVERSE_THEOREMS),
    (cancel_left_factor, Relation),
)


def select_rules(rule_set: Sequence[GuardedRule], term: Term) -> Iterator[Rule]:
    """Yield the rules of `rule_set` that `term` has a feature for: a node class, a function name or a trait."""
    subterms = set(term.walk())
    features = {
        *{type(u), getattr(u, "function", None), *(u.traits if isinstance(u, Symbol) else ())} for u in subterms
    }
    return (rule for rule, *required in rule_set if not features.isdisjoint(required))


def list_gradient_rules(term: Term) -> Iterator[Rule]:
    """Yield a rule for each gradient in `term`. Its reason states the differential from which it is read."""
    for gradient in dict.fromkeys(term.find_all(Derivative)):
        body, x = gradient.children
        if compute_strict_key(apply_rules(body, *_POLYNOMIAL_RULES)) != compute_strict_key(body):
            continue  # it is expanded first
        if any(depends_on(entry, [x]) for entry in body.find_all(Element)):
            continue  # an entry has no differential of its own
        if isinstance(x, Symbol) and not is_scalar(x) and rules.gradient_termwise(gradient) == gradient:
            yield _make_gradient_rule(gradient, x)


def _make_gradient_rule(gradient: Derivative, x: Symbol) -> Rule:
    def make_partial(rule: Rule) -> Callable[[Term], Term | None]:
        return lambda term: None if (result := rule(term)) == term else result

    differentiate = choose_first(*map(make_partial, (rules.termwise, *NONLINEAR_RULES, rules.linear_parts)))
    start = Differential(gradient.body, x)
    differential = repeat_rewrite(differentiate)(start) or start
    cited = make_equation(start, differential)

    def rewrite(term: Term) -> Term | None:
        return extract_gradient(differential, x) if term == gradient and verify(cited, prove=False).holds else None

    return Rule("by_differential", rewrite, values={"differential": cited})


def list_clearing_rules(term: Term) -> Iterator[Rule]:
    """Yield the rules that multiply an equation of `term` by one of its denominators or inverted matrices."""
    for relation in get_relations(term):
        for summand in [*get_summands(relation.left), *get_summands(relation.right)]:
            scalars, chain = split_scalar_factors(get_factors(split_coefficient(sort_factors(summand))[1]))
            for factor in [*scalars, *chain[:1]]:
                if isinstance(factor, Div) and not isinstance(factor.denominator, Number):
                    yield _make_clearing_rule("clear_denominator", relation, factor.denominator)
                elif isinstance(factor, Inverse):
                    yield _make_clearing_rule("clear_inverse", relation, factor.body)


def _make_clearing_rule(name: str, relation: Relation, divisor: Term) -> Rule:
    def multiply_side(side: Term) -> Term:
        return make_sum(rules.cancel_inverse(sort_factors(Mul((divisor, u)))) for u in get_summands(side))

    return make_equation_rule(name, lambda r: r.map(multiply_side) if r == relation else None, divisor=divisor)


def list_goal_rules(term: Term, goal: Term) -> Iterator[Rule]:
    """Yield the rules that bring `term` closer to the form of `goal`."""
    if term.contains(Element) or goal.contains(Element):
        yield rules.index_notation
    if not (isinstance(term, Relation) and isinstance(goal, Relation)):
        return
    yield from (rules.stack(index) for index in get_free_indices(term) if index not in get_free_indices(goal))
    if isinstance(x := goal.left, Symbol) and compute_degree(term, [x]) == 1:
        yield from (rules.unknowns_left(x), rules.factor_out(x), rules.solve_for(x))
