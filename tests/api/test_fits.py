import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy

import lsqwork
from lsqwork.fitting import ModelOptions
from lsqwork.solutions import fit_lesson_data
from lsqwork.tables import read_table

A, B = [[1, 0], [1, 1], [1, 2]], [6, 0, 0]


@pytest.mark.parametrize("convert", [list, np.array, sympy.Matrix, str, lambda m: np.array(m, dtype=np.float32)])
def test_solve_takes_any_kind_of_matrix(convert):
    result = lsqwork.solve(convert(A), convert(B))
    assert (result.solution, result.projection, result.residual) == ([5, -3], [5, 2, -1], [1, -2, 1])


def test_solve_reads_files(tmp_path):
    (tmp_path / "a.csv").write_text("1,0\n1,1\n1,2\n")
    (tmp_path / "b.csv").write_text("6,0,0\n")
    assert lsqwork.solve(tmp_path / "a.csv", tmp_path / "b.csv").solution == [5, -3]


def test_complex_solutions_are_those_of_the_pseudo_inverse():
    a, b = np.array([[1, 1j, 1 + 1j], [2 - 1j, 1, 3 - 1j], [0, 3j, 3j], [1, 1, 2]]), np.array([1, 2, 1j, 0])
    result = lsqwork.solve(a, b)
    assert result.rank == 2 and result.solution == pytest.approx(np.linalg.pinv(a, 1e-10) @ b)


@pytest.mark.parametrize("a", [A, "[[sqrt(2),0],[1,1],[1,2]]", [[1j, 0], [1, 1], [1, 2]]])
def test_solve_result_can_be_pickled(a):
    result = lsqwork.solve(a, B, lang="ja")
    report = result.render() + result.render("json")
    restored = pickle.loads(pickle.dumps(result))
    assert (restored.solution, restored.render() + restored.render("json")) == (result.solution, report)


@pytest.mark.parametrize(
    ("formula", "options"), [(None, {}), ("log(y) ~ x", {"degrees": "1,2"}), ("y ~ x", {"lasso": 1, "predict": 2})]
)
def test_fit_result_can_be_pickled(tmp_path, formula, options):
    (tmp_path / "data.csv").write_text("A title\nx (cm),y\n1,2\n2,\n3,7\n6,9\n7,12\n")
    result = lsqwork.fit(tmp_path / "data.csv", formula, **options)
    expected = result.render(), result.render("json"), result.residuals, result.predict(x=4)
    restored = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(result))))
    assert (restored.render(), restored.render("json"), restored.residuals, restored.predict(x=4)) == expected


def test_a_float_is_read_as_its_shortest_decimal():
    result = lsqwork.fit({"x": [0.1, 0.2, 0.4], "y": [0.3, 0.6, 1.2]})
    assert (result.coefficients, result.predict(0.7), result.residuals) == ([0, 3], Fraction(21, 10), [0, 0, 0])


@pytest.mark.parametrize(
    ("lesson", "formula", "options"),
    [("line", "y ~ x + z", {}), ("line", "y ~ x", {"ridge": 1}), ("weighted", "y ~ x", {}), ("polynomial", None, {})],
)
def test_a_lesson_refuses_a_model_that_it_is_not_about(lesson, formula, options):
    table = read_table({"x": [1, 2, 4], "z": [3, 1, 2], "y": [1, 5, 2]})
    with pytest.raises(lsqwork.InputError):
        fit_lesson_data(lesson, table, formula, ModelOptions.parse(**options))
