import random

import pytest

from lsqwork import textio
from lsqwork.errors import InputError
from lsqwork.textio import Source

JAPANESE = "身長,体重 年,売上 気温,アイス 国語,数学 時間,距離 番号,点数 温度(℃),抵抗(Ω) 面積,家賃 x,得点 ばね,のび 月,円 電圧,電流"
WESTERN = "t,°C µg,y x²,y prix€,n £,n é,y Größe,y durée,y año,y área,y Höhe,y coût,y"
OTHER = "x,ŷ α,β Σx,x̄ x,−y 키,몸무게 рост,вес x,y😀 ①,② ±,× √x,y ‖Ax−b‖²,∇ année,coût BMI,y ID3,y MZ,y"


@pytest.mark.parametrize(
    ("encoding", "headers"),
    [
        *((encoding, f"{JAPANESE} {WESTERN} {OTHER}") for encoding in ("utf-8", "utf-8-sig", "utf-16")),
        *((encoding, JAPANESE) for encoding in ("cp932", "euc-jp", "utf-16-le", "utf-16-be")),
        ("cp1252", WESTERN),
    ],
    ids=lambda value: value[:9],
)
def test_short_files_are_decoded(encoding, headers):
    texts = [f"{header}\n1,2\n3,4\n" for header in headers.split()]
    assert [Source(text.replace("\n", "\r\n").encode(encoding)).read_text() for text in texts] == texts


def test_valid_utf8_is_never_misread():
    generator = random.Random(0)
    code_points = [*range(0xA0, 0x500), *range(0x2010, 0x2300), *range(0x3040, 0x3100), *range(0x4E00, 0x5200)]
    for _ in range(500):
        text = "".join(map(chr, generator.choices(code_points, k=generator.randint(1, 4))))
        text += generator.choice(["", ",y\n1,2\n", "\n# coding: cp1252\n", '<meta charset="shift_jis">'])
        assert Source(text.encode()).read_text() == text


@pytest.mark.parametrize("ascii_length", range(96, 102))
def test_utf8_may_start_at_the_end_of_the_detection_sample(monkeypatch, ascii_length):
    monkeypatch.setattr(textio, "DETECTION_BYTES", 100)
    text = "1" * ascii_length + "身長\n1,2\n"
    assert Source(text.encode()).read_text() == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "cp932", "euc-jp"])
def test_chunks_may_split_characters_and_line_endings(encoding):
    chunks = Source("身長,体重\r\n1,2\r\n".encode(encoding)).decode_chunks(encoding, 3)
    assert "".join(text for text, _ in chunks) == "身長,体重\n1,2\n"


def test_binary_data_is_refused():
    with pytest.raises(InputError, match="not text"):
        Source(bytes(range(256))).read_text()
