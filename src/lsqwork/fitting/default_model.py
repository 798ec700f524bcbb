"""The model that is fitted when no formula is given."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from lsqwork import limits
from lsqwork.errors import InputError
from lsqwork.fitting.formula import Formula
from lsqwork.i18n import Message
from lsqwork.tables import Table
from lsqwork.terms import make_label

MAX_COMPARED_COLUMNS = 24  # the search for working columns by value is cubic in their number
SCREENING_ROWS = 16

_SUFFIX = r"(?:_?i)?(?:[(\[][^xy]*[)\]])?"  # a subscript and a unit
_RESPONSE = re.compile(f"y{_SUFFIX}")
_PREDICTOR = re.compile(rf"[xt]{_SUFFIX}")
_NUMBERED_PREDICTOR = re.compile(rf"x_?\d+{_SUFFIX}")
_IDENTIFIER = re.compile(r"(?i:(?:.*[ _.])?id|no\.)|.*[a-z](?:ID|Id)|[Nn]o|#|№|.*番号")
_COUNTER = re.compile(r"[ijkn]|index|idx|row|obs|observation|case|number|no|連番|通番")
_FIT_OUTPUT = re.compile(r"resid(?:uals?)?|fitted(?:values?)?|predicted|残差|予測値|推定値|偏差")
_TRANSFORM = re.compile(r"\^\d|\*\*\d|1/|[\u0302\u0304\u0305]|bar|hat|mean|sqrt|√|log(?:10|2)?|ln|平均|[2二]乗")
_CONNECTIVES = re.compile(r"(?:[-−*×·・/()_の]|(?<=\W)i)*")


def infer_formula(table: Table, weight_columns: list[str]) -> tuple[Formula, Message]:
    """Choose a linear model over the numeric columns of `table`, other than `weight_columns`.

    The response is the column named y, or else the last one. Row indexes and the working columns of a hand
    calculation, such as xy or x - x̄, are excluded, as long as two columns remain.

    Returns the formula and a sentence that reports the choice. Raises InputError if there are too few columns.
    """
    numeric = [name for name in table.variables if name not in weight_columns and table.is_numeric(name)]
    columns = [name for name in numeric if not (_IDENTIFIER.fullmatch(name) and _is_integral(table, name))]
    if len(columns) < 2:
        raise InputError("fitting.two-columns", columns=list(table.columns)).with_location(file=table.name)
    keys = {name: _normalize_name(name) for name in columns}
    responses = sorted((name for name in columns if _RESPONSE.fullmatch(keys[name])), key=lambda name: name != "y")[:1]
    numbered = [name for name in columns if _NUMBERED_PREDICTOR.fullmatch(keys[name])]
    if not any("1" in keys[name] for name in numbered):  # without x1, x2 may be x²
        numbered = []
    declared = [name for name in columns if name in responses or name in numbered or _PREDICTOR.fullmatch(keys[name])]

    def exclude_columns(names: list[str]) -> list[str]:
        remaining = [name for name in columns if name not in names]
        return remaining if len(remaining) > max(1, len(numbered)) else columns

    if max(2, len(declared)) < len(columns) <= limits.COEFFICIENTS:
        columns = exclude_columns([name for name in columns if name not in declared and _has_working_name(name, keys)])
        columns = exclude_columns(_find_working_columns(table, columns, declared, responses))
        counters = [name for name in columns if name == numeric[0] or _COUNTER.fullmatch(keys[name])]
        columns = exclude_columns([name for name in counters if name not in declared and _is_row_index(table, name)])

    response = (responses or columns)[-1]
    predictors = [make_label(name) for name in columns if name != response]
    formula = Formula(make_label(response), ((), *((predictor,) for predictor in predictors)))
    if excluded := [make_label(name) for name in numeric if name not in columns]:
        return formula, Message("fitting.default.reduced", response=formula.response, excluded=excluded)
    key = "worked.data.no-formula" if response == numeric[-1] and not weight_columns else "fitting.default.named"
    return formula, Message(key, response=formula.response)


def is_named_variable(name: str) -> bool:
    """Whether `name`, such as x, t, x1 or y, marks its column as a predictor or the response."""
    return any(pattern.fullmatch(_normalize_name(name)) for pattern in (_RESPONSE, _PREDICTOR, _NUMBERED_PREDICTOR))


def _normalize_name(name: str) -> str:
    return "".join(unicodedata.normalize("NFKD", re.sub("(?=[²³⁴])", "^", name)).casefold().split())


def _has_working_name(name: str, keys: dict[str, str]) -> bool:
    """Whether `name` is an expression in the names of other columns, or names an output of a fit."""
    others = {key for key in keys.values() if key != keys[name] and key[:1].isalpha()}
    others |= {key[0] for key in others if _RESPONSE.fullmatch(key) or _PREDICTOR.fullmatch(key)}
    operand = "|".join(
        rf"{re.escape(key)}(?:_?i)?" for key in sorted(others, key=len, reverse=True) if key in keys[name]
    )
    rest, transform_count = _TRANSFORM.subn("", keys[name])
    rest, fit_output_count = _FIT_OUTPUT.subn("", rest)
    rest, operand_count = re.subn(operand, "", rest) if operand else (rest, 0)
    is_expression = fit_output_count or operand_count == 2 or (operand_count and transform_count)
    return bool(is_expression and _CONNECTIVES.fullmatch(rest))


def _is_integral(table: Table, name: str) -> bool:
    return not any((block[name].integers % block[name].denominator).any() for block in table.read_blocks([name]))


def _is_row_index(table: Table, name: str) -> bool:
    """Whether the column counts up from 0 or 1 in steps of 1."""
    first, count = None, 0
    for block in filter(len, table.read_blocks([name])):
        integers, denominator = block[name].integers, block[name].denominator
        first = int(integers[0] != 0) if first is None else first
        if (integers != np.arange(first + count, first + count + len(block), dtype=object) * denominator).any():
            return False
        count += len(block)
    return count > 2


def _find_working_columns(table: Table, columns: list[str], declared: list[str], responses: list[str]) -> list[str]:
    """Find each column whose values are a deviation, a fitted value or a residual of the columns before it,
    or a product of two of those or of the columns themselves. The columns in `declared` count as the first."""
    names = sorted(columns, key=lambda name: (name not in responses, name not in declared))[:MAX_COMPARED_COLUMNS]
    if len(names) <= max(2, len(declared)):
        return []
    resolution = np.zeros(len(names))  # one unit in the last decimal place of each column

    def read_matrices() -> Iterator[Any]:
        for block in filter(len, table.read_blocks(names)):
            np.maximum(resolution, [1 / block[name].denominator for name in names], out=resolution)
            yield np.column_stack([np.ones(len(block)), *(block[name].to_floats() for name in names)])

    try:
        head = next(read_matrices(), np.empty((0, 0)))[:SCREENING_ROWS]
        if len(head) < 3:
            return []
        with np.errstate(all="raise", under="ignore"):
            # Shifting by one row keeps the covariances accurate when the means are large.
            origin = np.r_[0, head[0, 1:]]
            moments: Any = sum((matrix - origin).T @ (matrix - origin) for matrix in read_matrices())
            moments /= moments[0, 0]
            means, covariance = moments[0] + origin, moments - np.outer(moments[0], moments[0])
            working: list[int] = []
            for j in range(len(declared) + 1, len(names) + 1):
                deviation = np.sqrt(max(covariance[j, j], 0))
                tolerance = min(0.9 * resolution[j - 1], deviation / 20) + deviation * 1e-9
                inputs = [k for k in range(1, j) if k not in working]
                operands = _list_operands(j, inputs, inputs[0 if responses else -1 :][:1], means, covariance)
                if deviation and _is_product(j, operands, chain([head], read_matrices()), tolerance):
                    working.append(j)
    except OverflowError, FloatingPointError:  # the values are beyond the range of floats
        return []
    return [names[j - 1] for j in working]


def _list_operands(column: int, inputs: list[int], responses: list[int], means: Any, covariance: Any) -> Any:
    """Return weight vectors over [1, columns…]: first the columns before `column`, then the derived operands."""
    unit = np.eye(len(means))
    centred = unit - np.outer(means, unit[0])
    operands = [*unit[:column], *centred[inputs]]
    for y in responses:
        predictors = [k for k in inputs if k != y]
        for xs in filter(None, (predictors, *([k] for k in predictors))):
            explained = np.linalg.lstsq(covariance[np.ix_(xs, xs)], covariance[xs, y])[0] @ centred[xs]
            operands += [explained, explained + means[y] * unit[0], centred[y] - explained]
    return np.array(operands)


def _is_product(column: int, operands: Any, matrices: Iterator[Any], tolerance: float) -> bool:
    """Whether `column` equals the product of two `operands` in every row. A mere copy of a column does not count."""
    left, right = (indices[column:] for indices in np.triu_indices(len(operands)))
    for matrix in matrices:
        values = matrix @ operands.T
        matches = (abs(values[:, left] * values[:, right] - matrix[:, [column]]) < tolerance).all(axis=0)
        if not matches.any():
            return False
        left, right = left[matches], right[matches]
    return True
