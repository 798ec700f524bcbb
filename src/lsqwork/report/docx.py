"""Converts Markdown to a Word file with native equations, using pandoc."""

import os
import re
import subprocess
import unicodedata
from contextlib import suppress
from io import BytesIO
from zipfile import ZipFile

lazy import pypandoc

from lsqwork.errors import InputError
from lsqwork.markup.cells import split_cells
from lsqwork.markup.displays import CONTENT, GROUP

# With --sandbox, pandoc reads no file or URL that the source names. Figures arrive as data URIs.
_ARGUMENTS = "--sandbox --from=markdown-smart-raw_html-raw_tex --to=docx --shift-heading-level-by=-1 -o -".split()

_MATH_RUN = r"<m:r>(?:<m:rPr>(?P<style>(?:<m:\w+[^<>]*/>)*)</m:rPr>)?<m:t>(?P<text>[^<]*)</m:t></m:r>"
_TEXT_RUN = "<m:r><m:rPr><m:nor /></m:rPr><m:t>{}</m:t></m:r>"
_EMPTY_OPERAND = _TEXT_RUN.format("\u200b")
_OPERATOR = "(?:[-=+±∓×÷·,*/†\u2190-\u21ff∈-∍−∖-∙∝∣-∪∼-⊣⊥-⋭⟵-⟺]|&[lg]t;)+"
_OPERATOR_RUN = f"<m:r>(?:<m:rPr><m:sty [^<>]*/></m:rPr>)?<m:t>{_OPERATOR}</m:t></m:r>"
_CONTAINER = "m:(?:oMath|e|num|den|sub|sup|lim)"
_EMPTY_CELL = "<w:tc><w:tcPr /><w:p><w:pPr>(?:<w:[^<>]*/>)*</w:pPr></w:p></w:tc>"
_FRAME = "".join(f'<w:{side} w:val="single" w:sz="6" />' for side in ("top", "left", "bottom", "right"))
_XML_REPLACEMENTS = {
    # LibreOffice converts each equation to its own language, in which an operator that lacks an operand is an error.
    f"(<{_CONTAINER}>|{_OPERATOR_RUN})(?={_OPERATOR_RUN})": rf"\1{_EMPTY_OPERAND}",
    f"({_OPERATOR_RUN})(?=</{_CONTAINER}>)": rf"\1{_EMPTY_OPERAND}",
    r"<m:e\s*/>": f"<m:e>{_EMPTY_OPERAND}</m:e>",
    '<m:jc m:val="center" />': '<m:jc m:val="left" />',
    # The layout marks the table of a result with an invisible separator.
    "(?s)(<w:tblLayout(?:(?!</?w:tbl>).)*?)\u2063": rf"<w:tblBorders>{_FRAME}</w:tblBorders>\1",
    # A formula without a reason or number takes their cells too, since LibreOffice clips it to its own.
    f"(?s)<w:tcPr />((?:(?!</w:tc>).)*</m:oMathPara></w:p></w:tc>)(?:{_EMPTY_CELL}){{2}}(?=</w:tr>)": (
        r'<w:tcPr><w:gridSpan w:val="3" /></w:tcPr>\1'
    ),
    "<w:tcPr />": '<w:tcPr><w:vAlign w:val="center" /></w:tcPr>',
    # A paragraph stays on the page of the table that it introduces.
    r"(?s)(<w:pStyle [^<>]*/>)(?=(?:(?!</w:p>).)*</w:p>\s*<w:tbl>)": r"\1<w:keepNext />",
}
_LETTER_STYLES = {'"b"': "BOLD", '"bi"': "BOLD ITALIC", '"script"': "SCRIPT", '"double-struck"': "DOUBLE-STRUCK"}
_LATEX_REPLACEMENTS = {
    r"\\(?:text)?color(?:\[\w+\])?\{[^{}]*\}": "",  # Word's equations have no colour
    # pandoc lacks these commands.
    r"\\cfrac\b": r"\\frac",
    r"\\arg(min|max)(?![A-Za-z])": r"\\mathrm{arg\1}",
    r"\\([NRZ])(?![A-Za-z])": r"\\mathbb{\1}",
    rf"\\(rm|bf|it|sf|cal)\b({CONTENT})": r"\\math\1{\2}",
    rf"\\vphantom{GROUP}": "",
    # LibreOffice misreads these.
    r"\\bar(?![A-Za-z])": r"\\overline",
    r"\\boxed\b": r"\\underline",
    r"\\quad\b": r"\\text{~~~}",
    r"\\qquad\b": r"\\text{~~~~~~}",
    rf"\\(under|over)brace({GROUP})\s*[_^]\s*({GROUP}|\\?\w+)": r"\\\1set{\3}{\\\1line\2}",
    r"\\(begin|end)\{(?:aligned|split)\}": r"\\\1{matrix}",
}
_INNERMOST_MATRIX = re.compile(r"(\\begin\{(?:\w?matrix|cases)\})((?:(?!\\begin).)*?)(?=\\end)")


