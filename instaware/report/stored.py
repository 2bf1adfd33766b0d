"""Trials from runs that were made earlier: as they were predicted then, or cross-validated."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from random import Random

from instaware.errors import InstawareError
from instaware.knowledge import Knowledge
from instaware.records import Episode
from instaware.report.trial import Trial, families, predict_runs

FOLDS = 10
REPLAYED = 600  # episodes; each takes a few milliseconds
CROSS_VALIDATED = 400  # likewise, but once for each fold


def as_predicted(episodes: list[Episode], start: Knowledge, now: Knowledge, source: str) -> Trial:
    """Probes, and runs that end before the model is loaded, store no prediction. The latest of
    those are predicted here, from `start` and the episodes before them."""
    latest, learning = episodes[-REPLAYED:], deepcopy(start)
    for episode in latest if any(r.predicted is None for e in latest for r in e.runs) else []:
        predict_runs(learning, [episode], only_missing=True)
        learning.learn(episode)
    trial, met = Trial(source, episodes, now, start, comparable=False), set[str]()
    for episode in episodes:
        trial.seen[episode.key] = len(met)
        met.add(episode.instance)
    return trial


def replayed(trial: Trial) -> Trial:
    """What a copy of the model would have predicted, had it learnt from each instance in turn."""
    episodes = deepcopy(Random(0).sample(trial.episodes, min(len(trial.episodes), REPLAYED)))
    learning = deepcopy(trial.start)
    for episode in episodes:
        predict_runs(learning, [episode])
        learning.learn(episode)
    seen = {episode.key: at for at, episode in enumerate(episodes)}
    return replace(trial, episodes=episodes, seen=seen)


def on_top_of(start: Knowledge) -> Callable[[list[Episode]], Knowledge]:
    def learnt(episodes: list[Episode]) -> Knowledge:
        knowledge = deepcopy(start)
        for episode in episodes[-CROSS_VALIDATED:]:
            knowledge.learn(episode)
        return knowledge

    return learnt


def cross_validate(
    trial: Trial, by: str | None, fit: Callable[[list[Episode]], Knowledge], seed: int
) -> None:
    """Replaces the predictions with those of models that never met the instance, or its family.

    With no `by`, the trial's own folds are used if it has any.
    """
    if by or not trial.folds:
        family = families(e.name for e in trial.episodes)
        units = {
            e.instance: family[e.name] if by == "family" else e.instance for e in trial.episodes
        }
        distinct = sorted(set(units.values()))
        if len(distinct) < 2:
            kind = "families (a family is a folder)" if by == "family" else "instances"
            raise InstawareError(f"cross-validation needs at least two {kind}")
        Random(seed).shuffle(distinct)
        fold = {unit: at % FOLDS for at, unit in enumerate(distinct)}
        trial.folds = {instance: fold[unit] for instance, unit in units.items()}
    for number in sorted(set(trial.folds.values())):
        held = [e for e in trial.episodes if trial.folds[e.instance] == number]
        rest = [e for e in trial.episodes if trial.folds[e.instance] != number]
        predict_runs(fit(rest), held)
    trial.knowledge, trial.seen = fit(trial.episodes), {}
    trial.source += (
        f", cross-validated by {by or 'instance'} in {len(set(trial.folds.values()))} folds"
    )
