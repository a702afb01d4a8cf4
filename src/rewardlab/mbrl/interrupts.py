"""Two ways of keeping a model update atomic when the user presses Ctrl-C."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


@contextmanager
def roll_back_on_error(objects: Sequence[object]) -> Iterator[None]:
    """Restore the attributes of `objects` if the block raises. It may only rebind them."""
    snapshots = [vars(each).copy() for each in objects]
    try:
        yield
    except BaseException:
        for each, snapshot in zip(objects, snapshots, strict=True):
            vars(each).clear()
            vars(each).update(snapshot)
        raise


@contextmanager
def defer_interrupt() -> Iterator[None]:
    """Deliver a first SIGINT after the block. A second one is delivered at once."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield  # no KeyboardInterrupt can occur here
        return
    was_interrupted = False

    def record_interrupt(*_: object) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        signal.signal(signal.SIGINT, handler)

    signal.signal(signal.SIGINT, record_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if was_interrupted:
        signal.raise_signal(signal.SIGINT)
