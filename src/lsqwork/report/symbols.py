"""Applies `--symbols` and `--vectors` to the blocks of a report."""

from copy import replace

from lsqwork.document import Block, Inline, Row, Sheet, Tex, walk_document
from lsqwork.errors import InputError, attach_option
from lsqwork.notation.renaming import apply_renaming, extend_renaming, parse_name, resolve_symbols
from lsqwork.notation.token_tables import GREEK
from lsqwork.options import Options
from lsqwork.report.traversal import collect_terms, map_atoms
from lsqwork.terms import (
    IMAGINARY,
    SCALAR,
    Array,
    Call,
    Element,
    Filled,
    Identity,
    Matrix,
    Mean,
    StyledSymbol,
    Sum,
    Symbol,
    Term,
    Trait,
    get_free_symbols,
    get_size_symbols,
    split_name,
)
from lsqwork.terms import Block as BlockMatrix

type Blocks = tuple[Block, ...]


def rename_symbols(blocks: Blocks, options: Options) -> Blocks:
    """Return `blocks` with the symbols of `options`. Raises InputError for an invalid name or a clash."""
    if options.notation == "prml" and not any(isinstance(node, Sheet) for node in walk_document(blocks)):
        blocks = _apply_prml_conventions(blocks, options)
    if not options.symbols:
        return blocks
    with attach_option("symbols"):
        renaming = resolve_symbols(options.symbols, collect_terms(blocks, options))
    return map_atoms(blocks, lambda atom: apply_renaming(atom, renaming), options)


def _apply_prml_conventions(blocks: Blocks, options: Options) -> Blocks:
    """Write the index n, ln and w_ML. Sentences and worked examples share them, so no role of a lesson can."""
    terms = collect_terms(blocks, options)
    names = _get_names(terms)
    renaming = {"w_hat": "w_ML", "sigma_hat": "sigma_ML"} if "beta_ML" in names else {}
    has_row_index = "n" not in names and any(_find_indexed_sizes(term) == {"N"} for term in terms)
    row_renaming = extend_renaming({"i": "n"}, names, ()) if has_row_index else {}
    is_real = not any(Trait.COMPLEX in symbol.traits for term in terms for symbol in get_free_symbols(term))

    def convert_atom(atom: Term | Tex | str) -> Inline:
        if not isinstance(atom, Term):
            return atom
        term = Symbol("i") if atom == IMAGINARY and is_real else atom  # "row i"
        index_renaming = row_renaming if _find_indexed_sizes(term) <= {"N"} else {}
        return apply_renaming(replace_function(term, "log", "ln"), renaming | index_renaming)

    return map_atoms(blocks, convert_atom, options)


def _find_indexed_sizes(term: Term) -> set[str]:
    """Return the names of the sizes over which the index i ranges in `term`."""
    sizes: list[Term] = []
    for part in term.walk():
        match part:
            case Sum(index=Symbol("i"), upper=upper):
                sizes.append(upper)
            case Element(Symbol(shape=shape), indices):
                axes = (size for size, index in zip(shape, indices) if isinstance(index, Symbol) and index.name == "i")
                sizes += (*get_size_symbols(size) for size in axes)
    return {*(symbol.name for symbol in get_free_symbols(size)) for size in sizes}


def replace_function(term: Term, old_name: str, new_name: str) -> Term:
    term = term.map(lambda child: replace_function(child, old_name, new_name))
    return term.replace(function=new_name) if isinstance(term, Call) and term.function == old_name else term


def list_names_if_unmentioned(blocks: Blocks, options: Options) -> list[str]:
    """Return the names in `blocks` if `options.symbols` mentions none of them, and otherwise an empty list."""
    names = _get_names(collect_terms(blocks, options)) if options.symbols else []
    mentioned = {*(parse_name(text).removesuffix("^2"), f"`{text}`") for pair in options.symbols for text in pair}
    is_used = mentioned & {*names, *(name.partition("_")[0] for name in names)}
    return [] if is_used else [name.strip("`") for name in names]


def reject_unused_symbols(blocks: Blocks, options: Options) -> None:
    """Raise InputError if `blocks` have symbols, but none that `options.symbols` mentions."""
    with attach_option("symbols"):
        if names := list_names_if_unmentioned(blocks, options):
            raise InputError("report.error.symbol-unknown", name=options.symbols[0][0], known=names)


def _get_names(terms: list[Term]) -> list[str]:
    return list(dict.fromkeys(part.name for term in terms for part in term.walk() if isinstance(part, Symbol)))


def style_vectors(blocks: Blocks, options: Options) -> Blocks:
    """Return `blocks` with vectors and matrices in bold, or with arrows over vectors, as `options` specify."""
    style = options.vectors or ("bold" if options.notation == "prml" else "plain")
    if style == "plain":
        return blocks

    def apply_style(term: Term, includes_sequences: bool) -> Term:
        match term:
            case StyledSymbol() | Mean() | Call(_, Identity()):
                return term
            case Element(Symbol(shape=shape), indices) if shape.columns == 1 or len(indices) == 2:  # a scalar entry
                return term
            case Identity() if style == "bold":
                return StyledSymbol("E" if options.notation == "school" else "I")
            case Symbol(name, shape, traits) if _is_array(term) or (includes_sequences and Trait.SEQUENCE in traits):
                form = "bold-italic" if style == "bold" and split_name(name)[0] in GREEK else style
                return StyledSymbol(name, shape, traits, form) if style == "bold" or shape.columns == 1 else term
        return term.map(lambda child: apply_style(child, includes_sequences))

    # A sequence is a vector only next to one: in y − Xβ, but not in "the variance of y".
    return map_atoms(
        blocks,
        lambda atom: apply_style(atom, any(map(_is_array, atom.walk()))) if isinstance(atom, Term) else atom,
        options,
    )


def unstyle_scalar_equation(row: Row) -> Row:
    """Declare the ŷ of a model such as ŷ = w₀ + w₁x a scalar, although the matrix form has a vector of that name."""
    if not isinstance(row.left, Symbol) or not (symbols := get_free_symbols(row.right)):
        return row
    has_array = any(isinstance(part, Matrix | BlockMatrix | Array | Identity | Filled) for part in row.right.walk())
    is_scalar = not has_array and all(symbol.shape == SCALAR for symbol in symbols)
    return replace(row, left=row.left.replace(shape=SCALAR)) if is_scalar else row


def _is_array(term: Term) -> bool:
    return (
        isinstance(term, Symbol) and term.shape != SCALAR and Trait.SEQUENCE not in term.traits and term.name[0] != "`"
    )
