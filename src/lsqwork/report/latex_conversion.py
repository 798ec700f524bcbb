"""Converts a user's LaTeX for each format. Typst and plain text are generated from its MathML."""

import re
from collections.abc import Sequence
from copy import replace
from functools import reduce
from html.entities import html5
from itertools import accumulate, islice
from xml.etree.ElementTree import Element, fromstring

from math_core import LatexError

from lsqwork import limits
from lsqwork.document import RawLatex, Tex
from lsqwork.errors import InputError, LimitError
from lsqwork.markup.displays import BLANK, CONTENT, REFERENCE
from lsqwork.notation.dialects import UNICODE
from lsqwork.report.docx import adapt_latex_to_word
from lsqwork.report.escapes import quote_typst_string, replace_unicode_math, replace_unprintable
from lsqwork.report.formats import FORMATS, Format
from lsqwork.report.mathml import CONVERTER
from lsqwork.report.width_estimation import estimate_latex_width

# Commands that some Markdown renderers reject or misread, and portable equivalents.
_MARKDOWN_ALIASES = {r"\operatorname*": r"\mathrm", r"\operatorname": r"\mathrm", r"\|": r"\Vert "}
_OUTSIDE_TEXT = {"<": r"\lt ", ">": r"\gt "}


# Commands that only some engines have, and their equivalents in both LaTeX and the MathML converter
_PORTABLE_FORMS = {
    r"\\(?:[mh]box|textnormal)\b": r"\\text",
    r"\\(?:mathds|mathbbm)\b": r"\\mathbb",
    r"\\(?:pmb|bm)\b": r"\\boldsymbol",
    r"\\(?:hdots|dots[cio])\b": r"\\dots",
    r"\\dots[bm]\b": r"\\cdots",
    r"\\cr\b": r"\\\\",
    r"(?<=[_^])(\\(?:bf|rm|it|cal)\s*\{[^{}]*\})": r"{\1}",
    r"\\hspace\*": r"\\hspace",
    r"\\(?:small|scriptsize|footnotesize|[lL]arge|hfill|relax|protect|ensuremath|smash|mathclap)\b": "",
    r"\\text\{\s*\\boldmath\s*\$([^$]*)\$\s*\}": r"\\boldsymbol{\1}",
    r"\\textcolor\s*(\[\w+\]\{[^{}]*\})\s*\{": r"{\\color\1 ",
}
_HEX_COLOUR = re.compile(r"\\(text)?color\s*\{#+([0-9A-Fa-f]{6}|[0-9A-Fa-f]{3})\}(?(1)\s*\{)")
# Commands that read or write files, run code, or could spell a command that does
_UNSAFE_NAME = re.compile(
    r"(?i).*(?:@|input|include|import|open|read|write|file|lua|shell|exec|python|special|csname|catcode|scantokens"
    r"|makeat|expl(?:syntax|package|class)|usename|usepackage|requirepackage|primitive|ercase|gnuplot|minted).*"
    r"|pdf.*|cs.*|.*def|(?:future)?let|.*new(?:command|environment)|.*document(?:command)?|font"
)


def convert_latex(formula: Tex, format: Format, references: Sequence[str] = (), has_blanks: bool = False) -> str:
    """Return `formula` in the math syntax of `format`, with `references` in place of its `\\eqref`s.

    Raises InputError, with its line, if it is unsupported. LaTeX output keeps unknown commands that are safe.
    """
    source = " ".join(replace_unprintable(re.sub(r"(\\.)|%.*", r"\1", formula.source)).split())
    source = _make_portable(_fill_placeholders(source, references, has_blanks, format), format)
    try:
        if "^^" in source:  # TeX's character escape can spell any command
            raise InputError("report.error.tex-part", name="^^")
        _check_nesting(source, r"\{", r"\}", limits.NESTING)
        markup = CONVERTER.convert_with_local_state(source, displaystyle=False)
        _check_nesting(markup, r"<\w[^>]*(?<!/)>", "</", 3 * limits.NESTING)  # a level is up to three tags
        tree = fromstring(re.sub(r"&(?!amp|lt|gt|quot)(\w+;)", lambda entity: html5[entity[1]], markup))
        if format.layout == "typst.typ":
            return _convert_to_typst(tree)
    except LatexError as error:
        if format.name == "latex" and re.search("Unknown|non-special|not implemented", str(error)):
            return replace_unicode_math(check_raw_latex(RawLatex(source, formula.file, formula.line or 1)))
        cause = re.sub(r"^[\d:., ]+", "", str(error))
        raise InputError("report.error.tex", cause=cause).with_location(file=formula.file, line=formula.line) from None
    except InputError as error:
        raise error.with_location(file=formula.file, line=formula.line) from None
    if format.name == "docx":
        source = adapt_latex_to_word(source)
    if format.layout == "markdown.md":
        source = re.sub(r"\\color\[HTML\]\{(\w+)\}", lambda colour: _format_web_colour(colour[1], format), source)
        replacements = _MARKDOWN_ALIASES | _OUTSIDE_TEXT
        tokens = r"\\text\{[^{}]*\}|\\operatorname\*|\\[A-Za-z]+|\\.|[<>]"
        return re.sub(tokens, lambda token: replacements.get(token[0], token[0]), source)
    if format.name == "latex":
        return replace_unicode_math(source)
    return source if format.dialect.is_2d_layout else " ".join(_convert_to_text(tree).split()).replace("\0", "  ")


