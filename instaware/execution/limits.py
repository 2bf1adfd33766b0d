"""What this process and all its descendants use together."""

import contextlib
from collections.abc import Iterator
from typing import Any

lazy import psutil


def _tree(reading: str) -> Iterator[Any]:
    own = psutil.Process()
    for process in (own, *own.children(recursive=True)):
        with contextlib.suppress(psutil.Error):  # it has just ended
            yield getattr(process, reading)()


def resident_megabytes() -> float:
    return sum(memory.rss for memory in _tree("memory_info")) / 2**20


def cpu_seconds() -> float:
    """Children that have ended count too."""
    return sum(sum(times[:4]) for times in _tree("cpu_times"))
