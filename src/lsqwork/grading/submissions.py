"""Finding and reading the sheets that a class submitted."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from lsqwork import limits
from lsqwork.errors import InputError, LimitError
from lsqwork.exercises.manifest import FILE_MANAGER_FILES
from lsqwork.grading.course_sites import HTML_SUFFIXES, convert_html_to_sheet, is_receipt
from lsqwork.grading.gradebook import get_output_paths, is_gradebook
from lsqwork.textio import read_text

_VARIANT_PATTERN = re.compile(
    r"(?:(?:#|%|<!--).*?|^\s*)(?:(?<![a-z])variant|バリアント|問題番号)[\s:=#_.-]*(?:no\.?|number)?\s*([0-9]{1,9})(?![0-9])",
    re.IGNORECASE,
)
_UNSUPPORTED_SUFFIXES = (
    ".pdf",
    ".doc",
    ".docx",
    ".rtf",
    ".odt",
    ".pages",
    ".xlsx",
    ".zip",
    ".jpg",
    ".jpeg",
    ".png",
    ".heic",
)


def find_sheets(directory: Path, excluded_paths: Collection[Path]) -> list[Path]:
    """List the files under `directory`, except hidden files, receipts, `excluded_paths` and an earlier run's output.

    Raises InputError if there is none, or more than `limits.CLASS_SHEETS`.
    """
    if not directory.is_dir():
        raise InputError("report.error.no-folder", path=str(directory))
    paths = list(
        islice(_walk_files(directory, {os.path.realpath(path) for path in excluded_paths}), limits.CLASS_SHEETS + 1)
    )
    if len(paths) > limits.CLASS_SHEETS:
        raise LimitError("classroom.error.too-many", folder=str(directory), limit=limits.CLASS_SHEETS)
    if not paths:
        raise InputError("classroom.error.no-sheets", folder=str(directory))
    return paths


def _walk_files(directory: Path, excluded_paths: set[str]) -> Iterator[Path]:
    paths = sorted(directory.iterdir(), key=_get_natural_sort_key)
    gradebooks = [path for path in paths if is_gradebook(path)]
    outputs = {*gradebooks, *(output for gradebook in gradebooks for output in get_output_paths(gradebook))}
    for path in paths:
        is_system_file = path.name.startswith((".", "~$")) or path.name in (*FILE_MANAGER_FILES, "__MACOSX")
        if (
            is_system_file
            or is_receipt(path, paths)
            or path in outputs
            or path.with_suffix("") in outputs
            or os.path.realpath(path) in excluded_paths
        ):
            continue
        is_traversable = path.is_dir() and not path.is_symlink() and os.access(path, os.R_OK | os.X_OK)
        yield from _walk_files(path, excluded_paths) if is_traversable else [path]


def _get_natural_sort_key(path: Path) -> list[str]:
    """Sort s2 before s10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split("([0-9]+)", path.name)]


def read_sheet(path: Path, directory: Path) -> str:
    """Return the text of a sheet. Raises InputError if it is binary, too large, or a link out of `directory`."""
    if not Path(os.path.realpath(path)).is_relative_to(directory.resolve()) or not path.is_file():
        raise InputError("classroom.error.no-file")
    if path.suffix.lower() in _UNSUPPORTED_SUFFIXES:
        raise InputError("classroom.error.no-text", suffix=path.suffix)
    if path.stat().st_size > limits.SHEET_BYTES:
        raise LimitError("classroom.error.huge", limit=limits.SHEET_BYTES)
    text = read_text(path)
    return convert_html_to_sheet(text) if path.suffix.lower() in HTML_SUFFIXES else text


def extract_variant(text: str, default: int | None = None) -> tuple[int, str]:
    """Return the variant number, or else `default`, and `text` with that line as a comment.

    Raises InputError if the sheet names several variants, or none and there is no `default`.
    """
    lines, numbers = text.split("\n"), set()
    for index, line in enumerate(lines):
        if match := _VARIANT_PATTERN.search(normalized := unicodedata.normalize("NFKC", line[:200])):
            numbers.add(int(match[1]))
            lines[index] = (
                f"# {line}" if _VARIANT_PATTERN.fullmatch(normalized.strip()) and "#" not in normalized[:1] else line
            )
    if not numbers and default is not None:
        return default, text
    if not numbers:
        raise InputError("classroom.error.no-variant")
    if len(numbers) > 1:
        raise InputError("classroom.error.variants", named=sorted(numbers))
    return numbers.pop(), "\n".join(lines)
