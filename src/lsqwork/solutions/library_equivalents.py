"""Code that reproduces a fit in NumPy and scikit-learn, and notes on where other software differs.

A method is printed only if the fit's perturbation bounds allow it to reach the displayed digits.
"""

from typing import NamedTuple

import numpy as np
from flint import fmpq

from lsqwork.document import Block, Code, Inline, InlineSequence, ItemList
from lsqwork.fitting import Fit, lasso
from lsqwork.fitting.floating_point import to_floats
from lsqwork.fitting.normal_equations import NormalEquations, dot, get_submatrix
from lsqwork.numeric.conversions import to_float
from lsqwork.solutions.builder import DEFAULT_DIGITS, build_paragraph, build_section, translate

_CODE_NAMES = frozendict(
    var="np.var", cov="np.cov", polyfit="np.polyfit", score="score", alpha="alpha", unscaled='cov="unscaled"'
)
_MAX_DIGITS = 8  # more digits than this are not expected of floating point
_RANK_TOLERANCE = "1e-11"  # between rounding noise and the smallest singular value that _MAX_SINGULAR allows
# Limits on condition numbers.
_MAX_SINGULAR = 1e7
_MAX_SVD = 1e15  # LAPACK treats smaller singular values as zero, whatever the tolerance
_MAX_COORDINATE_DESCENT = 500  # the iteration count is proportional to its square


class _Sensitivity(NamedTuple):
    """Bounds on how much a fit amplifies rounding errors."""

    qr: float  # in the relative error of any nonzero coefficient, when solved by QR
    normal_equations: float
    condition: float  # of the design matrix
    centred_condition: float
    standardised_condition: float


def _bound_sensitivity(fit: Fit, columns: list[int]) -> _Sensitivity:
    """Apply first-order perturbation bounds to the linearly independent `columns`."""
    matrix, first_slope = fit.equations.matrix, int(fit.has_unpenalized_intercept)
    equations = (
        fit.equations if columns == fit.equations.basis else NormalEquations(get_submatrix(matrix, columns, columns))
    )
    diagonal = equations.estimate_inverse_diagonal()
    w, norms = np.abs(to_floats(fit.coefficients))[columns], np.sqrt(to_floats(matrix[j, j] for j in columns))
    scale = w @ norms + to_float(fit.gram.yty) ** 0.5
    residual_norm = abs(to_float(fit.gram.yty - dot(fit.coefficients, fit.gram.xty))) ** 0.5  # with the penalty rows
    variations = to_floats(
        matrix[j, j] - first_slope * fit.gram.sum_column(j) * fit.gram.compute_mean(j) for j in columns
    )
    relative_deviation = np.max(np.sqrt(diagonal)[w > 0] / w[w > 0], initial=0)
    scaled_condition = np.sqrt(diagonal) @ norms  # since |G⁻¹ⱼₖ|² ≤ G⁻¹ⱼⱼ G⁻¹ₖₖ
    return _Sensitivity(
        relative_deviation * (scale + scaled_condition * residual_norm),
        relative_deviation * scaled_condition * scale,
        np.sqrt(to_floats(matrix[j, j] for j in range(fit.design.p)).sum() * diagonal.sum()),
        np.sqrt(variations.sum() * diagonal[first_slope:].sum()),
        np.sqrt(variations @ diagonal),
    )


def _format_float(value: fmpq) -> str:
    return repr(to_float(value)).removesuffix(".0")


def _solve_with_numpy(fit: Fit, max_amplification: float) -> list[str]:
    """Return statements that compute `w` from `A` and `y`, or none if floating point is too coarse."""
    design, penalty = fit.design, _format_float(fit.penalty)
    is_lasso = fit.kind == "lasso"
    active = [j for j, w in enumerate(fit.coefficients) if w or not fit.penalties[j]]
    bounds = _bound_sensitivity(fit, active if is_lasso else fit.equations.basis)
    if not bounds.qr < max_amplification:  # also true of NaN
        return []
    setup = ["root = np.sqrt(weights)"] if design.weights else []
    a, y = ("A * root[:, None]", "y * root") if design.weights else ("A", "y")
    projected = f"Q.T @ ({y})" if design.weights else "Q.T @ y"
    if is_lasso:
        signs = [lasso.sign(fit.coefficients[j] * fit.penalties[j]) for j in active]
        return [
            *setup,
            f"active, signs = {active}, np.array([{', '.join(map(str, signs))}])",
            f"Q, R = np.linalg.qr({a.replace('A', 'A[:, active]')})",
            f"shrinkage = np.linalg.solve(R.T, {penalty} / 2 * signs)",
            f"w = np.zeros({design.p})",
            f"w[active] = np.linalg.solve(R, {projected} - shrinkage)",
        ]
    if fit.kind != "ordinary":
        mask = f"D = np.diag([{int(not fit.has_unpenalized_intercept)}] + [1] * {design.p - 1})"
        if bounds.normal_equations < max_amplification:
            transposed = f"B = {'A.T * weights' if design.weights else 'A.T'}"
            return [transposed, mask, f"w = np.linalg.solve(B @ A + {penalty} * D, B @ y)"]
        factorisation = f"Q, R = np.linalg.qr(np.vstack([{a}, {penalty}**0.5 * D]))"
        return [*setup, mask, factorisation, f"w = np.linalg.solve(R, {projected.replace('Q', 'Q[: len(y)]')})"]
    if fit.rank < design.p:
        is_accurate = bounds.condition < _MAX_SINGULAR
        return [*setup, f"w = np.linalg.lstsq({a}, {y}, rcond={_RANK_TOLERANCE})[0]"] if is_accurate else []
    if bounds.condition * max(design.n, 100) < max_amplification:  # lstsq's rank cut-off is proportional to n
        return [*setup, f"w = np.linalg.lstsq({a}, {y})[0]"]
    return [*setup, f"Q, R = np.linalg.qr({a})", f"w = np.linalg.solve(R, {projected})"]  # unaffected by column scales


