"""The evidence, or marginal likelihood, of a Bayesian fit."""

from collections import Counter
from typing import NamedTuple

from flint import arb, fmpq

from lsqwork.fitting.fit import Fit, FitKind
from lsqwork.fitting.normal_equations import dot
from lsqwork.numeric.conversions import Real, from_fraction, with_working_precision
from lsqwork.quantities import evaluate_quantity


class Evidence(NamedTuple):
    error: fmpq  # E(m): the negative log posterior at its mode, without constants
    determinant: fmpq  # of the posterior precision
    log_weights: Real  # log det W
    log_evidence: Real


@with_working_precision
def compute_evidence(fit: Fit) -> Evidence | None:
    """Return the log evidence and its parts, or None unless `fit` is Bayesian."""
    if fit.kind != FitKind.BAYES:
        return None
    design, (alpha, beta) = fit.design, map(from_fraction, fit.options.bayes)
    values = {"alpha": alpha, "beta": beta, "n": fmpq(design.n), "p": fmpq(design.p), "RSS": fit.rss}
    error = evaluate_quantity("posterior_error", values | {"||m||^2": dot(fit.coefficients, fit.coefficients)})
    determinant, log_weights = fit.equations.matrix.det() * beta**design.p, fmpq(0)
    for rows in design.iterate_rows() if design.weights else ():
        assert rows.weights is not None
        for numerator, count in Counter(rows.weights.integers.tolist()).items():
            log_weights += count * arb(fmpq(numerator, rows.weights.denominator)).log()
    values |= {"E_m": error, "det(S^-1)": determinant, "log(det(W))": log_weights}
    key = "weighted_log_evidence" if design.weights else "log_evidence"
    return Evidence(error, determinant, log_weights, evaluate_quantity(key, values))
