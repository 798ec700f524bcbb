"""Resolves the paths that a document names, and confines them to a root directory."""

import os
from pathlib import Path
from typing import Self

from msgspec import Struct

from lsqwork.errors import InputError
from lsqwork.options import list_template_files

type FileVersion = tuple[int, int, int] | None


def get_file_version(path: Path) -> FileVersion:
    """Return a value that changes when `path` is saved, or None if it does not exist."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


class InputPath(Struct, frozen=True):
    """A path that opens as `absolute`, and appears in reports and messages as the document spells it."""

    spelling: str
    absolute: Path

    def __fspath__(self) -> str:
        return str(self.absolute)

    def __str__(self) -> str:
        return self.spelling


class PathResolver(Struct, frozen=True):
    """Resolves relative paths against `base_directory`, and rejects every path outside `root`."""

    base_directory: Path
    root: Path
    versions: dict[Path, FileVersion] = {}  # of each file when it was first resolved

    @classmethod
    def for_document(cls, path: str, root: str | os.PathLike[str] | None = None) -> Self:
        """Create the resolver of the document at `path`.

        `root` defaults to the working directory if that contains the document, else to the document's directory.
        Raises InputError if an explicit `root` is not a directory that contains the document.
        """
        directory = _canonicalize(Path(os.path.expanduser(path)).parent)
        if root is None:
            working_directory = _canonicalize(os.curdir)
            return cls(directory, working_directory if directory.is_relative_to(working_directory) else directory)
        if not (root_directory := _canonicalize(os.path.expanduser(root))).is_dir():
            raise InputError("report.error.no-folder", path=os.fspath(root))
        if not directory.is_relative_to(root_directory):
            raise InputError("handout.root", root=os.fspath(root), path=path)
        return cls(directory, root_directory)

    def resolve_file(self, spelling: str) -> InputPath:
        """Return the path that `spelling` names. Raises InputError if it, or its link target, is outside the root."""
        if "\0" in spelling:
            raise InputError("tables.file.missing").with_location(file=ascii(spelling))
        path = self.base_directory / os.path.expanduser(spelling)
        if not _canonicalize(path).is_relative_to(self.root):
            raise InputError("handout.outside-root", path=spelling, root=str(self.root))
        self.versions.setdefault(path, get_file_version(path))
        return InputPath(spelling, path)

    def resolve_templates(self, spelling: str) -> InputPath:
        """Return the template directory that `spelling` names. Each template in it must be inside the root too."""
        directory = self.resolve_file(spelling)
        for path in list_template_files(directory.absolute):
            self.resolve_file(os.path.join(spelling, path.relative_to(directory.absolute)))
        return directory


def _canonicalize(path: str | Path) -> Path:
    return Path(os.path.realpath(path))
