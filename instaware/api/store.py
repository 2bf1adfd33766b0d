"""Merging exported runs into the store."""

import os
from collections.abc import Iterable
from contextlib import closing

from instaware.portfolio.options import Options
from instaware.store.exchange import read_csv


def import_runs(
    files: Iterable[str], home: str | os.PathLike[str] | None = None
) -> list[tuple[int, int]]:
    """Adds all or none. Returns for each file how many runs were new, and how many were not."""
    batches = [list(read_csv(file)) for file in files]
    with closing(Options(home=home).predictor(lambda note: None)) as predictor:
        added = predictor.history.store.add_batches(batches)
        predictor.catch_up()  # now, so that no later solve has to
    totals = (sum(len(episode.runs) for episode in batch) for batch in batches)
    return [(new, total - new) for new, total in zip(added, totals, strict=True)]
