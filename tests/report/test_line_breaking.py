import random
import re

import numpy as np
import pytest

from lsqwork.document import Chain, Row, Table
from lsqwork.errors import get_display_width
from lsqwork.notation import Scope, format_numpy, parse
from lsqwork.report.formats import FORMATS
from lsqwork.report.line_breaking import MathFormatter
from lsqwork.report.mathml import convert_to_mathml
from lsqwork.report.pdf import compile_typst
from lsqwork.terms import TWO, Add, Call, Div, Highlight, Mul, Neg, Pow, Symbol, make_label, make_matrix, make_number

VALUES = {"a": 1.3, "b": 0.7, "c": 2.1, "u": 0.4}
LONG_SUM = parse(" + ".join(f"{k} z_{k}^2" for k in range(2, 40)))


def generate_term(rng, depth, highlights):
    if not depth:
        return rng.choice([*map(Symbol, VALUES), make_number(rng.randint(2, 999))])
    parts = [generate_term(rng, rng.randint(depth // 2, depth - 1), highlights) for _ in range(rng.randint(2, 4))]
    positive = Add((Pow(parts[1], TWO), TWO))
    return rng.choice(
        [
            Add(tuple(parts)),
            Add((parts[0], *map(Neg, parts[1:]))),
            Mul(tuple(parts)),
            Div(Add(tuple(parts)), rng.choice([TWO, positive])),
            Pow(parts[0], TWO),
            Call("sqrt", positive),
            Highlight(Add(tuple(parts))) if highlights else Neg(parts[0]),
        ]
    )


def evaluate_term(term):
    def strip_highlights(part):
        return strip_highlights(part.body) if isinstance(part, Highlight) else part.map(strip_highlights)

    return eval(format_numpy(strip_highlights(term)), {"np": np, **VALUES})


@pytest.mark.parametrize(("format", "max_width"), [("latex", 16), ("text", 36), ("plain", 40)])
def test_broken_lines_have_the_same_value(format, max_width):
    rng, multiline_count = random.Random(3), 0
    for _ in range(60):
        term = generate_term(rng, 4, highlights=True)
        lines = MathFormatter(FORMATS[format]).break_lines(term, max_width)
        text = " ".join(line.text for line in lines).replace(r"\quad{}", "").replace(r"\changed", "")
        text = re.sub(r"\\Big[lr]", "", text)
        if format == "latex" and any(isinstance(part, Highlight) for part in term.walk()):
            continue  # the braces of a highlight would be read as brackets
        multiline_count += len(lines) > 1
        assert evaluate_term(parse(text)) == pytest.approx(evaluate_term(term), rel=1e-9), text
    assert multiline_count > 10


def test_each_soft_break_segment_is_valid_latex():
    rng = random.Random(4)
    for _ in range(40):
        for line in MathFormatter(FORMATS["html"]).break_lines(generate_term(rng, 4, highlights=True), 25):
            assert convert_to_mathml(line.text, True).startswith("<math")


def test_continuation_lines_start_with_a_sign():
    first, *others = MathFormatter(FORMATS["text"]).break_lines(LONG_SUM, 40)
    assert first.text.startswith("2 z₂² + 3 z₃²")
    assert len(others) > 3
    assert all(line.text.startswith("  + ") for line in others)


def test_text_lines_fit_the_page_width(render_blocks):
    rng = random.Random(5)
    reason = "理由は長くてもよい。" * 4 + " and a reason may be long " * 3
    wide = make_matrix([[make_number(10**9 + k) for k in range(12)]] * 2)
    terms = [LONG_SUM, wide, make_number(7**200), *(generate_term(rng, 4, True) for _ in range(15))]
    for term in terms:
        rows = (Row(Symbol("a"), "=", term, reason), Row(None, "=", term), Row(term, "=", term, reason, "⇔"))
        table = Table(("name", *"abcdefgh"), ((reason, term, *[make_number(10**12)] * 7),))
        text = render_blocks(Chain(rows), Chain(rows[:2]), Chain(rows[:1], boxed=True), table)
        assert max(map(get_display_width, text.splitlines())) <= 80, text


def test_reasons_are_aligned(render_blocks):
    rows = (Row(parse("f"), "=", parse("(a + b)^2"), "given"), Row(None, "=", parse("a^2 + 2ab + b^2"), "expand"))
    first, second = render_blocks(Chain(rows)).splitlines()
    assert first.index("=") == second.index("=")
    assert first.index("given") == second.index("expand")


def test_each_equation_of_a_wide_system_starts_a_line(render_blocks):
    rows = tuple(Row(parse(name), "=", Add(LONG_SUM.terms[:10]), id="s") for name in "uvw")
    starts = [line.split()[:2] for line in render_blocks(Chain(rows)).splitlines()]
    assert starts == [["⎧", "u"], ["⎪", "+"], ["⎪", "v"], ["⎪", "+"], ["⎪", "w"], ["⎩", "+"]]


def test_matrix_is_printed_on_multiple_lines(render_blocks):
    text = render_blocks(Chain((Row(Symbol("A"), "=", parse("[[1, 0], [1, -10], [1, 2]]^T")),)))
    assert text.splitlines() == ["      ⎡ 1    0 ⎤ᵀ", "  A = ⎢ 1  −10 ⎥", "      ⎣ 1    2 ⎦"]


@pytest.mark.parametrize("name", ["body_mass_index_at_baseline", "a rather long predictor name", "many words " * 9])
def test_long_name_does_not_overflow_its_column(render_blocks, compile_tex, tmp_path, name):
    table = Table(("Term", *"abcdef"), [(cell, *[make_number(10**7)] * 6) for cell in (make_label(name), name)])
    (tmp_path / "a.tex").write_text(render_blocks(table, format="latex"), "utf-8")
    assert name[:4] in compile_tex(tmp_path / "a.tex")


EXTENDED_SCOPE = Scope().declare("A: matrix n x p; V: positive-definite matrix n x n; y, w: vector n; b: vector p")
LONG_VECTOR = " + ".join(f"{k} V^{k} y" for k in range(2, 16))


@pytest.mark.parametrize(
    "template", ["(#) ⊙ w ⊙ (#)", "||#||_V^2", "N(y | #, V)", "y ~ N(#, V)", "E[#]", "Cov(#, w)", "prod(y_i w^T (#))"]
)
@pytest.mark.parametrize(("format", "max_width"), [("latex", 20), ("text", 44)])
def test_long_operands_of_extended_terms_break(template, format, max_width):
    term = parse(template.replace("#", LONG_VECTOR), EXTENDED_SCOPE)
    lines = MathFormatter(FORMATS[format]).break_lines(term, max_width)
    assert max(line.width for line in lines) <= max_width
    assert parse(" ".join(line.text for line in lines).replace(r"\quad{}", ""), EXTENDED_SCOPE) == term


def test_extended_terms_are_valid_mathml_and_typst():
    texts = [
        "[[V, A], [A^T, 0]] [y; 1_p]",
        "f(b_1, b_2)/Cov(y_1, y_2) + S_{N+1} + ||w ⊙ y||_{V^-1}",
        "y ~ N(0, V)",
        "1/prod(N(y_i | 0, 1))",
        "[y_i^j]_{i, j=0..M}",
    ]
    terms = [parse(text, EXTENDED_SCOPE) for text in texts]
    mathml = "".join(convert_to_mathml(MathFormatter(FORMATS["html"]).format_inline(term), True) for term in terms)
    assert "\\" not in mathml
    source = "".join(f"$ {MathFormatter(FORMATS['typst']).format_inline(term)} $" for term in terms)
    assert compile_typst(source, {}).startswith(b"%PDF")
