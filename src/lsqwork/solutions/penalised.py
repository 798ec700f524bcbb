"""Ridge, the lasso and the Bayesian fit, and the comparison of several fits."""

from flint import fmpq

from lsqwork.document import Block, Inline, ItemList, Table
from lsqwork.errors import DerivationError
from lsqwork.fitting import Candidate, Fit, Selection, lasso
from lsqwork.fitting.evidence import compute_evidence
from lsqwork.fitting.held_out import FOLD_COUNT
from lsqwork.fitting.normal_equations import dot, get_submatrix, to_object_array
from lsqwork.fitting.selection import find_least_error
from lsqwork.numeric import linalg
from lsqwork.numeric.conversions import from_fraction
from lsqwork.quantities import EVIDENCE, QUANTITIES
from lsqwork.solutions.builder import SolutionBuilder, build_chain, build_paragraph, build_section, translate
from lsqwork.solutions.normal_equations import MAX_INVERSE_SIZE, WorkedEquations
from lsqwork.terms import ZERO, Call, Element, Inverse, Mul, Relation, Symbol, make_index_symbol, make_number

MAX_COMPARED_FITS = 5


def build_ridge_equations(equations: WorkedEquations, fit: Fit) -> list[Block]:
    """Return the normal equations with the ridge penalty added."""
    builder, size = equations.builder, fit.design.p
    penalty = next(t for t in equations.left.children[-1].children if t != builder("lambda"))
    pattern = linalg.identity(size)
    pattern[0, 0] *= int(not fit.has_unpenalized_intercept)
    builder.bind("lambda", fit.penalty)
    builder.bind(penalty, pattern)
    explanation = translate("ridge.free", D=penalty) if fit.has_unpenalized_intercept else translate("ridge.all")
    return [build_paragraph(explanation), *equations.build_products(to_object_array(fit.gram.xtx))]


def build_lasso_solution(equations: WorkedEquations, fit: Fit) -> list[Block]:
    builder, gram, w = equations.builder, fit.gram, fit.coefficients
    if not lasso.is_optimal(gram, fit.penalties, w):
        raise DerivationError("fitting.uncertified")
    active = [j for j, value in enumerate(w) if value or not fit.penalties[j]]
    xtx, xty, g = equations.parse_term("X^T X"), equations.parse_term("X^T y"), Symbol("g_j")
    products = build_chain(
        builder.build_value_line(xtx, to_object_array(gram.xtx)), builder.build_value_line(xty, equations.right)
    )
    coefficient = Element(builder("w"), (make_index_symbol("j"),))
    conditions = translate(
        "lasso.conditions",
        g=equations.parse_term("g = 2 X^T (y - X w)"),
        w=coefficient,
        equal=Relation(g, "=", builder("lambda") * Call("sign", coefficient)),
        within=Relation(Call("abs", g), "≤", builder("lambda")),
    )
    blocks: list[Block] = [
        build_paragraph(conditions, translate("lasso.free") if fit.has_unpenalized_intercept else None),
        products,
    ]
    if active:
        active_gram, signs = (
            get_submatrix(gram.xtx, active, active),
            [lasso.sign(w[j] * fit.penalties[j]) for j in active],
        )
        matrix, right, s, solution = (Symbol(name) for name in ("G", "c", "s", "v"))
        builder.bind("lambda", fit.penalty)
        rows = [
            builder.build_value_line(matrix, to_object_array(active_gram)),
            builder.build_value_line(right, to_object_array([gram.xty[j] for j in active])),
            builder.build_value_line(s, to_object_array(signs)),
            builder.build_line(
                solution, Inverse(matrix) * (right - builder("lambda/2") * s), to_object_array([w[j] for j in active])
            ),
        ]
        names = [unknown for j, unknown in enumerate(equations.unknowns) if j in active]
        blocks += [
            build_paragraph(
                translate("lasso.active", unknowns=names, v=solution, G=matrix, c=right, xtx=xtx, xty=xty, s=s)
            )
        ]
        blocks.append(build_chain(*rows))
    strength, table = builder.format_number(fit.penalty), []
    for unknown, value, negative_gradient, penalty in zip(
        equations.unknowns, w, lasso.compute_negative_gradient(gram, w), fit.penalties
    ):
        case = "free" if not penalty else "zero" if not value else "positive" if value > 0 else "negative"
        condition = translate(f"lasso.met.{case}", strength=strength)
        table.append(
            (
                unknown,
                builder.format_decimal(value),
                builder.format_decimal(negative_gradient) if not value else builder.format_number(negative_gradient),
                condition,
            )
        )
    unique = lasso.is_provably_unique(gram, fit.penalties, w)
    certificate: list[Block] = [
        build_paragraph(translate("lasso.certificate")),
        Table(
            (translate("column.coefficient"), translate("column.value"), g, translate("column.condition")),
            tuple(table),
            given_column_count=1,
        ),
        build_paragraph(translate("lasso.unique" if unique else "lasso.maybe-many")),
    ]
    builder.bind("w_hat", equations.solution)
    return [*build_section("lasso", blocks), *build_section("certificate", certificate)]


