import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest

from lsqwork.errors import InputError
from lsqwork.tables import frames, read_table

DATA = {"x": [0.1, 2.0, None, 1e-7], "y": [1, 2, 3, 2**53 + 1]}


def column(table, name):
    return [value for block in table.read_blocks([name]) for value in block[name].to_fractions()]


@pytest.mark.parametrize(
    "data",
    [
        DATA,
        pd.DataFrame(DATA),
        pd.DataFrame(DATA).convert_dtypes(),
        pl.DataFrame(DATA),
        pl.DataFrame(DATA, schema={"x": pl.Float32, "y": pl.UInt64}),
        list(zip(*DATA.values())),
        [dict(zip(DATA, row)) for row in zip(*DATA.values())],
        {"x": [Fraction(1, 10), Decimal("2.0"), float("nan"), "1e-7"], "y": iter(DATA["y"])},
        {"x": np.ma.array([0.1, 2, 9, 1e-7], mask=[0, 0, 1, 0]), "y": np.array(DATA["y"])[:, None]},
    ],
)
def test_every_container_gives_the_same_numbers(data):
    [block] = read_table(data).read_blocks(["x", "y"])
    assert block["x"].to_fractions() == [Fraction("0.1"), 2, Fraction("1e-7")]
    assert block["y"].to_fractions() == [1, 2, 2**53 + 1]
    assert (block.lines.tolist(), block.dropped_lines.tolist()) == ([1, 2, 4], [3])


def test_integers_with_gaps_stay_exact():
    values = [2**53 + 1, None]
    for series in (pd.Series(values, dtype="Int64"), pl.Series(values)):
        assert column(read_table({"x": series}), "x") == values[:1]


def test_categories_and_truth_values():
    table = read_table(pd.DataFrame({"g": pd.Categorical([2, 1, None]), "t": [True, False, True], "s": list("bab")}))
    assert [*block["g"] for block in table.read_blocks(["g"])] == ["2", "1"]
    assert [*block["s"] for block in table.read_blocks(["s"])] == ["b", "a", "b"]
    assert column(table, "t") == [1, 0, 1]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_large_array_is_read_as_its_shortest_decimals(monkeypatch, dtype):
    monkeypatch.setattr(frames, "LARGE", 6_000)
    monkeypatch.setattr(frames, "BATCH", 5_000)
    random = np.random.default_rng(0)
    short, full = random.normal(0, 30, (2, 7_000))
    late = np.where(np.arange(7_000) == 4_000, 0.12345, short.round(1))
    wide = full * 10.0 ** random.integers(-30, 30, 7_000)
    array = np.column_stack([short.round(3), late, full, wide, short * 2**18]).astype(dtype)
    table = read_table(array)
    assert table.is_large and table.columns == ("x1", "x2", "x3", "x4", "y")
    for name, values in zip(table.columns, array.T):
        assert column(table, name) == [Fraction(str(value)) for value in values]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_floats_of_every_kind_are_read_as_they_print(dtype):
    random, kind = np.random.default_rng(0), np.finfo(dtype)
    any_bits = np.frombuffer(random.bytes(2_000 * kind.bits // 8), dtype)
    round_ones = np.array([*2.0 ** np.arange(-140, 127), *10.0 ** np.arange(-40, 38), 0], dtype)
    neighbours = np.concatenate([np.nextafter(round_ones, dtype(side)) for side in (0, np.inf)])
    ties = random.integers(-(2**20), 2**20, 2_000) / 2 ** random.integers(0, 30, 2_000)
    scales = [random.normal(0, 10.0**power, 300) for power in range(-20, 25, 4)]
    for values in (any_bits[np.isfinite(any_bits)], round_ones, neighbours, ties, *scales):
        values = values.astype(dtype)
        assert column(read_table({"x": values}), "x") == [Fraction(str(value)) for value in values]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [1, 2], "y": [1]}, "differ in length"),
        ({"x": 3}, "flat sequence"),
        ({"x": [1.0, float("inf")]}, "2: “inf”"),
        ({"x": [1, 2, "5O"]}, "3: “5O”"),
        ({"x": [1j, 2j]}, "cannot be read as numbers"),
        ({"x": pd.to_datetime(["2024-01-01", "2024-01-02"])}, "dates"),
        ({}, "no data"),
        ([1, 2, 3], "not a table"),
        (None, "not a table"),
    ],
)
def test_bad_data(data, message):
    with pytest.raises(InputError, match=message):
        column(read_table(data), "x")


def test_a_small_file_needs_no_heavy_library():
    code = "import sys, lsqwork.tables as t; [*t.read_table(b'1,2').read_blocks('xy')]; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"polars", "pandas", "python_calamine", "sympy"} & set(loaded.split())
