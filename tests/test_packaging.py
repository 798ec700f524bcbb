import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_wheel_includes_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    packages = {".".join(path.parent.relative_to(ROOT / "src").parts) for path in ROOT.glob("src/**/__init__.py")}
    assert set(listed) == {*packages, "lsqwork.templates"}
