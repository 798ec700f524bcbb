"""Converts inline content to matplotlib text properties."""

import re
from typing import Any

from msgspec import Struct

from lsqwork.document import Inline
from lsqwork.notation import format_term
from lsqwork.options import Options
from lsqwork.report.escapes import JAPANESE, replace_unprintable
from lsqwork.report.messages import flatten_inline, format_plain_text
from lsqwork.terms import Term

SERIF, GOTHIC = "STIXGeneral", "IPAexGothic"
MAX_LABEL_LENGTH = 48
_UNSUPPORTED_COMMAND = re.compile(r"\\text|\\begin|\\changed")
_MATHTEXT = {r"\lVert": r"\Vert", r"\rVert": r"\Vert", r"\lvert": "|", r"\rvert": "|", r"\le": r"\leq", r"\ge": r"\geq"}
_MATHTEXT |= {r"\lt": "<", r"\gt": ">"}


class LabelFormatter(Struct, frozen=True):
    options: Options

    def __call__(self, inline: Inline) -> dict[str, Any]:
        """Return the properties of a matplotlib Text. Only terms are parsed as math, never users' text."""
        segments = [
            (True, format_term(atom, "latex", self.options.notation == "school"))
            if isinstance(atom, Term)
            else (False, format_plain_text(atom, self.options))
            for atom in flatten_inline(inline, self.options)
        ]
        has_math = any(is_formula for is_formula, _ in segments) and not any(
            _UNSUPPORTED_COMMAND.search(text) if is_formula else {"$", "\\"} & set(text)
            for is_formula, text in segments
        )
        if has_math:
            text = "".join(f"${_convert_to_mathtext(text)}$" if is_formula else text for is_formula, text in segments)
        else:
            text = replace_unprintable(format_plain_text(inline, self.options))
            text = text if len(text) <= MAX_LABEL_LENGTH else text[: MAX_LABEL_LENGTH - 1] + "…"
        # In text that contains math, matplotlib uses only the first font.
        fonts = [GOTHIC, SERIF] if re.search(f"[{JAPANESE}]", text) else [SERIF, GOTHIC]
        return {"text": text, "parse_math": has_math, "fontfamily": [*fonts, "DejaVu Sans"]}


def _convert_to_mathtext(latex: str) -> str:
    return re.sub(r"\\[A-Za-z]+", lambda command: _MATHTEXT.get(command[0], command[0]), latex)
