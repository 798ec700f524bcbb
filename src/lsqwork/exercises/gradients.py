"""Symbolic exercises: derive a gradient, or find the mistake injected into such a derivation."""

from collections.abc import Iterator, Sequence
from itertools import product
from random import Random

from msgspec.structs import replace

from lsqwork.checker import check_sheet, inject_errors
from lsqwork.document import Block, Chain, Inline, InlineSequence, ItemList, Paragraph, Row, Section
from lsqwork.errors import DerivationError
from lsqwork.exercises.data_generation import list_signed_values
from lsqwork.exercises.variants import Exercise, Variant, collect_rows, create_message, format_row, resolve_renaming
from lsqwork.i18n import Message, get_wording
from lsqwork.notation import format_term
from lsqwork.notation.renaming import Renaming, apply_renaming
from lsqwork.notation.shape_inference import has_valid_shape
from lsqwork.options import Options
from lsqwork.terms import Derivative, Relation, Symbol, Term, make_equation
lazy from lsqwork.derivation.gradients import EXPANSION_RULES
lazy from lsqwork.derivation.problem.solver import derive_gradient
lazy from lsqwork.derivation.rendering import DerivationView
lazy from lsqwork.rules import Rule, gradient_formulas, gradient_termwise
lazy from lsqwork.rules.normalization import normalize_term

DECLARATIONS = "{A}: matrix {rows} x n; {B}: matrix n x n; {x}, {c}: vector n; {b}: vector {rows}"
RULES_BY_MISTAKE = {  # each mistake, and the rules at which it can be injected
    "lost_cross_term": ("squared_norm",),
    "sign": ("transposes", "expand", "gradient_termwise"),
    "assumed_symmetric": ("gradient_formulas",),
    "dropped_term": ("expand", "gradient_termwise"),
    "gram_order": ("expand", "gradient_formulas"),
    "dropped_factor_2": ("gradient_termwise", "gradient_formulas"),
    "missing_transpose": ("expand", "gradient_formulas"),
}
INPUT_MISTAKES = ("lost_cross_term", "assumed_symmetric")  # injected into the rule's input; others into its output


def generate_gradient_variants(random: Random) -> list[GradientVariant]:
    """Return all variants, shuffled. The coefficients of a gradient differ in magnitude, so a swap is detected."""
    weights = product(range(2, 7), list_signed_values(2, 9), list_signed_values(2, 9))
    variants = [GradientVariant(p, q, r) for p, q, r in weights if len({2 * p, abs(q), abs(r)}) == 3]
    return random.sample(variants, len(variants))


def generate_mistake_variants(random: Random) -> list[MistakeVariant]:
    """Return all variants, cycling through the mistakes. No function repeats until every one has been used."""
    weights = [(q, r) for q, r in product(list_signed_values(3, 9), repeat=2) if abs(q) != abs(r)]
    random.shuffle(weights)
    mistakes = random.sample(list(RULES_BY_MISTAKE), len(RULES_BY_MISTAKE))
    return [
        MistakeVariant(1, q, r, mistakes[(k + offset) % len(mistakes)], random.random())
        for offset in range(len(mistakes))
        for k, (q, r) in enumerate(weights)
    ]


class GradientVariant(Variant, frozen=True):
    """The gradient of p‖Ax − b‖² + q xᵀBx + r cᵀx."""

    p: int
    q: int
    r: int

    @property
    def row_dimension(self) -> str:
        return "m"

    def create_view(self, options: Options) -> DerivationView:
        function = f"{self.p if self.p > 1 else ''} ||A x - b||^2 {self.q:+} x^T B x {self.r:+} c^T x"
        let = DECLARATIONS.format(rows=self.row_dimension, **{name: name for name in "ABbcx"})
        return DerivationView(derive_gradient(function, ["x"], let), options.detail, options.notation)

    def build_exercise(self, options: Options) -> Exercise:
        view = self.create_view(options)
        statement, calculation, step_summary = view.build_document().blocks
        definition = collect_rows([statement])[0]
        calculation = _start_with_function_name(calculation, definition)
        symbols = {name: view.rename_symbols(view.derivation(name)) for name in "ABbcxf"}
        renaming = resolve_renaming([statement, calculation], options)
        names = {key: format_term(apply_renaming(symbol, renaming), "plain") for key, symbol in symbols.items()}
        let = DECLARATIONS.format(rows=self.row_dimension, **names)
        lines = [format_row(row, renaming) for row in (definition, *collect_rows([calculation]))]
        form = view.rename_symbols(view.derivation("k_1 A^T A x + k_2 A^T b + k_3 B x + k_4 B^T x + k_5 c"))
        values = (2 * self.p, -2 * self.p, self.q, self.q, self.r)
        gradient = Derivative(symbols["f"], symbols["x"])
        derivation_task = create_message("gradient.derive", slope=gradient)
        form_task = create_message("gradient.form", form=make_equation(gradient, form))
        question = (
            Paragraph((create_message("gradient.data", **symbols),)),
            Chain((definition,)),
            ItemList((derivation_task, form_task), start=1),
        )
        exercise = Exercise(
            question=question,
            key=(calculation, step_summary),
            answers=tuple((Symbol(f"k_{j}"), value) for j, value in enumerate(values, 1)),
            solution="\n".join([f"let {let}", *lines]) + "\n",
            entry={"let": let, "given": lines[0]},
            renaming=renaming,
        )
        return self.finalize_exercise(exercise, make_equation(symbols["f"], definition.right), symbols, options)

    def finalize_exercise(
        self, exercise: Exercise, function: Relation, symbols: dict[str, Term], options: Options
    ) -> Exercise:
        """Add the constants to the definitions, so that the checker can verify those on a sheet."""
        constants = (f"k_{j} = {value}" for j, (_, value) in enumerate(exercise.answers, 1))
        return replace(exercise, entry=exercise.entry | {"given": "\n".join([exercise.entry["given"], *constants])})


