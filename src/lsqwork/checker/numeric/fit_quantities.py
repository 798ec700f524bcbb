"""The quantities of one fit, as terms over its columns and coefficients. Nothing is evaluated here."""

from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from typing import Any, NamedTuple

from lsqwork.numeric.conversions import to_fraction
from lsqwork.quantities import instantiate_formula
from lsqwork.terms import (
    ONE,
    TWO,
    Add,
    Array,
    Call,
    Div,
    Element,
    Inverse,
    Matrix,
    Mul,
    Norm,
    Pow,
    Shape,
    Sum,
    Symbol,
    Term,
    Trait,
    get_free_symbols,
    get_rational_value,
    is_scalar,
    make_index_symbol,
    make_label,
    make_matrix,
    make_number,
    make_product,
    make_sum,
    substitute,
)
lazy from lsqwork.fitting import Fit

ROW = make_index_symbol("i")
ROW_COUNT, PENALTY = Symbol("#n"), Symbol("#lambda")
PRIOR_PRECISION, NOISE_PRECISION = Symbol("#alpha"), Symbol("#beta")
T_TAILS, T_QUANTILE, F_QUANTILE = (
    Symbol(name, traits=frozenset({Trait.FUNCTION})) for name in ("#t_tails", "#t_quantile", "#f_quantile")
)
LOG_BASES = {"log2": 2, "log10": 10}
MAX_MANUAL_ROWS = 30
MAX_MANUAL_COEFFICIENTS = 6  # in a larger fit, only the matrix formula for the coefficients is followed


class Layout(NamedTuple):
    """The coefficient that each column of the design matrix belongs to, and whether the columns are centred."""

    order: tuple[int, ...]
    is_centred: bool = False


def build_root(term: Term) -> Term:
    return Call("sqrt", term)


def get_entry(column: Term) -> Term:
    """Return the entry of `column` in row `ROW`. A scalar is the same in every row."""
    if isinstance(column, Array) and column.indices == (ROW,):
        return column.body
    return column if is_scalar(column) else Element(column, (ROW,))


def _quantity(build_formulas: Callable[..., Sequence[Term]]) -> Callable[..., Term]:
    """Make a method that lists equivalent formulas return the first, and register the others as alternatives."""

    @wraps(build_formulas)
    def get_quantity(self: FitQuantities, *arguments: Any) -> Term:
        if (key := (build_formulas, arguments)) not in self.cache:
            self.cache[key], *alternatives = build_formulas(self, *arguments)
            self.alternatives.setdefault(self.cache[key], []).extend(alternatives)
        return self.cache[key]

    return get_quantity


