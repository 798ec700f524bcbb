from pathlib import Path

import pytest

import lsqwork

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("linear-algebra.en.md", ["Theorem 2", "‖b − Ax‖² = ‖e‖² + ‖A(x̂ − x)‖²", "‖e‖² = 2.8"]),
        ("regression.en.md", ["Theorem 1", "β̂₁ = S_xy/S_xx = 735/1050 = 0.7", "≈ 0.06362"]),
        ("prml.ja.md", ["定理 1", "= (λ I + ΦᵀΦ)⁻¹Φᵀt", "y ≈ 0.125628 + 8.50120 x"]),
        ("laboratory.en.md", ["Theorem 1", "Δ = S_w S_wxx − S_wx² = 375 × 33.25 − 97.5²", "k = (41.41 ± 0.62) N/m"]),
    ],
)
def test_example_builds_with_every_check_passing(name, expected):
    """`build_handout` raises CheckError for a wrong or undecided line."""
    text = " ".join(lsqwork.build_handout(EXAMPLES / name).render("text").split())
    assert [fragment for fragment in expected if fragment not in text] == []
