"""The results that an exercise can request of a sheet."""

from lsqwork.checker.numeric.fit_quantities import T_QUANTILE, FitQuantities
from lsqwork.checker.numeric.quantity_context import DEFAULT_LEVEL
from lsqwork.terms import Apply, Term, make_number


def build_requested_term(q: FitQuantities, key: str) -> Term:
    """Return the quantity `key`, such as "rss". A key such as "std_error 1" ends with a coefficient's index."""
    name, _, index = key.partition(" ")
    if not index:
        f_statistic = q.build_summary("f_statistic")
        return {"rss": q.rss, "ess": q.ess, "f": f_statistic, "fitted": q.fitted, "residuals": q.residuals}[name]
    estimate, error = q.coefficients[int(index)], q.build_standard_error(int(index), True)
    margin = Apply(T_QUANTILE, (make_number(DEFAULT_LEVEL), q.residual_df)) * error
    return {"coefficient": estimate, "std_error": error, "lower": estimate - margin, "upper": estimate + margin}[name]
