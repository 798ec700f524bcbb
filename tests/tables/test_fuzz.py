"""Any file gives a result or an InputError."""

import random
from contextlib import suppress

from lsqwork.errors import InputError
from lsqwork.tables import read_matrix_file, read_table

TOKENS = [*'\n\n\n\n,,,,;\t |&"#%-.', "1", "2", "0", "3.5", "1,228", "2020", "2021", "x", "y", "A", "B", "NA", "5O"]
TOKENS += [
    "Total",
    "All",
    "SD",
    "=",
    "+-",
    "平均",
    "(cm)",
    "注",
    "1e999999",
    "²",
    "１",
    "\n1,2\n",
    "\n3 4\n",
    "\r",
    "$",
    "[",
    "]",
    "1/2",
]


def check_invariants(data):
    with suppress(InputError):
        read_matrix_file(data, name="a")
    try:
        table = read_table(data)
    except InputError as error:
        assert error.message("en") != error.message("ja")
        return
    assert len(set(table.columns)) == len(table.columns) and set(table.variables) <= set(table.columns)
    for name in table.columns[:6]:
        with suppress(InputError):
            [block] = table.read_blocks([name])
            assert len(block[name]) == len(block)
            assert len(block) + len(block.dropped_lines) > 0
    assert all(str(InputError(note.key, **note.values)) for note in table.notes)


def test_random_files():
    for seed in range(1500):
        generator = random.Random(seed)
        check_invariants("".join(generator.choices(TOKENS, k=generator.randrange(40))).encode())
