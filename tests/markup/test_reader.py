import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lsqwork.errors import InputError, LimitError
from lsqwork.markup import ItemKind, read_notes


def list_rows(text, kind="tex", path=None):
    return [item.text for item in read_notes(text, kind, path) if item.kind is ItemKind.DISPLAY_ROW]


def summarize(text, kind, path=None):
    return [(item.kind, item.text, item.line) for item in read_notes(text, kind, path)]


@pytest.mark.parametrize("kind", ["tex", "md"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\[ a = b \; . \]", ["a = b"]),
        (r"\begin{align*} a &= 1 & b &= 2 \\[2mm] &= c && \text{by 1} \end{align*}", [r"a = 1 \quad b = 2", r"= c \quad \text{by 1}"]),
        (r"$$\begin{eqnarray} a &=& b \nonumber \cr && + c \end{eqnarray}$$", ["a = b + c"]),
        (r"\begin{IEEEeqnarray}{rCl} a & = & b \\ & = & c \end{IEEEeqnarray}", ["a = b", "= c"]),
        (r"\begin{alignat}{2} x &+ y &&= 1 \end{alignat}", ["x + y = 1"]),
        (r"\begin{dmath} a = b \end{dmath} \begin{multline} a = (b) \\ (c) \end{multline}", ["a = b", "a = (b) (c)"]),
        (r"$$ A = \begin{pmatrix} 1 & 2 \cr 3 & 4 \end{pmatrix} $$", [r"A = \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}"]),
        (r"$$\left\{ \begin{array}{ll} a = 1, \\ b = 2 \end{array} \right.$$", ["a = 1", "b = 2"]),
        (r"$$\begin{cases} a = 1 \\ -b = 2 \end{cases}$$", ["a = 1", "-b = 2"]),
        (r"$$f = \begin{cases} 1 & x = 0 \\ 2 & x > 0 \end{cases}$$", [r"f = \begin{cases} 1 & x = 0 \\ 2 & x > 0 \end{cases}"]),
        (r"$$a \overset{\eqref{e}}{=} b \stackrel{\text{def}}= c \overset{?}{=} d$$", [r"a = b := c \overset{?}{=} d"]),
        (r"$$\boxed{\color{red} a = \underbrace{\textcolor{blue}{b} + c}_{=0}} \tag{1}$$", ["a = b + c"]),
        (r"$$\sum\limits_i \Bigl( x_i \Bigr) \qquad y$$", [r"\sum_i ( x_i ) \quad y"]),
        (r"$$\sum_{\substack{i \\ j}} x$$", [r"\sum_{\substack{i \\ j}} x"]),
        (r"$$a = \left( b \right. \\ \quad \left. + c \right)$$", [r"a = \left( b + c \right)"]),
        (r"$$a = b + \\ + c = \\ = d$$", ["a = b + c = d"]),
        (r"\newcommand{\be}{\begin{equation}}\def\ee{\end{equation}} \be a = b \ee", ["a = b"]),
        (r"\def\beq#1\eeq{\begin{align}#1\end{align}} \beq a &= b \eeq", ["a = b"]),
        (r"\newenvironment{eq}{\begin{equation}}{\end{equation}} \begin{eq} a = b \end{eq}", ["a = b"]),
        (r"\newcommand{\n}[2][2]{\|#2\|_#1} $$\n{x} = \n[1]y$$", [r"\|x\|_2 = \|y\|_1"]),
        (r"\DeclarePairedDelimiter\abs{|}{|} \DeclareMathOperator*{\tr}{tr} $$\abs*{\tr A}$$", [r"\left| \operatorname{tr} A \right|"]),
        (r"\let\old\hat \renewcommand\hat[1]{\old{#1}_0} \def\b{\beta} \newcommand\p[1]{\b#1} $$\hat x \p y$$", [r"\hat{x}_0 \beta y"]),
    ],
)  # fmt: skip
def test_rows(text, kind, expected):
    assert list_rows(text, kind) == expected


def test_definition_applies_from_its_position():
    assert list_rows(r"\def\a{1} $$\a$$ \providecommand{\a}{2} $$\a$$ \def\a{3} $$\a$$") == ["1", "1", "3"]


def test_latex_structure():
    text = r"""\documentclass{article}
\newtheorem{thm}{定理} \newcommand{\X}{\ensuremath{X}} \title{Not prose}
% let A: matrix
\begin{document}
\section*{The $\beta$ model}
\begin{thm}[Gauss]\label{t} Let \X{} be \emph{tall}, at 5\%. % why
\begin{align}
  a &= b \label{first} \\ % lsqwork: ignore
  \intertext{so that $c$}
    &= c
\end{align}
\end{thm}
\begin{verbatim} $$x = 1$$ \end{verbatim}
% \[ y = 2 \]
\end{document}
\[ z = 3 \]"""
    items = read_notes(text, "tex")
    assert summarize(text, "tex") == [
        ("comment", "let A: matrix", 3),
        ("heading", r"The $\beta$ model", 5),
        ("environment_start", "Gauss", 6),
        ("prose", "Let $X$ be tall, at 5%.", 6),
        ("comment", "why", 6),
        ("display_row", "a = b", 8),
        ("comment", "lsqwork: ignore", 8),
        ("prose", "so that $c$", 9),
        ("display_row", "= c", 10),
        ("environment_end", "", 12),
        ("comment", r"\[ y = 2 \]", 14),
    ]
    assert (items[1].level, items[2].name, items[5].label) == (1, "theorem", "first")
    assert (items[8].column, items[8].source, items[8].row_index) == (6, "    &= c", 1)


