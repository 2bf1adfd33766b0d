"""From what the user points at to the trial that a report is about."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from instaware.deadline import Deadline
from instaware.errors import InstawareError
from instaware.inputs import Source
from instaware.knowledge import Knowledge
from instaware.learner import Learner
from instaware.options import Options
from instaware.report import aslib, foreign, stored
from instaware.report.fresh import fresh_trial
from instaware.report.summary import Report, score
from instaware.report.trial import Trial
from instaware.store.exchange import read_csv
from instaware.store.table import read_rows


def evaluate(
    sources: Source | Iterable[Source] = (),
    *,
    budget: float = 60.0,
    cross_validate: str | None = None,
    cancel: Deadline | None = None,
    **options: Any,
) -> Report:
    """Scores the store's predictions; or fresh runs on formulas, an ASlib folder or a CSV."""
    if cross_validate not in (None, "instance", "family"):
        raise InstawareError("cross-validate by instance or by family")
    notes, deadline = list[str](), Deadline(budget, within=cancel)
    learner = Learner(replace(Options(**options), learn=False), notes.append)
    given: list[Any] = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    trial, ours = _trial(given, learner, deadline)
    if not ours:
        fit = partial(Knowledge.fitted, layout=trial.knowledge.layout)
        stored.cross_validate(trial, cross_validate, fit, learner.options.seed)
    elif cross_validate and trial.episodes:
        refit = learner.fitted if learner.options.target else stored.on_top_of(trial.start)
        stored.cross_validate(trial, cross_validate, refit, learner.options.seed)
    learner.close()
    trial.notes += notes
    return score(trial)


def _trial(given: list[Any], learner: Learner, deadline: Deadline) -> tuple[Trial, bool]:
    """The runs, and whether they are of the engines or the target that the learner knows."""
    paths = [Path(source) for source in given if isinstance(source, str | os.PathLike)]
    data = [
        p
        for p in paths
        if aslib.is_scenario(p) or {".csv", ".tsv"} & {s.lower() for s in p.suffixes[-2:]}
    ]
    if data and len(given) > 1:
        raise InstawareError(f"{data[0]}: a scenario or a table of runs must be the only path")
    if given and not data:
        return fresh_trial(given, learner, deadline), True
    if data and data[0].is_dir():
        return aslib.read_scenario(data[0]), False
    if data and "cost_version" not in next(read_rows(data[0]), (0, {}))[1]:
        return foreign.read_runs(data[0]), False
    episodes = list(
        learner.ledger.applying(read_csv(data[0])) if data else learner.ledger.episodes()
    )
    for episode in episodes:
        episode.runs = [
            run for run in episode.runs if run.setting.engine in learner.options.engines()
        ]
    source = data[0].name if data else "stored runs"
    trial = stored.as_predicted(episodes, learner.untaught(), learner.knowledge(), source)
    trial.baseline = "the default" if learner.options.target else "default SAPS"
    return trial, True
