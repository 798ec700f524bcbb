import re
from functools import cache

import pytest

import lsqwork
from lsqwork.derivation.rendering import DerivationView
from lsqwork.errors import InputError
from lsqwork.lessons import LESSONS
from lsqwork.notation import PROFILES, Scope, build_symbol_renaming
from lsqwork.notation.renaming import parse_name

DATA = {"x": [1, 2, 4, 5], "y": [3, 4, 9, 9]}
derive_lesson = cache(lsqwork.derive)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("SST", "SST"), ("χ²", "chi^2"), (r"\chi^2", "chi^2"), ("Δ", "Delta"), ("β₀", "beta_0"), ("m_{N}", "m_N"),
     (r"\hat\beta_1", "beta_hat_1"), ("ŷ", "y_hat"), ("b1", "b_1"), (r"\mathrm{SSE}", "SSE"), ("残差", "`残差`")],
)  # fmt: skip
def test_name_is_parsed_in_any_spelling(text, expected):
    assert parse_name(text) == expected


def test_derived_names_and_sentences_follow():
    text = lsqwork.fit(DATA, "y ~ x").render(symbols="x=I,y=V,RSS=χ²,TSS=SST")
    assert all(expected in text for expected in ("S_IV", "Ī", "Vᵢ", "χ² = Σ", "SST ="))
    assert not re.search("xᵢ|S_xy|RSS|TSS", text)


def test_symbols_can_be_swapped():
    assert "b + a xᵢ" in derive_lesson("line").render(symbols={"a": "b", "b": "a"})


def test_json_steps_are_renamed():
    assert "V_i" in derive_lesson("line").render("json", symbols="y=V")


@pytest.mark.parametrize(
    ("symbols", "message"),
    [
        ("x=b", "b and x|x and b"),
        ("a=x_1", "a and x"),
        ("x", "one new name"),
        ("x=1+", "not a symbol"),
        ("q=Q", "no symbol"),
    ],
)
def test_invalid_symbols_are_rejected(symbols, message):
    with pytest.raises(InputError, match=message):
        derive_lesson("line").render(symbols=symbols)


def test_front_matter_renames_reports_but_not_the_authors_lines(tmp_path):
    source = "---\nsymbols: {y: V}\n---\n```{lsqwork}\nderive line --only loss\n```\n\n```{checked}\n2 y = y + y\n```\n"
    (tmp_path / "a.md").write_text(source)
    text = lsqwork.build_handout(tmp_path / "a.md").render()
    assert "Vᵢ" in text
    assert "y + y" in text


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"vectors": "bold"}, r"\mathbf{A} \mathbf{x}"), ({"vectors": "arrow"}, r"A \vec{x}"),
     ({"notation": "prml"}, r"\boldsymbol{\Phi} \mathbf{w}"), ({"notation": "prml", "vectors": "plain"}, r"\Phi w")],
)  # fmt: skip
def test_vector_style(options, expected):
    assert expected in derive_lesson("ridge").render("latex", **options)


def test_short_column_names_are_the_symbols():
    assert "S_IV" in lsqwork.fit({"I": DATA["x"], "V": DATA["y"]}, "V ~ I").render()
    assert "S_xV" in lsqwork.fit({"a": DATA["x"], "V": DATA["y"]}, "V ~ a").render()  # a is the intercept


@pytest.mark.parametrize("lesson", LESSONS)
def test_prml_has_n_from_1_to_capital_n(lesson):
    source = derive_lesson(lesson).render("latex", notation="prml")
    assert {index for index, size in re.findall(r"\\sum_\{(\w)=1\}\^\{(\w)\}", source) if size == "N"} <= {"n", "j"}
    assert not re.search(r"\\sum_\{\w=1\}\^\{[mn]\}|\\sum_\{n=1\}\^\{[^N]|\\log|\\hat\{t\}", source)


