"""Splits a display into rows, and removes from a formula everything that affects only its appearance."""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise

from msgspec import Struct

from lsqwork.markup.environments import DISPLAY_ENVIRONMENTS
from lsqwork.markup.source_map import MappedText, Replacement

CONTENT = reduce(lambda inner, _: rf"(?:[^{{}}\\]|\\[\s\S]|\{{{inner}\}})*+", range(8), "")  # with balanced braces
GROUP = rf"\s*\{{{CONTENT}\}}"
RELATION = (
    r"(?::=|[=<>≤≥≠≈≒≡]|\\(?:[lg]eq?q?|neq?|approx|equiv|simeq|sim|propto|coloneqq|triangleq|[lg]t|in)(?![A-Za-z]))"
)
REFERENCE = re.compile(r"\\(?:eq)?ref\{([^{}]*)\}")
BLANK = re.compile(rf"\\blank\s*\{{({CONTENT})\}}")
_END = r"(?![A-Za-z])"
_BODY = rf"\s*\{{(?P<body>{CONTENT})\}}"
_OPTION = r"(?:\[[^][]*\])?"
_ARGUMENT = rf"(?:{GROUP}|\s*\\[A-Za-z]+(?:{GROUP})?|\s*\S)"
_OPERATOR = rf"(?:[-+−×]|\\(?:times|cdot|pm|mp){_END})"
_ARROW = r"(?:\\(?:(?:Long)?(?:[Ll]eft)?[Rr]ightarrow|iff|implies|therefore)|[⇔⇒∴])"
_THIN_SPACE = r"(?:\\[,;:\s]|~|\\(?:enspace|enskip|thinspace|space)\b)"


def _keep_body(match: re.Match[str]) -> slice:
    return slice(*match.span("body"))


def _simplify_annotated_relation(match: re.Match[str]) -> str:
    """Drop an annotation that is a reason. Keep one that may change the meaning, such as `d`, `?` or `H_0`."""
    annotation = re.sub(r"\\(?:text|math)[a-z]*|\\rm|[{}\s]", "", match["annotation"])
    if match["relation"] == "=" and re.fullmatch(r"(?i)def[a-z]*\.?|\\triangle|\\Delta|定義", annotation):
        return " := "
    is_reason = re.match(r"\\(?:eq)?ref|\([^()]*\)|!|i\.?i\.?d|[^\W\d_]{4}|[^\x00-\x7f]{2}", annotation)
    return f" {match['relation']} " if is_reason else match[0]


