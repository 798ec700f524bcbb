"""Writes a set of files atomically."""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from lsqwork.errors import InputError


def write_files(files: Mapping[Path, bytes], protected_paths: Iterable[Path] = ()) -> None:
    """Write each file under a temporary name, and then rename them all.

    Raises InputError if a path is a directory, is one of the input files in `keep`, or cannot be written.
    """
    input_paths = [path for path in protected_paths if os.path.exists(path)]
    temporary_files: dict[Path, Path] = {}
    created_directories: list[Path] = []  # outermost first
    try:
        for path, content in files.items():
            if path.is_dir():
                raise InputError("report.error.is-folder", path=str(path))
            if path.exists() and any(map(path.samefile, input_paths)):
                raise InputError("report.error.is-input", path=str(path))
            if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
                path.write_bytes(content)
                continue
            target = path.resolve()
            created_directories += reversed([*takewhile(lambda directory: not directory.exists(), target.parents)])
            target.parent.mkdir(parents=True, exist_ok=True)
            temporary_files[target] = temporary_file = target.with_name(f".lsqwork-{os.urandom(6).hex()}")
            temporary_file.write_bytes(content)
            if target.exists():
                shutil.copymode(target, temporary_file)
        try:
            for path, temporary_file in temporary_files.items():
                temporary_file.replace(path)
        except KeyboardInterrupt, SystemExit:  # some files are already renamed, so finish the set
            for path, temporary_file in temporary_files.items():
                with suppress(FileNotFoundError):
                    temporary_file.replace(path)
            raise
    except OSError as error:
        raise InputError("report.error.cannot-write", path=str(path), cause=error.strerror) from error
    finally:
        for temporary_file in temporary_files.values():
            with suppress(OSError):
                temporary_file.unlink()
        for directory in reversed(created_directories):
            with suppress(OSError):  # only an empty directory is removed
                directory.rmdir()
