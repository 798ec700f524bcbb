"""The gradient of ‖Ax − b‖², and the normal equations."""

from lsqwork import algebra
from lsqwork.derivation import (
    Derivation,
    differentiate,
    differentiate_by_formulas,
    expand_loss,
    name_estimates,
    normal_equations,
    quietly,
    show_minimum,
    solve_and_conclude,
)
from lsqwork.rules import collect, expand, factor_out, index_notation, linear_in, stack, transposes, using, write_out
from lsqwork.terms import make_equation, substitute


def lesson(d: Derivation) -> None:
    declarations = "A: matrix m x n; x, c: vector n; b: vector m; B: matrix n x n"
    d.let(declarations, design="A", coefficients="x", response="b")
    with d.section("expansion"):
        loss = d.define("J", "||A x - b||^2")
        d.say("expand")
        expanded = expand_loss(d, loss)
    with d.section("two-by-two"):
        d.let("x, c: vector 2; B: matrix 2 x 2")
        linear = differentiate(d.calc("grad_x (c^T x)").by(write_out))
        linear.by(using(make_equation(algebra.to_explicit_matrix(d("c")), d("c")), because="as_vector"))
        d.say("quadratic")
        quadratic = differentiate(d.calc("grad_x (x^T B x)").by(write_out, quietly(expand))).by(
            linear_in([d("x_1"), d("x_2")])
        )
        d.say("recognise")
        symmetrized = d.calc("B + B^T").by(write_out, quietly(collect))
        d.conclude(make_equation(quadratic.start, symmetrized.start * d("x")), boxed=False)
    with d.section("formulas"):
        d.let(f"{declarations}; k: index")
        lemmas = []
        for form in ("c^T x", "x^T B x"):
            partial = differentiate(d.calc(f"d/dx_k ({form})").by(index_notation))
            lemmas.append(d.calc(partial.relation).by(stack(d.parse_symbol("k"))).tries(factor_out(d("x"))))
        d.conclude(*lemmas)
        d.say("symmetric")
        with d.assuming("B^T = B") as symmetric:
            d.calc("grad_x (x^T B x)").by(using(lemmas[1].relation, because="above"), using(*symmetric), collect)
    [x] = d.vary("x")
    with d.section("gradient"):
        d.calc("(A^T A)^T").by(transposes)
        d.say("apply")
        d.conclude(derivative := differentiate_by_formulas(d, expanded, x, explained=False))
        d.result("gradient", derivative.right)
    with d.section("normal-equations"):
        normal = normal_equations(d, derivative)
        d.say("solve")
        solution = solve_and_conclude(d, normal, x)
        d.result("x", solution.right, "coefficients", X="A", y="b")
    with d.section("minimum"):
        identity = show_minimum(d, loss, derivative)
        d.say("identity")
        d.assume(substitute(normal.term, name_estimates(d, [x])), shown=False)
        d.conclude(identity)
        d.say("unique")
