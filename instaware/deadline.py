"""A wall-clock limit that another thread can also end early."""

import math
from time import monotonic


class Expired(Exception):
    """Unwinds work that ran past its deadline."""


class Deadline:
    def __init__(self, seconds: float | None = None, within: Deadline | None = None) -> None:
        self._end = math.inf if seconds is None else monotonic() + seconds
        self._within = within

    def left(self) -> float:
        own = max(0.0, self._end - monotonic())
        return min(own, self._within.left()) if self._within else own

    def stop(self) -> None:
        self._end = -math.inf

    def check(self) -> None:
        if not self.left():
            raise Expired
