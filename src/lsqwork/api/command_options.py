"""The click settings of the options that the command line and the blocks of a handout share."""

from typing import Any

import click

from lsqwork.options import CHOICES

_FLAG: dict[str, Any] = {"is_flag": True, "default": None}
REPORT_OPTIONS: dict[str, dict[str, Any]] = {
    "lang": {"type": click.Choice(CHOICES["lang"]), "help": "The language of reports and messages.  [default: en]"},
    "notation": {"type": click.Choice(CHOICES["notation"]), "help": "The symbols and style of a textbook."},
    "symbols": {"metavar": "OLD=NEW,…", "multiple": True, "help": "Rename symbols, as in x=I,y=V,TSS=SST."},
    "vectors": {"type": click.Choice(CHOICES["vectors"]), "help": "How to set vectors."},
    "detail": {"type": click.Choice(CHOICES["detail"]), "help": "How many steps to show.  [default: normal]"},
    "digits": {"metavar": "N", "help": "Significant digits of displayed decimals."},
    "only": {"metavar": "ID,ID", "multiple": True, "help": "Keep only these sections and steps."},
    "skip": {"metavar": "ID,ID", "multiple": True, "help": "Leave out these sections and steps."},
    "blanks": {**_FLAG, "help": "Make the fill-in copy."},
    "slides": {**_FLAG, "help": "Make 16:9 slides."},
    "fragment": {**_FLAG, "help": "Write the body alone, to put in your own LaTeX, Typst or HTML."},
    "templates": {"metavar": "DIR", "help": "Layouts and wording that override the built-in ones."},
}
MODEL_OPTIONS: dict[str, dict[str, Any]] = {
    "method": {
        "metavar": "NAME",
        "help": "The method: deviations, sums, matrix, elimination, qr, pseudo-inverse, svd.",
    },
    "predict": {"metavar": "x=175", "multiple": True, "help": "Predict here. Several predictors: a=1,b=2."},
    "weights": {"metavar": "COLUMN", "help": "Weight each squared residual by this column or expression."},
    "sigma": {"metavar": "COLUMN|NUMBER", "help": "The known uncertainty of each response, or an expression for it."},
    "derived": {"metavar": "NAME=FORMULA", "multiple": True, "help": "A function of the coefficients: g = 2/slope."},
    "anova": {"is_flag": True, "help": "Add the ANOVA table, and a test for lack of fit if rows repeat."},
    "compare": {"metavar": "FORMULA", "help": "Add the partial F test against this nested model."},
    "diagnostics": {"is_flag": True, "help": "Add leverages, studentised residuals, Cook's distances, PRESS and VIF."},
    "robust": {"metavar": "hc0|hc1|hc2|hc3", "help": "Use sandwich standard errors."},
    "ridge": {"metavar": "L|L,L|cv", "help": "Add L times the sum of squared coefficients to the RSS."},
    "lasso": {"metavar": "L|L,L|cv", "help": "Add L times the sum of absolute coefficients to the RSS."},
    "penalize-intercept": {"is_flag": True, "help": "Put the intercept in the penalty too."},
    "bayes": {"metavar": "ALPHA,BETA", "help": "A Gaussian prior of precision ALPHA, and noise of precision BETA."},
    "degrees": {"metavar": "1,2,7", "help": "Compare polynomial degrees by training and held-out error."},
    "true-curve": {"metavar": "EXPRESSION", "help": "Draw the function that generated the data: sin(2*pi*x)."},
    "confidence": {"metavar": "PERCENT", "help": "The level of intervals.  [default: 95]"},
    "seed": {"type": int, "help": "For the folds of the lasso's cross-validation.  [default: 0]"},
}
TEST_DATA_OPTION: dict[str, Any] = {"metavar": "FILE", "help": "Report the error on these separate data."}
SOLVE_OPTIONS: dict[str, dict[str, Any]] = {
    "method": {"metavar": "NAME", "help": "The method: matrix, elimination, qr, pseudo-inverse or svd."},
    "subject-to": {"metavar": "C D", "nargs": 2, "help": "Require Cx = d."},
}
READ_OPTIONS: dict[str, dict[str, Any]] = {
    "sheet": {"metavar": "NAME", "help": "The sheet of a workbook, by name or number."},
    "encoding": {"metavar": "NAME", "help": "The file's encoding, such as cp932."},
    "delimiter": {"metavar": "CHAR", "help": "The column separator: a character, tab or space."},
    "decimal": {"metavar": "point|comma", "help": "The decimal separator."},
    "header": {"type": click.IntRange(0), "metavar": "LINE", "help": "The line of the column names; 0 if none."},
    "rows": {"metavar": "5-20", "help": "The lines that hold the data."},
}
