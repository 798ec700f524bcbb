"""Rewriting of a typed function and its constraints into the forms that the derivative rules handle best."""

from lsqwork import algebra
from lsqwork.derivation.builder import Derivation
from lsqwork.derivation.problem.roles import find_design_matrix
from lsqwork.rules.arithmetic import arrange, collect, expand, logarithms, split_linear_terms
from lsqwork.rules.blocks import add_blocks, multiply_blocks
from lsqwork.rules.canonical_order import is_negated_sum, negate_summands
from lsqwork.rules.indexing import matrix_form
from lsqwork.rules.normalization import is_zero
from lsqwork.rules.products import expand_entrywise
from lsqwork.rules.rewriting import Folding, apply_rules, make_root_rule, rule
from lsqwork.rules.strategies import EXHAUSTIVE
from lsqwork.rules.substitution import abbreviate
from lsqwork.rules.sums import from_means, split_sums
from lsqwork.terms import (
    ONE,
    PI,
    TWO,
    ZERO,
    Add,
    Block,
    Call,
    Element,
    Filled,
    Hadamard,
    Identity,
    Inverse,
    Matrix,
    Mul,
    Neg,
    Norm,
    NormalDensity,
    Pow,
    Product,
    Relation,
    Sum,
    Symbol,
    Term,
    get_defined_symbol,
    get_factors,
    get_index_bounds,
    get_length,
    get_rational_value,
    get_shape,
    get_summands,
    is_complex,
    is_scalar,
    make_equation,
    make_fresh_index,
    make_number,
    make_product,
    make_sum,
    split_scalar_factors,
)


def expand_notation(d: Derivation, loss: Relation) -> Relation:
    """Derive and return `loss` without logarithms of densities, block matrices and entrywise products."""
    kinds, rules = set(map(type, loss.right.walk())), []
    if kinds & {NormalDensity, Product}:
        rules += [split_log_likelihood, expand_log_density, logarithms, split_sums, remove_brackets, arrange]
    if Block in kinds:
        rules += [multiply_blocks, add_blocks, split_block_norm]
    if Hadamard in kinds:
        rules.append(expand_entrywise)
    if Filled in kinds and d.unknowns[1:] and all(map(is_scalar, d.unknowns)):  # an intercept and slopes
        rules.append(norm_as_sum)
    if apply_rules(loss.right, *rules) == loss.right:
        return loss
    d.say("rewrite")
    return make_equation(loss.left, d.calc(loss.right).tries(*rules).term)


@rule(EXHAUSTIVE)
def split_log_likelihood(term: Term) -> Term | None:
    """log ∏ pᵢ = Σ log pᵢ, and log pq = log p + log q for likelihoods"""
    match term:
        case Call("log", Product(body, index, lower, upper)):
            return Sum(Call("log", body), index, lower, upper)
        case Call("log", Mul(factors)) if all(map(_is_likelihood, factors)):
            return make_sum(Call("log", factor) for factor in factors)
    return None


def _is_likelihood(term: Term) -> bool:
    is_exponential = isinstance(term, Pow) and get_rational_value(term.exponent) is None
    return is_exponential or isinstance(term, NormalDensity | Product)


@rule()
def expand_log_density(term: Term) -> Term | None:
    """log N(y | m, σ²I) = −(n/2) log(2πσ²) − ‖y − m‖²/(2σ²), and likewise for a scalar or any covariance"""
    if not (isinstance(term, Call) and term.function == "log" and isinstance(density := term.body, NormalDensity)):
        return None
    deviation = density.value if is_zero(density.mean) else Add((density.value, Neg(density.mean)))
    half_length = get_length(get_shape(deviation).rows) / TWO
    scalars, matrices = split_scalar_factors(get_factors(density.covariance))
    if all(isinstance(matrix, Identity) for matrix in matrices):
        precision = algebra.factor_scalar(ONE / make_product([TWO, *scalars]))
        square = deviation**2 if is_scalar(deviation) else Norm(deviation) ** 2
        return Neg(half_length * Call("log", make_product([TWO, PI, *scalars]))) - precision * square
    log_scale = half_length * Call("log", TWO * PI), (ONE / TWO) * Call("log", Call("det", density.covariance))
    return make_sum(map(Neg, [*log_scale, (ONE / TWO) * deviation.T * Inverse(density.covariance) * deviation]))


@rule(EXHAUSTIVE, Folding.INTO_PREVIOUS)
def remove_brackets(term: Term) -> Term | None:
    """−(−u − v) = u + v"""
    if isinstance(term, Neg) and isinstance(term.body, Add) and is_negated_sum(term.body):
        return negate_summands(term.body)
    return None


@rule()
def split_block_norm(term: Term) -> Term | None:
    """‖[u; v]‖² = ‖u‖² + ‖v‖²"""
    match term:
        case Pow(Norm(Block(blocks) as body, "" | "2" | "F" as kind), exponent) if exponent == TWO:
            if kind == "F" or get_shape(body).columns == 1:
                return make_sum((block if is_scalar(block) else Norm(block, kind)) ** 2 for block in blocks)
    return None


@rule()
def norm_as_sum(term: Term) -> Term | None:
    """‖u‖² = Σ uᵢ², if u contains no matrix"""
    match term:
        case Pow(Norm(body, "" | "2"), exponent) if exponent == TWO and not is_complex(body):
            if all(get_shape(subterm).columns == 1 for subterm in body.walk()):
                index = make_fresh_index(body)
                return Sum(algebra.get_entry(body, index, ONE) ** 2, index, *get_index_bounds(get_shape(body).rows))
    return None


@rule()
def sum_as_product(term: Term) -> Term | None:
    """Σ xᵢ = 1ᵀx"""
    match term:
        case Sum(Element(Symbol() as x, (index,)), bound, lower, upper) if index == bound and x.shape.columns == 1:
            return Filled(1, x.shape).T * x if (lower, upper) == get_index_bounds(x.shape.rows) else None
    return None


def convert_to_matrix_form(d: Derivation, function: Relation) -> Relation:
    """Rewrite sums over the entries of a vector unknown as norms and products, if that removes every index."""
    if all(map(is_scalar, d.unknowns)):
        return function
    design = find_design_matrix(function.right, d.unknowns, d.scope.reserved_names)
    rules = [abbreviate(*design), matrix_form]
    converted = apply_rules(function.right, *rules)
    if converted == function.right or converted.contains(Element):
        return function
    for entry in design:
        d.say("design")
        d.define(entry.left, entry.right, get_defined_symbol(entry).shape)
    d.say("matrices")
    return make_equation(function.left, d.calc(function.right).tries(*rules).term)


def convert_constraint(d: Derivation, constraint: Relation) -> Relation:
    """Rewrite the sums and single entries of vector unknowns in `constraint` as products."""

    def gather_entries(side: Term) -> Term:
        for x in d.unknowns:
            if isinstance(size := x.shape.rows, int) and size > 1 == x.shape.columns:
                entries = [Element(x, (make_number(i + 1),)) for i in range(size)]
                row, rest = split_linear_terms(apply_rules(side, expand, collect), entries)
                if any(coefficient != ZERO for coefficient in row):
                    side = make_sum([Matrix(tuple(row), size) * x, *get_summands(rest)])
        return side

    if not any(entry.base in d.unknowns for entry in constraint.find_all(Element)):
        return constraint
    by_rows = make_root_rule("matrix_form", lambda relation: relation.map(gather_entries))
    rules = [from_means, matrix_form, sum_as_product, by_rows]
    if apply_rules(constraint, *rules) == constraint:
        return constraint
    d.say("constraint-form")
    return d.calc(constraint).tries(*rules).relation
