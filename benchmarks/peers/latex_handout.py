"""The line's formulas, a fit and its figure, as a PDF."""

import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import statsmodels.api as sm
from sympy_line import formulas

data = pd.read_csv(sys.argv[1])
result = sm.OLS(data["y"], sm.add_constant(data["x"])).fit()
plt.scatter(data["x"], data["y"])
plt.plot(data["x"], result.fittedvalues)
plt.savefig("figure.pdf")
Path("peer.tex").write_text(
    r"\documentclass{article}\usepackage{amsmath,booktabs,graphicx}\begin{document}"
    + "".join(rf"\[{formula}\]" for formula in formulas)
    + result.summary().as_latex()
    + r"\includegraphics[width=\linewidth]{figure.pdf}\end{document}"
)
subprocess.run(["pdflatex", "-interaction=batchmode", "peer.tex"], check=True)
print(result.params.tolist())
