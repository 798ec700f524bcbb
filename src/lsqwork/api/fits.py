"""`fit` and `solve`, and their results."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Unpack

from flint import fmpq
from msgspec.structs import replace

from lsqwork import fitting, limits
from lsqwork.api.option_parsing import FitKeywords, ReadKeywords, pop_struct_fields, split_options
from lsqwork.api.result import Result
from lsqwork.document import Document
from lsqwork.errors import InputError, attach_option
from lsqwork.fitting import ModelOptions, Selection
from lsqwork.fitting.constrained import ConstrainedSystem
from lsqwork.fitting.linear_system import LinearSystem
from lsqwork.fitting.matrix_input import read_matrix
from lsqwork.numeric import Value
from lsqwork.numeric.conversions import Real, to_float, to_fraction
from lsqwork.numeric.scalars import imaginary, real
from lsqwork.options import Options
from lsqwork.tables import ReadOptions, read_table
lazy from lsqwork import solutions
lazy from lsqwork.api.fit_json import collect_statistics, encode_fit, encode_system

type Number = Fraction | float  # a fraction where the value is exact


def _list_input_paths(*sources: object) -> tuple[Path, ...]:
    paths = (os.path.expanduser(source) for source in sources if isinstance(source, str | os.PathLike))
    return tuple(Path(path).resolve() for path in paths if os.path.isfile(path))


def fit(
    data: Any,
    formula: str | None = None,
    *,
    test_data: Any = None,
    progress: Callable[[float], None] | None = None,
    **options: Unpack[FitKeywords],
) -> FitResult:
    """Fit a model to data, and return its estimates and worked solution.

    Args:
        data: A path, a mapping of columns, an array or a data frame.
        formula: The model, such as `"weight ~ height"`. The default is chosen from the columns.
        test_data: Data on which to report the error. It is read as `data` is, except that `rows` does not apply.
        progress: Called with the fraction of `data` that has been read.
        options: Those of `lsqwork fit`, such as `ridge=1`, `lasso="cv"`, `bayes=(2, 25)`, `weights="w"`,
            `degrees=[1, 2, 7]`, `predict={"height": 175}`, `sigma=0.5`, `method="qr"` and `lang="ja"`.

    Raises:
        InputError: The data, the formula or an option is invalid.
    """
    model, read_options, report_options = split_options(options)
    table = read_table(data, read_options)
    with attach_option("test_data"):
        test_table = None if test_data is None else read_table(test_data, replace(read_options, rows=None))
    may_approximate = (Options().with_changes(**report_options).digits or 0) <= limits.APPROXIMATE_DIGITS
    selection = fitting.select_model(table, formula, model, progress, test_table, may_approximate).validate()
    return FitResult(selection, _list_input_paths(data, test_data)).using(**report_options)


def solve(
    A: Any,
    b: Any,
    *,
    method: str | None = None,
    subject_to: Sequence[Any] | None = None,
    **options: Unpack[ReadKeywords],
) -> SolveResult:
    """Return the minimum-norm least-squares solution of Ax = b.

    Args:
        A: A list, an array, a SymPy matrix, text or a path. `b`, C and d take the same forms.
        method: The calculation that the report shows, such as `"qr"` or `"svd"`.
        subject_to: The pair `(C, d)` of the constraints Cx = d.

    Raises:
        InputError: A matrix or an option is invalid, or the constraints are inconsistent.
    """
    report_options: dict[str, Any] = dict(options)
    read_options = ReadOptions(**pop_struct_fields(ReadOptions, report_options))

    def read_sides(left: Any, right: Any) -> tuple[Value, Value]:
        matrix, vector = read_matrix(left, read_options), read_matrix(right, read_options)
        return matrix, vector.T if len(vector) == 1 and len(matrix) > 1 else vector

    objective = LinearSystem(*read_sides(A, b))
    system: LinearSystem | ConstrainedSystem = objective
    if subject_to is not None:
        if not isinstance(subject_to, list | tuple) or len(subject_to) != 2:
            raise InputError("fitting.constraint-pair")
        system = ConstrainedSystem.create(objective, *read_sides(*subject_to))
    inputs = _list_input_paths(A, b, *subject_to or ())
    return SolveResult(system, ModelOptions(method=method).method, inputs).using(**report_options)


def _to_python_number(value: Real, exact: bool) -> Number:
    return to_fraction(value) if exact and isinstance(value, fmpq) else to_float(value)


@dataclass(frozen=True, repr=False, eq=False)
class FitResult(Result):
    """The result of `fit`. Lists of estimates are in the order of `terms`.

    Values are `Fraction`s where they are exact, floats where not, and None where they do not apply.
    """

    selection: Selection
    inputs: tuple[Path, ...] = ()

    def __repr__(self) -> str:
        pairs = ", ".join(f"{term}: {to_float(w):.6g}" for term, w in zip(self.terms, self._fit.coefficients))
        return f"<FitResult n={self.n} {pairs}>"

    @property
    def _fit(self) -> fitting.Fit:
        return self.selection.fit

    def _convert_value(self, value: Real | None) -> Number | None:
        return None if value is None else _to_python_number(value, self.selection.exact)

    def _convert_values(self, values: Sequence[Real]) -> list[Number]:
        return [_to_python_number(value, self._fit.exact) for value in values]

    @property
    def n(self) -> int:
        """The number of rows that were fitted."""
        return self._fit.design.n

    @property
    def rank(self) -> int:
        return self._fit.rank

    @property
    def terms(self) -> list[str]:
        return [regressor.name for regressor in self._fit.design.regressors]

    @property
    def coefficients(self) -> list[Number]:
        return self._convert_values(self._fit.coefficients)

    @property
    def std_errors(self) -> list[Number] | None:
        return self._fit.std_errors and self._convert_values(self._fit.std_errors)

    @property
    def p_values(self) -> list[Number] | None:
        return self._fit.p_values and self._convert_values(self._fit.p_values)

    @property
    def intervals(self) -> list[list[Number]] | None:
        """The lower and upper confidence limits of each coefficient."""
        return list(map(self._convert_values, self._fit.intervals)) if self._fit.intervals else None

    @property
    def fitted_values(self) -> list[Number]:
        return self._convert_values(self._fit.fitted_values)

    @property
    def residuals(self) -> list[Number]:
        return self._convert_values(self._fit.residuals)

    @property
    def rss(self) -> Number:
        return _to_python_number(self._fit.rss, self._fit.exact)

    @property
    def residual_sd(self) -> Number | None:
        return self._convert_value(self._fit.residual_sd)

    @property
    def r_squared(self) -> Number | None:
        return self._convert_value(self._fit.r_squared)

    @property
    def chi_squared(self) -> Number | None:
        return self._convert_value(self._fit.chi_squared)

    @property
    def statistics(self) -> dict[str, Any]:
        """Every numeric value of the JSON object by its key, such as `partial_f`, `leverages` or `derived_values`."""

        def convert_nested(value: Any) -> Any:
            return list(map(convert_nested, value)) if isinstance(value, list | tuple) else self._convert_value(value)

        return {name: convert_nested(value) for name, value in collect_statistics(self.selection).items()}

    @property
    def predictions(self) -> list[Number]:
        """The fitted value at each point of the `predict` option."""
        return [_to_python_number(prediction.mean, prediction.exact) for prediction in self._fit.predictions]

    def predict(self, point: Any = None, /, **values: Any) -> Number:
        """Return the fitted value at a point: `predict(height=175)`, `predict({"J-D": 3})` or just `predict(175)`.

        Raises InputError unless the point gives a valid value for each predictor.
        """
        (parsed_point,) = ModelOptions.parse(predict=[values if point is None else point]).predict
        prediction = self._fit.predict(self._fit.design.parse_point(parsed_point))
        return _to_python_number(prediction.mean, prediction.exact)

    def build_document(self, options: Options) -> Document:
        if self._fit.design.approximated and options.digits:
            options = options.with_changes(digits=min(options.digits, limits.APPROXIMATE_DIGITS))
        return solutions.build_fit_document(self.selection, options)

    def build_json(self, options: Options) -> dict[str, Any]:
        return encode_fit(self.selection)


@dataclass(frozen=True, repr=False, eq=False)
class SolveResult(Result):
    """The result of `solve`. Real entries are `Fraction`s where exact; complex ones are exact only in the JSON."""

    system: LinearSystem | ConstrainedSystem
    method: str | None = None
    inputs: tuple[Path, ...] = ()

    def __repr__(self) -> str:
        return f"<SolveResult rank={self.rank} solution=[{', '.join(f'{z + 0.0:.6g}' for z in self.solution)}]>"

    def _convert_vector(self, array: Value) -> list[Number | complex]:
        if self.system.is_complex:
            return [complex(to_float(real(z)), to_float(imaginary(z))) for z in array.flat]
        return [_to_python_number(z, self.system.exact) for z in array.flat]

    @property
    def rank(self) -> int:
        return self.system.rank

    @property
    def solution(self) -> list[Number | complex]:
        return self._convert_vector(self.system.solution)

    @property
    def projection(self) -> list[Number | complex]:
        return self._convert_vector(self.system.projection)

    @property
    def residual(self) -> list[Number | complex]:
        return self._convert_vector(self.system.residual)

    @property
    def multipliers(self) -> list[Number | complex] | None:
        """The z of the Lagrangian ‖Ax − b‖² + zᵀ(Cx − d), or None without constraints."""
        return self._convert_vector(self.system.multipliers) if isinstance(self.system, ConstrainedSystem) else None

    @property
    def singular_values(self) -> list[Number]:
        """The singular values of A, in decreasing order."""
        system = self.system.objective if isinstance(self.system, ConstrainedSystem) else self.system
        return [_to_python_number(value, system.exact) for value in system.singular_values]

    def build_document(self, options: Options) -> Document:
        return solutions.build_system_document(self.system, self.method, options)

    def build_json(self, options: Options) -> dict[str, Any]:
        return encode_system(self.system, self.method)
