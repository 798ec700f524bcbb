"""The fields of a form, and their conversion to keyword options."""

import re
from collections.abc import Mapping
from typing import Any

import click
from msgspec import Struct

from lsqwork.api.command_options import MODEL_OPTIONS, READ_OPTIONS, REPORT_OPTIONS, TEST_DATA_OPTION
from lsqwork.errors import InputError
from lsqwork.fitting.options import METHODS, ROBUST_KINDS

PENALTIES = ("ridge", "lasso")
# The command line takes these as text, and validates them later.
_CHOICES = {"method": METHODS, "robust": ROBUST_KINDS, "decimal": ("point", "comma")}


class OptionField(Struct, frozen=True):
    """The field for a command-line option. `name` is the option's keyword."""

    name: str
    settings: Mapping[str, Any]

    @property
    def choices(self) -> tuple[str, ...]:
        return _CHOICES.get(self.name) or tuple(getattr(self.settings.get("type"), "choices", ()))

    @property
    def is_flag(self) -> bool:
        return self.settings.get("is_flag", False)

    @property
    def is_file(self) -> bool:
        return self.settings.get("metavar") == "FILE"

    def parse_value(self, text: str) -> Any:
        if self.is_flag:
            return True
        if self.is_file:
            return text.encode()  # the content; a string would be opened as a path on the server
        if self.settings.get("multiple"):
            return split_values(text)
        if self.choices:
            return text
        try:
            return click.types.convert_type(self.settings.get("type")).convert(text, None, None)
        except click.BadParameter:
            raise InputError("web.invalid-value", value=text).with_option(self.name) from None


def split_values(text: str) -> list[str]:
    """Split the field of a repeatable option at its semicolons, except those in a matrix such as [1 0; 1 1]."""
    return [value.strip() for value in re.split(r"[;；](?![^\[\]]{0,1000}\])", text) if value.strip()]


def _create_fields(options: Mapping[str, Mapping[str, Any]], excluded: tuple[str, ...]) -> list[OptionField]:
    return [OptionField(name.replace("-", "_"), options[name]) for name in options if name not in excluded]


# A new model or read option gets a field without any change here. Report options are listed, since some name paths.
MODEL_FIELDS = _create_fields(MODEL_OPTIONS | {"test-data": TEST_DATA_OPTION}, excluded=PENALTIES)
READ_FIELDS = _create_fields(READ_OPTIONS, excluded=("sheet",))
REPORT_FIELDS = [
    OptionField(name, REPORT_OPTIONS[name]) for name in ("notation", "symbols", "vectors", "detail", "digits")
]


class Upload(Struct, frozen=True):
    name: str
    content: bytes


class Form(Struct, frozen=True):
    fields: Mapping[str, str]
    upload: Upload | None = None

    def __getitem__(self, name: str) -> str:
        """The stripped text of a field, which is empty if the field is absent."""
        return self.fields.get(name, "").strip()

    def parse_options(self, fields: list[OptionField]) -> dict[str, Any]:
        """Return the keyword options for those of `fields` that are not blank."""
        return {field.name: field.parse_value(self[field.name]) for field in fields if self[field.name]}

    def parse_model_options(self) -> dict[str, Any]:
        options = self.parse_options(MODEL_FIELDS)
        if self["penalty"] in PENALTIES:
            if not self["strength"]:
                raise InputError("web.no-strength").with_option(self["penalty"])
            options[self["penalty"]] = self["strength"]
        return options
