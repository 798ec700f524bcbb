"""The quantities that depend on the conventions of a sheet, or on what it has said so far."""

import re
from copy import replace
from fractions import Fraction

from msgspec import Struct

from lsqwork.checker.conventions import COMMON, RARE, UNCOMMON, Conventions, Option
from lsqwork.checker.numeric.fit_quantities import F_QUANTILE, ROW_COUNT, T_QUANTILE, T_TAILS, FitQuantities, Layout
from lsqwork.i18n import Message
from lsqwork.terms import ONE, TWO, Add, Apply, Call, Inverse, Matrix, Neg, Term, make_number

DEFAULT_LEVEL = Fraction(95, 100)
_LONE_SUM = re.compile(r"(?<!S)S_?\{?[xy]\}?(?![a-z])")  # an Sx beside Sxy shows that Sxy is no centred sum
_NULL_VALUE = re.compile(
    r"(?i)(?:H_?\{?[0₀]\}?|null hypothesis|帰無仮説)[^=\n]{0,20}=\s*([-−]?[0-9]{1,9}(?:\.[0-9]{1,9})?)"
)
_RAW_SUM = re.compile(r"S_?\{?x[xy]\}?\s*=\s*(?:Σ|∑|\\?sum)[^-−=/]*(?:=|$)", re.MULTILINE)
_MEAN_SUM = re.compile(r"S_?\{?x[xy]\}?\s*=[^=\n]*(?:1/n|\{1\}\{n\}|\)[²^2]*\s*/\s*n\s*(?:=|$))", re.MULTILINE)


def describe_convention(key: str, **values: object) -> Message:
    """Return the sentence `key` about a convention."""
    return Message(f"marking.convention.{key}", **values)


def build_interval(centre: Term, half_width: Term) -> Term:
    return Matrix((Add((centre, Neg(half_width))), Add((centre, half_width))))


