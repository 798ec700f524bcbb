"""Fit log(y) on log(x), and print the summary."""

import sys

import numpy as np
import pandas as pd
import statsmodels.api as sm

data = np.log(pd.read_csv(sys.argv[1]))
result = sm.OLS(data["y"], sm.add_constant(data["x"])).fit()
print(result.summary())
print(result.params.tolist())
