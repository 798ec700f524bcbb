"""Numeric exercises. The key is the worked solution, and the model answer consists of the key's equations."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from random import Random
from statistics import median_low

import numpy as np
from msgspec.structs import replace

from lsqwork import fitting
from lsqwork.checker import Problem, list_distinguishable_mistakes
from lsqwork.document import Block, Chain, Figure, Inline, ItemList, Paragraph, Row, Section, Table
from lsqwork.exercises.data_generation import RECIPES, Recipe, Sample, generate_sample
from lsqwork.exercises.inference import InferenceParts, build_inference_parts
from lsqwork.exercises.variants import Exercise, Variant, collect_rows, create_message, format_row, resolve_renaming
from lsqwork.fitting.linear_system import LinearSystem
from lsqwork.fitting.matrix_input import read_matrix
from lsqwork.notation import PROFILES
from lsqwork.notation.renaming import Renaming
from lsqwork.options import Options
from lsqwork.quantities import LINE, MATRIX
from lsqwork.solutions import build_system_document, statistics
from lsqwork.solutions.builder import build_section
from lsqwork.solutions.line import LineSolution
from lsqwork.solutions.solution import Solution
from lsqwork.solutions.symbol_renaming import rename_symbols
from lsqwork.tables import ReadOptions, read_table
from lsqwork.terms import Element, Term, get_free_symbols, make_label, make_number, split_name

BASELINE_SAMPLE_COUNT = 9  # samples used to find the mistakes that a kind cannot expose
MAX_UNIQUE_ANSWER_ATTEMPTS = 20  # attempts to find coefficients that no earlier variant has
MAX_REJECTIONS = 2_000  # consecutive rejections after which a kind has no more variants
type Parts = tuple[list[Block], list[Block], dict[Inline, float]]  # the question, the key and the answers


def generate_fit_variants(kind: str, random: Random) -> Iterator[FitVariant]:
    """Yield distinct variants on which each known mistake that the kind can expose gives a wrong value."""
    seen: set[Sample] = set()
    answers: set[tuple[int, ...]] = set()
    attempt_count = 0
    while (attempt_count := attempt_count + 1) < MAX_REJECTIONS:
        sample = generate_sample(RECIPES[kind], random)
        if sample in seen or (sample.coefficients in answers and attempt_count < MAX_UNIQUE_ANSWER_ATTEMPTS):
            continue
        seen.add(sample)
        if (variant := FitVariant(kind, sample)).count_hidden_mistakes() <= count_baseline_hidden_mistakes(kind):
            answers.add(sample.coefficients)
            attempt_count = 0
            yield variant


@cache
def count_baseline_hidden_mistakes(kind: str) -> Counter[str]:
    """Count the mistakes that most variants hide: for example, centring has no effect if x is symmetric about 0."""
    random = Random(0)
    trials = [
        FitVariant(kind, generate_sample(RECIPES[kind], random)).count_hidden_mistakes()
        for _ in range(BASELINE_SAMPLE_COUNT)
    ]
    return Counter({name: median_low(trial[name] for trial in trials) for name in set().union(*trials)})


class FitVariant(Variant, frozen=True):
    kind: str
    sample: Sample

    def get_recipe(self, notation: str | None = None) -> Recipe:
        """Return the recipe with its columns named in `notation`, as the question and the students name them."""
        recipe, symbol_names = RECIPES[self.kind], PROFILES[notation or "statistics"]
        if self.kind == "projection":
            return _rename_columns(recipe, {"b": "t"} if notation == "prml" else {})
        x, y = symbol_names["abscissa"], symbol_names["ordinate"]
        if recipe.method not in ("deviations", "sums"):
            x, y = "t" if symbol_names["coefficients"] == "x" else "x", symbol_names["response"]
        return _rename_columns(recipe, {"x": x, "y": y, "w": symbol_names.get("weights", "w")})

    def fit_sample(self, recipe: Recipe) -> fitting.Selection:
        options = fitting.ModelOptions.parse(
            ridge=self.sample.penalty or None, weights=recipe.weights, method=recipe.method
        )
        return fitting.select_model(read_table(dict(zip(recipe.names, self.sample.columns))), recipe.model, options)

    def count_hidden_mistakes(self) -> Counter[str]:
        """Count, for each known mistake, the quantities for which it gives the correct value by coincidence."""
        problem = Problem(self.fit_sample(self.get_recipe()).fit)
        return Counter(name for name, changes in list_distinguishable_mistakes(problem) if not changes)

    def build_exercise(self, options: Options) -> Exercise:
        recipe, penalty = self.get_recipe(options.notation), self.sample.penalty
        selection = self.fit_sample(recipe)
        is_projection = self.kind == "projection"
        question, key, answers = (
            self._build_projection_parts(selection, options)
            if is_projection
            else self._build_fit_parts(selection, options)
        )
        renaming = resolve_renaming([*question, *key], options)
        recipe = _rename_columns(recipe, renaming)
        question_lines = [format_row(row, renaming) for row in collect_rows(question) if row.left]
        model = "" if is_projection else f"# {question_lines[0]}"  # tells the checker what each symbol denotes
        lines = [
            *(question_lines if is_projection else [model]),
            *(format_row(row, renaming) for row in _omit_row_operations(collect_rows(key))),
        ]
        arguments = ["--ridge", str(penalty)] if penalty else ["--weights", recipe.weights] if recipe.weights else []
        rows = [recipe.names, *zip(*self.sample.columns)]
        return Exercise(
            question=tuple(question),
            key=tuple(key),
            answers=tuple(answers.items()),
            solution="\n".join(lines) + "\n",
            entry={"model": recipe.model, "options": arguments},
            data="".join(",".join(map(str, row)) + "\n" for row in rows),
            header_comment=model,
            renaming=renaming,
        )

    def _pair_answers(self, names: Sequence[Inline], selection: fitting.Selection) -> dict[Inline, float]:
        """Map `names`, which are those of the coefficients and the RSS, to their values."""
        return dict(zip(names, [*self.sample.coefficients, int(selection.fit.rss)], strict=True))

    def _build_fit_parts(self, selection: fitting.Selection, options: Options) -> Parts:
        solution, recipe = Solution(selection, options), self.get_recipe(options.notation)
        builder, fit = solution.builder, selection.fit
        model, objective = (block for block in solution.build_model() if isinstance(block, Chain))
        if builder.family is LINE:  # without the variances and the correlation, which are not asked for
            line = LineSolution(builder, fit)
            key = line.build_deviations() if solution.method == "deviations" else line.build_sums()
            key += line.build_coefficients()
        else:
            key = solution.build_calculation()
        key += [
            *build_section("result", statistics.build_fitted_equation(builder, fit)),
            *map(_truncate_after_rss, statistics.build_residuals(builder, fit)),
        ]
        extra = build_inference_parts(builder, fit) if self.kind == "inference" else InferenceParts([], [], {})
        line_symbols = [builder("x"), *[builder("w")] * bool(recipe.weights)] if builder.family is LINE else []
        predictor_symbols = line_symbols or [make_label(name) for name in recipe.names[:-1]]
        columns = zip([*predictor_symbols, builder("y")], self.sample.columns)
        data = [(name, *map(make_number, column)) for name, column in columns]
        unknowns = statistics.get_coefficient_symbols(builder, fit, "w")
        placeholders: dict[str, Term] = {"penalty": make_number(self.sample.penalty)}
        if builder.family is MATRIX:
            placeholders |= {"X": builder("X"), "w": builder("w"), "y": builder("y"), "strength": builder("lambda")}
        rss_task = create_message("weighted.rss" if recipe.weights else "rss", RSS=statistics.RSS)
        question: list[Block] = [
            Paragraph((create_message(f"{self.kind}.data"),)),
            Table((), tuple(data)),
            Paragraph((create_message("model"),)),
            model,
            Paragraph((create_message(f"{self.kind}.aim", **placeholders),)),
            objective,
            ItemList((create_message("find", unknowns=unknowns), rss_task, *extra.tasks), start=1),
        ]
        answers = self._pair_answers([*unknowns, statistics.RSS], selection) | extra.answers
        *blocks, names = solution.apply_notation([*question, *key, *extra.key, Paragraph(tuple(answers))])
        assert isinstance(names, Paragraph)
        return blocks[: len(question)], blocks[len(question) :], dict(zip(names.parts, answers.values()))

    def _build_projection_parts(self, selection: fitting.Selection, options: Options) -> Parts:
        *a, b = (read_matrix(column, ReadOptions()) for column in self.sample.columns)
        statement, *sections, _ = build_system_document(LinearSystem(np.hstack(a), b), None, options).blocks
        key: list[Block] = [
            replace(section, blocks=tuple(block for block in section.blocks if not isinstance(block, Figure)))
            for section in sections
            if isinstance(section, Section)
        ]
        placeholders = {name: MATRIX.parse_term(name) for name in ("X", "w", "y", "w_hat", "y_hat", "e")}
        tasks = ItemList(
            tuple(create_message(f"projection.{task}", **placeholders) for task in ("solve", "split", "rss")), 1
        )
        unknowns = [Element(placeholders["w_hat"], (make_number(j),)) for j in (1, 2)]
        question_blocks: list[Block] = [
            Paragraph((create_message("projection.data", **placeholders),)),
            tasks,
            Paragraph((*unknowns, MATRIX.parse_term("||e||^2"))),
        ]
        introduction, task_list, names = rename_symbols(question_blocks, MATRIX, options.notation or "strang")
        assert isinstance(names, Paragraph)
        question = [introduction, Chain(tuple(collect_rows([statement]))), task_list]
        return question, key, self._pair_answers(names.parts, selection)


def _rename_columns(recipe: Recipe, renaming: Renaming) -> Recipe:
    """Rename the columns of `recipe`. A column such as x1 follows x."""

    def rename(text: str) -> str:
        return re.sub("[A-Za-z]+", lambda name: renaming.get(name[0], name[0]).strip("`"), text)

    weights = recipe.weights and rename(recipe.weights)
    return replace(recipe, model=rename(recipe.model), names=tuple(map(rename, recipe.names)), weights=weights)


def _omit_row_operations(rows: list[Row]) -> Iterator[Row]:
    """Omit the row operations of an elimination, whose symbols are defined only in the key."""
    is_included = True
    for row in rows:
        if row.left:
            is_included = not any(split_name(s.name)[0] in ("R", "ell") for s in get_free_symbols(row.left))
        if is_included:
            yield row


def _truncate_after_rss(residuals: Block) -> Block:
    """Omit the rows after the RSS, since the question does not ask for R²."""
    assert isinstance(residuals, Section)
    table = takewhile(lambda block: not isinstance(block, Chain), residuals.blocks)
    return replace(residuals, blocks=(*table, Chain((collect_rows([residuals])[0],))))
