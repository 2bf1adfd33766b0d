"""From a trial to a report's figures and its verdict."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from instaware.errors import InstawareError
from instaware.report import scores
from instaware.report.trial import Trial
from instaware.report.verdict import verdict


@dataclass
class Report:
    """`summary` is plain data, as `--json` prints it. The tables are pandas frames."""

    summary: dict[str, Any]
    runs: pd.DataFrame
    instances: pd.DataFrame
    trial: Trial

    def html(self) -> str:
        from instaware.report.page import render

        return render(self.summary, self.runs, self.instances, self.trial)


def score(trial: Trial) -> Report:
    runs = trial.table()
    if runs.empty:
        advice = "solve or stream some instances first, or name some, with enough --budget"
        raise InstawareError(f"no runs to report on: {trial.notes[0] if trial.notes else advice}")
    # A schedule stops most runs early, and makes none to compare with, so it shows no ranking.
    cells = scores.cells(runs, trial.cutoff, trial.overhead)
    instances = scores.choices(cells if trial.comparable else cells[:0])
    ranking = {
        "rank_correlation": instances.rank_correlation.mean(),
        "regret": instances.chosen.sum() / instances.oracle.sum()
        if instances.oracle.sum()
        else None,
    }
    par10 = instances[["chosen", "default", "oracle"]].mean().to_dict() if trial.cutoff else None
    instances["family"] = instances.index.map(runs.groupby("instance").family.first())
    by_family = dict(list(instances.groupby("family")))
    summary = {
        "source": trial.source,
        **scores.accuracy(runs),
        **ranking,
        **scores.gains(instances),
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
    return Report({"verdict": verdict(summary) + trial.caveats} | summary, runs, instances, trial)


def _largest_families(runs: pd.DataFrame) -> Any:
    return runs[runs.family.isin(runs.family.value_counts().index[:100])].groupby("family")


def _important_features(trial: Trial) -> dict[str, float]:
    """How far one standard deviation of a feature moves the prediction, over the settings run."""
    posterior = trial.fitted or trial.start
    model = posterior.model
    settings = {run.setting for episode in trial.episodes[-200:] for run in trial.scored(episode)}
    effects = model.basis.slopes(model.regression.mean) @ posterior.layout.terms(settings).T
    effects *= model.basis.relevance[:, None]
    sizes = np.sqrt(np.square(effects).sum(1) / max(len(settings), 1))
    return {str(model.basis.names[at]): sizes[at] for at in np.argsort(-sizes)[:12]}


def _plain(value: Any) -> Any:
    """As JSON can hold it: what is undefined becomes None."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
