"""Mitchell's test: a program learns if its performance at a task improves with experience.

Data: two simulated markets, one with a planted pattern and one with none.
"""

import tempfile

import outsample

answers = {}
for name, edge in (("with a pattern", 0.1), ("pure noise", 0.0)):
    market = outsample.simulate_market(assets=80, days=1000, edge=edge)
    features = "week = cs_zscore(pct_change(close, 6)), quarter = cs_zscore(pct_change(close, 61))"
    with tempfile.TemporaryDirectory() as run:
        options = {"models": "boosting", "seeds": 1, "min_history": 61, "progress": False}
        outsample.rank(market, features=features, out=run, **options)
        learned = outsample.learns(run, steps=4, progress=False)
    answers[name] = learned.answers["boosting"]
    print(f"\nA simulated market, {name}\n{learned}")
