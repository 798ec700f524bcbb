import numpy as np
import pytest

import lsqwork
from lsqwork.fitting.default_model import infer_formula
from lsqwork.tables import frames, read_table

X, Y, Z = np.array([[1, 2, 3, 6, 9, 10], [2, 4, 7, 9, 8, 15], [5, 3, 8, 1, 1, 4]])
INDEX, DX, DY = np.arange(1, 7), X - X.mean(), Y - Y.mean()
FITTED = np.polyval(np.polyfit(X, Y, 1), X)


def infer_model(data):
    formula, _ = infer_formula(read_table(data), [])
    return f"{formula.response.name.strip('`')} ~ {' + '.join(formula.predictors)}"


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"a": X, "b": Z, "c": Y}, "c ~ a + b"),
        ({"y": Y, "x": X}, "y ~ x"),
        ({"Y (kg)": Y, "a": X, "b": Z}, "Y (kg) ~ a + b"),
        ({"x": INDEX, "y": Y}, "y ~ x"),
        ({"month": INDEX, "sales": Y}, "sales ~ month"),
        ({"x1": INDEX, "x2": INDEX**2, "y": Y}, "y ~ x1 + x2"),
        ({"x1": X, "x2": Z, "z": X * Z}, "z ~ x1 + x2"),
        ({"x": X, "x2": Z, "y": Y}, "y ~ x + x2"),
        ({"side": X, "area": X**2}, "area ~ side"),
        ({"dose": X, "dose-2": Z, "effect": Y}, "effect ~ dose + dose-2"),
        ({"a": X, "b": Z, "c": 2 * X + Z}, "c ~ a + b"),
        ({"a": [10**400, 1, 2], "b": [3, 1, 2], "c": [1, 5, 2]}, "c ~ a + b"),
        ({"student": INDEX, "height": X, "weight": Y}, "weight ~ height"),
        ({"x": X, "y": Y, "i": INDEX - 1}, "y ~ x"),
        ({"学籍番号": Z + 2100, "身長": X, "体重": Y}, "体重 ~ 身長"),
        ({"a": X, "b": Y, "Student ID": Z}, "b ~ a"),
        ({"i": INDEX, "x_i": X, "y_i": Y, "x_i y_i": Z}, "y_i ~ x_i"),
    ],
)
def test_response_and_predictors(data, expected):
    assert infer_model(data) == expected


@pytest.mark.parametrize(
    "name",
    ["xy", "x*y", "x^2", "x²", "x-xbar", "x − x̄", "(x-xbar)(y-ybar)", "ŷ", "y_hat", "log(y)", "residual", "xの偏差"],
)
def test_working_column_is_recognized_by_name_even_if_miscalculated(name):
    assert infer_model({"x": X, "y": Y, name: Z}) == "y ~ x"


@pytest.mark.parametrize("names", [("x", "y"), ("height", "weight")])
@pytest.mark.parametrize("values", [X * Y, X**2, Y**2, DX, DY, DX * DY, DX**2, FITTED, Y - FITTED, (Y - FITTED) ** 2])
@pytest.mark.parametrize("decimals", [2, 14])
def test_working_column_is_recognized_by_value(names, values, decimals):
    assert infer_model({names[0]: X, names[1]: Y, "c": values.round(decimals)}) == f"{names[1]} ~ {names[0]}"


def test_every_row_of_a_large_table_is_compared(monkeypatch):
    monkeypatch.setattr(frames, "LARGE", 100)
    monkeypatch.setattr(frames, "BATCH", 200)
    index = np.arange(300)
    a, b, is_last = index // 7, index % 11, index == 299
    assert infer_model({"k": index, "a": a, "b": b, "c": a - a.mean(), "d": a * b}) == "b ~ a"
    assert infer_model({"k": index + is_last, "a": a, "b": b, "d": a * b + is_last}) == "d ~ k + a + b"


def test_identifier_is_not_a_predictor():
    with pytest.raises(lsqwork.InputError, match="Give a formula"):
        lsqwork.fit({"id": INDEX, "y": Y})


def test_report_states_the_choice():
    report = " ".join(lsqwork.fit({"No": INDEX, "x": X, "y": Y, "xy": X * Y}).render().split())
    assert "working columns: No" in report and "last numeric column" not in report
    assert "列 y を目的変数" in lsqwork.fit({"y": Y, "x": X}).render(lang="ja")
