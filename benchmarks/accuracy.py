"""How well SAPS's mean runtime is predicted, against a random forest on the same features.

test: the corpus's satisfiable test instances, by the shipped prior and with their domain left out.
train: cross-validation on the prior's own runs, to improve the model by.
Runs count work, not time, so this may share the machine.
"""

from collections import defaultdict
from functools import partial
from random import Random

import numpy as np
import pandas as pd
from common import Parser, Results, corpus_index, prior_without
from sklearn.ensemble import RandomForestRegressor

import instaware
from instaware.cnf.dimacs import read_dimacs
from instaware.cnf.occurrences import Occurrences
from instaware.cnf.propagate import propagate
from instaware.constants import EXPONENTIAL_BIAS
from instaware.engines.local.saps import Saps
from instaware.engines.local.search import WORK_PER_SECOND
from instaware.learning.forecast import Z90
from instaware.learning.posterior import Posterior
from instaware.learning.predictor import PRIOR
from instaware.report.fresh import GRID
from instaware.report.stored import cross_validate
from instaware.report.summary import score
from instaware.report.trial import Trial

import prior
from domains import FOLDS, domain, fold
from prior import LAYOUT

SEEDS, CAP, PER_FAMILY = 8, 1.0, 5


def cell(index, params, seeds=SEEDS, cap=CAP, give_up=True):
    """Each run's cost, None if capped. It may give up once most runs can no longer finish."""
    costs = []
    while len(costs) < seeds and not (give_up and 2 * costs.count(None) >= seeds):
        walk = Saps(index, len(costs), **params)
        costs.append(
            walk.work / WORK_PER_SECOND if walk.run(int(cap * WORK_PER_SECOND), 2**62) else None
        )
    return costs


def log_mean(costs, cap=CAP):
    """Of exponential runs: all the time spent, over the runs that finished."""
    return np.log10(sum(cost or cap for cost in costs) / (len(costs) - costs.count(None)))


def measure(path):
    formula = propagate(read_dimacs(path)).formula
    return {
        "cells": [cell(Occurrences(formula), s.params) for s in GRID] if formula.clauses else []
    }


def inputs(features, setting, names):
    # A forest splits on missing values by itself.
    return [features.get(name, np.nan) for name in names] + LAYOUT.spaces["saps"].encode(
        setting.params
    )


def forests(episodes, names):
    """It cannot use lower bounds, so it gets both usual treatments: capped runs kept, and dropped."""
    runs = [
        (e, r) for e in episodes if e.status == "SAT" for r in e.runs if r.setting.engine == "saps"
    ]
    x = np.array([inputs(e.features, r.setting, names) for e, r in runs])
    y, finished = np.log10([r.cost for _, r in runs]), np.array([r.finished for _, r in runs])
    settings = {"n_estimators": 100, "min_samples_leaf": 3, "max_features": 0.33, "random_state": 0}
    return {
        "forest, capped runs kept": RandomForestRegressor(**settings).fit(x, y),
        "forest, capped runs dropped": RandomForestRegressor(**settings).fit(
            x[finished], y[finished]
        ),
    }


def scored_cells(args):
    families, results = defaultdict(list), Results(args.out / "accuracy.jsonl")
    for path, row in corpus_index(args.corpus).items():
        if (row["split"], row["status"]) == ("test", "SAT"):
            families[row["family"]].append(path)
    rows = []
    for paths in families.values():
        for path in Random(0).sample(paths, min(len(paths), 1 if args.quick else PER_FAMILY)):
            cells = results.get(f"{path.parent.name}/{path.name}", measure, path)["cells"]
            for setting, costs in zip(GRID, cells, strict=False):
                most = 2 * costs.count(None) < SEEDS
                rows.append(
                    (path, domain(path), setting, log_mean(costs) if most else np.nan, costs)
                )
    table = pd.DataFrame(rows, columns=["path", "domain", "setting", "actual", "costs"])
    print(
        f"{table.path.nunique()} instances, {len(table)} cells, {table.actual.isna().mean():.0%} dropped"
    )
    return table.dropna()


def predicted(table, features, path, episodes):
    model = Posterior.load(path, LAYOUT).model
    beliefs = {path: model.predict(features[path]) for path in set(table.path)}
    pairs = list(zip(table.path, table.setting, strict=True))
    mean, variance = np.array(
        [beliefs[path].along(LAYOUT.terms([setting])[0]) for path, setting in pairs]
    ).T
    x = [inputs(features[path], setting, model.basis.names) for path, setting in pairs]
    columns = {
        name: forest.predict(x) for name, forest in forests(episodes, model.basis.names).items()
    }
    noise = model.spreads.noise[LAYOUT.numbers["saps"], 0]
    means = {name: m + EXPONENTIAL_BIAS for name, m in ({"instaware": mean} | columns).items()}
    return table.assign(**means, sd=np.sqrt(variance + noise / SEEDS))


def test(args):
    table, episodes = scored_cells(args), prior.episodes()
    features = {path: instaware.extract_features(path) for path in set(table.path)}
    left_out = [
        predicted(
            part,
            features,
            prior_without((name,), args.out),
            [e for e in episodes if domain(e.name) != name],
        )
        for name, part in table.groupby("domain")
    ]
    for label, t in (
        ("shipped prior", predicted(table, features, PRIOR, episodes)),
        ("domain left out", pd.concat(left_out)),
    ):
        errors = t.filter(regex="^(instaware|forest)").sub(t.actual, axis=0)
        rmse = ", ".join(
            f"{name} {value:.3f}" for name, value in ((errors**2).mean() ** 0.5).items()
        )
        print(
            f"{label}: RMSE {rmse}; 90% intervals cover {(errors.instaware.abs() < Z90 * t.sd).mean():.1%}"
        )


def train(args):
    episodes = prior.episodes()
    shipped = Posterior.load(PRIOR, LAYOUT)
    by_domain = {e.instance: FOLDS.index(fold(e.name)) for e in episodes}
    for label, folds in (("by instance", {}), ("by domain", by_domain)):
        trial = Trial(label, episodes, shipped, comparable=False, folds=folds)
        cross_validate(trial, None, partial(Posterior.fitted, layout=LAYOUT), seed=0)
        summary = score(trial).summary
        print(
            label,
            *(f"{name} {summary[name]:.3f}" for name in ("rmse", "log_score", "coverage")),
        )


if __name__ == "__main__":
    parser = Parser(__doc__)
    parser.add_argument("part", choices=["test", "train"])
    arguments = parser.arguments()
    globals()[arguments.part](arguments)
