"""Notation profiles: the symbol that each convention uses for each role."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial

from lsqwork.errors import InputError
from lsqwork.notation.renaming import extend_renaming
from lsqwork.terms import Symbol, SymbolicDimension, Trait, join_name, make_fresh_name, split_name

# The symbol for each role in strang, statistics, prml and school. A dash leaves the symbol as it is.
_SYMBOLS_BY_ROLE = {
    "design": "A X Phi A",
    "coefficients": "x beta w x",
    "response": "b y t b",
    "fitted": "p y_hat y p",
    "intercept": "C beta_0 w_0 b",
    "slope": "D beta_1 w_1 a",
    "abscissa": "t x x x",
    "ordinate": "b y t y",
    "heights": "- - y -",  # the fitted values of a line
    "rows": "m n N m",  # of the design matrix
    "columns": "n p M n",
    "points": "m n N n",  # the length of the abscissa and the ordinate
    "weights": "- - r -",
    "weight_matrix": "- - R -",
    "precision": "- - beta -",  # of the noise
    "variance": "sigma^2 sigma^2 sigma^2 sigma^2",
    "predictive_variance": "- - sigma_N^2 -",
    "posterior_mean": "- - m_N -",
    "posterior_covariance": "- - S_N -",
}
PROFILES = {
    name: {role: symbol for role, symbols in _SYMBOLS_BY_ROLE.items() if (symbol := symbols.split()[index]) != "-"}
    for index, name in enumerate(("strang", "statistics", "prml", "school"))
}
# A symbol whose name a role takes gets the first unused one of its conventional substitutes, then of the spares.
_SUBSTITUTES = {"D": "E L", "w": "r", "m": "mu eta", "beta": "tau", "n": "k", "p": "k q", "x": "t"}
_SPARE_SYMBOLS = {False: "u v z c g h q r s f gamma kappa tau nu", True: "L G K B M Z U V F H T Q"}  # by is-uppercase


def build_symbol_renaming(
    profile: str | Mapping[str, str] | None, roles: Mapping[str, Symbol], others: Iterable[Symbol]
) -> dict[str, str]:
    """Return the new names of the symbols in `roles`, of their sizes, and of the names formed from them.

    `profile` is a key of PROFILES, or the name for each role. A symbol in `others` whose name would clash is renamed
    too. Raises InputError for an unknown `profile`.
    """
    if profile is None:
        return {}
    if isinstance(profile, str) and profile not in PROFILES:
        raise InputError("maths.profile", name=profile, choices=list(PROFILES))
    role_symbols = PROFILES[profile] if isinstance(profile, str) else profile
    role_names = {role: _strip_estimate(symbol.name, role) for role, symbol in roles.items()}
    sizes = _infer_sizes(roles)
    renaming: dict[str, str] = {}
    for role, name in [*role_names.items(), *sizes.items()]:
        if role in role_symbols and role_symbols[role] not in renaming.values():
            renaming.setdefault(name, role_symbols[role])
    symbols = [*roles.values(), *others]
    names = list(dict.fromkeys([*(symbol.name for symbol in symbols), *renaming]))
    get_family = partial(_get_family, size_names={*sizes.values(), *(role_symbols.get(role) for role in sizes)})
    new_names = {name: name for name in names} | extend_renaming(renaming, names, ())
    role_families = set(map(get_family, renaming))
    taken_families = {get_family(new_names[name]) for name in names if get_family(name) in role_families}
    for family in dict.fromkeys(map(get_family, names)):
        if family in taken_families - role_families:
            used_names = {split_name(name)[0] for name in (*names, *renaming.values())}
            base, _, subscript = split_name(family)
            candidates = f"{_SUBSTITUTES.get(base, '')} {_SPARE_SYMBOLS[base[0].isupper()]}".split()
            renaming[family] = join_name(make_fresh_name(candidates, used_names), "", subscript)
    return extend_renaming(renaming, names, {symbol.name for symbol in symbols if Trait.SEQUENCE in symbol.traits})


def _infer_sizes(roles: Mapping[str, Symbol]) -> dict[str, str]:
    """Return the name of each size that the shapes of the symbols in `roles` determine."""
    sources = [("rows", "design", 0), ("columns", "design", 1), ("rows", "response", 0), ("columns", "coefficients", 0)]
    sizes: dict[str, str] = {}
    for size_role, role, axis in (*sources, ("points", "abscissa", 0), ("points", "ordinate", 0)):
        match roles[role].shape[axis] if role in roles else None:
            case SymbolicDimension((name,), 0):
                sizes.setdefault(size_role, name)
    return sizes


def _strip_estimate(name: str, role: str) -> str:
    """Return the name without its accent, except that ŷ has a role of its own."""
    base, _, subscript = split_name(name)
    return name if role in ("fitted", "heights") else join_name(base, "", subscript)


def _get_family(name: str, size_names: Collection[str | None]) -> str:
    """Return what a reader identifies `name` by: x̂, x̄_w, x₁ and x_N all look like parts of x, but S_xx is not S."""
    base, accent, subscript = split_name(name)
    is_index = subscript.isdigit() or subscript.removesuffix("+1") in size_names
    return join_name(base, "", "" if is_index or accent == "bar" else subscript)
