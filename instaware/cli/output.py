"""Results as text."""

import json
import sys
from argparse import Namespace
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from instaware.api.solve import Result
from instaware.cnf.writer import lines
from instaware.engines.scenario import Scenario
from instaware.records import Setting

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


@contextmanager
def progress(args: Namespace) -> Iterator[Callable[[float, str], None]]:
    """A bar of the seconds gone. Yields a function of the budget and what to say beside it."""
    from tqdm import tqdm

    shape = "{percentage:3.0f}%|{bar:10}| {n:.0f} s{postfix}"
    interval = 0.2 if sys.stderr.isatty() else 5
    with tqdm(
        total=1, bar_format=shape, disable=args.quiet, mininterval=interval, miniters=0, delay=0.2
    ) as bar:

        def show(budget: float, text: str) -> None:
            bar.total = budget
            bar.set_postfix_str(text, refresh=False)
            bar.update(min(monotonic() - args.started, budget) - bar.n)

        yield show


def found_by(result: Result) -> str:
    quality = "" if result.quality is None else f", with quality {result.quality}"
    return (
        Scenario().describe(Setting(result.engine, result.params)) + quality
        if result.engine
        else "-"
    )


def value_lines(assignment: list[int]) -> str:
    return lines(array("i", assignment), array("i", [0, len(assignment)]), b"v ", 78)