class MistakeVariant(GradientVariant, frozen=True):
    mistake: str
    seed: float

    @property
    def row_dimension(self) -> str:
        return "n"  # with a square A, the shapes do not reveal the wrong line

    def finalize_exercise(
        self, exercise: Exercise, function: Relation, symbols: dict[str, Term], options: Options
    ) -> Exercise:
        let = f"let {exercise.entry['let']}"
        rows, index = self.select_detected_candidate(function, symbols["x"], let, exercise.renaming)
        line_number = index + 2  # the declarations are line 1
        lines: list[Inline] = [
            InlineSequence((*([row.left] if row.left else []), " = " if row.left else "= ", row.right)) for row in rows
        ]
        question = (
            Paragraph((create_message("find-the-mistake.data"),)),
            ItemList((create_message("find-the-mistake.let", **symbols), *lines), start=1),
            Paragraph((create_message("find-the-mistake.task"),)),
        )
        name, advice = (Message(f"mistakes.{self.mistake}.{part}") for part in ("name", "advice"))
        verdict = InlineSequence((create_message("find-the-mistake.answer", line=line_number, name=name),), "strong")
        section = Section("mistake", create_message("find-the-mistake.heading"), (Paragraph((verdict, advice)),))
        line_label = get_wording("exercises.find-the-mistake.line", options.lang, options.templates)
        return replace(
            exercise,
            solution=f"# {line_label}: {line_number}\n{exercise.solution}",
            question=question,
            key=(section, *exercise.key),
            answers=((create_message("find-the-mistake.line"), line_number),),
            entry=exercise.entry | {"line": line_number, "mistake": self.mistake},
            erroneous_sheet="\n".join([let, *(format_row(row, exercise.renaming) for row in rows)]) + "\n",
        )

    def select_detected_candidate(
        self, function: Relation, x: Term, let: str, renaming: Renaming
    ) -> tuple[list[Row], int]:
        """Return the first candidate whose injected mistake the checker detects and identifies."""
        for rows, index in self.generate_candidates(function, x):
            step = Row(rows[index - 1].right, "=", rows[index].right)
            if check_sheet(f"{let}\n{format_row(step, renaming)}").lines[1].mistake == self.mistake:
                return rows, index
        raise DerivationError("exercises.error.unconfirmed", what=self.mistake)

    def generate_candidates(self, function: Relation, x: Term) -> Iterator[tuple[list[Row], int]]:
        """Yield each derivation with the mistake injected and propagated, and the index of the wrong row."""
        differentiate = Rule("differentiate", lambda term: Derivative(term, x))
        all_rules = (*EXPANSION_RULES, differentiate, gradient_termwise, gradient_formulas)

        def apply_rules(rows: list[Row], rules: Sequence[Rule]) -> list[Row]:
            for rule in rules:
                if (after := rule(rows[-1].right)) != rows[-1].right:
                    left = Derivative(function.left, x) if rule is differentiate else None
                    rows = [*rows, Row(left, "=", after)]
            return rows

        injections = []
        for k, rule in enumerate(all_rules):
            if rule.name in RULES_BY_MISTAKE[self.mistake]:
                previous_rows = apply_rules([Row(function.left, "=", function.right)], all_rules[:k])
                before = previous_rows[-1].right
                is_input_mistake = self.mistake in INPUT_MISTAKES
                for name, term in inject_errors(before if is_input_mistake else rule(before)):
                    if name == self.mistake and has_valid_shape(term):
                        injections.append((k, previous_rows, normalize_term(rule(term) if is_input_mistake else term)))
        for k, previous_rows, term in Random(self.seed).sample(injections, len(injections)):
            yield apply_rules([*previous_rows, Row(None, "=", term)], all_rules[k + 1 :]), len(previous_rows)


def _start_with_function_name(calculation: Block, definition: Row) -> Block:
    """Start the expansion with `f =`, which leaves enough width for the reasons."""
    assert isinstance(calculation, Section)
    first, *rest = collect_rows(calculation.blocks[:1])
    return replace(calculation, blocks=(Chain((replace(first, left=definition.left), *rest)), *calculation.blocks[1:]))
