"""The spellings that a sheet on data may use without defining them: built-in names and columns."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from enum import Enum
from functools import cache, lru_cache
from itertools import product

from msgspec import Struct

from lsqwork.checker.numeric.fit_quantities import FitQuantities
from lsqwork.checker.numeric.quantity_context import QuantityContext
from lsqwork.checker.patterns import load_data
from lsqwork.errors import InputError
from lsqwork.notation import Scope, canonicalize_name
from lsqwork.terms import ONE, Shape, Symbol, Term, Trait, make_size_symbol, split_name

FUNCTIONS = "adj SE se sd SD std stdev var Var cov Cov corr cor SS V `#at`".split()
_LINE_IN_CAPITALS = re.compile(r"\b([C-WZ]) ?= ?[abcαβ][0₀]? ?\+ ?[bcβ][1₁]?[ *]?([C-WYZ])\b")  # C = a + bY
_EXPONENTIAL_LAW = re.compile(r"\b([C-W]) ?= ?(?:ln ?)?\1_?[0₀][^=\n,]*t\b")  # N = N₀ exp(kt), or its logarithm
MAX_SUBSCRIPT_LETTERS = 8  # columns whose S_uv may be written without the underscore

type Build = Callable[[QuantityContext], Term | None]


class Strength(Enum):
    """How firmly a spelling names a quantity. The values are the suffixes that names.toml explains."""

    FIRM = ""
    LOOSE = "~"
    WEAK = "?"
    INFERENTIAL = "!"


class Meaning(Struct, frozen=True):
    """One thing that a name may stand for. `quantity` is its id in names.toml, if it has one."""

    build: Build
    strength: Strength = Strength.FIRM
    quantity: str = ""


@cache
def parse_spellings(text: str) -> dict[str, Strength]:
    return {word.rstrip("~?!"): Strength(word[len(word.rstrip("~?!")) :]) for word in text.split()}


@cache
def load_builtin_names() -> dict[str, list[tuple[str, Strength]]]:
    """Return the quantities of each built-in name, in order of preference."""
    names: dict[str, list[tuple[str, Strength]]] = {}
    for quantity, spellings in load_data("names")["quantities"].items():
        names[f"#{quantity}"] = [(quantity, Strength.FIRM)]
        for name, strength in parse_spellings(spellings).items():
            names.setdefault(name, []).append((quantity, strength))
    return names


def get_coefficient_names(key: str) -> dict[str, Strength]:
    return parse_spellings(load_data("names")["coefficients"][key])


def parse_column_name(heading: str) -> str:
    """Return the name by which a sheet refers to the column `heading`."""
    with suppress(InputError):
        if heading.isidentifier():
            return canonicalize_name(heading)
    return f"`{heading}`"


def find_column_aliases(q: FitQuantities, text: str) -> dict[str, str]:
    """Return the heading for each letter that `text` gives a column, as "let F be the load" and 「荷重を F」 do."""
    headings = [heading for heading in q.data if len(heading.encode()) > 2][:MAX_SUBSCRIPT_LETTERS]
    pattern = load_data("patterns")["words"]["alias"]
    matches = (
        (m, h) for h in headings for m in re.finditer(pattern.replace("<heading>", re.escape(h)), text.replace("$", ""))
    )
    aliases = {match[1] or match[2]: heading for match, heading in matches}
    if len(predictors := q.fit.design.formula.predictors) == 1 and (model := _LINE_IN_CAPITALS.search(text)):
        aliases |= {model[1]: q.response_name, model[2]: predictors[0]}
    if len(predictors) == 1 and q.untransform(ONE) and (model := _EXPONENTIAL_LAW.search(text)):
        aliases |= {model[1]: q.response_name, "t": predictors[0]}
    return {letter: heading for letter, heading in aliases.items() if letter not in q.data and heading in q.data}


def build_column_names(q: FitQuantities, aliases: Mapping[str, str]) -> dict[str, list[Term]]:
    """Return the columns by name. `x` and `y` are also the predictor and the response, raw or transformed."""
    columns: dict[str, list[Term]] = {parse_column_name(name): [column] for name, column in q.data.items()}
    columns |= {letter: [q.data[heading]] for letter, heading in aliases.items()}
    design, slopes = q.fit.design, q.columns[q.first_slope :]
    predictors: list[Term] = [q.data[name] for name in design.formula.predictors if name in q.data]
    responses: list[Term] = [column for column in q.data.values() if column not in predictors and column != q.w]
    roles = {"y": [*responses[:1], q.y], "x": [*predictors, *slopes[:1]] if len(predictors) == 1 else []}
    if q.response_name == "t":  # PRML's targets, whose fitted values are y
        roles["y"].append(q.fitted)
    if len(predictors) > 1 and not any(split_name(name)[0] == "x" and name != "x" for name in columns):
        roles |= {f"x_{k}": [u] for k, u in enumerate(predictors if len(predictors) == len(slopes) else slopes, 1)}
    for name, candidates in roles.items():
        if candidates and (name not in columns or columns[name][0] in candidates):
            columns[name] = list(dict.fromkeys(candidates))
    return columns


@lru_cache(256)
def build_scope(
    n: int,
    p: int,
    columns: tuple[str, ...],
    own: tuple[tuple[str, Shape], ...],
    words: Iterable[str],
    is_weighted: bool,
) -> Scope:
    """Return the parser's names for n rows, p coefficients, and the sheet's `own` names and `words`."""

    def build_sequence(name: str, *traits: Trait) -> Symbol:
        return Symbol(name, Shape(n, 1), frozenset({Trait.SEQUENCE, *traits}))

    # As declared names, these would change how transposes, calls and products are read.
    excluded = {"H", "u_hat", "T", "f", "g", "h", "phi", "t_c", "ME", "CI", "PI", "df", "f_e"}
    spellings = [name for name in load_builtin_names() if name not in excluded and name.isidentifier()]
    subscripts = [name.removeprefix("x_") for name in (*columns, *(name for name, shape in own if shape == (n, 1)))]
    subscripts = [name for name in dict.fromkeys([*subscripts, "X", "Y", "1", "2"]) if len(name) == 1][
        :MAX_SUBSCRIPT_LETTERS
    ]
    spellings += [
        f"{base}_{u}{v}" for base in ("S", "SS", "SP", "s", "sigma", "r", "C") for u, v in product(subscripts, repeat=2)
    ]
    spellings = [name for name in spellings if not (name[:2] == "d_" and "d" in dict(own))]  # y = c + dx
    spellings += [f"S_w{u}{v}" for u, v in product("xy", repeat=2) if is_weighted]
    methods = [*get_coefficient_names("methods"), *get_coefficient_names("unpenalised_methods")]
    spellings += [f"{base}_{method}" for base in ("w", "b", "beta", "theta", "x") for method in methods]
    spellings += [f"{base}_{u}" for base in ("S", "SS", "s", "sigma", "mu", "V") for u in subscripts]
    names: dict[str, Term] = {
        name: Symbol(name)
        for name in (*spellings, "SE_a", "SE_b", "sigma_a", "sigma_b", "df", "CI", "PI", "ME", *words)
    }
    names |= {name: Symbol(name, Shape(n, p)) for name in ("X", "Phi")}
    names |= {name: Symbol(name, traits=frozenset({Trait.FUNCTION})) for name in FUNCTIONS}
    products = {spelling for u, v in product(columns, repeat=2) for spelling in (u + v, f"{u}_{v}")}  # VI is V·I there
    names = {name: symbol for name, symbol in names.items() if name not in products}
    names |= {name: build_sequence(name) for name in ("e", "e_hat", "Y", *["w"] * is_weighted, *columns)}
    names |= {"y_hat": build_sequence("y_hat", Trait.FUNCTION), "n": make_size_symbol("n"), "N": make_size_symbol("N")}
    names |= {name: build_sequence(name) if shape == (n, 1) else Symbol(name, shape) for name, shape in own}
    return Scope(names, gradient_variable="theta")
