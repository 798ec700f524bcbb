"""Verification of claims: a symbolic proof by normal form, and an exact numeric check that always runs."""

from lsqwork.verification.certificates import is_nonnegative, is_positive, is_positive_semidefinite
from lsqwork.verification.verifier import Context, Status, Verdict, verify, verify_step

__all__ = [
    "Context",
    "Status",
    "Verdict",
    "is_nonnegative",
    "is_positive",
    "is_positive_semidefinite",
    "verify",
    "verify_step",
]
