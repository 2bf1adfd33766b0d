"""Results as text."""

import json
import sys
from argparse import Namespace
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock
from time import monotonic
from typing import Any

lazy from tqdm import tqdm

from instaware.api.job import Result
from instaware.cnf.writer import lines
from instaware.engines.scenario import Scenario
from instaware.files.text import one_line
from instaware.records import Setting
lazy from instaware.execution.limits import cpu_seconds

FIRST_STATUS = 1.0  # seconds
_BAR_LOCK = RLock()  # tqdm's own is a semaphore, which a process is started to watch and warn of
FIELDS = (
    "instance",
    "status",
    "assignment",
    "engine",
    "params",
    "steps",
    "search_seconds",
    "seconds",
)


def as_json(result: Result, witness: bool = True) -> str:
    record = {
        name: getattr(result, name) for name in (*FIELDS, "notes", "error", "output", "quality")
    }
    return json.dumps(record if witness else record | {"assignment": None})


def _bar(**settings: Any) -> Any:
    tqdm.set_lock(_BAR_LOCK)
    return tqdm(**settings)


@contextmanager
def progress(args: Namespace) -> Iterator[Callable[[float, str], None]]:
    """A bar of the seconds gone. Yields a function of the budget and what to say beside it."""
    shape = "{percentage:3.0f}%|{bar:10}| {n:.0f} s{postfix}"
    interval = 0.2 if sys.stderr.isatty() else 5
    with _bar(
        total=1, bar_format=shape, disable=args.quiet, mininterval=interval, miniters=0, delay=0.2
    ) as bar:

        def show(budget: float, text: str) -> None:
            bar.total = budget
            bar.set_postfix_str(text, refresh=False)
            bar.update(min(monotonic() - args.started, budget) - bar.n)

        yield show


class StatusLine:
    """What a long solve is doing: rewritten in place on a terminal, and with -v as lines of a log."""

    def __init__(self, args: Namespace) -> None:
        self._args, self._next_logged = args, FIRST_STATUS
        self._bar: Any = None
        self._on_terminal = sys.stderr and sys.stderr.isatty() and not (args.quiet or args.verbose)

    def show(self, text: str) -> str | None:
        """Returns a line for the log, if one is due."""
        seconds = monotonic() - self._args.started
        line = one_line(f"{seconds:.1f} s: {text}")
        if self._on_terminal and seconds > FIRST_STATUS:
            bar = self._bar = self._bar or _bar(
                total=1, bar_format="{desc}", leave=False, dynamic_ncols=True
            )
            bar.set_description_str(line)
        if not (self._args.verbose and seconds >= self._next_logged):
            return None
        self._next_logged = seconds + min(max(seconds / 5, FIRST_STATUS), 60)
        return line

    def clear(self) -> None:
        if self._bar:
            self._bar.close()
        self._bar = None


def statistics(result: Result, started: float) -> dict[str, object]:
    """Counts are summed over the runs. The names are Kissat's, where it has the figure."""
    return {
        "conflicts": sum(run.conflicts for run in result.runs),
        "decisions": sum(run.decisions for run in result.runs),
        "local-search-steps": result.steps,
        "runs": len(result.runs),
        "engine": result.engine or "none",
        "search-time": f"{result.search_seconds:.2f} seconds",
        "real-time": f"{monotonic() - started:.2f} seconds",
        "process-time": f"{cpu_seconds():.2f} seconds",
    }


def found_by(result: Result) -> str:
    quality = "" if result.quality is None else f", with quality {result.quality}"
    return (
        Scenario().describe(Setting(result.engine, result.params)) + quality
        if result.engine
        else "-"
    )


def value_lines(assignment: list[int]) -> str:
    return lines(array("i", assignment), array("i", [0, len(assignment)]), b"v ", 78)
