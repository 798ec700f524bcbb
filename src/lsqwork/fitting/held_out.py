"""The mean squared error in predicting rows that were left out of a fit: its value, and cheaper bounds on it."""

from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat
from msgspec import Struct

from lsqwork.fitting.design import Design
from lsqwork.fitting.design_rows import Observation
from lsqwork.fitting.fit import Fit
from lsqwork.fitting.floating_point import EPSILON, scale_matrix, to_floats
from lsqwork.fitting.gram import Gram
from lsqwork.fitting.lasso import bound_coefficient_error, estimate_coefficients
from lsqwork.fitting.leverage import compute_leverages
from lsqwork.fitting.normal_equations import make_column_vector, make_diagonal_matrix
from lsqwork.numeric.conversions import PRECISION_BITS, RELATIVE_TOLERANCE, Real, get_midpoint, to_float

FOLD_COUNT = 5


class LeaveOneOut(Struct, frozen=True, eq=False, dict=True):
    """The held-out error of row i is eᵢ/(1 − hᵢ), so only a row with leverage hᵢ = 1 needs a refit."""

    design: Design

    def compute_error(self, fit: Fit) -> fmpq:
        rows, total = self.design.observations, arb(0)
        with ctx.workprec(2 * PRECISION_BITS):
            is_wide_ridge = fit.penalty and self.design.n < self.design.p
            leverages = (
                self._compute_dual_leverages(fit) if is_wide_ridge else compute_leverages(self.design, fit.equations)
            )
            fitted = (arb_mat(self.design.matrix) * arb_mat(make_column_vector(fit.coefficients))).entries()
            for row, leverage, value in zip(rows, leverages, fitted):
                complement = arb(1 - leverage)
                if complement.rel_accuracy_bits() > PRECISION_BITS // 2 and complement > RELATIVE_TOLERANCE:
                    error = (row.y - value) / complement if fit.rss else 0
                    total += row.weight * error * error
                else:
                    row_gram = _compute_row_gram(row)
                    total += row_gram.compute_rss(fit.refit(fit.gram - row_gram))
            total /= fit.gram.total_weight
        with ctx.workprec(PRECISION_BITS // 2):  # so that equal errors compare as equal
            return get_midpoint(+total)

    def _compute_dual_leverages(self, fit: Fit) -> list[Real]:
        """Use I − H = λW⁻¹(XXᵀ + λW⁻¹)⁻¹, which is n × n. A free intercept borders that matrix with ones."""
        ridges = [fit.penalty / row.weight for row in self.design.observations]
        kernel = (self._row_products + make_diagonal_matrix(ridges)).tolist()
        if fit.has_unpenalized_intercept:
            kernel = [*([*row, 1] for row in kernel), [1] * len(kernel) + [0]]
        inverse = arb_mat(kernel).inv(nonstop=True)
        return [1 - ridge * inverse[i, i] for i, ridge in enumerate(ridges)]

    def bound_error(self, fit: Fit) -> arb | None:
        """Return a ball that contains `compute_error(fit)`, or None if floating point cannot give one."""
        if not fit.rss or (leverages := self._estimate_leverages(fit)) is None:
            return None
        (leverage, leverage_error), (x, y, weights) = leverages, self._float_rows
        if not (leverage + leverage_error < 1).all():
            return None
        w = to_floats(fit.coefficients)
        residual, residual_error = abs(y - x @ w), (len(w) + 4) * EPSILON * (abs(y) + abs(x) @ abs(w))
        low = weights @ ((residual - residual_error).clip(0) / (1 - leverage + leverage_error)) ** 2
        high = weights @ ((residual + residual_error) / (1 - leverage - leverage_error)) ** 2
        return arb((low + high) / 2, (high - low) / 2 + (len(y) + 8) * EPSILON * high) / fit.gram.total_weight

    def _estimate_leverages(self, fit: Fit) -> tuple[Any, Any] | None:
        """Return the leverages and bounds on their errors. Centring removes a free intercept from the equations."""
        (x, _, weights), gram, start = self._float_rows, fit.gram, int(fit.has_unpenalized_intercept)
        xtx = (gram.centred if start else gram).float_xtx + np.diag(to_floats(fit.penalties))
        if not (scaled := scale_matrix(xtx[start:, start:])):
            return None
        x, means = x[:, start:], start * to_floats([gram.compute_mean(j) for j in range(start, gram.p)])
        eigenvalues, eigenvectors = np.linalg.eigh(scaled.matrix)
        norms = np.linalg.norm((x - means) @ (eigenvectors / np.outer(scaled.scales, np.sqrt(eigenvalues))), axis=1)
        row_errors = 4 * EPSILON * np.linalg.norm((abs(x) + abs(means)) / scaled.scales, axis=1)
        norm_errors = norms * scaled.relative_error + row_errors / np.sqrt(scaled.min_eigenvalue)
        leverages = weights * (start / to_float(gram.total_weight) + norms**2)
        return leverages, weights * norm_errors * (2 * norms + norm_errors) + 8 * EPSILON

    @cached_property
    def _row_products(self) -> fmpq_mat:
        return self.design.matrix * self.design.matrix.transpose()

    @cached_property
    def _float_rows(self) -> tuple[Any, ...]:
        return tuple(map(np.concatenate, zip(*(rows.to_floats() for rows in self.design.iterate_rows()))))


class RandomFolds:
    """Cross-validation of a lasso on FOLD_COUNT folds, which `seed` determines."""

    def __init__(self, design: Design, seed: int) -> None:
        random, count = np.random.default_rng(abs(seed)), min(FOLD_COUNT, design.n)
        fold_grams: list[list[Gram]] = [[] for _ in range(count)]
        for rows in design.iterate_rows():
            fold_indices = random.permutation(rows.indices) % count
            for k in np.unique(fold_indices):
                fold_grams[k].append(rows[fold_indices == k].compute_gram())
        self._splits = [(design.gram - (fold := reduce(add, grams)), fold) for grams in fold_grams]
        self._solutions: dict[fmpq, list[Any]] = {}  # of each fold, by λ; those of the least λ are the next warm start

    def compute_error(self, fit: Fit) -> fmpq:
        if fit.penalty not in self._solutions:
            starts = self._solutions[min(self._solutions)] if self._solutions else [None] * len(self._splits)
            self._solutions[fit.penalty] = [fit.refit(training, w) for (training, _), w in zip(self._splits, starts)]
        pairs = zip(self._splits, self._solutions[fit.penalty])
        return sum(fold.compute_rss(w) for (_, fold), w in pairs) / fit.gram.total_weight

    def bound_error(self, fit: Fit) -> arb | None:
        """Return a ball that contains `compute_error(fit)`, or None if floating point cannot give one."""
        total = arb(0)
        for training, fold in self._splits:
            penalties = fit.scale_penalties(training)
            if not (scaled := training.scaled_xtx) or not (w := estimate_coefficients(training, penalties)):
                return None
            # The Frobenius norm of the fold's scaled X bounds how much an error in w changes the residuals.
            norm = np.linalg.norm(np.sqrt(to_floats([fold.xtx[j, j] for j in range(fold.p)])) / scaled.scales)
            residual_error = norm * bound_coefficient_error(training, scaled, penalties, w)
            total += (arb(fold.compute_rss(w)).sqrt() + arb(0, 2 * residual_error)) ** 2  # 2 covers its own rounding
        return total / fit.gram.total_weight


def _compute_row_gram(row: Observation) -> Gram:
    entries = make_column_vector([fmpq(1), *row.x, row.y])
    return Gram(entries * entries.transpose() * row.weight, 1)
