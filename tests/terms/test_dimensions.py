from lsqwork.terms import Shape, UnknownDimension, add_dimensions, make_dimension

M, N, FROM_ZERO = make_dimension("m"), make_dimension("n"), make_dimension("n", first_index=0)


def test_addition_is_commutative_and_associative():
    assert add_dimensions([M, 1, N, 2]) == add_dimensions([add_dimensions([N, 3]), M])
    assert add_dimensions([N, N]) != N
    assert add_dimensions([2, 3]) == 5


def test_only_a_single_dimension_keeps_its_first_index():
    assert add_dimensions([FROM_ZERO]) == FROM_ZERO
    assert add_dimensions([FROM_ZERO, 1]) == add_dimensions([N, 2])


def test_sum_with_an_unknown_dimension_is_unknown():
    assert isinstance(add_dimensions([N, UnknownDimension("x")]), UnknownDimension)


def test_shape_brackets_sums():
    assert str(Shape(add_dimensions([N, M]), FROM_ZERO)) == "(m+n)×(n+1)"
