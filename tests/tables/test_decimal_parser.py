"""The vectorized parser agrees with `Fraction`."""

import random
import re
from fractions import Fraction

import numpy as np
import pytest

from lsqwork.tables.decimal_parser import parse_decimals


def parse_cells(cells, separator="."):
    text = "".join(f"{cell};" for cell in cells).encode()
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(";"))
    decimals = parse_decimals(text, np.append(0, ends[:-1] + 1), ends, separator)
    parts = zip(decimals.signs.tolist(), decimals.digits.tolist(), decimals.places.tolist(), decimals.is_valid)
    return [sign * digits / Fraction(10) ** places if is_valid else None for sign, digits, places, is_valid in parts]


@pytest.mark.parametrize("max_length", [1, 3, 4, 5, 8, 9, 16, 17, 21, 28, 40])
@pytest.mark.parametrize("extra_characters", ["", ".", ".-+", ".-+eE", ".-eé, /:"])
def test_cell_is_parsed_exactly_or_invalid(max_length, extra_characters):
    generator = random.Random(max_length)
    alphabet = "0123456789" * (1 + max_length // 6) + "0" * max_length + extra_characters
    cells = ["".join(generator.choices(alphabet, k=generator.randint(0, max_length))) for _ in range(1500)]
    for cell, value in zip(cells, parse_cells(cells), strict=True):
        match = re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?0{0,20}[0-9]{1,2})?", cell)
        if value is not None:
            assert value == Fraction(cell), cell
        elif match:
            assert len(match[1]) > 28 or int(match[1].replace(".", "")) >= 10**16, cell


def test_common_float_formats_are_valid():
    generator = random.Random(0)
    numbers = [generator.gauss(0, 1) * 10.0 ** generator.randint(-9, 9) for _ in range(500)]
    cells = [text for x in numbers for text in (repr(x), f"{x:.18e}", f"{x:+.3E}", f"{x:.6f}", f"{x:g}")]
    assert parse_cells(cells) == list(map(Fraction, cells))
    assert parse_cells([cell.replace(".", ",") for cell in cells], ",") == list(map(Fraction, cells))


@pytest.mark.parametrize(
    "cell",
    [str(2**64), str(2**64 + 5), "-1" + "0" * 27 + "5", "1" + "0" * 255 + "5", "1e256", "1e1e1", "1e1.", "e1", "-"],
)
def test_overflow_is_invalid(cell):
    assert parse_cells(["1", cell, "-2.5"]) == [1, None, -2.5]
