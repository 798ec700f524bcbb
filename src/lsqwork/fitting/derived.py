"""Functions of the coefficients, such as `g = 4 pi^2 / slope`, with first-order error propagation."""

import re
from collections.abc import Mapping

from flint import arb, fmpq
from msgspec import Struct

from lsqwork import limits
from lsqwork.errors import InputError, LimitError, attach_option
from lsqwork.fitting.fit import Fit
from lsqwork.fitting.options import to_halfwidth
from lsqwork.fitting.units import format_unit, infer_coefficient_units, infer_unit
from lsqwork.notation import parse
from lsqwork.numeric import Undefined, evaluate
from lsqwork.numeric.conversions import Real, get_power_of_ten, with_working_precision
from lsqwork.numeric.scalars import is_nonzero
from lsqwork.quantities import evaluate_quantity
from lsqwork.terms import Derivative, Symbol, Term, get_free_symbols, make_label, substitute

_DEFINITION = re.compile(r"\s*(?P<name>[^=(\[`]*[^=(\[`\s])\s*(?:[(\[](?P<unit>[^=]+)[)\]])?\s*=(?P<formula>[^=]+)")
_ALIASES = frozendict({"切片": "intercept", "傾き": "slope"})


class DerivedQuantity(Struct, frozen=True):
    name: str
    formula: Term  # in the symbols that `make_coefficient_symbol` returns
    unit: str
    value: Real
    gradient: dict[int, Real]  # the derivative by each coefficient that the formula uses
    std_error: Real | None


def make_coefficient_symbol(index: int) -> Symbol:
    return Symbol(f"coefficient_{index}")


@attach_option("derived")
def compute_derived_quantities(fit: Fit) -> list[DerivedQuantity]:
    """Evaluate `fit.options.derived`, in which a definition may use those before it. Raises InputError."""
    if not fit.options.derived:
        return []
    design = fit.design
    if fit.equations.null_vectors:
        raise InputError("fitting.derived.singular")
    symbols = list(map(make_coefficient_symbol, range(design.p)))
    meanings: dict[str, Term] = {"slope": symbols[-1]} if design.p == 1 + design.has_intercept else {}
    meanings |= {regressor.name: symbol for regressor, symbol in zip(design.regressors, symbols)}
    units = dict(zip(symbols, infer_coefficient_units(design)))
    quantities = []
    for text in fit.options.derived:
        if not (match := _DEFINITION.fullmatch(to_halfwidth(text))):
            raise InputError("fitting.derived.syntax", text=text)
        if match["name"] in meanings:
            raise InputError("fitting.derived.taken", name=match["name"])
        meanings[match["name"]] = formula = _parse_formula(match["formula"].strip(), meanings)
        unit = match["unit"] or format_unit(infer_unit(formula, units.get))
        indices = [j for j, symbol in enumerate(symbols) if symbol in get_free_symbols(formula)]
        values = {symbols[j].name: fit.coefficients[j] for j in indices}
        try:
            value, *derivatives = (
                evaluate(f, values) for f in (formula, *(Derivative(formula, symbols[j]) for j in indices))
            )
        except Undefined:
            value = None
        if value is None or not all(isinstance(x, fmpq | arb) for x in (value, *derivatives)):
            raise InputError("fitting.derived.undefined", name=match["name"])
        if not all(map(_is_in_range, (value, *derivatives))):
            raise LimitError("fitting.number-limit", place=f"--derived {match['name']}", limit=limits.EXPONENT)
        gradient = dict(zip(indices, derivatives))
        quantities.append(
            DerivedQuantity(match["name"], formula, unit, value, gradient, _propagate_error(fit, gradient))
        )
    return quantities


def _is_in_range(value: Real) -> bool:
    bound = get_power_of_ten(limits.EXPONENT)
    return abs(value) < bound and (not is_nonzero(value) or abs(value) > 1 / bound)


def _parse_formula(text: str, meanings: Mapping[str, Term]) -> Term:
    """Parse `text`, and replace each name by its meaning. A name that is not one word needs backticks."""
    unquoted = re.sub("`[^`]*`", " ", text)
    if name := next((name for name in meanings if "^" in name and name in unquoted), None):
        raise InputError("fitting.derived.ambiguous", name=name)

    def quote_name(match: re.Match[str]) -> str:
        name = match[0] if match[0] in meanings else _ALIASES.get(match[0])
        return f"`{name}`" if name in meanings else match[0]

    term = parse(re.sub(r"`[^`]*`|(?<!\\)[^\W\d](?:(?![⁰¹²³⁴-⁹])\w)*", quote_name, text))
    labels: dict[Term, Term] = {make_label(name): meaning for name, meaning in meanings.items()}
    if not (symbols := get_free_symbols(term)) or any(symbol not in labels for symbol in symbols):
        names = [name if name.isidentifier() else f"`{name}`" for name in meanings]
        raise InputError("fitting.derived.names", text=text, names=names)
    if (term := substitute(term, labels)).node_count > limits.PROBLEM_SIZE:
        raise LimitError("fitting.derived.size-limit", limit=limits.PROBLEM_SIZE)
    return term


@with_working_precision
def _propagate_error(fit: Fit, gradient: Mapping[int, Real]) -> Real | None:
    if fit.std_errors is None:
        return None
    variance = sum(a * b * fit.get_covariance(j, k) for j, a in gradient.items() for k, b in gradient.items())
    return evaluate_quantity("propagated_error", {"g^T V g": variance if is_nonzero(variance) else fmpq(0)})
