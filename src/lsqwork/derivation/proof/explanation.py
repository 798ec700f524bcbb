"""The skipped steps of a line that the checker accepted."""

from contextlib import suppress
from copy import replace

from lsqwork.derivation.builder import Derivation
from lsqwork.derivation.proof.tactic import fill_steps
from lsqwork.derivation.rendering import DerivationView
from lsqwork.document import Chain, Row
from lsqwork.errors import DerivationError, InputError
from lsqwork.terms import Derivative, Relation
from lsqwork.verification import Context, verify


def explain_claim(claim: Relation, context: Context, previous: Relation | None = None) -> list[Row]:
    """Return the verified rows that derive `claim`, or no rows if no steps are found.

    An equation that holds only at a stationary point is derived from the `previous` equation.
    """
    d = Derivation()
    hypotheses = (h for h in context.hypotheses if not isinstance(h.left, Derivative))
    d.context = replace(context, hypotheses=tuple(hypotheses))
    with suppress(DerivationError, InputError):
        if verify(claim, d.context, prove=claim.sign != "=").holds:
            fill_steps(d, claim.left, claim.right, sign=claim.sign)
        elif previous:
            fill_steps(d, previous, claim)
    chains = (block for block in DerivationView(d).build_document().blocks if isinstance(block, Chain))
    return [replace(row, id="") for chain in chains for row in chain.rows]
