"""A rendered report with its figure files, and the checks that protect existing files from it."""

import os
from pathlib import Path

from msgspec import Struct

from lsqwork.errors import InputError
from lsqwork.i18n import BUILTIN_TEMPLATES
from lsqwork.options import list_template_files


class Output(Struct, frozen=True):
    """The bytes of a report, and of the figure files that it references."""

    content: bytes
    figure_files: dict[str, bytes] = {}  # the figure files, by name
    template_directory: Path | None = None

    def plan_files(self, path: Path) -> dict[Path, bytes]:
        """Return the content of each file to write when the report is saved as `path`.

        Raises InputError if one would replace a template in use, or an unrelated file with a figure's name.
        """
        figures = {path.with_name(name): content for name, content in self.figure_files.items()}
        for figure_path, content in figures.items():
            if os.path.lexists(figure_path) and not _is_replaceable(figure_path, content, path):
                raise InputError("report.error.figure-exists", path=str(figure_path), output=str(path))
        if os.path.isfile(path):
            templates = [*list_template_files(BUILTIN_TEMPLATES), *list_template_files(self.template_directory)]
            if any(map(path.samefile, templates)):
                raise InputError("report.error.is-input", path=str(path))
        return {**figures, path: self.content}


def _is_replaceable(figure_path: Path, content: bytes, report_path: Path) -> bool:
    """Return whether an existing figure file is unchanged, or was written with the previous report.

    A report is written after its figures, so a figure that is newer has since been edited or replaced.
    """
    try:
        return figure_path.is_file() and (
            figure_path.read_bytes() == content
            or (
                not figure_path.is_symlink()
                and report_path.is_file()
                and figure_path.stat().st_mtime_ns <= report_path.stat().st_mtime_ns
                and figure_path.name.encode() in report_path.read_bytes()
            )
        )
    except OSError:
        return False
