"""The single definition of each named quantity: its symbol, its formula and its names.

Fits compute their statistics from these formulas, worked solutions substitute numbers into them, the checker
resolves students' symbols with them, and each lesson verifies its results against them.
"""

from collections.abc import Mapping
from functools import cache, cached_property
from math import prod

from flint import arb
from msgspec import Struct

from lsqwork.i18n import LANGUAGES, Message, get_wording
from lsqwork.notation import Scope, parse
from lsqwork.numeric.conversions import Real, from_fraction, with_working_precision
from lsqwork.numeric.scalars import FUNCTIONS
from lsqwork.terms import Add, Call, Div, Mean, Mul, Neg, Number, Pow, Special, Term, substitute

SEQUENCES = """x, y, w, e, y_hat: sequence n
    a, b, r, R, s, s_x, s_y, s_xy, s_ab, u_x, u_y, S_xx, S_yy, S_xy: scalar
    RSS, ESS, x_bar_w, y_bar_w, x_0, y_hat_0: scalar; SE: function"""
MATRICES = """X: matrix n x p; y, y_hat, e: vector n; w, w_hat, m, phi, g: vector p
    W: positive-definite diagonal matrix n x n; D: diagonal matrix p x p; P: matrix n x n
    Q: orthonormal matrix n x p; R: matrix p x p; S: positive-definite matrix p x p
    lambda, alpha, beta: positive scalar; v, y_hat_0: scalar"""
WEIGHTED_SUMS = frozendict(S_w="w_i", S_wx="w_i x_i", S_wy="w_i y_i", S_wxx="w_i x_i^2", S_wxy="w_i x_i y_i")


class QuantityFamily(Struct, frozen=True, eq=False, dict=True):
    """Quantities that share their symbols. A symbol that the family does not define is looked up in `parent`."""

    declarations: str
    parent: QuantityFamily | None = None

    @cached_property
    def scope(self) -> Scope:
        return Scope().declare(self.declarations)

    @cache  # noqa: B019  (families are module constants)
    def parse_term(self, text: str) -> Term:
        return parse(text, self.scope)

    @cached_property
    def definitions(self) -> dict[Term, Quantity]:
        """The first quantity in the table for each symbol."""
        local_definitions = {q.symbol: q for q in reversed(QUANTITIES.values()) if q.family is self}
        return (self.parent.definitions if self.parent else {}) | local_definitions


class Quantity(Struct, frozen=True):
    key: str
    family: QuantityFamily
    equation: str

    @property
    def symbol(self) -> Term:
        return self.family.parse_term(self.equation.partition(" = ")[0])

    @property
    def formula(self) -> Term:
        return self.family.parse_term(self.equation.partition(" = ")[2])

    @property
    def relation(self) -> Term:
        return self.family.parse_term(self.equation)

    @property
    def name(self) -> Message:
        return Message(f"quantities.{self.key}")

    @property
    def names(self) -> dict[str, str]:
        """The name in each language."""
        return {language: get_wording(self.name.key, language) for language in LANGUAGES}


LINE = QuantityFamily(SEQUENCES)
WEIGHTED_LINE = QuantityFamily(SEQUENCES, LINE)
KNOWN_SIGMA = QuantityFamily(f"{SEQUENCES}; sigma: sequence n; p: size; chi, chi_nu, nu: scalar", WEIGHTED_LINE)
ORIGIN = QuantityFamily(SEQUENCES, LINE)
MATRIX = QuantityFamily(MATRICES)
SVD = QuantityFamily(
    f"{MATRICES}; U: orthonormal matrix n x r; V: orthonormal matrix p x r; Sigma: diagonal matrix r x r; sigma: scalar"
)
SUMMARY = QuantityFamily("n, p: size; RSS, TSS, s, R, R_adj, F, sigma_hat, tau_ML: scalar")  # for any fit
INFERENCE = QuantityFamily(
    """n, p, q, k, c: size; y, y_tilde: sequence n; b, v, s, t, t_star, F, L, U, R, y_0, y_hat_0: scalar; SE: function
    RSS, RSS_0, ESS, TSS, Delta, SSPE, SSLF, MSE, RMSE, VIF: scalar"""
)
INFLUENCE = QuantityFamily(
    """X: matrix n x p; W, Omega: diagonal matrix n x n; V: matrix p x p; g: vector p
    x, e, h, d, r, t, D, omega: sequence n; s, f, S_xx, PRESS: scalar; SE: function"""
)
EVIDENCE = QuantityFamily(f"{MATRICES}; RSS, E_m, Z, gamma, alpha_hat, beta_hat: scalar")
DETERMINANT = QuantityFamily(f"{SEQUENCES}; {', '.join(WEIGHTED_SUMS)}, Delta: scalar")
RIDGE_ERROR = QuantityFamily(f"{MATRICES}; u: vector p; V: matrix p x p; sigma, B, MSE: scalar")

