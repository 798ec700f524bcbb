"""The least-squares problem that a derivation is about, recognised by form alone."""

import re
from collections.abc import Collection
from itertools import pairwise

from msgspec import Struct

from lsqwork.checker.conventions import Conventions, Option
from lsqwork.checker.symbolic.builtins import Statistics
from lsqwork.terms import (
    SCALAR,
    Add,
    Mul,
    Neg,
    Norm,
    Relation,
    Symbol,
    Term,
    Trait,
    compute_degree,
    get_factors,
    get_free_indices,
    get_free_symbols,
    get_summands,
    join_name,
    split_name,
)

LOSS_NAME = re.compile(r"[DSQEJLFRfgl]|ell|chi|RSS|SSE|SSR|SS_res|S_e|MSE|loss|cost|`objective`")
_OTHER_LOSS_NAMES = "C e epsilon SS Loss Cost Error error err".split()
RESPONSES, NOISES = ("y", "t", "b", "Y"), ("epsilon", "e", "u")
_ESTIMATE_SUBSCRIPTS = "ridge lasso MAP WLS GLS opt min LS OLS ols ls ML MLE".split()
_UNPENALISED_SUBSCRIPTS = _ESTIMATE_SUBSCRIPTS[7:]
_USUAL_SYSTEMS = {"A": ("x", "b y"), "X": ("w beta theta b", "y Y"), "Phi": ("w theta", "t y")}  # unknowns, responses
_USUAL_LETTERS = (
    ("beta_0", "beta_1"),
    ("b_0", "b_1"),
    ("a_0", "a_1"),
    ("w_0", "w_1"),
    ("theta_0", "theta_1"),
    ("c", "m"),
    ("b", "m"),
)
_USUAL_VECTORS = (("a", "b"), ("a", "y"), ("u", "y"), ("x", "y"))
_EITHER_ORDER = (("a", "b"), ("alpha", "beta"))


class Objective(Struct, frozen=True):
    """A loss and the unknowns that it is minimised by."""

    loss: Term
    unknowns: tuple[Symbol, ...]

    def find_unknown(self, symbol: Symbol) -> Symbol | None:
        """Return the unknown that `symbol` is, or is an estimate of, as ŵ, w* and w_ridge are of w."""
        base, accent, subscript = split_name(symbol.name)
        is_other_fit = subscript in _UNPENALISED_SUBSCRIPTS and any(
            s.name == "lambda" for s in get_free_symbols(self.loss)
        )
        names = {symbol.name, join_name(base, "", subscript)} if accent in ("", "hat", "star") else {symbol.name}
        names |= {base} if subscript in _ESTIMATE_SUBSCRIPTS and not is_other_fit else set()
        return next((u for u in self.unknowns if u.name in names and u.shape == symbol.shape), None)

    def find_estimates(self, term: Term) -> dict[Term, Term]:
        """Map each unknown to the estimate of it that `term` mentions."""
        return {u: symbol for symbol in get_free_symbols(term) if (u := self.find_unknown(symbol)) and u != symbol}


def is_loss_name(name: str) -> bool:
    """Whether notes may give `name` to a loss, as they do L̂, J_ridge and C, but not S_xx."""
    base, _, subscript = split_name(name)
    return bool(
        LOSS_NAME.fullmatch(name)
        or ((LOSS_NAME.fullmatch(base) or base in _OTHER_LOSS_NAMES) and subscript[:1] not in (*"xy",))
    )


def list_variables(term: Term) -> list[Symbol]:
    """Return the free symbols other than sizes, indices and functions."""
    return [
        symbol for symbol in get_free_symbols(term) if not symbol.traits & {Trait.SIZE, Trait.INDEX, Trait.FUNCTION}
    ]


