"""Testing on today's members adds a return that nobody could have earned.

Data: a simulated market in which no stock has any expected return, and the index holds the 100 largest.
On real prices, `outsample rank --survivorship-lift` measures the same thing.
"""

import numpy as np

random = np.random.default_rng(0)
returns = random.normal(0, 0.10, (240, 1000))
size = random.lognormal(0, 1, 1000) * np.cumprod(1 + returns, axis=0)
member = size >= np.sort(size, axis=1)[:, [-100]]

# Last month's members earn this month's return.
at_the_time = 12 * returns[1:][member[:-1]].mean()
todays = 12 * returns[1:, member[-1]].mean()
print(f"Simulated. The members at the time earned {at_the_time:+.1%} a year, and today's members {todays:+.1%}.")