def convert_to_docx(source: str) -> bytes:
    """Return the Word file for the Markdown `source`. Raises InputError if the `word` extra is not installed."""
    try:
        pandoc = pypandoc.get_pandoc_path()
    except ImportError, OSError:
        raise InputError("report.error.no-word") from None
    environment = os.environ | {"SOURCE_DATE_EPOCH": "315532800"}  # a fixed date makes the output reproducible
    content = subprocess.check_output([pandoc, *_ARGUMENTS], input=source.encode(), env=environment)
    with ZipFile(BytesIO(content)) as original, ZipFile(output := BytesIO(), "w") as archive:
        for member in original.infolist():
            data = original.read(member)
            archive.writestr(member, _adapt_xml(data.decode()) if member.filename == "word/document.xml" else data)
    return output.getvalue()


def _adapt_xml(xml: str) -> str:
    xml = re.sub(_MATH_RUN, _adapt_run, xml)
    for pattern, replacement in _XML_REPLACEMENTS.items():
        xml = re.sub(pattern, replacement, xml)
    return xml


def _adapt_run(run: re.Match[str]) -> str:
    """Make text of the characters that LibreOffice reads as logical operators, and spell the styles that it ignores."""
    text, run_style = run["text"], run["style"] or ""
    is_upright_name = run_style == '<m:sty m:val="p" />' and text.isascii() and text.isalpha()
    if is_upright_name or text in ("", "\u200b", "|", "&amp;", "⊤", "{", "}"):
        return _TEXT_RUN.format(text or "\u200b")
    for value, style in _LETTER_STYLES.items():
        if value in run_style:
            return _TEXT_RUN.format("".join(_style_letter(letter, style) for letter in text))
    return run[0]


def _style_letter(letter: str, style: str) -> str:
    name = re.sub("LATIN |GREEK |LETTER |LUNATE ", "", unicodedata.name(letter, ""))
    for styled_name in (f"MATHEMATICAL {style} {name}", f"{style} {name}"):
        with suppress(KeyError):
            return unicodedata.lookup(styled_name)
    return letter


def adapt_latex_to_word(source: str) -> str:
    """Rewrite a user's formula without alignment marks, and with each pair of brackets as one object.

    Otherwise the base of a power, or the operand of a Σ, would be a single bracket.
    """
    for pattern, replacement in _LATEX_REPLACEMENTS.items():
        source = re.sub(pattern, replacement, source)
    source = _INNERMOST_MATRIX.sub(lambda matrix: matrix[1] + _pad_rows(matrix[2]), source)
    tokens = re.findall(
        r"\\text\{[^{}]*\}|\\(?:left|right|[bB]igg?[lr]?)\s*[][()]|\\sqrt\[\w*\]|\\[A-Za-z]+|\\?.", source
    )
    open_indices: list[list[int]] = [[]]  # of the unmatched brackets in each enclosing group
    for index, token in enumerate(tokens):
        if token in ("{", r"\begin"):
            open_indices.append([])
        elif token in ("}", r"\end") and open_indices[1:]:
            open_indices.pop()
        elif token in ("&", r"\\"):
            open_indices[-1].clear()
        elif token in ("(", "["):
            open_indices[-1].append(index)
        elif token in (")", "]") and open_indices[-1]:
            start = open_indices[-1].pop()
            tokens[start], tokens[index] = rf"\left{tokens[start]}", rf"\right{token}"
    return "".join(tokens)


def _pad_rows(body: str) -> str:
    """Drop the empty rows of a matrix and pad the short ones, since LibreOffice needs rows of equal length."""
    rows = [row for row in split_cells(body) if "".join(row).strip()]
    column_count = max(map(len, rows), default=0)
    return r" \\ ".join("&".join(row) + " & {}" * (column_count - len(row)) for row in rows)
