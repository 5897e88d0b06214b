"""A market beta is the slope of an ordinary least squares line, and it does not stand still.

Data: daily S&P 500 and NASDAQ returns from 1999 to 2018, as shipped with the arch package.
"""

import numpy as np
from arch.data import nasdaq, sp500

from outsample.models import OLS

market, tech = (each.load()["Adj Close"].pct_change().dropna() for each in (sp500, nasdaq))


def beta(days):
    return OLS().fit(market[days].to_frame(), tech[days]).coef_[0]


whole = beta(slice(None))
by_hand = np.cov(market, tech)[0, 1] / market.var()
print(f"Beta by OLS {whole:.3f}; covariance over variance {by_hand:.3f}")

by_year = {year: beta(market.index.year == year) for year in (2000, 2004, 2008, 2012, 2016)}
for year, value in by_year.items():
    print(f"{year}: {value:.2f}")
