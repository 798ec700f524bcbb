"""Derivations for user-supplied expressions: the implementation of `grad` and `minimize`."""
