"""Handing runs on: choosing those to export, and merging exported ones into the store."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import PurePath

from instaware.errors import InstawareError
from instaware.portfolio.options import Options
from instaware.records import BUILT_IN, Episode, seed_of
from instaware.store.database import Store
from instaware.store.exchange import read_csv

SHARED = "shared: "  # before its objective, this names an exported target, since its own may hold a file's name


def shareable(store: Store, options: Options, family: str | None = None) -> Iterator[Episode]:
    """Yields the episodes of one target, or of the built-in engines, in the folder `family` if
    that is given. Instances and folders are named by digests."""
    wanted = _folders(os.path.abspath(family) if family and os.path.isdir(family) else family or "")
    found = False
    for episode in store.episodes(options.scenario.name):
        folders = _folders(os.path.dirname(episode.name))
        if family is None or _lies_in(folders, wanted):
            label = f"{seed_of(*folders):x}/{episode.instance}"
            yield replace(
                episode, name=label, target=_shared(options) if options.target else BUILT_IN
            )
            found = True
    if not found:
        raise InstawareError("the store has no runs of that target or family")


def import_runs(files: Iterable[str], options: Options) -> list[tuple[int, int]]:
    """Adds all or none. Returns for each file how many runs were new, and how many were not.

    Runs that were exported for one target become those of the target in `options`.
    """
    batches = [list(read_csv(file)) for file in files]
    shared = [e for batch in batches for e in batch if e.target.startswith(SHARED)]
    if options.target and not shared:
        raise InstawareError("--target is for runs that were exported with --target")
    for name in {episode.target for episode in shared} - {options.target and _shared(options)}:
        objective = name.removeprefix(SHARED)
        raise InstawareError(
            f"these are one target's runs, for {objective}: name your copy with --target"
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


def _lies_in(folders: tuple[str, ...], wanted: tuple[str, ...]) -> bool:
    """A stored path is as it was given, so it may begin anywhere."""
    ends = range(1, len(folders) + 1)
    return bool(wanted) and any(folders[:end][-len(wanted) :] == wanted[-end:] for end in ends)


def _shared(options: Options) -> str:
    return SHARED + options.scenario.objective