_TABLE = {
    LINE: {
        "mean_x": "xbar = sum(x_i)/n",
        "mean_y": "ybar = sum(y_i)/n",
        "sxx": "S_xx = sum((x_i - xbar)^2)",
        "syy": "S_yy = sum((y_i - ybar)^2)",
        "sxy": "S_xy = sum((x_i - xbar)(y_i - ybar))",
        "sxx_by_sums": "S_xx = sum(x_i^2) - (sum(x_i))^2/n",
        "syy_by_sums": "S_yy = sum(y_i^2) - (sum(y_i))^2/n",
        "sxy_by_sums": "S_xy = sum(x_i y_i) - ((sum(x_i)) (sum(y_i)))/n",
        "variance_x": "s_x^2 = S_xx/n",
        "variance_y": "s_y^2 = S_yy/n",
        "unbiased_variance_x": "u_x^2 = S_xx/(n - 1)",
        "unbiased_variance_y": "u_y^2 = S_yy/(n - 1)",
        "covariance": "s_xy = S_xy/n",
        "sd_x": "s_x = sqrt(s_x^2)",
        "sd_y": "s_y = sqrt(s_y^2)",
        "correlation": "r = S_xy/sqrt(S_xx S_yy)",
        "slope": "b = S_xy/S_xx",
        "slope_by_covariance": "b = s_xy/s_x^2",
        "slope_by_correlation": "b = r (s_y/s_x)",
        "intercept": "a = ybar - b xbar",
        "fitted": "y_hat_i = a + b x_i",
        "residual": "e_i = y_i - y_hat_i",
        "rss": "RSS = sum(e_i^2)",
        "ess": "ESS = sum((y_hat_i - ybar)^2)",
        "r_squared": "R^2 = 1 - RSS/S_yy",
        "prediction": "y_hat_0 = a + b x_0",
        "residual_variance": "s^2 = RSS/(n - 2)",
        "se_slope": "SE(b) = sqrt(s^2/S_xx)",
        "se_intercept": "SE(a) = sqrt(s^2 (1/n + xbar^2/S_xx))",
        "coefficient_covariance": "s_ab = -xbar SE(b)^2",
        "se_fitted": "SE(y_hat_0) = sqrt(s^2 (1/n + (x_0 - xbar)^2/S_xx))",
    },
    WEIGHTED_LINE: {
        "weighted_mean_x": "x_bar_w = sum(w_i x_i)/sum(w_i)",
        "weighted_mean_y": "y_bar_w = sum(w_i y_i)/sum(w_i)",
        "weighted_sxx": "S_xx = sum(w_i (x_i - x_bar_w)^2)",
        "weighted_syy": "S_yy = sum(w_i (y_i - y_bar_w)^2)",
        "weighted_sxy": "S_xy = sum(w_i (x_i - x_bar_w)(y_i - y_bar_w))",
        "weighted_sxx_by_sums": "S_xx = sum(w_i x_i^2) - (sum(w_i x_i))^2/sum(w_i)",
        "weighted_syy_by_sums": "S_yy = sum(w_i y_i^2) - (sum(w_i y_i))^2/sum(w_i)",
        "weighted_sxy_by_sums": "S_xy = sum(w_i x_i y_i) - ((sum(w_i x_i)) (sum(w_i y_i)))/sum(w_i)",
        "weighted_slope": "b = S_xy/S_xx",
        "weighted_intercept": "a = y_bar_w - b x_bar_w",
        "weighted_rss": "RSS = sum(w_i e_i^2)",
        "weighted_se_slope": "SE(b) = sqrt(s^2/S_xx)",
        "weighted_se_intercept": "SE(a) = sqrt(s^2 (1/sum(w_i) + x_bar_w^2/S_xx))",
        "weighted_coefficient_covariance": "s_ab = -x_bar_w SE(b)^2",
        "weighted_se_fitted": "SE(y_hat_0) = sqrt(s^2 (1/sum(w_i) + (x_0 - x_bar_w)^2/S_xx))",
        "weighted_se_mean": "SE(y_bar_w) = sqrt(s^2/sum(w_i))",
    },
    KNOWN_SIGMA: {
        "sigma_weight": "w_i = 1/sigma_i^2",
        "chi_squared": "chi^2 = sum((e_i/sigma_i)^2)",
        "degrees_of_freedom": "nu = n - p",
        "reduced_chi_squared": "chi_nu^2 = chi^2/nu",
        "known_se_slope": "SE(b) = sqrt(1/S_xx)",
        "known_se_intercept": "SE(a) = sqrt(1/sum(w_i) + x_bar_w^2/S_xx)",
        "known_se_fitted": "SE(y_hat_0) = sqrt(1/sum(w_i) + (x_0 - x_bar_w)^2/S_xx)",
        "known_se_mean": "SE(y_bar_w) = sqrt(1/sum(w_i))",
    },
    DETERMINANT: {
        "determinant": "Delta = S_w S_wxx - S_wx^2",
        "determinant_intercept": "a = (S_wxx S_wy - S_wx S_wxy)/Delta",
        "determinant_slope": "b = (S_w S_wxy - S_wx S_wy)/Delta",
        "determinant_variance_intercept": "SE(a)^2 = S_wxx/Delta",
        "determinant_variance_slope": "SE(b)^2 = S_w/Delta",
    },
    ORIGIN: {
        "origin_slope": "b = sum(x_i y_i)/sum(x_i^2)",
        "weighted_origin_slope": "b = sum(w_i x_i y_i)/sum(w_i x_i^2)",
        "origin_prediction": "y_hat_0 = b x_0",
        "origin_fitted": "y_hat_i = b x_i",
        "origin_se_fitted": "SE(y_hat_0) = abs(x_0) SE(b)",
    },
    MATRIX: {
        "coefficients": "w_hat = (X^T X)^-1 X^T y",
        "weighted_coefficients": "w_hat = (X^T W X)^-1 X^T W y",
        "ridge_coefficients": "w_hat = (X^T X + lambda I)^-1 X^T y",
        "free_ridge_coefficients": "w_hat = (X^T X + lambda D)^-1 X^T y",
        "least_norm_coefficients": "w_hat = pinv(X) y",
        "left_inverse": "pinv(X) = (X^T X)^-1 X^T",
        "right_inverse": "pinv(X) = X^T (X X^T)^-1",
        "qr_coefficients": "w_hat = R^-1 Q^T y",
        "projection_matrix": "P = X (X^T X)^-1 X^T",
        "projection": "y_hat = X w_hat",
        "residuals": "e = y - y_hat",
        "lasso_slopes": "g = 2 X^T (y - X w_hat)",
        "posterior_precision": "S^-1 = alpha I + beta X^T X",
        "posterior_covariance": "S = (alpha I + beta X^T X)^-1",
        "posterior_mean": "m = beta S X^T y",
        "predictive_mean": "y_hat_0 = phi^T m",
        "predictive_variance": "v = 1/beta + phi^T S phi",
    },
    SVD: {
        "singular_value": "sigma = sqrt(lambda)",
        "left_singular_vectors": "U = X V Sigma^-1",
        "svd_pseudo_inverse": "pinv(X) = V Sigma^-1 U^T",
        "svd_coefficients": "w_hat = V Sigma^-1 U^T y",
    },
    SUMMARY: {
        "unbiased_noise": "s^2 = RSS/(n - p)",
        "likeliest_noise": "sigma_hat^2 = RSS/n",
        "likeliest_precision": "tau_ML = n/RSS",
        "residual_sd": "s = sqrt(s^2)",
        "determination": "R^2 = 1 - RSS/TSS",
        "adjusted_r_squared": "R_adj^2 = 1 - ((n - 1) RSS)/((n - p) TSS)",
        "uncentred_adjusted_r_squared": "R_adj^2 = 1 - (n RSS)/((n - p) TSS)",
        "f_statistic": "F = (TSS - RSS)/((p - 1) s^2)",
        "uncentred_f_statistic": "F = (TSS - RSS)/(p s^2)",
    },
    INFERENCE: {  # b is any estimate, and v its variance, in units of s² if s appears
        "standard_error": "SE(b) = sqrt(s^2 v)",
        "unscaled_standard_error": "SE(b) = sqrt(v)",
        "t_statistic": "t = b/SE(b)",
        "lower_bound": "L = b - t_star SE(b)",
        "upper_bound": "U = b + t_star SE(b)",
        "prediction_error": "SE(y_0 - y_hat_0) = sqrt(s^2 + SE(y_hat_0)^2)",
        "regression_ss": "ESS = TSS - RSS",
        "anova_f": "F = (ESS/k)/(RSS/(n - p))",
        "extra_ss": "Delta = RSS_0 - RSS",
        "partial_f": "F = (Delta/q)/(RSS/(n - p))",
        "pure_error_ss": "SSPE = sum((y_i - y_tilde_i)^2)",
        "lack_of_fit_ss": "SSLF = RSS - SSPE",
        "lack_of_fit_f": "F = (SSLF/(c - p))/(SSPE/(n - c))",
        "vif": "VIF = 1/(1 - R^2)",
        "mean_squared_error": "MSE = RSS/n",
        "root_mean_squared_error": "RMSE = sqrt(MSE)",
    },
    INFLUENCE: {
        "line_leverage": "h_i = 1/n + (x_i - xbar)^2/S_xx",
        "deleted_residual": "d_i = e_i/(1 - h_i)",
        "standardized_residual": "r_i = e_i/(s sqrt(1 - h_i))",
        "studentized_residual": "t_i = r_i sqrt((n - p - 1)/(n - p - r_i^2))",
        "cooks_distance": "D_i = (r_i^2 h_i)/(p (1 - h_i))",
        "press": "PRESS = sum(d_i^2)",
        "hc0": "omega_i = e_i^2",
        "hc1": "omega_i = (n e_i^2)/(n - p)",
        "hc2": "omega_i = e_i^2/(1 - h_i)",
        "hc3": "omega_i = e_i^2/(1 - h_i)^2",
        "sandwich": "V = (X^T X)^-1 X^T Omega X (X^T X)^-1",
        "weighted_sandwich": "V = (X^T W X)^-1 X^T W Omega W X (X^T W X)^-1",
        "propagated_error": "SE(f) = sqrt(g^T V g)",
    },
    RIDGE_ERROR: {  # w holds the true coefficients, and S is the inverse of XᵀX + λD
        "ridge_bias": "u = -lambda S D w",
        "ridge_variance": "V = sigma^2 S X^T X S",
        "mean_squared_bias": "B^2 = ||X u||^2/n",
        "mean_variance": "v = tr(X V X^T)/n",
        "expected_error": "MSE = B^2 + v + sigma^2",
    },
    EVIDENCE: {
        "posterior_error": "E_m = beta/2 RSS + alpha/2 ||m||^2",
        "effective_parameters": "gamma = p - alpha tr(S)",
        "prior_precision_update": "alpha_hat = gamma/||m||^2",
        "noise_precision_update": "beta_hat = (n - gamma)/RSS",
        "log_evidence": "log(Z) = p/2 log(alpha) + n/2 log(beta/(2 pi)) - E_m - 1/2 log(det(S^-1))",
        "weighted_log_evidence": (
            "log(Z) = p/2 log(alpha) + n/2 log(beta/(2 pi)) - E_m - 1/2 log(det(S^-1)) + 1/2 log(det(W))"
        ),
    },
}

