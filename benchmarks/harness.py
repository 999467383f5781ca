"""The timing of a race."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

Call = Callable[[], Any]
SECONDS_OF_REPEATS = 0.3


class Timed(NamedTuple):
    """An answer and its time. A call may return one, if another process did the timing."""

    seconds: float
    answer: Any


@dataclass(frozen=True)
class Race:
    """riata's way to an answer, and the peers'. A peer with several tolerances lists them from the loosest, and the
    first at which it `agrees` with riata counts. `goal` is the least lead that is wanted."""

    ours: Call
    peers: Mapping[str, Call | Sequence[Call]]
    agrees: Callable[[Any, Any], bool] = lambda ours, theirs: True
    goal: float = 2

    def run(self) -> tuple[float, str, float]:
        """riata's time, and the fastest peer with its time."""
        ours, fastest, least = best_time(self.ours), None, np.inf
        for name, calls in self.peers.items():
            for call in calls if isinstance(calls, Sequence) else [calls]:
                with threadpool_limits(1):
                    first = once(call)
                    agrees = self.agrees(ours.answer, first.answer)
                    alone = best_time(call, first) if agrees and first.seconds < 3 * least else first
                if agrees:
                    # The peer gets the better of one thread and all of them.
                    seconds = min(alone.seconds, best_time(call).seconds if alone.seconds < 3 * least else np.inf)
                    fastest, least = (name, seconds) if seconds < least else (fastest, least)
                if agrees or first.seconds > 2 * least:
                    break
        if fastest is None:
            raise AssertionError("no peer agrees with riata")
        return ours.seconds, fastest, least


def close(rtol: float = 0, atol: float = 0) -> Callable[[Any, Any], bool]:
    return lambda ours, theirs: np.allclose(np.ravel(ours), np.ravel(theirs), rtol, atol)


def once(call: Call) -> Timed:
    start = time.perf_counter()
    answer = call()
    return answer if isinstance(answer, Timed) else Timed(time.perf_counter() - start, answer)


def best_time(call: Call, first: Timed | None = None) -> Timed:
    """The least of as many runs as fit in a moment, and of at least two unless one is long."""
    start, best = time.perf_counter(), first or once(call)
    runs = 1
    while best.seconds < 1 and (runs < 2 or time.perf_counter() - start < SECONDS_OF_REPEATS):
        best, runs = min(best, once(call), key=lambda run: run.seconds), runs + 1
    return best
