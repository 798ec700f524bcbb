"""The fill-in copy: blanks the answers of each calculation, and then every other occurrence of them."""

from lsqwork.document import Block
from lsqwork.options import Options
from lsqwork.report.blanks.answers import Answers
from lsqwork.report.blanks.blanker import Blanker
from lsqwork.report.blanks.redactor import Redactor

type Blocks = tuple[Block, ...]


def blank_answers(blocks: Blocks, unfiltered: Blocks, options: Options, is_authored: bool) -> Blocks:
    """Return the fill-in copy of `blocks`, which were selected from `unfiltered`.

    A nested report is blanked if its own options say so.
    """
    answers, all_answers = Answers(), Answers()
    Blanker(all_answers).blank_blocks(unfiltered, options)
    for matrix in all_answers.given_matrices:  # the data stay visible even if the section that states them is omitted
        answers.add_premise(matrix)
    blanked = Blanker(answers).blank_blocks(blocks, options)
    return Redactor(answers, options, is_authored).redact_blocks(blanked)