QUANTITIES: dict[str, Quantity] = {
    key: Quantity(key, family, equation) for family, rows in _TABLE.items() for key, equation in rows.items()
}


def instantiate_formula(key: str, values: Mapping[str, Term]) -> Term:
    """Return the formula of the quantity `key`, with `values` substituted. Their keys are spelled as in the table."""
    quantity = QUANTITIES[key]
    return substitute(quantity.formula, {quantity.family.parse_term(name): term for name, term in values.items()})


@with_working_precision
def evaluate_quantity(key: str, values: Mapping[str, Real]) -> Real:
    """Evaluate the scalar formula of the quantity `key`, given `values` for its parts, spelled as in the table.

    The result is exact if the values and the formula are rational. Unlike `numeric.evaluate`, there is no digit limit.
    """
    quantity = QUANTITIES[key]
    bindings = {quantity.family.parse_term(name): value for name, value in values.items()}

    def evaluate(term: Term) -> Real:
        match term:
            case _ if term in bindings:
                return bindings[term]
            case Number(value):
                return from_fraction(value)
            case Add(operands):
                return sum(map(evaluate, operands))
            case Mul(operands):
                return prod(map(evaluate, operands))
            case Neg(body):
                return -evaluate(body)
            case Div(numerator, denominator):
                return evaluate(numerator) / evaluate(denominator)
            case Pow(base, Number(exponent)):
                return prod([evaluate(base)] * int(exponent))
            case Call(function, body):
                return FUNCTIONS[function](evaluate(body))
            case Special("pi"):
                return arb.pi()
        raise KeyError(term)

    return evaluate(quantity.formula)


def expand_formula(key: str) -> Term:
    """Return the formula of the quantity `key`, with every named quantity except x̄ and X⁺ expanded recursively."""
    quantity = QUANTITIES[key]
    definitions = quantity.family.definitions

    def expand(term: Term) -> Term:
        if term in definitions and not isinstance(term, Mean | Call):
            return expand(definitions[term].formula)
        return term.map(expand)

    return expand(quantity.formula)
