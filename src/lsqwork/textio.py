"""Read files, uploads and pipes as bytes or as text with normalized line endings."""

import codecs
import io
import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
lazy import shutil
lazy import tempfile

lazy import chardet

from lsqwork import limits
from lsqwork.errors import InputError, LimitError, LsqworkError

ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932", "euc-jp", "cp1252")
DETECTION_BYTES = 1 << 20


class Source:
    """Seekable bytes from a path, from standard input ("-") or from memory.

    `name` is the file name in error messages. Raises InputError if `origin` cannot be opened.
    """

    def __init__(self, origin: str | os.PathLike[str] | bytes, name: str | None = None) -> None:
        self.name = name if name or isinstance(origin, bytes) else "<stdin>" if origin == "-" else str(origin)
        try:
            self._file = _open_seekable(origin)
        except FileNotFoundError:
            raise InputError("tables.file.missing").with_location(file=self.name) from None
        except IsADirectoryError:
            raise InputError("tables.file.folder").with_location(file=self.name) from None
        except (OSError, ValueError) as error:
            raise InputError("tables.file.unreadable", reason=str(error)).with_location(file=self.name) from None
        weakref.finalize(self, self._file.close)
        self.size = self._file.seek(0, os.SEEK_END)

    def read(self, size: int = -1, offset: int = 0) -> bytes:
        """Return up to `size` bytes from `offset`, or all of them if `size` is -1."""
        self._file.seek(offset)
        return self._file.read(size)

    def decode_chunks(self, encoding: str, size: int) -> Iterator[tuple[str, float]]:
        """Decode `size` bytes at a time, and yield each chunk with the fraction of the file read so far.

        Raises InputError if `encoding` is unknown, or the bytes are not text in that encoding.
        """
        try:
            b"?".decode(encoding, "ignore")  # rejects codecs that are not text encodings, such as zlib
            decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
        except LookupError, ValueError:
            raise InputError("tables.option.encoding", value=encoding).with_option("encoding") from None
        for offset in range(0, self.size, size):
            end = min(offset + size, self.size)
            try:
                text = decoder.decode(self.read(size, offset), final=end == self.size)
            except UnicodeError:
                error = InputError("tables.file.encoding", encoding=encoding).with_option("encoding")
                raise error.with_location(file=self.name) from None
            if "\0" in text:
                raise InputError("tables.file.binary").with_option("encoding").with_location(file=self.name)
            yield text if offset else text.lstrip("\ufeff"), end / self.size

    def detect_encoding(self) -> str:
        """Detect the encoding from the first DETECTION_BYTES bytes. Raises InputError for binary data."""
        sample_size = len(self.read(DETECTION_BYTES) + self._file.readline(DETECTION_BYTES))  # ends with a whole line
        # chardet, because charset-normalizer misreads short, valid UTF-8 such as "α,β".
        result = chardet.detect(self.read(sample_size + 1), max_bytes=sample_size or 1, include_encodings=ENCODINGS)
        if not result["encoding"]:
            raise InputError("tables.file.binary").with_option("encoding").with_location(file=self.name)
        return result["encoding"].replace("ascii", "utf-8")  # the rest of the file need not be ASCII

    def read_text(self, encoding: str | None = None) -> str:
        """Return the whole text, in `encoding` or the detected one. Raises LimitError above TEXT_BYTES."""
        if self.size > limits.TEXT_BYTES:
            raise LimitError("tables.limit.text", limit=limits.TEXT_BYTES).with_location(file=self.name)
        return "".join(text for text, _ in self.decode_chunks(encoding or self.detect_encoding(), self.size + 1))


def _open_seekable(origin: str | os.PathLike[str] | bytes) -> IO[bytes]:
    if isinstance(origin, bytes):
        return io.BytesIO(origin)
    file = sys.stdin.buffer if origin == "-" else Path(origin).expanduser().open("rb")
    if origin != "-" and file.seekable():
        return file
    copy = tempfile.SpooledTemporaryFile(limits.TEXT_BYTES)  # noqa: SIM115 (closed with its Source)
    shutil.copyfileobj(file, copy)
    return copy


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> str:
    """Return the text of a file, or of standard input for "-", with "\\n" line endings. Raises InputError."""
    return Source(path).read_text(encoding)


@contextmanager
def attach_filename(name: str | None) -> Iterator[None]:
    """Attach the file `name` to any LsqworkError raised in the block."""
    try:
        yield
    except LsqworkError as error:
        error.with_location(file=name)
        raise
