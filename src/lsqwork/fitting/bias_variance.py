"""The bias and variance of a ridge fit, taking the least-squares fit and its residual variance as the truth."""

from copy import replace
from typing import NamedTuple

from flint import fmpq, fmpq_mat

from lsqwork.fitting.fit import Fit
from lsqwork.fitting.normal_equations import dot, make_column_vector, make_diagonal_matrix


class ErrorDecomposition(NamedTuple):
    bias: fmpq_mat  # of the coefficients
    covariance: fmpq_mat
    squared_bias: fmpq  # of a prediction, averaged over the rows of the design
    variance: fmpq  # likewise


def decompose_error(ridge: Fit, truth: Fit, penalty: fmpq) -> ErrorDecomposition:
    """Return the decomposition for `ridge` refitted with `penalty`. `truth` has full rank and a residual variance."""
    fit, xtx, n = replace(ridge, penalty=penalty), ridge.gram.xtx, ridge.design.n
    inverse = fit.equations.inverse
    bias = -inverse * make_diagonal_matrix(fit.penalties) * make_column_vector(truth.coefficients)
    covariance = inverse * xtx * inverse * truth.variance
    squared_bias = dot(bias.entries(), (xtx * bias).entries()) / n
    return ErrorDecomposition(bias, covariance, squared_bias, dot(covariance.entries(), xtx.entries()) / n)
