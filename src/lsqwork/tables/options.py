"""Options that resolve ambiguities in a data file."""

import re
import sys

from msgspec import Struct

from lsqwork.errors import InputError

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECIMAL_SEPARATORS = {"point": ".", ".": ".", "comma": ",", ",": ","}


class ReadOptions(Struct, frozen=True):
    """How to read a file. A field left as None is detected. Lines are numbered from 1."""

    encoding: str | None = None
    sheet: str | int | None = None  # a name, or a number from 1
    delimiter: str | None = None  # one character, "tab" or "space"
    decimal: str | None = None  # "point" or "comma"
    header: int | None = None  # the line of the column names; 0 if there is none
    rows: str | None = None  # the lines of the data: "5-20", "5-" or "-20"

    @property
    def delimiter_character(self) -> str | None:
        character = self.delimiter and _DELIMITERS.get(self.delimiter, self.delimiter)
        if character is not None and (len(character) != 1 or character in '"\r\n\0' or character.isalnum()):
            raise InputError("tables.option.delimiter", value=self.delimiter).with_option("delimiter")
        return character

    @property
    def decimal_separator(self) -> str | None:
        if self.decimal is not None and self.decimal not in _DECIMAL_SEPARATORS:
            raise InputError("tables.option.decimal", value=self.decimal).with_option("decimal")
        return self.decimal and _DECIMAL_SEPARATORS[self.decimal]

    @property
    def line_range(self) -> range:
        match = re.fullmatch(r"(\d{0,15})\s*[-–:~]\s*(\d{0,15})", (self.rows or "-").strip())
        if not match or not (line_range := range(int(match[1] or 1), int(match[2] or sys.maxsize - 1) + 1)):
            raise InputError("tables.option.rows", value=self.rows).with_option("rows")
        return line_range
