"""The coefficients alone, in floats."""

import sys

import numpy as np
import polars as pl

data = pl.read_csv(sys.argv[1])
X = data.select(pl.lit(1.0), pl.exclude("y", "site")).to_numpy()
print(np.linalg.lstsq(X, data["y"].to_numpy())[0].tolist())