def test_markdown_structure():
    text = r"""---
title: $$t = 1$$
header-includes:
  - \newcommand{\T}{^\top}
---
## Model {#sec-model}

::: {#thm-a}
### Gauss
**Claim:** for 95% of [matrices](/m) $A\T$, at $5, <!-- let A: matrix -->
> $$
> a = b
> + c
> $$
:::

```r
$$x = 1$$
```

So `$$y = 2$$` and $$
d
=
e
$$ hold.

```{checked} --data a.csv
p = \blank{q} {#eq-p}
```
"""
    items = read_notes(text, "md")
    assert summarize(text, "md") == [
        ("heading", "Model", 6),
        ("environment_start", "Gauss", 8),
        ("prose", r"Claim: for 95% of matrices $A^\top$, at \$5,", 10),
        ("comment", "let A: matrix", 10),
        ("display_row", "a = b + c", 12),
        ("environment_end", "", 15),
        ("prose", "So ⟨code⟩ and", 21),
        ("display_row", "d = e", 22),
        ("prose", "hold.", 25),
        ("sheet", "p = q", 28),
    ]
    assert (items[0].level, items[4].column, items[-1].options) == (2, 3, "--data a.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"$$\sum\_i x\_i^\* \\, \left\\{ y \right\\} \\\\ &amp;= z$$", [r"\sum_i x_i^* \left\{ y \right\}", "= z"]),
        (r"\\[ \\bar x = 1 \\]", [r"\bar x = 1"]),
        (r"As \[1\] shows, \[ a^2 \] holds.", ["a^2"]),
        ("```math\na = b\n```\n\n    $$c = d$$", ["a = b", "c = d"]),
        ("Each $x$ and $y$ has $$n$$ entries: $$n = 3$$", ["n = 3"]),
        ("For $$x$$ we have $$n = 3$$ entries.\n\n$$y = 1$$", ["y = 1"]),
        ("It costs $$ a lot.\n\n$$\na = b\n\n= c\n$$", ["a = b = c"]),
    ],
)
def test_markdown_dialects(text, expected):
    assert list_rows(text, "md") == expected


def test_notebook_has_cell_numbers_and_shares_macros():
    cells = [("markdown", [r"$\def\a{x}$"]), ("code", "'$$y$$'"), ("markdown", ["Text\n", r"$$\a = 1$$"])]
    text = json.dumps({"cells": [{"cell_type": kind, "source": source} for kind, source in cells]})
    assert [(item.text, item.cell, item.line) for item in read_notes(text, "ipynb")] == [
        ("Text", 3, 1),
        ("x = 1", 3, 2),
    ]
    with pytest.raises(InputError, match="notebook"):
        read_notes("{}", "ipynb")


@pytest.mark.parametrize(("kind", "directive"), [("tex", r"\input{%s}"), ("md", "{{< include %s >}}")])
def test_includes_are_followed_inside_the_root(tmp_path, kind, directive):
    (directory := tmp_path / "notes").mkdir()
    (tmp_path / f"secret.{kind}").write_text("$$s = 1$$")
    (directory / f"link.{kind}").symlink_to(tmp_path / f"secret.{kind}")
    (directory / f"part.{kind}").write_text("\\def\\a{x}\n\n$$p = 1$$\n\n" + directive % f"part.{kind}")
    names = [f"{name}.{kind}" for name in ("part", "../secret", "link", "missing")]
    text = "\n\n".join(directive % name for name in names) + "\n\n$$\\a = 2$$"
    items = read_notes(text, kind, directory / f"main.{kind}")
    assert [item.text for item in items] == ["p = 1", *names, "x = 2"]
    assert {item.kind for item in items[1:-1]} == {ItemKind.UNREAD_INCLUDE}
    assert (items[0].file, items[0].line) == (str(directory / names[0]), 3)
    assert list_rows(text, kind) == [r"\a = 2"]


@pytest.mark.parametrize(
    "text", ["\n\\def\\a{\\a\\a}\\a", "\n" * 20_000, "{" * 5000], ids=["recursion", "length", "depth"]
)
def test_limits(text):
    with pytest.raises(LimitError, match=r"^a\.tex"):
        read_notes(text, "tex", "a.tex")


FRAGMENTS = r"""$ $$ \[ \] \( \) { } [ ] & \\ \ % # #1 = + - x 式 > ` ``` ::: {#thm-a} <!-- --> | \def\a \a \let \newcommand
\begin \end \begin{align} \end{align} \begin{cases} \end{cases} \begin{proof} \end{proof} \section \input \label{a}
\intertext \boxed \left\{ \right. \quad \overset \ensuremath {checked} math --- ~""".split()


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*FRAGMENTS, " ", "\n", "\n", "\n\n"]), max_size=14).map("".join))
def test_every_item_starts_in_its_source(text):
    for kind in ("tex", "md"):
        try:
            items = read_notes(text, kind)
        except InputError:
            continue
        for item in items:
            assert item.source.split("\n")[0] == text.split("\n")[item.line - 1]
            assert item.column <= len(item.source.split("\n")[0]) + 1


@pytest.mark.parametrize(
    ("name", "text"), [("a.qmd", "$$\\a$$"), ("a.tex", "%!TEX root = main.tex\n$$\\a$$")], ids=["quarto", "chapter"]
)
def test_chapter_has_the_macros_of_its_project(tmp_path, name, text):
    (tmp_path / "_quarto.yml").write_text("format:\n  pdf:\n    include-in-header: main.tex\n")
    (tmp_path / "main.tex").write_text(r"\def\a{x} \begin{document} \end{document}")
    assert list_rows(text, "tex" if name == "a.tex" else "md", tmp_path / name) == ["x"]
