"""Fixed-width text: measuring, wrapping, and multi-line matrices.

The text layout concatenates strings, so no-break spaces and stacked lines are encoded in them as private-use
characters, which `resolve_markers` removes.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest

from lsqwork import errors
from lsqwork.report.escapes import JAPANESE
from lsqwork.report.tables import Column

NO_BREAK_SPACE = "\ue000"  # breaks only if the word exceeds the line
_STACK = re.compile("\ue001(.*?)\ue003")
_SCRIPTED = re.compile("\ue001([^\ue002\ue003]*)\ue002([^\ue003]*)\ue003([⁻¹²ᵀ†⁺]+)")  # superscripts go on the top line
_COLOUR = re.compile("\x1b\\[\\d+m")
_TO_ASCII = str.maketrans("─│┌┐└┘⎡⎢⎣⎤⎥⎦⎧⎪⎩·−–—", "-|++++[[[]]]{{{.---") | {ord("⇔"): "<=>", ord("⇒"): "=>"}
_CLOSERS = "。、，．）」』：；？！ー,.:;)"
_WORDS = re.compile(f" *(?:[（「『]*[{JAPANESE}]|[（「『]*[^ {JAPANESE}]+)[{_CLOSERS}]*")


def stack_lines(lines: Sequence[str]) -> str:
    """Encode several lines as one segment of a line, which `unstack_line` expands vertically."""
    max_width = max(map(measure_width, lines))
    return "\ue001" + "\ue002".join(pad_text(line, max_width) for line in lines) + "\ue003"


def unstack_line(line: str) -> list[str]:
    line = _SCRIPTED.sub(lambda match: stack_lines([match[1] + match[3], *match[2].split("\ue002")]), line)
    segments = [segment.split("\ue002") for segment in _STACK.split(line)]
    above, below = max((len(segment) - 1) // 2 for segment in segments), max(len(segment) // 2 for segment in segments)

    def get_row(segment: list[str], level: int) -> str:
        index = level + (len(segment) - 1) // 2
        return segment[index] if 0 <= index < len(segment) else " " * measure_width(segment[0])

    return ["".join(get_row(segment, level) for segment in segments).rstrip() for level in range(-above, below + 1)]


@lru_cache(4096)
def measure_width(text: str) -> int:
    if text.isascii() and text.isprintable():
        return len(text)
    return errors.get_display_width(_COLOUR.sub("", _STACK.sub(lambda match: match[1].partition("\ue002")[0], text)))


def pad_text(text: str, columns: float, align: str = "left") -> str:
    gap = " " * (round(columns) - measure_width(text))
    return gap + text if align == "right" else text + gap


def wrap_text(text: str, columns: float) -> list[str]:
    """Break at spaces and between Japanese characters, and inside a word only if it exceeds `columns`."""
    lines = []
    for paragraph in text.split("\n"):
        lines.append("")
        for word in _WORDS.findall(paragraph):
            for segment in _split_long_word(word, columns):
                if lines[-1] and measure_width(lines[-1] + segment) > columns:
                    lines.append(segment.lstrip(" " + NO_BREAK_SPACE))
                else:
                    lines[-1] += segment
    return lines


def _split_long_word(word: str, columns: float) -> list[str]:
    if measure_width(word.lstrip()) <= columns:
        return [word]
    parts = re.findall(f"{NO_BREAK_SPACE}*[^{NO_BREAK_SPACE}]+", word)
    return [segment for part in parts for segment in ([part] if measure_width(part) <= columns else part)]


def crop_to_caret(caret: str, columns: int = 48) -> str:
    """Crop a source line and its caret line to `columns` around the caret."""
    text, _, carets = caret.rpartition("\n")
    while carets.startswith(" " * (columns * 2 // 3)) and text:
        text, carets = text[1:], carets[measure_width(text[0]) :]
    while measure_width(text) > columns:
        text = text[:-1]
    return f"{text}\n{carets[:columns]}"


def format_row(cells: Sequence[str], columns: Sequence[Column]) -> str:
    """Format a table row, with each cell wrapped and aligned in its column."""
    wrapped = [wrap_text(cell, column.width) if column.wrapped else [cell] for cell, column in zip(cells, columns)]
    return "\n".join(
        "  ".join(pad_text(part, column.width, column.align) for part, column in zip(parts, columns))
        for parts in zip_longest(*wrapped, fillvalue="")
    )


def resolve_markers(text: str, plain: bool = False) -> str:
    text = "\n".join(part for line in text.split("\n") for part in unstack_line(line)).replace(NO_BREAK_SPACE, " ")
    return text.translate(_TO_ASCII) if plain else text
