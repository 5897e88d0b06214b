"""One learning rate cannot suit inputs of very different sizes, so gradient descent needs them scaled.

Data: the daily S&P 500 and NASDAQ from 1999 to 2018, as shipped with the arch package.
"""

import warnings

import numpy as np
from arch.data import nasdaq, sp500

from outsample.models import DescentRegressor

index, tech = sp500.load(), nasdaq.load()["Adj Close"].pct_change()[1:]
# A return of about 0.01 beside a volume of about 3,000 million shares.
X = np.column_stack([index["Adj Close"].pct_change(), index["Volume"] / 1e6])[1:]

scaled = DescentRegressor(scale=True).fit(X, tech)
with warnings.catch_warnings(action="ignore"):
    unscaled = DescentRegressor(scale=False).fit(X, tech)

for name, model in (("Scaled", scaled), ("Unscaled", unscaled)):
    print(f"{name}: slope {model.coef_[0]:.3f} after {len(model.path_) - 1:,} steps")
print(unscaled.diagnosis_)
