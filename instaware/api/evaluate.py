"""From what the user points at to the trial that a report is about."""

import os
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from instaware.cnf.sources import Source, is_file, name_of
from instaware.constants import TABLE_SHARPNESS
from instaware.deadline import Deadline
from instaware.errors import InstawareError
from instaware.files.table import read_rows
from instaware.files.text import counted
from instaware.learning.posterior import Posterior
from instaware.learning.predictor import Predictor
from instaware.portfolio.options import Keywords, Options, check_number
from instaware.records import Episode
from instaware.report import aslib, foreign, stored
from instaware.report.fresh import fresh_trial
from instaware.report.provenance import provenance
from instaware.report.summary import Report, score
from instaware.report.trial import Trial
from instaware.store.exchange import read_csv

BUDGET = 60.0


def evaluate(
    sources: Source | Iterable[Source] = (),
    budget: float = BUDGET,
    cross_validate: str | None = None,
    *,
    cancel: Deadline | None = None,
    **options: Unpack[Keywords],
) -> Report:
    """Scores the store's predictions; or fresh runs on formulas, an ASlib folder or a CSV."""
    if cross_validate not in (None, "instance", "family"):
        raise InstawareError("cross-validate by instance or by family")
    check_number("budget", budget)
    notes, deadline = list[str](), Deadline(budget, within=cancel)
    checked = replace(Options.of("a report", options, "max_steps", "defaults"), learn=False)
    given: list[Any] = [sources] if is_file(sources) else list(sources)  # type: ignore[arg-type]
    arguments = {"sources": list(map(name_of, given)), "budget": budget}
    made = provenance(checked, **arguments, cross_validate=cross_validate)
    if (data := _data(given)) or not given:
        checked.refuse(
            "a report on runs that are already made", "time", "cluster", "params", "jobs"
        )
        if budget != BUDGET:
            raise InstawareError("budget does not apply to a report on runs that are already made")
    if data and (data.is_dir() or "cost_version" not in next(read_rows(data), (0, {}))[1]):
        checked.refuse("other solvers' runs", "engine", "target")
        trial = aslib.read_scenario(data) if data.is_dir() else foreign.read_runs(data)
        fit = partial(Posterior.fitted, layout=trial.start.layout, sharpness=TABLE_SHARPNESS)
        stored.cross_validate(trial, cross_validate, fit, checked.seed)
        return score(trial, made)
    with closing(checked.predictor(notes.append)) as predictor:
        if given and not data:
            trial = fresh_trial(given, checked, predictor, deadline, cross_validate == "family")
        else:
            trial = _stored_trial(data, checked, predictor)
        shipped = _shipped(trial, predictor, cross_validate == "family")
        # No prediction of a quality is stored, since its scale changes with each fit.
        if (cross_validate or (trial.by_quality and not trial.comparable)) and trial.episodes:
            refit = predictor.fitted if predictor.refits else stored.on_top_of(trial)
            stored.cross_validate(trial, cross_validate, refit, checked.seed)
        elif not trial.comparable:
            stored.as_predicted(trial, shipped)
    trial.notes += notes
    return score(trial, made)


def _data(given: list[Any]) -> Path | None:
    """Returns the ASlib folder or the table of runs, if that is what was given."""
    for path in (Path(source) for source in given if isinstance(source, str | os.PathLike)):
        if aslib.is_scenario(path) or {".csv", ".tsv"} & {s.lower() for s in path.suffixes[-2:]}:
            if len(given) > 1:
                raise InstawareError(f"{path}: a scenario or a table of runs must be the only path")
            return path
    return None


def _stored_trial(export: Path | None, options: Options, predictor: Predictor) -> Trial:
    history, engines = predictor.history, options.engines()
    episodes: list[Episode] = [
        replace(episode, runs=[run for run in episode.runs if run.setting.engine in engines])
        for episode in (history.applying(read_csv(export)) if export else history.episodes())
    ]
    start = predictor.initial()
    for key in {episode.instance for episode in episodes}:
        start.model.forget(key)
    source = export.name if export else "stored runs"
    return Trial(source, episodes, start, predictor.posterior(), False)


def _shipped(trial: Trial, predictor: Predictor, by_family: bool) -> set[str]:
    """Returns the trial's instances that the prior was trained on, and says so in the verdict."""
    if predictor.refits or not predictor.uses_prior:
        return set()
    shipped = {e.instance for e in trial.episodes} & set(predictor.initial().model.memory.keys)
    if shipped:
        trial.caveats.append(
            f"The shipped prior was trained on {counted(len(shipped), 'instance')} of these. Their runs"
            " were taken out of it, but they still shaped its noise and its spreads."
        )
    if by_family:
        trial.caveats.append(
            "The shipped prior cannot unlearn a family: if it was trained on these or like ones, the"
            " figures are better than a new family's would be. --no-prior leaves it out."
        )
    return shipped
