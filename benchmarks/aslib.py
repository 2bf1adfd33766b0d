"""PAR-10 on ASlib scenarios, with their own folds and feature costs, against a random forest."""

from pathlib import Path

import numpy as np
import pandas as pd
from common import Parser, ratio
from sklearn.ensemble import RandomForestRegressor

import instaware
from instaware.evaluation.comparison import PENALTY


def forest_par10(trial):
    """For each instance. A forest for each algorithm, on PAR-10 and on its logarithm."""
    names = [e.instance for e in trial.episodes]
    x = pd.DataFrame([e.features for e in trial.episodes]).to_numpy()
    y = pd.DataFrame(
        {r.setting.engine: r.cost * (1 if r.finished else PENALTY) for r in e.runs}
        for e in trial.episodes
    ).to_numpy()
    folds = np.array([trial.folds[name] for name in names])
    for label, target in (("PAR-10", y), ("log PAR-10", np.log10(y + 0.01))):
        predicted = np.zeros_like(y)
        for fold, algorithm in np.ndindex(folds.max() + 1, y.shape[1]):
            if (held := folds == fold).any():
                forest = RandomForestRegressor(100, max_features=1 / 3, random_state=0)
                predicted[held, algorithm] = forest.fit(x[~held], target[~held, algorithm]).predict(
                    x[held]
                )
        cost = pd.Series(y[np.arange(len(y)), predicted.argmin(1)], names) + pd.Series(
            trial.overhead
        )
        yield label, cost.where(cost <= trial.cutoff, PENALTY * trial.cutoff)


def main():
    parser = Parser(__doc__)
    parser.add_argument("scenarios", nargs="+", type=Path)
    for scenario in parser.arguments().scenarios:
        report = instaware.evaluate(scenario)
        print(
            scenario.name, {name: round(value) for name, value in report.summary["par10"].items()}
        )
        for label, theirs in forest_par10(report.trial):
            lead = ratio(theirs[report.instances.index], report.instances.chosen)
            print(f"  forest on {label}: {theirs.mean():,.0f}; our lead {lead}", flush=True)


if __name__ == "__main__":
    main()
