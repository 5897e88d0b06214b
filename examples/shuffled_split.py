"""A shuffled split lies: the neighbours of a test day, which share most of its outcome, are in the training set.

Data: the daily S&P 500 from 1999 to 2018, as shipped with the arch package.
"""

import numpy as np
from arch.data import sp500
from sklearn.model_selection import KFold, cross_val_score

from outsample import WalkForward
from outsample.models import ForestRegressor

HORIZON = 60
close = sp500.load()["Adj Close"]
rows = slice(500, -HORIZON)
X = np.column_stack([close / close.rolling(days).mean() for days in (60, 120, 250, 500)])[rows]
y = (close.shift(-HORIZON) / close - 1).to_numpy()[rows]
dates = close.index.to_numpy()

forest = ForestRegressor(n_estimators=30, min_samples_leaf=5, random_state=0)
in_time = WalkForward(dates[rows], dates[500 + HORIZON :], train=1500, test=1000, expanding=True)
shuffled = cross_val_score(forest, X, y, cv=KFold(5, shuffle=True, random_state=0)).mean()
walked = cross_val_score(forest, X, y, cv=in_time).mean()
print(f"R² for the next {HORIZON} days' return: {shuffled:+.2f} shuffled, {walked:+.2f} walking forward")