class FitQuantities:
    """Terms for everything that a student computes about `fit`.

    `alternatives` holds the other formulas by which a quantity may be reached. They need not be true of every fit.
    In the methods, `w` is the column of weights or of ones, and `ddof` is subtracted from a variance's divisor.
    """

    def __init__(self, fit: Fit, column_names: Sequence[str]) -> None:
        design = fit.design
        self.fit, self.n, self.p, self.first_slope = fit, design.n, design.p, int(design.has_intercept)
        self.cache: dict[object, Term] = {}
        self.alternatives: dict[Term, list[Term]] = {}
        self.data = {name: Symbol(f"#column {name}", Shape(self.n, 1)) for name in column_names}
        self.coefficients = [Symbol(f"#coefficient {index}") for index in range(self.p)]
        self.indicators: dict[int, Symbol] = {}  # the columns of the design that no formula of the data gives
        self.ones = self.build_column(ONE)
        column = None if fit.options.sigma else self.data.get(design.weights or "")  # a column of σ is not the weights
        self.w = (column or Symbol("#weights", Shape(self.n, 1))) if design.weights else self.ones
        self.y = self._translate(design.response)
        self.response_name = next((symbol.name[1:-1] for symbol in get_free_symbols(design.response)), "")
        self.columns = [
            self._build_regressor(index, regressor.term) for index, regressor in enumerate(design.regressors)
        ]
        self.default_layout = Layout(tuple(range(self.p)))
        self.has_classical_errors = self.n > fit.rank == self.p and not fit.options.robust
        self.residual_df = ROW_COUNT - make_number(fit.rank)

    def _build_regressor(self, index: int, term: Term) -> Term:
        if {symbol.name[1:-1] for symbol in get_free_symbols(term)} <= self.data.keys():
            return self._translate(term)
        return self.indicators.setdefault(index, Symbol(f"#indicator {index}", Shape(self.n, 1)))

    def _translate(self, term: Term) -> Term:
        """A term of the model formula as a column."""

        def translate_logarithms(part: Term) -> Term:
            if isinstance(part := part.map(translate_logarithms), Call) and part.function in (*LOG_BASES, "ln"):
                base = LOG_BASES.get(part.function)
                return Call("log", part.body) / Call("log", make_number(base)) if base else Call("log", part.body)
            return part

        entries: dict[Term, Term] = {make_label(name): get_entry(column) for name, column in self.data.items()}
        return self.build_column(translate_logarithms(substitute(term, entries)))

    def build_column(self, entry: Term) -> Term:
        """Return the column whose entry in row `ROW` is `entry`."""
        match entry:
            case Element(Symbol(shape=(_, 1)) as column, (index,)) if index == ROW:
                return column
        return Array(entry, (ROW,), Shape(self.n, 1))

    def untransform(self, response: Term) -> Term | None:
        """Return a value of the response in the units of the data, or None if the model does not transform them."""
        match self.fit.design.response:
            case Call("log" | "ln", Symbol()):
                return Call("exp", response)
            case Call(function, Symbol()) if function in LOG_BASES:
                return Pow(make_number(LOG_BASES[function]), response)
            case Call("sqrt", Symbol()):
                return response**2
            case Div(numerator, Symbol()) if numerator == ONE:
                return ONE / response
        return None

    # Sums over the rows

    def build_sum(self, *columns: Term) -> Term:
        entries = [get_entry(column) for column in columns if column != self.ones]
        return Sum(make_product(entries), ROW, ONE, make_number(self.n)) if entries else ROW_COUNT

    def build_mean(self, u: Term, w: Term) -> Term:
        return self.build_sum(w, u) / self.build_sum(w)

    def build_deviations(self, u: Term, w: Term) -> Term:
        return self.build_column(Add((get_entry(u), -self.build_mean(u, w))))

    @_quantity
    def build_products(self, u: Term, v: Term, w: Term) -> list[Term]:
        raw, u_mean, v_mean = self.build_sum(w, u, v), self.build_mean(u, w), self.build_mean(v, w)
        return [
            self.build_sum(w, self.build_deviations(u, w), self.build_deviations(v, w)),
            raw - self.build_sum(w, u) * self.build_sum(w, v) / self.build_sum(w),
            raw - self.build_sum(w) * u_mean * v_mean,
            raw - self.build_sum(w, v) * u_mean,
        ]

    @_quantity
    def build_covariance(self, u: Term, v: Term, w: Term, ddof: int) -> list[Term]:
        by_means = self.build_sum(w, u, v) / self.build_sum(w) - self.build_mean(u, w) * self.build_mean(v, w)
        return [self.build_products(u, v, w) / (self.build_sum(w) - make_number(ddof)), by_means]

    def build_sd(self, u: Term, w: Term, ddof: int) -> Term:
        return build_root(self.build_covariance(u, u, w, ddof))

    @_quantity
    def build_correlation(self, u: Term, v: Term, w: Term) -> list[Term]:
        sums = {"S_xy": self.build_products(u, v, w), "S_xx": self.build_products(u, u, w)}
        return [
            instantiate_formula("correlation", sums | {"S_yy": self.build_products(v, v, w)}),
            *(self.build_covariance(u, v, w, k) / (self.build_sd(u, w, k) * self.build_sd(v, w, k)) for k in (0, 1)),
        ]

    # The fit

    def build_prediction(self, row: Sequence[Term]) -> Term:
        return make_sum(c if x == ONE else c * x for c, x in zip(self.coefficients, row))

    def build_row(self, point: Sequence[Term]) -> tuple[Term, ...]:
        """Return the row of the design matrix at which the predictors have the values `point`."""
        entries = (get_entry(self.data[name]) for name in self.fit.design.formula.predictors)
        values: dict[Term, Term] = dict(zip(entries, point))
        return tuple(substitute(get_entry(column), values) for column in self.columns)

    def build_half_life(self) -> Term | None:
        """Return the step in the predictor over which an exponential fit halves or doubles."""
        factor = self.untransform(self.coefficients[-1])
        is_exponential = isinstance(response := self.fit.design.response, Call) and response.function[0] == "l"
        if not (factor and is_exponential and self.p == 2 and self.columns[-1] in self.data.values()):
            return None
        return Call("log", TWO) / Call("abs", Call("log", factor))

    def find_response(self, row: Sequence[Term]) -> Term | None:
        """Return the response in the one row of the data whose regressors are the numbers `row`."""
        point = [get_rational_value(entry) for entry in row]
        if self.n > MAX_MANUAL_ROWS or None in point or self.untransform(ONE):
            return None
        rows = [
            k for k, other in enumerate(self.fit.design.observations, 1) if list(map(to_fraction, other.x)) == point
        ]
        return Element(self.y, (make_number(rows[0]),)) if len(rows) == 1 else None

    @cached_property
    def fitted(self) -> Term:
        return self.build_column(self.build_prediction([*map(get_entry, self.columns)]))

    @cached_property
    def residuals(self) -> Term:
        return self.build_column(Add((get_entry(self.y), -get_entry(self.fitted))))

    @cached_property
    def rss(self) -> Term:
        squares = get_entry(self.residuals) ** 2
        return self.build_sum(self.w, self.build_column(squares))

    @cached_property
    def tss(self) -> Term:
        return (
            self.build_products(self.y, self.y, self.w) if self.first_slope else self.build_sum(self.w, self.y, self.y)
        )

    @cached_property
    def ess(self) -> Term:
        entry = get_entry(self.fitted)
        deviation = Add((entry, -self.build_mean(self.y, self.w))) if self.first_slope else entry
        return self.build_sum(self.w, self.build_column(deviation**2))

    def build_summary(self, key: str) -> Term:
        """Return the statistic `key` of the table of quantities."""
        values = {"RSS": self.rss, "TSS": self.tss, "n": ROW_COUNT, "p": make_number(self.fit.rank)}
        variance = instantiate_formula("unbiased_noise", values)
        prefix = "uncentred_" if not self.first_slope and key in ("f_statistic", "adjusted_r_squared") else ""
        return instantiate_formula(prefix + key, values | {"s^2": variance})

    @cached_property
    def variance(self) -> Term:
        return self.build_summary("unbiased_noise")

    def build_loss(self, is_penalised: bool) -> Term:
        sizes = [Call("abs", c) if self.fit.kind == "lasso" else c**2 for c in self.coefficients]
        return self.rss + PENALTY * make_sum(sizes[self.fit.has_unpenalized_intercept :]) if is_penalised else self.rss

    @_quantity
    def build_standard_error(self, index: int, is_scaled: bool) -> list[Term]:
        """With `is_scaled`, the noise variance is estimated from the residuals; otherwise the weights are 1/σ²."""
        variance = self.variance if is_scaled else ONE
        x, inverse = self.columns[-1], Inverse(self.build_gram(self.default_layout))
        entry = inverse if self.p == 1 else Element(inverse, (make_number(index + 1),) * 2)
        squares, mean = self.build_products(x, x, self.w), self.build_mean(x, self.w)
        values = {"s^2": variance, "S_xx": squares, "n": self.build_sum(self.w), "xbar": mean}
        line_factor = ONE / squares if index else ONE / self.build_sum(self.w) + mean**2 / squares
        return [
            build_root(variance * entry),
            instantiate_formula("se_slope" if index else "se_intercept", values),
            *(build_root(variance) * build_root(factor) for factor in (line_factor, entry)),
        ]

    def build_prediction_error(self, row: Sequence[Term], is_new: bool, is_scaled: bool) -> Term:
        """Return the standard error of the fitted mean at `row`, or of a new observation there."""
        return build_root((self.variance if is_scaled else ONE) * (make_number(is_new) + self.build_leverage(row)))

    def build_leverage(self, row: Sequence[Term]) -> Term:
        vector = Matrix(tuple(row)) if self.p > 1 else row[0]
        return vector.T * Inverse(self.build_gram(self.default_layout)) * vector

    # Matrices

    @cached_property
    def layouts(self) -> list[Layout]:
        """Intercept first, intercept last, reversed, and centred without an intercept."""
        order, first = self.default_layout.order, self.first_slope
        layouts = [self.default_layout, Layout((*order[first:], *order[:first])), Layout(order[::-1])]
        can_centre = self.fit.has_unpenalized_intercept and self.p > 2 - bool(self.fit.penalty)
        return list(dict.fromkeys(layouts + [Layout(order[1:], True)] * bool(can_centre)))

    def list_columns(self, layout: Layout) -> list[Term]:
        columns = (self.columns[index] for index in layout.order)
        return [self.build_deviations(column, self.w) if layout.is_centred else column for column in columns]

    def stack_columns(self, columns: Sequence[Term]) -> Term:
        count = len(columns)
        units = (Matrix(tuple(make_number(j == k) for k in range(count)), count) for j in range(count))
        return make_sum(map(Mul, zip(columns, units))) if count > 1 else columns[0]

    def build_design(self, layout: Layout) -> Term:
        return self.stack_columns(self.list_columns(layout))

    def build_vector(self, entries: Sequence[Term], layout: Layout) -> Term:
        return Matrix(tuple(entries[index] for index in layout.order)) if layout.order[1:] else entries[-1]

    def build_penalty_pattern(self, layout: Layout) -> Term:
        """The identity, with a zero where the intercept is not penalised."""
        diagonal = self.build_vector(
            [make_number(index >= self.fit.has_unpenalized_intercept) for index in range(self.p)], layout
        )
        return Call("diag", diagonal) if layout.order[1:] else diagonal

    @_quantity
    def build_gram(self, layout: Layout) -> list[Term]:
        columns = self.list_columns(layout)
        sums = make_matrix([[self.build_sum(self.w, u, v) for v in columns] for u in columns])
        return [sums if columns[1:] else sums.entries[0]]

    def build_moments(self, layout: Layout) -> Term:
        sums = tuple(self.build_sum(self.w, column, self.y) for column in self.list_columns(layout))
        return Matrix(sums) if sums[1:] else sums[0]

    def build_penalised_gram(self, layout: Layout) -> Term:
        gram = self.build_gram(layout)
        return (
            gram + PENALTY * self.build_penalty_pattern(layout)
            if self.fit.penalty and self.fit.kind != "lasso"
            else gram
        )

    def build_posterior_covariance(self, layout: Layout) -> Term:
        return Inverse(PRIOR_PRECISION * self.build_penalty_pattern(layout) + NOISE_PRECISION * self.build_gram(layout))

    def build_evidence(self) -> Term:
        """Return the marginal likelihood of a Bayesian fit."""
        values = {
            "p": make_number(self.p),
            "n": ROW_COUNT,
            "alpha": PRIOR_PRECISION,
            "beta": NOISE_PRECISION,
            "E_m": NOISE_PRECISION * self.build_loss(is_penalised=True) / TWO,
            "det(S^-1)": Call("det", Inverse(self.build_posterior_covariance(self.default_layout))),
        }
        logarithm = instantiate_formula("log_evidence", values)
        log_weights = self.build_column(Call("log", get_entry(self.w)))
        return Call("exp", logarithm if self.w == self.ones else logarithm + self.build_sum(log_weights) / TWO)

    def solve_on_columns(self, columns: Sequence[Term]) -> list[Term]:
        """Return the least-squares coefficients of the response on other `columns` than the design's."""
        gram = make_matrix([[self.build_sum(self.w, u, v) for v in columns] for u in columns])
        solution = Inverse(gram) * Matrix(tuple(self.build_sum(self.w, u, self.y) for u in columns))
        return [Element(solution, (make_number(k),)) for k in range(1, len(columns) + 1)]

    def build_unpenalised_solution(self, layout: Layout) -> Term:
        return Inverse(self.build_gram(layout)) * self.build_moments(layout)

    def build_orthonormal_factor(self, layout: Layout) -> Term:
        """Q by Gram–Schmidt, so that the diagonal of R is positive."""
        basis: list[Term] = []
        for column in self.list_columns(layout):
            remainder = make_sum([column, *(-Mul((q, q.T * column)) for q in basis)])
            basis.append(remainder / Norm(remainder))
        return self.stack_columns(basis)
