import shutil
import subprocess
from io import BytesIO

import pytest
from pypdf import PdfReader

from lsqwork import report
from lsqwork.document import Document
from lsqwork.options import Options


@pytest.fixture(scope="session")
def render_blocks():
    """Return a function that renders blocks as source text or, for PDF, as the extracted text."""

    def render(*blocks, format="text", title="", **options):
        content = report.render_document(Document(title, blocks), format, Options().with_changes(**options)).content
        if format == "pdf":
            return "\n".join(page.extract_text() for page in PdfReader(BytesIO(content)).pages)
        return content.decode()

    return render


@pytest.fixture
def compile_tex():
    """Return a function that compiles a TeX file, and fails on an overfull line or a missing character."""

    def run(path):
        engine = "lualatex" if "lualatex" in path.read_text("utf-8").partition("\n")[0] else "pdflatex"
        if not shutil.which(engine):
            pytest.skip(f"{engine} is not installed")
        command = [engine, "-interaction=nonstopmode", "-no-shell-escape", path.name]
        process = subprocess.run(command, cwd=path.parent, capture_output=True, check=False)
        log = path.with_suffix(".log").read_text("utf-8", "replace").splitlines()
        assert [line for line in log if line.startswith(("!", "Overfull", "Missing character"))] == []
        assert process.returncode == 0
        return "".join(page.extract_text() for page in PdfReader(path.with_suffix(".pdf")).pages)

    return run


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
