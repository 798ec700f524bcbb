"""Templates that users copied from release 0.1.0 still render.

`templates-0.1.0` is a reduced copy that uses every custom filter. Never update it to match the code.
"""

import re
from pathlib import Path
from shutil import copytree

import pytest

import lsqwork

TEMPLATES = Path(__file__).parent / "templates-0.1.0"
HANDOUT = r"""# Title

Text with `code`, a [link](a.html) and $x^2$. 日本語

> A **quotation**.

- An item

$$e = mc^2$$ {#eq-a}

![A square](square.svg)

```lsqwork
derive line --only partials
solve [[1,0],[1,1],[1,2]] [6,0,0] --only system,result
check -e "1 + 1 = 3"
```

| a | b |
|---|---|
| 71717 | 2 |
"""


@pytest.fixture(scope="module")
def handout_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("handout")
    (directory / "square.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    (directory / "a.md").write_text(HANDOUT, "utf-8")
    return directory / "a.md"


@pytest.fixture(scope="module")
def handout(handout_path):
    return lsqwork.build_handout(handout_path, templates=TEMPLATES)


@pytest.mark.parametrize("format", ["text", "markdown", "github", "latex", "typst", "html"])
def test_released_templates_render(handout, format):
    text = handout.output(format, "a", lang="ja").content.decode()
    assert all(expected in text for expected in ("71717", "quotation", "図 1"))
    assert not re.search("[\ue000-\uf8ff]", text)


def test_released_templates_compile_to_pdf(handout):
    assert handout.output("pdf").content.startswith(b"%PDF")


def test_released_layout_is_the_one_in_use(handout, tmp_path):
    layout = copytree(TEMPLATES, tmp_path / "edited") / "layout/text.txt"
    layout.write_text(layout.read_text("utf-8").replace("┌", "╔"), "utf-8")
    assert "╔" in handout.render(templates=tmp_path / "edited")
