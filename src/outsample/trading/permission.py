"""Which studies may be traded, and where."""

from outsample.errors import InputError
from outsample.tasks.target_book import TargetBook
from outsample.trading.options import TradeOptions


def verdict_of(book: TargetBook) -> str:
    return book.verdict or "baseline"


def check_permitted(book: TargetBook, options: TradeOptions) -> None:
    """Refuse, before any connection is made, a book that must not become orders."""
    verdict = verdict_of(book)
    if verdict == "suspect":
        raise InputError(
            f"{book.model} was judged suspect: its result probably comes from a leak, and no option trades it. "
            "The report says what was found. Remove the cause and run the study again."
        )
    if not book.tradeable:
        raise InputError(
            "This study trades at the close that makes its signal, which nobody can do. "
            "Run it again with --entry next_close or --entry next_open."
        )
    if book.frequency == "intraday":
        raise InputError("Orders go to the opening or closing auction, so an intraday study cannot be traded.")
    if book.simulated and options.account is not None:
        raise InputError("The study's market is simulated, so no broker has its names. Drop --account.")
    if options.send and options.is_live and verdict not in ("beats", options.accept_verdict):
        judged = "is a baseline, which has no verdict" if book.verdict is None else f"has the verdict {verdict}"
        raise InputError(
            f"{book.model} {judged}: the study did not show that it beats the free baselines. To trade it with real "
            f"money all the same, add --accept-verdict {verdict}."
        )
