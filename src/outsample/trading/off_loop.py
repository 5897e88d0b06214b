"""A broker for a notebook, whose thread already runs an event loop and so cannot run the broker's."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, cast

from outsample.trading.broker import Broker


def off_loop(broker: Broker) -> Broker:
    """The broker itself, unless a loop is running here."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return broker
    return cast("Broker", _OnItsOwnThread(broker))


class _OnItsOwnThread:
    """Only single calls cross to the thread, so an interrupted cell sends nothing after the call in progress."""

    def __init__(self, broker: Broker) -> None:
        self._broker, self._thread = broker, ThreadPoolExecutor(1)

    @contextmanager
    def connected(self, last_number: int) -> Iterator[None]:
        connection = ExitStack()
        try:
            self._thread.submit(connection.enter_context, self._broker.connected(last_number)).result()
            yield
        finally:
            self._thread.submit(connection.close).result()

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._broker, name)
        return (lambda *arguments: self._thread.submit(found, *arguments).result()) if callable(found) else found
