"""Handing runs on: choosing those to export, and merging exported ones into the store."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from instaware.errors import InstawareError
from instaware.portfolio.options import Options
from instaware.records import BUILT_IN, Episode, seed_of
from instaware.store.database import Store
from instaware.store.exchange import read_csv

SHARED = "(shared)"  # the name of an exported target, since its own may hold a file's name


def shareable(store: Store, target: Any = None, family: str | None = None) -> Iterator[Episode]:
    """Yields the episodes of one target, or of the built-in engines, in the folder `family` if
    that is given. Instances and folders are named by digests."""
    wanted, name, found = _folders(family or ""), Options(target=target).scenario.name, False
    for episode in store.episodes(name):
        folders = _folders(os.path.dirname(episode.name))
        if any(folders[at : at + len(wanted)] == wanted for at in range(len(folders) + 1)) or (
            folders and wanted[-len(folders) :] == folders
        ):
            label = f"{seed_of(*folders):x}/{episode.instance}"
            yield replace(episode, name=label, target=SHARED if target else BUILT_IN)
            found = True
    if not found:
        raise InstawareError("the store has no runs of that target or family")


def import_runs(
    files: Iterable[str], home: str | os.PathLike[str] | None = None, target: Any = None
) -> list[tuple[int, int]]:
    """Adds all or none. Returns for each file how many runs were new, and how many were not.

    Runs that were exported for one target become those of `target`.
    """
    options, batches = Options(home=home, target=target), [list(read_csv(file)) for file in files]
    shared = [episode for batch in batches for episode in batch if episode.target == SHARED]
    if bool(shared) != bool(target):
        raise InstawareError(
            "these are one target's runs: name your copy of it with --target"
            if shared
            else "--target is for runs that were exported with --target"
        )
    for episode in shared:
        episode.target = options.scenario.name
    with closing(options.predictor(lambda note: None)) as predictor:
        added = predictor.history.store.add_batches(batches)
        predictor.catch_up()  # now, so that no later solve has to
    totals = (sum(len(episode.runs) for episode in batch) for batch in batches)
    return [(new, total - new) for new, total in zip(added, totals, strict=True)]


def _folders(path: str) -> tuple[str, ...]:
    return tuple(part for part in PurePath(path).parts if part not in ("..", "/"))
