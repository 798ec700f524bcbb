"""Formatting of names, with their accents and subscripts."""

import re
import unicodedata

from msgspec import Struct

from lsqwork.notation.dialects import UNICODE, Dialect
from lsqwork.notation.token_tables import GREEK
from lsqwork.terms import StyledSymbol, Symbol, split_name

_SUBSCRIPT_SEGMENT = re.compile(
    "|".join([*sorted(GREEK.keys() - {"xi"}, key=len, reverse=True), r"\d+", r"[a-z]{4,}", "ML", r"[^\W\d_]"])
)


def get_style(symbol: Symbol) -> str:
    return symbol.style if isinstance(symbol, StyledSymbol) else ""


class NamePrinter(Struct, frozen=True):
    """The part of the printer that needs no recursion into terms."""

    dialect: Dialect
    use_school_notation: bool = False

    def format_construct(self, name: str, *arguments: str) -> str:
        return re.sub(r"#(\d)", lambda placeholder: arguments[int(placeholder[1]) - 1], self.dialect.forms[name])

    def format_name(self, name: str, indices: list[str] | None = None, style: str = "") -> str:
        base, accent, subscript = split_name(name)
        text = self.dialect.format_label(base[1:-1]) if base[0] == "`" else self.dialect.format_symbol(base)
        text = self.format_construct(style, text) if style else text
        segments = [self.dialect.format_symbol(p) if p.isalpha() else p for p in _SUBSCRIPT_SEGMENT.findall(subscript)]
        text = unicodedata.normalize("NFC", self.format_construct(accent, text)) if accent else text
        if re.search("[-+]", subscript):  # S_{N+1}
            segments = [subscript]
        if self.dialect is UNICODE and len(segments) > 1 and not indices and not subscript.isdigit():
            return text + "_" + "".join(segments)  # S_xx, to match S_xy
        segments += indices or []
        return text + (self.format_subscript(segments) if segments else "")

    def format_subscript(self, segments: list[str]) -> str:
        needs_spaces = any(s[0] == "\\" or (self.dialect.is_2d_layout and s.isalpha()) for s in segments)
        needs_commas = sum(map(str.isdigit, segments)) > 1 and any(len(segment) > 1 for segment in segments)
        return self.dialect.format_subscript(("," if needs_commas else " " if needs_spaces else "").join(segments))
