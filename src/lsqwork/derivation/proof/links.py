"""Unverified steps, which the search joins and reverses, and their replay through the verifier."""

from collections.abc import Callable, Sequence
from copy import replace
from itertools import zip_longest

from msgspec import Struct

from lsqwork.derivation.proof.keys import compute_strict_key
from lsqwork.derivation.steps import Calc
from lsqwork.rules.rewriting import Folding, Rule, make_root_rule
from lsqwork.terms import Call, Term, get_relations

# The name of a rule that is read from right to left. A law such as "the trace is linear" keeps its name.
INVERSE_NAMES = frozendict(
    expand="factor",
    factor_out="expand",
    collect="split_terms",
    collect_transposes="split_terms",
    collect_coefficients="expand",
    combine_fractions="split_fraction",
    split_sums="merge_sums",
    constants_out="constants_in",
    to_means="from_means",
    from_means="to_means",
    squared_norm="as_norms",
    as_norms="squared_norm",
    power_as_product="product_as_power",
    cancel_inverse="insert_inverse",
    split_products="merge_products",
    expand_square="complete_squares",
    regroup="collect",
    write_out="matrix_form",
    index_notation="matrix_form",
    matrix_form="index_notation",
    compare_entries="matrix_form",
    compare_blocks="matrix_form",
    stack="compare_entries",
    definition="abbreviate",
    cancel_factor="multiply_by_constant",
    clear_denominator="divide_by",
    clear_inverse="invert",
)
# Consecutive steps of which the second describes both.
SUBSUMED_PAIRS = frozenset(
    {
        ("rotate_trace", "rotate_trace"),
        ("collect", "collect_transposes"),
        ("split_terms", "split_terms"),
        ("combine_fractions", "split_fraction"),
    }
)


class Link(Struct, frozen=True):
    """The claim that `rule` rewrites `before` to `after`, or `after` to `before` if `is_reversed`."""

    rule: Rule
    before: Term
    after: Term
    is_reversed: bool = False

    @property
    def name(self) -> str:
        """The name of the rule in the direction of this step."""
        return INVERSE_NAMES.get(self.rule.name, self.rule.name) if self.is_reversed else self.rule.name

    @property
    def displayed_rule(self) -> Rule:
        rule = self.rule
        if not self.is_reversed:
            return rule
        folding = Folding.NEVER if rule.folding is Folding.INTO_NEXT else rule.folding
        return replace(rule, name=self.name, sign=rule.sign.replace("≥", "≤"), folding=folding)

    def reverse(self) -> Link:
        return replace(self, before=self.after, after=self.before, is_reversed=not self.is_reversed)

    def embed_in(self, build_context: Callable[[Term], Term]) -> Link:
        """Return this step as it applies inside the larger term that `build_context` builds."""
        return replace(self, before=build_context(self.before), after=build_context(self.after))


def make_link(name: str, before: Term, after: Term, sign: str = "", **values: object) -> Link:
    """Return the step from `before` to `after` with the reason `name`."""
    return Link(make_root_rule(name, lambda _: after, sign, **values), before, after)


def link_arrangements(before: Term, after: Term) -> Link:
    """Return the step between two terms with the same weak key."""
    if compute_strict_key(before) == compute_strict_key(after):
        link = make_link("rearrange", before, after)
        return replace(link, rule=replace(link.rule, folding=Folding.INTO_PREVIOUS))
    if get_relations(before):
        return make_link("move_terms", before, after)
    traces = [{call for call in term.find_all(Call) if call.function == "tr"} for term in (before, after)]
    is_in_trace = {*map(compute_strict_key, traces[0])} != {*map(compute_strict_key, traces[1])}
    return make_link("rearrange_trace" if is_in_trace else "scalar_transpose", before, after)


def reverse_links(links: Sequence[Link]) -> list[Link]:
    return [link.reverse() for link in reversed(links)]


def replay_links(calc: Calc, links: Sequence[Link]) -> Calc:
    """Append `links` to `calc`, which verifies each. Raise DerivationError if one fails."""
    for link, following in zip_longest(links, links[1:]):
        if following and (link.name, following.name) in SUBSUMED_PAIRS:
            continue
        if link.after != calc.term:
            calc.steps.append(calc.verify_rewrite(calc.term, link.displayed_rule, link.after))
    return calc
