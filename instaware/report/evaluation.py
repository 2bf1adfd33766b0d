"""From what the user points at to a report's figures and its verdict."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from instaware.deadline import Deadline
from instaware.errors import InstawareError
from instaware.inputs import Source
from instaware.knowledge import Knowledge
from instaware.learner import Learner
from instaware.options import Options
from instaware.records import Setting
from instaware.report import aslib, foreign, scores, stored
from instaware.report.fresh import fresh_trial
from instaware.report.trial import Trial
from instaware.report.verdict import verdict
from instaware.selection.survival import MEAN_OVER_LOG_MEAN
from instaware.store.exchange import read_csv
from instaware.store.table import read_rows

ESTIMATED = 300  # the latest solves, for which the model estimates what the default would have cost


@dataclass
class Report:
    """`summary` is plain data, as `--json` prints it. The tables are pandas frames."""

    summary: dict[str, Any]
    runs: pd.DataFrame
    instances: pd.DataFrame
    trial: Trial

    def html(self) -> str:
        from instaware.report.page import render

        return render(self)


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


def score(trial: Trial) -> Report:
    runs = trial.table()
    if runs.empty:
        advice = "solve or stream some instances first, or name some, with enough --budget"
        raise InstawareError(f"no runs to report on: {trial.notes[0] if trial.notes else advice}")
    cells = scores.cells(runs, trial.cutoff)
    if not trial.comparable:  # a schedule stops most runs early, which says little of their rank
        cells = cells[cells.finished > 0.5]
    instances = scores.choices(cells, trial.overhead, trial.cutoff)
    ranking = {
        "rank_correlation": instances.rank_correlation.mean(),
        "regret": instances.chosen.sum() / instances.oracle.sum()
        if instances.oracle.sum()
        else None,
    }
    par10 = instances[["chosen", "default", "oracle"]].mean().to_dict() if trial.cutoff else None
    if not trial.comparable:
        instances = _estimated(trial)
    instances["family"] = runs.groupby("instance").family.first()
    by_family = dict(list(instances.groupby("family")))
    summary = {
        "source": trial.source,
        **scores.accuracy(runs),
        **ranking,
        **scores.gains(instances),
        "speedup_is_estimate": not trial.comparable,
        "baseline": trial.baseline,
        "par10": par10,
        "confident": scores.accuracy(runs[runs.sd <= runs.sd.median()]),
        "families": {
            name: scores.accuracy(part) | scores.gains(by_family.get(name, instances[:0]))
            for name, part in _largest_families(runs)
        },
        "features": _important_features(trial),
        "notes": trial.notes,
    }
    summary = _plain(summary)
    return Report({"verdict": verdict(summary)} | summary, runs, instances, trial)


def _largest_families(runs: pd.DataFrame) -> Any:
    return runs[runs.family.isin(runs.family.value_counts().index[:100])].groupby("family")


def _estimated(trial: Trial) -> pd.DataFrame:
    """Solves never finish a default run to compare with, so the model stands in for one."""
    model, rows = trial.knowledge.model, {}
    engine, space = next(iter(trial.knowledge.layout.spaces.items()))
    terms = trial.knowledge.layout.terms([Setting(engine, space.complete({}))])[0]
    complete = engine in trial.knowledge.layout.complete
    # Training finishes many runs on an instance; a solve, one at most beside its probes.
    solves = [
        e
        for e in trial.episodes
        if (e.status == "SAT" or (complete and e.status != "UNKNOWN"))
        and sum(r.finished and not r.probe for r in e.runs) <= 1
    ]
    for episode in solves[-ESTIMATED:]:
        chosen = sum(run.cost for run in episode.runs)
        default = 10 ** (
            terms @ model.predict(episode.features, episode.instance).mean
            + MEAN_OVER_LOG_MEAN * (not complete)
        )
        rows[episode.instance] = chosen, min(default, 100 * chosen)  # beyond that it is a guess
    return pd.DataFrame.from_dict(rows, orient="index", columns=["chosen", "default"], dtype=float)


def _important_features(trial: Trial) -> dict[str, float]:
    """How far one standard deviation of a feature moves the prediction, over the settings run."""
    model = trial.knowledge.model
    settings = {
        run.setting for episode in trial.episodes[-200:] for run in trial.knowledge.telling(episode)
    }
    effects = model.basis.slopes(model.regression.mean) @ trial.knowledge.layout.terms(settings).T
    sizes = np.sqrt(np.square(effects).sum(1) / max(len(settings), 1))
    return {str(model.basis.names[at]): sizes[at] for at in np.argsort(-sizes)[:12]}


def _plain(value: Any) -> Any:
    """As JSON can hold it: what is undefined becomes None."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