def find_unknowns(loss: Term, stated: Collection[Symbol]) -> tuple[Symbol, ...]:
    """Return the `stated` unknowns, the scalars that are squared, and the vectors that a matrix multiplies."""
    products = (pair for part in loss.walk() for pair in pairwise(get_factors(part)))
    multiplied = {v for matrix, v in products if isinstance(matrix, Symbol) and 1 not in matrix.shape}
    variables = list_variables(loss)
    stated = [symbol for symbol in stated if symbol.name != "sigma"] or stated  # no linear solver finds σ
    vectors = [v for v in variables if v in multiplied and v.shape.columns == 1 and v.name not in ("y", "t")]
    scalars = [
        v
        for v in variables
        if v.shape == SCALAR and compute_degree(loss, [v]) == 2 and v.name not in ("sigma", "lambda")
    ]
    has_stated_vector = any(symbol.shape != SCALAR for symbol in stated)
    return tuple(
        dict.fromkeys([*(s for s in stated if s in variables), *([] if has_stated_vector else vectors[:1] or scalars)])
    )


def build_model_objective(model: Relation, statistics: Statistics) -> Objective | None:
    """Return the least-squares problem of the model `yᵢ = α + βxᵢ + εᵢ`, or of `y = Xβ + ε`."""
    parts = [
        part
        for part in get_summands(model.right)
        if not any(symbol.name in NOISES for symbol in get_free_symbols(part))
    ]
    residual = Add((model.left, *map(Neg, parts)))
    if indices := get_free_indices(residual):
        total = statistics.build_sum(residual**2)
        loss = total.replace(index=indices[0])
    else:
        loss = Norm(residual) ** 2
    unknowns = find_unknowns(loss, ())
    return Objective(loss, unknowns) if unknowns and parts else None


def find_usual_objective(relation: Relation, statistics: Statistics, conventions: Conventions) -> Objective | None:
    """Return the problem that a relation in the usual letters is about, where the sheet has stated no loss."""
    variables = list_variables(relation)
    plain = {join_name(split_name(s.name)[0], "", split_name(s.name)[2]): s for s in variables}
    matrices = [symbol for symbol in variables if 1 not in symbol.shape]
    if len(matrices) == 1 and len(variables) == 3:
        design = matrices[0]
        unknown_names, response_names = (text.split() for text in _USUAL_SYSTEMS.get(design.name, ("", "")))
        unknown = next(
            (s for name, s in plain.items() if name in unknown_names or (s.name != name and name not in "ytY")), None
        )
        response = next((s for s in variables if s not in (design, unknown)), None)
        fits = (
            unknown
            and response
            and (unknown.shape, response.shape) == ((design.shape.columns, 1), (design.shape.rows, 1))
        )
        if unknown and response and fits and (response.name in response_names or split_name(unknown.name)[1]):
            return Objective(Norm(response - design * unknown) ** 2, (unknown,))
    vectors = {name: s for name, s in plain.items() if s.shape != SCALAR and Trait.SEQUENCE not in s.traits}
    if (
        not matrices
        and len(variables) == 3
        and (pair := next((p for p in _USUAL_VECTORS if vectors.keys() == set(p)), None))
    ):
        direction, target = (vectors[name] for name in pair)  # a projection onto a line
        if direction.shape == target.shape and (scale := next((s for s in variables if s.shape == SCALAR), None)):
            return Objective(Norm(target - scale * direction) ** 2, (scale,))
    if not statistics.is_available or matrices:
        return None
    letters = {name: s for name, s in plain.items() if s.shape == SCALAR}
    if len(plain) - len(letters) != 2 or not {"x", "y"} <= plain.keys():
        return None
    options = [Option(pair) for pair in _USUAL_LETTERS if letters.keys() == set(pair)]
    options += [Option(order) for pair in _EITHER_ORDER if letters.keys() == set(pair) for order in (pair, pair[::-1])]
    if not options:
        return None
    intercept, slope = (letters[name] for name in conventions.choose("letters", options))
    residual = Add((statistics.get_entry("y"), Neg(intercept), Neg(Mul((slope, statistics.get_entry("x"))))))
    return Objective(statistics.build_sum(residual**2), (intercept, slope))
