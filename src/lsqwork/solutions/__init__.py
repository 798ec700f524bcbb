"""Worked solutions: the formulas of `quantities` evaluated on the user's data, reproducible from the printed digits."""

lazy from lsqwork.solutions.lesson_examples import LessonData, fit_lesson_data
lazy from lsqwork.solutions.linear_system import build_system_document
lazy from lsqwork.solutions.solution import build_fit_document

__all__ = ["LessonData", "build_fit_document", "build_system_document", "fit_lesson_data"]