def split_formula(formula: Tex, sources: Sequence[str]) -> list[Tex]:
    """Return a formula for each of `sources`, the consecutive parts of `formula`, with its own references."""
    references = iter(formula.references)
    return [
        replace(formula, source=source, references=tuple(islice(references, len(REFERENCE.findall(source)))))
        for source in sources
    ]


def check_raw_latex(raw: RawLatex) -> str:
    """Return the source of `raw`. Raises InputError if it has a command that could access a file or run code."""
    for match in re.finditer(r"\^\^|\\(?:begin|end)\b\s*(?:\{([^{}]*)\})?|\\([A-Za-z@]+)|\\.", raw.source):
        name = match[1] or match[2]
        is_computed = match[0].startswith((r"\begin", r"\end")) and not re.fullmatch(r"\w+\*?", name or "")
        if match[0] == "^^" or is_computed or (name and _UNSAFE_NAME.fullmatch(name)):
            raise InputError("handout.unsafe-latex", name=match[0]).with_location(file=raw.file, line=raw.line)
    return raw.source


def _fill_placeholders(source: str, references: Sequence[str], has_blanks: bool, format: Format) -> str:
    def format_blank(match: re.Match[str]) -> str:
        if not has_blanks:
            return match[1] if source[: match.start()].rstrip()[-1:] not in ("^", "_", "}") else f"{{{match[1]}}}"
        ems = min(20, round(1.3 * estimate_latex_width(match[1])) + 2)
        if not format.dialect.is_2d_layout:
            return rf"\text{{{r'\_' * 2 * ems}}}"
        dialect = FORMATS["latex"].dialect if format.layout == "typst.typ" else format.dialect
        return f"{{{dialect.forms['blank'].replace('#1', str(ems))}}}"

    texts = iter(references)
    source = REFERENCE.sub(lambda match: rf"\text{{{re.sub(r'[\\{}$&#%^_~]', '', next(texts, '(*)'))}}}", source)
    return BLANK.sub(lambda match: f" {format_blank(match)} ", source)


def _make_portable(source: str, format: Format) -> str:
    def format_colour(match: re.Match[str]) -> str:
        digits = match[2] if len(match[2]) == 6 else "".join(digit * 2 for digit in match[2])
        colour = f"[HTML]{{{digits}}}"
        if format.name == "latex":  # a fragment's host may have the package color, which lacks the model HTML
            colour = f"[rgb]{{{','.join(f'{channel / 255:.3f}' for channel in bytes.fromhex(digits))}}}"
        return rf"{'{' if match[1] else ''}\color{colour}"

    for pattern, replacement in _PORTABLE_FORMS.items():
        source = re.sub(rf"(?<!(?<!\\)\\){pattern}", replacement, source)
    source = re.sub(
        rf"\\text\{{(?=[^{{}}$]*\$)({CONTENT})\}}",  # the converter has no mathematics inside text
        lambda text: (
            "{" + re.sub(r"\$([^$]*)\$|([^$]+)", lambda part: part[1] or rf"\text{{{part[2]}}}", text[1]) + "}"
            if r"\$" not in text[1]
            else text[0]
        ),
        source,
    )
    if format.name != "latex":  # only xcolor mixes colours
        source = re.sub(r"(?<=color\{)([A-Za-z]+)![\w!]+", r"\1", source)
    source = re.sub(r"(?<=\\begin\{array\}\{)\*\{(\d\d?)\}\{([lcr])\}", lambda spec: int(spec[1]) * spec[2], source)
    return _HEX_COLOUR.sub(format_colour, source)


