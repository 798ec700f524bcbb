import pickle

import numpy as np
import pytest

import lsqwork
from lsqwork.tables import frames


@pytest.fixture
def data():
    x = np.arange(300.0)
    return {"x": x, "y": x * 7 % 11, "z": np.sqrt(x) * 1e-9 + (x == 0) * 1e6, "g": np.array(["p", "q", "r"] * 100)}


@pytest.fixture
def large_data(data, monkeypatch):
    monkeypatch.setattr(frames, "LARGE", 100)
    monkeypatch.setattr(frames, "BATCH", 500)
    return data


def test_small_arrays_may_change_after_the_fit(data):
    expected = lsqwork.fit(data, "y ~ x").residuals
    result = lsqwork.fit(data, "y ~ x")
    data["y"] += 7
    assert result.residuals == expected
    assert result.selection.fit.design.read_numeric_columns()["y"][:2] == [0, 7]


@pytest.mark.parametrize("name", "xyzg")
def test_changed_large_array_is_detected(large_data, name):
    result = lsqwork.fit(large_data, "y ~ x + z + g")
    large_data[name][[200, 201]] = large_data[name][[201, 200]]
    with pytest.raises(lsqwork.InputError, match="modified after the fit"):
        _ = result.residuals


def test_pickle_of_a_large_fit_contains_the_data(large_data):
    result = lsqwork.fit(large_data, "y ~ x + z + g")
    pickled, expected = pickle.dumps(result), result.residuals
    large_data["y"] += 7
    assert result.selection.fit.design.table.is_large
    assert pickle.loads(pickled).residuals == expected == result.residuals


@pytest.mark.parametrize("rewrite", [lambda text: text.replace(",7\n", ",8\n"), lambda text: text[:400_000]])
def test_rewritten_large_file_is_detected(tmp_path, rewrite):
    path, text = tmp_path / "data.csv", "x,y\n" + "".join(f"{10**15 + i},{i % 9}\n" for i in range(30_000))
    path.write_text(text)
    result = lsqwork.fit(path, "y ~ x")
    path.write_text(rewrite(text))
    with pytest.raises(lsqwork.InputError):
        _ = result.fitted_values
