"""Splits the cases of an expensive test between the quick tier and the slow tier."""

import pytest


def sample_cases(cases, step, *, unpack=False):
    """Return `cases` as parameters, all marked `slow` except every `step`-th. With `unpack`, each is an argument tuple."""
    return [
        pytest.param(*(case if unpack else [case]), marks=[pytest.mark.slow] if index % step else [])
        for index, case in enumerate(cases)
    ]
