import pytest

import lsqwork

DATA = {"cases": [7, 3, 3, 4, 6, 30], "distance": [560, 220, 340, 80, 150, 1460], "time": [17, 12, 11, 15, 14, 79]}
MODEL = "time ~ cases + distance"


@pytest.mark.parametrize(
    ("name", "key", "index"),
    [
        ("h_4", "leverages", 3),
        ("D_4", "cooks_distances", 3),
        ("t_5", "studentized_residuals", 4),
        ("VIF", "vif", 0),
        ("PRESS", "press", None),
    ],
)
def test_only_the_value_that_fit_reports_is_right(name, key, index):
    values = lsqwork.fit(DATA, MODEL, diagnostics=True).statistics[key]
    value = float(values if index is None else values[index])
    for factor, is_right in ((1, True), (1.1, False)):
        result = lsqwork.check(f"{name} = {factor * value:.4f}", data=DATA, model=MODEL)
        assert (result.verdict == "right") == is_right
