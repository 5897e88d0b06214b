"""Alpha158 for 5,000 simulated assets over 5,000 days, beside a tenth of that. Needs 16 GB of free disk.

Each is a whole study, from features to verdict, with a single tree so that the fits do not hide the rest.
"""

import json
import sys
import tempfile

from harness import measure

import outsample

DAYS = 5000


def run(assets):
    market = outsample.simulate_market(assets=assets, days=DAYS)
    result = outsample.rank(market, features="alpha158", models="tree", min_history=60, progress=False)
    return {"rows": int((market.member & market.has_bar)[60:].sum()), "folds": result.summary["scored"]["folds"]}


def main():
    print(f"Ranking on Alpha158 over {DAYS:,} simulated days. Time and peak include simulating the panel.")
    print(f"{'assets':>7}{'features GB':>13}{'folds':>7}{'seconds':>9}{'peak GB':>9}")
    for assets in (500, 5000):
        with tempfile.TemporaryDirectory() as home:
            found = measure([sys.executable, __file__, assets], {"OUTSAMPLE_HOME": home})
        size = found["rows"] * 158 * 4 / 1e9
        print(f"{assets:7,}{size:13.1f}{found['folds']:7}{found['wall_s']:9.1f}{found['peak_gb']:9.1f}")
    print("Target: a peak under 12 GB at 5,000 assets.")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(run(int(sys.argv[1]))))
    else:
        main()
