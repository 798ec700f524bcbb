"""Derivations in letters: each relation is classified by its form, then verified in the context above it."""
