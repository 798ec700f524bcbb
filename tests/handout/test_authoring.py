import re

import pytest

import lsqwork
from lsqwork.api import handouts
from lsqwork.errors import InputError, LimitError, LsqworkError


@pytest.fixture
def build(tmp_path):
    def build_from_text(text, name="a.md", **keywords):
        (tmp_path / name).write_text(text, "utf-8")
        return lsqwork.build_handout(tmp_path / name, **keywords)

    return build_from_text


def squeeze(text):
    return " ".join(text.split())


def make_checked(*lines):
    return "```{checked}\n" + "\n".join(lines) + "\n```\n"


BOXES = r"""See @thm-b and Theorem \ref{a}.

\begin{thm}[First]\label{a}
    Indented \emph{text}.
\end{thm}

:::: {#thm-b}
## Second
- item

::: proof
Clear.
:::
::::

\begin{theorem*} Third. \end{theorem*} After.
"""


def test_boxes_are_numbered_and_referenced(build):
    handout = build(BOXES)
    assert squeeze(re.sub("[┌└─]", "", handout.render())) == (
        "See Theorem 2 and Theorem 1. Theorem 1 (First) Indented text. Theorem 2 (Second) - item Proof Clear. Theorem Third. After."
    )
    assert "定理 2（Second）" in handout.render(lang="ja")


@pytest.mark.parametrize("format", ["markdown", "latex", "typst", "html"])
def test_box_appears_in_each_format(build, format):
    text = build(BOXES).render(format, fragment=True)
    assert "Theorem 2 (Second)" in text
    assert ":::" not in text


def test_newtheorem_names_a_box_and_hidden_divs_define_macros(build):
    text = "::: {.hidden}\nSecret $\\def\\a{z}$\n\\newtheorem{post}{Postulate}\n:::\n\n\\begin{post}$\\a$\\end{post}"
    assert squeeze(build(text).render()) == "┌─ Postulate 1 z └─"


def test_each_labelled_row_has_a_number(build):
    text = (
        r"\begin{align} a &= b \label{p} \\ &= c \\ &\overset{\eqref{p}}{=} d \label{q} \end{align}" "\n\n" r"\eqref{q}"
    )
    assert squeeze(build(text).render()) == "a = b (1) = c =⁽¹⁾ d (2) (2)"


def test_tag_is_the_number_of_its_label(build):
    assert squeeze(build(r"$$a \tag{7} \label{p}$$ so \eqref{p}").render()) == "a (7) so (7)"


def test_checked_line_has_a_label(build):
    text = make_checked(r"(a + b)^2 = a^2 + 2 a b + b^2 \label{p} # expand", "= b^2 + 2 a b + a^2 {#eq-q}") + "@eq-q"
    assert re.findall(r"expand|\(\d\)", build(text).render()) == ["expand", "(1)", "(2)", "(2)"]


def test_cited_line_is_assumed_and_says_so(build):
    lines = [
        "let x: sequence n; y: sequence n",
        "sum (x_i - xbar)^2 = sum x_i^2 - n xbar^2",
        "= sum y_i^2 {.cited} # Gauss",
    ]
    text = squeeze(build(make_checked(*lines, "= sum (y_i - ybar)^2 + n ybar^2")).render())
    assert "x̄² = Σ yᵢ² Gauss (cited, not checked) = Σ (yᵢ" in text
    with pytest.raises(LsqworkError, match=r"a\.md:5: "):
        build(make_checked(*lines, "= sum (y_i - ybar)^2 - n ybar^2"))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (r"(a + b)^2 = a^2 + \blank{2 a b + b^2}", "(a + b)² = a² + _"),
        (r"(a + b)^2 = \blank{a^2} + 2 \blank{a b} + b^2", "(a + b)² = _ + 2 _ + b²"),
        (r"(a + b)^2 = a^2 + 2 \blank{a} b + b^2", "(a + b)² = a² + 2 _ b + b²"),
        ("(a + b)^2 = a^2 + 2 a b + b^2 {.blank}", "(a + b)² = _"),
    ],
)
def test_only_chosen_parts_are_blanked(build, line, expected):
    handout = build(make_checked(line, "= (b + a)^2"))
    assert squeeze(handout.render()) == "(a + b)² = a² + 2 a b + b² = (b + a)²"
    assert re.sub("_+", "_", squeeze(handout.render(blanks=True))) == f"{expected} = (b + a)²"


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "typst", "html"])
def test_blanked_answers_are_not_in_the_file(build, format):
    text = "[9871]{.blank} $x = \\blank{9872}$\n\n::: solution\n9873\n:::\n\n" + make_checked(
        r"a + a = 2 a # \blank{9874}"
    )
    handout = build(text)
    assert len(re.findall("987[1-4]", handout.render(format, fragment=True))) == 4
    assert "987" not in handout.render(format, fragment=True, blanks=True)


