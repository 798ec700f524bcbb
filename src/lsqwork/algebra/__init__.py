"""The only package that imports SymPy: normal forms and proofs for the verifier, scalar algebra for the rules."""

from lsqwork.algebra.atoms import UnsupportedTermError
from lsqwork.algebra.blocks import Partition
from lsqwork.algebra.calculus import Normalizer
from lsqwork.algebra.index_notation import (
    compute_adjugate,
    compute_determinant,
    get_block_sizes,
    get_entry,
    is_diagonal,
    to_explicit_matrix,
    to_index_notation,
)
from lsqwork.algebra.prover import are_equal, compute_normal_forms, is_provable
from lsqwork.algebra.scalar import (
    DIFFERENTIABLE,
    combine_like_terms,
    complete_squares,
    differentiate_function,
    expand_scalar,
    factor_scalar,
)
from lsqwork.algebra.sympy_conversion import from_sympy, to_sympy

__all__ = [
    "DIFFERENTIABLE", "Normalizer", "Partition", "UnsupportedTermError", "are_equal", "combine_like_terms",
    "complete_squares", "compute_adjugate", "compute_determinant", "compute_normal_forms", "differentiate_function",
    "expand_scalar", "factor_scalar", "from_sympy", "get_block_sizes", "get_entry", "is_diagonal", "is_provable",
    "to_explicit_matrix", "to_index_notation", "to_sympy",
]  # fmt: skip
