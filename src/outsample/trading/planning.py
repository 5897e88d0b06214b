"""From target weights to whole-share orders, within the limits. Nothing here talks to a broker."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from outsample.trading.options import LimitOptions

_NET_SLACK = 0.25


@dataclass(frozen=True)
class Name:
    """All that decides one instrument's order."""

    instrument: int
    ticker: str
    held: float
    """The strategy's own shares."""
    target: int
    price: float
    working: float = 0
    """What live orders have still to fill."""
    outside: float = 0
    traded_today: float = 0
    money_traded: float | None = None
    shortable_shares: float | None = math.inf
    obstacle: str = ""
    """Why it can have no order now."""


@dataclass(frozen=True)
class Step:
    name: Name
    shares: int
    """The order; 0 for none."""
    reason: str = ""
    """Why it stops short of the target."""

    @property
    def after(self) -> float:
        return self.name.held + self.name.working + self.shares

    @property
    def reaches_target(self) -> bool:
        return abs(self.after - self.name.target) < 1


def whole_shares(weight: float, capital: float, price: float) -> int:
    return round(weight * capital / price)


def plan(names: Iterable[Name], limits: LimitOptions) -> list[Step]:
    """One step for each name: those that reduce a position first, so that a run cut short has lowered the risk."""
    steps = [_step(name, limits) for name in names]
    return sorted(steps, key=lambda step: (abs(step.after) >= abs(step.name.held), step.name.ticker))


def close_out(name: Name) -> Step:
    """The order that leaves nothing. No limit applies."""
    reason = name.obstacle or ("an earlier order is still live" if name.working else "")
    return (
        Step(name, 0, reason)
        if reason and name.held + name.working
        else Step(name, -math.trunc(name.held + name.working))
    )


def _step(name: Name, limits: LimitOptions) -> Step:
    if abs(name.target - name.held - name.working) < 1:
        return Step(name, 0)
    if name.obstacle or name.working:
        return Step(name, 0, name.obstacle or "an earlier order is still live")
    goal: float = name.target
    reason = ""
    # The account nets the two, so a position against others' would be made of their shares.
    if goal * name.outside < 0:
        bound = name.held if goal * name.held > 0 else 0
        if abs(goal) > abs(bound):
            goal, reason = bound, f"others hold {name.outside:,.10g} shares on the opposite side"
    lendable = name.shortable_shares
    if lendable is None:
        lendable = math.inf if limits.short_unknown else 0
    if goal < (lowest := min(name.held, 0) - lendable):
        unknown = "the broker does not say whether it can be borrowed (see --short-unknown)"
        goal, reason = lowest, unknown if name.shortable_shares is None else f"{lendable:,.0f} shares can be borrowed"
    shares = math.trunc(goal - name.held)
    if name.money_traded is not None:
        most = max(math.floor(limits.max_volume_share * name.money_traded / name.price - name.traded_today), 0)
        if abs(shares) > most:
            shares, reason = int(math.copysign(most, shares)), "cut to --max-volume-share"
    return Step(name, shares, reason)


def exposure(values: Iterable[float], capital: float) -> tuple[float, float]:
    """Gross and net, in fractions of the capital."""
    values = list(values)
    return sum(map(abs, values)) / capital, sum(values) / capital


def breaches(steps: Sequence[Step], limits: LimitOptions, capital: float, book_net: float) -> list[str]:
    """The limits that these orders would break. Orders that bring an exposure down break none."""
    found = []
    for step in steps:
        # A name that changes sides needs an order of twice its weight, and half of that only closes.
        closing = min(abs(step.shares), abs(step.name.held)) if step.shares * step.name.held < 0 else 0
        if (size := (abs(step.shares) - closing) * step.name.price / capital) > limits.max_order:
            found.append(
                f"The order in {step.name.ticker} opens {size:.3g} of the capital; --max-order is {limits.max_order:g}."
            )
    before = exposure(((step.after - step.shares) * step.name.price for step in steps), capital)
    after = exposure((step.after * step.name.price for step in steps), capital)
    max_net = abs(book_net) + _NET_SLACK if limits.max_net is None else limits.max_net
    for kind, limit, now, then in zip(("gross", "net"), (limits.max_gross, max_net), before, after, strict=True):
        if abs(then) > max(limit, abs(now)):
            found.append(f"The {kind} exposure would be {then:.3g} of the capital; --max-{kind} is {limit:.3g}.")
    return found
