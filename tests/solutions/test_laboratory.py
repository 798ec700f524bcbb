import pytest

import lsqwork


@pytest.fixture
def readings(tmp_path):
    path = tmp_path / "readings.csv"
    path.write_text("I,V,s\nA,V,V\n0.10,1.50,0.05\n0.20,2.9,0.05\n0.30,4.60,0.10\n")
    return path


def render_text(result, **options):
    return " ".join(result.render(**options).split())


def test_readings_keep_exactly_their_own_zeros(readings):
    page = render_text(lsqwork.fit(readings, "V ~ I", sigma="s"))
    assert "1 0.10 1.50 0.05" in page and "2 0.20 2.9 0.05" in page and "3 0.30 4.60 0.10" in page


def test_a_row_of_units_gives_the_results_their_units(readings):
    page = render_text(lsqwork.fit(readings, "V ~ I", sigma="s", derived="G = 1/slope"), only="measurements")
    assert "b = (15.00 ± 0.50) V/A" in page and "G = (0.0667 ± 0.0022) A/V" in page


@pytest.mark.parametrize(
    ("value", "sigma", "expected"),
    [
        (9.8123, 0.0996, "9.81 ± 0.10"),
        (12345, 321, "(1.235 ± 0.032) × 10⁴"),
        (-1.6021e-19, 3e-22, "(−1.6021 ± 0.0030) × 10⁻¹⁹"),
    ],
)
def test_a_value_is_rounded_to_match_its_uncertainty(value, sigma, expected):
    assert f"a = {expected}" in render_text(lsqwork.fit({"y": [value]}, "y ~ 1", sigma=sigma))


def test_a_derived_name_is_not_confused_with_a_coefficient(readings):
    assert "“a” = 2 b" in render_text(lsqwork.fit(readings, "V ~ I", derived="a = 2 slope"))


def test_known_uncertainties_have_subscripts_and_no_p_values(readings):
    page = render_text(lsqwork.fit(readings, "V ~ I", sigma="s", derived="R = slope"))
    assert "σ_b =" in page and "σ_R =" in page and "∂R/∂b = 1 σ_R" in page
    assert "p value" not in page


def test_a_column_with_a_unit_keeps_its_letter():
    page = render_text(lsqwork.fit({"I (A)": [1, 2, 3], "V (V)": [2, 4, 7]}, "V ~ I - 1"))
    assert "V̂ = b I" in page


def test_the_weights_of_counts_are_exact():
    result = lsqwork.fit({"t": [0, 1, 2], "N": [99, 50, 27]}, "log(N) ~ t", sigma="1/sqrt(N)")
    assert "= 104/176" in render_text(result)


def test_a_data_matrix_keeps_trailing_zeros(readings):
    page = render_text(lsqwork.fit(readings, "V ~ I", method="matrix"), only="matrices")
    assert "0.20" in page and "4.60" in page


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("sigma_B = 0.356", "right"),
        ("sigma_b = 0.356", "right"),
        ("sigma_A = 0.106", "right"),
        ("chi^2 = 3.674", "right"),
        ("sigma_B = 6.45", "wrong"),  # with σ as the weights
    ],
)
@pytest.mark.parametrize("sigma", ["s", "2*s/2"])
def test_check_agrees_with_the_solution_on_known_uncertainties(line, status, sigma):
    data = {"x": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], "y": [12.4, 14.9, 17.1, 19.7, 21.7, 24.4], "s": [0.1] * 3 + [0.2] * 3}
    assert lsqwork.check(line, data=data, model="y ~ x", sigma=sigma).verdict == status
