"""The regression diagnostics that a sheet may name: h₉, d₉, r₉, t₉, D₉, PRESS and VIF."""

from collections.abc import Iterator

from lsqwork.checker.numeric.fit_quantities import ROW_COUNT, FitQuantities, build_root, get_entry
from lsqwork.checker.numeric.spellings import Meaning, Strength
from lsqwork.quantities import instantiate_formula
from lsqwork.terms import TWO, Element, Inverse, Matrix, Term, make_number, split_name

_ROW_QUANTITIES = frozendict(
    d="deleted_residual", r="standardized_residual", t="studentized_residual", D="cooks_distance"
)


def list_influence_meanings(q: FitQuantities, name: str) -> Iterator[Meaning]:
    """Yield the diagnostic of an unweighted fit that `name` may stand for. Each letter also has other uses."""
    if not q.has_classical_errors or q.fit.kind != "ordinary" or q.w != q.ones or q.p < 2:
        return
    base, accent, subscript = split_name(name)
    number = int(subscript) if subscript.isdecimal() and len(subscript) < 9 and not accent else 0
    if name == "PRESS":
        deleted = _build_columns(q)["d"]
        yield Meaning(lambda _: q.build_sum(deleted, deleted), Strength.LOOSE)
    elif base in ("h", *_ROW_QUANTITIES) and 0 < number <= q.n:
        entry = Element(_build_columns(q)[base], (make_number(number),))
        yield Meaning(lambda _: entry, Strength.WEAK, _ROW_QUANTITIES.get(base, "row_leverage"))
    elif name == "VIF" and q.first_slope and q.p == 3:  # two predictors have the same VIF
        factor = Element(Inverse(q.build_gram(q.default_layout)), (TWO, TWO))
        yield Meaning(lambda _: factor * q.build_products(q.columns[1], q.columns[1], q.w), Strength.LOOSE)


def _build_columns(q: FitQuantities) -> dict[str, Term]:
    """Return the column of each diagnostic by its letter."""
    row = Matrix(tuple(map(get_entry, q.columns)))
    values = {"e_i": get_entry(q.residuals), "s": build_root(q.variance), "n": ROW_COUNT, "p": make_number(q.p)}
    values["h_i"] = row.T * Inverse(q.build_gram(q.default_layout)) * row
    for letter, key in _ROW_QUANTITIES.items():
        values[f"{letter}_i"] = instantiate_formula(key, values)
    return {letter: q.build_column(values[f"{letter}_i"]) for letter in ("h", *_ROW_QUANTITIES)}
