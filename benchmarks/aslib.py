"""PAR-10 on ASlib scenarios, with their own folds and feature costs, against a random forest."""

from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from common import Parser, ratio
from sklearn.ensemble import RandomForestRegressor

import instaware
from instaware.evaluation.comparison import PENALTY


def forest_par10(trial):
    """For each instance. A forest for each algorithm, on PAR-10."""
    names = [e.instance for e in trial.episodes]
    x = pd.DataFrame([e.features for e in trial.episodes]).to_numpy()
    y = pd.DataFrame(
        {r.setting.engine: r.cost * (1 if r.finished else PENALTY) for r in e.runs}
        for e in trial.episodes
    ).to_numpy()
    folds, predicted = np.array([trial.folds[name] for name in names]), np.zeros_like(y)
    for fold, algorithm in np.ndindex(folds.max() + 1, y.shape[1]):
        if (held := folds == fold).any():
            forest = RandomForestRegressor(50, max_features=1 / 3, random_state=0)
            predicted[held, algorithm] = forest.fit(x[~held], y[~held, algorithm]).predict(x[held])
    cost = pd.Series(y[np.arange(len(y)), predicted.argmin(1)], names) + pd.Series(trial.overhead)
    return cost.where(cost <= trial.cutoff, PENALTY * trial.cutoff)


def main():
    parser = Parser(__doc__)
    parser.add_argument("scenarios", nargs="+", type=Path)
    for scenario in parser.arguments().scenarios:
        start, report = perf_counter(), instaware.evaluate(scenario)
        seconds, summary = perf_counter() - start, report.summary
        print(
            scenario.name,
            f"in {seconds:.0f} s:",
            {m["method"]: round(m["cost"]) for m in summary["methods"]},
        )
        print(
            "  promised and solved:",
            *(
                f"{b['promised']:.0%} {b['solved']:.0%} of {b['instances']};"
                for b in summary["promises"]
            ),
        )
        theirs, ours = (
            forest_par10(report.trial),
            report.tables["outcomes"].set_index(["method", "instance"]).cost,
        )
        leads = (
            f"{name} {ratio(theirs[ours[name].index], ours[name])}" for name in ("chosen", "solve")
        )
        print(f"  forest: {theirs.mean():,.0f}; our lead:", *leads, flush=True)


if __name__ == "__main__":
    main()
