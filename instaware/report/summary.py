"""From a trial to a report's figures and its verdict."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.special import ndtr

from instaware.errors import InstawareError
from instaware.report import insights, scores
from instaware.report.trial import Trial
from instaware.report.verdict import verdict
lazy from instaware.report.page import render, save


@dataclass
class Report:
    """`summary` is plain data, as `--json` prints it. The tables are pandas frames."""

    summary: dict[str, Any]
    runs: pd.DataFrame
    instances: pd.DataFrame
    trial: Trial
    tables: dict[str, pd.DataFrame]  # all of them, those two included

    def html(self) -> str:
        return render(self)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the page, each plot as SVG and PDF, each table as CSV, and the summary as JSON."""
        check_folder(folder)
        save(self, Path(folder))


def check_folder(folder: str | os.PathLike[str]) -> None:
    """A `runs.csv` in any other might be the user's own."""
    held = {path.name for path in Path(folder).glob("*")}
    if held and not {"summary.json", "split.csv"} <= held:
        raise InstawareError(f"{folder}: name a new or empty folder, or an earlier report's")


def score(trial: Trial, provenance: dict[str, Any] | None = None) -> Report:
    runs, by_quality = trial.table(), trial.by_quality
    if runs.empty:
        advice = "solve or stream some instances first, or name some, with enough --budget"
        raise InstawareError(f"no runs to report on: {trial.notes[0] if trial.notes else advice}")
    # A schedule stops most runs early, and makes none to compare with, so it shows no ranking.
    every = trial.table(unscored=True) if trial.comparable and not trial.cutoff else runs
    cells = scores.cells(every, trial.cutoff, trial.overhead, by_quality)
    cells = cells if trial.comparable else cells[:0]
    instances, outcomes = scores.choices(cells), scores.methods(cells, trial.solves)
    oracle = 0 if by_quality else instances.oracle.sum()
    par10 = instances[["chosen", "default", "oracle"]].mean().to_dict() if trial.cutoff else None
    about = every.groupby("instance")[["name", "family"]].first()
    instances["family"] = instances.index.map(about.family)
    by_family = dict(list(instances.groupby("family")))
    limits = dict.fromkeys(about.index, trial.cutoff) if trial.cutoff else trial.limits
    span = (
        {"limits": f"{min(limits.values()):.3g} to {max(limits.values()):.3g} s"} if limits else {}
    )
    families = {
        name: scores.accuracy(part) | scores.gains(by_family.get(name, instances[:0]), by_quality)
        for name, part in _largest_families(runs)
    }
    totals = outcomes.groupby("method", sort=False).agg(
        instances=("cost", "size"), solved=("finished", "sum"), cost=("cost", "mean")
    )
    shown = {
        "methods": totals.reset_index(),
        "promises": _promises(trial, cells),
        "worst": scores.worst(runs),
        "parameters": insights.parameters(trial),
        "feature_effects": insights.features(trial),
    }
    summary = {
        "source": trial.source,
        **scores.accuracy(runs),
        "rank_correlation": instances.rank_correlation.mean(),
        "regret": instances.chosen.sum() / oracle if oracle else None,
        **scores.gains(instances, by_quality),
        "objective": "quality" if by_quality else "runtime",
        "baseline": trial.baseline,
        "par10": par10,
        "confident": scores.accuracy(runs[runs.sd <= runs.sd.median()]),
        "families": families,
        "features": shown["feature_effects"].set_index("feature").effect.to_dict(),
        **{name: table.to_dict("records") for name, table in shown.items()},
        "notes": trial.notes,
        "provenance": (provenance or {}) | span,
    }
    tables = shown | {
        "runs": runs,
        "instances": instances.reset_index(),
        "outcomes": outcomes,
        "families": pd.DataFrame.from_dict(families, "index").reset_index(names="family"),
        "split": about.assign(
            fold=about.index.map(trial.folds.get), limit=about.index.map(limits.get)
        ).reset_index(),
    }
    summary = _plain(summary)
    said = {"verdict": verdict(summary) + trial.caveats}
    return Report(said | summary, runs, instances, trial, tables)


def _promises(trial: Trial, cells: pd.DataFrame) -> pd.DataFrame:
    """Those of the schedule; in a scenario, those of the one algorithm that is chosen."""
    if trial.cutoff:
        chosen = scores.picks(cells)["chosen"]
        late = (chosen.predicted - math.log10(trial.cutoff)) / chosen.sd
        return scores.promises(ndtr(-late), chosen.finished)
    solves = trial.solves.values()
    return scores.promises(*([getattr(s, name) for s in solves] for name in ("promised", "solved")))


def _largest_families(runs: pd.DataFrame) -> Any:
    return runs[runs.family.isin(runs.family.value_counts().index[:100])].groupby("family")


def _plain(value: Any) -> Any:
    """As JSON can hold it: what is undefined becomes None."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
