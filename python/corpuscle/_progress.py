"""Shows how far long work has come."""

import sys
import time
from collections.abc import Callable
from typing import Self

# True or False shows or hides a line on the standard error, and None shows it in a terminal or a
# notebook. A function is called with what is done and the total.
Progress = bool | Callable[[int, int], object] | None

_DELAY_SECONDS = 1.0
_INTERVAL_SECONDS = 0.25


class Reporter:
    def __init__(self, progress: Progress, total: int, unit: str) -> None:
        if progress is None:
            progress = "ipykernel" in sys.modules or (
                sys.stderr is not None and sys.stderr.isatty()
            )
        self._progress, self._total, self._unit = progress, total, unit
        self._start = time.monotonic()
        self._due = self._start + _DELAY_SECONDS
        self._width = 0

    def __enter__(self) -> Self:
        return self

    def update(self, done: int) -> None:
        now = time.monotonic()
        if callable(self._progress):
            self._progress(done, self._total)
        elif self._progress and now >= self._due and done > 0:
            self._due = now + _INTERVAL_SECONDS
            left = (now - self._start) * (self._total - done) / done
            line = f"{done:,} of {self._total:,} {self._unit}, {left:.0f} s left"
            self._width = max(self._width, len(line))
            print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)

    def __exit__(self, *_: object) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
