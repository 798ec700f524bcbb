"""The points for each answer."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Self

import msgspec
from msgspec import Meta, Struct

from lsqwork.errors import InputError
from lsqwork.grading.answers import AnswerStatus
from lsqwork.textio import read_text

type Proportion = Annotated[float, Meta(ge=0, le=1)]


class Rubric(Struct, frozen=True, forbid_unknown_fields=True):
    """The fields of a rubric file."""

    weights: dict[str, Annotated[float, Meta(ge=0, le=1e6)]] = {}  # points by the name of an answer; the default is 1
    follows: Proportion = 0.5  # of its weight, for an answer that is worked correctly from a wrong line
    wrong_line_cap: Proportion = 0.9  # of the maximum, for a sheet with a wrong line

    @classmethod
    def read(cls, path: Path, answer_names: Collection[str]) -> Self:
        """Raises InputError if `path` is not a valid rubric for answers with `answer_names`."""
        try:
            rubric = msgspec.toml.decode(read_text(path), type=cls)
        except msgspec.DecodeError as cause:
            error = InputError("classroom.error.rubric", cause=str(cause))
        else:
            if unknown := [name for name in rubric.weights if name not in answer_names]:
                error = InputError("classroom.error.rubric-name", name=unknown[0], known=list(answer_names))
            elif not any(map(rubric.get_weight, answer_names)):
                error = InputError("classroom.error.rubric-zero")
            else:
                return rubric
        raise error.with_location(file=str(path)).with_option("rubric")

    def get_weight(self, name: str) -> float:
        return self.weights.get(name, 1)

    def compute_points(self, name: str, status: AnswerStatus) -> float:
        return self.get_weight(name) * {AnswerStatus.RIGHT: 1, AnswerStatus.FOLLOWS: self.follows}.get(status, 0)
