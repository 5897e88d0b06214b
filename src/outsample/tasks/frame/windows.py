"""The default length of the first training window."""

_LEAST_ONE_IN = 3


def first_window(usual: int, trade: int, dates: int) -> int:
    """`usual`, unless that leaves less than one fold of `trade` to score: then half the dates, or a third of `usual`.

    Two or three years are what most people download.
    """
    return usual if dates >= usual + trade else max(dates // 2, usual // _LEAST_ONE_IN)
