"""A shallow tree misses the pattern (bias), and a deep one learns the noise (variance).

Data: the daily S&P 500 from 1999 to 2018, as shipped with the arch package.
"""

import numpy as np
from arch.data import sp500

from outsample.models import TreeRegressor

returns = np.log(sp500.load()["Adj Close"]).diff()
X = np.log(np.column_stack([returns.rolling(days).std() for days in (5, 22, 66)]))[66:-10]
y = np.log(returns.rolling(10).std().shift(-10)).to_numpy()[66:-10]
# Ten days are left out, since the last training labels reach that far forward.
train, test = slice(3000), slice(3010, None)

errors = {}
for depth in (1, 2, 4, 8, 16):
    tree = TreeRegressor(max_depth=depth).fit(X[train], y[train])
    errors[depth] = [np.mean((tree.predict(X[rows]) - y[rows]) ** 2) for rows in (train, test)]
    print(f"depth {depth:>2}: error in log volatility {errors[depth][0]:.3f} in training, {errors[depth][1]:.3f} later")
