"""Estimates the typeset width of formulas and text, in ems. The estimates tend to be too large."""

import re
from collections.abc import Iterator

from lsqwork.errors import get_display_width
from lsqwork.notation import format_term
from lsqwork.terms import Term

_TOKENS = re.compile(r"\\(?:begin|end)\{\w+\*?\}|\\hspace\{[\d.]+em\}|\\[A-Za-z]+|\\.|\S", re.DOTALL)
_WIDTHS = {
    token: ems
    for ems, tokens in {
        0.0: r"\hat \bar \tilde \overline \underline \changed \mathrm \mathcal \text \phantom \!"
        r" \mathbf \boldsymbol \vec",
        0.17: r"\left \right \Bigl \Bigr \,",
        0.33: r". i l | \lvert \rvert ' /",
        0.42: r"( ) [ ] j t",
        0.48: r", c e r s o z \partial",
        0.51: r"0 1 2 3 4 5 6 7 8 9 b y k \lVert \rVert",
        0.9: r"m \sqrt \boxed \top \mid \nabla \Phi",
        1.1: r"M W \quad",
        1.24: r"+ - \times \cdot \odot",
        1.36: r"= \approx \ne \lt \le \gt \ge \sim \cdots",
        1.65: r"\sum \prod",
        2.0: r"\qquad",
    }.items()
    for token in tokens.split()
}
_LARGE_OPERATORS = (r"\sum", r"\prod")
SCRIPT_SCALE = 0.75
UNARY_MINUS_WIDTH = 0.78


def estimate_text_width(text: str) -> float:
    return sum(
        0.3 if c in " .,il()" else 0.75 if c.isupper() or c in "mw%&@" else 0.52 * get_display_width(c) for c in text
    )


def estimate_term_width(term: Term) -> float:
    return estimate_latex_width(format_term(term, "latex"))


def estimate_latex_width(source: str) -> float:
    return _measure_group(iter(_TOKENS.findall(re.sub(r"(?<=\\text\{)[^}]*", _mask_spaces, source))))


def _mask_spaces(text: re.Match[str]) -> str:
    return text[0].replace(" ", ".")


def _measure_group(tokens: Iterator[str]) -> float:
    """Measure up to the end of the current group. Each column of an array is as wide as its widest cell."""
    column_widths, index, cell_width, previous_token, script_width = [0.0], 0, 0.0, "", 0.0
    for token in tokens:
        if token == "}" or token.startswith(r"\end"):
            break
        if token in ("&", r"\\"):
            index, cell_width = (index + 1 if token == "&" else 0), 0.0
            column_widths += [0.0] * (index == len(column_widths))
        elif token in "^_":  # a pair of scripts, or the limits of a sum, overlap horizontally
            used_width = _WIDTHS[previous_token] if previous_token in _LARGE_OPERATORS else script_width
            script_width = max(
                used_width,
                SCRIPT_SCALE
                * _measure_token(next(tokens, ""), tokens)
                * (0.75 if previous_token in _LARGE_OPERATORS else 1),
            )
            cell_width += script_width - used_width
        elif token == "-" and not cell_width:
            cell_width = UNARY_MINUS_WIDTH
        else:
            cell_width, script_width = cell_width + _measure_token(token, tokens), 0.0
        column_widths[index], previous_token = max(column_widths[index], cell_width), token
    return sum(column_widths) + len(column_widths) - 1


def _measure_token(token: str, tokens: Iterator[str]) -> float:
    if token == "{":
        return _measure_group(tokens)
    if token.startswith(r"\begin"):
        return _measure_group(tokens) + 1.5
    if token.startswith(r"\hspace{"):
        return float(token[8:-3])
    if token.endswith("frac"):
        return max(_measure_token(next(tokens, ""), tokens), _measure_token(next(tokens, ""), tokens)) + 0.26
    return _WIDTHS.get(token, 0.82 if token.isupper() else 0.6 if token.isascii() else 0.55 * get_display_width(token))