def _choose_estimator(fit: Fit, max_amplification: float) -> tuple[str, list[str]] | None:
    """Return the scikit-learn class and the arguments that reproduce the fit, if any do."""
    bounds, alpha = _bound_sensitivity(fit, fit.equations.basis), f"alpha={_format_float(fit.penalty)}"
    if fit.kind == "lasso":
        if bounds.standardised_condition > _MAX_COORDINATE_DESCENT or fit.rank < fit.design.p:
            return None
        total_weight = "weights.sum()" if fit.design.weights else "len(y)"
        return "Lasso", [f"{alpha} / (2 * {total_weight})", "tol=1e-12", "max_iter=10**7"]
    if fit.equations.null_vectors:
        return "LinearRegression", [f"tol={_RANK_TOLERANCE}"]
    if fit.kind != "ordinary" and bounds.normal_equations < max_amplification:
        return "Ridge", [alpha]
    if bounds.centred_condition > _MAX_SVD or fit.design.p > fit.design.n:
        return None
    if fit.kind != "ordinary":
        return "Ridge", [alpha, 'solver="svd"']
    return "LinearRegression", ["tol=0"] if bounds.centred_condition > 1e5 else []  # the default tol is 1e-6


def generate_code(fit: Fit, digits: int = DEFAULT_DIGITS) -> str:
    """Return Python that reproduces the coefficients to `digits` significant digits, or "" if floats cannot.

    The code reads `X` (without a column of ones), `y` and any `weights`. It defines `w`, `model`, or both.
    """
    design, max_amplification = fit.design, 10 ** (15 - min(digits, _MAX_DIGITS))
    try:
        with np.errstate(all="raise", under="ignore"):
            statements, estimator = _solve_with_numpy(fit, max_amplification), _choose_estimator(fit, max_amplification)
    except OverflowError, FloatingPointError:  # the data are outside the range of floats
        return ""
    if not statements:
        return ""
    augment = f"A = {'np.column_stack([np.ones(len(y)), X])' if design.has_intercept else 'X'}"
    if not estimator:
        return "\n".join([augment, *statements])
    name, arguments = estimator
    # scikit-learn omits its own intercept from the penalty, and from the norm of a minimum-norm solution.
    fits_intercept = fit.has_unpenalized_intercept and not fit.equations.null_vectors
    lines = [augment] * (not fits_intercept) if fit.kind == "lasso" else [augment, *statements]
    lines.append(f"model = {name}({', '.join(arguments + ['fit_intercept=False'] * (not fits_intercept))})")
    lines.append(f"model.fit({'X' if fits_intercept else 'A'}, y{', sample_weight=weights' * bool(design.weights)})")
    return "\n".join(lines)


def build_equivalents(fit: Fit, digits: int, has_variances: bool) -> list[Block]:
    """Return the section on other software. `has_variances` adds the note on the divisors n and n − 1."""
    design, is_ordinary = fit.design, fit.kind == "ordinary"
    if design.p == design.has_intercept:
        return []
    if not (code := generate_code(fit, digits)):
        return build_section("elsewhere", [build_paragraph(translate("elsewhere.no-code"))])
    applicable = {
        "no-estimator": "model" not in code,
        "active-set": "signs" in code,
        "excel": is_ordinary and not design.weights and design.has_intercept,
        "excel-origin": is_ordinary and not design.weights and not design.has_intercept,
        "no-excel": not is_ordinary or bool(design.weights),
        "divisor": has_variances,
        "uncentred": not design.has_intercept,
        "singular": is_ordinary and fit.rank < design.p,
        "ridge": fit.kind == "ridge",
        "lasso": fit.kind == "lasso",
        "bayes": fit.kind == "bayes",
        "intercept": fit.kind in ("ridge", "lasso") and design.has_intercept,
        "polyfit": is_ordinary and bool(design.weights),
        "sigma": bool(fit.options.sigma),
        "robust": bool(fit.options.robust),
    }
    linest = f"=LINEST(ys, xs, {str(design.has_intercept).upper()}, TRUE)"
    covariance_type = f'fit(cov_type="{str(fit.options.robust).upper()}", use_t=True)'
    placeholders = {
        name: InlineSequence((text,), "code")
        for name, text in {**_CODE_NAMES, "linest": linest, "cov_type": covariance_type}.items()
    }
    notes: list[Inline] = [
        translate(f"elsewhere.{key}", **placeholders) for key, applies in applicable.items() if applies
    ]
    return build_section(
        "elsewhere", [build_paragraph(translate("elsewhere.code")), Code(code, "python"), ItemList(tuple(notes))]
    )
