"""Every displayed line is recomputed from its printed numbers, by arithmetic that the product does not use."""

import random
from decimal import Decimal
from itertools import pairwise

import pytest
import sympy
from flint import fmpq

import lsqwork
from lsqwork import document, terms
from lsqwork.fitting import METHODS
from lsqwork.options import Options
from lsqwork.solutions import display_precision, fit_lesson_data
from lsqwork.solutions.fitted_equation import round_coefficients
from lsqwork.solutions.lesson_examples import LESSON_SPECS
from lsqwork.tables import read_table
from support.tiers import sample_cases


def to_sympy(term):
    parts = [to_sympy(child) for child in term.children]
    match term:
        case terms.Number(number, text):
            return sympy.Rational(text or number)
        case terms.Special("i"):
            return sympy.I
        case terms.Matrix(_, width):
            return sympy.Matrix(len(parts) // width, width, parts) if parts[1:] else parts[0]
        case terms.Add():
            return sum(parts[1:], parts[0])
        case terms.Mul():
            result = sympy.prod(parts[1:], parts[0])
            return result[0] if getattr(result, "shape", None) == (1, 1) else result
        case terms.Neg():
            return -parts[0]
        case terms.Div():
            return parts[0] / parts[1]
        case terms.Pow():
            return parts[0] ** parts[1]
        case terms.Inverse():
            return parts[0] ** -1
        case terms.Transpose():
            return getattr(parts[0], "T", parts[0])
        case terms.Adjoint():
            return parts[0].H
        case terms.Special("pi"):
            return sympy.pi
        case terms.Call("pinv"):
            return parts[0].pinv()
        case terms.Call("sqrt" | "log" | "exp" | "abs" as function):
            return getattr(sympy, function.replace("abs", "Abs"))(parts[0])
    raise NotImplementedError(term)


def get_entries(term):
    result = to_sympy(term)
    return [sympy.expand(entry) for entry in (result if isinstance(result, sympy.MatrixBase) else [result])]


def is_numeric(term):
    return isinstance(term, terms.Term) and not terms.get_free_symbols(term) and terms.DOTS not in term.walk()


def is_equal(left, right):
    return all(
        abs(sympy.N(a - b, 50, maxn=100)) < 1e-60 for a, b in zip(get_entries(left), get_entries(right), strict=True)
    )


def rounds_to(left, right):
    printed = right.entries if isinstance(right, terms.Matrix) else [right]
    for actual, entry in zip(get_entries(left), printed, strict=True):
        numbers = [part for part in entry.walk() if isinstance(part, terms.Number)]
        half = sympy.Rational(10) ** max((Decimal(n.text or 0).as_tuple().exponent for n in numbers), default=0) / 2
        if any(abs(part) > half for part in (actual - to_sympy(entry)).as_real_imag()):
            return False
    return True


def walk_blocks(blocks):
    for block in blocks:
        yield from walk_blocks(block.blocks) if isinstance(block, document.Section) else [block]


def split_relation(sign, term):
    if isinstance(term, terms.Relation):
        return [*split_relation(sign, term.left), (term.sign, term.right)]
    return [(sign, term)]


def check_chain(chain):
    links, check_count = [], 0
    for row in chain.rows:
        links += [("", row.left)] * (row.left is not None) + split_relation(row.sign, row.right)
    for (_, left), (sign, right) in pairwise(links):
        if sign and is_numeric(left) and is_numeric(right):
            assert is_equal(left, right) if sign == "=" else rounds_to(left, right), (left, sign, right)
            check_count += 1
    return check_count


def check_table(table):
    rows, check_count = [row for row in table.rows if terms.DOTS not in row], 0
    for j, heading in enumerate(table.header):
        claims = []
        for row in rows if isinstance(heading, terms.Term) else []:
            others = {h: cell for h, cell in zip(table.header, row) if h != heading and isinstance(h, terms.Term)}
            others.pop(terms.Symbol("i"), None)
            claims.append((terms.substitute(heading, others), row[j]))
        if table.footer and is_numeric(table.footer[j]) and len(rows) == len(table.rows):
            claims.append((terms.make_sum(row[j] for row in rows), table.footer[j]))
        for left, right in claims:
            if is_numeric(left):
                assert is_equal(left, right) or rounds_to(left, right), (heading, left, right)
                check_count += 1
    return check_count


def check_blocks(blocks):
    checkers = {document.Chain: check_chain, document.Table: check_table}
    return sum(checkers[type(block)](block) for block in walk_blocks(blocks) if type(block) in checkers)


def generate_data(generator):
    n, decimal_places, offset = (
        generator.choice([3, 4, 7, 15]),
        generator.choice([0, 0, 1, 3]),
        generator.choice([0, 0, 2020]),
    )
    scale = generator.choice(["", "", "e-7", "e9"])

    def generate_column(shift=0, unit=""):
        return [Decimal(f"{shift + generator.uniform(1, 9):.{decimal_places}f}{unit}") for _ in range(n)]

    x = [entry + 10 * k for k, entry in enumerate(generate_column(offset))]
    return {
        "x": x,
        "z": generate_column(),
        "u": generate_column(),
        "y": generate_column(-4, scale),
        "g": list("ab" * n)[:n],
    }


MODELS = [
    ("y ~ x", {}),
    ("y ~ x - 1", {}),
    ("y ~ x", {"weights": "u"}),
    ("y ~ x - 1", {"weights": "u"}),
    ("y ~ x + z", {}),
    ("y ~ poly(x, 3)", {}),
    ("log(u) ~ log(x)", {}),
    ("y ~ x * g", {}),
    ("y ~ x + I(2*x) + z", {}),
    ("y ~ 1", {}),
    ("y ~ x", {"ridge": "0.5"}),
    ("y ~ x + z", {"ridge": "0.1,3", "penalize_intercept": True, "weights": "u"}),
    ("y ~ x + z", {"lasso": 2}),
    ("y ~ x", {"bayes": "2,25"}),
    ("y ~ x", {"degrees": "1,2,4"}),
]


@pytest.mark.parametrize(("formula", "options"), sample_cases(MODELS, 4, unpack=True))
def test_each_line_of_a_fit_is_true_as_displayed(formula, options):
    generator, check_count = random.Random(formula + str(options)), 0
    point = {name: "a" if name == "g" else 3 for name in "xzg" if name in formula.partition("~")[2].replace("log", "")}
    for method in METHODS:
        result = lsqwork.fit(
            generate_data(generator), formula, method=method, predict=[point] if point else None, **options
        )
        check_count += check_blocks(result.build_document(Options(digits=generator.choice([None, 2, 3, 6]))).blocks)
    assert check_count > 20


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x", {"sigma": "u", "derived": ["g = 4 pi^2/slope", "c = -intercept/slope"], "predict": "x=3,u=2"}),
        ("y ~ x + z", {"sigma": 0.5, "derived": "c = 9.81 intercept x/z", "anova": True, "diagnostics": True}),
        ("y ~ 1", {"sigma": "u"}),
        ("y ~ g", {"anova": True, "compare": "y ~ 1", "robust": "hc3", "predict": "g=a"}),
        ("y ~ x", {"diagnostics": True, "derived": "c = slope + intercept"}),
        ("y ~ x - 1", {"weights": "1/u", "robust": "hc1", "diagnostics": True}),
    ],
)
def test_each_line_of_inference_is_true_as_displayed(formula, options):
    generator = random.Random(formula + str(options))
    data = generate_data(generator)
    result = lsqwork.fit(data, formula, test_data=generate_data(generator), **options)
    assert check_blocks(result.build_document(Options(detail="full")).blocks) > 10


