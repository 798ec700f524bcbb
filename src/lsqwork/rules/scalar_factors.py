"""Rules that separate scalar factors from vectors and matrices."""

from lsqwork.rules.rewriting import Rule, rule
from lsqwork.terms import (
    Div,
    Mul,
    Neg,
    Norm,
    Number,
    Pow,
    Term,
    get_factors,
    get_summands,
    is_complex,
    make_product,
    make_sum,
    split_scalar_factors,
)


def factor_matrix(common: Term) -> Rule:
    """Return a rule for aM + M/b = (a + 1/b)M, where M is `common` and a and b are scalars."""

    def find_scalar(summand: Term) -> Term | None:
        if isinstance(summand, Neg | Div):
            scalar = find_scalar(summand.children[0])
            return scalar and type(summand)(scalar, *summand.children[1:])
        scalars, chain = split_scalar_factors(get_factors(summand))
        return make_product(scalars) if chain == get_factors(common) else None

    def rewrite(term: Term) -> Term | None:
        scalars = [scalar for summand in get_summands(term) if (scalar := find_scalar(summand))]
        others = [summand for summand in get_summands(term) if not find_scalar(summand)]
        return make_sum([*others, Mul((make_sum(scalars), common))]) if scalars[1:] else None

    return Rule("factor_out", rewrite, values={"unknowns": [common]})


@rule()
def factor_norm(term: Term) -> Term | None:
    """‖cu‖² = c²‖u‖² for a real scalar c"""
    match term:
        case Pow(Norm(Mul(operands)) as norm, Number(power)) if power == 2 and not is_complex(norm.body):
            scalars, chain = split_scalar_factors(operands)
            return make_product(scalars) ** 2 * norm.replace(body=make_product(chain)) ** 2 if scalars else None
    return None
