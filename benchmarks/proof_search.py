"""Measure the search of `prove` on the lessons: keep only the ends and the premises of each chain.

Run `python benchmarks/proof_search.py [LESSON]...`. It lists the chains for which no steps are found.
"""

import sys
from collections.abc import Iterator
from copy import replace
from statistics import median
from time import process_time

from lsqwork.derivation import Calc, Derivation
from lsqwork.derivation.proof.tactic import fill_steps
from lsqwork.derivation.rendering import DerivationView
from lsqwork.errors import LsqworkError
from lsqwork.lessons import LESSONS, run_lesson
from lsqwork.notation import format_term
from lsqwork.terms import get_relations


def list_chains(lesson: str) -> Iterator[Calc]:
    items = (*section.items for section in run_lesson(lesson).sections)
    return (item for item in items if isinstance(item, Calc) and item.steps)


def count_lines(chain: Calc) -> int:
    """Return the number of lines that `chain` has at normal detail."""
    d = Derivation()
    d.add_item(Calc(chain.start, chain.verify_rewrite, steps=chain.steps))
    return len(DerivationView(d).steps)


def search_chain(chain: Calc) -> Calc | None:
    """Return verified steps between the ends of `chain`, given only its definitions and hypotheses."""
    d = Derivation()
    hypotheses = dict.fromkeys([*step.context.hypotheses for step in chain.steps])  # some hold for one step only
    d.context = replace(chain.steps[-1].context, hypotheses=tuple(hypotheses))
    try:
        return fill_steps(d, chain.start, chain.term, sign="=" if get_relations(chain.start) else chain.relation.sign)
    except LsqworkError:
        return None


def main() -> None:
    ratios, seconds, found_seconds = [], [], []
    for lesson in sys.argv[1:] or LESSONS:
        for chain in list_chains(lesson):
            start_time = process_time()
            found = search_chain(chain)
            seconds.append(process_time() - start_time)
            if found:
                ratios.append(count_lines(found) / count_lines(chain))
                found_seconds.append(seconds[-1])
            else:
                print(f"{lesson}: {format_term(chain.start)}  to  {format_term(chain.term)}  ({seconds[-1]:.1f} s)")
    print(f"Found steps for {len(ratios)} of {len(seconds)} chains ({len(ratios) / len(seconds):.0%}).")
    print(f"Length relative to the lesson: median {median(ratios):.2f}, maximum {max(ratios):.2f}.")
    slow_count = sum(duration > 1 for duration in found_seconds)
    print(f"CPU time when found: median {median(found_seconds):.2f} s, {slow_count} above 1 s.")
    print(f"CPU time of the slowest search: {max(seconds):.1f} s.")


if __name__ == "__main__":
    main()
