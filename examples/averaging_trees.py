"""An average's error is its members' mean error less their disagreement, so it pays to make trees differ.

Data: the daily S&P 500 from 1999 to 2018, as shipped with the arch package.
"""

import numpy as np
from arch.data import sp500

from outsample.models import ForestRegressor

returns = np.log(sp500.load()["Adj Close"]).diff()
X = np.log(np.column_stack([returns.rolling(days).std() for days in (3, 5, 10, 22, 44, 66)]))[66:-10]
y = np.log(returns.rolling(10).std().shift(-10)).to_numpy()[66:-10]
train, test = slice(3000), slice(3010, None)

kinds = {
    "all rows and inputs": {"bootstrap": False, "max_features": 1.0},
    "resampled rows": {"max_features": 1.0},
    "resampled rows and inputs": {"max_features": 1},
}
averaged = {}
for name, settings in kinds.items():
    trees = (ForestRegressor(n_estimators=1, random_state=seed, **settings) for seed in range(30))
    forecasts = np.array([tree.fit(X[train], y[train]).predict(X[test]) for tree in trees])
    alone, disagreement = np.mean((forecasts - y[test]) ** 2), forecasts.var(axis=0).mean()
    averaged[name] = np.mean((forecasts.mean(axis=0) - y[test]) ** 2)
    print(f"{name:<26} one tree {alone:.3f} - disagreement {disagreement:.3f} = 30 averaged {averaged[name]:.3f}")
