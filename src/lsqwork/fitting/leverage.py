"""Leverages, and the sandwich estimate of the covariance of the coefficients."""

from collections.abc import Sequence
from typing import NamedTuple

from flint import arb_mat, ctx, fmpq, fmpq_mat

from lsqwork.errors import InputError
from lsqwork.fitting.design import Design
from lsqwork.fitting.normal_equations import NormalEquations, dot, get_submatrix
from lsqwork.numeric.conversions import PRECISION_BITS, RELATIVE_TOLERANCE, Real, get_midpoint
from lsqwork.quantities import evaluate_quantity

MAX_EXACT_ROWS = 100
MAX_EXACT_BITS = 300  # of an entry of the inverse; sums over rows multiply the denominators


class Sandwich(NamedTuple):
    leverages: list[Real]  # 0 if the estimate does not use them
    variances: list[Real]  # ωᵢ, the estimated error variance of each row
    middle: fmpq_mat | arb_mat  # XᵀWΩWX
    covariance: fmpq_mat | arb_mat


def _get_matrix_type(design: Design, equations: NormalEquations) -> type[fmpq_mat | arb_mat]:
    is_exact = design.exact and design.n <= MAX_EXACT_ROWS and isinstance(equations.inverse, fmpq_mat)
    is_short = is_exact and all(entry.height_bits() <= MAX_EXACT_BITS for entry in equations.inverse.entries())
    return fmpq_mat if is_short else arb_mat


def compute_leverages(design: Design, equations: NormalEquations) -> list[Real]:
    """Return the diagonal of the hat matrix: exact for small data, and exactly 1 where it is 1 up to rounding."""
    basis, matrix_type = equations.basis, _get_matrix_type(design, equations)
    with ctx.workprec(2 * PRECISION_BITS):
        x = matrix_type(
            design.matrix if len(basis) == design.p else get_submatrix(design.matrix, range(design.n), basis)
        )
        forms = map(dot, (x * matrix_type(equations.inverse)).tolist(), x.tolist())
        leverages = (row.weight * form for row, form in zip(design.observations, forms))
        return [leverage if 1 - leverage > RELATIVE_TOLERANCE else fmpq(1) for leverage in leverages]


def compute_sandwich(design: Design, equations: NormalEquations, residuals: Sequence[fmpq], kind: str) -> Sandwich:
    """Return the estimate `kind`, hc0 to hc3, for a nonsingular fit. Raises InputError if it divides by zero."""
    leverages = compute_leverages(design, equations) if kind in ("hc2", "hc3") else [fmpq(0)] * design.n
    if 1 in leverages:
        raise InputError("fitting.unit-leverage", kind=kind, row=leverages.index(1) + 1).with_option("robust")
    counts, matrix_type = {"n": fmpq(design.n), "p": fmpq(design.p)}, _get_matrix_type(design, equations)
    variances = [evaluate_quantity(kind, {"e_i": e, "h_i": h, **counts}) for e, h in zip(residuals, leverages)]
    with ctx.workprec(2 * PRECISION_BITS):
        # With midpoints, the products lose no more accuracy than the variances have, however ill-conditioned X is.
        factors = [row.weight**2 * get_midpoint(omega) for row, omega in zip(design.observations, variances)]
        scaled = matrix_type([[x * factor for x in row.x] for row, factor in zip(design.observations, factors)])
        middle, inverse = matrix_type(design.matrix).transpose() * scaled, matrix_type(equations.inverse)
        return Sandwich(leverages, variances, middle, inverse * middle * inverse)
