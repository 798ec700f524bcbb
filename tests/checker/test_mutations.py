"""One change to a right sheet, shown by separate evaluation to make its line false, is never `right` or `given`."""

import io
import re
from decimal import Decimal
from random import Random

import numpy as np
import pytest

from lsqwork.checker import check_sheet
from lsqwork.checker.parser import split_sides
from lsqwork.errors import InputError
from lsqwork.notation import parse, parse_with_inference
from lsqwork.terms import Symbol, get_free_symbols
from support import oracle
from support.sheets import SHEETS
from support.tiers import sample_cases

RIGHT_SHEETS = [sheet for sheet in SHEETS if sheet.first_wrong_line is None and sheet.kind == "sheet"]
SHARD_COUNT = 4
RESULT = re.compile(r"(?<=[=≈≒] )-?([0-9]*\.[0-9]*[1-9]|[1-9][0-9]+)$")
BINARY_SIGN = re.compile(r"(?<=[\w)²}] )[-+−](?= )")
EXCHANGES = [("Sxx", "Sxy"), ("x̄", "ȳ"), ("xbar", "ybar"), ("Σx", "Σy"), ("slope", "intercept"), ("傾き", "切片")]


def mutate_number(line, sheet):
    """The written result rounds the true value, so a number 2.7 times as large does not."""
    if result := RESULT.search(line):
        yield line[: result.start(1)] + str(Decimal(result[1]) * Decimal("2.7") + 3)


def mutate_sign(line, sheet):
    """A side in numbers alone, or in letters on a sheet with no data, whose value the change moves."""
    for side in split_sides(line)[1:]:
        if "E(" in side.text:  # the oracle does not know that E(u) = 0
            continue
        for sign in BINARY_SIGN.finditer(side.text):
            mutant = side.text[: sign.start()] + ("-" if sign[0] == "+" else "+") + side.text[sign.end() :]
            if line.count(side.text) == 1 and are_different(side.text, mutant, allows_letters=not sheet.rows):
                yield line.replace(side.text, mutant)


def are_different(original, mutant, allows_letters):
    try:
        if get_free_symbols(parse(original)) and not allows_letters:
            return False
        relation = parse_with_inference(f"{original} = {mutant}").term
        names = sorted({part for part in relation.walk() if isinstance(part, Symbol)}, key=str)
        values = oracle.draw_sample(names, dict.fromkeys("mnpqrskNM", 3), Random(0))
        left, right = (
            np.array(oracle.evaluate_term(side, values), dtype=complex) for side in (relation.left, relation.right)
        )
    except InputError, ZeroDivisionError, KeyError:
        return False
    return np.abs(left - right).max() > 0.2 * np.abs(left).max()


def mutate_name(line, sheet):
    """The name or label before a number, exchanged for one whose value by NumPy is far from it."""
    if sheet.model != "y ~ x" or sheet.options:
        return
    x, y = np.loadtxt(
        io.StringIO(sheet.rows.replace(";", "\n")), delimiter=",", skiprows=1, usecols=(0, 1), unpack=True
    )
    slope, intercept = np.polyfit(x, y, 1)
    means, sums = (x.mean(), y.mean()), (x.var(), np.cov(x, y, ddof=0)[0, 1])
    for names, values in zip(EXCHANGES, [sums, means, means, means, (slope, intercept), (slope, intercept)]):
        for old, new in (names, names[::-1]) if not np.isclose(*values, rtol=0.2) else ():
            if re.match(rf"{old} ?= ?[^=,]*\d", line):
                yield line.replace(old, new, 1)


@pytest.mark.parametrize("seed", sample_cases(range(SHARD_COUNT), SHARD_COUNT))
def test_a_false_line_is_never_accepted(seed):
    random, accepted, mutant_count = Random(seed), [], 0
    for sheet in RIGHT_SHEETS[seed::SHARD_COUNT]:
        lines = sheet.text.split("\n")
        mutators = random.sample([mutate_number, mutate_sign], 2)
        groups = (
            [(k, m) for k, line in enumerate(lines) for m in mutate(line, sheet)] for mutate in (mutate_name, *mutators)
        )
        if mutants := next(filter(None, groups), None):
            index, mutant = random.choice(mutants)
            mutant_count += 1
            checked = check_sheet("\n".join([*lines[:index], mutant, *lines[index + 1 :]]), sheet.problem)
            is_accepted = checked.lines[index].status in ("right", "given")
            # A changed definition is another definition, so only a line that was a claim counts.
            if is_accepted and check_sheet(sheet.text, sheet.problem).lines[index].status == "right":
                accepted.append(f"{sheet.name}: {mutant}")
    assert mutant_count > 10
    assert not accepted
