"""The properties of each output format, other than its layout template."""

import os
import shutil
from collections.abc import Callable
from copy import replace
from pathlib import Path
from typing import TextIO

from msgspec import Struct

from lsqwork.errors import InputError
from lsqwork.notation.dialects import LATEX, PLAIN, TYPST, UNICODE, Dialect
from lsqwork.report import escapes


class Format(Struct, frozen=True):
    name: str
    layout: str  # its file in templates/layout
    escape: Callable[[str], str]
    dialect: Dialect
    width: float  # of a line: in ems, or in columns where the dialect is not stacked
    figure_suffix: str = ""  # the file type of figures; empty if the format has none
    embeds_figures: bool = False
    pads_math: bool = False  # whether math needs a space next to any Japanese character
    has_tab_stops: bool = True  # whether a long line may extend into the column of reasons
    max_segment_width: float | None = None  # between soft breaks, if the browser wraps the lines
    fragment_width: float | None = None  # of a line in a fragment, whose host may be a slide or one of two columns


def _extend_dialect(dialect: Dialect, forms: dict[str, str], label: Callable[[str], str] | None = None) -> Dialect:
    return replace(dialect, forms={**dialect.forms, **forms}, format_label=label or dialect.format_label)


# Forms for page layout. A `breakable-` form does not stretch, so a line can break inside it.
_LATEX = _extend_dialect(
    LATEX,
    {
        "⇔": r"\Leftrightarrow",
        "⇒": r"\Rightarrow",
        "breakable-tall-brackets": r"\Bigl(#1\Bigr)",
        "system": r"\left\{\begin{aligned} &#1 \end{aligned}\right.",
        "next-equation": r" \\ &",
        "unary": "{-}",
        "thin": r"\,",
        "downwards": r"\vdots",
        "space": r"\quad",
        "indent": r"\quad{}",
        "blank": r"\boxed{\phantom{\dfrac{X}{X}}\hspace{#1em}}",
    },
    lambda text: rf"\text{{{escapes.escape_latex(text)}}}",
)
_TYPST = _extend_dialect(
    TYPST,
    {
        "breakable-tall-brackets": r"tall(\() #1 tall(\))",
        "breakable-norm": 'class("opening", ‖)#1 class("closing", ‖)',
        "breakable-abs": 'class("opening", |)#1 class("closing", |)',
        "system": "cases(gap: #(0.6em), display(#1))",
        "next-equation": "), display(",
        "unary": 'class("unary", -)',
        "thin": " thin ",
        "space": "quad",
        "indent": 'quad "" ',
        "blank": "blank(##1)",
    },
)
# GitHub refuses \phantom.
_WEB = _extend_dialect(
    _LATEX,
    {"highlight": r"{\color{teal}{\underline{#1}}}", "blank": r"\underline{\hspace{#1em}}"},
    escapes.format_web_label,
)
# LibreOffice reads only a subset of Word's equations: no alignment marks, frames or unpaired brackets.
_WORD = _extend_dialect(
    _WEB,
    {
        "highlight": r"\underline{#1}",
        "blank": r"\text{\_\_\_\_\_\_\_\_}",
        "brackets": r"\left(#1\right)",
        "norm": r"\left\lVert #1\right\rVert",
        "abs": r"\left\lvert #1\right\rvert",
        "breakable-brackets": r"\text{(}#1\text{)}",
        "breakable-tall-brackets": r"\text{(}#1\text{)}",
        "breakable-norm": r"\text{‖}#1\text{‖}",
        "breakable-abs": r"\text{|}#1\text{|}",
        "system": r"\left\{\begin{array}{l} #1 \end{array}\right.",
        "next-equation": r" \\ ",
        "unary": "-",
        "indent": r"\text{~~~}",
        "bar": r"\overline{#1}",
        "operand": "{#1}",
        "breakable-operand": "\\text{\u2009}#1",
    },
)
LABEL_DELIMITER = "\ue020"
# The MathML converter has no escapes or classes, so labels are hex-encoded and a colour marks a highlight.
_MATHML = _extend_dialect(
    _LATEX,
    {"highlight": r"\textcolor{teal}{#1}"},
    lambda text: rf"\text{{{LABEL_DELIMITER}{text.encode().hex()}{LABEL_DELIMITER}}}",
)

_TEXT = Format("text", "text.txt", str, UNICODE, 80)
_MARKDOWN = Format(
    "markdown", "markdown.md", escapes.escape_markdown, _WEB, 44, "png", pads_math=True, has_tab_stops=False
)
_HTML = Format("html", "html.html", escapes.escape_html, _MATHML, 43, "svg", embeds_figures=True, max_segment_width=13)
_TEXT_WIDTH = 41.2  # 160 mm at 11 pt, and a slide in the same proportion

FORMATS = {
    format.name: format
    for format in (
        _TEXT,
        replace(_TEXT, name="plain", dialect=PLAIN),
        replace(_TEXT, name="terminal", width=min(max(shutil.get_terminal_size().columns, 50), 110)),
        replace(_MARKDOWN, fragment_width=32),  # Quarto's PDF
        replace(_MARKDOWN, name="github"),
        replace(_MARKDOWN, name="jupyter", embeds_figures=True),
        replace(_MARKDOWN, name="docx", dialect=_WORD, width=34, embeds_figures=True),
        Format("latex", "latex.tex", escapes.escape_latex, _LATEX, _TEXT_WIDTH, "pdf", fragment_width=28),
        Format("typst", "typst.typ", escapes.escape_typst, _TYPST, _TEXT_WIDTH, "svg", fragment_width=28),
        Format("pdf", "typst.typ", escapes.escape_typst, _TYPST, _TEXT_WIDTH, "svg"),
        _HTML,
        replace(_HTML, name="light-html"),  # embeds no Japanese font, since subsetting it takes 0.1 s
        Format("moodle", "moodle.xml", escapes.escape_moodle, _WEB, 60),
    )
}
BINARY_FORMATS = ("pdf", "docx")
SUFFIXES = {
    ".txt": "text",
    ".md": "markdown",
    ".tex": "latex",
    ".typ": "typst",
    ".html": "html",
    ".json": "json",
    ".pdf": "pdf",
    ".docx": "docx",
}


def get_suffix(format: str) -> str:
    """Return the file suffix of `format`. Raises InputError if it has none."""
    suffixes = {name: suffix for suffix, name in SUFFIXES.items()} | {"github": ".md"}
    if format not in suffixes:
        raise InputError("report.error.choice", name="format", value=format, known=list(suffixes))
    return suffixes[format]


def infer_format(path: Path, format: str | None = None) -> str:
    """Return `format`, or else the format that the suffix of `path` implies. Raises InputError if there is none."""
    if format is None and path.suffix.lower() not in SUFFIXES:
        raise InputError("report.error.suffix", path=str(path), known=list(SUFFIXES))
    return format or SUFFIXES[path.suffix.lower()]


def select_text_format(stream: TextIO) -> str:
    """Return the text format for `stream`: colour and width for a terminal, ASCII math if it is not Unicode."""
    if not (stream.encoding or "utf").lower().startswith("utf"):
        return "plain"
    return "terminal" if stream.isatty() and not os.environ.get("NO_COLOR") else "text"
