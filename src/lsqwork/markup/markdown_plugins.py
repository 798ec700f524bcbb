"""markdown-it rules for math, boxes, references, footnotes and Japanese emphasis."""

import re
from functools import cache
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_core import StateCore, block
from markdown_it.rules_inline import StateInline, emphasis

from lsqwork.errors import InputError, get_display_width
from lsqwork.markup.displays import CONTENT
from lsqwork.markup.environments import BOX_NAMES
from lsqwork.markup.markdown_math import (
    DISPLAY,
    ENVIRONMENT,
    FORMULA,
    LINE_BREAK_MASK,
    find_body_group,
    is_inline,
    mask_line_breaks,
)

_MATH_IN_ROW = re.compile(FORMULA)
_DISPLAY_LINE = re.compile(rf"{DISPLAY}\s*", re.DOTALL)
_ENVIRONMENT_LINE = re.compile(
    rf"\\begin\{{(?!{ENVIRONMENT}\}}|\w*(?:matrix|aligned|cases|array)\}})(\w+\*?)\}}.*", re.S
)
_BOX_LINE = re.compile(r":{3,}+(?P<attributes>.*)|\\end\{(?P<box>\w+)\*?\}\s*")
_TABLE = re.compile(r"(?m)^.*\n(?=.*\|)(?P<rule>[>|: \t]*-[-|: \t]*)$(?:\n.*\|.*)*")
_SPACED_IMAGE = re.compile(r"(?i)!\[([^][]*)\]\(([^][<>\"\n]{1,200}? [^][<>\"\n]{0,200}?\.(?:png|jpe?g|svg))\)")
_INLINE_PATTERNS = [
    (kind, re.compile(pattern, re.DOTALL))
    for kind, pattern in [
        ("reference", r"(\$)?\\eqref\{(?P<text>[^{}\s]+)\}(?(1)\$)"),
        ("reference", r"(\$)?\\(?:auto|[cC])?ref\{(?P<text>[^{}\s]+)\}(?(1)\$)"),
        ("reference", r"(?<![A-Za-z0-9])@(?P<text>[a-z]{2,3}-[A-Za-z0-9_-]*[A-Za-z0-9])"),
        ("reference", r"\\@ref\((?P<text>[\w:-]+)\)"),
        ("styled", rf"\\(?P<label>blank|textbf|textit|emph)\{{(?P<text>{CONTENT})\}}"),
        ("styled", r"\[(?P<text>(?:\$[^$]{1,500}\$|[^][]){1,500}+)\]\{\.(?P<label>blank)\}"),
        ("display", DISPLAY),
        ("formula", FORMULA),
        ("unclosed", rf"(?m:^)(?P<text>\$\$|\\\[(?![^\n]*\\\])|\\begin\{{{ENVIRONMENT}\}})"),
        ("note", r"(?m:^)\[\^(?P<text>[\w-]+)\]:"),
        ("note", r"\[\^(?P<text>[\w-]+)\]"),
    ]
]


@cache
def get_markdown_parser(parses_inline: bool = True) -> MarkdownIt:
    """Return the parser. Its `env` may set "is_kramdown", and "line_offset" to add to line numbers."""
    parser = MarkdownIt("commonmark", {"maxNesting": 40}).enable("table")
    parser.core.ruler.at("block", _parse_blocks)
    parser.block.ruler.at("reference", _parse_link_definition)
    for rule in (_parse_display, _parse_box_line, *[_parse_environment] * parses_inline):
        parser.block.ruler.before("table", rule.__name__, rule, {"alt": ["paragraph", "blockquote", "list"]})
    parser.inline.ruler.before("escape", "maths", _parse_inline_math)
    parser.inline.ruler.after("image", "spaced-image", _parse_image_with_spaces)
    parser.inline.ruler.at("emphasis", _parse_emphasis)
    return parser if parses_inline else parser.disable("inline")


def _parse_blocks(state: StateCore) -> None:
    """Parse blocks with the bars in formulas masked as NUL, since the table rule would split or unescape them."""

    def mask_bars(row: str, column_count: int) -> str:
        # In a row without surplus cells, the bar in `cost ($) | price ($)` separates two cells.
        bar = r"\|" if len(re.split(r"(?<!\\)\|", row.strip(">| \t"))) > column_count else r"(?<=\\)\|"
        return _MATH_IN_ROW.sub(lambda formula: re.sub(bar, "\0", formula[0]), row)

    def mask_table(table: re.Match[str]) -> str:
        column_count = len(re.findall("-+", table["rule"]))
        return "\n".join(mask_bars(row, column_count) for row in table[0].split("\n"))

    state.src = _TABLE.sub(mask_table, mask_line_breaks(state.src))
    line_numbers = list(
        accumulate(
            (1 + line.count(LINE_BREAK_MASK) for line in state.src.split("\n")), initial=state.env.get("line_offset", 0)
        )
    )
    block(state)
    for token in state.tokens:
        token.content = token.content.replace("\0", "|").replace(LINE_BREAK_MASK, "\n")
        token.map = token.map and [line_numbers[index] for index in token.map]


