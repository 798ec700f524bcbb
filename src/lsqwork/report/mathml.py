"""Converts LaTeX to MathML."""

import re
from functools import cache

from math_core import LatexToMathML

from lsqwork.report import escapes
from lsqwork.report.formats import LABEL_DELIMITER
from lsqwork.report.line_breaking import SOFT_BREAK

CONVERTER = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)
_TEAL = 'style="color:#008080;"'  # how the dialect marks a highlight

_BAR = re.compile("<mo[^>]*>[¯\u0332]</mo></mover>")  # drawn by the stylesheet: browsers may omit the glyph


@cache
def _convert_segment(source: str, display: bool) -> str:
    markup = CONVERTER.convert_with_local_state(source, displaystyle=display)
    markup = markup.replace(' display="block"', ' displaystyle="true"').replace(_TEAL, 'class="changed"')
    markup = _BAR.sub(r'<mo class="bar">¯</mo></mover>', markup)
    return re.sub(
        f"{LABEL_DELIMITER}(.*?){LABEL_DELIMITER}",
        lambda label: _escape_label(bytes.fromhex(label[1]).decode()),
        markup,
    )


def _escape_label(label: str) -> str:
    return escapes.escape_html(label).replace(" ", "&#160;")


def convert_to_mathml(source: str, display: bool = False) -> str:
    """Convert a formula, with a `<wbr>` element at each soft break."""
    first, *others = source.split(SOFT_BREAK)
    return "<wbr>".join(
        _convert_segment(segment, display) for segment in (first, *(f"{{}}{other}" for other in others))
    )
