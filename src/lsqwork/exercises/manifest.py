"""The directory of an exercise set. Its `exercises.json` is a stored format, which later releases must read."""

import json
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct

from lsqwork.errors import InputError
from lsqwork.exercises.roster import Student
from lsqwork.textio import read_text

FORMAT_VERSION = 1
MANIFEST_NAME = "exercises.json"
ROSTER_NAME = "roster.csv"
INFERENCE_KEYS = ("std_error 0", "std_error 1", "lower 1", "upper 1", "ess", "f")  # the answers after the RSS
FILE_MANAGER_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")
TEMPORARY_FILE_PATTERN = ".lsqwork-" + "[0-9a-f]" * 12  # left by `report.write` if the process is killed


class _Version(Struct):
    format: int


class Entry(Struct, frozen=True, kw_only=True):
    """The record of one variant. Paths are relative to the set's directory; a field that does not apply is None."""

    format: int = FORMAT_VERSION
    id: str
    data: str | None = None
    model: str | None = None
    options: list[str] | None = None  # the model options, as command-line arguments
    solution: str | None = None
    kind: str | None = None
    seed: int | None = None
    question: str | None = None
    key: str | None = None
    answers: dict[str, int | float] | None = None
    let: str | None = None  # the declarations of a symbolic exercise
    given: str | None = None  # its definitions, which a sheet need not repeat
    sheet: str | None = None  # a derivation that contains a mistake
    line: int | None = None
    mistake: str | None = None
    students: list[Student] | None = None  # to whom it is assigned

    def __post_init__(self) -> None:
        if not self.id.isdecimal():
            raise ValueError(f"id {self.id!r} is not a number")
        if len(self.options or ()) % 2:
            raise ValueError(f"options {self.options} are not pairs of a name and a value")
        if (data_path := PurePosixPath(self.data or "")).is_absolute() or ".." in data_path.parts:
            raise ValueError(f"data {self.data!r} is outside the directory")

    @property
    def requested(self) -> dict[str, str]:
        """For an exercise on data, the name of each requested answer with the checker's key for it."""
        if not (self.data and self.answers):
            return {}
        statistics = ["rss", *(INFERENCE_KEYS if self.kind == "inference" else ())]
        keys = [*(f"coefficient {index}" for index in range(len(self.answers) - len(statistics))), *statistics]
        vectors = {"projection": "fitted", "residual": "residuals"} if self.kind == "projection" else {}
        return dict(zip(self.answers, keys)) | vectors

    @property
    def keywords(self) -> dict[str, str]:
        """The model options, as Python keywords."""
        arguments = self.options or []
        return {name.removeprefix("--"): value for name, value in zip(arguments[::2], arguments[1::2])}


def encode_manifest(entries: list[Entry]) -> bytes:
    return (json.dumps(msgspec.to_builtins(entries), ensure_ascii=False, indent=1) + "\n").encode()


def read_entries(directory: Path) -> list[Entry]:
    """Decode the manifest, ignoring unknown keys. Raises InputError if it is missing, invalid or of a newer format."""
    path = directory / MANIFEST_NAME
    if not path.is_file():
        raise InputError("exercises.error.no-set", folder=str(directory))
    text = read_text(path, "utf-8")
    try:
        for version in msgspec.json.decode(text, type=list[_Version]):
            if version.format != FORMAT_VERSION:
                error = InputError("exercises.error.newer", format=str(version.format), known=FORMAT_VERSION)
                raise error.with_location(file=str(path))
        return msgspec.json.decode(text, type=list[Entry])
    except (msgspec.DecodeError, RecursionError) as cause:
        raise InputError("exercises.error.damaged", cause=str(cause)).with_location(file=str(path)) from None


def check_directory_available(directory: Path, files: Mapping[Path, bytes] | None = None) -> None:
    """Raise InputError unless `directory` is new or empty, or every file in it is identical to one of `files`.

    Another set is never overwritten, since its keys may be in use. Without `files`, any set passes.
    """
    existing_files = (
        path
        for path in directory.rglob("*")
        if not (path.is_dir() or path.name in FILE_MANAGER_FILES or path.match(TEMPORARY_FILE_PATTERN))
    )
    if files is None:
        is_available = (directory / MANIFEST_NAME).is_file() or next(existing_files, None) is None
    else:
        is_available = all(
            path in files and path.is_file() and path.read_bytes() == files[path] for path in existing_files
        )
    if not is_available or directory.is_file():
        raise InputError("exercises.error.occupied", folder=str(directory))


def remove_temporary_files(directory: Path) -> None:
    for path in directory.rglob(TEMPORARY_FILE_PATTERN):
        path.unlink()