# Each pattern is matched outside `\\`, whose second backslash does not start a command.
_LAYOUT_RULES: list[tuple[str, Replacement]] = [
    (rf"\\(?:tag\*?|vspace\*?|[hv]?phantom|color{_OPTION}|noalign|IEEEyesnumber){GROUP}", " "),
    (rf"\\(?:nonumber|notag|qed(?:here)?|(?:display|text|script)style|(?:display|no)?limits|(?:math)?strut){_END}", ""),
    (
        rf"\\(?:(?:display|allow|no)break{_OPTION}|hfill?|hline|relax|protect|phantomsection|small|[lL]arge|IEEE[a-z]+number\*?){_END}|\\!",
        " ",
    ),
    (rf"\\(?:[bB]igg?[lrm]?{_END}\.?|(?:black)?square\s*$|eqno{_END}.*)", " "),
    (rf"\\(?:textcolor{_OPTION}|colorbox|cancelto){GROUP}{_BODY}", _keep_body),
    (rf"\\(?:A?boxed|blank|bbox|smash|lefteqn|[bx]?cancel|shove(?:left|right)|ensuremath){_OPTION}{_BODY}", _keep_body),
    (rf"\\(?:displaylines|eqalign|mathrel|mathbin|math[clr]lap){_BODY}", _keep_body),
    (rf"\\(?:under|over)(?:brace|bracket){_BODY}(?:\s*[_^]{_ARGUMENT})?", _keep_body),
    (
        rf"\\(?:overset|underset|stackrel)(?P<annotation>{_ARGUMENT})\s*(\{{)?\s*(?P<relation>{RELATION})(?(2)\s*\}})",
        _simplify_annotated_relation,
    ),
    (r"(?<![_^])\{\s*(?P<body>[=+-])\s*\}(?=\s*&)|(?<=[=&])\{\}|\{\}(?=\s*[=+-])", _keep_body),
    (r"\\[mh]box(?=\s*\{)", r"\text"),
    (rf"\\(?:cr|newline){_END}|\\\\\*?\[\s*-?[\d.]+\s*\\?[a-z]+\s*\]", r"\\"),
    (r"\\hspace\*?\{\s*(?:-[^{}]*|0?\.\d+\s*e[mx]|[0-3](?:\.\d*)?\s*mm|\d(?:\.\d*)?\s*pt)\}", " "),
    (rf"\\hspace\*?{GROUP}|\\hskip\s*[\d.]+\s*[a-z]{{2}}|\\qquad{_END}", r"\quad "),
    (rf"{_THIN_SPACE}(?: *{_THIN_SPACE}){{2,}}|\u3000", r"\quad "),
    (_THIN_SPACE, " "),
]
_JOINING_RULES: list[tuple[str, Replacement]] = [  # NUL marks the start of each row
    (r"\\right ?\. ?\0 ?(?P<body>[-+]?) ?\\left ?\.", _keep_body),  # a bracket that spans two rows
    (r"(?P<body>[=+]|\\times) ?\0 ?(?P=body)", _keep_body),  # an operator that is repeated after the break
    (r"\0", " "),
    (rf"(?:\\quad ?)+(?={RELATION})|(?<==) ?(?:\\quad ?)+", " "),
    (r"(?:\\quad ?){2,}", r"\quad "),
    (r"(?:\\quad|[ ,;，、。．]|(?<!\\right)(?<!\\right )\.){1,9}$", ""),
    (r"  +", " "),
]
_STRUCTURE = re.compile(r"\\(?P<side>begin|end)\{(?P<name>[A-Za-z]+)\*?\}|\\right\s*\.|\\[A-Za-z]+|\\.|[{}&]", re.S)
_ROW_ENVIRONMENTS = {*DISPLAY_ENVIRONMENTS, *"aligned alignedat split gathered multlined subequations".split()}
_SYSTEM_ENVIRONMENTS = {"cases", "dcases", "array", "matrix"}  # which hold equations unless they are an operand
_COLUMN_ARGUMENT = "alignat alignedat xalignat IEEEeqnarray array empheq numcases subnumcases".split()
_LEFT_BRACE = r"\\left\s*(?:\\\{|\\lbrace|\.)\s*$"


class DisplayRow(Struct, frozen=True):
    formula: MappedText
    label: str = ""
    is_prose: bool = False  # the argument of \intertext


def remove_layout(formula: MappedText) -> MappedText:
    """Return `formula` without spacing, colour, numbering, boxes and annotations."""
    for pattern, replacement in _LAYOUT_RULES:
        pattern = rf"(?<!(?<!\\)\\)(?:{pattern})"
        for _ in range(3 if replacement is _keep_body else 1):  # a wrapper may contain another
            formula = formula.substitute(pattern, replacement)
    return formula


def split_rows(display: MappedText) -> list[DisplayRow]:
    """Return the rows of `display`, which has no comments. A row includes those that continue it."""
    display = remove_layout(display).strip()
    while match := re.fullmatch(_BODY, display.text):
        display = display.get_group(match, "body").strip()
    is_one_formula = re.match(r"\\begin\{(?:multline|dmath)", display.text) is not None
    groups: list[list[DisplayRow]] = []
    display = display.substitute(r"\n(?=[ \t]*&\s*=)", r"\\")  # a step is reported on the source line of its sign
    for cells in _split_cells(display):
        if match := re.match(rf"\s*\\(?:short)?intertext{_BODY}", cells[0].text):
            groups.append([DisplayRow(cells[0].get_group(match, "body"), is_prose=True)])
            cells[0] = cells[0][match.end() :]
        formula = _join_cells(cells)
        labels = re.findall(r"\\label\{([^{}]*)\}", formula.text)
        row = DisplayRow(formula.substitute(r"\\label\{[^{}]*\}", " ").strip(), "".join(labels[:1]))
        if not row.formula.text:
            continue
        if groups and not groups[-1][-1].is_prose and (is_one_formula or _is_continuation(groups[-1], row)):
            groups[-1].append(row)
        else:
            groups.append([row])
    return [row for row in map(_join_rows, groups) if row.formula.text]