def build_posterior(equations: WorkedEquations, fit: Fit) -> list[Block]:
    builder, size = equations.builder, fit.design.p
    alpha, beta = map(from_fraction, fit.options.bayes)
    xtx, xty = equations.parse_term("X^T X"), equations.parse_term("X^T y")
    precision, mean = QUANTITIES["posterior_precision"], QUANTITIES["posterior_mean"]
    formula = equations.parse_term(precision.formula)
    prior = formula.children[0].children[-1]
    builder.bindings.update({builder("alpha"): alpha, builder("beta"): beta, prior: linalg.identity(size)})
    rows = [
        builder.build_value_line(xtx, to_object_array(fit.gram.xtx)),
        builder.build_value_line(xty, equations.right),
    ]
    grouped = builder("alpha") * prior + Mul((builder("beta"), xtx))
    rows.append(builder.build_line(precision.symbol, formula, equations.matrix * beta, precision.name, grouped))
    if size <= MAX_INVERSE_SIZE:
        covariance = to_object_array(fit.equations.inverse) / beta
        rows.append(builder.build_value_line("S", covariance, QUANTITIES["posterior_covariance"].name))
    grouped = Mul((builder("beta"), builder("S"), xty))
    rows.append(
        builder.build_line(mean.symbol, equations.parse_term(mean.formula), equations.solution, mean.name, grouped)
    )
    mode = translate("bayes.mode", m=builder("m"), strength=builder.format_equality("alpha/beta", fit.penalty))
    return build_section(
        "posterior",
        [
            build_paragraph(translate("bayes.posterior", m=builder("m"), S=builder("S"))),
            build_chain(*rows),
            build_paragraph(mode),
        ],
    )


def build_evidence(builder: SolutionBuilder, fit: Fit) -> list[Block]:
    """Return the section on the log evidence of a Bayesian fit, after its posterior."""
    if not (evidence := compute_evidence(fit)):
        return []
    parse, is_weighted = EVIDENCE.parse_term, bool(fit.design.weights)
    builder.bind(parse("p"), fmpq(fit.design.p))
    symbols = {"E_m": Symbol("E_0")}  # the subscript m would follow the posterior mean to m_N
    residual_sum = builder("(y - X m)^T W (y - X m)" if is_weighted else "||y - X m||^2")
    lines = [
        builder.build_line(parse("RSS"), residual_sum, fit.rss, QUANTITIES["rss"].name, ZERO),
        builder.build_value_line("||m||^2", dot(fit.coefficients, fit.coefficients)),
        builder.build_quantity("posterior_error", evidence.error, symbols),
        builder.build_value_line("det(S^-1)", evidence.determinant),
        *[builder.build_value_line("log(det(W))", evidence.log_weights)] * is_weighted,
        builder.build_quantity(
            "weighted_log_evidence" if is_weighted else "log_evidence", evidence.log_evidence, symbols
        ),
    ]
    counts = {name: builder.format_equality(name, builder.bindings[parse(name)]) for name in "np"}
    return build_section(
        "evidence", [build_paragraph(translate("bayes.evidence", Z=parse("Z"), **counts)), build_chain(*lines)]
    )


def build_precision_updates(builder: SolutionBuilder, fit: Fit) -> list[Block]:
    """Return the section with one re-estimation of α and β, after the section on the evidence."""
    if not fit.rss or not any(fit.coefficients):
        return []
    trace = sum(fit.equations.inverse[j, j] for j in range(fit.design.p)) / builder.bindings[builder("beta")]
    keys = ("effective_parameters", "prior_precision_update", "noise_precision_update")
    lines = [builder.build_value_line("tr(S)", trace), *map(builder.build_quantity, keys)]
    return build_section("updates", [build_paragraph(translate("bayes.updates")), build_chain(*lines)])


