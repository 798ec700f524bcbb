"""Named rewrite rules, one module per family. A rule's name is the key of its reason in `rules.toml`."""

from lsqwork.rules.arithmetic import (
    arrange,
    by_unknowns,
    collect,
    combine_fractions,
    expand,
    expand_in,
    factor,
    factor_left,
    factor_out,
    logarithms,
    numbers,
    simplify,
)
from lsqwork.rules.blocks import add_blocks, compare_blocks, invert_blocks, multiply_blocks, multiply_ones
from lsqwork.rules.calculus import (
    build_inner_product,
    chain_rule,
    determinant_rule,
    inverse_rule,
    linear_parts,
    norm_rule,
    product_rule,
    quotient_rule,
    termwise,
)
from lsqwork.rules.equations import (
    cancel_factor,
    divide_by,
    isolate,
    isolate_each,
    multiply_by,
    solve_for,
    solve_linear_equation,
    unknown_last,
    unknowns_left,
)
from lsqwork.rules.explicit_matrices import compare_entries, linear_in, simplify_entries, small_inverse, write_out
from lsqwork.rules.factorizations import (
    apply_sherman_morrison,
    commute_diagonals,
    expand_diagonal,
    factor_orthogonal,
    invert_product,
    push_through,
    split_determinants,
)
from lsqwork.rules.gradients import differential_last, gradient_formulas, gradient_termwise
from lsqwork.rules.indexing import index_notation, matrix_form, stack
from lsqwork.rules.matrices import (
    adjoints,
    as_norms,
    cancel_inverse,
    conjugate_pair,
    orthonormal,
    power_as_product,
    rotate_trace,
    scalar_transpose,
    split_traces,
    squared_norm,
    trace_of_identity,
    transposes,
)
from lsqwork.rules.moments import expand_variance, linear_expectation, linear_variance, noise_moments, split_mean_square
from lsqwork.rules.products import expand_density, expand_entrywise, split_products
from lsqwork.rules.quadratic_forms import (
    around,
    at_most_size,
    by_powers,
    complete_square,
    drop,
    drop_constants,
    drop_squares,
    quadratic_form,
    size_of_product,
    sum_of_squares,
)
from lsqwork.rules.rewriting import Rule, rule
from lsqwork.rules.scalar_factors import factor_matrix, factor_norm
from lsqwork.rules.substitution import (
    abbreviate,
    cancel_defined_inverse,
    definition,
    signs,
    swap_sides,
    using,
    vanishing,
)
from lsqwork.rules.sums import constants_out, from_means, own_term, split_sums, swap_sums, to_means, zero_sums

__all__ = [
    "Rule", "abbreviate", "add_blocks", "adjoints", "apply_sherman_morrison", "around", "arrange", "as_norms",
    "at_most_size", "build_inner_product", "by_powers", "by_unknowns", "cancel_defined_inverse", "cancel_factor",
    "cancel_inverse", "chain_rule", "collect", "combine_fractions", "commute_diagonals", "compare_blocks",
    "compare_entries", "complete_square", "conjugate_pair", "constants_out", "definition", "determinant_rule",
    "differential_last", "divide_by", "drop", "drop_constants", "drop_squares", "expand", "expand_density",
    "expand_diagonal", "expand_entrywise", "expand_in", "expand_variance", "factor", "factor_left", "factor_matrix",
    "factor_norm", "factor_orthogonal", "factor_out", "from_means", "gradient_formulas", "gradient_termwise",
    "index_notation", "inverse_rule", "invert_blocks", "invert_product", "isolate", "isolate_each",
    "linear_expectation", "linear_in", "linear_parts", "linear_variance", "logarithms", "matrix_form",
    "multiply_blocks", "multiply_by", "multiply_ones", "noise_moments", "norm_rule", "numbers", "orthonormal",
    "own_term", "power_as_product", "product_rule", "push_through", "quadratic_form", "quotient_rule", "rotate_trace",
    "rule", "scalar_transpose", "signs", "simplify", "simplify_entries", "size_of_product", "small_inverse",
    "solve_for", "solve_linear_equation", "split_determinants", "split_mean_square", "split_products", "split_sums",
    "split_traces", "squared_norm", "stack", "sum_of_squares", "swap_sides", "swap_sums", "termwise", "to_means",
    "trace_of_identity", "transposes", "unknown_last", "unknowns_left", "using", "vanishing", "write_out", "zero_sums",
]  # fmt: skip