def _parse_link_definition(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Skip footnotes: one without spaces, as in Japanese, would parse as a link definition."""
    is_note = state.src.startswith("[^", state.bMarks[start_line] + state.tShift[start_line])
    return not is_note and reference(state, start_line, end_line, silent)


def _match_line(pattern: re.Pattern[str], state: StateBlock, line: int) -> re.Match[str] | None:
    text = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
    return None if state.is_code_block(line) else pattern.fullmatch(text.replace(LINE_BREAK_MASK, "\n"))


def _push_line(state: StateBlock, line: int, kind: str, content: str, info: str) -> None:
    token = state.push(kind, "", 0)
    token.content, token.info, token.map, state.line = content, info, [line, line + 1], line + 1


def _parse_display(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Parse a display that is alone on its lines."""
    if not (match := _match_line(_DISPLAY_LINE, state, start_line)) or "$$" in (match["dollars"] or ""):
        return False
    if not silent:
        _push_line(state, start_line, "display", match[find_body_group(match)], match["label"] or "")
    return True


def _parse_box_line(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Parse `:::` or `\\end{theorem}`, which also end a list. The caller pairs starts with ends."""
    if not (match := _match_line(_BOX_LINE, state, start_line)) or match["box"] not in (None, *BOX_NAMES):
        return False
    if not silent:
        attributes = (match["attributes"] or "").strip(": \t")
        _push_line(state, start_line, "div_start" if attributes else "box_end", match["box"] or "", attributes)
    return True


def _parse_environment(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Parse a LaTeX environment other than a display. The token's `info` is the rest of its last line."""
    if not (begin := _match_line(_ENVIRONMENT_LINE, state, start_line)):
        return False
    depth, delimiter = 0, re.compile(rf"\\(begin|end)\{{{re.escape(begin[1])}\}}")
    for line in range(start_line, end_line):
        for match in delimiter.finditer(state.src, state.bMarks[line], state.eMarks[line]):
            if depth := depth + (1 if match[1] == "begin" else -1):
                continue
            if not silent:
                rest = state.src[match.end() : state.eMarks[line]]
                content = state.getLines(start_line, line + 1, state.blkIndent, False).removesuffix(rest).strip()
                _push_line(state, start_line, "environment", content, rest.replace(LINE_BREAK_MASK, "\n"))
                state.line = line + 1
            return True
    line = start_line + state.src.count(LINE_BREAK_MASK, 0, state.bMarks[start_line]) + 1
    error = InputError("handout.unclosed", opener=rf"\begin{{{begin[1]}}}", closer=rf"\end{{{begin[1]}}}")
    raise error.with_location(line=line + state.env.get("line_offset", 0))


def _parse_inline_math(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\@[":
        return False
    for kind, pattern in _INLINE_PATTERNS:
        if match := pattern.match(state.src, state.pos, state.posMax):
            if not silent:
                is_formula = kind == "display" and is_inline(match, state.env.get("is_kramdown", False))
                token, groups = state.push("formula" if is_formula else kind, "", 0), match.groupdict()
                token.content = groups["text"] if "text" in groups else match[find_body_group(match)]
                token.info, token.markup = groups.get("label") or "", match[0]
                token.meta["line_offset"] = state.src.count("\n", 0, state.pos)
            state.pos = match.end()
            return True
    return False


def _parse_image_with_spaces(state: StateInline, silent: bool) -> bool:
    """Parse an image path that contains spaces, which CommonMark rejects and screenshot names have."""
    if not (match := _SPACED_IMAGE.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("image", "img", 0)
        token.attrs["src"], token.children = match[2], state.md.inline.parse(match[1], state.md, state.env, [])
    state.pos = match.end()
    return True


def _parse_emphasis(state: StateInline, silent: bool) -> bool:
    """Allow **「this」** next to wide characters, where CommonMark requires a surrounding space."""
    start, delimiter_count = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    if state.src[start] == "*" and 2 in (get_display_width(before), get_display_width(after)):
        for star in state.delimiters[delimiter_count:]:
            star.open, star.close = not after.isspace(), not before.isspace()
    return True
