"""Grading of a class's submissions."""
