"""Fits and solved systems as JSON objects."""

from math import isfinite
from typing import Any

from flint import fmpq

from lsqwork import fitting
from lsqwork.fitting import Selection
from lsqwork.fitting.constrained import ConstrainedSystem
from lsqwork.fitting.evidence import compute_evidence
from lsqwork.fitting.f_tests import compute_lack_of_fit
from lsqwork.fitting.fit import FitKind
from lsqwork.fitting.linear_system import LinearSystem
from lsqwork.fitting.model import format_model_term
from lsqwork.numeric import Complex
from lsqwork.numeric.conversions import Real, to_float

MAX_EXACT_BITS = 14_000  # a longer fraction has more digits than Python parses by default
_STATISTICS = (
    "coefficients",
    "std_errors",
    "t_values",
    "p_values",
    "intervals",
    "rss",
    "residual_sd",
    "r_squared",
    "adjusted_r_squared",
    "f_statistic",
    "f_p_value",
    "regression_ss",
    "chi_squared",
    "reduced_chi_squared",
    "chi_squared_p_value",
)


def collect_statistics(selection: Selection) -> dict[str, Any]:
    """Return the numbers and lists of numbers of a fit by their JSON keys, with None for those that do not apply."""
    fit, diagnostics, partial_f = selection.fit, selection.diagnostics, selection.partial_f
    evidence, lack_of_fit = compute_evidence(fit), compute_lack_of_fit(fit) if fit.options.anova else None
    return {name: getattr(fit, name) for name in _STATISTICS} | {
        "lambda": None if fit.kind is FitKind.ORDINARY else fit.penalty,
        "posterior_sd": fit.coefficient_sds if fit.kind is FitKind.BAYES else None,
        "null_vectors": list(fit.design.equations.null_vectors.values()),
        "total_ss": fit.tss,
        "log_evidence": evidence and evidence.log_evidence,
        "partial_f": partial_f and partial_f.statistic,
        "partial_f_p_value": partial_f and partial_f.p_value,
        "lack_of_fit_f": lack_of_fit and lack_of_fit[0].statistic,
        "lack_of_fit_p_value": lack_of_fit and lack_of_fit[0].p_value,
        "leverages": diagnostics and [row.leverage for row in diagnostics.rows],
        "studentized_residuals": diagnostics and [row.studentized_residual for row in diagnostics.rows],
        "cooks_distances": diagnostics and [row.cooks_distance for row in diagnostics.rows],
        "vif": diagnostics and diagnostics.vif,
        "press": diagnostics and diagnostics.press,
        "derived_values": [quantity.value for quantity in selection.derived] or None,
        "derived_std_errors": [quantity.std_error for quantity in selection.derived] or None,
        "test_error": selection.compute_test_error(fit),
    }


def encode_fit(selection: Selection) -> dict[str, Any]:
    """Return the JSON object of a fit, as specified in docs/json.md."""
    fit, design, values = selection.fit, selection.fit.design, collect_statistics(selection)
    estimates = ("mean", "variance", "mean_variance", "mean_interval", "interval")
    return {
        "model": fit.kind,
        "response": format_model_term(design.response),
        "n": design.n,
        "rows_dropped": len(design.dropped_lines) + len(design.zero_weight_lines),
        "lines_dropped": sorted(design.dropped_lines + design.zero_weight_lines),
        "notes": design.table.notes,
        "rank": fit.rank,
        "terms": [regressor.name for regressor in design.regressors],
        **{name: _encode_value(value, selection.exact) for name, value in values.items()},
        "predictions": [
            {
                "at": {name: str(value) for name, value in point.point.items()},
                **{name: _encode_value(getattr(point, name), point.exact) for name in estimates},
                "outside": point.extrapolated_predictors,
                "determined": point.is_estimable,
            }
            for point in fit.predictions
        ],
        "candidates": [
            {
                **(
                    {"degree": int(c.hyperparameter)}
                    if fit.options.degrees
                    else {"lambda": _encode_value(c.hyperparameter, True)}
                ),
                "rank": c.fit.rank,
                "coefficients": _encode_value(c.fit.coefficients, c.fit.exact),
                "training_error": _encode_value(c.training_error, c.fit.exact),
                "held_out_error": _encode_value(sum(c.held_out_bounds) / 2, False),
                "test_error": _encode_value(selection.compute_test_error(c.fit), c.fit.exact and selection.exact),
                "log_evidence": _encode_value((evidence := compute_evidence(c.fit)) and evidence.log_evidence, False),
                "chosen": c.fit is fit,
            }
            for c in selection.candidates
        ],
        **_encode_cross_check(fit),
    }


def encode_system(system: LinearSystem | ConstrainedSystem, method: str | None) -> dict[str, Any]:
    """Return the JSON object of a solved system, as specified in docs/json.md."""
    values: dict[str, Any] = {name: list(getattr(system, name).flat) for name in ("solution", "projection", "residual")}
    values |= {"rss": system.rss, "null_vectors": [list(z.flat) for z in system.null_vectors.values()]}
    if isinstance(system, ConstrainedSystem):
        values |= {"multipliers": list(system.multipliers.flat), "singular_values": None}
    else:
        values |= {"multipliers": None, "singular_values": system.singular_values if method == "svd" else None}
    return {
        "rank": system.rank,
        **{name: _encode_value(v, system.exact) for name, v in values.items()},
        **_encode_cross_check(system),
    }


def _to_finite_float(value: Real | float) -> float | None:
    return number if isfinite(number := value if isinstance(value, float) else to_float(value)) else None


def _encode_value(value: Any, exact: bool) -> Any:
    """Encode a number, or nested lists of numbers."""
    if value is None:
        return None
    if isinstance(value, list | tuple):
        return [_encode_value(part, exact) for part in value]
    if isinstance(value, Complex):
        re, im = _encode_value(value.re, exact), _encode_value(value.im, exact)
        text = re["exact"] and im["exact"] and f"{re['exact']}+{im['exact']}*i".replace("+-", "-")
        return {"value": [re["value"], im["value"]], "exact": re["exact"] if im["exact"] == "0" else text}
    rational = exact and isinstance(value, fmpq) and value.height_bits() <= MAX_EXACT_BITS
    return {"value": _to_finite_float(value), "exact": str(value) if rational else None}


def _encode_cross_check(solved: fitting.Fit | LinearSystem | ConstrainedSystem) -> dict[str, Any]:
    check = fitting.cross_check(solved)
    numbers = {
        "difference": _to_finite_float(float(check.difference)),
        "tolerance": _to_finite_float(float(check.tolerance)),
    }
    return {
        "condition_number": _to_finite_float(float(check.condition)),
        "numpy_check": {"verdict": check.verdict, **numbers},
    }
