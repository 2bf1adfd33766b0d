"""Merging exported runs into the store."""

import os
from collections.abc import Iterable
from contextlib import closing

from instaware.learner import Learner
from instaware.options import Options
from instaware.store.exchange import read_csv


def import_runs(
    files: Iterable[str], home: str | os.PathLike[str] | None = None
) -> list[tuple[int, int]]:
    """All or none. For each file, how many runs were new, and how many not."""
    batches = [list(read_csv(file)) for file in files]
    with closing(Learner(Options(home=home), lambda note: None)) as learner:
        pace = learner.knowledge().pace
        added = learner.store.add_batches(batches)
        learner.catch_up()  # now, so that no later solve has to
        learner.knowledge().pace = pace  # those runs were timed on another machine
    totals = (sum(len(episode.runs) for episode in batch) for batch in batches)
    return [(new, total - new) for new, total in zip(added, totals, strict=True)]
