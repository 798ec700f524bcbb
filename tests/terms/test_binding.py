from lsqwork import terms as t
from lsqwork.notation import Scope, format_term, parse

SCOPE = Scope().declare("x, y, e: sequence n; a: scalar; j: index")
A, INDEX = t.Symbol("a"), t.make_index_symbol("i")


def test_bound_index_is_not_replaced():
    total = parse("sum(x_i^2)", SCOPE)
    assert t.substitute(total, {INDEX: t.ONE}) == total


def test_bound_index_does_not_capture():
    result = t.substitute(parse("sum(a x_i)", SCOPE), {A: parse("y_i", SCOPE)})
    assert format_term(result) == "Σⱼ₌₁ⁿ yᵢ xⱼ"


def test_indexed_definition_unfolds_at_any_index():
    assert t.unfold_definitions(parse("e_j", SCOPE), [parse("e_i = y_i - a", SCOPE)]) == parse("y_j - a", SCOPE)


def test_product_binds_its_index():
    product = t.Product(*parse("sum(a x_i)", SCOPE).children)
    assert t.get_free_indices(product) == []
    assert t.get_free_indices(t.substitute(product, {A: parse("y_i", SCOPE)})) == [INDEX]


def test_filled_depends_on_its_sizes():
    m, n = t.make_dimension("m"), t.make_dimension("n")
    filled = t.Filled(1, t.Shape(t.add_dimensions([n, m]), t.UnknownDimension()))
    assert [symbol.name for symbol in t.get_free_symbols(filled)] == ["m", "n"]
