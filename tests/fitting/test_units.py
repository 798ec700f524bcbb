import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lsqwork
from lsqwork.errors import InputError
from lsqwork.fitting.units import format_unit, parse_unit


def derive(definition, x="L (m)", y="T2 [s²]", formula=None):
    data = {x: [1, 2, 3, 5], y: [4, 8, 13, 20]}
    return lsqwork.fit(data, formula, derived=definition).selection.derived[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("kg m/s^2", "kg m/s²"),
        ("m·s⁻¹", "m/s"),
        ("1/s", "s⁻¹"),
        ("°C", "°C"),
        ("J/kg K", ""),
        ("measured", ""),
        ("10^3 m", ""),
    ],
)
def test_only_an_unambiguous_product_of_powers_is_a_unit(text, expected):
    assert format_unit(parse_unit(text)) == expected


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("g = 4 pi^2 / slope", "m/s²"),
        ("T = sqrt(intercept^2)", "s²"),
        ("g [gal] = 400 pi^2 / 傾き", "gal"),
        ("k = 9.81 / slope", ""),  # the constant may have a unit
        ("k = slope + intercept", ""),
    ],
)
def test_the_unit_of_a_derived_quantity(definition, expected):
    assert derive(definition).unit == expected


def test_a_logarithm_has_no_unit_and_a_column_without_one_gives_none():
    assert derive("tau = -1/slope", "t / s", "V (V)", "log(V) ~ t").unit == "s"
    assert derive("k = slope", x="x").unit == ""


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([*"=`()[]^/-+,. 2xei", "slope", "intercept", "log", "sum", "'", "|", "\\pi"]), max_size=8)
)
def test_any_definition_or_uncertainty_gives_a_result_or_an_input_error(tokens):
    for option in ({"derived": "g = " + "".join(tokens)}, {"sigma": "".join(tokens)}):
        try:
            result = lsqwork.fit({"x": [1, 2, 4], "y": [1, 3, 4]}, "y ~ x", **option)
        except InputError as error:
            assert error.message("ja")
        else:
            assert result.render()
