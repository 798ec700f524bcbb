"""Simple linear regression, from a table of deviations or a table of sums."""

from itertools import compress

from flint import fmpq
from msgspec.structs import replace

from lsqwork.document import Block, Row
from lsqwork.fitting import Fit
from lsqwork.quantities import QUANTITIES
from lsqwork.solutions import statistics
from lsqwork.solutions.builder import SolutionBuilder, build_chain, build_paragraph, build_section, translate
from lsqwork.solutions.table_rounding import Column
from lsqwork.terms import Sum, make_index_symbol, make_number


def is_line(fit: Fit) -> bool:
    """Return whether `fit` has one non-constant predictor and no penalty."""
    return fit.kind == "ordinary" and fit.rank == fit.design.p == 1 + fit.design.has_intercept


def is_weighted_mean(fit: Fit) -> bool:
    design = fit.design
    return fit.kind == "ordinary" and bool(design.weights) and not (design.formula.predictors or fit.options.predict)


class LineSolution:
    """Builds the sections for a `fit` that satisfies `is_line` or `is_weighted_mean`."""

    def __init__(self, builder: SolutionBuilder, fit: Fit) -> None:
        self.builder, self.fit, self.gram = builder, fit, fit.gram
        self.weighted = fit.design.weights is not None
        self.x, self.y = fit.design.p - 1, fit.design.p  # column indices
        self.is_product_needed = (True, not fit.options.sigma, True)  # x², y² and xy; χ² takes the place of R²
        rows = fit.design.get_observations(builder.row_indices)
        self.data = {
            builder("x_i"): [row.x[-1] for row in rows],
            builder("y_i"): [row.y for row in rows],
            builder("w_i"): [row.weight for row in rows],
        }
        builder.bind("n", fmpq(fit.design.n))
        builder.bind("sum(w_i)", self.gram.total_weight)
        for text, j in (("x_i", self.x), ("y_i", self.y)):
            builder.bind(f"sum({self.weight_factor}{text})", self.gram.sum_column(j))
        for text, (j, k) in self.list_products("x_i", "y_i").items():
            builder.bind(f"sum({self.weight_factor}{text})", self.gram.sums[j + 1, k + 1])

    @property
    def weight_factor(self) -> str:
        return "w_i " if self.weighted else ""

    def list_products(self, x: str, y: str) -> dict[str, tuple[int, int]]:
        products = {f"{x}^2": (self.x, self.x), f"{y}^2": (self.y, self.y), f"{x} {y}": (self.x, self.y)}
        return dict(compress(products.items(), self.is_product_needed))

    def build_product_sums(self, suffix: str = "") -> Block:
        keys = compress(("sxx", "syy", "sxy"), self.is_product_needed)
        return build_chain(*(self.build_quantity(key + suffix) for key in keys))

    def get_quantity_key(self, key: str) -> str:
        return f"weighted_{key}" if self.weighted else key

    def build_quantity(self, key: str, value: fmpq | None = None) -> list[Row]:
        return self.builder.build_quantity(self.get_quantity_key(key), value)

    def build_column(self, text: str, is_derived: bool = True) -> Column:
        """Evaluate the formula `text` on each displayed row. Its total comes from the builder's bindings."""
        builder, heading = self.builder, self.builder(text)
        rows = [dict(zip(self.data, row)) for row in zip(*self.data.values())]
        values = [
            SolutionBuilder(builder.family, builder.options, 0, builder.bindings | row).evaluate(heading)
            for row in rows
        ]
        total = builder.bindings.get(Sum(heading, make_index_symbol("i"), make_number(1), builder("n")))
        return Column(heading, values, heading if is_derived else None, total)

    def build_data_columns(self) -> list[Column]:
        columns = statistics.build_reading_columns(self.builder, self.fit)
        has_exact_sigma = self.fit.options.sigma and all(isinstance(sigma, fmpq) for sigma in columns[-1].values)
        weight = QUANTITIES["sigma_weight"].formula if has_exact_sigma else None
        return [*columns, *[replace(self.build_column("w_i"), formula=weight)] * self.weighted]

    def build_weighted_mean(self) -> list[Block]:
        columns = [*self.build_data_columns(), self.build_column("w_i y_i")]
        lines = build_chain(self.build_quantity("mean_y"), self.builder.build_line("a", "y_bar_w"))
        table = self.builder.build_table(columns, 2)
        return build_section("means", [build_paragraph(translate("line.weighted-mean")), *table, lines])

    def build_means(self) -> Block:
        return build_chain(self.build_quantity("mean_x"), self.build_quantity("mean_y"))

    def build_deviations(self) -> list[Block]:
        builder = self.builder
        means = self.build_means()
        deviations = [f"({v}_i - {v}_bar_w)" if self.weighted else f"({v}_i - {v}bar)" for v in "xy"]
        products = self.list_products(*deviations)
        for text, indices in products.items():
            builder.bind(f"sum({self.weight_factor}{text})", self.gram.sum_centred_products(*indices))
        for text in deviations * (not self.weighted):
            builder.bind(f"sum({text})", fmpq(0))
        columns = [*self.build_data_columns(), *(self.build_column(text, False) for text in deviations)]
        columns += [self.build_column(self.weight_factor + text) for text in products]
        squares = self.build_product_sums()
        return [
            *build_section("means", [build_paragraph(translate("line.means")), means]),
            *build_section(
                "deviations",
                [
                    build_paragraph(translate("line.deviations")),
                    *builder.build_table(columns, 2 + self.weighted),
                    squares,
                ],
            ),
        ]

    def build_sums(self) -> list[Block]:
        products = list(self.list_products("x_i", "y_i"))
        texts = [*["x_i", "y_i"] * self.weighted, *products]
        table = self.builder.build_table(
            [*self.build_data_columns(), *(self.build_column(self.weight_factor + t) for t in texts)], 2 + self.weighted
        )
        blocks: list[Block] = [build_paragraph(translate("line.sums")), *table]
        if self.fit.design.has_intercept:
            squares = self.build_product_sums("_by_sums")
            blocks += [build_paragraph(translate("line.from-sums")), self.build_means(), squares]
        return build_section("sums", blocks)

    def build_dispersion(self, with_unbiased: bool = False) -> list[Block]:
        """Return variances, covariance and correlation. `with_unbiased` adds the variances with divisor n − 1."""
        if self.weighted or not self.fit.design.has_intercept:
            return []
        builder = self.builder.restrict_fractions()
        keys = ["variance_x", "variance_y", "covariance", "sd_x", "sd_y", *["correlation"] * bool(self.fit.tss)]
        blocks: list[Block] = [
            build_paragraph(translate("line.spread", n=builder.format_equality("n", fmpq(builder.n)))),
            build_chain(*map(builder.build_quantity, keys)),
        ]
        if with_unbiased or builder.options.detail == "full":
            unbiased = build_chain(*(builder.build_quantity(f"unbiased_variance_{letter}") for letter in "xy"))
            blocks += [build_paragraph(translate("line.unbiased", divisor=builder("n - 1"))), unbiased]
        return build_section("spread", blocks)

    def build_coefficients(self) -> list[Block]:
        builder, coefficients = self.builder, self.fit.coefficients
        if not self.fit.design.has_intercept:
            return build_section(
                "coefficients",
                [
                    build_paragraph(translate("line.origin")),
                    build_chain(self.build_quantity("origin_slope", coefficients[0])),
                ],
            )
        slope = self.build_quantity("slope", coefficients[1])
        centroid = [QUANTITIES[self.get_quantity_key(key)].symbol for key in ("mean_x", "mean_y")]
        blocks: list[Block] = [
            build_paragraph(translate("line.coefficients", x=centroid[0], y=centroid[1])),
            build_chain(slope, self.build_quantity("intercept", coefficients[0])),
        ]
        if builder("r") in builder.bindings and builder.options.detail != "brief":
            others = (
                builder.restrict_fractions().build_quantity(f"slope_by_{method}", coefficients[1])
                for method in ("covariance", "correlation")
            )
            blocks += [build_paragraph(translate("line.same-slope")), build_chain(*others)]
        return build_section("coefficients", blocks)
