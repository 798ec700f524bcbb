"""Shape inference for undeclared names: the most likely kind for each, then the most general sizes."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations, islice, pairwise, product

from lsqwork.errors import InputError
from lsqwork.notation.namespace import Namespace
from lsqwork.notation.shape_errors import describe_shapes
from lsqwork.terms import (
    DEFAULT_DIMENSION,
    SCALAR,
    ZERO,
    Add,
    Adjoint,
    Block,
    Call,
    Dimension,
    Distribution,
    Filled,
    Hadamard,
    Identity,
    Inverse,
    Matrix,
    Mul,
    Neg,
    Norm,
    NormalDensity,
    Relation,
    Shape,
    ShapeError,
    Symbol,
    Term,
    Trait,
    Transpose,
    UnknownDimension,
    WeightedNorm,
    depends_on,
    get_factors,
    get_free_symbols,
    get_relations,
    get_shape,
    get_summands,
    is_scalar,
    make_dimension,
    make_fresh_name,
    make_number,
    memoize,
    substitute,
)

MAX_ASSIGNMENTS = 300  # of scalar or array to each name, tried in order of likelihood
SIZE_LETTERS = "mnpqrsk"

type Assignment = dict[Term, Symbol]  # from an undeclared name to the same name with a shape
type Instantiator = Callable[[int, Mapping[Term, Symbol]], Term]  # returns the term at a position under an assignment


class SizeUnifier:
    """Unification of size variables."""

    def __init__(self) -> None:
        self.bindings: dict[Dimension, Dimension] = {}

    def __getitem__(self, size: Dimension) -> Dimension:
        return self[self.bindings[size]] if size in self.bindings else size

    def unify(self, first: Dimension, second: Dimension) -> bool:
        first, second = sorted((self[first], self[second]), key=is_size_variable)
        if first != second and first != 1 and is_size_variable(second):
            self.bindings[second] = first
        return self[first] == self[second]


def is_size_variable(size: Dimension) -> bool:
    return isinstance(size, UnknownDimension)


def find_undeclared_symbols(terms: Sequence[Term], scope: Namespace) -> list[Symbol]:
    """Return the free symbols of `terms`, other than indices, that `scope` does not declare."""
    return [s for s in get_free_symbols(*terms) if Trait.INDEX not in s.traits and scope.resolve_name(s.name) is None]


def get_tentative_shape(term: Term) -> Shape:
    """Return the shape of `term` without comparing sizes, or that of a scalar if it has none before inference."""
    with suppress(ShapeError):
        return get_shape(term, lambda *_: True)
    return SCALAR


def has_valid_shape(term: Term) -> bool:
    """Whether the sizes in `term` can be unified."""
    with suppress(ShapeError):
        return bool(get_shape(term, SizeUnifier().unify))
    return False


def infer_shapes(terms: Sequence[Term], scope: Namespace, instantiate: Instantiator) -> list[Symbol]:
    """Return declarations for the remaining undeclared names, as scalars, vectors or matrices."""
    if not (undeclared_symbols := [s for s in find_undeclared_symbols(terms, scope) if not s.traits]):
        return []
    subterms = [*term.walk() for term in terms]
    vectors = [s for s in scope.names.values() if isinstance(s, Symbol) and Trait.SEQUENCE not in s.traits]
    defined = _find_definitions(terms, undeclared_symbols)

    def solve_sizes(assignment: Assignment) -> SizeUnifier | None:
        return _solve_sizes(len(terms), instantiate, assignment, defined)

    if not any(is_linear_algebra(subterm) or (subterm in vectors and not is_scalar(subterm)) for subterm in subterms):
        assignment: Assignment = {}  # a name defined by a matrix literal has its shape
        solve_sizes(assignment)
        return [assignment.get(s, s) for s in undeclared_symbols]
    free = [s for s in undeclared_symbols if s not in defined.values()]
    entries = _get_entry_symbols(subterms)
    likely = {*filter(is_capital, free), *_find_likely_vectors(subterms, scope.variables)} & set(free)
    if not any(isinstance(s, Block) or (isinstance(s, Transpose | Inverse) and s.body in entries) for s in subterms):
        likely -= {s for s in entries if is_capital(s)}  # the S_xx of a matrix of sums is no block
    changes = (set(toggled) for count in range(len(free) + 1) for toggled in combinations(free, count))
    for arrays in islice((likely ^ toggled for toggled in changes), MAX_ASSIGNMENTS // max(1, len(terms) - 3)):
        assignment = {s: Symbol(s.name, _make_shape_variables(s, scope)) for s in free if s in arrays}
        if not (sizes := solve_sizes(assignment)):
            continue
        if not (blocks := [s for s in free if s in arrays & entries]):
            return _name_size_variables([assignment.get(s, s) for s in undeclared_symbols], sizes, scope)
        # A sum of unknown sizes unifies with anything, so name those of the blocks, solve again and check the result.
        assignment |= zip(blocks, named := _name_size_variables([assignment[s] for s in blocks], sizes, scope))
        if sizes := solve_sizes(assignment):
            symbols = [assignment.get(s, s) for s in undeclared_symbols]
            symbols = _name_size_variables(symbols, sizes, scope.with_symbols(*named))
            with suppress(InputError):
                for position in range(len(terms)):
                    resolve_identity_sizes(instantiate(position, dict(zip(undeclared_symbols, symbols))))
                return symbols
    assignment = {s: Symbol(s.name, _make_shape_variables(s, scope)) for s in free if s in likely}  # no assignment fits
    sizes = SizeUnifier()
    # Innermost first, so that only the real conflict remains.
    for subterm in sorted(subterms, key=lambda subterm: subterm.node_count):
        with suppress(ShapeError):
            get_shape(substitute(subterm, assignment), sizes.unify)
    return _name_size_variables([assignment.get(s, s) for s in undeclared_symbols], sizes, scope)


def _get_entry_symbols(subterms: list[Term]) -> set[Term]:
    return {*get_free_symbols(subterm) for subterm in subterms if isinstance(subterm, Matrix | Block)}


def _find_definitions(terms: Sequence[Term], undeclared_symbols: list[Symbol]) -> dict[int, Symbol]:
    """Return the names that first appear as `name = …`, by term position. Each has the shape of its formula."""
    definitions, seen = {}, set()
    for position, term in enumerate(terms):
        for first in get_relations(term)[:1]:
            is_new = first.left not in seen and not depends_on(first.right, [first.left])
            if isinstance(first.left, Symbol) and first.left in undeclared_symbols and is_new and first.right != ZERO:
                definitions[position] = first.left
        seen.update(get_free_symbols(term))
    return definitions


def is_capital(symbol: Term) -> bool:
    return isinstance(symbol, Symbol) and symbol.name[0].isupper() and Trait.SIZE not in symbol.traits


def is_linear_algebra(subterm: Term) -> bool:
    """Whether the root of `subterm` is an operation that implies a vector or matrix operand."""
    match subterm:
        case Transpose(body) | Adjoint(body) | Norm(body) | Call("tr" | "det" | "rank" | "pinv" | "diag", body):
            return not isinstance(body, Matrix)
        case Inverse(body) | Distribution(covariance=body) | NormalDensity(covariance=body):
            return any(map(is_capital, get_free_symbols(body)))
    return isinstance(subterm, Identity | Filled | Block | Hadamard | WeightedNorm)


def _find_likely_vectors(subterms: list[Term], unknowns: Collection[str]) -> Iterator[Term]:
    for subterm in subterms:
        match subterm:
            case Transpose(body) | Adjoint(body) | Norm(body) | WeightedNorm(body):
                yield from _get_last_factors(body)
            case Hadamard(operands):
                yield from (*_get_last_factors(operand) for operand in operands)
            case Distribution(value, mean, covariance) | NormalDensity(value, mean, covariance) if any(
                isinstance(node, Identity) or is_capital(node) for node in covariance.walk()
            ):
                yield from (*_get_last_factors(value), *_get_last_factors(mean))
            case Mul(factors):
                for before, factor in pairwise(factors):
                    if is_capital(before) or isinstance(before, Transpose | Adjoint | Inverse):
                        yield factor
            case Symbol(name) if name in unknowns and name in ("x", "w", "beta", "theta"):
                yield subterm


def _get_last_factors(term: Term) -> list[Term]:
    return [*get_factors(summand.body if isinstance(summand, Neg) else summand)[-1:] for summand in get_summands(term)]


def _make_shape_variables(symbol: Symbol, scope: Namespace) -> Shape:
    rows, columns = UnknownDimension(f"{symbol.name} rows"), UnknownDimension(f"{symbol.name} columns")
    return Shape(rows, columns if is_capital(symbol) and symbol.name not in scope.vector_names else 1)


def _solve_sizes(
    term_count: int, instantiate: Instantiator, assignment: Assignment, defined: dict[int, Symbol]
) -> SizeUnifier | None:
    """Unify the sizes in the terms. Return None on a conflict, or if a matrix operation has a scalar operand."""
    sizes = SizeUnifier()
    try:
        for position in range(term_count):
            if name := defined.get(position):
                value = get_relations(instantiate(position, assignment))[0].right
                assignment[name] = Symbol(name.name, get_shape(value, sizes.unify))
            get_shape(term := instantiate(position, assignment), sizes.unify)
            _unify_partitions(term, sizes)
            for subterm in term.walk():
                match subterm:
                    case Transpose(body) | Adjoint(body) | Norm(body) | Call("tr" | "det" | "rank" | "pinv", body):
                        if isinstance(body, Symbol | Add) and get_shape(body, sizes.unify) == SCALAR:
                            return None
    except InputError:
        return None
    return sizes


def _unify_partitions(term: Term, sizes: SizeUnifier) -> None:
    """Partition the block matrices in `term` conformably: their total sizes do not determine those of the blocks."""
    if not term.contains(Block):
        return
    for operation in (subterm for subterm in term.walk() if isinstance(subterm, Mul | Add | Relation)):
        axes = [(1, 0)] if isinstance(operation, Mul) else [(0, 0), (1, 1)]
        for (left, right), (left_axis, right_axis) in product(pairwise(operation.children), axes):
            first, second = _get_partition(left, left_axis), _get_partition(right, right_axis)
            for pair in zip(first, second) if len(first) == len(second) else ():
                sizes.unify(*pair)


def _get_partition(term: Term, axis: int) -> list[Dimension]:
    """Return the heights (`axis` 0) or widths of the blocks of `term`; none if it is not partitioned."""
    match term:
        case Block():
            lines = zip(*term.rows) if axis else term.rows
            return [get_tentative_shape(line[0])[axis] for line in lines]
        case Neg(body) | Inverse(body):
            return _get_partition(body, axis)
        case Transpose(body):
            return _get_partition(body, 1 - axis)
        case Mul(factors) if arrays := [factor for factor in factors if get_tentative_shape(factor) != SCALAR]:
            return _get_partition(arrays[-axis], axis)
    return []


def _name_size_variables(assigned: list[Symbol], sizes: SizeUnifier, scope: Namespace) -> list[Symbol]:
    used_names = {*scope.names, *(symbol.name for symbol in assigned)}
    by_rank = sorted(assigned, key=lambda symbol: symbol.shape.columns == 1)  # so the first matrix is m×n
    unnamed = list(dict.fromkeys(sizes[s] for symbol in by_rank for s in symbol.shape if is_size_variable(sizes[s])))
    is_design = any(symbol.name in scope.design_names and 1 not in symbol.shape for symbol in by_rank[:1])
    if is_design and not any("n" in getattr(size, "names", ()) for size in _list_sizes(assigned, sizes, scope)):
        used_names.discard("n")  # a bare n beside a design matrix counts its rows
    for size in unnamed:
        name = make_fresh_name("np" * is_design + "n" * (len(unnamed) == 1) + SIZE_LETTERS, used_names)
        sizes.bindings[size] = make_dimension(name)
        used_names.add(name)
    return [Symbol(s.name, Shape(sizes[s.shape.rows], sizes[s.shape.columns])) for s in assigned]


@memoize
def _find_unsized_leaves(term: Term) -> list[Identity | Filled]:
    if isinstance(term, Identity | Filled):
        return [term] if any(map(is_size_variable, get_shape(term))) else []
    return [*_find_unsized_leaves(child) for child in term.children]


def _list_sizes(assigned: list[Symbol], sizes: SizeUnifier, scope: Namespace) -> list[Dimension]:
    return [sizes[size] for term in (*assigned, *scope.names.values()) for size in get_tentative_shape(term)]


def resolve_identity_sizes(term: Term) -> Term:
    """Return `term` with a size for each bare I, bold 1 and zero block. Raises ShapeError if no sizes fit."""
    if not (leaves := _find_unsized_leaves(term)):
        get_shape(term)
        return term
    sizes, first_error = SizeUnifier(), None
    try:
        _unify_partitions(term, sizes)
        get_shape(term, sizes.unify)
    except ShapeError as error:
        first_error = describe_shapes(error, is_size_variable)
    # Unification cannot solve m + ? = m + n, so try the sizes that occur in the term for those that remain.
    defaults = {
        sizes[size]: 1 if isinstance(leaf, Filled) and not leaf.value else DEFAULT_DIMENSION
        for leaf in leaves
        for size in get_shape(leaf)
        if is_size_variable(sizes[size])
    }
    used_sizes = [d for s in term.find_all(Symbol) for d in s.shape if not is_size_variable(d)]
    candidates = (dict.fromkeys([default, *used_sizes, 1]) for default in defaults.values())
    for values in islice(product(*candidates), MAX_ASSIGNMENTS):
        solution = dict(zip(defaults, values))
        shapes = {leaf: Shape(*(solution.get(sizes[d], sizes[d]) for d in get_shape(leaf))) for leaf in leaves}
        resolved = substitute(term, {leaf: _resize_leaf(leaf, shape) for leaf, shape in shapes.items()})
        try:
            get_shape(resolved, SizeUnifier().unify)
        except ShapeError as error:
            first_error = first_error or error
        else:
            return resolved
    raise first_error or AssertionError("at least one candidate is tried")


def _resize_leaf(leaf: Identity | Filled, shape: Shape) -> Term:
    if isinstance(leaf, Identity):
        return Identity(shape.rows) if shape != SCALAR else Identity(DEFAULT_DIMENSION)
    return make_number(leaf.value) if shape == SCALAR else leaf.replace(shape=shape)
