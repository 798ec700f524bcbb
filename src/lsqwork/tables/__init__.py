"""Reads files and in-memory data into columns of exact numbers.

text or workbook → rows → layout (`detection`) → batches → blocks (`number_format`, `column_conversion`)
"""

from lsqwork.tables.batches import Block
from lsqwork.tables.options import ReadOptions
from lsqwork.tables.rational_column import RationalColumn
from lsqwork.tables.reader import read_matrix_file, read_table
from lsqwork.tables.table import Table

__all__ = ["Block", "RationalColumn", "ReadOptions", "Table", "read_matrix_file", "read_table"]