def test_checked_block_keeps_bold_letters(build):
    lines = [
        "let w: vector n; beta: vector n",
        r"\vw^T \bm{\beta} = \sum_{i=1}^n w_i \beta_i",
        r"\vw - \vw = \mathbf{0}",
    ]
    text = build("$\\newcommand{\\vw}{\\mathbf{w}}$\n\n" + make_checked(*lines)).render("latex", fragment=True)
    for expected in (r"\mathbf{w}^{\top} \boldsymbol{\beta}", r"w_{i} \beta_{i}", r"= \mathbf{0}"):
        assert expected in text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A value $$x$$ of\n$$y$$ here.", "A value x of y here."),
        (r"$$\color{#336699}{a} = \textcolor{#f00}{b} \cr c \dotsc \text{if $d$}$$", "a = b; c . . . if d"),
        ("```{r one, echo=FALSE, fig.cap='Fit'}\nplot(x)\n```\n\nFigure \\@ref(fig:one)", "Figure 1. Fit (Not drawn, since its code is not run.) Figure 1"),
        ("```{python}\n#| label: fig-a\nplot(x)\n```\n\n@fig-a", "plot(x) Figure 1. (Not drawn, since its code is not run.) Figure 1"),
        ("![Fit](https://example.org/a.png)", "Figure 1. Fit (image: https://example.org/a.png)"),
        ("## Fit {#sec-a .unnumbered}\n\n@sec-a, @sec-elsewhere", "Fit --- “Fit”, @sec-elsewhere"),
        ("---\ntitle: T\nauthor:\n  - name: A\n    affiliation: U\nheader-includes: \\def\\a{z}\n---\n$\\a$", "T = A z"),
        ("\\newcommand{\\be}{\\begin{equation}}\n\\newcommand{\\ee}{\\end{equation}}\n\n\\be a = b \\ee", "a = b"),
    ],
)  # fmt: skip
def test_existing_markdown(build, text, expected):
    handout = build(text)
    assert squeeze(handout.render()) == expected
    assert handout.output("pdf").content.startswith(b"%PDF")


def test_equations_in_one_row_stay_apart(build):
    assert "a = 1   b = 2" in build(r"\begin{align} a &= 1 & b &= 2 \end{align}").render()


def test_includes(build, tmp_path):
    (tmp_path / "macros.tex").write_text("% mine\n\\newcommand{\\a}{z} % a letter\n")
    (tmp_path / "part.qmd").write_text("{{< include macros.tex >}}\n\nPart $\\a$.")
    (tmp_path / "faulty.qmd").write_text("One\n\n$$\na")
    handout = build("{{< include part.qmd >}}\n\n# Title\n\nMain $\\a$.")
    assert squeeze(handout.render()) == "Title ===== Part z. Main z."
    with pytest.raises(InputError, match="is an input"):
        handout.save(tmp_path / "macros.tex")
    with pytest.raises(InputError, match=r"a\.md:2: .*faulty\.qmd:3: "):
        build("\n{{< include faulty.qmd >}}")


def test_reference_to_another_chapter_names_it(build, tmp_path):
    (tmp_path / "_quarto.yml").write_text("project: {type: book}")
    (tmp_path / "b.qmd").write_text("# Models {#sec-b}\n\n$$a = b$$ {#eq-model}\n")
    assert "See an equation in “Models”." in build("See @eq-model.", "a.qmd").render()
    with pytest.raises(InputError, match="eq-mode"):
        build("See @eq-mode.", "a.qmd")


def test_myst_label_and_parenthesised_reference(build):
    text = "(target)=\n\n```{math}\n:label: eq-a\n\na = b\n```\n\nSee {eq}`eq-a` or (@eq-a) here."
    assert squeeze(build(text).render()) == "a = b (1) See (1) or (1) here."


def test_unknown_latex_is_copied_to_latex_only(build):
    handout = build("$\\qty{1}{m}$\n\n\\begin{tabular}{c} a \\end{tabular}\n\n```{=latex}\n\\vfill\n```")
    assert squeeze(handout.render("latex")).count(r"$\qty{1}{m}$ \begin{tabular}{c} a \end{tabular} \vfill") == 1
    with pytest.raises(InputError, match="qty"):
        handout.render()


