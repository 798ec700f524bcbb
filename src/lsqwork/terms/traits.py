"""The properties and kinds that a declaration gives a symbol."""

from enum import StrEnum, auto


class Trait(StrEnum):
    """Each value is the word used in declarations and wording keys."""

    SEQUENCE = auto()  # a vector that is indexed implicitly under Σ
    SIZE = auto()
    INDEX = auto()
    FUNCTION = auto()
    POSITIVE = auto()
    NONNEGATIVE = auto()
    COMPLEX = auto()
    INVERTIBLE = auto()
    SYMMETRIC = auto()
    HERMITIAN = auto()
    POSITIVE_DEFINITE = "positive-definite"
    DIAGONAL = auto()
    TRIANGULAR = auto()  # upper
    ORTHONORMAL = auto()  # its columns
    RANDOM = auto()  # has a distribution, or is defined from a symbol that has one
    NOISE = auto()  # random, with mean 0 and covariance σ²I
