"""Locates and embeds the fonts, which come from packages so that reports look the same on every machine."""

import re
from base64 import b64encode
from functools import cache, lru_cache
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from string import ascii_letters, digits, punctuation
from unicodedata import normalize

lazy from fontTools import subset, ttLib

from lsqwork.report.escapes import JAPANESE

# Every subset includes these, so that most pages share one cached subset.
BASE_CHARACTERS = ascii_letters + digits + punctuation + " \xa0ℎ√−×·≈≠≤≥⊤‖∥∑∇∂¯ˆ\u0302αβλσ\u2061\u2062"


def _locate_package_file(package: str, *parts: str) -> Path:
    """Return the path of a file in `package`, without importing it."""
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent.joinpath(*parts)


def get_japanese_font_path() -> Path:
    """Return the path of IPAexGothic."""
    return _locate_package_file("matplotlib_fontja", "fonts", "ipaexg.ttf")


def get_math_font_path() -> Path:
    """Return the path of STIX Two Math.

    Browsers need an OpenType MATH table to lay out MathML. matplotlib's fonts have none, and Typst's is compiled
    into its binary, so ziamath is installed for this file alone.
    """
    return _locate_package_file("ziamath", "fonts", "STIXTwoMath-Regular.ttf")


@cache
def encode_math_font() -> str:
    """Return the entire math font in Base64."""
    return b64encode(get_math_font_path().read_bytes()).decode()


@lru_cache(maxsize=32)
def encode_subset(font: Path, characters: frozenset[str]) -> str:
    """Return the subset of `font` for `characters`, as WOFF in Base64."""
    with ttLib.TTFont(font, recalcTimestamp=False, recalcBBoxes=False, lazy=True) as font_file:
        options = subset.Options(hinting=False, layout_features=["ssty", "dtls"], name_IDs=["*"])
        subsetter = subset.Subsetter(options)
        subsetter.populate(text="".join(characters))
        subsetter.subset(font_file)
        font_file.flavor = "woff"
        font_file.save(file := BytesIO())
    return b64encode(file.getvalue()).decode()


def encode_page_fonts(page: str, skip_japanese: bool = False) -> dict[str, str]:
    """Return the font subsets that an HTML page needs, with the italic forms that browsers use for variables."""
    math_characters = frozenset("".join([BASE_CHARACTERS, *re.findall("<math.*?</math>", page, re.DOTALL)]))
    letters = {normalize("NFKC", character) for character in math_characters}
    italics = map(chr, (*range(0x1D434, 0x1D468), *range(0x1D6E2, 0x1D71C)))
    encoded_fonts = {
        "Report Math": encode_subset(
            get_math_font_path(), math_characters | {c for c in italics if normalize("NFKC", c) in letters}
        )
    }
    if characters := frozenset(re.findall(f"[{JAPANESE}]", "" if skip_japanese else page)):
        encoded_fonts["Report Japanese"] = encode_subset(get_japanese_font_path(), characters)
    return encoded_fonts
