"""Fit the last column of a CSV file on the others, and print the summary."""

import sys

import pandas as pd
import statsmodels.api as sm

data = pd.read_csv(sys.argv[1])
result = sm.OLS(data["y"], sm.add_constant(data.drop(columns="y"))).fit()
print(result.summary())
print(result.params.tolist())
