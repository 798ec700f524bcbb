"""Derivations: steps that rules compute and the verifier checks, and the tactics that lessons use."""

from lsqwork.derivation.builder import Derivation
from lsqwork.derivation.constraints import define_lagrangian, derive_kkt_system, show_constrained_minimum
from lsqwork.derivation.gradients import (
    differentiate,
    differentiate_by_differential,
    differentiate_by_formulas,
    expand_loss,
    gradient,
)
from lsqwork.derivation.lemmas import (
    apply_pythagoras,
    conclude_estimates,
    derive_moment_formula,
    derive_zero_deviation_sum,
    solve_and_conclude,
)
from lsqwork.derivation.minimum import name_estimates, show_minimum
from lsqwork.derivation.proof.tactic import fill_steps
from lsqwork.derivation.solving import normal_equations, set_to_zero, solve, solve_by_elimination, solve_by_inverse
from lsqwork.derivation.steps import Calc, Step, quietly

__all__ = [
    "Calc", "Derivation", "Step", "apply_pythagoras", "conclude_estimates", "define_lagrangian", "derive_kkt_system",
    "derive_moment_formula", "derive_zero_deviation_sum", "differentiate", "differentiate_by_differential",
    "differentiate_by_formulas", "expand_loss", "fill_steps", "gradient", "name_estimates", "normal_equations",
    "quietly", "set_to_zero", "show_constrained_minimum", "show_minimum", "solve", "solve_and_conclude",
    "solve_by_elimination", "solve_by_inverse",
]  # fmt: skip
