"""Seeded random terms, and ways to corrupt a term."""

import re

from lsqwork import terms as t
from lsqwork.notation import Scope, parse_with_inference
from lsqwork.verification import Context

DECLARATIONS = (
    "A, B: matrix m x n; C, D: matrix n x n; S: symmetric matrix n x n; u, v: vector n; c: vector m;"
    "x, y: sequence n; a, b: scalar; lambda: positive scalar"
)
SCOPE = Scope().declare(DECLARATIONS)

# The productions of each kind of expression. A letter in braces is a nonterminal:
# s scalar, e summand, v vector n, w vector m, Q square matrix, M matrix m×n.
GRAMMAR = {
    "s": (
        "a|b|lambda|2|3|xbar|n",
        "({s} + {s})|({s} - {s})|({s}) ({s})|({s})^2|({s})/(1 + a^2)|sum({e})|({v})^T ({v})|‖{w}‖^2|tr({Q})|exp(({s})/lambda^2/9)",
    ),
    "e": ("x_i|y_i|(x_i - xbar)|a|b x_i", "({e} + {e})|({e} - {e})|({e}) ({e})|({e})^2|2 ({e})|sin({e})"),
    "v": ("u|v", "({v} + {v})|({v} - {v})|({Q}) ({v})|({M})^T ({w})|({s}) ({v})"),
    "w": ("c", "({M}) ({v})|({w} - {w})|({s}) ({w})"),
    "Q": (
        "C|D|S|I_n",
        "({Q} + {Q})|({Q}) ({Q})|({Q})^T|({M})^T ({M})|({v}) ({v})^T|C^-1|(A^T A + lambda I_n)^-1|({Q})^2",
    ),
    "M": ("A|B", "({M} + {M})|({M}) ({Q})|({w}) ({v})^T|({s}) ({M})"),
}


# Further branches, with ones, blocks, products, entrywise products, weighted norms and densities.
EXTENSIONS = {
    "s": "|prod({e})|‖{v}‖_{lambda I_n + A^T A}^2|N({s}; a, 1 + ({s})^2)|det([[(C), (u)], [(({v})^T), ({s})]])|1_n^T ({v})",
    "v": "|1_n|({v}) ⊙ ({v})|[({Q}), (({M})^T)] [({v}); ({w})]",
    "Q": "|({Q}) ⊙ ({Q})|(I_n - 1_n 1_n^T/n)|[(u), ({v})] [({v}), (v)]^T|diag({v})",
}


def generate_text(random, kind, depth, extensions=frozendict()):
    leaves, branches = GRAMMAR[kind]
    form = random.choice(
        (branches + extensions.get(kind, "") if depth and random.random() < 0.85 else leaves).split("|")
    )
    return re.sub(r"\{(\w)\}", lambda match: generate_text(random, match[1], depth - 1, extensions), form)


def generate_term(random, kind="s", depth=3, extensions=frozendict()):
    return parse_with_inference(generate_text(random, kind, depth, extensions), SCOPE).term


def _replace_at(term, path, change):
    if not path:
        return change(term)
    positions = iter(range(len(term.children)))
    return term.map(lambda child: _replace_at(child, path[1:], change) if next(positions) == path[0] else child)


def _find_sites(term, path=()):
    """Yield the path of each subterm that is a value, and not an index, a bound or a variable."""
    if not t.get_relations(term) and term != t.CONSTANT:
        yield path, term
    match term:
        case t.Element() | t.Mean() | t.Apply() | t.Call("pinv"):
            children = ()
        case t.Sum() | t.Product() | t.Array() | t.Pow() | t.Derivative() | t.Differential() | t.Moment():
            children = term.children[:1]
        case _:
            children = [child for child in term.children if not isinstance(child, t.Distribution)]
    for k, child in enumerate(children):
        yield from _find_sites(child, (*path, k))


CORRUPTIONS = {
    "sign": (lambda subterm: subterm != t.ZERO, t.negate_term),
    "factor 2": (lambda subterm: subterm != t.ZERO, lambda subterm: t.Mul((t.TWO, subterm))),
    "transpose": (
        lambda subterm: not t.is_scalar(subterm),
        lambda subterm: subterm.body if isinstance(subterm, t.Transpose) else subterm.T,
    ),
    "dropped term": (lambda subterm: isinstance(subterm, t.Add), lambda subterm: t.make_sum(subterm.terms[1:])),
}


def corrupt_term(term, kind, random):
    """Return `term` with one error of this kind at a random subterm, or None if no subterm admits one."""
    is_applicable, change = CORRUPTIONS[kind]
    paths = [path for path, subterm in _find_sites(term) if is_applicable(subterm)]
    return _replace_at(term, random.choice(paths), change) if paths else None


def parse_problem(declarations, text):
    """Return the claim and the context of `premise; premise => claim`. A premise with `~` is a distribution."""
    scope, hypotheses = Scope().declare(declarations), []
    premises, _, claim = text.rpartition(" => ")
    for premise in filter(None, premises.split("; ")):
        term = parse_with_inference(premise, scope).term
        scope = scope.with_distribution(term) if isinstance(term, t.Distribution) else scope
        hypotheses += t.get_relations(term)
    context = Context(hypotheses=tuple(hypotheses), distributions=tuple(scope.distributions))
    return parse_with_inference(claim, scope).term, context
