import unicodedata

import pytest

from lsqwork.document import Paragraph, Tex
from lsqwork.errors import InputError


@pytest.mark.parametrize(
    ("source", "text", "printed"),
    [
        (r"\lVert Ax - b\rVert^2", "‖Ax − b‖²", "‖Ax−b‖2"),
        (r"\hat\beta_1 = \frac{S_{xx}}{n-1}", "β̂₁ = (Sₓₓ/(n − 1))", "β̂1=Sxxn−1"),
        (r"\boxed{x \le 3.5}", "x ≤ 3.5", "x≤3.5"),
        (r"\sqrt{a} \text{ if } a > 0 % a remark", "√(a) if a > 0", "√aifa>0"),
        (r"\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}", "(1, 2; 3, 4)", "1234"),
        (r"f(a, b; c) \# \$", "f(a, b; c)#$", "f(a,b;c)#$"),
    ],
)
def test_formula_matches_in_text_and_pdf(render_blocks, source, text, printed):
    assert render_blocks(Paragraph((Tex(source),))).strip() == text
    page = "".join(unicodedata.normalize("NFKC", render_blocks(Tex(source), format="pdf")).split())
    assert sorted(set(printed) - set(page)) == []


@pytest.mark.parametrize("format", ["text", "latex", "markdown", "html", "pdf"])
@pytest.mark.parametrize(
    "source",
    [r"\input{other}", r"\frac{a}{", r"\text{^^5cinput}", r"\frac1" * 3000 + " x", "{" * 9000 + "}" * 9000],
    ids=lambda source: source[:12],
)
def test_unsupported_formula_error_has_its_line(render_blocks, format, source):
    with pytest.raises(InputError, match=r"^week3\.md:12: "):
        render_blocks(Tex(source, "week3.md", 12), format=format)


@pytest.mark.slow
def test_unicode_and_shorthands_compile_with_pdflatex(render_blocks, compile_tex, tmp_path):
    (tmp_path / "a.tex").write_text(render_blocks(Tex(r"α ≤ \argmin_{x \in \R} x", id="a"), format="latex"), "utf-8")
    assert "α≤argmin" in "".join(compile_tex(tmp_path / "a.tex").split())


def test_markdown_uses_commands_that_github_supports(render_blocks):
    text = render_blocks(Paragraph((Tex(r"\operatorname{tr} \bm{x} < 1"),)), format="github")
    assert text == "$`\\mathrm{tr} \\boldsymbol{x} \\lt  1`$\n"


@pytest.mark.parametrize(("source", "space"), [(r"\sin x", "#h(0.1667em)"), (r"\sin(x)", "#h(0em)")])
def test_function_name_has_no_space_before_a_bracket(render_blocks, source, space):
    assert space in render_blocks(Tex(source), format="typst")
