"""Times a peer by the host's clock."""

import statistics
import time
from collections.abc import Callable


def median_ms[Result](work: Callable[[], Result], runs: int) -> tuple[float, Result]:
    """The median of `runs` calls after one that warms up, and the last call's result."""
    seconds = []
    result = work()
    for _ in range(runs):
        del result  # Freeing it is not the peer's work.
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return 1e3 * statistics.median(seconds), result
