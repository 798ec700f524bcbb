"""Opens reports in users' own tools: a fragment in four LaTeX hosts, and a Word file in LibreOffice."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest
import typst
from pypdf import PdfReader

import lsqwork

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
HOSTS = {
    "article": ("pdflatex", "{article}", "%s"),
    "two-columns": ("pdflatex", "[twocolumn]{article}", "%s"),
    "beamer": ("pdflatex", "{beamer}", r"\begin{frame}[allowframebreaks]%s\end{frame}"),
    "jsarticle": ("uplatex", "[uplatex,dvipdfmx]{jsarticle}", "%s"),
}


@cache
def build_lecture(lang):
    return lsqwork.build_handout(EXAMPLES / f"lecture.{lang}.md")


def run_program(directory, program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    process = subprocess.run([program, *arguments], cwd=directory, capture_output=True, check=False)
    assert process.returncode == 0, process.stdout[-2000:]


@pytest.mark.parametrize("host", HOSTS)
def test_fragment_fits_its_host_and_continues_its_numbers(tmp_path, host):
    engine, document_class, wrapper = HOSTS[host]
    build_lecture("ja" if host == "jsarticle" else "en").save(tmp_path / "part.tex", fragment=True)
    body = wrapper % r"\setcounter{equation}{70}\input{part}"
    (tmp_path / "host.tex").write_text(
        rf"\documentclass{document_class}\usepackage{{amsmath,amssymb,booktabs,graphicx,color}}"
        rf"\begin{{document}}\section{{Host}}{body}\end{{document}}"
    )
    for _ in range(2):
        run_program(tmp_path, engine, "-interaction=nonstopmode", "host.tex")
    log = (tmp_path / "host.log").read_text("utf-8", "replace")
    assert [line for line in log.splitlines() if line.startswith((r"Overfull \hbox", "LaTeX Warning: Ref"))] == []
    if engine == "uplatex":
        run_program(tmp_path, "dvipdfmx", "host.dvi")
    assert ":equation-1}{{71}" in (tmp_path / "host.aux").read_text("utf-8")


def extract_text(path):
    return "".join(page.extract_text() for page in PdfReader(path).pages)


def test_typst_fragment_continues_the_numbers_and_headings_of_its_host(tmp_path):
    (tmp_path / "a.md").write_text("## Part\n\n$$a = b$$ {#eq-a}\n\nSee @eq-a.\n")
    lsqwork.build_handout(tmp_path / "a.md").save(tmp_path / "part.typ", fragment=True)
    (tmp_path / "host.typ").write_text(
        '#set math.equation(numbering: "(1)")\n#set heading(numbering: "1.1")\n'
        '= Host\n$ x $\n#include "part.typ"\n$ y $\n'
    )
    typst.compile(tmp_path / "host.typ", tmp_path / "host.pdf")
    text = extract_text(tmp_path / "host.pdf")
    assert all(expected in text for expected in ("1.1 Part", "See (2)", "(3)"))


AUTHORED_FORMULAS = r"""
::: {#thm-a}
$|x|$, $p(t|x)$, $\color{#336699}{x}$, $\in S$, $\underbrace{a + b}_{= c}$, $\mathbf{w}^\top$,
$\cfrac{1}{S_{\rm reg}}$, $\argmin_w$, $\begin{cases} 1 & x > 0 \\ 0 \\ \end{cases}$

\begin{align*} a &= 1 & b &= 2 \\ &\le c + \\ &\quad + d && \text{chain rule} \end{align*}
\begin{align} x &= 0 \label{a} \\ &= y \label{b} \end{align}
$$\left\{ \begin{aligned} a &= 1 \\ b &= -2 \end{aligned} \right.$$
:::
"""


def test_libreoffice_reads_every_equation(tmp_path):
    (tmp_path / "b.md").write_text(AUTHORED_FORMULAS)
    build_lecture("en").save(tmp_path / "a.docx")
    lsqwork.build_handout(tmp_path / "b.md").save(tmp_path / "b.docx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    run_program(tmp_path, "soffice", profile, "--headless", "--convert-to", "pdf", "a.docx", "b.docx")
    for text in map(extract_text, (tmp_path / "a.pdf", tmp_path / "b.pdf")):
        assert "chain rule" in text
        assert not set("¿❑&∧∨\\") & set(text)