@pytest.mark.parametrize(
    "command", [r"\write18{x}", r"\csname input\endcsname", r"\begin{input}", "^^5cinput", r"\directlua{x}"]
)
def test_latex_that_accesses_files_is_not_copied(build, command):
    for text in (f"$\\qty{{1}} {command}$", f"```{{=latex}}\n{command}\n```"):
        with pytest.raises(InputError, match=r"a\.md:1: "):
            build(text).render("latex")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n::: proof\nText", "2: This “::: proof” has no closing"),
        ("$$\na\n$$\n\n\\begin{proof}\nText", r"5: This “.begin{proof}” has no closing"),
        ("\\begin{proof}\n\n$\\nosuch$\n\\end{proof}", "3: This formula"),
        ("{{< include a.md >}}", "1: The included file"),
        ("{{< include ../b.md >}}", "1: .* is outside the root"),
        ("\\input{../b}", "1: .* is outside the root"),
        (make_checked(r"a + b c = \blank{a + b} c"), "2: “a \\+ b” cannot be blanked"),
        ("---\nlessons: mine.py\n---\n```{lsqwork}\nderive line --lessons mine.py\n```", "4: .*--lessons"),
    ],
)
def test_errors(build, text, message):
    with pytest.raises(InputError, match=f"a.md:{message}"):
        build(text).render()


def test_nesting_limit(build):
    with pytest.raises(LimitError):
        build("::: a\n" * 500)


LESSON = '''
def my_square(d):
    """Square"""
    d.let("a: scalar")
    d.write("Version 1")
'''


def test_lessons_come_only_from_the_caller(build, tmp_path):
    (path := tmp_path / "mine.py").write_text(LESSON)
    text = "---\nlessons: mine.py\n---\n```{lsqwork}\nderive my-square\n```"
    assert "Version 1" in build(text, lessons=path).render()
    with pytest.raises(InputError, match="my-square"):
        build(text)
    path.write_text(LESSON + "    1 / 0\n")
    with pytest.raises(InputError, match=r"mine\.py:6: .*ZeroDivisionError"):
        build(text, lessons=path)


def test_watch_recomputes_only_changed_blocks(tmp_path, monkeypatch):
    commands, run_command = [], handouts.run_command
    monkeypatch.setattr(
        handouts, "run_command", lambda words, *rest: commands.append(words[0]) or run_command(words, *rest)
    )
    source, data, lessons, output = (tmp_path / name for name in ("a.md", "a.csv", "mine.py", "a.txt"))
    blocks = "```{lsqwork}\nfit a.csv --only means\nderive my-square\n```\n"
    source.write_text(blocks)
    lessons.write_text(LESSON)
    builds = lsqwork.watch_handout(source, output, lessons=lessons)
    assert "a.csv" in str(next(builds).error)
    for path, text, expected_commands, expected_text in [
        (data, "x,y\n0,1\n1,3\n2,5\n", ["fit", "derive"], "Version 1"),
        (source, blocks + "New prose", [], "New prose"),
        (data, "x,y\n0,1\n1,3\n2,998\n", ["fit"], "334"),
        (lessons, LESSON.replace("1", "22"), ["derive"], "Version 22"),
    ]:
        commands.clear()
        path.write_text(text)
        assert next(builds).error is None
        assert commands == expected_commands
        assert expected_text in output.read_text()
    source.write_text("$$\nunclosed")
    assert next(builds).error.line == 1
    assert "New prose" in output.read_text()


def test_box_with_a_report_and_a_page_break_fits_on_slides(build):
    text = "::: example\nOne\n\n# Two\n\n\\newpage\n\n```{lsqwork}\nsolve [[1],[2]] [1,3] --only result\n```\n:::"
    assert build(text, slides=True).output("pdf").content.startswith(b"%PDF")


def test_leading_arrow_stays_on_its_line(build):
    assert "⇒ 2 a = a + a" in [
        squeeze(line) for line in build(make_checked("a + a = 2 a", "=> 2 a = a + a")).render().split("\n")
    ]


def test_definition_keyword_is_not_printed(build):
    assert squeeze(build(make_checked("let c = 2 a", "define d = 3 a", "c + d = 5 a")).render()) == (
        "c = 2 a d = 3 a c + d = 5 a"
    )


def test_line_break_after_japanese_punctuation_is_not_a_space(build):
    assert build("このとき、\n$y$ である。").render().strip() == "このとき、y である。"
