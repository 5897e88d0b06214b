"""500 seeded fault schedules: the real ib_async client against the tests' fake TWS. No broker is contacted."""

import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "trading"))

from schedules import GUARDS, play

SCHEDULES, SCHEDULES_WITHOUT_A_GUARD = 500, 25
PROCESSES = 6
"""A schedule spends much of its time waiting for timeouts and the disk."""


def one(seed, without=None):
    with tempfile.TemporaryDirectory() as folder:
        return play(seed, Path(folder), without)


def row(title, records):
    counts = [sum(bool(getattr(each, kind)) for each in records) for kind in ("duplicates", "lost", "missed")]
    print(f"{title:<38}{len(records):>10}{sum(each.orders for each in records):>8}", *(f"{n:>10}" for n in counts))


def main():
    print(f"{'':<38}{'schedules':>10}{'orders':>8}", *(f"{word:>10}" for word in ("duplicate", "lost", "off target")))
    with ProcessPoolExecutor(PROCESSES) as pool:
        records = list(pool.map(one, range(SCHEDULES)))
        row("as shipped", records)
        for guard in GUARDS:
            seeds = range(SCHEDULES_WITHOUT_A_GUARD)
            row(f"without {guard}", list(pool.map(one, seeds, [guard] * len(seeds))))
    faults = sum((each.faults for each in records), Counter())
    print("\nFaults met:", ", ".join(f"{name} {count}" for name, count in faults.most_common()))
    print("Schedules that stopped for --owns:", sum(bool(each.declarations) for each in records))
    for seed, each in enumerate(records):
        for failure in each.failures:
            print(f"seed {seed}: {failure}")
    return any(each.failures for each in records)


if __name__ == "__main__":
    sys.exit(main())
