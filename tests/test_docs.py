"""Every command and Python snippet in the manual is run, each page in a directory of its own."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import lsqwork
from lsqwork import limits
from lsqwork.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("README*.md"), *sorted(ROOT.glob("docs/*.md")), ROOT / "examples" / "README.md"]
SLOW_PAGE_NAMES = {"README.md", "README.ja.md", "classroom.md", "handouts.md"}


def get_page_id(page):
    return str(page.relative_to(ROOT))


@pytest.fixture
def directory(tmp_path, monkeypatch):
    """With spaces and Japanese in its name, as users' directories have."""
    directory = tmp_path / "第 3 回 lecture"
    shutil.copytree(ROOT / "examples", directory / "examples")
    monkeypatch.chdir(directory)


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] if page.name in SLOW_PAGE_NAMES else []) for page in PAGES],
    ids=get_page_id,
)
def test_commands_and_snippets_run(page, directory):
    text = page.read_text("utf-8")
    for line in re.findall(r"^(?: {4}|python3 .*/)?lsqwork ([a-z]+\b.*)$", text, re.MULTILINE):
        words = shlex.split(line, comments=True)
        if words[0] != "serve":  # which runs until it is stopped; tests/web starts it
            done = CliRunner().invoke(main, words, catch_exceptions=False)
            assert done.exit_code in ((0, 1) if words[0] == "check" else (0,)), f"{line}\n{done.stderr}"
    names = {}
    for snippet in re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        exec(snippet, names)


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)(`+).*?\1", "", page.read_text("utf-8"))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_shows_real_output():
    shown = re.search(r"```text\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1]
    assert (
        shown.split()
        == CliRunner().invoke(main, ["derive", "line", "--only", "partials"]).stdout.split()[-len(shown.split()) :]
    )


def test_every_limit_is_stated():
    page = (ROOT / "docs" / "limits.md").read_text("utf-8")
    for name, value in vars(limits).items():
        if name.isupper():
            assert re.search(rf"\| {value:,}\b.*`{name}`", page), name


def test_every_public_function_is_listed():
    page = (ROOT / "docs" / "python.md").read_text("utf-8")
    assert [name for name in lsqwork.__all__ if name.islower() and f"`{name}(" not in page] == []


def test_the_readme_shows_a_real_proof():
    pattern = r'`lsqwork prove "(.*?)"`:\s*```text\n(.*?)```'
    claim, shown = re.search(pattern, (ROOT / "README.md").read_text("utf-8"), re.DOTALL).groups()
    assert shown in lsqwork.prove(claim).render()
