"""Reads the options of the code chunks of Quarto and R Markdown. A chunk is never run."""

import re

from msgspec import Struct

_OPTION_LINE = re.compile(r"(?m)^(?:#|//|%%)\|.*\n?")


class Chunk(Struct, frozen=True):
    code: str  # empty if the options hide it
    language: str
    figure_label: str = ""
    figure_caption: str = ""


def parse_chunk(info: str, content: str) -> Chunk:
    """Parse a fenced block, whose options are in `info`, as in `{r name, echo=FALSE}`, or in `#|` lines."""
    header = re.fullmatch(r"\{(\w+)[ ,]*([\w-]+(?![\w.-]*\s*=))?(.*)\}", info)
    if not header:
        return Chunk(content, info.partition(" ")[0])
    options = "\n".join([header[3], *_OPTION_LINE.findall(content)])

    def get_option(name: str) -> str:
        match = re.search(rf"""(?<![\w.-]){name}\s*(?:=\s*(?:(["'])(.*?)\1|([^,\n]*))|:[ \t]*(["']?)(.*)\4)""", options)
        return (match[2] or match[3] or match[5] or "").strip() if match else ""

    is_hidden = any(get_option(name).lower() in ("false", "f") for name in ("echo", "include"))
    label, caption = get_option("label") or header[2] or "", get_option("fig[.-]cap")
    code = "" if is_hidden else _OPTION_LINE.sub("", content).strip("\n")
    return Chunk(code, header[1], label if label.startswith("fig-") else f"fig:{label}" if caption else "", caption)