def _format_web_colour(digits: str, format: Format) -> str:
    """MathJax accepts both forms. KaTeX needs the second, and TeX, to which Quarto passes a fragment, the first."""
    if format.width == format.fragment_width:
        return rf"\color[RGB]{{{','.join(map(str, bytes.fromhex(digits)))}}}"
    return rf"\color{{#{digits}}}"


def _check_nesting(text: str, opener: str, closer: str, max_depth: int) -> None:
    steps = (1 if is_opener else -1 for is_opener in re.findall(f"({opener})|{closer}", text))
    if max(accumulate(steps), default=0) > max_depth:
        raise LimitError("maths.too-deep", limit=limits.NESTING)


_TYPST = {
    "msub": "attach({0}, br: {1})",
    "msup": "attach({0}, tr: {1})",
    "msubsup": "attach({0}, br: {1}, tr: {2})",
    "munder": "attach({0}, b: {1})",
    "mover": "attach({0}, t: {1})",
    "munderover": "attach({0}, b: {1}, t: {2})",
    "mfrac": "frac({0}, {1})",
    "mroot": "root({1}, {0})",
}
_TYPST_WRAPPERS = {
    "msqrt": "sqrt({})",
    "mphantom": "#hide[${}$];",
    "box": "framed({})",
    "updiagonalstrike": "cancel({})",
}
_TYPST_FONTS = {"b": "bold({})", "code": "mono({})"}
_ACCENTS = dict(zip("¯ˆ^˜~˙¨→ˇ˘´`", "\u0304\u0302\u0302\u0303\u0303\u0307\u0308\u20d7\u030c\u0306\u0301\u0300"))
_SPANNING = {"\u0332": "line", "⏞": "brace", "⏟": "brace"}
_INVISIBLE = "\u2061\u2062\u2063"


def _convert_to_typst(node: Element) -> str:
    tag, text, style = node.get("notation", node.tag), node.text or "", node.get("style", "")
    if tag == "mtable":
        return _convert_table_to_typst(node)
    if tag == "mtext" and len(node):  # HTML elements give its font
        content = f"upright({quote_typst_string(''.join(node.itertext()))})"
        return reduce(lambda inner, font: _TYPST_FONTS.get(font.tag, "{}").format(inner), node.iter(), content)
    parts = [_convert_to_typst(child) or '""' for child in node]
    content = " ".join(part for part in parts if part != '""')
    if colour := re.search(r"color:(#\w+)", style):
        content = f'#text(fill: rgb("{colour[1]}"))[${content}$];'
    match tag:
        case "mo" if text == "\u2061":  # sin x has a thin space, and sin(x) needs 0em to suppress a word space
            return f"#h({node.get('lspace', '0em')});"
        case "mi" | "mo" | "mn" if len(text) == 1:
            sign = "" if text in _INVISIBLE else _escape_symbol(text)
            if text in "|‖" and not _is_stretchy(node):  # Typst would space a lone bar as a relation
                sign = f'class("normal", {sign})'
            if size := node.get("minsize"):
                return f"stretch({sign}, size: #{size})"
            return f"upright({sign})" if node.get("mathvariant") == "normal" else sign
        case "mo":
            return f"op({quote_typst_string(text)}, limits: #true)" if text else ""
        case "mi" | "mn" | "mtext":
            return f"upright({quote_typst_string(text)})"
        case "mspace":
            length = re.search(r"-?[\d.]+(?:em|pt)", node.get("width", style))
            return f"#h({length[0]});" if length else ""
        case "mover" | "munder" if (accent := node[1].text) in _SPANNING:
            return f"{tag[1:]}{_SPANNING[accent or '']}({parts[0]})"
        case "mover" if node.get("accent") and (accent := node[1].text):
            return f"accent({parts[0]}, {quote_typst_string(_ACCENTS.get(accent, accent))})"
        case "munder" | "mover" | "munderover" if node[0].tag != "mo" or node[0].text in ("=", "≤", "≥", "≈"):
            return _TYPST[tag].format(f"limits({parts[0]})", *parts[1:])
        case "mfrac" if node.get("linethickness") == "0":
            return f"mat(delim: #none, {parts[0]}; {parts[1]})"
        case "mrow" if len(node) > 1 and all(_is_stretchy(node[index]) for index in (0, -1)):
            return f"lr({content})"
        case "math" | "mrow" | "mstyle" | "mpadded" | "mtd":
            return f"display({content})" if node.get("displaystyle") == "true" and content else content
        case _ if tag in _TYPST:
            return _TYPST[tag].format(*parts)
        case _ if tag in _TYPST_WRAPPERS:
            return _TYPST_WRAPPERS[tag].format(content or '""')
    raise InputError("report.error.tex-part", name=tag)