@pytest.mark.parametrize("method", METHODS[2:])
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("[[1,0],[1,1],[1,2]]", "[6,0,0]"),
        ("[[1,2,3],[0,1,1]]", "[6,2]"),
        ("[[1,2],[2,4],[3,6]]", "[1,2,4]"),
        ("[[1,i],[2-i,1],[0,3i]]", "[1,2,i]"),
        ("[[1,i],[i,-1]]", "[1,2]"),
        ("[[1.234,5.678,1],[9.1011,1.21,3],[1.41,5.16,1.7],[1,8,1.9]]", "[2,0.21,2.2,2.3]"),
        ("[[sqrt(2),1],[1,3],[0,1]]", "[1,2,3]"),
        ("[[2]]", "[3]"),
        ("[[1,2]]", "[3]"),
        ("[0,0]", "[1,2]"),
    ],
)
def test_each_line_of_a_system_is_true_as_displayed(a, b, method):
    result = lsqwork.solve(a, b, method=method)
    assert check_blocks(result.build_document(Options(detail="full")).blocks) or not result.rank


@pytest.mark.parametrize("a", ["[[1,0],[1,1],[1,2]]", "[[0,1],[0,2.5],[0,3]]", "[[1,i],[2,1],[0,sqrt(2)]]"])
@pytest.mark.parametrize("constraints", [("[[1,0],[1,0.7]]", "[1,2]"), ("[[0,1]]", "[1]")])
def test_each_line_of_a_constrained_system_is_true_as_displayed(a, constraints):
    assert check_blocks(lsqwork.solve(a, "[6,0,1]", subject_to=constraints).build_document(Options()).blocks)


@pytest.mark.parametrize("lesson", LESSON_SPECS)
def test_each_line_after_a_lesson_is_true_as_displayed(lesson):
    model = lsqwork.fitting.ModelOptions(
        **{"weighted": {"weights": "u"}, "uncertainties": {"sigma": "u"}}.get(lesson, {})
    )
    result = fit_lesson_data(lesson, read_table(generate_data(random.Random(lesson))), "y ~ x", model)
    assert check_blocks(result.build_blocks(Options())) > 0


def test_the_check_itself_refuses_a_line_that_rounding_has_made_false():
    parse = lsqwork.notation.parse
    chain = document.Chain((document.Row(parse("50.5 - 0.80 * 161.5"), "≈", parse("-78.77")),))
    with pytest.raises(AssertionError):
        check_chain(chain)


@pytest.mark.parametrize(
    ("text", "expected"), [("1.2349", False), ("1.235", True), ("1.24499", True), ("1.245", False), ("1.2455", False)]
)
def test_the_rounding_tolerance_is_half_a_unit(text, expected):
    parse = lsqwork.notation.parse
    assert display_precision.rounds_to(parse(text), parse("1.24")) == expected
    assert display_precision.rounds_to(parse(f"-{text}"), parse("-1.24")) == expected


@pytest.mark.parametrize(("x", "expected"), [(fmpq(14), "0.333"), (fmpq(16), "0.3333")])
def test_a_fitted_equation_is_accurate_to_half_a_unit(x, expected):
    # With the slope 0.333, the fitted value is off by 0.47 units of its third digit at x = 14, and 0.53 at x = 16.
    [slope] = round_coefficients([fmpq(1_000_001, 3_000_000)], [[x]], 3)
    assert slope.term.text == expected


def test_a_tie_adds_a_digit_to_the_result_and_not_to_its_operands():
    data = {"x": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], "y": [12.4, 14.9, 17.0, 19.6, 21.8, 24.3]}
    table = lsqwork.fit(data, sigma=0.1, method="deviations").render(only="deviations")
    assert "51.5" in table  # 100 × 0.15 × 3.4333…
    assert "3.433333" not in table
