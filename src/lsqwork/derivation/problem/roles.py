"""Pattern recognition in a loss: its weights, its design matrix and the roles of its symbols."""

from collections.abc import Collection, Iterator

from lsqwork.terms import (
    ONE,
    SCALAR,
    Add,
    Call,
    Div,
    Element,
    Mean,
    Mul,
    Neg,
    NormalDensity,
    Relation,
    Shape,
    Sum,
    Symbol,
    Term,
    Trait,
    compute_degree,
    depends_on,
    find_index_dimension,
    get_factors,
    get_free_indices,
    get_free_symbols,
    get_shape,
    is_scalar,
    make_equation,
    make_fresh_name,
    make_product,
    substitute,
)


def find_weights(loss: Term, unknowns: list[Symbol]) -> list[Symbol]:
    """Return the scalars and sequences that only scale a square, such as λ and wᵢ."""

    def find_scale_factors(term: Term) -> Iterator[Term]:
        if not depends_on(term, unknowns):
            for side in term.children if isinstance(term, Div) else [term]:
                yield from (factor.base if isinstance(factor, Element) else factor for factor in get_factors(side))
        elif isinstance(term, Add | Mul | Div | Sum | Mean) and compute_degree(term, unknowns) > 1:
            for child in term.children:
                if not isinstance(term, Add) or depends_on(child, unknowns):
                    yield from find_scale_factors(child)

    candidates = (factor for factor in find_scale_factors(loss) if isinstance(factor, Symbol))
    return [symbol for symbol in candidates if symbol.shape == SCALAR or Trait.SEQUENCE in symbol.traits]


def find_scale_parameters(loss: Term) -> list[Symbol]:
    """Return the scalars such as β and σ in log β, log(2πσ²), N(y | m, σ²) and N(y | m, β⁻¹I)."""
    candidates: list[Term] = []
    for subterm in loss.walk():
        match subterm:
            case Call("log", argument):
                # The sign of a symbol that occurs only as its square does not affect the loss.
                even = (s for s in get_free_symbols(argument) if not depends_on(substitute(loss, {s**2: ONE}), [s]))
                candidates += [argument, *even]
            case NormalDensity(covariance=covariance) if not covariance.contains(Add):
                candidates += get_free_symbols(covariance)
    return [term for term in candidates if isinstance(term, Symbol) and is_scalar(term) and not term.traits]


def find_design_matrix(loss: Term, unknowns: list[Symbol], used_names: Collection[str]) -> list[Relation]:
    """Return the definition Aᵢⱼ = xᵢʲ if the model is a sum such as Σⱼ wⱼ xᵢʲ, else an empty list."""
    for model in loss.find_all(Sum):
        rows, factors = get_free_indices(model), get_factors(model.body)
        coefficients = [factor for factor in factors if isinstance(factor, Element) and factor.base in unknowns]
        basis = make_product(factor for factor in factors if factor not in coefficients)
        is_expansion = len(rows) == len(coefficients) == 1 and not isinstance(basis, Element)
        if is_expansion and (row_count := find_index_dimension(basis, rows[0])):
            shape = Shape(row_count, get_shape(coefficients[0].base).rows)
            design = Symbol(make_fresh_name(["A", "Phi", "B"], used_names), shape)
            return [make_equation(Element(design, (rows[0], model.index)), basis)]
    return []


def infer_roles(loss: Term, unknowns: list[Symbol]) -> dict[str, Symbol]:
    """Return the symbol of each role in the first residual of the form Ax − b or yᵢ − a − bxᵢ."""
    vectors = [x for x in unknowns if x.shape.rows != 1 == x.shape.columns]
    for residual in loss.find_all(Add):
        symbols_by_role: dict[str, Symbol] = {}
        for summand in residual.terms:
            match summand.body if isinstance(summand, Neg) else summand:
                case Mul((Symbol() as design, Symbol() as x)) if x in vectors and design.shape.columns != 1:
                    symbols_by_role |= {"design": design, "coefficients": x}
                case Mul((Symbol() as slope, Element(Symbol() as x))) if slope in unknowns:
                    symbols_by_role |= {"slope": slope, "abscissa": x}
                case Element(Symbol() as y):
                    symbols_by_role["ordinate"] = y
                case Symbol() as symbol if (symbol in unknowns) == is_scalar(symbol):
                    symbols_by_role["intercept" if is_scalar(symbol) else "response"] = symbol
        if "design" in symbols_by_role or ("slope" in symbols_by_role and len(unknowns) <= 2):
            return symbols_by_role
    return {"coefficients": vectors[0]} if vectors else {}
