"""Finds formulas, boxes and includes in the Markdown of pandoc, Jupyter, GitHub and kramdown."""

import html
import re

from lsqwork.markup.displays import RELATION
from lsqwork.markup.environments import DISPLAY_ENVIRONMENTS
from lsqwork.markup.source_map import MappedText

LINE_BREAK_MASK = "\ufdd0"  # a Unicode noncharacter
_UNIT = r"(?:\\.|(?!\n[ \t]*```)[^\\])"
_INLINE_UNIT = r"(?:\\.|`(?:r|\{\w+\}) [^`\n]*`|[^\\$`])"  # with inline code of R Markdown or Quarto
ENVIRONMENT = rf"(?:{'|'.join(DISPLAY_ENVIRONMENTS)})\*?"
# A body stops at the next opener, which keeps the search linear. `\[1\]` in a sentence is a pair of escaped brackets.
DISPLAY = (
    rf"(?:\$\$(?P<dollars>{_UNIT}+?)\$\$"
    r"|(?:(?m:^)(?=\\+\[(?![^\n]{0,200}?\\\][ \t]*[^\s{]))|(?=\\+\[[^]]{0,200}?(?:[=^]|\\[A-Za-z])))"
    rf"(?P<escape>\\\\?)\[(?P<brackets>(?:(?!(?P=escape)\[){_UNIT})+?)(?P=escape)\]"
    rf"|(?P<environment>\\begin\{{(?P<name>{ENVIRONMENT})\}}(?:(?!\\begin\{{(?P=name)\}}){_UNIT})*?\\end\{{(?P=name)\}}))"
    r"(?:\s*\{#(?P<label>[\w.:-]+)[^{}\n]*\})?"
)
# As in pandoc, prices are not formulas: they have a space inside one dollar sign, or a digit after the last.
FORMULA = (
    rf"\$`(?P<quoted>[^`]+)`\$|(?P<slashes>\\\\?)\((?P<parenthesized>(?:(?!\\\().){{1,2000}}?)(?P=slashes)\)"
    rf"|\$(?P<dollar>(?=[^$]{{0,200}}?[\\^_]){_INLINE_UNIT}+?"
    rf"|(?:(?=\S){_INLINE_UNIT}+?(?<=\S)| {_INLINE_UNIT}+? )(?!\$\d))\$"
)
BOX_MARKER = r"\\(?P<side>begin|end)\{(?P<box>\w+)\*?\}(?:[ \t]*\[(?P<title>[^]\n]{0,200})\])?"
INCLUDE = r"""\{\{<\s*include\s+["']?(?P<path>[^<>"'\n]{1,500}?)["']?\s*>\}\}"""
FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n((?:(?:#[^\n]*)?\n)*[\w-]+ *[:：].*?\n)(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE
)
_BODY_GROUPS = ("dollars", "brackets", "environment", "quoted", "parenthesized", "dollar")
_CODE = (
    r"(?m:^)[ \t>]*(?:[-*+] +|\d+\. +)?(?P<fence>`{3,}+|~{3,}+)[^`\n]*+\n.*?(?:(?m:^)[ \t>]*(?P=fence)|\Z)"
    r"|`[^`\n]+`|<!--.*?(?:-->|\Z)"
)
_MATH_OR_CODE = re.compile(rf"{_CODE}|(?P<display>{DISPLAY})|{FORMULA}|\\.", re.DOTALL)


def find_body_group(match: re.Match[str]) -> str:
    """Return the name of the group that holds the LaTeX in a match of DISPLAY or FORMULA."""
    groups = match.groupdict()
    return next(name for name in _BODY_GROUPS if groups.get(name) is not None)


def find_child_path(chunk_header: str) -> str | None:
    """Return the file that an R Markdown chunk includes, as in `{r child="a.Rmd"}`."""
    match = re.match(r"""\{r\b.*\bchild\s*=\s*["']([^"']+)["']""", chunk_header)
    return match[1] if match else None


def mask_line_breaks(text: str) -> str:
    """Put each display on one line, so that a row that starts with + or = is not a list or a heading."""
    parts, position = [], 0
    while match := _MATH_OR_CODE.search(text, position):
        end, masked = match.end(), match[0]
        if match["display"] and "\n" in masked:
            prefix = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
            if (
                re.search(r"\n\s*\n", masked)
                and re.search(r"[^\s>*+\d.-]", prefix)
                and not re.match(r"\S+ *\n", masked)
            ):
                end, masked = match.start() + 2, masked[:2]  # a stray opener in a sentence
            else:
                masked = re.sub(rf"\n(?:[ \t]*>){{0,{prefix.count('>')}}}", LINE_BREAK_MASK, masked)
        parts += [text[position : match.start()], masked]
        position = end
    return "".join([*parts, text[position:]])


def is_kramdown(text: str) -> bool:
    """Return whether `text` writes its inline formulas as `$$x$$` rather than as `$x$`."""
    matches = list(_MATH_OR_CODE.finditer(text))
    return sum(is_inline(match, False) for match in matches) > sum(bool(match["dollar"]) for match in matches)


def is_inline(display: re.Match[str], is_kramdown: bool) -> bool:
    """Return whether a match of DISPLAY is an inline `$$x$$`: it shares its line, and is a symbol or in kramdown."""
    body, text = display["dollars"], display.string
    if not body or display["label"] or re.search(r"\n|\\\\|\\(?:label|tag|begin\{(?![a-zA-Z]*matrix))", body):
        return False
    before, after = text[max(0, display.start() - 20) : display.start()], text[display.end() : display.end() + 20]
    shares_line = re.search(r"\w", before.rpartition("\n")[2] + after.partition("\n")[0]) is not None
    return shares_line and (is_kramdown or (len(body) <= 30 and not re.search(RELATION, body)))


def remove_escapes(formula: MappedText) -> MappedText:
    """Return `formula` without the backslashes and entities that only protect it from a Markdown parser."""
    text = formula.text
    has_doubled_commands = not re.search(r"(?<!\\)\\[A-Za-z]", text) and re.search(r"\\\\[A-Za-z]{2}", text)
    braces = "{}" if re.search(r"\\\\\}|\\left\\\\\{", text) else ""
    doubled = rf"[,;!|{braces}{'A-Za-z' if has_doubled_commands else ''}]"
    escape = rf"(?<!\\)(?:\\(?=[_*<>])|\\(?=\\{doubled})|\\\\(?=\\\\)|\\(?=\\\\\s))"
    formula = formula.substitute(rf"(\\text[a-z]*\{{[^{{}}]*\}})|{escape}", lambda match: slice(*match.span(1)))
    return formula.substitute("&(?:amp|lt|gt);", lambda entity: html.unescape(entity[0]))
