"""What the names of a sheet on data mean: its own definitions and letters, then columns, then built-in names."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import replace

from lsqwork.checker.conventions import COMMON, UNCOMMON, Option
from lsqwork.checker.numeric.builtins import BUILDERS, OF_COEFFICIENT, OF_ONE_COLUMN, OF_TWO_COLUMNS
from lsqwork.checker.numeric.coefficient_letters import LetterGuesser
from lsqwork.checker.numeric.fit_quantities import ROW
from lsqwork.checker.numeric.influence import list_influence_meanings
from lsqwork.checker.numeric.quantity_context import QuantityContext, describe_convention
from lsqwork.checker.numeric.spellings import (
    Build,
    Meaning,
    Strength,
    build_column_names,
    build_scope,
    get_coefficient_names,
    load_builtin_names,
    parse_column_name,
)
from lsqwork.checker.patterns import load_data
from lsqwork.errors import InputError
from lsqwork.i18n import Message, has_wording
from lsqwork.notation import Scope, canonicalize_name
from lsqwork.terms import (
    SCALAR,
    Element,
    Inverse,
    Matrix,
    Shape,
    Symbol,
    Term,
    depends_on,
    get_free_symbols,
    get_rational_value,
    get_shape,
    join_name,
    make_number,
    split_name,
    substitute,
)

_OWN_WORD = re.compile(r"(?!sum[xy])[A-Za-z](?![a-bt-zEPSXY]+$)[A-Za-z]{2,}|(?![AHIMPQRU-Y]{2})[A-Z]{2}")


class SymbolTable:
    """The bindings of one sheet. A name may have one meaning for each shape, as b has in y = a + bx and in Ax = b."""

    def __init__(
        self,
        context: QuantityContext,
        letters: Mapping[str, Term],
        names_in_use: frozenset[str],
        aliases: Mapping[str, str],
    ) -> None:
        """The arguments after `context` are those of `SheetFacts`."""
        self.context, self.quantities = context, context.quantities
        self.columns = build_column_names(self.quantities, aliases)
        self.headings = frozenset(map(parse_column_name, (*self.quantities.data, *aliases)))
        self.letters, self.names_in_use = letters, names_in_use
        self.guesser = LetterGuesser(self.quantities, letters, names_in_use, context.text)
        self.definitions: dict[str, Term] = {}
        self.unresolved: set[str] = set()  # names whose own values could not be checked
        self.last_shapes: dict[str, Shape] = {}  # by name; a₁ and a₂ share the key a_
        self.labelled: dict[str, Term] = {}
        names = (name for name in names_in_use if not set(name[1:]) <= self.columns.keys())  # not ScA
        self.own_words = tuple(sorted(name for name in names if _OWN_WORD.fullmatch(name)))
        self.is_inferential = bool(re.search(load_data("names")["inference"], context.text))
        self.last_shapes |= {"t": SCALAR} if self.is_inferential and "t" not in self.columns else {}
        words = (name for name in self.columns if name.isalpha() and len(name) > 2)
        self.initials = {letter: self.columns[word] for word in words for letter in (word[0].upper(), word[0])}

    @property
    def scope(self) -> Scope:
        """What the parser needs to know: the spellings, and which names are columns or functions."""
        own = tuple((name, get_shape(term)) for name, term in {**self.letters, **self.definitions}.items())
        q = self.quantities
        return build_scope(q.n, q.p, tuple(self.columns), own, self.own_words, q.w != q.ones)

    @property
    def recoded_columns(self) -> dict[str, Term]:
        """The columns that the sheet has defined from the predictors, such as u = x − 2021."""
        q = self.quantities
        own = ((name, term) for name, term in self.definitions.items() if get_shape(term) == (q.n, 1))
        return {name: term for name, term in own if not depends_on(term, [*get_free_symbols(q.y), *q.coefficients])}

    def is_response(self, name: str) -> bool:
        return name in self.columns and self.columns[name][0] == self.columns.get("y", [None])[0]

    def list_overloads(self, name: str) -> list[list[Meaning]]:
        """Return the meanings of `name` that apply to this fit, grouped by shape, in order of preference."""
        scratch = self.context.copy_unrecorded()
        groups: dict[Shape, list[Meaning]] = {}
        bound_shapes = set()
        for is_binding, meaning in self._list_meanings(name):
            if (term := meaning.build(scratch)) is None or (shape := get_shape(term)) in bound_shapes:
                continue
            groups.setdefault(shape, []).append(meaning)
            if is_binding:
                bound_shapes.add(shape)
        last = self.last_shapes.get(re.sub(r"\d+$", "", name))
        return [groups[shape] for shape in sorted(groups, key=lambda shape: shape != last)]

    def note_overloads(self, overloads: Mapping[str, list[list[Meaning]]], selection: Mapping[str, int]) -> None:
        """Prefer from now on the shapes that a statement gave its names."""
        scratch = self.context.copy_unrecorded()
        for name, groups in overloads.items():
            if groups[1:] and name not in self.columns and "y" not in name.lower():
                for meaning in groups[selection.get(name, 0)][:1]:
                    self.last_shapes[re.sub(r"\d+$", "", name)] = get_shape(meaning.build(scratch) or ROW)

    def get_strength(self, meanings: list[Meaning]) -> Strength:
        """The default meaning decides, so that no choice of convention changes what kind of statement a line is."""
        if (strength := meanings[0].strength) is Strength.INFERENTIAL:
            return Strength.FIRM if self.is_inferential else Strength.WEAK
        return strength

    def select_meaning(self, name: str, meanings: list[Meaning], context: QuantityContext) -> Meaning:
        """Choose among meanings of one shape. That is a convention of the sheet."""
        options = [
            Option(
                meaning,
                _describe_meaning(name, meaning),
                COMMON if not k or meaning.strength is Strength.FIRM else UNCOMMON,
            )
            for k, meaning in enumerate(meanings)
        ]
        return context.conventions.choose(f"{name} as {meanings[0].quantity}", options)

    def _list_meanings(self, name: str) -> Iterator[tuple[bool, Meaning]]:
        """Each meaning, with whether it hides the later meanings of its shape."""
        if name in self.unresolved and name not in self.definitions:
            return
        if name[0] == "`" and name not in self.definitions and name not in self.columns:  # never the sheet's own
            yield from ((False, meaning) for meaning in self._list_builtins(name[1:-1]))
            return
        base, accent, subscript = split_name(name)
        plain = join_name(base, "", subscript) if accent in ("hat", "star") else name
        letter = (
            self.letters.get(name)
            or self.letters.get(plain)
            or self.letters.get({"a": "alpha", "b": "beta"}.get(name, ""))
        )
        for term in filter(None, (self.definitions.get(name), self.labelled.get(name), letter)):
            yield True, Meaning(lambda _, term=term: term)  # type: ignore[misc]
        if name in self.definitions and get_shape(self.definitions[name]) != SCALAR:
            return
        if accent == "hat" and base != "y" and self.is_response(base) and base not in self.letters:
            yield from ((True, meaning) for meaning in self._list_builtins(join_name("y", accent, subscript)))
        is_heading = name in self.headings
        if name in self.columns:
            yield True, Meaning(self._select_column(name), Strength.FIRM if is_heading else Strength.LOOSE)
        if self.is_response(name):
            yield True, Meaning(lambda c: c.build_prediction(), quantity="prediction")
        is_prediction = name == "b_hat_0" and self.context.row
        guessed = [
            (meaning.strength is Strength.FIRM and not is_prediction, meaning)
            for meaning in self.guesser.list_meanings(name)
            if not is_heading
        ]
        guessed = [(is_binding, self._allow_recoding(meaning)) for is_binding, meaning in guessed]
        builtins = [(False, meaning) for meaning in (*self._list_builtins(name), *self._list_subscripted(name))]
        if subscript != "y" and (
            self.is_response(subscript) or self.quantities.y in self.initials.get(subscript, ())
        ):  # σ_v is used as σ_y is
            builtins += [(False, meaning) for meaning in self._list_builtins(join_name(base, accent, "y"))]
        if self.quantities.p == 1 and len(name) == 1 and not (guessed or self.letters or is_heading):
            weak = any(meaning.strength is Strength.WEAK for _, meaning in builtins)  # E may be a modulus, not the loss
            builtins += [(False, Meaning(lambda c: c.quantities.coefficients[0], Strength.WEAK))] * weak
        is_bayesian = self.quantities.fit.options.bayes  # where α and β are the precisions
        others = (
            [*builtins, *guessed]
            if is_bayesian or is_prediction or (name == "A" and "B" not in self.names_in_use)
            else [*guessed, *builtins]
        )
        yield from sorted(others, key=lambda pair: pair[1].strength is Strength.WEAK)
        yield from ((False, meaning) for meaning in self._list_entries(name))
        yield from ((False, meaning) for meaning in list_influence_meanings(self.quantities, name))
        if name in self.initials:
            yield False, Meaning(lambda _: self.initials[name][0], Strength.LOOSE)

    def _select_column(self, name: str) -> Build:
        return lambda c: c.conventions.choose(f"column {name}", [Option(column) for column in self.columns[name]])

    def _list_builtins(self, name: str) -> Iterator[Meaning]:
        for quantity, strength in load_builtin_names().get(name, ()):
            is_lone_coefficient = quantity == "coefficients" and self.quantities.p == 1
            if quantity == "abscissa" and self.quantities.p > 1 and self.guesser.is_used_as_matrix(name):
                continue  # a design matrix that is transposed is not one column
            if not (is_lone_coefficient and (name == "x" or (self.letters and "hat" not in name and len(name) == 1))):
                yield Meaning(lambda c, key=quantity: BUILDERS[key](c, c.quantities), strength, quantity)  # type: ignore[misc]

    def _allow_recoding(self, meaning: Meaning) -> Meaning:
        """After `t = year − 2021`, the letters may be the coefficients of the model in t."""
        q = self.quantities
        columns = list(self.recoded_columns.values())
        if not (q.first_slope and 0 < len(columns) == q.p - 1) or q.fit.penalty:
            return meaning

        def build(context: QuantityContext) -> Term | None:
            options = [Option(False), Option(True, describe_convention("recoded"))]
            if (term := meaning.build(context)) and context.conventions.choose("recoded", options):
                return substitute(term, dict(zip(q.coefficients, q.solve_on_columns([q.ones, *columns]))))
            return term

        return replace(meaning, build=build)

    # Names that are built from other names

    def find_column(self, name: str) -> Build | None:
        """Return the column that the subscript `name` stands for. In Sxy, x and y are as the model transforms them."""
        q = self.quantities
        if (own := self.definitions.get(name)) and get_shape(own) == (q.n, 1):
            return lambda _: own
        slopes = q.columns[q.first_slope :]
        numbered = self.columns.get(f"x_{name}", slopes[int(name) - 1 : int(name)]) if name.isdecimal() else None
        if (
            columns := numbered
            or self.columns.get(name)
            or self.initials.get(name)
            or self.columns.get(parse_column_name(name))
        ):
            return lambda _: columns[-1]
        if name == "X" and len(slopes) == 1:
            return lambda _: slopes[0]
        quantities = ("response", "abscissa", "residuals")
        meanings = [m for m in self._list_builtins(name) if m.quantity in quantities and name in "tYbe"]
        return (lambda c: self.select_meaning(name, meanings, c).build(c)) if meanings else None

    def _list_subscripted(self, name: str) -> Iterator[Meaning]:
        base, accent, subscript = split_name(name)
        q = self.quantities
        if accent == "bar" and subscript in ("", "w") and (barred := self.find_column(base)):
            yield Meaning(lambda c: q.build_mean(barred(c) or q.y, q.w if subscript else c.w))
        if accent not in ("", "hat") or not subscript:
            return
        yield from self._list_estimates(base, subscript)
        factors = [self.find_column(letter) for letter in subscript[1:]]
        if base == "S" and subscript[0] == "w" and q.w != q.ones and factors and all(factors):  # S_wxy is Σwxy
            yield Meaning(lambda c: q.build_sum(q.w, *(u(c) or q.y for u in factors if u)))
            return
        # l₁₁ and r₁₂ are entries of factors; only S, s and r have numbered columns, and only in multiple regression.
        is_numbered = any(map(str.isdigit, subscript))
        for cut in (
            range(1, len(subscript))
            if base in OF_TWO_COLUMNS
            and (
                not is_numbered
                or (
                    base in ("S", "s", "r", "SS")
                    and not subscript[0].isalpha()
                    and q.p - q.first_slope > 1
                    and not self.names_in_use & {"q_1", "Q"}
                )
            )
            else ()
        ):
            if (u := self.find_column(subscript[:cut])) and (v := self.find_column(subscript[cut:])):
                yield Meaning(lambda c, u=u, v=v: OF_TWO_COLUMNS[base](c, u(c), v(c)))  # type: ignore[misc]
        if (
            base in OF_ONE_COLUMN
            and not (is_numbered and base not in ("s", "sigma"))
            and (column := self.find_column(subscript))
        ):
            strength = Strength.WEAK if base in "SmM" or is_numbered else Strength.FIRM
            if base == "S":
                yield Meaning(lambda c: q.build_sum(q.w, column(c) or q.y), strength, "sum")
            yield Meaning(
                lambda c: OF_ONE_COLUMN[base](c, column(c) or q.y), strength, "sd" * (base in ("S", "s", "sigma"))
            )
            if base == "S":
                yield Meaning(lambda c: q.build_products(column(c), column(c), c.w), strength, "squares")
        if base in ("D", "Delta"):
            yield from self._list_cramer_numerators(subscript)
        if base in OF_COEFFICIENT and q.has_classical_errors and not (is_numbered and base in ("S", "s", "p")):
            yield from self._list_coefficient_statistics(base, subscript)

    def _list_estimates(self, base: str, method: str) -> Iterator[Meaning]:
        """w_ridge and b_OLS are all the coefficients, or the slope."""
        q = self.quantities
        is_unpenalised = method in get_coefficient_names("unpenalised_methods")
        is_vector = any(quantity == "coefficients" for quantity, _ in load_builtin_names().get(base, ()))
        if is_vector and (is_unpenalised or method in get_coefficient_names("methods")):

            def build_vector(context: QuantityContext, is_default: bool = False) -> Term:
                layout = q.default_layout if is_default else context.layout
                is_other_fit = is_unpenalised and q.fit.penalty
                return q.build_unpenalised_solution(layout) if is_other_fit else q.build_vector(q.coefficients, layout)

            yield Meaning(build_vector)
            if q.p > 1:
                yield Meaning(lambda c: Element(build_vector(c, True), (make_number(c.coefficient_index + 1),)))

    def _list_cramer_numerators(self, subscript: str) -> Iterator[Meaning]:
        q = self.quantities

        def build(context: QuantityContext, is_centred: bool) -> Term | None:
            order = q.coefficients[is_centred:] if is_centred else [q.coefficients[k] for k in context.layout.order]
            numbered = dict[str, Term]((str(k), coefficient) for k, coefficient in enumerate(order, 1))
            coefficient = numbered.get(subscript) or self.find_coefficient(subscript, context)
            determinant = context.build_determinant(is_centred)
            return coefficient and determinant and coefficient * determinant

        yield from (Meaning(lambda c, flag=flag: build(c, flag), Strength.WEAK) for flag in (False, True))  # type: ignore[misc]

    def _list_coefficient_statistics(self, base: str, subscript: str) -> Iterator[Meaning]:
        def build(context: QuantityContext) -> Term | None:
            with suppress(InputError):
                name = f"beta_{subscript}" if subscript.isdigit() else canonicalize_name(subscript)
                if coefficient := self.find_coefficient(name, context):
                    return OF_COEFFICIENT[base](context, self.quantities.coefficients.index(coefficient))
            return None

        yield Meaning(build, Strength.WEAK if subscript.isdigit() and base not in ("SE", "se") else Strength.FIRM)

    def find_coefficient(self, name: str, context: QuantityContext) -> Symbol | None:
        """Return the coefficient that `name` is, if it is one."""
        bound = (
            self.labelled.get(name)
            or self.letters.get(name)
            or self.letters.get(join_name(split_name(name)[0], "", split_name(name)[2]))
        )
        meanings = self._list_builtins(name) if name in ("slope", "intercept") else self.guesser.list_meanings(name)
        term = bound or next(
            (meaning.build(context) for meaning in meanings if meaning.strength is not Strength.WEAK), None
        )
        return term if isinstance(term, Symbol) and term in self.quantities.coefficients else None

    def _list_variance_factors(self, subscript: int) -> Iterator[Meaning]:
        """c₀₀ and c₁₁ are diagonal entries of (XᵀX)⁻¹, numbered from 0 or from 1."""
        q = self.quantities

        def build(context: QuantityContext) -> Term | None:
            index = make_number(subscript + context.conventions.choose("variance factors", [Option(1), Option(0)]))
            is_valid = q.p > 1 and 0 < (get_rational_value(index) or 0) <= q.p
            return Element(Inverse(q.build_gram(q.default_layout)), (index, index)) if is_valid else None

        yield Meaning(build, Strength.WEAK)

    def _list_entries(self, name: str) -> Iterator[Meaning]:
        """p₂ is an entry of p, r₁₂ of R, and a₁ and q₁ are columns of A and Q."""
        base, accent, subscript = split_name(name)
        if base in "cC" and re.fullmatch(r"(\d)\1", subscript) and "C" not in self.definitions:
            yield from self._list_variance_factors(int(subscript[0]))
        if not re.fullmatch(r"[1-9]\d{0,2}", subscript):
            return
        q, index = self.quantities, int(subscript)

        def select(whole: list[Meaning], *indices: Term) -> Build:
            def build(context: QuantityContext) -> Term | None:
                term = whole[0].build(context)
                sizes = [size for size in get_shape(term) if isinstance(size, int) and size > 1] if term else []
                fits = len(sizes) == len(indices) and all(
                    k == ROW or 0 < int(get_rational_value(k) or 0) <= size for k, size in zip(indices, sizes)
                )
                if not (term and fits):
                    return None
                return q.build_column(Element(term, indices)) if ROW in indices else Element(term, indices)

            return build

        for whole in self.list_overloads(join_name(base, accent)):
            yield Meaning(select(whole, make_number(index)), self.get_strength(whole), "entry")
        if base == "R" and index <= q.p > 1:  # a row of the augmented normal equations
            sums = (q.build_sum(q.w, q.columns[index - 1], column) for column in (*q.columns, q.y))
            row = Matrix(tuple(sums), q.p + 1)
            yield Meaning(lambda _: row, Strength.WEAK)
        if name in ("u_1", "v_1"):  # the first vector of Gram–Schmidt
            yield Meaning(lambda c: q.list_columns(c.layout)[0], Strength.WEAK)
        is_factor = base in ("a", "q", "r", "h", "p") or base.upper() in self.definitions
        for whole in self.list_overloads(base.upper()) if is_factor and not accent else ():
            if len(subscript) == 2:
                yield Meaning(select(whole, *map(make_number, divmod(index, 10))), Strength.LOOSE, "entry")
            elif base in "aq":
                yield Meaning(select(whole, ROW, make_number(index)), Strength.LOOSE)


def _describe_meaning(name: str, meaning: Meaning) -> Message | None:
    key = f"marking.meaning.{meaning.quantity}"
    return describe_convention("name", name=Symbol(name), meaning=Message(key)) if has_wording(key) else None
