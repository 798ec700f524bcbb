"""The roles that a relation can have in a derivation."""

from msgspec import Struct

from lsqwork.checker.symbolic.objective import Objective
from lsqwork.errors import InputError
from lsqwork.terms import Relation, Symbol, Term


class Definition(Struct, frozen=True):
    """`relation` has a fresh name on its left. A built-in name's definition is implicit, and is on no line."""

    relation: Relation
    is_stated: bool = True


class Model(Struct, frozen=True):
    """`y = Xβ + ε`. It holds for the data, but y does not vary with β in a derivative."""

    relation: Relation


class Assumption(Struct, frozen=True):
    relation: Relation


class StationaryPoint(Struct, frozen=True):
    """A derivative, or the formula that was written for one, that is set to zero."""

    derivative: Term


class Claim(Struct, frozen=True):
    """A relation to verify: at the minimum of `objective` if `is_at_minimum`, and otherwise as an identity.

    With `defines`, its left side is a fresh name that stands for `defines` from here on. A step in the calculation
    of a derivative is an identity in its `variables`.
    """

    relation: Relation
    objective: Objective | None = None
    is_at_minimum: bool = False
    defines: Term | None = None
    variables: tuple[Symbol, ...] = ()


class Remark(Struct, frozen=True):
    """A relation that states the problem, such as `y = ax + b` or `Ax = b`, and has no consequence."""


type Role = Definition | Model | Assumption | StationaryPoint | Claim | Remark


class Step(Struct, frozen=True):
    """One relation of a chain, as `written`, with its role. `builtins` are the definitions that it needs."""

    text: str
    line_index: int
    written: Relation | None
    role: Role | InputError
    builtins: tuple[Relation, ...] = ()
