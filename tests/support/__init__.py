"""Helpers shared by the tests and the soundness benchmark."""