class QuantityContext(Struct):
    """What a quantity depends on besides the fit: the sheet's conventions, and what its statements have said so far.

    `subject` is the coefficient that the current statement names, and `previous_subject` the last one named.
    `point` has the predictors' values at which the sheet predicts, and `row` the design's row there.
    `observation` is a value of the response that the sheet gives. `text` is the whole sheet.
    """

    quantities: FitQuantities
    conventions: Conventions
    text: str
    subject: int | None = None
    previous_subject: int | None = None
    level: Fraction | None = None
    point: dict[Term, Term] = {}
    row: tuple[Term, ...] | None = None
    observation: Term | None = None

    def copy_unrecorded(self) -> QuantityContext:
        """Return a copy for trying a meaning, whose conventions are not reported as consulted."""
        return replace(self, conventions=Conventions(self.conventions.selected))

    @property
    def x(self) -> Term:
        return self.quantities.columns[-1 if self.quantities.p <= 2 else self.quantities.first_slope]

    @property
    def w(self) -> Term:
        """The weights of means and variances."""
        q = self.quantities
        options = [
            Option(q.w, describe_convention("weighted-means")),
            Option(q.ones, describe_convention("plain-means")),
        ]
        return self.conventions.choose("means", options[: 1 + (q.w != q.ones)])

    @property
    def ddof(self) -> int:
        return self.conventions.choose(
            "divisor", [Option(ddof, describe_convention(f"divisor-{ddof}")) for ddof in (0, 1)]
        )

    @property
    def layout(self) -> Layout:
        q = self.quantities
        names = [regressor.term for regressor in q.fit.design.regressors]
        options = [
            Option(
                layout,
                describe_convention(
                    "centred" if layout.is_centred else "columns", names=[names[k] for k in layout.order]
                ),
            )
            for layout in q.layouts
        ]
        return self.conventions.choose("columns", options)

    @property
    def coefficient_index(self) -> int:
        """The coefficient that a bare SE, t, p or CI is about."""
        q = self.quantities
        if self.subject is not None:
            return self.subject
        default = min(q.first_slope, q.p - 1)
        options = [
            Option(default),
            Option(default if self.previous_subject is None else self.previous_subject),
            *(Option(index, cost=UNCOMMON if index else RARE) for index in range(min(q.p, 6)) if index != default),
        ]
        return self.conventions.choose("subject", options)

    @property
    def is_scaled(self) -> bool:
        """Whether standard errors use the residual variance. With weights 1/σ² of known uncertainties they do not."""
        q = self.quantities
        options = [
            Option(True, describe_convention("scaled-errors")),
            Option(False, describe_convention("unscaled-errors")),
        ]
        return q.w == q.ones or self.conventions.choose("errors", options[::-1] if q.fit.options.sigma else options)

    def build_standard_error(self, index: int) -> Term:
        return self.quantities.build_standard_error(index, self.is_scaled)

    def build_t_statistic(self, index: int) -> Term:
        """The coefficient is tested against 0, or against a value that a null hypothesis on the sheet states."""
        coefficient = self.quantities.coefficients[index]
        values = dict.fromkeys(Fraction(value.replace("−", "-")) for value in _NULL_VALUE.findall(self.text))
        options = [Option(coefficient - make_number(value)) for value in values if value]
        default = Option(coefficient, cost=RARE if options else COMMON)
        return self.conventions.choose("null", [*options, default]) / self.build_standard_error(index)

    def build_p_value(self, index: int) -> Term:
        return Apply(T_TAILS, (self.build_t_statistic(index), self.quantities.residual_df))

    def build_critical_t(self) -> Term:
        return Apply(T_QUANTILE, (make_number(self.select_level()), self.quantities.residual_df))

    def build_critical_f(self) -> Term | None:
        q = self.quantities
        if not (slope_count := q.p - q.first_slope):
            return None
        return Apply(F_QUANTILE, (make_number(self.select_level()), make_number(slope_count), q.residual_df))

    def select_level(self) -> Fraction:
        level = self.level or self.quantities.fit.options.confidence
        if not self.level and level == DEFAULT_LEVEL:
            costs = {95: COMMON, 90: RARE, 99: RARE}
            options = [
                Option(Fraction(k, 100), describe_convention("level", level=k), cost) for k, cost in costs.items()
            ]
            level = self.conventions.choose("level", options)
        return level

    def build_sum_of_products(self, u: Term, v: Term, is_capital: bool) -> Term:
        """Return what `Sxy`, or `sxy`, means."""
        q = self.quantities
        if is_capital:
            has_lone_sum = _LONE_SUM.search(self.text)
            is_raw_likely = has_lone_sum or _RAW_SUM.search(self.text) or q.w != q.ones or not q.first_slope
            is_mean_likely = has_lone_sum or _MEAN_SUM.search(self.text)
            costs = {"centred": COMMON, "covariance": UNCOMMON if is_mean_likely else RARE}
            costs["raw"] = UNCOMMON if is_raw_likely else RARE
        else:
            costs = {"covariance": COMMON, "centred": UNCOMMON if re.search(r"s_?\{?xx", self.text) else RARE}
        name = "Sxy" if is_capital else "sxy"
        options = [
            Option(sense, describe_convention(f"sums-{sense}", name=name), cost) for sense, cost in costs.items()
        ]
        match self.conventions.choose(name, options):
            case "centred":
                return q.build_products(u, v, self.w)
            case "covariance":
                return q.build_covariance(u, v, self.w, self.ddof)
        return q.build_sum(q.w, u, v)

    def build_loss(self) -> Term:
        q = self.quantities
        is_penalised = q.fit.penalty and self.conventions.choose(
            "penalty", [Option(True), Option(False, cost=UNCOMMON)]
        )
        divisors = {"1": ONE, "2": TWO, "n": ROW_COUNT, "2n": TWO * ROW_COUNT}
        options = [
            Option(term, describe_convention("loss", divisor=name) if name != "1" else None)
            for name, term in divisors.items()
        ]
        loss, divisor = q.build_loss(bool(is_penalised)), self.conventions.choose("loss", options)
        return loss if divisor == ONE else loss / divisor

    def build_prediction(self) -> Term | None:
        if self.row is None:
            return None
        prediction = self.quantities.build_prediction(self.row)
        untransformed = self.quantities.untransform(prediction)
        return self.conventions.choose("units", [Option(term) for term in (untransformed, prediction) if term])

    def find_observation(self) -> Term | None:
        """Return the response that the sheet gives, or else that of the one row of the data at its point."""
        return self.observation or (self.row and self.quantities.find_response(self.row)) or None

    def build_inverse_prediction(self) -> Term | None:
        """Return the predictor's value at which a line gives `observation`."""
        q = self.quantities
        if (
            not self.observation
            or q.untransform(ONE)
            or q.columns[-1] not in q.data.values()
            or q.p - q.first_slope != 1
        ):
            return None
        return (self.observation - q.coefficients[0] if q.first_slope else self.observation) / q.coefficients[-1]

    def build_prediction_error(self, is_new: bool) -> Term | None:
        return self.quantities.build_prediction_error(self.row, is_new, self.is_scaled) if self.row else None

    def build_mean_interval(self, is_new: bool) -> Term | None:
        if not (self.row and (error := self.build_prediction_error(is_new))):
            return None
        return build_interval(self.quantities.build_prediction(self.row), self.build_critical_t() * error)

    def build_confidence_interval(self) -> Term | None:
        """Of a coefficient, or of the mean response once the sheet has named a point."""
        q = self.quantities
        if self.row and self.subject is None and self.conventions.choose("interval", [Option(True), Option(False)]):
            return self.build_mean_interval(is_new=False)
        index = self.coefficient_index
        return build_interval(q.coefficients[index], self.build_critical_t() * self.build_standard_error(index))

    def build_uncertainty(self, index: int) -> Term:
        """Return what follows ± after the coefficient `index`."""
        error = self.build_standard_error(index)
        options = [
            Option(False, describe_convention("plus-minus-error")),
            Option(True, describe_convention("plus-minus-interval")),
        ]
        is_interval = self.conventions.choose("plus-minus", options)
        return self.build_critical_t() * error if is_interval else error

    def build_determinant(self, is_centred: bool) -> Term | None:
        q = self.quantities
        if is_centred and not (q.fit.has_unpenalized_intercept and q.p > 1):
            return None
        gram = q.build_penalised_gram(Layout(q.default_layout.order[is_centred:], is_centred))
        return gram if q.p - is_centred == 1 else Call("det", gram)

    def build_projection(self) -> Term:
        q = self.quantities
        design = q.build_design(self.layout)
        projection = design * Inverse(q.build_penalised_gram(self.layout)) * design.T
        return projection if q.w == q.ones else projection * Call("diag", q.w)
