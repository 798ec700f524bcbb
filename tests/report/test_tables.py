import re
from io import BytesIO
from zipfile import ZipFile

import pytest

from lsqwork.document import Document, Table
from lsqwork.options import Options
from lsqwork.report import render_document
from lsqwork.report.tables import split_columns


@pytest.mark.parametrize(
    ("widths", "expected"),
    [([5, 5, 5, 5], [[0, 1, 2, 3]]), ([5] * 5, [[0, 1, 2], [0, 3, 4]]), ([5, 5, 5, 5, 17], [[0, 1, 2, 3], [0, 4]])],
)
def test_last_table_has_two_data_columns_if_they_fit(widths, expected):
    tables = split_columns([["heading", "1"]] * len(widths), widths, widths, page_width=26, em=1)
    assert [[column.index for column in table] for table in tables] == expected


def test_word_column_widths_follow_their_content():
    pytest.importorskip("pypandoc")
    table = Table(("i", "sum of products", "sum of squares"), (("1", "1769.25", "103176.5"),))
    content = render_document(Document("", (table,)), "docx", Options()).content
    widths = re.findall(r'gridCol w:w="(\d+)"', ZipFile(BytesIO(content)).read("word/document.xml").decode())
    assert int(widths[1]) > 2 * int(widths[0])
