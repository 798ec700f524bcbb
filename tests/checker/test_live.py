"""A sheet that is checked as it is typed."""

import lsqwork
from lsqwork.checker.symbolic import environment


def test_only_the_edited_line_is_tried_again(monkeypatch):
    lines = [f"(p + {k} q)^2 = p^2 + {2 * k} p q + {k * k} q^2" for k in range(2, 9)]
    assert lsqwork.check("\n".join(lines)).verdict == "right"
    tried, verify = [], environment.verify
    monkeypatch.setattr(environment, "verify", lambda claim, *a, **k: tried.append(claim) or verify(claim, *a, **k))
    lines[3] = "(p - 77 q)^2 = p^2 - 154 p q + 5929 q^2"
    assert lsqwork.check("\n".join(lines)).verdict == "right"
    assert len(tried) == 1
