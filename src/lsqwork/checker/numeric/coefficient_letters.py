"""The letters of the coefficients on a sheet that does not state its model."""

import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

from lsqwork.checker.conventions import COMMON, RARE, Option
from lsqwork.checker.numeric.fit_quantities import FitQuantities
from lsqwork.checker.numeric.quantity_context import QuantityContext, describe_convention
from lsqwork.checker.numeric.spellings import Meaning, Strength, get_coefficient_names, parse_spellings
from lsqwork.checker.patterns import load_data
from lsqwork.i18n import Message
from lsqwork.terms import Symbol, Term, get_factors, make_product, make_sum, split_name

MAX_LETTERED_COEFFICIENTS = 4
_MATRIX_USE = r"{0}\}}?(?:['′ᵀ]|\.T|\^\{{?\\?[Tt])|ᵗ{0}|(?<!\w){0}\s*=\s*(?:\[\s*\[|\[[^\]]*;|\\begin)"


class LetterGuesser(Struct, frozen=True):
    """`letters` are those that the sheet does state, and `names_in_use` the names on the left of an equation."""

    quantities: FitQuantities
    letters: Mapping[str, Term]
    names_in_use: frozenset[str]
    text: str

    def is_used_as_matrix(self, name: str) -> bool:
        return name.isupper() and bool(re.search(_MATRIX_USE.format(name), self.text))

    def list_meanings(self, name: str) -> Iterator[Meaning]:
        """Yield the coefficient that `name` usually stands for, if there is one."""
        base, accent, subscript = split_name(name)
        q = self.quantities
        if base in ("y", "Y", "e", "u", "epsilon", "sigma"):
            return
        if accent not in ("", "hat", "star") or (name == "alpha" and q.fit.penalty and "beta" not in self.names_in_use):
            return
        if (
            subscript.isdigit()
            and not re.fullmatch(r"0\d+", subscript)
            and base in (numbered := get_coefficient_names("numbered"))
        ):
            yield from self._list_numbered(base, accent, int(subscript), numbered[base])
        elif not subscript and q.p <= MAX_LETTERED_COEFFICIENTS and len(self.letters) < q.p:
            slopes = get_coefficient_names("slopes")
            groups = [parse_spellings(group) for group in load_data("names")["coefficients"]["groups"]]
            groups = [group for group in groups if base in group and base in list(group)[: q.p if q.p > 1 else None]]
            groups = [group for group in groups if not any(map(self.is_used_as_matrix, list(group)[: max(q.p, 2)]))]
            # A name that is a coefficient only beside its partner, as D is beside C, is firm when the partner is there.
            groups.sort(key=lambda group: -len(self.names_in_use.intersection(list(group)[: q.p])))
            is_paired = groups and self.names_in_use.issuperset(list(groups[0])[: max(q.p, 2)])
            strength = Strength.FIRM if accent or is_paired else groups[0][base] if groups else slopes.get(base)
            if q.p == 1 and strength:
                yield Meaning(
                    lambda _: q.coefficients[0], Strength.FIRM if base == "k" and not q.fit.penalty else strength
                )
            elif q.p == 2 and base in slopes:
                is_paired = bool(self.names_in_use & {"b", "c", "`bias`"})
                yield Meaning(
                    lambda _: q.coefficients[1], Strength.FIRM if is_paired and base != "k" else slopes[base], "slope"
                )
            elif (
                q.p == 2
                and q.first_slope
                and (base == "c" or (base == "b" and self.names_in_use & {"m", "w"} and "a" not in self.names_in_use))
            ):
                yield Meaning(lambda _: q.coefficients[0])
            elif groups and strength:
                yield Meaning(lambda c: self._order_letters(c, list(groups[0])[: q.p]).get(base), strength)

    def _order_letters(self, context: QuantityContext, names: list[str]) -> dict[str, Term]:
        """Assign the coefficients to `names`, in an order that agrees with the letters that have labels."""
        q = self.quantities
        orders = [[q.coefficients[k] for k in layout.order] for layout in q.layouts if not layout.is_centred]
        assignments = [dict[str, Term](zip(names, order)) for order in orders]
        consistent = [a for a in assignments if all(self.letters.get(name, term) == term for name, term in a.items())]
        options = [Option(a, self._describe_letters(a)) for a in consistent or assignments]
        return context.conventions.choose(f"letters {names[0]}", options)

    def _describe_letters(self, assignment: Mapping[str, Term]) -> Message:
        regressors = dict[Term, Term](
            zip(self.quantities.coefficients, (r.term for r in self.quantities.fit.design.regressors))
        )
        model = make_sum(
            make_product([Symbol(name), *get_factors(regressors[term])]) for name, term in assignment.items()
        )
        return describe_convention("letters", model=model)

    def _list_numbered(self, base: str, accent: str, subscript: int, strength: Strength) -> Iterator[Meaning]:
        """β₀ is always the intercept. Without a β₀ on the sheet, the numbering may start at 1."""
        q = self.quantities
        has_zero = any(split_name(name)[::2] == (base, "0") for name in self.names_in_use)
        has_last = any(split_name(name)[::2] == (base, str(q.p)) for name in self.names_in_use)
        from_zero = Option(dict(enumerate(range(q.p), 1 - q.first_slope)), cost=RARE if base == "x" else COMMON)
        cost = COMMON if has_last or base == "x" else RARE
        from_one = [
            Option(dict(enumerate(layout.order, 1)), cost=cost) for layout in q.layouts[:2] if not layout.is_centred
        ]
        is_from_one = q.first_slope and not has_zero and (has_last or base == "x")
        options = [from_zero] if has_zero or not q.first_slope else from_one if is_from_one else [from_zero, *from_one]
        if not q.first_slope and has_zero:
            options = [Option(dict(enumerate(range(q.p))))]

        def build(context: QuantityContext) -> Term | None:
            index = context.conventions.choose(f"numbering {base}", options).get(subscript)
            return None if index is None else q.coefficients[index]

        if base != "x" or accent or subscript:
            yield Meaning(build, Strength.FIRM if accent else strength)
