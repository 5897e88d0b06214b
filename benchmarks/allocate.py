"""How much of a 500-name walk-forward allocation is spent outside skfolio's optimisers.

The default models on the S&P 500 panel, on one core, from importing the package to the saved report.
"""

import argparse
import os
import tempfile
import time

from harness import SP500, SP500_MEMBERS


def main(start: str, scratch: str) -> None:
    os.environ["OUTSAMPLE_HOME"] = scratch
    began, solving = time.process_time(), []
    import outsample
    from outsample.models import optimisers

    solve = optimisers._solved

    def timed(optimiser, assets):
        started = time.process_time()
        weights = solve(optimiser, assets)
        solving.append(time.process_time() - started)
        return weights

    optimisers._solved = timed
    result = outsample.allocate(SP500, members=SP500_MEMBERS, start=start, jobs=1, progress=False, out=f"{scratch}/run")
    whole = time.process_time() - began
    print(result, end="\n\n")
    print(f"{'':24}{'CPU s':>8}{'share':>8}")
    for name, seconds in (
        (f"{len(solving):,} calls of skfolio", sum(solving)),
        ("everything else", whole - sum(solving)),
    ):
        print(f"{name:24}{seconds:8.1f}{seconds / whole:8.0%}")
    print("Target: everything else under 20%")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--start", default="2009-01-02", help="from 2009 the panel has prices for nearly all 500")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args().start, folder)
