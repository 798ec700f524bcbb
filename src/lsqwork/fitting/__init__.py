"""Exact fits and their statistics.

A `Formula` and a table make a `Design`, which is reduced in one pass to a `Gram` matrix. A `Fit` is computed from
that matrix alone. Numbers are python-flint types: `fmpq` if rational, and `arb` otherwise.
"""

lazy from lsqwork.fitting.crosscheck import CrossCheck, cross_check
lazy from lsqwork.fitting.fit import Fit, Prediction
lazy from lsqwork.fitting.options import METHODS, ModelOptions
lazy from lsqwork.fitting.selection import Candidate, Selection, fit_table, select_model

__all__ = [
    "METHODS",
    "Candidate",
    "CrossCheck",
    "Fit",
    "ModelOptions",
    "Prediction",
    "Selection",
    "cross_check",
    "fit_table",
    "select_model",
]
