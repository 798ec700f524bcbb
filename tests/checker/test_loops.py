"""Closed loops: what `fit` and `derive` print checks as right, and one planted mistake is detected where it is."""

import re
from decimal import Decimal
from random import Random

import pytest

import lsqwork
from lsqwork.api.checks import build_problem
from lsqwork.checker import check_sheet, inject_errors
from lsqwork.document import Chain, Group, Section
from lsqwork.notation import PROFILES, format_term
from lsqwork.options import Options
from lsqwork.terms import SCALAR, Derivative, Relation, Symbol, get_relations
from lsqwork.verification import Status, verify
from support.tiers import sample_cases

RESULT = re.compile(r"= -?([0-9]+\.[0-9]*[1-9])$")
FITS = [
    *(("y ~ x", {"method": m, "predict": "x=7"}) for m in ("deviations", "sums", "matrix", "qr")),
    *(("y ~ x", {"method": method}) for method in ("elimination", "pseudo-inverse")),
    ("y ~ x - 1", {}),
    ("y ~ x + x^2", {}),
    ("y ~ x1 + x2", {}),
    ("y ~ x", {"weights": "w"}),
    ("y ~ x", {"ridge": 2}),
    ("y ~ x", {"lasso": 1}),
    ("y ~ x", {"bayes": (2, 3), "predict": "x=7"}),
    ("log(y) ~ x", {}),
]


def list_rows(blocks):
    for block in blocks:
        if isinstance(block, Chain):
            yield from (row for row in block.rows if row.sign)
        elif isinstance(block, Section | Group):
            yield from list_rows(block.blocks)


def format_row(row):
    return f"{format_term(row.left, 'plain') if row.left else ''} {row.sign} {format_term(row.right, 'plain')}"


def list_problems(sheet):
    return [(line.number, line.status) for line in sheet.lines if line.status in ("wrong", "undecided")]


@pytest.mark.parametrize("seed", sample_cases(range(len(FITS)), 5))
def test_a_worked_solution_is_right_until_a_result_is_changed(seed):
    (model, options), random = FITS[seed], Random(seed)
    data = {name: [k / 10 for k in random.sample(range(5, 400), 6)] for name in ("x", "x1", "x2", "y")}
    data["w"] = [1, 2, 1, 3, 2, 1]
    problem, _ = build_problem(data, model, options)
    document = lsqwork.fit(data, model, **options).build_document(Options(digits=random.randint(2, 8)))
    lines = [line for line in map(format_row, list_rows(document.blocks)) if "..." not in line]  # not abridged
    assert list_problems(check_sheet("\n".join(lines), problem)) == []

    k, result = random.choice([(k, actual) for k, line in enumerate(lines) if (actual := RESULT.search(line))])
    lines[k] = lines[k][: result.start(1)] + str(Decimal(result[1]) * 3)
    assert list_problems(check_sheet("\n".join(lines), problem)) == [(k + 1, "wrong")]


@pytest.mark.parametrize("notation", sample_cases(PROFILES, 4))
@pytest.mark.parametrize("method", ["deviations", "matrix", "elimination", "qr"])
def test_a_worked_solution_is_right_in_any_notation(notation, method):
    data, options = {"x": [1, 2, 4, 5, 8], "y": [3, 4, 8, 9, 13]}, {"method": method, "predict": "x=7"}
    document = lsqwork.fit(data, "y ~ x", **options).build_document(Options(notation=notation))
    sheet = check_sheet(
        "\n".join(map(format_row, list_rows(document.blocks))), build_problem(data, "y ~ x", options)[0]
    )
    assert sheet.verdict == "right"


def format_declaration(symbol):
    rows, columns = symbol.shape
    noun = f"{'sequence' if 'sequence' in symbol.traits else 'vector'} {rows}"
    noun = "scalar" if symbol.shape == SCALAR else noun if columns == 1 else f"matrix {rows} x {columns}"
    return f"{format_term(symbol, 'plain')}: {' '.join(symbol.traits - {'sequence'})} {noun}"


def format_sheet(step, claims):
    """The step's declarations, definitions and hypotheses, and then the claims."""
    definitions, hypotheses = step.context.definitions, [*step.context.hypotheses, *get_relations(step.before)]
    parts = [part for term in (*definitions, *hypotheses, *claims) for part in term.walk()]
    names = dict.fromkeys(p for p in parts if isinstance(p, Symbol) and not p.traits & {"index", "size"})
    lines = [f"let {'; '.join(map(format_declaration, names))}"]
    lines += [
        f"{word} {format_term(r, 'plain')}" for word, rs in (("let", definitions), ("assume", hypotheses)) for r in rs
    ]
    return "\n".join([*lines, *(format_term(claim, "plain") for claim in claims)])


@pytest.mark.parametrize("lesson", sample_cases(["line", "projection", "ridge"], 3))
def test_a_lesson_is_right_until_a_wrong_rule_is_applied(lesson):
    random, detected_count = Random(0), 0
    steps = [step for step in lsqwork.derive(lesson).derivation.steps if step.status == "proved"]
    for step in random.sample(steps, 10):
        claims = get_relations(step.after) or [Relation(step.before, step.sign, step.after)]
        assert check_sheet(format_sheet(step, claims)).verdict == "right"
        if step.sign == "=" and (corrupted := [term for _, term in inject_errors(step.after)]):
            claim = Relation(step.before, "=", random.choice(corrupted))
            is_claim = not isinstance(step.before, Symbol | Derivative)
            if is_claim and verify(claim, step.context, prove=False).status is Status.REFUTED:
                sheet = check_sheet(format_sheet(step, [claim]))
                assert list_problems(sheet) == [(len(sheet.lines), "wrong")]
                detected_count += 1
    assert detected_count
