"""Converts a handout's Markdown to a Document. The caller supplies the runner of its commands."""

from lsqwork.handout.checked_blocks import CheckedLine
from lsqwork.handout.converter import COMMANDS, Converter
from lsqwork.handout.front_matter import HandoutSource, read_source
from lsqwork.handout.user_lessons import load_lessons

__all__ = ["COMMANDS", "CheckedLine", "Converter", "HandoutSource", "load_lessons", "read_source"]
