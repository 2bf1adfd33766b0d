"""What matters, and for which instances. These are the model's estimates, and no measurements."""

from collections import defaultdict

import numpy as np
import pandas as pd

from instaware.portfolio.explaining import moves
from instaware.records import Setting
from instaware.report.trial import Trial

SHOWN, NAMED, SAMPLED = 12, 3, 80  # rows; instances in one; instances that they are taken from


def features(trial: Trial) -> pd.DataFrame:
    """`effect` is how far one standard deviation moves the prediction, over the settings run."""
    posterior, episodes = trial.fitted or trial.start, trial.episodes[-200:]
    model, basis = posterior.model, posterior.model.basis
    settings = {run.setting for episode in episodes for run in trial.scored(episode)}
    slopes = basis.slopes(model.regression.mean) @ posterior.layout.terms(settings).T
    sizes = basis.relevance * np.sqrt(np.square(slopes).sum(1) / max(len(settings), 1))
    names = list(dict.fromkeys(episode.name for episode in episodes))
    positions = np.array([*{e.name: basis.standardise(e.features)[0] for e in episodes}.values()])
    rows = [
        (str(basis.names[at]), float(sizes[at]), _most(names, abs(positions[:, at])))
        for at in np.argsort(-sizes)[:SHOWN]
    ]
    return pd.DataFrame(rows, columns=["feature", "effect", "most_for"])


def parameters(trial: Trial) -> pd.DataFrame:
    """`effect` is the mean, over instances, of the most that changing it alone moves the default."""
    posterior, found = (
        trial.fitted or trial.start,
        defaultdict[tuple[str, str], dict[str, float]](dict),
    )
    spaces = posterior.layout.spaces
    for episode in trial.episodes[:: len(trial.episodes) // SAMPLED + 1]:
        engines = {
            r.setting.engine for r in trial.scored(episode) if spaces[r.setting.engine].parameters
        }
        forecast = posterior.forecast(episode.features, episode.instance) if engines else None
        for engine in sorted(engines):
            assert forecast
            for name, _, mean, _ in moves(forecast, Setting(engine, spaces[engine].complete({}))):
                found[engine, name][episode.name] = abs(mean)
    rows = [
        (*key, float(np.mean([*own.values()])), _most([*own], np.array([*own.values()])))
        for key, own in found.items()
    ]
    table = pd.DataFrame(rows, columns=["engine", "parameter", "effect", "most_for"])
    return table.sort_values("effect", ascending=False)[:SHOWN]


def _most(names: list[str], sizes: np.ndarray) -> list[str]:
    return [names[at] for at in np.argsort(-sizes)[:NAMED]]
