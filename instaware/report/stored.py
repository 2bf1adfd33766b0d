"""Trials from runs that were made earlier: as they were predicted then, or cross-validated."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from random import Random

from instaware.errors import InstawareError
from instaware.evaluation.splits import families
from instaware.files.text import counted
from instaware.learning.history import History
from instaware.learning.posterior import Posterior
from instaware.records import Episode, merged
from instaware.report.trial import Trial

FOLDS = 10
REPLAYED = 600  # episodes; each takes a few milliseconds
CROSS_VALIDATED = 400  # instances, likewise, but once for each fold
Fit = Callable[[list[Episode]], Posterior]


def as_predicted(trial: Trial, shipped: set[str]) -> None:
    """Keeps each instance's first episode, since later ones were predicted from its own runs.

    Probes, and runs that end before the model is loaded, store no prediction; and one for an
    instance in `shipped` had seen it. The latest of those are predicted here, from the episodes
    before them.
    """
    first = list({e.instance: e for e in reversed(trial.episodes)}.values())
    first.sort(key=lambda episode: episode.time)
    if later := len(trial.episodes) - len(first):
        trial.notes.append(f"{counted(later, 'episode')} of instances already seen: left out")
    trial.episodes, trial.seen = first, {e.key: at for at, e in enumerate(first)}
    for run in (run for e in first if e.instance in shipped for run in e.runs):
        run.predicted = run.predicted_sd = None
    latest, learning = first[-REPLAYED:], deepcopy(trial.start)
    for episode in latest if any(r.predicted is None for e in latest for r in e.runs) else []:
        trial.predict(learning, [episode], only_missing=True)
        learning.learn([episode])


def replayed(trial: Trial) -> Trial:
    """Returns what a copy of the model would predict, if it learnt from each instance in turn."""
    instances = merged(trial.episodes)
    episodes = deepcopy(Random(0).sample(instances, min(len(instances), REPLAYED)))
    replay = replace(
        trial,
        episodes=episodes,
        seen={e.key: n for n, e in enumerate(episodes)},
        run_noise={},
        cutoff=None,
    )
    learning = deepcopy(trial.start)
    for episode in episodes:
        replay.predict(learning, [episode])
        learning.learn(History.scaled([episode], 1 / trial.factor))
    return replay


def on_top_of(trial: Trial) -> Fit:
    def learnt(episodes: list[Episode]) -> Posterior:
        posterior = deepcopy(trial.start)
        posterior.learn(History.scaled(merged(episodes)[-CROSS_VALIDATED:], 1 / trial.factor))
        return posterior

    return learnt


def cross_validate(trial: Trial, by: str | None, fit: Fit, seed: int) -> None:
    """Replaces the predictions with those of models that have not seen the instance, or its family.

    With no `by`, the trial's own folds are used if it has any.
    """
    family = families(e.name for e in trial.episodes)

    def unit(episode: Episode) -> str:
        return family[episode.name] if by == "family" else episode.instance

    fold = trial.folds
    if by or not fold:
        if len(distinct := sorted(set(map(unit, trial.episodes)))) < 2:
            kind = "families (a family is a folder)" if by == "family" else "instances"
            raise InstawareError(f"cross-validation needs at least two {kind}")
        Random(seed).shuffle(distinct)
        fold = {name: at % FOLDS for at, name in enumerate(distinct)}
    for number in sorted(set(fold.values())):
        held = [e for e in trial.episodes if fold[unit(e)] == number]
        unseen = {e.instance for e in held}  # one instance may lie in two folders
        trial.predict(fit([e for e in trial.episodes if e.instance not in unseen]), held)
    trial.folds = {e.instance: fold[unit(e)] for e in trial.episodes}
    trial.fitted, trial.seen = fit(trial.episodes), {}
    trial.source += f", cross-validated by {by or 'instance'} in {len(set(fold.values()))} folds"
