"""Runs with the predictions that were made without them: what every report is about."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath

import numpy as np
import pandas as pd

from instaware.features.probes import without_probes
from instaware.forecast import annotate
from instaware.knowledge import Knowledge
from instaware.records import Episode, Setting
from instaware.selection.layout import LOWEST_COST


@dataclass
class Trial:
    source: str  # where the runs came from, in words
    episodes: list[Episode]
    knowledge: Knowledge
    start: Knowledge  # what was known before any of these runs
    # Whether every instance met the same settings, so that they can be compared directly.
    comparable: bool = True
    default: dict[str, Setting] = field(default_factory=dict)  # by instance
    baseline: str = "the default"
    overhead: dict[str, float] = field(default_factory=dict)  # seconds for an instance's features
    cutoff: float | None = None  # of a scenario scored by PAR-10
    seen: dict[str, int] = field(default_factory=dict)  # instances learnt from before each episode
    folds: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def table(self) -> pd.DataFrame:
        """A row a predicted run."""
        layout, noise = self.knowledge.layout, self.knowledge.model.spreads.noise
        family = families(e.name for e in self.episodes)
        runs = pd.DataFrame(
            [
                (e.instance, e.name, family[e.name], self.seen.get(e.key, 0), str(run.setting),
                 run.setting == self.default.get(e.instance), run.cost, run.finished, run.predicted,
                 run.predicted_sd, noise[layout.groups[run.setting.engine]] ** 0.5)
                for e in self.episodes
                for run in self.knowledge.telling(e)
                if run.predicted is not None and run.predicted_sd
            ],
            columns=["instance", "name", "family", "seen", "setting", "default", "cost", "finished",
                     "predicted", "sd", "noise_sd"],
        )  # fmt: skip
        return runs.assign(actual=np.log10(runs.cost.astype(float).clip(lower=LOWEST_COST)))


def families(names: Iterable[str]) -> dict[str, str]:
    """Each name's folder, with as much of its path as tells it from the others.

    One path that ends with another is the same folder, met from elsewhere.
    """
    folders = {n: tuple(p for p in PurePath(n).parent.parts if p != "..") for n in set(names)}
    endings = {f: [f[at:] for at in reversed(range(len(f)))] for f in set(folders.values())}
    partial = {ending for own in endings.values() for ending in own[:-1]}
    uses = Counter(ending for f, own in endings.items() if f not in partial for ending in own)
    label = {f: next((e for e in own if uses[e] == 1), f) for f, own in endings.items()}
    return {name: str(PurePath(*label[folder])) for name, folder in folders.items()}


def predict_runs(
    knowledge: Knowledge, episodes: Iterable[Episode], only_missing: bool = False
) -> None:
    """A probe is predicted without the features that were measured on it."""
    for episode in episodes:
        for probes, known in ((True, without_probes(episode.features)), (False, episode.features)):
            runs = [run for run in knowledge.telling(episode) if run.probe == probes]
            if runs := [run for run in runs if run.predicted is None or not only_missing]:
                belief = knowledge.model.predict(known)
                annotate(runs, belief, knowledge.layout, knowledge.model.spreads.noise)