def _split_cells(display: MappedText) -> Iterator[list[MappedText]]:
    """Yield the cells of each row. The separators in a group or a matrix do not count."""
    cells: list[list[MappedText]] = [[]]
    open_environments: list[bool] = []  # whether each is kept as part of a formula
    depth = position = 0
    while match := _STRUCTURE.search(display.text, position):
        token, text_before = match[0], display[position : match.start()]
        position = match.end()
        cells[-1].append(text_before)
        if match["side"] == "begin":
            is_kept = depth > 0 or not _holds_rows(match, "".join(part.text for part in cells[-1][-8:]))
            open_environments.append(is_kept)
            if not is_kept:
                arguments = _OPTION + GROUP if match["name"] in _COLUMN_ARGUMENT else r"(?:\[(?:[tbc]|\w+=[^]]*)\])?"
                position = (re.compile(arguments).match(display.text, position) or match).end()
                cells[-1] = [MappedText.join(cells[-1]).substitute(_LEFT_BRACE, " ")]
                continue
            depth += 1
        elif match["side"] and open_environments:
            if not open_environments.pop():
                position = (re.compile(r"\s*\\right\s*(?:\.|\\\})").match(display.text, position) or match).end()
                continue
            depth -= 1
        elif token in ("{", "}"):
            depth += 1 if token == "{" else -1
        elif token == "&" and depth <= 0:
            cells.append([])
            continue
        elif token == "\\\\" and depth <= 0:
            yield [MappedText.join(cell) for cell in cells]
            cells = [[]]
            continue
        cells[-1].append(display.get_group(match))
    cells[-1].append(display[position:])
    yield [MappedText.join(cell) for cell in cells]


def _holds_rows(begin: re.Match[str], text_before: str) -> bool:
    """Return whether an environment lays out equations, as opposed to a matrix or a piecewise value."""
    prefix, brace_count = re.subn(_LEFT_BRACE, "", re.sub(rf"\\label{GROUP}|\\quad", "", text_before))
    is_operand = not re.search(rf"(?:^|{_ARROW})\s*$", prefix)
    if begin["name"] in _ROW_ENVIRONMENTS:
        return not (brace_count and is_operand)
    content = begin.string[begin.end() : begin.string.find(r"\end", begin.end())]
    return begin["name"] in _SYSTEM_ENVIRONMENTS and not is_operand and _has_relation(content)


def _has_relation(formula: str) -> bool:
    return re.search(RELATION, re.sub(rf"[_^]{GROUP}", "", formula)) is not None


def _join_cells(cells: list[MappedText]) -> MappedText:
    """Join cells with a space inside an equation, and with \\quad between two equations."""
    cells = [stripped for cell in cells if (stripped := cell.strip()).text]
    parts, has_relation = cells[:1], False
    for index, (left, right) in enumerate(pairwise(cells)):
        has_relation = has_relation or _has_relation(left.text)
        starts_equation = any(re.match(RELATION, cell.text) for cell in cells[index + 2 : index + 3])
        is_attached = (
            re.search(rf"(?:{RELATION}|{_OPERATOR})$", left.text)
            or re.match(RELATION, right.text)
            or (re.match(_OPERATOR, right.text) and not starts_equation)
        )
        parts += [right.insert_at(0, r" \quad " if has_relation and not is_attached else " "), right]
    return MappedText.join(parts)


def _is_continuation(previous_rows: list[DisplayRow], row: DisplayRow) -> bool:
    previous, text = previous_rows[-1].formula.text, re.sub(r"^(?:\\quad\s*|\\left\s*\.\s*)+", "", row.formula.text)
    is_indented = text != row.formula.text
    if re.search(rf"(?<![_^])(?:{RELATION}|{_OPERATOR}|\\right\s*\.)$", previous[-20:]) and previous[-1] not in "<>":
        return not re.match(RELATION, text) or previous.endswith("=")
    if re.match(_OPERATOR, text):
        is_left_side = not any(
            _has_relation(earlier.formula.text) for earlier in previous_rows[:1] + previous_rows[-1:]
        )
        return text[0] not in "-−" or is_indented or is_left_side or not _has_relation(text)
    return is_indented and not _has_relation(text) and not re.match(r"\(?\s*\\(?:text|because|forall)", text)


def _join_rows(rows: list[DisplayRow]) -> DisplayRow:
    if rows[0].is_prose:
        return rows[0]
    parts = [*(row.formula.insert_at(0, "\0"), row.formula) for row in rows]
    formula = MappedText.join(parts).substitute(r"\s+", " ").substitute(r"\0(?: ?\\quad)+", "\0")
    for pattern, replacement in _JOINING_RULES:
        formula = formula.substitute(pattern, replacement)
    return DisplayRow(formula.strip(), next((row.label for row in rows if row.label), ""))
