"""The least-squares line's coefficients, with no steps and no check."""

import sympy as sp

a, b = sp.symbols("a b")
i, n = sp.symbols("i n", integer=True, positive=True)
x, y = sp.IndexedBase("x"), sp.IndexedBase("y")
loss = sp.Sum((y[i] - a - b * x[i]) ** 2, (i, 1, n))
equations = [sp.factor_terms(sp.expand(sp.diff(loss, unknown))).doit() for unknown in (a, b)]
solution = {name: sp.simplify(value) for name, value in sp.solve(equations, [a, b]).items()}
formulas = [sp.latex(sp.Eq(name, value)) for name, value in solution.items()]

if __name__ == "__main__":
    print(*formulas, sep="\n")