@pytest.mark.parametrize(
    ("lesson", "notation", "expected"),
    [("likelihood", "prml", "w_ML = "), ("likelihood", "prml", "σ_ML² = "), ("likelihood", "statistics", "σ̂² = "),
     ("bayes", "prml", "σ_N² = 1/β"), ("r-squared", "prml", "eₙ = tₙ − yₙ"), ("weighted", "prml", "t̄ᵣ"),
     ("leave-one-out", "prml", "dₙ = eₙ/(1 − hₙ)"), ("leave-one-out", "prml", "G₋ₙ"), ("recursive", "strang", "μₘ"),
     ("polynomial", "strang", "xⱼ tᵢʲ")],
)  # fmt: skip
def test_lesson_has_the_symbols_of_the_book(lesson, notation, expected):
    assert expected in derive_lesson(lesson).render(notation=notation)


@pytest.mark.parametrize("lesson", LESSONS)
def test_no_profile_merges_two_symbols_of_a_lesson(lesson):
    derivation = derive_lesson(lesson).derivation
    names = list(derivation.scope.names)
    for profile in PROFILES:
        renaming = DerivationView(derivation, notation=profile).symbol_map
        assert len({renaming.get(name, name) for name in names}) == len(names)


def test_weighted_line_keeps_its_letters_distinct():
    result = lsqwork.minimize("sum(w_i (y_i - a - b x_i)^2)", "a,b")
    assert "rₙ (tₙ − w₀ − w₁ xₙ)²" in result.render(notation="prml")
    assert not re.search("x̄|ȳ", result.render(notation="strang"))


@pytest.mark.parametrize("profile", PROFILES)
def test_no_profile_gives_two_things_one_letter(profile):
    """Whichever letters play the roles, no two get one base letter, except for subscripted coefficients."""
    letters = [*"abcnptwxyCDNM"]
    for start in range(len(letters)):
        size, x, y, intercept, slope, *others = letters[start:] + letters[:start]
        scope = Scope().declare(f"{x}, {y}, {', '.join(others)}: sequence {size}; {intercept}, {slope}: scalar")
        names = {"abscissa": x, "ordinate": y, "intercept": intercept, "slope": slope}
        renaming = build_symbol_renaming(profile, {r: scope.names[n] for r, n in names.items()}, scope.names.values())
        assert renaming.get(intercept, intercept) != renaming.get(slope, slope)
        bases = [renaming.get(name, name).partition("_")[0] for name in letters if name != slope]
        assert len(set(bases)) == len(bases)


def test_prml_model_equation_is_scalar_and_sentences_use_its_index():
    source = lsqwork.fit(DATA, "y ~ x", method="matrix").render("latex", notation="prml")
    assert r"y &= w_{0}" in source
    assert "observation n," in " ".join(derive_lesson("multiple").render(notation="prml").split())


def test_statistics_distinguishes_estimates_from_the_model_coefficients():
    text = lsqwork.fit(DATA, "y ~ x").render(notation="statistics")
    assert "(yᵢ − β₀ − β₁ xᵢ)²" in text
    assert "SE(β̂₁)" in text


def test_exercise_in_other_symbols_is_marked(tmp_path):
    [entry] = lsqwork.make_exercises("line", tmp_path / "set", 1, format="text", symbols="x=I,y=V,a=V_0,b=R,RSS=Q")
    assert list(entry.answers) == ["V_0", "R", "Q"]
    assert (tmp_path / "set" / entry.data).read_text().startswith("I,V\n")
    assert "V₀ + R I" in (tmp_path / "set" / entry.question).read_text()
    sheet = (tmp_path / "set" / entry.solution).read_text()
    assert lsqwork.check(sheet, tmp_path / "set" / entry.data, entry.model).verdict == "right"


def test_exercise_rejects_symbols_that_cannot_be_marked(tmp_path):
    with pytest.raises(InputError, match="could not be marked"):
        lsqwork.make_exercises("inference", tmp_path, 1, format="text", symbols="RSS=ESS,ESS=RSS")


def test_checker_reads_the_fitted_values_of_prml():
    sheet = "w_0 = 3/2\nw_1 = 3/2\ny_1 = 3/2 + 3/2"
    assert lsqwork.check(sheet, {"x": [1, 2, 3], "t": [4, 2.5, 7]}, "t ~ x").verdict == "right"
    assert lsqwork.check("y_bar = 4.5\ny_1 = 4", {"x": [1, 2, 3], "t": [4, 2.5, 7]}, "t ~ x").verdict == "right"
