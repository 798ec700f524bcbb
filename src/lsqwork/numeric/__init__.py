"""The numeric check: exact values of terms on seeded samples. It shares no code with `algebra`."""

from lsqwork.numeric.evaluator import evaluate
from lsqwork.numeric.linalg import Value
from lsqwork.numeric.scalars import Complex, Undefined
lazy from lsqwork.numeric.testing import ClaimTester, Counterexample, find_determined_unknowns

__all__ = ["ClaimTester", "Complex", "Counterexample", "Undefined", "Value", "evaluate", "find_determined_unknowns"]