def _escape_symbol(character: str) -> str:
    return character if character.isalnum() else f"\\u{{{ord(character):x}}}"


def _is_stretchy(node: Element) -> bool:
    fence = node.tag == "mo" and (node.text or "") in "()[]{}⟨⟩|‖⌊⌋⌈⌉\u2063"
    return fence and node.get("stretchy") != "false" and not node.get("minsize")


def _convert_table_to_typst(table: Element) -> str:
    rows = [[_convert_to_typst(cell) or '""' for cell in row] for row in table]
    styles = [[cell.get("style", "") for cell in row] for row in table] or [[]]
    if table.get("displaystyle") == "true":  # lines of equations, not a matrix
        lines = [" & ".join(f'display("" {cell})' for cell in row) for row in rows]
        return f"mat(delim: #none, row-gap: #0.7em, {'; '.join(lines)})"
    vertical_rules = "".join(f"{index + 1}," for index, style in enumerate(styles[0][:-1]) if "border-right" in style)
    horizontal_rules = "".join(
        f"{index}," for index, row in enumerate(styles) if index and "border-top" in "".join(row)
    )
    align = "left" if all("left" in style for style in styles[0]) else "center"
    rules = f"augment: #(vline: ({vertical_rules}), hline: ({horizontal_rules}))"
    return f"mat(delim: #none, align: #{align}, {rules}, {'; '.join(map(', '.join, rows))})"


def _convert_to_text(node: Element) -> str:
    child_texts = [] if node.tag == "mtable" else [_convert_to_text(child) for child in node]
    parts, text = [part.strip() for part in child_texts], node.text or ""
    grouped = [part if re.fullmatch(r"[\w.∂]*|\([^()]*\)", part) else f"({part})" for part in parts]
    match node.tag:
        case "mo" if text in _INVISIBLE:
            return " "
        case "mo":
            return text if text in "()[]{}|‖′!" else f"{text} " if text in ",;∑" else f" {text} "
        case "mspace":
            return "\0" if node.get("width") == "2em" else " " * bool(node.attrib)  # NUL survives `split`
        case "mover" | "munder" if node.get("accent") or node.get("accentunder"):
            accent = "\u0305" if node[1].text == "\u0332" and node.tag == "mover" else _ACCENTS.get(parts[1], "")
            return "".join(character + accent for character in parts[0])
        case "msub" | "munder" | "msubsup" | "munderover" | "msup" | "mover":
            scripts = (
                [UNICODE.format_superscript]
                if node.tag in ("msup", "mover")
                else [UNICODE.format_subscript, UNICODE.format_superscript]
            )
            script_text = "".join(script(part.replace("⊤", "T")) for script, part in zip(scripts, parts[1:]))
            return parts[0] + script_text + " " * (node[0].tag == "mo" and parts[0] not in ")]|‖")
        case "mfrac":
            return ", ".join(parts) if node.get("linethickness") == "0" else f" ({'/'.join(grouped)}) "
        case "msqrt" | "mroot":
            return f"{UNICODE.format_superscript(parts.pop()) if node.tag == 'mroot' else ''}√({''.join(parts)})"
        case "mtable":
            separator = " " if node.get("displaystyle") == "true" else ", "
            return "; ".join(separator.join(_convert_to_text(cell).strip() for cell in row) for row in node)
        case "mphantom":
            return ""
    return text + "".join(child_texts)