def build_test_error(builder: SolutionBuilder, selection: Selection) -> list[Block]:
    """Return the training and the test error of the selected fit."""
    fit, test = selection.fit, selection.test_designs[selection.fit.design]
    lines = []
    errors = {"train": (fit.design, fit.rss / fit.gram.total_weight), "test": (test, selection.compute_test_error(fit))}
    for suffix, (design, error) in errors.items():
        symbols = {name: Symbol(f"{name}_{suffix}") for name in ("RSS", "n", "MSE", "RMSE")}
        builder.bindings.update(
            {symbols["n"]: design.gram.total_weight, symbols["RSS"]: error * design.gram.total_weight}
        )
        lines += [
            builder.build_quantity("mean_squared_error", error, symbols),
            builder.build_quantity("root_mean_squared_error", None, symbols),
        ]
    notes: list[Inline] = [*test.table.notes, *filter(None, [test.dropped_note])]
    paragraph = build_paragraph(translate("test.intro", n=test.n), translate("test.weighted") if test.weights else None)
    return [paragraph, *([ItemList(tuple(notes))] if notes else []), build_chain(*lines)]


def build_comparison(builder: SolutionBuilder, selection: Selection) -> list[Block]:
    """Return tables of the errors and the coefficients for each λ or degree."""
    candidates, fit = selection.candidates, selection.fit
    if not candidates:
        return []
    by_degree = bool(fit.options.degrees)
    setting: Inline = translate("column.degree") if by_degree else Symbol("lambda")
    best = find_least_error(candidates)
    header = [setting, *[translate("column.unknowns"), translate("column.rank")] * by_degree]
    header += [
        *[translate("column.nonzero")] * bool(fit.options.lasso),
        translate("column.training"),
        translate("column.held-out"),
        "",
        *[translate("column.test")] * bool(selection.test_designs),
        *[translate("column.evidence")] * (fit.kind == "bayes"),
    ]
    rows: list[tuple[Inline, ...]] = []
    for candidate in candidates:
        candidate_fit = candidate.fit
        counts = [
            *[candidate_fit.design.p, candidate_fit.rank] * by_degree,
            *[sum(map(bool, candidate_fit.coefficients))] * bool(fit.options.lasso),
        ]
        evidence = compute_evidence(candidate_fit)
        values = (candidate.training_error, selection.compute_test_error(candidate_fit))
        errors = [
            builder.format_decimal(value)
            for value in (*values, evidence and evidence.log_evidence)
            if value is not None
        ]
        errors.insert(1, candidate.format_held_out_error(builder.format_decimal))
        flag = translate("compare.least") if candidate in best else ""
        rows.append(
            (builder.format_number(candidate.hyperparameter), *map(make_number, counts), *errors[:2], flag, *errors[2:])
        )
    folds = min(FOLD_COUNT, fit.design.n)
    method_note = (
        translate("compare.folds", folds=folds, seed=fit.options.seed)
        if fit.options.lasso
        else translate("compare.leave-one-out")
    )
    blocks: list[Block] = [
        build_paragraph(
            translate("compare.errors"), method_note, translate("compare.test") if selection.test_designs else None
        ),
        Table(tuple(header), tuple(rows), given_column_count=1),
    ]
    singular = [c for c in candidates if c.fit.kind == "ordinary" and c.fit.rank < c.fit.design.p and by_degree]
    sentences = [
        translate("compare.singular", degree=int(c.hyperparameter), count=c.fit.design.p, rank=c.fit.rank)
        for c in singular
    ]
    displayed = select_representatives(selection)
    widest = max(displayed, key=lambda candidate: candidate.fit.design.p).fit.design.regressors
    if len(widest) <= 2 * MAX_INVERSE_SIZE:
        columns = [[*map(builder.format_decimal, c.fit.coefficients), *[""] * len(widest)] for c in displayed]
        names = [regressor.term if regressor.factors else translate("intercept") for regressor in widest]
        side_by_side = Table(
            (translate("column.term"), *(build_caption(builder, c) for c in displayed)),
            tuple(zip(names, *columns)),
            given_column_count=1,
        )
        blocks += [build_paragraph(*sentences, translate("compare.coefficients")), side_by_side]
    captions = [build_caption(builder, candidate) for candidate in best]
    return [*blocks, build_paragraph(translate("compare.best", settings=captions))]


def select_representatives(selection: Selection) -> list[Candidate]:
    """Return at most MAX_COMPARED_FITS candidates that span the range and include the selected fit."""
    candidates = selection.candidates
    if len(candidates) <= MAX_COMPARED_FITS:
        return list(candidates)
    indices = {0, len(candidates) // 2, len(candidates) - 1}
    return [c for k, c in enumerate(candidates) if k in indices or c.fit is selection.fit]


def build_caption(builder: SolutionBuilder, candidate: Candidate) -> Inline:
    if candidate.fit.options.degrees:
        return translate("degree", degree=int(candidate.hyperparameter))
    return builder.format_equality(Symbol("lambda"), candidate.hyperparameter)
