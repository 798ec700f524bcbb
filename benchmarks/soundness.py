"""Verify generated true and false claims, and compare with brute force: python benchmarks/soundness.py [COUNT]"""

import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.soundness import run_survey

STATUSES = ("proved", "tested", "refuted", "undecided")

if __name__ == "__main__":
    totals, wrong_verdicts = run_survey(int(sys.argv[1]) if sys.argv[1:] else 2000, seed=2)
    rows: dict[tuple[str, bool], Counter] = {}
    for (family, truth, status), count in sorted(totals.items()):
        rows.setdefault((family, truth), Counter())[status] = count
    print("| Claims | By brute force |", " | ".join(STATUSES), "|")
    for (family, truth), counts in rows.items():
        print(f"| {family} | {str(truth).lower()} |", " | ".join(str(counts[s]) for s in STATUSES), "|")
    print(f"{len(wrong_verdicts)} wrong verdicts", *wrong_verdicts, sep="\n")
    sys.exit(bool(wrong_verdicts))
