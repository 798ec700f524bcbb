import pickle
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import lsqwork

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def result():
    return lsqwork.solve([[1, 0], [1, 1], [1, 2]], [6, 0, 0])


def test_every_public_name_exists():
    assert all(getattr(lsqwork, name) for name in lsqwork.__all__)
    assert set(lsqwork.__all__) <= set(dir(lsqwork))
    assert not hasattr(lsqwork, "nonsense")


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("derive", ["line", EXAMPLES / "height-weight.csv", "weight ~ height"]),
        ("minimize", ["||Ax - b||^2", "x"]),
        ("grad", ["x^T B x", "x"]),
        ("check", ["(a + b)^2 = a^2 + b^2\n[1, 2] + [1, 2, 3] = 0\nx = ?"]),
        ("check", ["b = 2\nSxx = 2\nr = 0.5", {"x": [0, 1, 2], "y": [6, 0, 0]}]),
    ],
)
def test_a_pickled_result_gives_the_same_reports(function, arguments):
    original = getattr(lsqwork, function)(*arguments, lang="ja")
    reports = [original.render(format) for format in ("text", "json")]  # rendering fills the caches
    restored = pickle.loads(pickle.dumps(original))
    assert [restored.render(format) for format in ("text", "json")] == reports


def test_using_changes_a_copy(result):
    assert str(result.using(lang="ja")) == result.render(lang="ja") != str(result)


def test_save_writes_what_render_gives(result, tmp_path):
    path = result.save(tmp_path / "a.txt", lang="ja")
    assert path.read_text("utf-8") == result.render(lang="ja")


def test_save_keeps_the_data_file(tmp_path):
    (data := tmp_path / "data.txt").write_text("x,y\n0,1\n1,3\n2,4\n")
    with pytest.raises(lsqwork.InputError, match="is an input"):
        lsqwork.fit(data).save(data)


@pytest.mark.parametrize("arguments", [{"format": "pdf"}, {"format": "rtf"}, {"lang": "fr"}, {"colour": True}])
def test_bad_choices_are_input_errors(result, arguments):
    with pytest.raises(lsqwork.InputError):
        result.render(**arguments)


@pytest.mark.slow
def test_the_notebook_shows_maths_and_figures_in_a_real_kernel():
    notebook = nbformat.read(EXAMPLES / "least-squares.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": EXAMPLES}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    markdown = "".join(output.get("data", {}).get("text/markdown", "") for output in outputs)
    assert all(part in markdown for part in ("$$\n\\begin{aligned}", "](data:image/png;base64,", "正規方程式"))
    assert [output for output in outputs if output.get("name") == "stderr"] == []
