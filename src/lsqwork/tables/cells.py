"""Classification and parsing of single cells: formatted numbers, missing-value markers and text."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from lsqwork import limits
from lsqwork.errors import LimitError

# Cell types are single characters, so that the types of a row form a string. "?" is a malformed number, such as 5O.
BLANK, MISSING, NUMBER, MALFORMED, WORD = " -n?w"

# Not NFKC, which would read 10² as 102.
_TO_HALFWIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    dict.fromkeys("−‐‑‒–—―ーｰ﹣", "-")
    | dict.fromkeys("\u3000\u00a0\u2009\u202f", " ")
    | dict.fromkeys("\u200b\u200e\u200f\u202a\u202c\ufeff")
    | {"￥": "¥", "\\": "¥", "’": "'"}  # CP932 keeps the yen sign where ASCII has the backslash
)
_FROM_SUPERSCRIPT = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")

MISSING_VALUES = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})  # in any column
UNCALCULATED = "#UNCALCULATED!"  # represents a workbook formula with no cached value
_MISSING_MARKER = re.compile(
    r"[-.…‥・*?/_×]+|[-+]?nan|(?-i:(?!N[ad]))n\.?/?[ad]\.?|#n/a|<na>|null|none|nil|missing|¥n|#[a-z/0]+[!?]"
    r"|欠[測損席番]?値?|不[明詳]|なし|未(測定|回答|記入)|無回答",
    re.IGNORECASE,
)

CURRENCY = "$¥€£₩₹"
UNIT = (
    r"[%‰°℃℉円人個件点歳才年月日回台本枚度秒分倍戸㎝㎜㎞㎡㎏]|[千万億]円|百万円|[千万]人|時間|世帯|年度"
    r"|°[CF]|yen|USD|EUR|JPY"
    r"|[kcmμµn]?m[23²³]?|[kmμµ]?g|[mμµn]?s|sec|min|h|[km]?[VW]|[mμµ]A|[kM]?(?:Hz|Ω)|[hkM]?Pa|m[lL]|km/h|m/s|kcal|ppm"
)
_PLAIN = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)")
_PLAIN_CELLS = re.compile(rf"{_PLAIN.pattern}(?:\0{_PLAIN.pattern})*+")
_NONZERO_DIGITS_TO_ONE = str.maketrans("23456789", "11111111")
_FORMATTED_NUMBER = re.compile(
    rf"""(?P<before>[{CURRENCY}]\ ?)? (?P<open>\()? (?P<sign>[-+△▲]\ ?)? (?P<after>[{CURRENCY}]\ ?)?
    (?P<digits>[0-9](?:[0-9.,']|\ (?=[0-9]))*+ | [.,][0-9]++)
    (?:[eEdD](?P<exponent>[-+]?[0-9]++)
      | \ ?[×x*]\ ?10(?:\^|(?=[⁰¹²³⁴-⁹⁻⁺]))(?P<power>[-+⁻⁺]?[0-9⁰¹²³⁴-⁹]++))?
    (?:\ ?(?P<unit>[{CURRENCY}]|{UNIT}))? (?(open)\))
    (?P<flag>\ ?(?:[*†‡※]+|\[\w\]|\([a-z]\)) | \ [)\]] | \ +\#.*)?""",
    re.VERBOSE,
)
_DIGITS = {
    separator: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}([{group}' ])(?:[0-9]{{2,3}}\2)*[0-9]{{3}})(?:[{separator}]([0-9]*))?"
    )
    for separator, group in (".,", ",.")
}
_MAGNITUDE = r"(?:[0-9]++(?:[.,][0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++|/[0-9]++)?"
_COMPLEX = (
    rf"(\()?(?:(?P<real>[-+]?{_MAGNITUDE})(?=[-+]))?\+?(?P<sign>-)?(?:(?P<imaginary>{_MAGNITUDE})\*?)?[ij](?(1)\))"
)
ERA = "(?:明治|大正|昭和|平成|令和)[0-9元]"
_MALFORMED_NUMBER = re.compile(
    rf"{ERA}|[-+<>≤≥~約(.,'$¥ ]*(?:[0-9]|[Ool][.,]?[0-9])|[-+]?(?:inf(?:inity)?|∞)$|#+$", re.I
)


class ParsedNumber(NamedTuple):
    """The number `integer` / 10^`places`, with its unit and other affixes."""

    integer: int
    places: int
    unit: str = ""
    is_bracketed: bool = False  # accounting notation for a negative number
    has_footnote: bool = False


def normalize_cell(cell: str) -> str:
    """Return `cell` with full-width characters and minus signs converted to ASCII, and text guards removed."""
    return cell.translate(_TO_HALFWIDTH).strip().removeprefix("'").removeprefix("=").strip('"')


def parse_number(cell: str, separator: str = ".") -> ParsedNumber | None:
    """Parse `cell` with the decimal `separator`, or return None. Raises LimitError if it has too many digits."""
    if separator == "." and len(cell) <= limits.DIGITS and _PLAIN.fullmatch(cell):
        integer_part, _, fraction_part = cell.partition(".")
        return ParsedNumber(int(integer_part + fraction_part), len(fraction_part))
    if not (match := _FORMATTED_NUMBER.fullmatch(normalize_cell(cell))):
        return None
    if not (digits := _DIGITS[separator].fullmatch(match["digits"])) or (match["open"] and match["sign"]):
        return None
    integer_part, fraction_part = digits[1].replace(digits[2] or " ", ""), digits[3] or ""
    exponent = (match["exponent"] or match["power"] or "0").translate(_FROM_SUPERSCRIPT)
    if len(integer_part + fraction_part) > limits.DIGITS:
        raise LimitError("tables.limit.digits", limit=limits.DIGITS)
    if len(exponent) > limits.DIGITS or abs(int(exponent)) > limits.EXPONENT:
        raise LimitError("tables.limit.exponent", cell=truncate_text(cell), limit=limits.EXPONENT)
    sign = -1 if match["open"] or (match["sign"] or "+")[0] != "+" else 1
    integer, places = sign * int(integer_part + fraction_part), len(fraction_part) - int(exponent)
    return ParsedNumber(integer, places, get_unit(cell), bool(match["open"]), bool(match["flag"]))


def split_complex(cell: str) -> tuple[str, str] | None:
    """Return the real and imaginary parts of a cell such as 1-2i, (1+2j) or -i, or else None."""
    if _PLAIN.fullmatch(cell) or not (match := re.fullmatch(_COMPLEX, normalize_cell(cell).replace(" ", ""))):
        return None
    return match["real"] or "0", (match["sign"] or "") + (match["imaginary"] or "1")


def get_unit(cell: str) -> str:
    match = not _PLAIN.fullmatch(cell) and _FORMATTED_NUMBER.fullmatch(normalize_cell(cell))
    return (match["unit"] or match["before"] or match["after"] or "").strip() if match else ""


def get_decimal_separators(cell: str) -> str:
    """Return the decimal separators with which `cell` is a number: both for 12 and for 1,228."""
    if _PLAIN.fullmatch(cell):
        return ".," if _DIGITS[","].fullmatch(cell.lstrip("+-")) else "."
    match = _FORMATTED_NUMBER.fullmatch(normalize_cell(cell))
    return "".join(separator for separator in ".," if match and _DIGITS[separator].fullmatch(match["digits"]))


@lru_cache(1 << 14)
def classify_cell(cell: str) -> str:
    """Return the type of `cell`."""
    if _PLAIN.fullmatch(cell):
        return NUMBER
    if not (text := normalize_cell(cell)):
        return BLANK
    if get_decimal_separators(cell):
        return NUMBER
    if _MISSING_MARKER.fullmatch(text.strip(CURRENCY + " ") or text):
        return MISSING
    return MALFORMED if _MALFORMED_NUMBER.match(text) else WORD


def classify_cells(cells: list[str]) -> str:
    """Return the types of `cells`, one character each."""
    return NUMBER * len(cells) if _PLAIN_CELLS.fullmatch("\0".join(cells)) else "".join(map(classify_cell, cells))


def group_by_pattern(cells: Collection[str]) -> Iterable[list[str]]:
    """Group cells that differ only in their nonzero digits, and therefore share a type and a number format."""
    patterns = "\0".join(cells).replace("m2", "m²").replace("m3", "m³").translate(_NONZERO_DIGITS_TO_ONE).split("\0")
    groups = defaultdict(list)
    for pattern, cell in zip(patterns, cells):
        groups[pattern].append(cell)
    return groups.values()


def truncate_text(text: str, max_length: int = 40) -> str:
    text = " ".join(text[: 4 * max_length].split())
    return text if len(text) <= max_length else text[:max_length] + "…"
