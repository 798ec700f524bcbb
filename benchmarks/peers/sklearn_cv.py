"""Choose among the given values of λ by cross-validation. Print the index of the chosen one, and its coefficients."""

import sys

import numpy as np
from sklearn.linear_model import LassoCV, RidgeCV

path, penalty, *strengths = sys.argv[1:]
data = np.loadtxt(path, delimiter=",", skiprows=1)
alphas = np.array(strengths, float) / (2 * len(data) if penalty == "lasso" else 1)
model = (LassoCV if penalty == "lasso" else RidgeCV)(alphas=alphas).fit(data[:, :-1], data[:, -1])
print([int(abs(alphas - model.alpha_).argmin()), float(model.intercept_), *model.coef_.tolist()])
