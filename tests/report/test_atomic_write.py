import errno
import os
from pathlib import Path

import pytest

from lsqwork.errors import InputError
from lsqwork.report import write_files


@pytest.mark.parametrize(
    ("error", "expected_error"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_failure_leaves_files_unchanged(tmp_path, monkeypatch, error, expected_error):
    (old := tmp_path / "old.md").write_text("old")
    write_bytes = Path.write_bytes

    def write_then_fail(path, content):
        write_bytes(path, content[:1])
        if content == b"second":
            raise error

    monkeypatch.setattr(Path, "write_bytes", write_then_fail)
    with pytest.raises(expected_error):
        write_files({old: b"first", tmp_path / "new/keys/figure.png": b"second"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.md": "old"}


def test_interrupt_during_renaming_completes_the_set(tmp_path, monkeypatch):
    replace = Path.replace

    def replace_then_interrupt(temporary_file, path):
        replace(temporary_file, path)
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", replace_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_files({tmp_path / "a": b"", tmp_path / "b": b""})
    assert sorted(os.listdir(tmp_path)) == ["a", "b"]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_linked_input_is_not_overwritten(tmp_path, link):
    (data := tmp_path / "data.txt").write_text("data")
    link(data, tmp_path / "other.txt")
    with pytest.raises(InputError, match="is an input"):
        write_files({tmp_path / "other.txt": b"report"}, protected_paths=[data])
    assert data.read_text() == "data"


def test_file_mode_and_symlink_are_preserved(tmp_path):
    (private := tmp_path / "key.md").touch(0o600)
    (link := tmp_path / "link.md").symlink_to(private)
    write_files({link: b"new"})
    assert link.is_symlink()
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("new", 0o600)


def test_directory_is_rejected(tmp_path):
    with pytest.raises(InputError, match="is a directory"):
        write_files({tmp_path: b""})
