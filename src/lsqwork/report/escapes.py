"""Escapes text so that it remains literal in each format."""

import re
import unicodedata

from lsqwork.notation.token_tables import GREEK

_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\uf8ff\ufeff\ufffe\uffff]")
JAPANESE = "\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"


def replace_unprintable(text: str) -> str:
    """Replace control characters, which terminals interpret, and private-use ones, which layouts use, by spaces."""
    return _UNPRINTABLE.sub(" ", text)


def escape_html(text: str) -> str:
    return text.translate({ord(c): f"&#{ord(c)};" for c in "&<>\"'"})


def escape_moodle(text: str) -> str:
    """Escape HTML and braces, which would start an answer field or a filter."""
    return escape_html(text).translate({ord(c): f"&#{ord(c)};" for c in "{}"})


def escape_typst(text: str) -> str:
    """Escape every markup character, and any prefix that would start a list."""
    return re.sub(r"""[\\#$*_`<>@\[\]~=+/:;"-]|\.(?=\.)|(?<=\d)\.(?= |$)|^[.(]""", r"\\\g<0>", text)


def quote_typst_string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def escape_markdown(text: str) -> str:
    """Escape Markdown. Square brackets become entities, because MathJax reads `\\[` as math."""
    text = re.sub(r"[\\`*_{}#|~^@$&<>]|^[-+=:]|:(?=\w+:|//)|(?<=www)\.|(?<=-)-", r"\\\g<0>", text)
    text = re.sub(r"^(\s*\(?\w+)([.)])(?= |$)", r"\1\\\2", text)
    return text.replace("[", "&#91;").replace("]", "&#93;")


_TEX_SIGNS = r"""
    − -  × \times  ≈ \approx  ≠ \ne  ≤ \le  ≥ \ge  ⇔ \Leftrightarrow  ⇒ \Rightarrow  → \to  ∂ \partial
    ‖ \Vert  ∥ \Vert  √ \surd  ∑ \Sigma  ∞ \infty  ∈ \in  ⟂ \perp  ⊥ \perp  ⊤ \top  ∴ \therefore  ′ '  ℓ \ell
    ≒ \fallingdotseq  ∇ \nabla  ⋅ \cdot  ⋯ \cdots  ⋮ \vdots  ⟨ \langle  ⟩ \rangle  ✓ \checkmark
"""
_TEX_COMMANDS = dict(re.findall(r"(\S) (\S+)", _TEX_SIGNS)) | {c: f"\\{name}" for name, c in GREEK.items()}
_TEX_ACCENTS = {"\u0302": r"\hat", "\u0304": r"\bar", "\u0305": r"\bar", "\u0303": r"\tilde"}
_TEX_TEXT = {c: f"\\{c}" for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    '"': r"\textquotedbl{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\u200b": r"\allowbreak{}",
}
_LONG_WORD = re.compile("[!-~]{32,}")  # such as a URL, which may then break anywhere
_TEX_SCRIPTS = {"<sub>": r"\textsubscript", "<super>": r"\textsuperscript"}


def escape_latex(text: str) -> str:
    """Escape LaTeX. Greek letters, symbols and scripts become commands, which pdfLaTeX can typeset."""
    text = _LONG_WORD.sub(lambda word: "\u200b".join(word[0]), text)
    segments = re.findall(r".[\u0302-\u0305]?", unicodedata.normalize("NFC", text), re.DOTALL)
    return re.sub(r"([-,'<>])(?=\1)", r"\1\\kern0pt{}", "".join(map(_escape_latex_character, segments)))


def _escape_latex_character(character: str) -> str:
    if len(character) > 1:
        return rf"\ensuremath{{{_TEX_ACCENTS[character[1]]}{{\text{{{_escape_latex_character(character[0])}}}}}}}"
    if character in _TEX_COMMANDS:
        return rf"\ensuremath{{{_TEX_COMMANDS[character]}}}"
    if script := _TEX_SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0]):
        return f"{script}{{{escape_latex(unicodedata.normalize('NFKC', character))}}}"
    return _TEX_TEXT.get(character, character)


def replace_unicode_math(formula: str) -> str:
    """Replace the Unicode symbols and Greek letters in a LaTeX formula by commands."""
    return "".join(f"\\ensuremath{{{_TEX_COMMANDS[c]}}}" if c in _TEX_COMMANDS else c for c in formula)


def needs_luatex(source: str) -> bool:
    return bool(re.search("[^\0-\u017f–—‘’“”†•…€]", source))


_WEB_SIGNS = {c: f"\\{c}" for c in "#$%&_{}"} | {
    "\\": r"\backslash ",
    "^": r"\hat{\ }",
    "~": r"{\sim}",
    "`": r"\grave{\ }",
    "<": r"{\lt}",
    ">": r"{\gt}",
    "|": r"\vert ",
}


def format_web_label(text: str) -> str:
    """Format text in a formula. Special characters stay outside `\\text`, where MathJax and KaTeX disagree."""
    signs = re.escape("".join(_WEB_SIGNS))
    segments = re.findall(f"[{signs}]|[^{signs}]+", text)
    escaped = "".join(_WEB_SIGNS.get(segment) or rf"\text{{{segment}}}" for segment in segments)
    return escaped if len(segments) == 1 and text not in _WEB_SIGNS else f"{{{escaped}}}"
