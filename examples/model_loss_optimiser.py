"""A model, a loss and an optimiser are three separate choices.

Data: daily S&P 500 and NASDAQ returns from 1999 to 2018, as shipped with the arch package.
"""

from arch.data import nasdaq, sp500

from outsample.models import OLS, DescentRegressor

market, tech = (each.load()["Adj Close"].pct_change().dropna().to_numpy() for each in (sp500, nasdaq))
X = market[:, None]

# The model is the same line each time: NASDAQ = intercept + slope * S&P 500.
solved = OLS().fit(X, tech)
descended = DescentRegressor("squared", learning_rate=0.1).fit(X, tech)
absolute = DescentRegressor("absolute").fit(X, tech)

for step in (0, 1, 5, 20, 100):
    print(f"step {step:>3}: loss {descended.loss_path_[step]:.3e}")
print(f"Squared loss, solved exactly:       slope {solved.coef_[0]:.4f}")
print(f"Squared loss, by gradient descent:  slope {descended.coef_[0]:.4f}  (another optimiser, the same answer)")
print(f"Absolute loss, by gradient descent: slope {absolute.coef_[0]:.4f}  (another loss, another answer)")
