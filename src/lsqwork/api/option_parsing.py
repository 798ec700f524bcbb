"""The keyword options of the public functions: their types, and their division into option structs."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, SupportsFloat, TypedDict

from msgspec import Struct

lazy from lsqwork.fitting import ModelOptions
lazy from lsqwork.tables import ReadOptions

type Scalar = SupportsFloat | str
type Point = Scalar | Mapping[str, Scalar]


class ReportKeywords(TypedDict, total=False):
    """The options of every report. Here and below, None selects the default."""

    lang: str | None
    notation: str | None
    symbols: str | Mapping[str, str] | Iterable[str] | None
    vectors: str | None
    detail: str | None
    digits: int | str | None
    templates: str | PathLike[str] | None
    only: str | Iterable[str] | None
    skip: str | Iterable[str] | None
    blanks: bool | None
    slides: bool | None
    fragment: bool | None


class ReadKeywords(ReportKeywords, total=False):
    """The options of a function that reads a data file."""

    encoding: str | None
    sheet: str | int | None
    delimiter: str | None
    decimal: str | None
    header: int | None
    rows: str | None


class FitKeywords(ReadKeywords, total=False):
    """The options of a function that fits a model."""

    ridge: Scalar | Iterable[Scalar] | None
    lasso: Scalar | Iterable[Scalar] | None
    penalize_intercept: bool | None
    weights: str | None
    sigma: Scalar | None
    derived: str | Iterable[str] | None
    true_curve: str | None
    anova: bool | None
    compare: str | None
    diagnostics: bool | None
    robust: str | None
    bayes: str | Iterable[Scalar] | None
    predict: Point | Iterable[Point] | None
    method: str | None
    degrees: int | str | Iterable[int] | None
    confidence: Scalar | None
    seed: int | None


def pop_struct_fields(struct_type: type[Struct], keywords: dict[str, Any]) -> dict[str, Any]:
    """Remove the fields of `struct_type` from `keywords`, and return those that are not None."""
    return {name: value for name in struct_type.__struct_fields__ if (value := keywords.pop(name, None)) is not None}


def split_options(keywords: Mapping[str, Any]) -> tuple[ModelOptions, ReadOptions, dict[str, Any]]:
    """Return the model options, the read options and the remaining keywords. Raises InputError for a bad value."""
    rest = dict(keywords)
    return (
        ModelOptions.parse(**pop_struct_fields(ModelOptions, rest)),
        ReadOptions(**pop_struct_fields(ReadOptions, rest)),
        rest,
    )
